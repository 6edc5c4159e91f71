"""Expressions: computations that are written in Python and evaluated by a core."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from hyperloom.model.errors import InputError, require_range
from hyperloom.model.faults import Faults
from hyperloom.model.isa import MAX_TOP_K, Source
from hyperloom.model.majority import Ties
from hyperloom.model.mixing import Halves, as_u32
from hyperloom.model.ranking import ALL
from hyperloom.model.ternary import Ternary
from hyperloom.model.vectors import MAX_DIM, Integers, Vectors


class Expression:
    """A vector that a back end's `run` computes. Batch axes broadcast, and repeat the program."""

    @property
    def operands(self) -> tuple[Node, ...]:
        return ()

    def permute(self, shift: int = 1) -> Expression:
        return Permute(self, operator.index(shift))

    def flip(self, faults: Faults, *, rows: ArrayLike, operation: int = 0) -> Expression:
        """What `faults.flip` gives for these row numbers, from the core's own injector."""
        if faults != Faults(ber=faults.ber, seed=faults.seed, site=faults.site):
            raise InputError(
                "an expression takes only independent, transient flips: for others, use the back end's inject"
            )
        return self ^ Flips(Source.FLIPS, as_u32("row", rows), faults, int(as_u32("operation", operation)))

    def __xor__(self, other: Expression | Vectors) -> Expression:
        return Bind(self, load(other)) if isinstance(other, Expression | Vectors) else NotImplemented

    __rxor__ = __xor__

    def __invert__(self) -> Expression:
        return Bundle((self,), np.array([-1]), Ties.ZERO)


@dataclass(frozen=True, eq=False, repr=False)
class Load(Expression):
    vectors: Vectors

    def __iter__(self) -> Iterator[Expression]:
        return map(Load, self.vectors)


@dataclass(frozen=True, eq=False, repr=False)
class Addressed(Expression):
    """A vector that the core fetches or regenerates from a number."""

    source: Source
    address: Halves

    def __iter__(self) -> Iterator[Expression]:
        return (type(self)(**{**vars(self), "address": address}) for address in self.address)


@dataclass(frozen=True, eq=False, repr=False)
class Row(Addressed):
    owner: Rows


@dataclass(frozen=True, eq=False, repr=False)
class Flips(Addressed):
    faults: Faults
    operation: int


@dataclass(frozen=True, eq=False, repr=False)
class Bind(Expression):
    left: Expression
    right: Expression

    @property
    def operands(self) -> tuple[Node, ...]:
        return self.left, self.right


@dataclass(frozen=True, eq=False, repr=False)
class Permute(Expression):
    operand: Expression
    shift: int

    @property
    def operands(self) -> tuple[Node, ...]:
        return (self.operand,)


@dataclass(frozen=True, eq=False, repr=False)
class Bundle(Expression):
    inputs: tuple[Expression, ...]
    weights: Integers
    ties: Ties

    @property
    def operands(self) -> tuple[Node, ...]:
        return self.inputs


@dataclass(frozen=True, eq=False, repr=False)
class NonZero(Expression):
    """Ones where a bundle's vote was not tied."""

    bundle: Bundle

    @property
    def operands(self) -> tuple[Node, ...]:
        return (self.bundle,)


@dataclass(frozen=True, eq=False, repr=False)
class Projection(Expression):
    rows: Rows
    query: Expression

    @property
    def operands(self) -> tuple[Node, ...]:
        return (self.query,)


@dataclass(frozen=True, eq=False, repr=False)
class Found(Expression):
    search: Search
    place: int

    @property
    def operands(self) -> tuple[Node, ...]:
        return (self.search,)


@dataclass(frozen=True, eq=False, repr=False)
class Search:
    """A search by content. `run` turns it into `Matches`, whose rows count from the first row searched."""

    rows: Rows
    query: Expression
    mask: Expression | None
    k: int
    radius: int | None
    single: bool = False  # the result has no axis for the ranks

    @property
    def operands(self) -> tuple[Node, ...]:
        return (self.query,) if self.mask is None else (self.mask, self.query)

    def vector(self, place: int = 0) -> Expression:
        """The stored vector of the match at this place, as an operand. It never leaves the core."""
        require_range("place", place, 0, (self.k or MAX_TOP_K) - 1)
        return Found(self, place)


Node = Expression | Search
Cue = Expression | Vectors | Ternary


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """Consecutive rows of a core's item memory, from a back end's `store`. Index it to get an operand."""

    span: range
    lease: object  # the back end honours this only while the rows still hold what was stored

    def __len__(self) -> int:
        return len(self.span)

    def __iter__(self) -> Iterator[Expression]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, index: slice) -> Rows: ...
    @overload
    def __getitem__(self, index: ArrayLike) -> Expression: ...
    def __getitem__(self, index: Any) -> Rows | Expression:
        if not isinstance(index, slice):
            return Row(Source.ROW, np.asarray(np.array(self.span, np.uint32)[index]), self)
        span = self.span[index]
        if span.step != 1:
            raise InputError("a slice of rows must be consecutive")
        return Rows(range(span.start, span.start + len(span)), self.lease)

    def nearest(self, query: Cue, *, radius: int | None = None) -> Search:
        return self.search(query, 1, radius, single=True)

    def top(self, query: Cue, k: int, *, radius: int | None = None) -> Search:
        require_range("k", k, 1, MAX_TOP_K)
        return self.search(query, k, radius)

    def within(self, query: Cue, radius: int) -> Search:
        return self.search(query, ALL, radius)

    def search(self, query: Cue, k: int, radius: int | None, *, single: bool = False) -> Search:
        """The best `k` rows within `radius`, or all of them in row order for `k` = 0."""
        require_range("k", k, 0, MAX_TOP_K)
        if radius is not None:
            require_range("radius", radius, 0, MAX_DIM)
        if isinstance(query, Ternary):
            return Search(self, load(query.sign), load(query.nonzero), k, radius, single)
        return Search(self, load(query), None, k, radius, single)

    def project(self, query: Expression | Vectors) -> Expression:
        """The bundle of these rows, each weighted by `dim // 2` minus its distance to `query`.

        This is a resonator's soft clean-up. One weight can reach `dim / 2`, so it needs wide counters.
        """
        if not self.span:
            raise InputError("a projection needs at least one row")
        return Projection(self, load(query))


def load(vectors: Vectors | Expression) -> Expression:
    """Vectors from the host, as an operand. Operations on it run in the core."""
    if not isinstance(vectors, Vectors | Expression):
        raise InputError(f"expected binary vectors or an expression, not {type(vectors).__name__}")
    return vectors if isinstance(vectors, Expression) else Load(vectors)


def item(indices: ArrayLike) -> Expression:
    """Indexed items from the core's own generator, which uses the machine's seed."""
    return Addressed(Source.ITEM, as_u32("an item's index", indices))
