"""Classifiers from vectors that were made elsewhere, such as by torchhd."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hyperloom.model.errors import InputError
from hyperloom.model.learning.classifier import Classifier
from hyperloom.model.learning.datasets import as_labels
from hyperloom.model.learning.encoders import Binding, Encoder, Precoded, Projection, Weights, as_vectors
from hyperloom.model.learning.quantiser import WHOLE, Alphabet, Quantiser
from hyperloom.model.learning.samples import Samples
from hyperloom.model.vectors import Vectors, stack

PROJECTION_LEVELS = 256


class Imported(NamedTuple):
    """`agreement` is the share of the given samples on which the model predicts what the original did."""

    model: Classifier
    agreement: float | None


def import_vectors(
    classes: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    keys: ArrayLike | None = None,
    levels: ArrayLike | None = None,
    low: float = 0.0,
    high: float = 1.0,
    symbols: ArrayLike | None = None,
    alphabet: str | None = None,
    n: int = 3,
    projection: ArrayLike | None = None,
    ties: str = "parity",
    binarise: bool = False,
    samples: Any = None,
    predictions: ArrayLike | None = None,
) -> Imported:
    """A model from class vectors, alone for queries that are already encoded, or with one encoder's vectors.

    - `keys` and `levels`: a record of values from `low` to `high`, each rounded to its nearest level;
    - `symbols`, one for each character of `alphabet` and optionally a last for all others: `n`-grams;
    - `projection`, of shape (D, features): the signs of its products with a sample. It needs `samples`.

    Vectors are booleans, 0 and 1, or +1 and -1. Others are refused unless `binarise` allows taking their signs,
    and then `samples` and the original's `predictions` for them are needed, to measure what that loses.
    """
    if (samples is None) != (predictions is None) or (samples is None and (binarise or projection is not None)):
        raise InputError("give samples and the original's predictions for them, so that agreement can be measured")
    if (keys is None) != (levels is None) or sum(part is not None for part in (keys, symbols, projection)) > 1:
        raise InputError("give one encoder: keys and levels, or symbols and alphabet, or projection")

    def binary(name: str, values: Any) -> Vectors:
        array = np.asarray(values)
        if array.ndim != 2 or array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise InputError(f"{name} must be a two-dimensional array of finite numbers, not of shape {array.shape}")
        try:
            return as_vectors(array)
        except InputError:
            if not binarise:
                raise InputError(f"{name} are not binary: pass binarise=True to keep only their signs") from None
        return Vectors.from_bools(array <= 0)  # torchhd also counts 0 as -1

    vectors = binary("the classes", classes)
    encoder: Encoder = Precoded(vectors.dim)
    if keys is not None:
        key_vectors, table = binary("the keys", keys), binary("the levels", levels)
        if not low < high:
            raise InputError(f"low must be below high, not {low} and {high}")
        gain = (len(table) - 1) / (high - low)
        quantiser = _uniform(len(key_vectors), gain, 0.5 - low * gain, (low + high) / 2, len(table) - 1)
        encoder = Binding(quantiser, table, Weights.holding(key_vectors), ties=ties)
    elif symbols is not None:
        encoder = _ngrams(binary("the symbols", symbols), alphabet, n, ties)
    elif projection is not None:
        encoder = _projection(binary("the projection's weights", np.transpose(projection)), samples)
    elif samples is not None:
        samples = binary("the samples", samples)

    length = 1 if samples is None else max(1, round(encoder.samples(samples).lengths.mean()))
    model = Classifier(
        encoder, vectors, as_labels(np.arange(len(vectors)) if labels is None else labels), length=length
    )
    if samples is None:
        return Imported(model, None)
    ours, theirs = model.predict(samples), np.asarray(predictions).tolist()
    if len(ours) != len(theirs):
        raise InputError(f"{len(ours):,} samples need as many predictions, not {len(theirs):,}")
    return Imported(model, float(np.mean([a == b for a, b in zip(ours, theirs, strict=True)])))


def _uniform(features: int, gain: float, offset: float, fill: float, top: int) -> Quantiser:
    gains, offsets, fills = (np.full(features, float(value)) for value in (gain, offset, fill))
    return Quantiser(np.arange(features), np.full(features, WHOLE), gains, offsets, fills, np.full(features, top))


def _ngrams(table: Vectors, alphabet: str | None, n: int, ties: str) -> Binding:
    if alphabet is None or not alphabet.isascii() or len(table) - len(alphabet) not in (0, 1):
        raise InputError("symbols need an alphabet of ASCII characters: one for each, or for all but the last")
    # With no vector of their own, other characters bind as +1.
    others = [Vectors.zeros(dim=table.dim)] if len(table) == len(alphabet) else []
    return Binding(Alphabet(np.frombuffer(alphabet.encode(), np.uint8)), stack([*table, *others]), n=n, ties=ties)


def _projection(weights: Vectors, samples: ArrayLike) -> Projection:
    """Codes are symmetric about zero, so a product's sign is whether its sum passes half of the largest."""
    rows, top = Samples.from_rows(samples).rows, PROJECTION_LEVELS - 1
    reach = float(np.nanmax(np.abs(rows.astype(float)))) or 1.0
    steps = top // 2
    # Whole values that fit keep a whole number of steps each, so their products stay exact.
    gain = steps // reach if reach <= steps and (rows == np.round(rows)).all() else steps / reach
    quantiser = _uniform(len(weights), gain, steps + 0.5, 0, top)
    at_zero = steps * len(weights) + weights.to_bools().sum(axis=0)
    return Projection(quantiser, Weights.holding(weights), at_zero + 1)
