"""Test accuracy on public data sets, as the mean of three seeds. Usage: accuracy.py --data DIR [SET]...

docs/performance.md says what the folder holds and where each set comes from.
"""

import argparse
import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from hyperloom.files import read_training
from hyperloom.model import Dataset, adapt, evaluate, train
from hyperloom.sim import RtlClassifier

SEEDS = (0, 1, 2)
SUBJECTS = [f"emg/subject{number}_windows.npz" for number in range(1, 6)]
SETTINGS = [
    ("ISOLET", ["isolet.npz"], {"encoder": "learned", "dim": 512}),
    ("ISOLET", ["isolet.npz"], {"encoder": "projection", "dim": 2048}),
    ("MNIST", ["mnist.npz"], {"encoder": "learned", "dim": 512}),
    ("Languages", ["languages"], {"encoder": "ngram", "dim": 10_000}),
    ("Languages", ["languages"], {"encoder": "ngram", "dim": 2048}),
    ("EMG", SUBJECTS, {"encoder": "signal", "dim": 2048}),
]


def measure(path: Path, options: dict, seed: int) -> tuple[float, float]:
    """Accuracy and peak megabytes, from reading the data to scoring."""
    accuracy = train(*read_training(path), seed=seed, **options).score.accuracy
    return accuracy, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def on_rtl(path: Path, options: dict) -> tuple[int, int, int]:
    """Test samples, those whose class, distance or margin differs in the simulated hardware, and its cycles."""
    training, test = read_training(path)
    model = train(training, test, **options).model
    rtl = RtlClassifier(model)
    differs = np.not_equal(rtl.classify(test.data), model.classify(test.data)).any(axis=0)
    return len(differs), int(differs.sum()), rtl.cycles


def new_subject(folder: Path, seed: int) -> list[tuple[float, float]]:
    """For each subject left out of training: accuracy before and after five windows of each gesture."""
    subjects, rng, results = [read_training(folder / name) for name in SUBJECTS], np.random.default_rng(seed), []
    for own, test in subjects:
        others = [(other.data, other.labels) for other, _ in subjects if other is not own]
        model = train(Dataset(*map(np.concatenate, zip(*others, strict=True))), holdout=0, seed=seed).model
        shown = [rng.permutation(np.flatnonzero(own.labels == label))[:5] for label in model.labels]
        adapted = adapt(model, own[np.concatenate(shown)])
        results.append((evaluate(model, test).accuracy, evaluate(adapted, test).accuracy))
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("sets", nargs="*", default=[name for name, _, _ in SETTINGS])
    parser.add_argument("--rtl", action="store_true", help="compare the rtl back end with the model instead")
    args = parser.parse_args()
    settings = [setting for setting in SETTINGS if setting[0] in args.sets]
    if args.rtl:
        totals = []
        for name, files, options in settings:
            totals.append(np.sum([on_rtl(args.data / file, options) for file in files], axis=0))
            print(name, options, "{:,} samples, {} differ, {:,} cycles".format(*totals[-1]), flush=True)
        raise SystemExit(any(differing for _, differing, _ in totals))
    print("| Data | Encoder | D | Accuracy, % | Peak MB |\n|---|---|---|---|---|")
    # A process for each run, so that its peak memory is its own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, files, options in settings:
            runs = [
                [pool.submit(measure, args.data / file, options, seed).result() for file in files] for seed in SEEDS
            ]
            accuracies, megabytes = np.reshape(runs, (-1, 2)).T
            row = f"{100 * accuracies.mean():.2f} | {megabytes.max():,.0f}"
            print(f"| {name} | `{options['encoder']}` | {options['dim']:,} | {row} |", flush=True)
    if "EMG" in args.sets:
        before, after = 100 * np.mean([new_subject(args.data, seed) for seed in SEEDS], axis=(0, 1))
        print(f"\nA new EMG subject: {before:.1f}%, and {after:.1f}% after five windows of each gesture.")
