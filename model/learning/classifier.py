"""A trained classifier: an encoder, and a binary vector for each class."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from hyperloom.model.errors import HyperloomError, InputError, require_range
from hyperloom.model.item_memory import ItemMemory
from hyperloom.model.learning.datasets import Dataset, Schema
from hyperloom.model.learning.encoders import Encoder, Precoded
from hyperloom.model.learning.quantiser import report_missing
from hyperloom.model.learning.samples import MAX_TERMS, Samples, holds_text
from hyperloom.model.progress import Progress, quietly
from hyperloom.model.ranking import NO_MATCH, Matches
from hyperloom.model.vectors import MIN_DIM, Integers, Vectors

log = logging.getLogger(__name__)

MAX_CLASSES = 1024


class Outcome(IntEnum):
    CLASSIFIED = 0
    UNKNOWN = 1  # the nearest class is beyond the radius, or there is none
    LEARNED = 2
    TOO_SHORT = 3
    TOO_LONG = 4
    BAD_LABEL = 5


class Answers(NamedTuple):
    """For each sample: the nearest class's row, its distance, the runner-up's extra distance, and an `Outcome`.

    The first three are 0 for a sample that was not searched for. With no runner-up, its distance counts as D.
    """

    rows: Integers
    distances: Integers
    margins: Integers
    outcomes: Integers


def answers_from(nearest_two: Matches, dim: int, radius: int | None) -> Answers:
    rows, distances = nearest_two
    distances = np.where(rows == NO_MATCH, dim, distances)
    unknown = (rows[:, 0] == NO_MATCH) | (distances[:, 0] > (dim if radius is None else radius))
    return Answers(rows[:, 0].clip(min=0), distances[:, 0], distances[:, 1] - distances[:, 0], unknown.astype(np.int64))


@dataclass(frozen=True, eq=False)
class Classifier:
    """Row r of `classes` stands for `labels[r]`. A sample farther than `radius` from every class is unknown.

    `length` is the mean number of rows in a training sample, from which rates are worked out.
    """

    encoder: Encoder
    classes: Vectors
    labels: np.ndarray
    schema: Schema = field(default_factory=Schema)
    radius: int | None = None
    length: int = 1

    def __post_init__(self) -> None:
        require_range("the number of classes", len(self.labels), 1, MAX_CLASSES)
        require_range("length", self.length, 1, MAX_TERMS)
        require_range("radius", self.radius or 0, 0, self.dim)
        if (self.classes.shape, self.classes.dim) != (np.unique(self.labels).shape, self.dim):
            raise InputError(f"there must be one vector of {self.dim:,} bits for each label, and no label twice")

    @property
    def dim(self) -> int:
        return self.encoder.dim

    @property
    def columns(self) -> int:
        """Values in a row of the data."""
        return self.dim if isinstance(self.encoder, Precoded) else self.encoder.quantiser.columns

    def samples(self, data: Any) -> Samples:
        """`data` in the form that the encoder takes. A log is cut into windows, and missing values are reported."""
        name = self.encoder.name
        if name != "ngram" and holds_text(data):
            raise InputError(f"this {name} model takes numbers, not text")
        if isinstance(data, Samples):
            samples = data
        else:
            samples = self.encoder.samples(data if name == "ngram" else self.schema.select(data))
            report_missing(samples.rows, self.schema.columns)
        if name != "ngram" and (samples.lengths != self.encoder.window).any():
            raise InputError(f"the model takes windows of {self.encoder.window:,} rows, not {samples.lengths[0]:,}")
        return samples

    def prepare(self, dataset: Dataset) -> tuple[Dataset, np.ndarray]:
        """The data set as samples, and which of them have one true label."""
        if self.encoder.name == "signal" and not isinstance(dataset.data, Samples) and np.ndim(dataset.data) == 2:
            log_rows = replace(dataset, data=self.schema.select(dataset.data))
            cut, pure = log_rows.windows(self.encoder.window, self.encoder.hop)
            report_missing(cut.data.rows, self.schema.columns)
            return cut, pure
        samples = self.samples(dataset.data)
        return Dataset(samples, dataset.labels, dataset.groups, self.schema), np.ones(len(samples), bool)

    def encode(self, data: Any, progress: Progress = quietly) -> Vectors:
        samples = self.samples(data)
        if (short := np.flatnonzero(samples.lengths < self.encoder.n)).size:
            raise InputError(f"text {short[0] + 1:,} is too short for one {self.encoder.n}-gram")
        return self.encoder.encode(samples, progress)

    def classify(self, data: Any, progress: Progress = quietly) -> Answers:
        samples = self.samples(data)
        nearest_two = ItemMemory.holding(self.classes).top(self.encoder.encode(samples, progress), 2)
        answers = answers_from(nearest_two, self.dim, self.radius)
        for values, instead in zip(answers, (0, 0, 0, Outcome.TOO_SHORT), strict=True):
            values[samples.lengths < self.encoder.n] = instead
        return answers

    def predict(self, data: Any, progress: Progress = quietly) -> list[Any]:
        """A label for each sample, or None for one that is unknown or too short."""
        return self.name_answers(self.classify(data, progress))

    def name_answers(self, answers: Answers) -> list[Any]:
        is_named = answers.outcomes == Outcome.CLASSIFIED
        if (answers.rows[is_named] >= len(self.labels)).any() or (answers.outcomes > max(Outcome)).any():
            raise HyperloomError("the hardware names a class that the model lacks: check it with `hyperloom selftest`")
        if short := np.count_nonzero(answers.outcomes == Outcome.TOO_SHORT):
            log.warning("%d texts are too short for one %d-gram, and get no class.", short, self.encoder.n)
        labels = [*self.labels.tolist(), None]
        return [labels[row] for row in np.where(is_named, answers.rows, -1).tolist()]

    def rows_of(self, labels: np.ndarray) -> Integers:
        """The row of each label, or -1. A label matches its text, so that 7 in an array is "7" in a table."""
        known = {str(label): row for row, label in enumerate(self.labels.tolist())}
        distinct, places = np.unique(labels, return_inverse=True)
        return np.array([known.get(str(label), NO_MATCH) for label in distinct.tolist()], np.int64)[places]

    def shortened(self, dim: int) -> Classifier:
        """The model of only the first `dim` bits. One that is trained at that size is usually better."""
        require_range("the dim to cut this model to", dim, MIN_DIM, self.dim)
        radius = self.radius and self.radius * dim // self.dim
        return replace(self, encoder=self.encoder.shortened(dim), classes=self.classes.shortened(dim), radius=radius)

    def __str__(self) -> str:
        encoder, details = self.encoder, [f"D = {self.dim:,}"]
        if encoder.name in ("ngram", "signal"):
            details.append(f"{encoder.n}-grams")
        if encoder.name == "signal":
            details.append(f"windows of {encoder.window:,} every {encoder.hop:,}")
        if not isinstance(encoder, Precoded):
            features = "" if encoder.name == "ngram" else f"{encoder.quantiser.features:,} features of "
            details.append(f"{features}{encoder.quantiser.top + 1:,} codes")
        return f"{encoder.name} ({', '.join(details)}), {len(self.labels):,} classes"
