"""Making a learned projection follow a logistic regression, for tables on which nothing beats one.

Weights of +1 and -1 cannot say that one feature matters more than another, but the quantiser can: each
feature's gain is scaled by its largest effect.
"""

import warnings
from typing import NamedTuple

import numpy as np

from hyperloom.model.learning.descent import Reals, softmax
from hyperloom.model.learning.quantiser import Quantiser
from hyperloom.model.vectors import Integers, Vectors

CONFIDENCE = 3  # sharper than the regression, as only its boundaries matter
LINEAR_DIM = 1024
LEAST_GAIN = 1 / 256  # of the largest; any less leaves a feature a single code


class LinearRule(NamedTuple):
    slopes: Reals  # of each class's logit, by feature and class
    intercepts: Reals

    @classmethod
    def fit(cls, codes: np.ndarray, classes: Integers, count: int) -> "LinearRule":
        # Imported late, as it takes a second.
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        mean, spread = codes.mean(axis=0), codes.std(axis=0).clip(min=1e-6)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            regression = LogisticRegression(max_iter=300).fit((codes - mean) / spread, classes)
        slopes, intercepts = np.zeros((len(mean), count)), np.full(count, -1e3)
        # With two classes, scikit-learn gives only the second's logit.
        present = regression.classes_
        fitted, intercepts[present] = present[-len(regression.coef_) :], 0
        slopes[:, fitted] = (regression.coef_ / spread).T
        intercepts[fitted] = regression.intercept_ - mean @ slopes[:, fitted]
        return cls(slopes.astype(np.float32), intercepts.astype(np.float32))

    def probabilities(self, codes: np.ndarray) -> Reals:
        return softmax(CONFIDENCE * (codes.astype(np.float32) @ self.slopes + self.intercepts))

    def weighted(self, quantiser: Quantiser) -> Quantiser:
        effects = np.ptp(self.slopes, axis=1).astype(float)
        return quantiser.scaled((effects / (effects.max() or 1)).clip(min=LEAST_GAIN), about=(quantiser.top + 1) / 2)

    def weights(self, dim: int, rng: np.random.Generator) -> Vectors:
        """Each dimension rounds, at random, the direction that tells one pair of classes apart."""
        count = len(self.intercepts)
        first = rng.integers(count, size=dim)
        directions = self.slopes[:, first] - self.slopes[:, (first + rng.integers(1, count, size=dim)) % count]
        return Vectors.from_bools(directions < rng.uniform(-1, 1, directions.shape) * np.abs(directions).max(axis=0))
