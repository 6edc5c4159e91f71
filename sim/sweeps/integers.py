"""Conventional versions of the tasks, whose memory holds 8-bit integers. They run only as models."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from hyperloom.model import Site, Vectors
from hyperloom.model.faults import Faults, remembering_draws
from hyperloom.model.learning.encoders import Encoder, Precoded
from hyperloom.model.learning.samples import Samples
from hyperloom.model.vectors import Integers
from hyperloom.sim.sweeps.tasks import Task, Trial, digest_of, some_places

MAX_TRAINING = 10_000  # samples
MAX_ASKED = 2_000
MAX_FEATURES = 1024
FOLDS = 5
STEPS_A_DEVIATION = 32  # so that an input spans four deviations either way
RIDGE = 0.1
FRESH_READS = 32  # of the weights, where flips are transient; the samples take turns at them


class _Integers(Task):
    name, dim, sites = "8-bit integers", 8, frozenset({Site.MEMORY})

    def answers(self, trial: Trial, backend: str, count: int | None = None) -> Iterator[np.ndarray]:
        with remembering_draws():
            return iter([self._answers(faults)[:, None] for faults in trial.faults if isinstance(faults, Faults)])

    @abstractmethod
    def _answers(self, faults: Faults) -> np.ndarray: ...


def _read(stored: np.ndarray, faults: Faults, operations: Integers, rows: Integers) -> np.ndarray:
    """Rows of integers as they come out of the memory. The arguments broadcast, as in `Faults.flip`."""
    as_bytes = np.ascontiguousarray(stored).view(np.uint8)
    flipped = faults.flip(Vectors.from_bytes(as_bytes, 8 * as_bytes.shape[-1]), operation=operations, rows=rows)
    return np.ascontiguousarray(flipped.to_bytes()[..., : as_bytes.shape[-1]]).view(stored.dtype)


class IntegerRecalling(_Integers):
    """Each cell holds the number of its value, and `truth` has a row for each record."""

    def __init__(self, truth: Integers) -> None:
        self._stored, self.truth, self.rows = truth.astype(np.min_scalar_type(truth.max())), truth.ravel(), len(truth)
        self.description = f"each cell as the {8 * self._stored.itemsize}-bit number of its value"
        self.digest = digest_of(truth)

    def _answers(self, faults: Faults) -> np.ndarray:
        return _read(self._stored, faults, np.array(0), np.arange(self.rows)).ravel()


class IntegerClassifying(_Integers):
    """A linear discriminant with 8-bit weights and inputs. Its biases and sums never fail."""

    def __init__(
        self,
        encoder: Encoder,
        classes: int,
        samples: Samples,
        truth: Integers,
        training: tuple[Samples, Integers] | None,
    ) -> None:
        asked = some_places(len(truth), MAX_ASKED)
        self._features, self.truth, self.rows = _features(encoder, samples[asked]), truth[asked], classes
        self._training = training and (_features(encoder, training[0]), training[1])
        how = f"trained on {len(training[1]):,} samples" if training else f"cross-validated in {FOLDS} folds"
        self.description = f"a linear discriminant with 8-bit weights, {how}, on {len(asked):,} samples"
        self.digest = digest_of(self._features, self.truth, *(self._training or ()))

    @cached_property
    def _folds(self) -> list[tuple[Integers, np.ndarray, np.ndarray, np.ndarray]]:
        """Which samples each model answers, their inputs, and its weights and biases."""
        places = np.arange(len(self.truth))
        if self._training:
            return [(places, *_fit(*self._training, self.rows, self._features))]
        held = [places % FOLDS == fold for fold in range(min(FOLDS, len(places)))]
        return [
            (places[own], *_fit(self._features[~own], self.truth[~own], self.rows, self._features[own])) for own in held
        ]

    def _answers(self, faults: Faults) -> np.ndarray:
        answers, reads = np.zeros_like(self.truth), 1 if faults.persistent == 1 else FRESH_READS
        for places, inputs, weights, biases in self._folds:
            for turn, seen in enumerate(_read(weights, faults, np.arange(reads)[:, None], np.arange(self.rows))):
                # Sums stay below 2^24, so single precision is exact.
                answers[places[turn::reads]] = (inputs[turn::reads] @ seen.T.astype(np.float32) + biases).argmax(axis=1)
        return answers


def _fit(
    features: np.ndarray, rows: Integers, classes: int, asked: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    members = (rows[:, None] == np.arange(classes)).astype(np.float32)
    mean = features.sum(axis=0) / max(len(features), 1)
    spread = np.sqrt(((features - mean) ** 2).sum(axis=0) / max(len(features), 1))
    scale = np.divide(STEPS_A_DEVIATION, spread, out=np.zeros_like(spread), where=spread > 0)
    known, inputs = (np.rint((each - mean) * scale).clip(-128, 127) for each in (features, asked))
    counts = members.sum(axis=0)
    centres = members.T @ known / counts.clip(min=1)[:, None]
    apart = known - members @ centres
    within = (apart.T @ apart).astype(float) / max(len(known), 1)
    slopes = np.linalg.solve(within + (RIDGE * np.diag(within).mean() + 1) * np.eye(len(within)), centres.T).T
    biases = np.log(counts.clip(min=1e-30)) - (slopes * centres).sum(axis=1) / 2
    unit = (np.abs(slopes).max() or 1) / 127
    return inputs, np.rint(slopes / unit).astype(np.int8), np.rint(biases / unit)


def _features(encoder: Encoder, samples: Samples) -> np.ndarray:
    """What a conventional classifier would be given: the codes, their statistics, or shares of hashed n-grams."""
    if isinstance(encoder, Precoded):
        return encoder.encode(samples).to_bools()[:, :MAX_FEATURES].astype(np.float32)
    codes = encoder.quantiser.codes(samples.rows)
    runs = [codes[start : start + length] for start, length in zip(samples.starts, samples.lengths, strict=True)]
    if encoder.name == "ngram":
        mixers = np.array([1 + 2 * pow(0x9E3779B1, age + 1, 1 << 22) for age in range(encoder.n)])
        grams = (np.convolve(run[:, 0], mixers, "valid") >> 8 for run in runs)
        features = [np.sqrt(np.bincount(each % MAX_FEATURES, minlength=MAX_FEATURES) / len(each)) for each in grams]
    else:
        features = [np.r_[run.mean(axis=0), run.std(axis=0)] if len(run) > 1 else run[0] for run in runs]
    table = np.array(features, np.float32)
    return table[:, some_places(table.shape[1], MAX_FEATURES)]
