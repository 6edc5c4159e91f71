"""The counter-based random function behind indexed items and faults.

It is a 64-bit Feistel permutation of AND, rotate and XOR, so a round costs one 4-input LUT for every
two bits. Differences of one or two input bits show no bias after ten rounds; twelve leave a margin.
It is not a cipher. Changing anything here changes every user's items and faults.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hyperloom.model.errors import InputError
from hyperloom.model.vectors import CACHED_WORDS

# Each round: high, low = low ^ (rotl(high, a) & rotl(high, b)) ^ rotl(high, c), high.
ROTATIONS = (
    (3, 11, 25),
    (13, 5, 9),
    (1, 19, 2),
    (5, 31, 24),
    (12, 25, 4),
    (10, 8, 11),
    (22, 9, 16),
    (22, 1, 27),
    (11, 29, 12),
    (13, 17, 11),
    (21, 13, 9),
    (10, 29, 19),
)
KEY_OFFSET = 0x9E3779B97F4A7C15  # keeps seed 0 away from the permutation's fixed point at zero
DOMAIN_SHIFT = 24  # a counter is row << 32 | domain << 24 | position
MAX_U32 = (1 << 32) - 1

Halves = NDArray[np.uint32]


def as_u32(name: str, values: ArrayLike) -> Halves:
    array = np.asarray(values)
    if array.size and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() > MAX_U32):
        raise InputError(f"{name} must be a whole number from 0 to {MAX_U32:,}")
    return array.astype(np.uint32)


def mix(high: Halves, low: Halves) -> tuple[Halves, Halves]:
    """Permute the two halves of 64-bit values, in place."""
    first, second, spare = np.empty((3, *high.shape), np.uint32)

    def rotate(amount: int, out: Halves) -> Halves:
        np.left_shift(high, amount, out=out)
        return np.bitwise_or(out, np.right_shift(high, 32 - amount, out=spare), out=out)

    for a, b, c in ROTATIONS:
        low ^= np.bitwise_and(rotate(a, first), rotate(b, second), out=first)
        low ^= rotate(c, first)
        high, low = low, high
    return high, low


def derive_keys(seed: int, operations: Halves) -> tuple[Halves, Halves]:
    """The high and low halves of the key for each operation."""
    low = np.full(operations.shape, as_u32("seed", seed) ^ np.uint32(KEY_OFFSET & MAX_U32))
    return mix(operations ^ np.uint32(KEY_OFFSET >> 32), low)


def random_halves(keys: tuple[Halves, Halves], domain: int, rows: Halves, count: int) -> Halves:
    """For each key and row, the 64-bit values at positions 0 to `count - 1`, as low half then high half."""
    positions = np.arange(count, dtype=np.uint32) | np.uint32(domain << DOMAIN_SHIFT)
    high, low = mix(np.repeat((keys[0] ^ rows)[:, None], count, axis=1), keys[1][:, None] ^ positions)
    return np.stack([low, high], axis=-1).reshape(len(rows), 2 * count)


def cache_sized(rows: int, count: int) -> list[slice]:
    """Slices of rows whose mixing stays in the processor's cache."""
    step = max(1, CACHED_WORDS // count)
    return [slice(start, start + step) for start in range(0, rows, step)]
