"""Order, encoded by permutation. The oldest symbol is rotated most and the newest not at all."""

import functools
import operator
from collections.abc import Iterable
from typing import Any

from hyperloom.model.errors import InputError, require_range
from hyperloom.model.operations import bundle
from hyperloom.model.ternary import Operand
from hyperloom.model.vectors import MAX_DIM, Vectors


def sequence(symbols: Iterable[Operand]) -> Operand:
    """A bundle that remembers positions: `permute(sequence, -age)` resembles the symbol of that age."""
    return bundle(_aged(list(symbols)))


def ngrams(symbols: Iterable[Operand], n: int = 3) -> Operand:
    """The bundle of every run of `n` symbols, each run bound in order."""
    require_range("n", n, 1, MAX_DIM)
    run: Any = symbols if isinstance(symbols, Vectors) else list(symbols)
    count = len(run) - n + 1
    if count < 1:
        raise InputError(f"{len(run)} symbols are too few for one {n}-gram")
    if isinstance(run, Vectors):
        # Every window at once.
        return bundle(gram([run[start : start + count] for start in range(n)]))  # type: ignore[return-value]
    return bundle(gram(run[start : start + n]) for start in range(count))


def gram(symbols: list[Operand]) -> Operand:
    """A run of symbols, bound in order."""
    return functools.reduce(operator.xor, _aged(symbols))


def _aged(symbols: list[Operand]) -> list[Operand]:
    return [symbol.permute(len(symbols) - 1 - place) for place, symbol in enumerate(symbols)]
