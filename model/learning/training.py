"""From a data set to a classifier and an honest score."""

import logging
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hyperloom.model.errors import InputError
from hyperloom.model.learning.classifier import MAX_CLASSES, Classifier
from hyperloom.model.learning.datasets import Dataset, are_labels
from hyperloom.model.learning.quantiser import report_missing
from hyperloom.model.learning.recipes import Job, Recipe, gram_size
from hyperloom.model.learning.samples import Samples
from hyperloom.model.learning.scoring import Score, score, some_of
from hyperloom.model.learning.splitting import hold_out
from hyperloom.model.progress import Progress, quietly

log = logging.getLogger(__name__)

HOLDOUT = 0.2


class Training(NamedTuple):
    """`score` is of this very model, on samples that it was not trained on; `split` says which."""

    model: Classifier
    score: Score | None
    split: str
    trained_on: int


def train(
    dataset: Dataset,
    test: Dataset | None = None,
    *,
    holdout: float = HOLDOUT,
    progress: Progress = quietly,
    **options: Any,
) -> Training:
    """Train with the options of a `Recipe`, and score on `test` or else on a share `holdout` of the samples."""
    if not 0 <= holdout < 1:
        raise InputError(f"holdout must be at least 0 and below 1, not {holdout}")
    if test is not None and test.labels is None:
        raise InputError("the test set has no labels")
    dataset, recipe = prepare(dataset, Recipe(**options))
    dataset = _labelled(dataset)
    labels, split = _distinct_labels(dataset), "the test set"
    if test is None and holdout:
        kept, held, method = hold_out(dataset, holdout, recipe.seed)
        dataset, test, split = dataset[kept], dataset[held], f"held out, {method}"

    calibration = None
    if recipe.unknown:
        kept, held, _ = hold_out(dataset, HOLDOUT, recipe.seed)
        dataset, calibration = dataset[kept], dataset.data[held]
    model = fit(dataset, labels, recipe, progress)
    if calibration is not None:
        # The rank that keeps the promise on new samples, however few these are.
        distances = np.sort([*model.classify(calibration).distances, model.dim])
        model = replace(model, radius=int(distances[int(np.ceil((1 - (recipe.unknown or 0)) * len(distances))) - 1]))
    if test is None:
        return Training(model, None, "nothing held out", len(dataset))
    return Training(model, evaluate(model, test, progress), split, len(dataset))


def prepare(dataset: Dataset, recipe: Recipe) -> tuple[Dataset, Recipe]:
    """The samples that can be trained on, and the recipe with the encoder that their form calls for."""
    recipe = _with_encoder(recipe, dataset)
    return _as_samples(dataset, recipe), recipe


def fit(dataset: Dataset, labels: np.ndarray, recipe: Recipe, progress: Progress = quietly) -> Classifier:
    """Train on all of a data set of `Samples`, for these `labels`."""
    rows = {label: row for row, label in enumerate(labels.tolist())}
    classes = np.array([rows[label] for label in dataset.labels.tolist()])
    encoder, vectors = Job(dataset.data, classes, len(labels), dataset.schema.columns, progress).run(recipe)
    return Classifier(encoder, vectors, labels, dataset.schema, length=round(dataset.data.lengths.mean()))


def evaluate(model: Classifier, dataset: Dataset, progress: Progress = quietly) -> Score:
    prepared, pure = model.prepare(dataset)
    result = score(model, model.classify(prepared.data, progress), prepared.labels, pure)
    if result is None:
        raise InputError("the test set has no labelled sample")
    return result


def _with_encoder(recipe: Recipe, dataset: Dataset) -> Recipe:
    """Text and windows decide the encoder. For rows of features, it is chosen in training."""
    encoder = recipe.encoder
    if dataset.is_text:
        if encoder not in (None, "ngram"):
            raise InputError(f"text needs the ngram encoder, not {encoder}")
        encoder = "ngram"
    elif encoder is None:
        shape = np.shape(dataset.data[:1])
        is_window = len(shape) == 3 and shape[1] >= 2 * shape[2]  # an image is about square
        encoder = "signal" if recipe.window is not None or is_window else None
    recipe.require_fit(encoder or "projection")
    return replace(recipe, encoder=encoder)


def _as_samples(dataset: Dataset, recipe: Recipe) -> Dataset:
    if dataset.labels is None:
        raise InputError("training needs labels")
    if recipe.encoder == "ngram":
        dataset = replace(dataset, data=Samples.from_texts(dataset.data))
        usable = dataset.data.lengths >= gram_size(recipe)
        if not usable.any():
            raise InputError(f"no text is long enough for one {gram_size(recipe)}-gram")
        if not usable.all():
            log.warning("%d texts are too short for one %d-gram, and are left out.", np.sum(~usable), gram_size(recipe))
        return dataset if usable.all() else dataset[usable]
    if recipe.encoder != "signal":
        dataset = replace(dataset, data=Samples.from_rows(dataset.data))
    elif np.ndim(dataset.data) == 2 and recipe.window is not None:
        windows, pure = dataset.windows(recipe.window, recipe.window if recipe.hop is None else recipe.hop)
        if not pure.any():
            raise InputError(f"no label lasts for a whole window of {recipe.window:,} rows: give a shorter --window")
        dataset = windows[pure]
    else:
        dataset = replace(dataset, data=Samples.from_windows(dataset.data))
        if recipe.window is not None and (dataset.data.lengths != recipe.window).any():
            raise InputError(f"these windows are already cut, to {dataset.data.lengths[0]:,} rows")
    report_missing(dataset.data.rows, dataset.schema.columns)
    return dataset


def _labelled(dataset: Dataset) -> Dataset:
    if (is_labelled := are_labels(dataset.labels)).all():
        return dataset
    log.warning("%d samples have no label, and are left out.", np.sum(~is_labelled))
    return dataset[is_labelled]


def _distinct_labels(dataset: Dataset) -> np.ndarray:
    labels, counts = np.unique(dataset.labels, return_counts=True)
    source = f"the column {dataset.schema.label!r}" if dataset.schema.label else "the data"
    if len(labels) < 2:
        hint = ". Is --label the right column?" if dataset.schema.label else ""
        raise InputError(f"training needs at least 2 classes, but {source} has {len(labels)}{hint}")
    if len(labels) > MAX_CLASSES or len(labels) > max(len(dataset) / 2, 30):
        raise InputError(
            f"{source} has {len(labels):,} different labels in {len(dataset):,} samples; there may be at most "
            f"{MAX_CLASSES:,} classes, and they must repeat. Is --label the right column?"
        )
    if lone := labels[counts == 1].tolist():
        log.warning("Classes with only one sample, which may be slips: %s.", some_of(lone))
    if labels.dtype.kind == "U" and all(re.fullmatch(r"-?\d{1,100}", label) for label in labels):
        return np.array(sorted(labels.tolist(), key=int))
    return labels
