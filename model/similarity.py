"""Hamming distance and cosine."""

import numkong
import numpy as np
from numpy.typing import NDArray

from hyperloom.model.ternary import Ternary
from hyperloom.model.vectors import Integers, Vectors, common_dim

Query = Vectors | Ternary[Vectors]

WORTH_PACKING = 12  # queries from which repacking the rows for numkong's matrix kernel pays


def hamming(a: Query, b: Query) -> Integers:
    """The number of positions that differ, pair by pair. A ternary zero differs from nothing."""
    return _compared(a, b, _signs(a) ^ _signs(b)).count_ones()


def cosine(a: Query, b: Query) -> NDArray[np.float64]:
    """The cosine between the +1/-1 (or +1/0/-1) forms: `1 - 2h/D` for binary vectors, 0 for all zeros."""
    everywhere = ~Vectors.zeros(dim=_signs(a).dim)
    dot = _compared(a, b, everywhere).count_ones() - 2 * hamming(a, b)
    norms = _compared(a, a, everywhere).count_ones() * _compared(b, b, everywhere).count_ones()
    return dot / np.sqrt(np.maximum(norms, 1))


def distances(queries: Query, rows: Vectors) -> Integers:
    """The Hamming distance from every query to every row, of shape `queries.shape + rows.shape`."""
    if isinstance(queries, Ternary):
        # Fill the zeros once with 0 and once with 1: each row differs at exactly one of the two.
        zeros = ~queries.nonzero
        both = distances(queries.sign, rows) + distances(queries.sign ^ zeros, rows)
        return (both - zeros.count_ones().reshape(zeros.shape + (1,) * len(rows.shape))) // 2
    common_dim((queries, rows))
    left, right = (side.reshape(-1).to_bytes() for side in (queries, rows))
    if not (len(left) and len(right)):
        return np.zeros(queries.shape + rows.shape, np.int64)
    if len(left) >= WORTH_PACKING:
        table = np.asarray(numkong.hammings_packed(left, numkong.hammings_pack(right, dtype="uint1")))
    else:
        table = np.asarray(numkong.cdist(left, right, metric="hamming", dtype="uint1"))
    return table.astype(np.int64).reshape(queries.shape + rows.shape)


def _signs(vectors: Query) -> Vectors:
    return vectors.sign if isinstance(vectors, Ternary) else vectors


def _compared(a: Query, b: Query, bits: Vectors) -> Vectors:
    for side in (a, b):
        if isinstance(side, Ternary):
            bits &= side.nonzero
    return bits
