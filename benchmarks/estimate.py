"""The error of `report --estimate` against synthesis. Usage: estimate.py [--fit] [--count N] [TARGET]...

Configurations are drawn at random, going through every design and encoder in turn. `--fit` first refits the
weights in boards/calibration.py, on draws from another seed, none of which is among those that are scored.
"""

import argparse
import logging
import random
import statistics
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import count, islice
from pathlib import Path

import numpy as np
from scipy.optimize import lsq_linear

from hyperloom import hw
from hyperloom.boards import calibration
from hyperloom.boards.estimate import estimate, parts
from hyperloom.boards.families import FAMILIES, RESOURCE_NAMES
from hyperloom.boards.report import synthesise
from hyperloom.sim.random_designs import ENCODERS, random_model

FITTED, SCORED = 1, 3  # seeds
KINDS = [*hw.DESIGNS, *ENCODERS]
# The parts that each resource is made of, with the weights to fall back on where the draws say little.
LUT_PARTS = dict.fromkeys(["luts", "sum_bits", "count_bits", "compare_bits", "ram_luts", "choices"], 1) | dict.fromkeys(
    ["shared_luts", "critical_luts", "constant_bits", "set_flops", "enables"], 0
)
TERMS = {"luts": LUT_PARTS, "ffs": {"flops": 1, "shifted_flops": 1}, "logic_cells": LUT_PARTS | {"lone_flops": 1}}
PULL = 0.1  # towards those weights
EXACT = ("ram_luts", "sum_bits", "flops")  # which are counted, not guessed


def classifier(encoder: str, rng: random.Random) -> hw.Config:
    features = 4 if encoder == "signal" else rng.choice([12, 64, 150, 617])
    model = random_model(encoder, rng, rng.choice([200, 512, 1000, 2048]), features, rng.choice([3, 5, 10, 21]))
    return hw.ClassifierConfig(model=model, width=rng.choice([16, 32, 64, 128, 256]), learn_on_chip=rng.random() < 0.2)


def block(design: str, rng: random.Random) -> hw.Config:
    pick = rng.choice
    rows = {"items": pick([8, 20, 64, 128]), "banks": pick([1, 1, 2, 4]), "top_k": pick([1, 4, 8])}
    rows |= {"faults": rng.random() < 0.2}
    options = {
        "permute": {"shift": pick([1, -1, 37, 300])},
        "bundle": {
            "vectors": pick([1, 1, 4]),
            "counter_bits": pick([3, 5, 8]),
            "ternary": pick([False, True]),
            "ties": pick(["parity", "zero"]),
        },
        "fault-injector": {"lanes": pick([2, 4, 8])},
        "item-memory": rows,
        "core": rows | {"counter_bits": pick([4, 6, 8])},
    }.get(design, {})
    widths = [8, 16, 32, 64, 128, 256]
    return hw.DESIGNS[design](dim=pick([100, 512, 1000, 2048, 4096, 10_000]), width=pick(widths), **options)


def draws(seed: int) -> Iterator[hw.Config]:
    rng = random.Random(seed)
    for number in count():
        kind = KINDS[number % len(KINDS)]
        yield block(kind, rng) if kind in hw.DESIGNS else classifier(kind, rng)


def fit(configs: list[hw.Config], target: str) -> dict[str, dict[str, float]]:
    """The weights with the least squared relative error."""
    counts = [parts(config, FAMILIES[target]) for config in configs]
    sizes = [asdict(synthesise(config, target)) for config in configs]
    weights = {}
    for resource, terms in TERMS.items():
        if sizes[0][resource]:
            shares = [[each[term] / size[resource] for term in terms] for each, size in zip(counts, sizes, strict=True)]
            pulls = np.array([100 if term in EXACT else PULL for term in terms])
            wanted = [*[1] * len(configs), *pulls * list(terms.values())]
            found = lsq_linear(np.vstack([shares, np.diag(pulls)]), wanted, bounds=(0, np.inf)).x
            weights[resource] = dict(zip(terms, found.round(2).tolist(), strict=True))
    return weights


def save_weights() -> None:
    lines = [f'"""{calibration.__doc__}"""', "", "WEIGHTS: dict[str, dict[str, dict[str, float]]] = {"]
    for target, resources in calibration.WEIGHTS.items():
        lines.append(f'    "{target}": {{')
        for resource, weights in resources.items():
            lines += [
                f'        "{resource}": {{',
                *(f'            "{k}": {v},' for k, v in weights.items()),
                "        },",
            ]
        lines.append("    },")
    Path(calibration.__file__).write_text("\n".join([*lines, "}", ""]))


def score(configs: list[hw.Config], target: str) -> None:
    errors: dict[str, list[float]] = {}
    for config in configs:
        guessed, real = asdict(estimate(config, target)), asdict(synthesise(config, target))
        used = [name for name in real if real[name] or guessed[name]]
        print(target, config.arguments, *(f"{name}={guessed[name]}/{real[name]}" for name in used), file=sys.stderr)
        for name in used:
            errors.setdefault(name, []).append(abs(guessed[name] - real[name]) / max(real[name], 1))
    for name, found in errors.items():
        within = f"{sum(error <= 0.2 for error in found)} of {len(found)}"
        print(f"| {target} | {RESOURCE_NAMES[name]} | {statistics.median(found):.0%} | {max(found):.0%} | {within} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", default=list(FAMILIES))
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--count", type=int, default=2 * len(KINDS), help="configurations in each of the two sets")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    fitted = list(islice(draws(FITTED), args.count))
    seen = {config.identity for config in fitted}
    scored = list(islice((config for config in draws(SCORED) if config.identity not in seen), args.count))
    print("| Target | Resource | Median error | Worst | Within 20% |\n|---|---|---|---|---|")
    for target in args.targets:
        if args.fit:
            calibration.WEIGHTS[target] = fit(fitted, target)
            save_weights()
        score(scored, target)
