"""Whole classifiers on an LFE5U-25F. Usage: accelerators.py --data DIR [--seeds N] [SET]...

Cycles come from simulating the design on test samples, and Fmax is the median over the placement seeds.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from hyperloom.boards.families import FAMILIES
from hyperloom.boards.report import report
from hyperloom.files import read_training
from hyperloom.hw import ClassifierConfig
from hyperloom.model import train
from hyperloom.sim import RtlClassifier

SMALL_ECP5 = "25f"
SIMULATED = 400  # samples
DESIGNS = {
    "ISOLET": ("isolet.npz", {"encoder": "learned", "dim": 160, "bits": 3}, {"width": 1024}),
    "MNIST": ("mnist.npz", {"encoder": "learned", "dim": 256, "bits": 1, "epochs": 100}, {"width": 1024, "batch": 4}),
    "Languages": ("languages", {"encoder": "ngram", "dim": 1024, "n": 2}, {"width": 1024}),
}
FAMILIES[SMALL_ECP5] = replace(
    FAMILIES["ecp5"],
    device="LFE5U-25F, speed grade 6",
    capacity=replace(FAMILIES["ecp5"].capacity, luts=24_288, ffs=24_288, brams=56, multipliers=28),
    nextpnr=("--25k", *FAMILIES["ecp5"].nextpnr[1:]),
)


def measure(name: str, data: Path, seeds: int) -> list[str]:
    path, recipe, options = DESIGNS[name]
    training, test = read_training(data / path)
    model, score, _, _ = train(training, test, **recipe)
    samples, rtl = model.samples(test[:: len(test) // SIMULATED].data), RtlClassifier(model, **options)
    rtl.classify(samples[:1])
    latency = rtl.cycles
    if not np.array_equal(rtl.classify(samples), model.classify(samples)):
        sys.exit(f"the {name} design differs from its model")
    # One run's latency is left out, as a steady stream has none.
    each_cycle = (samples.lengths.sum() - samples.lengths[0]) / (rtl.cycles - 2 * latency)
    result = report(ClassifierConfig(model=model, **options), SMALL_ECP5, seeds=range(1, seeds + 1))
    if result.fmax_mhz is None:
        sys.exit(f"the {name} design needs {', '.join(result.lacks)}")
    used, mhz = result.resources, result.fmax_mhz
    flags = " ".join(f"--{option} {value}" for option, value in (recipe | options).items() if option != "encoder")
    sizes = [f"{count:,}" for count in (used.luts, used.ffs, used.brams)]
    return [
        name,
        f"`{flags}`",
        f"{100 * score.accuracy:.2f}",
        *sizes,
        str(seeds),
        f"{mhz:.0f}",
        f"{latency / mhz:.1f}",
        f"{mhz * each_cycle:.3g}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("sets", nargs="*", default=DESIGNS)
    args = parser.parse_args()
    columns = "Data | Options | Accuracy, % | LUTs | Flip-flops | Block RAMs | Seeds | MHz | Latency, us"
    print(f"| {columns} | Millions a second |\n" + "|---" * 10 + "|")
    for name in args.sets:
        print(f"| {' | '.join(measure(name, args.data, args.seeds))} |", flush=True)
