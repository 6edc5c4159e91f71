"""Bit flips. The on-chip fault injector flips exactly the same bits."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hyperloom.model.errors import InputError, require_power_of_two, require_range
from hyperloom.model.mixing import MAX_U32, Halves, as_u32, cache_sized, derive_keys, random_halves
from hyperloom.model.vectors import MAX_DIM, Integers, Vectors

LASTING = 0x40  # added to a site's number, it selects the draws of persistent faults
COPIES = 3  # of a hardened number
NUMBER_BITS = 32  # between the copies of a distance, in the numbering of its bits
INDEX_BITS = (MAX_DIM - 1).bit_length()

MAX_REMEMBERED = 1 << 25  # draws, of four bytes each


class _Memo(dict[tuple, Halves]):
    size = 0


_remembered: ContextVar[_Memo | None] = ContextVar("remembered draws", default=None)


class Site(IntEnum):
    """Where flips strike. Sites draw independent flips from one seed."""

    MEMORY = 0
    ITEMS = 1
    INPUT = 2
    QUERY = 3
    COUNTERS = 4
    DISTANCE = 5


def parse_sites(sites: str | Iterable[Site]) -> frozenset[Site]:
    """Sites, or their names joined by +, or "all"."""
    if not isinstance(sites, str):
        return frozenset(map(Site, sites))
    names = list(Site.__members__) if sites.lower() == "all" else [name.strip().upper() for name in sites.split("+")]
    if not set(names) <= set(Site.__members__):
        known = ", ".join(Site.__members__).lower()
        raise InputError(f"there is no site {sites!r}; the sites are {known}, several joined by +, or all")
    return frozenset(Site[name] for name in names)


class Settings(NamedTuple):
    """What an injector's registers hold.

    Every bit draws a 32-bit number from (seed, site, operation, row, bit). A 0 flips if that is below a `rise`
    threshold, and a 1 if it is below a `fall` one, so a bit that flips at one rate flips at every higher one.
    Lasting flips come first, and ignore the operation; fresh ones then strike their result.
    """

    seed: int = 0
    fresh_rise: int = 0
    fresh_fall: int = 0
    lasting_rise: int = 0
    lasting_fall: int = 0
    shared_bits: int = 0  # bits whose numbers differ only where this is 1 share a draw
    shared_rows: int = 0  # if 1, so do all rows
    sites: int = 0  # a bit for each site that is struck

    @property
    def is_fresh(self) -> bool:
        return bool(self.fresh_rise or self.fresh_fall)

    @property
    def layers(self) -> int:
        return self.is_fresh + bool(self.lasting_rise or self.lasting_fall)

    def strikes(self, site: Site) -> bool:
        return bool(self.layers and self.sites >> site & 1)

    def flip(self, vectors: Vectors, site: Site, operation: ArrayLike, rows: ArrayLike) -> Vectors:
        """`vectors`, `operation` and `rows` broadcast together."""
        if not self.strikes(site):
            return vectors
        lasting = self._layer(vectors, site | LASTING, 0, rows, self.lasting_rise, self.lasting_fall)
        return self._layer(lasting, site, operation, rows, self.fresh_rise, self.fresh_fall)

    def flip_counters(self, planes: Vectors, operation: ArrayLike, copies: int) -> Vectors:
        """Counters lie in bit planes along the first axis. Each plane of each copy is a row."""
        rows = np.arange(copies * len(planes)).reshape(copies, len(planes), *[1] * (len(planes.shape) - 1))
        flipped = self.flip(planes[None], Site.COUNTERS, operation, rows)
        return Vectors(_voted(flipped.words), planes.dim)

    def flip_distances(self, table: Integers, dim: int, operation: ArrayLike, rows: ArrayLike, copies: int) -> Integers:
        """A distance has the bits that `dim` needs, so a flipped one can be larger than any true one."""
        numbers = np.repeat(table.astype("<u4")[..., None], copies, axis=-1)
        flipped = self.flip(
            Vectors.from_bytes(numbers.view(np.uint8), NUMBER_BITS * copies), Site.DISTANCE, operation, rows
        )
        voted = _voted(np.moveaxis(flipped.to_bytes().view("<u4")[..., :copies], -1, 0))
        return voted.astype(np.int64) % (1 << dim.bit_length())

    def _layer(
        self, vectors: Vectors, domain: int, operation: ArrayLike, rows: ArrayLike, rise: int, fall: int
    ) -> Vectors:
        def below(threshold: int) -> Vectors:
            labels = np.zeros_like(rows) if self.shared_rows else rows
            return flip_mask(threshold, self.seed, domain, operation, labels, vectors.dim, self.shared_bits)

        if rise == fall:
            return vectors ^ below(rise) if rise else vectors
        return vectors ^ (below(rise) & ~vectors) ^ (below(fall) & vectors)


@dataclass(frozen=True, kw_only=True)
class Faults:
    """Flips at the mean bit-error rate `ber`. A `seed` is one simulated chip.

    `persistent` is the share of the errors that recur on every operation, and `rising` the share that turn a 0
    into a 1. With `burst`, aligned runs of that many bits fail together. With `columns`, vectors lie in words of
    that many bits, and a bit position fails in all of them.
    """

    ber: float
    seed: int = 0
    site: Site = Site.MEMORY
    persistent: float = 0.0
    rising: float = 0.5
    burst: int = 1
    columns: int | None = None

    def __post_init__(self) -> None:
        for name, most in (("ber", 0.5), ("persistent", 1), ("rising", 1)):
            if not 0 <= getattr(self, name) <= most:
                raise InputError(f"{name} must be from 0 to {most}, not {getattr(self, name)}")
        require_range("seed", self.seed, 0, MAX_U32)
        require_power_of_two("burst", self.burst, 1, MAX_DIM)
        if self.columns is not None:
            require_power_of_two("columns", self.columns, 2 * self.burst, MAX_DIM)
        if self.site not in list(Site):
            names = ", ".join(f"Site.{site.name}" for site in Site)
            raise InputError(f"site must be one of {names}, not {self.site!r}")

    @property
    def threshold(self) -> int:
        return round(self.ber * 2**32)

    def settings(self, sites: Iterable[Site] | None = None) -> Settings:
        """For these sites, by default its own."""
        lasting = self.ber * self.persistent
        # A fresh flip can undo a lasting one, so it takes more of them to make up the rate.
        fresh = (self.ber - lasting) / (1 - 2 * lasting) if self.persistent < 1 else 0
        shares = (self.rising, 1 - self.rising)
        thresholds = (min(round(rate * share * 2**33), MAX_U32) for rate in (fresh, lasting) for share in shares)
        shared_bits = (self.burst - 1) | (MAX_DIM - (self.columns or MAX_DIM))
        chosen = sum(1 << site for site in set([self.site] if sites is None else sites))
        return Settings(self.seed, *thresholds)._replace(
            shared_bits=shared_bits, shared_rows=int(self.columns is not None), sites=chosen
        )

    def flip(self, vectors: Vectors, *, operation: ArrayLike = 0, rows: ArrayLike | None = None) -> Vectors:
        """`vectors` with bits flipped. Unless `rows` says otherwise, they are rows 0, 1, 2 and so on."""
        operations = as_u32("operation", operation)
        labels = as_u32("row", row_numbers(vectors.shape) if rows is None else rows)
        everywhere = Vectors.zeros(np.broadcast_shapes(operations.shape, labels.shape), dim=vectors.dim)
        return self.settings().flip(vectors ^ everywhere, self.site, operations, labels)


@dataclass(frozen=True, eq=False)
class FaultMap:
    """Measured faulty cells of a memory. `stuck` is the value that each is stuck at, or -1 if it inverts."""

    rows: Integers
    bits: Integers
    stuck: Integers

    def flip(self, vectors: Vectors, *, rows: ArrayLike | None = None) -> Vectors:
        """Vectors as the memory gives them back from these rows. Cells past their last bit do not matter."""
        labels = np.ravel(row_numbers(vectors.shape) if rows is None else rows)
        bits, order = vectors.reshape(-1).to_bools(), np.argsort(labels)
        hit = np.isin(self.rows, labels) & (self.bits < vectors.dim)
        cells = order[np.searchsorted(labels[order], self.rows[hit])], self.bits[hit]
        bits[cells] = np.where(self.stuck[hit] < 0, ~bits[cells], self.stuck[hit] == 1)
        return Vectors.from_bools(bits).reshape(*vectors.shape)


def require_injectors(settings: Settings, faults: bool, all_sites: bool) -> None:
    """Refuse settings that strike a site for which a design has no injector. The host flips the input itself."""
    on_chip = {site for site in Site if settings.sites >> site & 1} - {Site.INPUT}
    if on_chip and not faults:
        raise InputError("this design has no fault injector: build it with faults=True")
    if on_chip - {Site.MEMORY} and not all_sites:
        raise InputError("this design has an injector only for its memory: build it with all_sites=True")


def row_numbers(shape: tuple[int, ...]) -> np.ndarray:
    return np.arange(math.prod(shape)).reshape(shape)


@contextmanager
def remembering_draws() -> Iterator[None]:
    """Keep draws until the block ends, for flipping the same bits at several rates."""
    token = _remembered.set(_Memo())
    try:
        yield
    finally:
        _remembered.reset(token)


def flip_mask(
    threshold: int, seed: int, domain: int, operation: ArrayLike, rows: ArrayLike, dim: int, shared_bits: int = 0
) -> Vectors:
    """Ones where a bit's draw is below `threshold`, for each operation and row (broadcast together)."""
    operations, labels = np.broadcast_arrays(as_u32("operation", operation), as_u32("row", rows))
    mask = Vectors.zeros((labels.size,), dim=dim)
    if threshold:
        flat_operations, flat_labels, memo = operations.ravel(), labels.ravel(), _remembered.get()
        for part in cache_sized(labels.size, -(-dim // 2)):
            key = (seed, domain, dim, shared_bits, flat_operations[part].tobytes(), flat_labels[part].tobytes())
            draws = None if memo is None else memo.get(key)
            if draws is None:
                draws = _draws(seed, int(domain), flat_operations[part], flat_labels[part], dim, shared_bits)
                if memo is not None and memo.size < MAX_REMEMBERED:
                    memo[key], memo.size = draws, memo.size + draws.size
            packed = np.packbits(draws < threshold, axis=-1, bitorder="little")
            mask.words.view(np.uint8)[part, : packed.shape[-1]] = packed
    return mask.reshape(*labels.shape)


def _draws(seed: int, domain: int, operations: Halves, rows: Halves, dim: int, shared_bits: int) -> Halves:
    draws = random_halves(derive_keys(seed, operations), domain, rows, -(-dim // 2))
    return draws[:, np.arange(dim) & ~shared_bits] if shared_bits else draws[:, :dim]


def _voted(copies: np.ndarray) -> np.ndarray:
    """The bitwise majority along a first axis of one or three."""
    return copies[0] if len(copies) == 1 else (copies[0] & copies[1]) | (copies[2] & (copies[0] | copies[1]))
