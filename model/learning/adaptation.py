"""Learning from a few samples with saturating counters, as the hardware does it."""

import logging
from dataclasses import replace

import numpy as np

from hyperloom.model.errors import InputError, require_range
from hyperloom.model.item_memory import ItemMemory
from hyperloom.model.learning.classifier import MAX_CLASSES, Classifier
from hyperloom.model.learning.datasets import Dataset, are_labels
from hyperloom.model.learning.samples import Samples
from hyperloom.model.progress import Progress, quietly
from hyperloom.model.ranking import NO_MATCH
from hyperloom.model.vectors import Integers, Vectors

log = logging.getLogger(__name__)

COUNTER_BITS = 4
TOP = (1 << COUNTER_BITS) - 1
RESTART = (6, 9)  # for a class bit of 0 and of 1. A counter's top bit is its class bit.


class Learner:
    """A class memory with a counter for each bit, which a sample's 1 raises and its 0 lowers."""

    def __init__(self, items: int, dim: int) -> None:
        self.memory = ItemMemory(items, dim=dim)
        self._counters: dict[int, np.ndarray] = {}  # of the rows that have learned since they were written

    def write(self, row: int, vector: Vectors) -> None:
        self.memory.write(row, vector)
        self._counters.pop(row, None)

    def learn(self, row: int, encoded: Vectors) -> None:
        """An empty row is written with the sample."""
        if not self.memory.live[row]:
            self.write(row, encoded)
            return
        counters = self._counters.get(row)
        if counters is None:
            counters = restarted(self.memory.read(row))
        self._counters[row] = counters = (counters - encoded.to_bipolar()).clip(0, TOP)
        self.memory.write(row, Vectors.from_bools(counters > TOP // 2))


def restarted(classes: Vectors) -> np.ndarray:
    return np.where(classes.to_bools(), np.int8(RESTART[1]), np.int8(RESTART[0]))


def with_labels(model: Classifier, labels: np.ndarray) -> tuple[np.ndarray, Integers]:
    """The model's labels followed by the new ones as they first appear, and the row of each of `labels`."""
    rows = model.rows_of(labels)
    fresh = list(dict.fromkeys(labels[rows == NO_MATCH].tolist()))
    places = {label: len(model.labels) + place for place, label in enumerate(fresh)}
    rows[rows == NO_MATCH] = [places[label] for label in labels[rows == NO_MATCH].tolist()]
    return np.array(model.labels.tolist() + fresh), rows


def lessons(model: Classifier, dataset: Dataset) -> tuple[Samples, np.ndarray, Integers]:
    """The samples that can be learned from, the model's labels afterwards, and each sample's row."""
    if dataset.labels is None:
        raise InputError("learning needs labels")
    prepared, pure = model.prepare(dataset)
    usable = prepared[pure & are_labels(prepared.labels) & (prepared.data.lengths >= model.encoder.n)]
    if left_out := np.count_nonzero(pure) - len(usable):
        log.warning("%d samples are too short or have no label, and are left out.", left_out)
    if not len(usable):
        raise InputError("there is no whole sample to learn from")
    labels, rows = with_labels(model, usable.labels)
    require_range("the number of classes", len(labels), 1, MAX_CLASSES)
    return usable.data, labels, rows


def adapt(model: Classifier, dataset: Dataset, progress: Progress = quietly) -> Classifier:
    """The model after it has learned from each sample in turn. A new label adds a class."""
    samples, labels, rows = lessons(model, dataset)
    learner = Learner(len(labels), model.dim)
    learner.memory.write(np.arange(len(model.labels)), model.classes)
    for row, encoded in zip(rows.tolist(), model.encode(samples, progress), strict=True):
        learner.learn(row, encoded)
    return replace(model, classes=learner.memory.vectors, labels=labels)
