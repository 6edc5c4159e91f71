"""Turns expressions into instructions.

Binds and permutes flatten into an XOR of rotated terms, and one instruction fuses as many terms as it can.
Everything else is computed once, in dependency order, and stays in V, M or the search results until it is
in the way. Only then does it move to a scratch row.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from hyperloom.model.errors import InputError
from hyperloom.model.expressions import (
    Addressed,
    Bind,
    Bundle,
    Expression,
    Flips,
    Found,
    Load,
    Node,
    NonZero,
    Permute,
    Projection,
    Row,
    Rows,
    Search,
)
from hyperloom.model.faults import Faults
from hyperloom.model.isa import Flag, Machine, Op, Source
from hyperloom.model.program import Program

Term = tuple[Expression, int]  # a vector and its rotation
Fields = dict[str, Any]


def compile_program(
    machine: Machine, outputs: Sequence[Node], free_rows: range, store_at: np.ndarray | None = None
) -> Program:
    """A program that sends each output to the host or, with `store_at`, stores it in those rows.

    It may overwrite `free_rows`.
    """
    order = _dependency_order(outputs)
    compiler = _Compiler(machine, free_rows, order, outputs)
    for node in order:
        compiler.compute(node)
        if isinstance(node, Expression) and node in compiler.wanted:
            compiler.deliver(node, store_at)
    return compiler.program


def batch_shape(outputs: Sequence[Node]) -> tuple[int, ...]:
    nodes = _dependency_order(outputs)
    shapes = {node.vectors.shape for node in nodes if isinstance(node, Load)}
    shapes |= {node.address.shape for node in nodes if isinstance(node, Addressed)}
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise InputError(f"batches of shapes {sorted(shapes)} do not broadcast together") from None


def _dependency_order(outputs: Sequence[Node]) -> list[Node]:
    # Iterative, because a long chain of binds is deeper than Python's recursion limit.
    order, seen = [], set()
    pending = [(node, False) for node in reversed(outputs)]
    while pending:
        node, ready = pending.pop()
        if ready:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            pending += [(node, True), *((operand, False) for operand in reversed(node.operands))]
    return order


class _Compiler:
    def __init__(self, machine: Machine, free_rows: range, order: list[Node], outputs: Sequence[Node]) -> None:
        self.machine = machine
        self.program = Program(machine.dim, batch_shape(outputs))
        self.wanted = set(outputs)
        self._unused_rows = iter(free_rows)
        self._released_rows: list[int] = []
        self._scratch: dict[Expression, int] = {}
        self._held: dict[Flag, Expression | None] = {Flag.V: None, Flag.M: None}
        self._ranked: list[Found] = []  # what the search results hold
        self._flips: tuple[Faults, int] | None = None

        self._uses = Counter([*self.wanted])  # reads still to come
        self._by_products: dict[Node, list[Any]] = {}  # a bundle's NonZero, a search's Founds
        for node in order:
            if isinstance(node, NonZero | Found):
                self._by_products.setdefault(node.operands[0], []).append(node)
            else:
                self._uses.update(node.operands)
        self._inlined = {node for node in order if isinstance(node, Bind | Permute) and self._uses[node] == 1}

    def compute(self, node: Node) -> None:
        if isinstance(node, Search):
            self._search(node)
        elif isinstance(node, Bundle):
            self._bundle(node)
        elif isinstance(node, Projection):
            self._project(node)
        elif isinstance(node, Bind | Permute) and node not in self._inlined:
            self._write(Flag.V, self._fuse(self._terms(node, expand=True)), node)

    def deliver(self, node: Expression, store_at: np.ndarray | None) -> None:
        fields = self._fuse(self._terms(node))
        if store_at is None:
            self._emit(Op.EMIT, **fields)
            self.program.emitted.append(node)
        else:
            self._store(fields, store_at)

    def _bundle(self, node: Bundle) -> None:
        total = int(np.abs(node.weights).sum())
        if total > self.machine.max_weight:
            raise InputError(
                f"a bundle of total weight {total:,} would overflow {self.machine.counter_bits}-bit counters: "
                f"it needs counter_bits={total.bit_length()}"
            )
        for place, (operand, weight) in enumerate(zip(node.inputs, node.weights.tolist(), strict=True)):
            fields = self._fuse(self._terms(operand))
            self._add(node, {**fields, "c": weight % 2**32, "k": node.ties}, place, len(node.inputs))

    def _project(self, node: Projection) -> None:
        self._prepare_search(node.rows, None, node.query)
        for place, row in enumerate(node.rows.span):
            self._emit(Op.SEARCH, a=row, b=row + 1, c=self.machine.dim, k=1)
            self._add(node, {"source": Source.FOUND, "flags": Flag.SCORED}, place, len(node.rows))

    def _add(self, node: Expression, fields: Fields, place: int, count: int) -> None:
        final = place == count - 1
        if final:
            self._vacate(Flag.V)
            self._vacate(Flag.M)
            self._held = {Flag.V: node, Flag.M: self._by_products.get(node, [None])[0]}
        flags = fields["flags"] | Flag.FIRST * (place == 0) | Flag.FINAL * final
        self._emit(Op.ADD, **{**fields, "flags": flags})

    def _search(self, node: Search) -> None:
        ranked = self._by_products.get(node, [])
        needed = max([node.k, *(found.place + 1 for found in ranked)])
        if needed > self.machine.top_k:
            raise InputError(f"this core ranks {self.machine.top_k} matches: the search needs top_k={needed}")
        self._prepare_search(node.rows, node.mask, node.query)
        flags = Flag.M * (node.mask is not None) | Flag.REPORT * (node in self.wanted)
        radius = self.machine.dim if node.radius is None else node.radius
        self._emit(Op.SEARCH, flags=flags, a=node.rows.span.start, b=node.rows.span.stop, c=radius, k=node.k)
        self._ranked = ranked
        if node in self.wanted:
            self.program.reported.append(node)

    def _prepare_search(self, rows: Rows, mask: Expression | None, query: Expression) -> None:
        self.program.leases.add(rows.lease)
        mask_terms, query_terms = self._terms(mask) if mask else [], self._terms(query)
        read_now = Counter(term for term, _ in mask_terms + query_terms)
        for found in self._ranked:
            if self._uses[found] > read_now[found]:
                self._write(Flag.V, {"source": Source.FOUND, "a": found.place}, found)
                self._vacate(Flag.V)
        for register, terms in ((Flag.M, mask_terms), (Flag.V, query_terms)):
            if terms and (fields := self._fuse(terms)) != {"flags": register}:
                self._write(register, fields, None)
        self._ranked = []

    def _terms(self, root: Expression, *, expand: bool = False) -> list[Term]:
        terms, pending = [], [(root, 0)]
        while pending:
            node, shift = pending.pop()
            inline = node in self._inlined or (expand and node is root)
            if inline and isinstance(node, Bind):
                pending += [(node.right, shift), (node.left, shift)]
            elif inline and isinstance(node, Permute):
                pending.append((node.operand, (shift + node.shift) % self.machine.dim))
            else:
                terms.append((node, shift))
        return terms

    def _fuse(self, terms: list[Term]) -> Fields:
        """Emit all but the last instruction that XORs `terms`, and return the operand fields of that one."""
        flags = Flag(0)
        terms = list(terms)
        for register, held in self._held.items():
            if held is not None and (held, 0) in terms:
                terms.remove((held, 0))
                self._read(held)
                flags |= register
            if any(node is held for node, _ in terms):
                self._spill(register)
        # The host's stream cannot be rotated, so a rotated Load goes through a row.
        streamed = [node for node, shift in terms if isinstance(node, Load) and not shift]
        addressed = [(node, shift) for node, shift in terms if shift or not isinstance(node, Load)]
        fields: Fields = {"flags": flags}
        for place, (term, load) in enumerate(zip_longest(addressed, streamed)):
            if place:
                self._write(Flag.V, fields, None)
                flags = Flag.V
            fields = {"flags": flags, **(self._address(*term) if term else {})}
            if load is not None:
                fields |= {"flags": flags | Flag.INPUT, "vectors": load.vectors}
        return fields

    def _address(self, node: Expression, shift: int) -> Fields:
        if isinstance(node, Row):
            self.program.leases.add(node.owner.lease)
        if isinstance(node, Flips) and self._flips != (node.faults, node.operation):
            self.machine.require_injector()
            self._flips = node.faults, node.operation
            self.program.append(
                Op.FAULTS, a=node.faults.threshold, b=node.faults.seed, c=node.operation, k=node.faults.site
            )
        if isinstance(node, Addressed):
            return {"source": node.source, "a": node.address, "b": shift}
        if isinstance(node, Load) and node not in self._scratch:
            self._scratch[node] = self._take_row()
            self.program.append(Op.STORE, flags=Flag.INPUT, c=self._scratch[node], vectors=node.vectors)
        if isinstance(node, Found) and node in self._ranked:
            fields = {"source": Source.FOUND, "a": node.place, "b": shift}
        else:
            fields = {"source": Source.ROW, "a": self._scratch[node], "b": shift}
        # A Load can always be sent again, so it keeps no row. No row is freed until it has been read.
        self._uses[node] -= 1
        if node in self._scratch and (isinstance(node, Load) or not self._uses[node]):
            fields["frees"] = self._scratch.pop(node)
        return fields

    def _read(self, node: Expression) -> None:
        self._uses[node] -= 1
        if not self._uses[node] and node in self._scratch:
            heapq.heappush(self._released_rows, self._scratch.pop(node))

    def _emit(self, op: Op, *, frees: int | None = None, **fields: Any) -> None:
        self.program.append(op, **fields)
        if frees is not None:
            heapq.heappush(self._released_rows, frees)

    def _store(self, fields: Fields, rows: np.ndarray) -> None:
        if fields.get("source") in (Source.ROW, Source.FOUND):
            self._write(Flag.V, fields, None)
            fields = {"flags": Flag.V}
        self._emit(Op.STORE, **fields, c=rows)

    def _write(self, register: Flag, fields: Fields, node: Expression | None) -> None:
        self._vacate(register)
        self._emit(Op.LOAD if register == Flag.V else Op.MASK, **fields)
        self._held[register] = node

    def _vacate(self, register: Flag) -> None:
        self._spill(register)
        self._held[register] = None

    def _spill(self, register: Flag) -> None:
        node = self._held[register]
        if node is not None and self._uses[node] and node not in self._scratch:
            self._scratch[node] = self._take_row()
            self._emit(Op.STORE, flags=register, c=self._scratch[node])

    def _take_row(self) -> int:
        row = heapq.heappop(self._released_rows) if self._released_rows else next(self._unused_rows, None)
        if row is None:
            raise InputError(
                f"the item memory's {self.machine.items:,} rows are too few for the stored vectors and "
                "this expression's intermediate results: raise items"
            )
        return row
