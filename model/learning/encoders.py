"""Encoders: from samples to hypervectors. The classifier hardware gives the same bits."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numkong
import numpy as np

from hyperloom.model.errors import InputError, require_range
from hyperloom.model.items import indexed
from hyperloom.model.learning.quantiser import Alphabet, Quantiser
from hyperloom.model.learning.samples import MAX_TERMS, Samples
from hyperloom.model.majority import Ties, compare, count_in_place, vote
from hyperloom.model.progress import Progress, quietly
from hyperloom.model.similarity import distances
from hyperloom.model.vectors import MAX_DIM, MIN_DIM, Integers, Vectors, Words, common_dim, word_count

TILE = 8
MAX_CLASSIFIER_DIM = MAX_DIM // TILE
MAX_WEIGHT_BITS = 1 << 27
MAX_N = 8
DEFAULT_MAX_LENGTH = 2048  # of a text in hardware
# Large enough to hide NumPy's overhead, and small enough for the processor's cache.
WORDS_AT_ONCE, NUMBERS_AT_ONCE = 400_000, 500_000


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

    @functools.cached_property
    def by_dimension(self) -> np.ndarray:
        """A row of bits for each dimension, a byte each."""
        return np.ascontiguousarray(self.vectors.to_bools().T).view(np.uint8)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # the rest is quicker to remake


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
            encoded.words[batch] = Vectors.from_bools(sums < self.thresholds.astype(np.int32)).words
        return encoded

    def counter_bits(self, max_length: int) -> int:
        """Enough for a sum, and for a threshold above the largest."""
        return (self.largest_sum + 1).bit_length()

    def counters(self, samples: Samples, bits: int) -> Vectors:
        """The sums, in bit planes along a first axis. `vote` finishes the encoding."""
        planes = Vectors.zeros((bits, len(samples)), dim=self.dim)
        for batch, sums in self._sums(samples, quietly):
            planes.words[:, batch] = _planes(sums, bits)
        return planes

    def vote(self, counters: Vectors, samples: Samples) -> Vectors:
        above, equal = compare(counters, _planes(self.thresholds, len(counters)))
        return Vectors.truncated(~(above | equal), self.dim)

    def _sums(self, samples: Samples, progress: Progress) -> Iterator[tuple[slice, np.ndarray]]:
        codes, is_negative = self.quantiser.codes(samples.rows), self.weights.by_dimension
        packed, step = numkong.dots_pack(is_negative, dtype="uint8"), max(16, NUMBERS_AT_ONCE // self.dim)
        inverted = self.quantiser.top * is_negative.sum(axis=1, dtype=np.int32)
        for start in progress(range(0, len(samples), step), "encoding"):
            batch = codes[samples.starts[start : start + step]]
            sums = np.asarray(numkong.dots_packed(batch, packed)).view(np.int32) * -2
            sums += inverted
            sums += batch.sum(axis=1, dtype=np.int32, keepdims=True)
            yield slice(start, start + step), sums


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
        for batch, counts in self._counts(samples, progress):
            encoded.words[batch] = self._vote(counts, samples.lengths[batch]).words
        return encoded

    def counter_bits(self, max_length: int) -> int:
        return int(self._term_counts(np.array(max_length if self.name == "ngram" else self.window))).bit_length()

    def counters(self, samples: Samples, bits: int) -> Vectors:
        """The counts of ones, in bit planes along a first axis. `vote` finishes the encoding."""
        planes = Vectors.zeros((bits, len(samples)), dim=self.dim)
        for batch, counts in self._counts(samples, quietly):
            planes.words[: len(counts), batch] = counts.words
        return planes

    def vote(self, counters: Vectors, samples: Samples) -> Vectors:
        return self._vote(counters, samples.lengths)

    def _vote(self, counters: Vectors, lengths: Integers) -> Vectors:
        return vote(counters, self._term_counts(lengths)[:, None], Ties.parse(self.ties))[0]

    def _term_counts(self, lengths: Integers) -> Integers:
        return self.quantiser.features * (lengths - self.n + 1)

    def _counts(self, samples: Samples, progress: Progress) -> Iterator[tuple[Integers, Vectors]]:
        """Batches of samples, and the counts of ones among their terms, in bit planes."""
        codes = self.quantiser.codes(samples.rows)
        if self.name == "record" and self.keys and self.keys.count >= 64 and len(samples) >= 16:
            columns, kinds = np.unique(np.packbits(self.table.to_bools().T, axis=1), axis=0, return_inverse=True)
            if len(columns) <= word_count(self.dim):
                by_code = np.unpackbits(columns, axis=1, count=len(self.table)).view(bool)
                return _counts_as_distances(codes[samples.starts], by_code, kinds, self.keys, progress)
        return self._counts_of_terms(codes, samples, progress)

    def _counts_of_terms(
        self, codes: np.ndarray, samples: Samples, progress: Progress
    ) -> Iterator[tuple[Integers, Vectors]]:
        words, size = word_count(self.dim), len(self.table)
        aged = [self.table.permute(age).words for age in reversed(range(self.n))]
        if is_paired := self.n > 1 and size**2 * words <= WORDS_AT_ONCE:  # then one look-up serves two symbols
            aged[-2:] = [(aged[-2][:, None] ^ aged[-1]).reshape(-1, words)]
        for batch in progress(_batches_of_like_length(samples, self.n, codes.shape[1] * words), "encoding"):
            lengths = samples.lengths[batch]
            steps = np.arange(lengths[-1])[:, None]
            runs = codes[samples.starts[batch] + np.minimum(steps, lengths - 1)].swapaxes(1, 2).astype(np.intp)
            newest = runs[self.n - 1 :]  # by row, column and sample
            terms = aged[-1].take(size * runs[self.n - 2 : -1] + newest if is_paired else newest, axis=0)
            for place, table in enumerate(aged[:-1]):
                terms ^= table.take(runs[place : place + len(terms)], axis=0)
            if self.keys:
                terms ^= self.keys.vectors.words[:, None]
            terms.swapaxes(1, 2)[steps[self.n - 1 :] >= lengths] = 0
            yield batch, count_in_place(terms.reshape(-1, len(batch), words), self.dim)


def _counts_as_distances(
    codes: np.ndarray, by_code: np.ndarray, kinds: Integers, keys: Weights, progress: Progress
) -> Iterator[tuple[Integers, Vectors]]:
    """A record's count in one dimension is the distance between its keys' bits there and its codes' bits there.

    Level vectors have only a few `kinds` of dimension, each with its row of `by_code`, so a sample needs only that
    many vectors to be compared with all the keys' bits at once.
    """
    columns, step = Vectors.from_bools(keys.by_dimension.view(bool)), max(64, 4 * NUMBERS_AT_ONCE // keys.dim)
    groups = [columns[kinds == kind] for kind in range(len(by_code))]
    places = np.argsort(np.argsort(kinds, kind="stable"))
    for start in progress(range(0, len(codes), step), "encoding"):
        batch = np.arange(start, min(start + step, len(codes)))
        part = codes[batch].astype(np.intp)
        apart = [
            distances(Vectors.from_bools(bits.take(part)), group) for bits, group in zip(by_code, groups, strict=True)
        ]
        counts = np.concatenate(apart, axis=1, dtype=np.uint16, casting="unsafe").take(places, axis=1)
        yield batch, Vectors(_planes(counts, keys.count.bit_length()), keys.dim)


def _batches_of_like_length(samples: Samples, shortest: int, words_a_row: int) -> list[Integers]:
    """In order of length. A batch's longest sample is at most twice its shortest."""
    order = np.argsort(samples.lengths, kind="stable")
    lengths, batches = samples.lengths[order], []
    start = int(np.searchsorted(lengths, shortest))
    while start < len(order):
        step = max(1, WORDS_AT_ONCE // (int(lengths[start]) * words_a_row))
        stop = min(start + step, int(np.searchsorted(lengths, 2 * lengths[start], "right")))
        batches.append(order[start:stop])
        start = stop
    return batches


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
