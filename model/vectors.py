"""Packed binary hypervectors: storage, conversion, binding and permutation."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hyperloom.model.errors import InputError, require_range

DEFAULT_DIM = 10_000
MIN_DIM = 8
MAX_DIM = 1 << 20
CACHED_WORDS = 1 << 15  # work in several passes is far quicker in pieces that stay in the processor's cache

Words = NDArray[np.uint64]
Integers = NDArray[np.int64]


def require_dim(dim: int) -> None:
    require_range("dim", dim, MIN_DIM, MAX_DIM)


def word_count(dim: int) -> int:
    return -(-dim // 64)


@dataclass(frozen=True, eq=False, repr=False)
class Vectors:
    """One vector of `dim` bits, or a batch of them along leading axes.

    Bit i is bit `i % 64` of `words[..., i // 64]`, and the bits past `dim` are zero. A 0 stands for +1
    and a 1 for -1, so XOR is the bipolar product. Indexing and broadcasting follow NumPy.
    """

    words: Words
    dim: int

    def __post_init__(self) -> None:
        require_dim(self.dim)
        if self.words.dtype != np.uint64 or self.words.shape[-1:] != (word_count(self.dim),):
            raise InputError(
                f"{self.dim:,} bits need uint64 words of shape (..., {word_count(self.dim)}), "
                f"not {self.words.dtype} of shape {self.words.shape}"
            )
        if self.dim % 64 and (self.words[..., -1] >> np.uint64(self.dim % 64)).any():
            raise InputError(f"the bits past the first {self.dim:,} must be zero")

    def _with(self, words: Words) -> Vectors:
        """For words that are sound by construction. Checking their padding would touch every row."""
        vectors = object.__new__(Vectors)
        vars(vectors).update(words=words, dim=self.dim)
        return vectors

    @classmethod
    def truncated(cls, words: Words, dim: int) -> Self:
        """Adopt `words`, clearing the bits past `dim` in place."""
        if dim % 64:
            words[..., -1] &= np.uint64((1 << dim % 64) - 1)
        return cls(words, dim)

    @classmethod
    def zeros(cls, shape: tuple[int, ...] = (), *, dim: int = DEFAULT_DIM) -> Self:
        require_dim(dim)
        return cls(np.zeros((*shape, word_count(dim)), np.uint64), dim)

    @classmethod
    def from_bytes(cls, packed: NDArray[np.uint8], dim: int) -> Self:
        """Take the first `dim` bits along the last axis, least significant bit first."""
        words = cls.zeros(packed.shape[:-1], dim=dim).words
        used = -(-dim // 8)
        if packed.shape[-1] < used:
            raise InputError(f"{dim:,} bits need {used:,} bytes, not {packed.shape[-1]:,}")
        words.view(np.uint8)[..., :used] = packed[..., :used]
        return cls.truncated(words, dim)

    @classmethod
    def from_bools(cls, bits: ArrayLike) -> Self:
        """Pack booleans, or zeros and ones, along the last axis."""
        bits = np.atleast_1d(bits)
        if bits.dtype != np.bool_ and not ((bits == 0) | (bits == 1)).all():
            raise InputError("bits must be booleans, or 0 and 1; use from_bipolar for +1 and -1")
        return cls.from_bytes(np.packbits(bits.astype(bool, copy=False), axis=-1, bitorder="little"), bits.shape[-1])

    @classmethod
    def from_bipolar(cls, values: ArrayLike) -> Self:
        """Pack +1 and -1 along the last axis. Nothing else is accepted, so nothing is rounded unseen."""
        values = np.asarray(values)
        if values.dtype == np.bool_ or not (np.abs(values) == 1).all():
            raise InputError("bipolar values must all be +1 or -1; use from_bools for 0 and 1")
        return cls.from_bools(values < 0)

    def to_bytes(self) -> NDArray[np.uint8]:
        return np.ascontiguousarray(self.words).view(np.uint8)

    def to_bools(self) -> NDArray[np.bool_]:
        return np.unpackbits(self.to_bytes(), axis=-1, count=self.dim, bitorder="little").view(np.bool_)

    def to_bipolar(self) -> NDArray[np.int8]:
        return np.where(self.to_bools(), np.int8(-1), np.int8(1))

    @property
    def shape(self) -> tuple[int, ...]:
        """The batch axes."""
        return self.words.shape[:-1]

    def reshape(self, *shape: int) -> Vectors:
        return self._with(self.words.reshape(*shape, self.words.shape[-1]))

    def shortened(self, dim: int) -> Vectors:
        """The first `dim` bits."""
        return Vectors.from_bytes(self.to_bytes(), dim)

    def count_ones(self) -> Integers:
        return np.bitwise_count(self.words).sum(axis=-1, dtype=np.int64)

    def permute(self, shift: int = 1) -> Vectors:
        """`np.roll` over all `dim` bits: bit i moves to `(i + shift) % dim`."""
        shift = operator.index(shift) % self.dim
        if shift == 0:
            return self
        # Shifting the whole batch as one long number is quickest. That leaves only the words that wrap round.
        is_up = 2 * shift <= self.dim
        rolled = _shifted(self.words.ravel(), shift if is_up else shift - self.dim).reshape(self.words.shape)
        first, stop = (0, word_count(shift)) if is_up else (shift // 64, None)
        rolled[..., first:stop] = 0
        for each in (shift, shift - self.dim):
            _merge_shifted(rolled[..., first:stop], self.words, each - 64 * first)
        return Vectors.truncated(rolled, self.dim)

    def __xor__(self, other: Vectors) -> Vectors:
        if not isinstance(other, Vectors):
            return NotImplemented
        common_dim((self, other))
        return self._with(self.words ^ other.words)

    def __and__(self, other: Vectors) -> Vectors:
        common_dim((self, other))
        return self._with(self.words & other.words)

    def __invert__(self) -> Vectors:
        return Vectors.truncated(~self.words, self.dim)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vectors) and self.dim == other.dim and np.array_equal(self.words, other.words)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("this is a single vector, not a batch")
        return self.shape[0]

    def __iter__(self) -> Iterator[Vectors]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> Vectors:
        batch_index = index if isinstance(index, tuple) else (index,)
        return self._with(self.words[(*batch_index, slice(None))])

    def __repr__(self) -> str:
        return f"Vectors(shape={self.shape}, dim={self.dim})"


def common_dim(vectors: Iterable[Vectors]) -> int:
    dims = {vector.dim for vector in vectors}
    if not dims:
        raise InputError("at least one vector is needed")
    if len(dims) > 1:
        raise InputError(f"vectors must have the same dim, not {' and '.join(map(str, sorted(dims)))}")
    return dims.pop()


def stack(vectors: Iterable[Vectors]) -> Vectors:
    """Join vectors along a new first axis, broadcasting their batch axes."""
    if isinstance(vectors, Vectors):
        len(vectors)  # refuses a single vector
        return vectors
    parts = list(vectors)
    dim = common_dim(parts)
    return Vectors(np.stack(np.broadcast_arrays(*(part.words for part in parts))), dim)


def _shifted(words: Words, shift: int) -> Words:
    """One long number, moved up by `shift` bits, or down if that is negative.

    Any word that takes a bit from beyond either end is undefined.
    """
    whole, bits = divmod(shift, 64)
    moved, end = np.empty_like(words), len(words) + min(whole, 0)
    for start in range(max(whole + (bits > 0), 0), end, CACHED_WORDS):
        target = moved[start : min(start + CACHED_WORDS, end)]
        np.left_shift(words[start - whole :][: len(target)], bits, out=target)
        if bits:
            target |= words[start - whole - 1 :][: len(target)] >> 64 - bits
    return moved


def _merge_shifted(target: Words, source: Words, shift: int) -> None:
    """OR each of `source`, moved up by `shift` bits (down if negative), into `target`."""
    whole, bits = divmod(shift, 64)
    for offset, move, amount in ((whole, np.left_shift, bits), (whole + 1, np.right_shift, 64 - bits)):
        start, stop = max(offset, 0), min(source.shape[-1] + offset, target.shape[-1])
        if amount < 64 and start < stop:
            target[..., start:stop] |= move(source[..., start - offset : stop - offset], np.uint64(amount))
