"""Small trained models of every kind, with data for each."""

import functools

import numpy as np

from hyperloom.model import Dataset, import_vectors, train
from hyperloom.model.learning.datasets import Column, Schema


def blobs(count, features, classes=3, seed=0):
    rng, centres = np.random.default_rng(seed), np.random.default_rng(99).normal(size=(classes, features))
    labels = np.arange(count) % classes
    return 2 * centres[labels] + rng.normal(size=(count, features)), labels


def with_categories(count, seed=0):
    rows, labels = blobs(count, 4, seed=seed)
    rows[:, 1] = (labels + (rows[:, 1] > 3)) % 3
    rows[::7, 2] = np.nan
    columns = (Column("a"), Column("b", ("x", "y", "z")), Column("c"), Column("d"))
    return Dataset(rows, labels, schema=Schema(("a", "b", "c", "d", "kind"), columns, "kind"))


def whole(count, features, dtype, scale, seed=0):
    rows, labels = blobs(count, features, seed=seed)
    return Dataset((rows * scale).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype), labels)


def texts(count, seed=0):
    rng, alphabets = np.random.default_rng(seed), {"abc": "aabbc d", "greek": "\u03b2\u03b3\u03b4 a", "xyz": "xyyz ad"}
    labels = [list(alphabets)[number % 3] for number in range(count)]
    return Dataset(["".join(rng.choice(list(alphabets[label]), rng.integers(6, 20))) for label in labels], labels)


def log(count, channels, seed=0):
    labels = np.arange(count) // 40 % 3
    return Dataset(
        (labels[:, None] * np.arange(1, channels + 1) * 40 + blobs(count, channels, 1, seed)[0] * 9).astype(np.int16),
        labels,
    )


# For each kind: how to make data from a count and a seed, and how to train on it.
KINDS = {
    "record": (with_categories, {"encoder": "record", "dim": 77, "bits": 3}),
    "record of bytes": (
        lambda count, seed: whole(count, 40, np.uint8, 90, seed),
        {"encoder": "record", "dim": 64, "bits": 2, "ties": "one"},
    ),
    "projection": (
        lambda count, seed: whole(count, 19, np.int16, 300, seed),
        {"encoder": "projection", "dim": 100, "bits": 3},
    ),
    "sparse": (lambda count, seed: Dataset(*blobs(count, 9, seed=seed)), {"dim": 48, "bits": 1, "sparsity": 0.2}),
    "learned": (with_categories, {"encoder": "learned", "dim": 33, "bits": 4, "unknown": 0.3}),
    "ngram": (texts, {"dim": 97}),
    "long ngram": (texts, {"dim": 40, "n": 5, "ties": "zero"}),
    "signal": (lambda count, seed: log(4 * count, 3, seed), {"dim": 65, "window": 6, "hop": 2, "bits": 3}),
    "signal with gaps": (
        lambda count, seed: log(4 * count, 2, seed),
        {"dim": 32, "window": 3, "hop": 5, "n": 2, "bits": 2},
    ),
}


def data_for(kind, count=60, seed=1):
    if kind == "precoded":
        return Dataset(np.random.default_rng(seed).choice([1, -1], (count, 70)), np.arange(count) % 4)
    return KINDS[kind][0](count, seed)


@functools.cache
def model_of(kind):
    if kind == "precoded":
        return import_vectors(data_for(kind, 5, 0).data).model
    return train(data_for(kind, 90, 0), holdout=0, epochs=20, **KINDS[kind][1]).model


ALL_KINDS = [*KINDS, "precoded"]
