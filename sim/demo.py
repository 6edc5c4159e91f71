"""The demonstration: the facts that HDC rests on, each measured on a back end beside what theory expects."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hyperloom.model import Backend, Faults, RowStore, SuperposedStore, bundle, item, load, ternary_bundle
from hyperloom.model.chance import distance_probabilities, member_cosine, recall_probability
from hyperloom.model.expressions import Cue
from hyperloom.model.progress import Progress, quietly
from hyperloom.model.vectors import Integers, Vectors

PAIRS = 1000
FIELDS = ("Name", "Country", "Occupation")
PEOPLE = (("Rishi", "India", "Student"), ("Chandler", "USA", "Transponster"))
STORE_BER = 0.2
RATES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.45, 0.46, 0.47, 0.48, 0.49, 0.5)
TRIALS = 96
CANDIDATES = 16
DEVIATIONS = 5  # how far a measurement may stray before it fails
TAIL = 3e-7  # the same, as a probability


class Check(NamedTuple):
    what: str
    measured: float | str
    expected: float | str
    passed: bool


class RecallPoint(NamedTuple):
    ber: float
    recall: float
    expected: float


@dataclass(frozen=True)
class Demo:
    dim: int
    checks: list[Check]
    distances: Integers  # between the random pairs
    recall: list[RecallPoint]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def expected_recall(dim: int, ber: float) -> float:
    return recall_probability(dim, member_cosine(len(FIELDS)) * (1 - 2 * ber), CANDIDATES)


def run_demo(backend: Backend, progress: Progress = quietly) -> Demo:
    """Run on a back end whose machine has a fault injector."""
    dim = backend.machine.dim
    stores = _stores(backend)  # first, as they refuse a dim that is too small
    algebra, distances = _algebra(backend)
    points = [_recall(backend, ber, run) for run, ber in enumerate(progress(RATES, "recall under flips"))]
    recall = [
        Check(f"Recall of a field, {point.ber:.0%} flipped", point.recall, point.expected, _is_likely(point))
        for point in points
    ]
    return Demo(dim, algebra + stores + recall, distances, points)


def _algebra(backend: Backend) -> tuple[list[Check], Integers]:
    dim = backend.machine.dim
    a, b = item(2 * np.arange(PAIRS)), item(2 * np.arange(PAIRS) + 1)
    with backend.scope():
        origin = backend.store(Vectors.zeros(dim=dim))

        def count_ones(vectors: Cue) -> Integers:
            return backend.run(origin.nearest(vectors)).distances

        # Bringing the binding to the host shows that nothing cancels it before the hardware does.
        bound = load(backend.run(a ^ b))
        apart, sign = count_ones(a ^ b), ternary_bundle([a, b])
        to_inputs = [1 - 2 * count_ones(bound ^ each) / dim for each in (a, b)]
        restored = count_ones(bound ^ b ^ a)
        nonzero = count_ones(sign.nonzero)
        to_sign = [(nonzero - 2 * count_ones(sign ^ each)) / np.sqrt(nonzero * dim) for each in (a, b)]

    def near(what: str, measured: float, expected: float, deviation: float) -> Check:
        return Check(what, float(measured), expected, bool(abs(measured - expected) <= DEVIATIONS * deviation))

    spread = 0.5 / math.sqrt(dim)  # of one distance, as a fraction of D; a cosine's is twice that
    of_mean = spread / math.sqrt(PAIRS)
    return [
        near(f"Distance / D of {PAIRS:,} random pairs: mean", apart.mean() / dim, 0.5, of_mean),
        near("  standard deviation", apart.std() / dim, spread, of_mean / math.sqrt(2)),
        near("Cosine of bind(a, b) to a", to_inputs[0].mean(), 0.0, 2 * of_mean),
        near("  to b", to_inputs[1].mean(), 0.0, 2 * of_mean),
        Check("Bits wrong after unbinding", int(restored.sum()), 0, not restored.any()),
        near("Cosine of sign(a + b) to a", to_sign[0].mean(), math.sqrt(0.5), 2 * of_mean),
        near("  to b", to_sign[1].mean(), math.sqrt(0.5), 2 * of_mean),
    ], apart


def _stores(backend: Backend) -> list[Check]:
    checks = []
    for ber in (0.0, STORE_BER):
        rows = RowStore(FIELDS, PEOPLE, backend, ber=ber)
        superposed = SuperposedStore(FIELDS, PEOPLE, backend, ber=ber)
        # One vector has no first row, so there the first record is found by a key other than its name.
        by_country = SuperposedStore(FIELDS, PEOPLE, backend, ber=ber, key="Country")
        for name, first, second in (("rows", rows, rows), ("superposed", by_country, superposed)):
            label = f"{name}, {ber:.0%} flipped" if ber else name
            for what, store, where, get, expected in (
                ("First record's name", first, {"Country": "India"}, "Name", "Rishi"),
                ("Chandler's occupation", second, {"Name": "Chandler"}, "Occupation", "Transponster"),
            ):
                answer = ", ".join(store.query(where, get)) or "no match"
                checks.append(Check(f"{what} ({label})", answer, expected, answer == expected))
    return checks


def _recall(backend: Backend, ber: float, run: int) -> RecallPoint:
    """Flip records of three fields, unbind the first field, and search for its value."""
    trials = np.arange(TRIALS)
    fresh = 2 * PAIRS + CANDIDATES + 2 * len(FIELDS) * (run * TRIALS + trials)  # items that nothing else uses
    chosen = trials % CANDIDATES
    with backend.scope():
        values = backend.store(item(2 * PAIRS + np.arange(CANDIDATES)))
        others = [item(fresh + 2 * field) ^ item(fresh + 2 * field + 1) for field in range(1, len(FIELDS))]
        record = bundle([item(fresh) ^ values[chosen], *others])
        stored = record.flip(Faults(ber=ber, seed=backend.machine.seed), rows=trials, operation=run)
        found = backend.run(values.nearest(stored ^ item(fresh))).rows
    return RecallPoint(ber, float(np.mean(found == chosen)), expected_recall(backend.machine.dim, ber))


def _is_likely(point: RecallPoint) -> bool:
    """Whether the count of successes is out of both tails of its binomial distribution."""
    chances = distance_probabilities(TRIALS, 1 - 2 * min(point.expected, 1))
    successes = round(point.recall * TRIALS)
    return bool(min(chances[: successes + 1].sum(), chances[successes:].sum()) > TAIL)
