"""Distances between several rows and several queries, by counting one bit for each pair of positions.

For two bits of a row and two of a query, the number that differ is `2 * half + row's parity - query's parity`,
where `half` is a single bit, and so a single LUT. A row's parities are counted once for all the queries, and a
query's once for all the rows. That leaves each distance with half as many bits to count.
"""

from collections.abc import Sequence
from dataclasses import replace

from amaranth import Cat, Module, Value

from hyperloom.hw.rows import RowsConfig
from hyperloom.hw.streams import wire
from hyperloom.model.vectors import MIN_DIM


def is_paired(config: RowsConfig) -> bool:
    """Whether counting by pairs takes less logic, with its extra counts of parities."""
    return (
        config.banks * config.queries > config.banks + config.queries and min(config.dim, config.width) >= 2 * MIN_DIM
    )


def of_pairs(config: RowsConfig) -> RowsConfig:
    """The sizes of the vectors that are counted."""
    return replace(config, dim=-(-config.dim // 2), width=config.width // 2, lanes=2)


def pair_terms(
    m: Module, config: RowsConfig, rows: Sequence[Value], queries: Sequence[Value], last: Value
) -> list[Value]:
    """For each row, its halves against each query and then its parities. The queries' parities come last."""

    def split(word: Value) -> tuple[Value, Value]:
        if config.tail % 2:  # the last bit's partner is padding
            word = Cat(word[: config.tail], word[config.tail] & ~last, word[config.tail + 1 :])
        word = wire(m, word, "paired")
        first = wire(m, word[::2], "first")
        return first, wire(m, first ^ word[1::2], "parity")

    terms, split_queries = [], [split(query) for query in queries]
    for row, row_parity in map(split, rows):
        for query, parity in split_queries:
            one_differs = wire(m, row_parity ^ parity, "one_differs")
            terms.append((one_differs & parity) | (~one_differs & (row ^ query)))
        terms.append(row_parity)
    return terms + [parity for _, parity in split_queries]


def pair_distances(config: RowsConfig, counts: Sequence[Value]) -> list[Value]:
    """A row's distances, from the counts of its own terms and then of the queries'."""
    halves, of_row, of_queries = counts[: config.queries], counts[config.queries], counts[config.queries + 1 :]
    pairs = zip(halves, of_queries, strict=True)
    return [(half.shift_left(1) + of_row - of_query)[: config.dim.bit_length()] for half, of_query in pairs]
