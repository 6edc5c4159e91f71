"""Bit flips. The on-chip fault injector flips exactly the same bits."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from hyperloom.model.errors import InputError, require_range
from hyperloom.model.mixing import MAX_U32, as_u32, cache_sized, derive_keys, random_halves
from hyperloom.model.vectors import Vectors


class Site(IntEnum):
    """Where flips strike. Sites draw independent flips from one seed."""

    MEMORY = 0
    ITEMS = 1
    INPUT = 2
    QUERY = 3


@dataclass(frozen=True, kw_only=True)
class Faults:
    """Independent flips at the bit-error rate `ber`.

    Every bit draws a 32-bit number from (seed, site, operation, row, bit) and flips if that is below
    `threshold`. So a bit that flips at one rate flips at every higher rate.
    """

    ber: float
    seed: int = 0
    site: Site = Site.MEMORY

    def __post_init__(self) -> None:
        if not 0 <= self.ber <= 0.5:
            raise InputError(f"ber must be from 0 to 0.5, not {self.ber}")
        require_range("seed", self.seed, 0, MAX_U32)
        if self.site not in list(Site):
            raise InputError(
                f"site must be one of {', '.join(f'Site.{site.name}' for site in Site)}, not {self.site!r}"
            )

    @property
    def threshold(self) -> int:
        return round(self.ber * 2**32)

    def flip(self, vectors: Vectors, *, operation: ArrayLike = 0, rows: ArrayLike | None = None) -> Vectors:
        """`vectors` with bits flipped. Unless `rows` says otherwise, they are rows 0, 1, 2 and so on."""
        rows = row_numbers(vectors.shape) if rows is None else rows
        return vectors ^ flip_mask(self.threshold, self.seed, self.site, operation, rows, vectors.dim)


def row_numbers(shape: tuple[int, ...]) -> np.ndarray:
    return np.arange(math.prod(shape)).reshape(shape)


def flip_mask(threshold: int, seed: int, site: int, operation: ArrayLike, rows: ArrayLike, dim: int) -> Vectors:
    """Ones where bits flip, for each operation and row (broadcast together)."""
    operations, labels = np.broadcast_arrays(as_u32("operation", operation), as_u32("row", rows))
    flat = labels.ravel()
    mask = Vectors.zeros(flat.shape, dim=dim)
    if threshold:
        keys = derive_keys(seed, operations.ravel())
        pairs = -(-dim // 2)
        for part in cache_sized(len(flat), pairs):
            draws = random_halves((keys[0][part], keys[1][part]), int(site), flat[part], pairs)
            packed = np.packbits(draws[:, :dim] < threshold, axis=-1, bitorder="little")
            mask.words.view(np.uint8)[part, : packed.shape[-1]] = packed
    return mask.reshape(*labels.shape)
