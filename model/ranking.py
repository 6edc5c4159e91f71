"""The rule that turns distances into search results."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hyperloom.model.vectors import MAX_DIM, Integers

NO_MATCH = -1
ALL = 0  # as `k`: every row within the radius, in row order


class Matches(NamedTuple):
    """Rows and their distances. Where there is no match, both hold -1."""

    rows: Integers
    distances: Integers

    def at(self, index: object) -> Matches:
        return Matches(self.rows[index], self.distances[index])  # type: ignore[call-overload]

    def reshape(self, *shape: int) -> Matches:
        return Matches(self.rows.reshape(shape), self.distances.reshape(shape))


def rank(candidates: Matches, k: int, radius: int | None = None) -> Matches:
    """The best `k` along the last axis, nearest first and the earliest of equals first.

    With `k` = ALL the last axis is as long as the longest list of matches.
    """
    rows, distances = np.broadcast_arrays(*candidates)
    eligible = (rows != NO_MATCH) & (distances <= (MAX_DIM if radius is None else radius))
    count = distances.shape[-1]
    if k == ALL:
        order = np.argsort(~eligible, axis=-1, kind="stable")[..., : eligible.sum(axis=-1).max(initial=0)]
    elif k == 1 and count:
        order = np.where(eligible, distances, MAX_DIM + 1).argmin(axis=-1, keepdims=True)
    else:
        keys = np.where(eligible, distances, MAX_DIM + 1) * count + np.arange(count)
        best = np.partition(keys, k - 1, axis=-1)[..., :k] if k < count else keys
        order = np.sort(best, axis=-1) % max(count, 1)
    found = np.take_along_axis(eligible, order, axis=-1)
    ranked = Matches(*np.full((2, *rows.shape[:-1], k or order.shape[-1]), NO_MATCH))
    for target, source in zip(ranked, (rows, distances), strict=True):
        np.copyto(target[..., : order.shape[-1]], np.take_along_axis(source, order, axis=-1), where=found)
    return ranked


def merge(parts: list[Matches], k: int) -> Matches:
    """Combine the results of searching successive ranges of rows."""
    return rank(Matches(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True))), k)
