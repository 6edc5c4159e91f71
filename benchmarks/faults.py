"""The figures of docs/faults.md. Usage: faults.py --data DIR [speed] [sites] [hardening]"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measuring import HYPERLOOM, command, timed

from hyperloom.boards.report import synthesise
from hyperloom.files import read_training, save_model
from hyperloom.hw import ClassifierConfig, CoreConfig
from hyperloom.model import Classifier, Dataset, train
from hyperloom.sim.sweeps import Classifying, sweep

BUILD = Path(__file__).parents[1] / "build"
RATES, CHIPS = np.linspace(0, 0.475, 20), 100


def torchhd_sweep(model: Classifier, test: Dataset) -> np.ndarray:
    """One draw for each chip serves every rate, and all the rates go in one product. Encoding is not timed."""
    import torch
    import torchhd

    queries, classes = (
        torchhd.MAPTensor(torch.from_numpy(each.to_bipolar()).float())
        for each in (model.encode(test.data), model.classes)
    )
    truth, rates, right = torch.from_numpy(model.rows_of(test.labels)), torch.from_numpy(RATES).float(), []

    def chips() -> None:
        for _ in range(CHIPS):
            flipped = torch.where(torch.rand(classes.shape) < rates[:, None, None], -classes, classes)
            similarity = torchhd.dot_similarity(queries, flipped.flatten(0, 1)).unflatten(1, flipped.shape[:2])
            right.append((similarity.argmax(-1) == truth[:, None]).float().mean(0).numpy())

    print(f"| torchhd, on {torch.get_num_threads()} threads | {timed(chips):.1f} | |")
    return np.mean(right, axis=0)


def speed(isolet: Path) -> None:
    training, test = read_training(isolet)
    model, ours = train(training, test, encoder="projection", dim=10_000).model, []
    print("| 20 rates x 100 chips | Seconds | Peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as work:
        save_model(model, Path(work, "model.npz"))
        line = [HYPERLOOM, "sweep", "model.npz", str(isolet.absolute()), "--ber", "0:0.475:20", "--trials", "100"]
        for _ in range(2):  # the first compiles the RTL
            seconds, megabytes = command([*line, "-o", "out", "--overwrite"], Path(work))
        print(f"| The command, with its replay, baseline and report | {seconds:.1f} | {megabytes:,.0f} |")
    options = {"ber": RATES, "trials": CHIPS, "replay": 0, "baseline": False}
    seconds = timed(lambda: ours.extend(sweep(Classifying(model, test), **options).points))
    print(f"| `sweep` alone, with encoding | {seconds:.1f} | |")
    apart = np.abs(torchhd_sweep(model, test) - [point.accuracy for point in ours]).max()
    print(f"\nThe two curves are at most {100 * apart:.2f} points apart.\n")


def sites(isolet: Path) -> None:
    training, test = read_training(isolet)
    task = Classifying(
        train(training, test, encoder="learned", dim=2048, ber=0.2).model, test, training=training, name="ISOLET"
    )
    names, rates = (
        ["memory", "query", "items", "input", "counters", "distance"],
        [0, 1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.3],
    )
    results = sweep(task, ber=rates, sites=names, harden=True, folder=BUILD / "sites", overwrite=True)
    print("| Site | " + " | ".join(f"{rate:g}" for rate in rates) + " |\n|---" + "|---" * len(rates) + "|")
    for curve in [*results.curves, results.baseline]:
        print(f"| {curve.label} | " + " | ".join(f"{100 * point.accuracy:.1f}" for point in curve.points) + " |")
    print(f"\nReplayed on the RTL: {results.compared}\n")


def hardening(isolet: Path) -> None:
    model = train(*read_training(isolet), encoder="learned", dim=512, epochs=1).model
    print("| Design | LUTs | Flip-flops | Block RAMs |\n|---|---|---|---|")
    for name, design, options in (
        ("ISOLET", ClassifierConfig, {"model": model, "blank": True}),
        ("core", CoreConfig, {}),
    ):
        plain, hard = (synthesise(design(width=64, harden=harden, **options), "ecp5") for harden in (False, True))
        sizes = (f"{getattr(plain, kind):,} to {getattr(hard, kind):,}" for kind in ("luts", "ffs", "brams"))
        print(f"| {name} | {' | '.join(sizes)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("parts", nargs="*", default=["speed", "sites", "hardening"])
    args = parser.parse_args()
    for part in args.parts:
        {"speed": speed, "sites": sites, "hardening": hardening}[part](args.data / "isolet.npz")
