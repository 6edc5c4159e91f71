"""The exact, weighted majority of packed vectors, counted in bit planes."""

from collections.abc import Callable, Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from hyperloom.model.errors import InputError
from hyperloom.model.vectors import Integers, Vectors, Words

MAX_TOTAL_WEIGHT = (1 << 31) - 1
EVEN_BITS = np.uint64(0x5555555555555555)


class Ties(IntEnum):
    """What a tied position becomes. ZERO and ONE make unrelated bundles alike: use them to match others."""

    PARITY = 0  # the parity of the count of ones at position i ^ 1 (i - 1 for an unpaired last bit)
    ZERO = 1
    ONE = 2

    @classmethod
    def parse(cls, name: "str | Ties") -> "Ties":
        if isinstance(name, Ties):
            return name
        if str(name).upper() not in cls.__members__:
            raise InputError(f"ties must be parity, zero or one, not {name!r}")
        return cls[name.upper()]


def reduced_weights(weights: ArrayLike | None, count: int) -> Integers:
    """Check a bundle's weights and divide them by their gcd, as even weights would settle every tie alike."""
    if count == 0:
        raise InputError("a bundle needs at least one input")
    if weights is None:
        return np.ones(count, np.int64)
    array = np.asarray(weights)
    if array.dtype.kind not in "iu" or array.shape != (count,):
        raise InputError(f"weights must be {count:,} whole numbers, one for each input")
    if not array.any():
        raise InputError("at least one weight must not be zero")
    if np.abs(array.astype(float)).sum() > MAX_TOTAL_WEIGHT:
        raise InputError(f"the weights' magnitudes must add up to at most {MAX_TOTAL_WEIGHT:,}")
    return array.astype(np.int64) // np.gcd.reduce(np.abs(array.astype(np.int64)))


def majority(inputs: Vectors, weights: Integers, ties: Ties) -> tuple[Vectors, Vectors]:
    """Vote along the first axis. Returns the winning bits, and ones where the vote was not tied.

    `weights` spans the first axis, and may span the batch axes after it. A negative weight counts the
    inverted input.
    """
    planes, total = count_ones(inputs, weights)
    return vote(planes, total, ties)


def count_ones(inputs: Vectors, weights: Integers, depth: int = 0) -> tuple[Vectors, Integers]:
    """The weighted count of ones along the first axis, in at least `depth` bit planes, and the total weight."""
    weights = weights.reshape(weights.shape + (1,) * (inputs.words.ndim - weights.ndim))
    words = inputs.words ^ _spread(weights < 0) if (weights < 0).any() else inputs.words
    magnitudes = np.abs(weights)
    total = magnitudes.sum(axis=0)
    planes = _count_planes(words, magnitudes, max(1, depth, int(total.max(initial=0)).bit_length()))
    return Vectors.truncated(np.stack(np.broadcast_arrays(*planes)), inputs.dim), total


def compare(planes: Vectors, limits: Sequence[Words] | Words) -> tuple[Words, Words]:
    """Ones where the numbers in bit planes are above those in `limits`, and ones where they are equal."""
    above, equal = np.zeros_like(planes.words[0]), ~np.zeros_like(planes.words[0])
    for plane, limit in zip(planes.words[::-1], limits[::-1], strict=True):
        above |= equal & plane & ~limit
        equal &= plane ^ ~limit
    return above, equal


def vote(planes: Vectors, total: Integers, ties: Ties) -> tuple[Vectors, Vectors]:
    """`majority`, from counts. `total` has a last axis of one."""
    if total.size == 1:
        half, is_odd = divmod(total.item(), 2)
        above = _exceeds(planes, half, or_equals=False)
        tied = np.zeros_like(above) if is_odd else _exceeds(planes, half, or_equals=True) ^ above
    else:
        above, equal = compare(planes, [_spread((total >> (bit + 1)) & 1) for bit in range(len(planes))])
        tied = equal & _spread(total % 2 == 0)
    return _settled(above, tied, planes.words[0], ties, planes.dim)


def vote_from_margins(
    planes: Vectors, total: Integers, ties: Ties, disturb: Callable[[Vectors], Vectors]
) -> tuple[Vectors, Vectors]:
    """`vote` as the core takes it, from counters that hold `ones - (total // 2 + 1)` in two's complement."""
    margins, carry = [], np.zeros_like(planes.words[0])
    for bit, plane in enumerate(planes.words):
        addend = _spread((~(total // 2) >> bit) & 1)
        margins.append(plane ^ addend ^ carry)
        carry = (plane & addend) | (carry & (plane ^ addend))
    words = disturb(Vectors.truncated(np.stack(margins), planes.dim)).words
    tied = np.bitwise_and.reduce(words, axis=0) & _spread(total % 2 == 0)
    return _settled(~words[-1], tied, words[0] ^ _spread(~(total // 2) & 1), ties, planes.dim)


def _exceeds(planes: Vectors, limit: int, *, or_equals: bool) -> Words:
    """`compare` with one limit for every position, which takes one pass over each plane and not five."""
    exceeds = np.full_like(planes.words[0], np.iinfo(np.uint64).max * or_equals)
    for bit, plane in enumerate(planes.words):
        (np.bitwise_and if limit >> bit & 1 else np.bitwise_or)(exceeds, plane, out=exceeds)
    return exceeds


def _settled(above: Words, tied: Words, parity: Words, ties: Ties, dim: int) -> tuple[Vectors, Vectors]:
    if ties != Ties.ZERO and tied.any():
        above |= tied if ties == Ties.ONE else tied & _neighbours(parity, dim)
    return Vectors.truncated(above, dim), Vectors.truncated(~tied, dim)


def _spread(flags: np.ndarray) -> Words:
    """All ones where a flag is set."""
    return (-np.asarray(flags, np.int64)).view(np.uint64)


def _count_planes(words: Words, magnitudes: Integers, depth: int) -> list[Words]:
    """The weighted count of ones at every position, least significant plane first."""
    planes, column = [], words[:0]
    for bit in range(depth):
        chosen = (magnitudes >> bit) & 1
        if chosen.all():
            column = np.concatenate([column, words])
        elif chosen.any():
            used = chosen.reshape(len(chosen), -1).any(axis=1)
            column = np.concatenate([column, words[used] & _spread(chosen[used])])
        plane, column = _compress(column)
        planes.append(plane)
    return planes


def count_in_place(words: Words, dim: int) -> Vectors:
    """`count_ones` without weights, for words that it may overwrite."""
    planes = np.empty((len(words).bit_length(), *words.shape[1:]), np.uint64)
    for bit in range(len(planes)):
        planes[bit], words = _compress(words)
    return Vectors(planes, dim)


def _compress(column: Words) -> tuple[Words, Words]:
    """Add up words of equal weight with full adders, in place: their sum bit, and carries of twice the weight."""
    rest, carried = column, 0
    while len(rest) > 2:
        third = len(rest) // 3
        a, b, c = rest[:third], rest[third : 2 * third], rest[2 * third : 3 * third]
        a ^= b
        b ^= c
        c ^= a
        b |= a  # the three differ, and then the carry is the opposite of their sum
        np.bitwise_xor(b, c, out=column[carried : carried + third])
        rest, carried = rest[2 * third :], carried + third
    plane = np.asarray(np.bitwise_xor.reduce(rest, axis=0), np.uint64)
    if len(rest) == 2:
        np.bitwise_and(rest[0], rest[1], out=column[carried])
    return plane, column[: carried + len(rest) // 2]


def _neighbours(words: Words, dim: int) -> Words:
    swapped: Words = np.left_shift(words & EVEN_BITS, 1) | (np.right_shift(words, 1) & EVEN_BITS)
    if dim % 2:
        before = (words[..., (dim - 2) // 64] >> np.uint64((dim - 2) % 64)) & np.uint64(1)
        place = np.uint64((dim - 1) % 64)
        swapped[..., -1] = (swapped[..., -1] & ~(np.uint64(1) << place)) | (before << place)
    return swapped
