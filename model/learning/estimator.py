"""The classifier as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from hyperloom.model.errors import InputError
from hyperloom.model.learning.classifier import Classifier
from hyperloom.model.learning.datasets import Column, Dataset, Schema, as_labels
from hyperloom.model.learning.descent import ClassShadows, Descent, train_classes
from hyperloom.model.learning.recipes import Recipe
from hyperloom.model.learning.samples import as_texts
from hyperloom.model.learning.training import fit, prepare
from hyperloom.model.progress import quietly
from hyperloom.model.similarity import distances

PARTIAL_EPOCHS = 10


class HDCClassifier(ClassifierMixin, BaseEstimator):
    """Takes the options of `hyperloom train`. `model_` is the trained `Classifier`, to save or to generate from.

    X is rows of numbers; for `encoder="ngram"`, texts; for `encoder="signal"`, windows. The first call of
    `partial_fit` fixes the encoder, so give it a varied batch. Later calls train only the class vectors.
    """

    model_: Classifier
    _shadows: ClassShadows
    _rng: np.random.Generator

    def __init__(
        self,
        encoder: str | None = None,
        *,
        dim: int | None = None,
        bits: int | None = None,
        n: int | None = None,
        sparsity: float | None = None,
        one_pass: bool = False,
        epochs: int | None = None,
        ber: float = 0.0,
        seed: int = 0,
    ) -> None:
        self.encoder, self.dim, self.bits, self.n, self.sparsity = encoder, dim, bits, n, sparsity
        self.one_pass, self.epochs, self.ber, self.seed = one_pass, epochs, ber, seed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: ArrayLike) -> Self:
        return self._start(*self._checked(X, y, reset=True), None)

    def partial_fit(self, X: Any, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        if not hasattr(self, "model_"):
            if classes is None:
                raise InputError("classes must be passed on the first call to partial_fit")
            return self._start(*self._checked(X, y, reset=True), unique_labels(classes))
        if classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise InputError(f"`classes={classes}` is not the same as on the first call, {self.classes_}")
        X, labels = self._checked(X, y, reset=False)
        descent = Descent(ber=self.ber, epochs=self.epochs or PARTIAL_EPOCHS, rng=self._rng, progress=quietly)
        vectors = train_classes(self._shadows, self.model_.encode(X), self._rows(labels), descent)
        self.model_ = replace(self.model_, classes=vectors)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The cosine to each class or, for two classes, the second's minus the first's."""
        apart = self._distances(X)
        return (
            2 * (apart[:, 0] - apart[:, 1]) / self.model_.dim
            if apart.shape[1] == 2
            else 1 - 2 * apart / self.model_.dim
        )

    def predict(self, X: Any) -> np.ndarray:
        nearest = self._distances(X).argmin(axis=1)
        return self.classes_[nearest]

    def _distances(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = as_texts(X) if self.encoder == "ngram" else validate_data(self, X, reset=False, **self._array_rules)
        return distances(self.model_.encode(X), self.model_.classes)

    @property
    def _array_rules(self) -> dict[str, Any]:
        return {"ensure_all_finite": "allow-nan", "allow_nd": self.encoder == "signal"}

    def _checked(self, X: Any, y: ArrayLike, *, reset: bool) -> tuple[Any, np.ndarray]:
        if self.encoder == "ngram":
            X, labels = as_texts(X), column_or_1d(y)
        else:
            X, labels = validate_data(self, X, y, reset=reset, **self._array_rules)
        check_classification_targets(labels)
        return X, labels

    def _rows(self, labels: np.ndarray) -> np.ndarray:
        if len(strangers := np.setdiff1d(labels, self.classes_)):
            raise InputError(f"the labels {strangers} are not among the classes, {self.classes_}")
        return np.searchsorted(self.classes_, labels)

    def _start(self, X: Any, labels: np.ndarray, classes: np.ndarray | None) -> Self:
        self.classes_ = unique_labels(labels) if classes is None else classes
        if len(self.classes_) < 2:
            raise InputError("training needs at least 2 classes, but there is 1 class")
        self._rows(labels)
        names = tuple(getattr(self, "feature_names_in_", ()))
        schema = Schema(names, tuple(map(Column, names)))
        dataset, recipe = prepare(Dataset(X, labels, schema=schema), Recipe(**self.get_params()))
        self.model_ = fit(dataset, as_labels(self.classes_), recipe)
        self._rng = np.random.default_rng(self.seed)
        self._shadows = ClassShadows.from_vectors(self.model_.classes, self._rng)
        return self
