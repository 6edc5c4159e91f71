"""Encoders: from samples to hypervectors. The classifier hardware gives the same bits."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hyperloom.model.errors import InputError, require_range
from hyperloom.model.items import indexed
from hyperloom.model.learning.quantiser import Alphabet, Quantiser
from hyperloom.model.learning.samples import MAX_TERMS, Samples
from hyperloom.model.majority import Ties, compare, count_ones, vote
from hyperloom.model.operations import bundle
from hyperloom.model.paging import Progress, quietly
from hyperloom.model.vectors import MAX_DIM, MIN_DIM, Integers, Vectors, Words, common_dim, word_count

TILE = 8
MAX_CLASSIFIER_DIM = MAX_DIM // TILE
MAX_WEIGHT_BITS = 1 << 27
MAX_N = 8
DEFAULT_MAX_LENGTH = 2048  # of a text in hardware
WORDS_AT_ONCE = 400_000  # large enough to hide NumPy's overhead, small enough for the processor's cache


@dataclass(frozen=True, eq=False)
class Weights:
    """A vector for each feature. With a `seed` they are indexed items, which the hardware regenerates.

    `tile` features share an item, taking its bytes in turn, so one word of the generator serves them all.
    """

    count: int
    dim: int
    stored: Vectors | None = None
    seed: int = 0
    tile: int = 1

    def __post_init__(self) -> None:
        require_range("dim", self.dim, MIN_DIM, MAX_CLASSIFIER_DIM)
        if self.count * self.dim > MAX_WEIGHT_BITS:
            raise InputError(f"with {self.count:,} features, the limit of dim is {MAX_WEIGHT_BITS // self.count:,}")
        fits = self.stored is None or (self.stored.shape, self.stored.dim) == ((self.count,), self.dim)
        if not fits or self.tile not in (1, TILE):
            raise InputError(f"there must be one vector of {self.dim:,} bits for each of {self.count:,} features")

    @classmethod
    def holding(cls, vectors: Vectors) -> Weights:
        return cls(len(vectors), vectors.dim, vectors)

    def shortened(self, dim: int) -> Weights:
        return replace(self, dim=dim, stored=None if self.stored is None else self.stored.shortened(dim))

    @functools.cached_property
    def vectors(self) -> Vectors:
        if self.stored is not None:
            return self.stored
        size = 8 * word_count(self.dim)
        items = indexed(np.arange(-(-self.count // self.tile)), dim=8 * size * self.tile, seed=self.seed)
        by_feature = items.to_bytes().reshape(-1, size, self.tile).swapaxes(1, 2).reshape(-1, size)
        return Vectors.from_bytes(by_feature[: self.count], self.dim)


@dataclass(frozen=True, eq=False)
class Projection:
    """Bit d is 1 where the sum of the codes is below `thresholds[d]`.

    A code whose weight is -1 counts as `top` minus itself, so that sums are never negative.
    """

    quantiser: Quantiser
    weights: Weights
    thresholds: Integers
    n = window = hop = 1

    def __post_init__(self) -> None:
        fits = self.weights.count == self.quantiser.features and self.thresholds.shape == (self.dim,)
        if not fits or self.quantiser.top not in [(1 << bits) - 1 for bits in range(1, 9)]:
            raise InputError("the projection's quantiser, weights and thresholds do not fit together")
        object.__setattr__(self, "thresholds", self.thresholds.astype(np.int64).clip(0, self.largest_sum + 1))

    @property
    def name(self) -> str:
        return "projection" if self.weights.stored is None else "learned"

    @property
    def dim(self) -> int:
        return self.weights.dim

    @property
    def largest_sum(self) -> int:
        return self.quantiser.features * self.quantiser.top

    def shortened(self, dim: int) -> Projection:
        return Projection(self.quantiser, self.weights.shortened(dim), self.thresholds[:dim])

    def samples(self, data: Any) -> Samples:
        return Samples.from_rows(data)

    def encode(self, samples: Samples, progress: Progress = quietly) -> Vectors:
        encoded = Vectors.zeros((len(samples),), dim=self.dim)
        for batch, sums in self._sums(samples, progress):
            encoded.words[batch] = Vectors.from_bools(sums < self.thresholds.astype(np.float32)).words
        return encoded

    def counter_bits(self, max_length: int) -> int:
        """Enough for a sum, and for a threshold above the largest."""
        return (self.largest_sum + 1).bit_length()

    def counters(self, samples: Samples, bits: int) -> Vectors:
        """The sums, in bit planes along a first axis. `vote` finishes the encoding."""
        planes = Vectors.zeros((bits, len(samples)), dim=self.dim)
        for batch, sums in self._sums(samples, quietly):
            planes.words[:, batch] = _planes(sums.astype(np.int32), bits)
        return planes

    def vote(self, counters: Vectors, samples: Samples) -> Vectors:
        above, equal = compare(counters, _planes(self.thresholds, len(counters)))
        return Vectors.truncated(~(above | equal), self.dim)

    def _sums(self, samples: Samples, progress: Progress) -> Iterator[tuple[slice, np.ndarray]]:
        codes, signs = self.quantiser.codes(samples.rows), self.weights.vectors.to_bipolar().astype(np.float32)
        inverted, step = inverted_sums(signs, self.quantiser.top).astype(np.float32), max(64, (1 << 20) // self.dim)
        for start in progress(range(0, len(samples), step), "encoding"):
            # Sums stay below 2^24, so single precision is exact in any order.
            sums = codes[samples.starts[start : start + step]].astype(np.float32) @ signs
            yield slice(start, start + step), np.add(sums, inverted, out=sums)


def _planes(numbers: np.ndarray, bits: int) -> Words:
    return np.stack([Vectors.from_bools(numbers & (1 << bit) != 0).words for bit in range(bits)])


def inverted_sums(signs: np.ndarray, top: int) -> Integers:
    """What a projection's sums have beyond the dot product of the codes and these +1/-1 weights."""
    return top * np.count_nonzero(signs < 0, axis=0)


@dataclass(frozen=True, eq=False)
class Binding:
    """The bundle, over all columns and all runs of `n` rows, of the column's key bound to the run's n-gram.

    A code stands for its row of `table`. A record has one row; a text has one column and no keys.
    """

    quantiser: Quantiser | Alphabet
    table: Vectors
    keys: Weights | None = None
    n: int = 1
    window: int = 1
    hop: int = 1
    ties: str = "parity"

    def __post_init__(self) -> None:
        require_range("dim", self.dim, MIN_DIM, MAX_CLASSIFIER_DIM)
        require_range("n", self.n, 1, MAX_N)
        require_range("hop", self.hop, 1, MAX_TERMS)
        require_range("window", self.window, 1, MAX_TERMS // self.quantiser.features)
        Ties.parse(self.ties)
        if self.name != "ngram" and self.window < self.n:
            raise InputError(f"a window of {self.window} is too short for one {self.n}-gram")
        keyed = None if self.name == "ngram" else (self.quantiser.features, self.dim)
        if self.table.shape != (self.quantiser.top + 1,) or keyed != (self.keys and (self.keys.count, self.keys.dim)):
            raise InputError("the encoder needs a vector for each code and a key for each feature, all of one dim")

    @property
    def name(self) -> str:
        return "ngram" if isinstance(self.quantiser, Alphabet) else "signal" if self.window > 1 else "record"

    @property
    def dim(self) -> int:
        return self.table.dim

    def shortened(self, dim: int) -> Binding:
        return replace(self, table=self.table.shortened(dim), keys=self.keys and self.keys.shortened(dim))

    def samples(self, data: Any) -> Samples:
        if self.name != "signal":
            return Samples.from_texts(data) if self.name == "ngram" else Samples.from_rows(data)
        return Samples.from_windows(data) if np.ndim(data) == 3 else Samples.from_log(data, self.window, self.hop)

    def encode(self, samples: Samples, progress: Progress = quietly) -> Vectors:
        """A text that is too short for one n-gram is left as zeros."""
        encoded = Vectors.zeros((len(samples),), dim=self.dim)
        for batch, terms in self._terms(samples, progress):
            encoded.words[batch] = bundle(terms, ties=self.ties).words
        return encoded

    def counter_bits(self, max_length: int) -> int:
        return int(self._term_counts(np.array(max_length if self.name == "ngram" else self.window))).bit_length()

    def counters(self, samples: Samples, bits: int) -> Vectors:
        """The counts of ones, in bit planes along a first axis. `vote` finishes the encoding."""
        planes = Vectors.zeros((bits, len(samples)), dim=self.dim)
        for batch, terms in self._terms(samples, quietly):
            planes.words[:, batch] = count_ones(terms, np.ones(len(terms), np.int64), bits)[0].words
        return planes

    def vote(self, counters: Vectors, samples: Samples) -> Vectors:
        return vote(counters, self._term_counts(samples.lengths)[:, None], Ties.parse(self.ties))[0]

    def _term_counts(self, lengths: Integers) -> Integers:
        return self.quantiser.features * (lengths - self.n + 1)

    def _terms(self, samples: Samples, progress: Progress) -> Iterator[tuple[Integers, Vectors]]:
        """Batches of samples, and what each bundles, along a first axis."""
        codes, words = self.quantiser.codes(samples.rows), word_count(self.dim)
        aged = [self.table.permute(age).words for age in reversed(range(self.n))]
        for batch in progress(_batches_of_one_length(samples, self.n, codes.shape[1] * words), "encoding"):
            length = samples.lengths[batch[0]]
            runs = codes[samples.starts[batch] + np.arange(length)[:, None]].swapaxes(1, 2)  # row, column, sample
            terms = aged[-1].take(runs[self.n - 1 :], axis=0)
            for place, table in enumerate(aged[:-1]):
                terms ^= table.take(runs[place : place + len(terms)], axis=0)
            if self.keys:
                terms ^= self.keys.vectors.words[:, None]
            yield batch, Vectors(terms.reshape(-1, len(batch), words), self.dim)


def _batches_of_one_length(samples: Samples, shortest: int, words_a_row: int) -> list[Integers]:
    order = np.argsort(samples.lengths, kind="stable")
    lengths, firsts = np.unique(samples.lengths[order], return_index=True)
    return [
        alike[start : start + step]
        for length, alike in zip(lengths.tolist(), np.split(order, firsts[1:]), strict=False)
        if length >= shortest and (step := max(1, WORDS_AT_ONCE // (length * words_a_row)))
        for start in range(0, len(alike), step)
    ]


@dataclass(frozen=True)
class Precoded:
    """For queries that are hypervectors already."""

    dim: int
    name = "precoded"
    n = window = hop = 1

    def shortened(self, dim: int) -> Precoded:
        return Precoded(dim)

    def samples(self, data: Any) -> Samples:
        vectors = as_vectors(data)
        common_dim((vectors, Vectors.zeros(dim=self.dim)))
        return Samples.from_rows(vectors.reshape(-1).to_bytes())

    def encode(self, samples: Samples, progress: Progress = quietly) -> Vectors:
        return Vectors.from_bytes(samples.rows[samples.starts], self.dim)


def as_vectors(data: Any) -> Vectors:
    """Vectors as they are, or packed from booleans, from 0 and 1, or from +1 and -1."""
    if isinstance(data, Vectors):
        return data
    array = np.asarray(data)
    return (
        Vectors.from_bools(array) if array.dtype == bool or array.min(initial=1) == 0 else Vectors.from_bipolar(array)
    )


Encoder = Projection | Binding | Precoded
