"""The content-addressable item memory."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hyperloom.model.chance import Threshold
from hyperloom.model.errors import InputError, require_range
from hyperloom.model.ranking import ALL, NO_MATCH, Matches, merge, rank
from hyperloom.model.similarity import Query, distances
from hyperloom.model.ternary import Ternary
from hyperloom.model.vectors import DEFAULT_DIM, MAX_DIM, Integers, Vectors, common_dim

MAX_ITEMS = 1 << 24
DISTANCES_AT_ONCE = 1 << 21  # bounds the memory of a large batch of queries


class Lookup(NamedTuple):
    """`row` is None for "no match". `threshold` states the odds of a miss and of a false match."""

    row: int | None
    distance: int | None
    threshold: Threshold


class ItemMemory:
    """Rows written by address and searched by content. Unwritten and deleted rows never match.

    Every search takes a batch of binary or ternary queries, and can be limited to a `range` of rows.
    """

    def __init__(self, items: int, *, dim: int = DEFAULT_DIM) -> None:
        require_range("items", items, 1, MAX_ITEMS)
        self.vectors = Vectors.zeros((items,), dim=dim)
        self.live = np.zeros(items, bool)

    @classmethod
    def holding(cls, vectors: Vectors) -> ItemMemory:
        memory = cls(len(vectors), dim=vectors.dim)
        memory.write(np.arange(len(vectors)), vectors)
        return memory

    def write(self, rows: ArrayLike, vectors: Vectors) -> None:
        common_dim((self.vectors, vectors))
        addresses = self._addresses(rows)
        if vectors.shape not in (addresses.shape, (), (1,)):
            raise InputError(f"vectors of shape {vectors.shape} cannot go to rows of shape {addresses.shape}")
        self.vectors.words[addresses] = vectors.words
        self.live[addresses] = True

    def delete(self, rows: ArrayLike) -> None:
        self.live[self._addresses(rows)] = False

    def read(self, rows: ArrayLike) -> Vectors:
        addresses = self._addresses(rows)
        if not self.live[addresses].all():
            raise InputError(f"row {addresses[~self.live[addresses]].flat[0]} holds nothing")
        return Vectors(self.vectors.words.take(addresses, axis=0), self.vectors.dim)

    def nearest(self, query: Query, *, radius: int | None = None, rows: range | None = None) -> Matches:
        return self.top(query, 1, radius=radius, rows=rows).at((..., 0))

    def top(self, query: Query, k: int, *, radius: int | None = None, rows: range | None = None) -> Matches:
        """The `k` nearest rows, nearest first. Equal distances go to the lowest row."""
        require_range("k", k, 1, MAX_ITEMS)
        return self.search(query, k, radius, rows)

    def within(self, query: Query, radius: int, *, rows: range | None = None) -> Matches:
        """Every row at a distance of at most `radius`, in row order."""
        return self.search(query, ALL, radius, rows)

    def lookup(self, query: Query, *, false_match: float = 1e-6, rows: range | None = None) -> Lookup:
        """The row nearest to one query, or no match if chance could have put a row that near."""
        compared = query.nonzero if isinstance(query, Ternary) else ~Vectors.zeros(dim=query.dim)
        row, distance = self.nearest(query, rows=rows)
        if row.ndim:
            raise InputError("lookup takes one query; for a batch, call nearest with a Threshold's radius")
        candidates = int(self.live[self._span(rows)].sum())
        threshold = Threshold.against_chance(int(compared.count_ones()), candidates, false_match)
        if row == NO_MATCH:
            return Lookup(None, None, threshold)
        return Lookup(int(row) if distance <= threshold.radius else None, int(distance), threshold)

    def search(self, query: Query, k: int, radius: int | None, rows: range | None) -> Matches:
        """The hardware's search: the best `k` rows within `radius`, or all of them for `k` = 0."""
        if radius is not None:
            require_range("radius", radius, 0, MAX_DIM)
        span = self._span(rows)
        numbers = np.where(self.live[span], np.arange(span.start, span.stop), NO_MATCH)
        queries = math.prod((query.sign if isinstance(query, Ternary) else query).shape)
        step = max(256, DISTANCES_AT_ONCE // max(queries, 1))
        parts = [slice(start, start + step) for start in range(0, max(len(numbers), 1), step)]
        stored = self.vectors[span]
        found = [rank(Matches(numbers[part], distances(query, stored[part])), k, radius) for part in parts]
        return found[0] if len(found) == 1 else merge(found, k)

    def _span(self, rows: range | None) -> slice:
        if rows is None:
            return slice(0, len(self.live))
        if not isinstance(rows, range) or rows.step != 1 or not 0 <= rows.start <= rows.stop <= len(self.live):
            raise InputError(f"rows must be a consecutive range within range({len(self.live)}), not {rows}")
        return slice(rows.start, rows.stop)

    def _addresses(self, rows: ArrayLike) -> Integers:
        addresses = np.asarray(rows, None if np.size(rows) else np.int64)
        if addresses.dtype.kind not in "iu" or ((addresses < 0) | (addresses >= len(self.live))).any():
            raise InputError(f"a row must be a whole number from 0 to {len(self.live) - 1:,}")
        return addresses
