"""How well a classifier's answers match the labels."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from hyperloom.model.errors import InputError
from hyperloom.model.learning.adaptation import with_labels
from hyperloom.model.learning.classifier import MAX_CLASSES, Answers, Classifier, Outcome
from hyperloom.model.learning.datasets import are_labels
from hyperloom.model.vectors import Integers

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Score:
    """`confusion[t, p]` counts samples of `labels[t]` that were called `labels[p]`. Its last column is no class.

    Labels that the model lacks follow its own. A sample with no class counts as wrong.
    """

    labels: list[Any]
    confusion: Integers

    @property
    def count(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.count)

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the accuracies of the classes that occur."""
        counts = self.confusion.sum(axis=1)
        return float(np.mean(self.confusion.diagonal()[counts > 0] / counts[counts > 0]))

    @property
    def baseline(self) -> float:
        """The accuracy of always naming the commonest class."""
        return float(self.confusion.sum(axis=1).max() / self.count)


def some_of(labels: list[Any]) -> str:
    return ", ".join(map(repr, labels[:5])) + (f" and {len(labels) - 5:,} more" if labels[5:] else "")


def report_strangers(labels: list[Any]) -> None:
    if labels:
        log.warning("Labels that the model does not have count as wrong: %s.", some_of(labels))


def score(model: Classifier, answers: Answers, labels: np.ndarray | None, counted: np.ndarray) -> Score | None:
    """The score on those `counted` samples that have a label; None if there are none."""
    if labels is None or not (counted := counted & are_labels(labels)).any():
        return None
    names, truth = with_labels(model, labels[counted])
    if len(names) > 4 * MAX_CLASSES:
        raise InputError(f"there are {len(names):,} different labels: is that the right column?")
    report_strangers(names[len(model.labels) :].tolist())
    confusion = np.zeros((len(names), len(names) + 1), np.int64)
    np.add.at(confusion, (truth, np.where(answers.outcomes == Outcome.CLASSIFIED, answers.rows, -1)[counted]), 1)
    return Score(names.tolist(), confusion)
