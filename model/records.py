"""Records, and the two stores that hold a table of them."""

from __future__ import annotations

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hyperloom.model.backend import Backend, ModelBackend
from hyperloom.model.chance import deviations, member_cosine
from hyperloom.model.errors import InputError
from hyperloom.model.expressions import Expression, load
from hyperloom.model.faults import Faults
from hyperloom.model.isa import MAX_MEMORY_BITS, Machine
from hyperloom.model.items import as_names, named
from hyperloom.model.operations import bundle
from hyperloom.model.paging import paged_search
from hyperloom.model.progress import Progress, quietly
from hyperloom.model.ranking import ALL, NO_MATCH, Matches
from hyperloom.model.vectors import DEFAULT_DIM, MAX_DIM, Vectors, require_dim, stack

RISK = 1e-5  # bounds the chance that any row of one column is matched or recalled wrongly
MAX_STORE_BITS = 1 << 34
CELL_BITS_AT_ONCE = 1 << 25

Cells = Sequence[Sequence[str]]
Condition = tuple[str, "str | Sequence[str]"]  # a field, and its value or the values that it may have


def field_items(names: str | Iterable[str], *, dim: int = DEFAULT_DIM, seed: int = 0) -> Vectors:
    return named(names, namespace="field", dim=dim, seed=seed)


def value_items(names: str | Iterable[str], *, dim: int = DEFAULT_DIM, seed: int = 0) -> Vectors:
    return named(names, namespace="value", dim=dim, seed=seed)


def record(cells: Mapping[str, str], *, dim: int = DEFAULT_DIM, seed: int = 0) -> Vectors:
    """The bundle of `field ^ value` pairs. Unbinding a field leaves something near its value."""
    return bundle(field_items(cells, dim=dim, seed=seed) ^ value_items(cells.values(), dim=dim, seed=seed))


def require_table(fields: Sequence[str], rows: Cells) -> None:
    if not len(rows) or not len(fields) or len(set(fields)) != len(fields):
        raise InputError("a store needs at least one row, and fields with distinct names")
    for number, row in enumerate(rows, 1):
        if len(row) != len(fields):
            raise InputError(f"row {number} has {len(row)} cells for {len(fields)} fields")


def require_field(name: str, fields: Sequence[str]) -> None:
    if name not in fields:
        raise InputError(f"there is no field {name!r}; the fields are {', '.join(fields)}")


def most_rows(dim: int | None) -> int:
    """That a store can hold, at this dim or at any that it would choose."""
    require_dim(dim := DEFAULT_DIM if dim is None else dim)
    return MAX_STORE_BITS // dim


def _separation(rows: int) -> float:
    """How many standard deviations of chance the signal must span to stay within RISK."""
    # At worst, every row's value must beat every other row's.
    return math.sqrt(2) * deviations(RISK / rows**2)


class RecordStore(ABC):
    """A table held as hypervectors, with a fraction `ber` of the stored bits flipped once.

    The back end encodes, flips and searches. The host keeps only each column's distinct values, to name
    what a search finds. A dimension too small to answer within RISK is refused.
    """

    def __init__(
        self,
        fields: Sequence[str],
        rows: Cells,
        backend: Backend | None = None,
        *,
        ber: float = 0.0,
        progress: Progress = quietly,
    ) -> None:
        require_table(fields, rows)
        self.fields, self._count = tuple(fields), len(rows)
        self.backend = backend or ModelBackend(self.machine(len(rows), len(fields), ber=ber))
        self._dim, self._seed = self.backend.machine.dim, self.backend.machine.seed
        self.machine(len(rows), len(fields), ber=ber, dim=self._dim)  # refuses a dim that is too small
        self._faults = Faults(ber=ber, seed=self._seed)
        self._cosine = self.signal(len(rows), len(fields)) * (1 - 2 * ber)
        self._progress = progress
        self._values = {name: list(dict.fromkeys(row[i] for row in rows)) for i, name in enumerate(fields)}
        self._field_items = dict(zip(fields, field_items(fields, dim=self._dim, seed=self._seed), strict=True))
        self.vectors = self._encode(rows)

    @classmethod
    def machine(cls, rows: int, columns: int, *, ber: float = 0.0, dim: int | None = None, **options: Any) -> Machine:
        """A core for such a table. Unless `dim` is given it has 10,000 bits, or more if the table needs them."""
        Faults(ber=ber)
        table = f"{rows:,} rows of {columns:,} columns" + (f" at a bit-error rate of {ber:g}" if ber else "")
        if ber == 0.5:
            raise InputError("at a bit-error rate of 0.5 nothing stored survives, whatever the dim")
        needed = math.ceil((_separation(rows) / (cls.signal(rows, columns) * (1 - 2 * ber))) ** 2)
        if needed > MAX_DIM:
            advice = "; the rows store needs far fewer" if cls is SuperposedStore else ""
            raise InputError(f"{table} need a dim of {needed:,}, past the limit of {MAX_DIM:,}{advice}")
        if dim is not None and dim < needed:
            raise InputError(f"a dim of {dim:,} is too small: {table} need at least {needed}")
        # Round up, so that similar tables share one compiled simulation.
        dim = dim or min(max(DEFAULT_DIM, -(-needed // 1000) * 1000), MAX_DIM)
        if rows > most_rows(dim):
            raise InputError(f"{table} at a dim of {dim:,} are past the limit of {MAX_STORE_BITS >> 33} GiB")
        counter_bits = max(Machine.counter_bits, cls.largest_bundle(rows, columns).bit_length())
        items = min(Machine.items, MAX_MEMORY_BITS // dim)
        return Machine(dim=dim, **{"counter_bits": counter_bits, "items": items, "faults": True, **options})

    @staticmethod
    @abstractmethod
    def signal(rows: int, columns: int) -> float:
        """The expected cosine between an unbound field and its value, without faults."""

    @staticmethod
    @abstractmethod
    def largest_bundle(rows: int, columns: int) -> int: ...

    @abstractmethod
    def _encode(self, rows: Cells) -> Vectors: ...

    @abstractmethod
    def _select(self, conditions: list[tuple[str, list[str]]]) -> Vectors:
        """The records, noisy or not, that meet every condition."""

    def query(self, where: Mapping[str, str | Sequence[str]] | Iterable[Condition], get: str) -> list[str]:
        """The `get` cell of every row that meets all the conditions, in table order."""
        pairs = where.items() if isinstance(where, Mapping) else where
        conditions = [(name, as_names(value)) for name, value in pairs]
        for name in [*(name for name, _ in conditions), get]:
            require_field(name, self.fields)
        return self._recall(self._select(conditions), get)

    def _recall(self, records: Vectors, field: str) -> list[str]:
        """For each record, which of the field's values is nearest once the field is unbound."""
        if not len(records):
            return []
        values, unbound = self._values[field], load(records) ^ self._field_items[field]
        nearest = self._search(self._value_items(values), unbound, 1, None, f"recalling {field}")
        return [values[row] for row in nearest.rows[:, 0]]

    def _search(self, vectors: Vectors, query: Expression, k: int, radius: int | None, what: str) -> Matches:
        return paged_search(self.backend, vectors, query, k, radius, progress=self._progress, description=what)

    def _value_items(self, values: Iterable[str]) -> Vectors:
        return value_items(values, dim=self._dim, seed=self._seed)

    def _pairs(self, field: str, values: Iterable[str]) -> Expression:
        return load(self._value_items(values)) ^ self._field_items[field]

    def _flipped(self, stored: Expression, rows: range | int) -> Expression:
        return stored.flip(self._faults, rows=rows) if self._faults.ber else stored

    def _records(self, rows: Cells, finish: Callable[[Expression, range], Expression]) -> Vectors:
        """Encode every row in the core, and pass each batch of records through `finish` there."""
        encoded = Vectors.zeros((len(rows),), dim=self._dim)
        step = max(1, CELL_BITS_AT_ONCE // (len(self.fields) * self._dim))
        with self.backend.scope():
            # A field that is held in a row is bound in the same pass that adds the pair.
            fields = stack(self._field_items.values())
            held = min(len(fields), max(len(self.backend.free_rows) - 2, 0))
            operands = [*self.backend.store(fields[:held]), *map(load, fields[held:])]
            for start in self._progress(range(0, len(rows), step), "encoding"):
                part = range(start, min(start + step, len(rows)))
                cells = [cell for number in part for cell in rows[number]]
                places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
                items = self._value_items(places)
                columns = np.array([places[cell] for cell in cells]).reshape(len(part), -1).T
                records = bundle(field ^ items[column] for field, column in zip(operands, columns, strict=True))
                encoded.words[start : part.stop] = self.backend.run(finish(records, part)).words
        return encoded


class RowStore(RecordStore):
    """One vector for each record. Any fields can be searched, and any number of rows can match."""

    @staticmethod
    def signal(rows: int, columns: int) -> float:
        return member_cosine(columns)

    @staticmethod
    def largest_bundle(rows: int, columns: int) -> int:
        return columns

    def _encode(self, rows: Cells) -> Vectors:
        return self._records(rows, self._flipped)

    def _select(self, conditions: list[tuple[str, list[str]]]) -> Vectors:
        # One search for each condition: a bundled cue would accept rows that meet only some of them.
        records = self.vectors
        for field, values in conditions:
            records = records[self._matching(records, field, values)]
        return records

    def _matching(self, records: Vectors, field: str, values: list[str]) -> np.ndarray:
        # Hardly any true match lies beyond `loose`, and hardly any other row within `sure`.
        margin = deviations(RISK / (100 * self._count * max(len(values), 1))) * math.sqrt(self._dim) / 2
        loose = min(math.ceil(self._dim * (1 - self._cosine) / 2 + margin), self._dim)
        sure = self._dim / 2 - margin
        rows, distances = self._search(records, self._pairs(field, values), ALL, loose, f"matching {field}")
        certain = np.unique(rows[(rows != NO_MATCH) & (distances <= sure)])
        doubtful = np.setdiff1d(rows[rows != NO_MATCH], certain)
        recalled = self._recall(records[doubtful], field)
        return np.union1d(certain, doubtful[[value in values for value in recalled]])


class SuperposedStore(RecordStore):
    """The whole table in one vector, looked up by the unique column `key` (by default the first)."""

    def __init__(
        self,
        fields: Sequence[str],
        rows: Cells,
        backend: Backend | None = None,
        *,
        key: str | None = None,
        ber: float = 0.0,
        progress: Progress = quietly,
    ) -> None:
        if key is not None:
            require_field(key, fields)
        self._key_column = 0 if key is None else list(fields).index(key)
        super().__init__(fields, rows, backend, ber=ber, progress=progress)

    @property
    def key(self) -> str:
        return self.fields[self._key_column]

    @staticmethod
    def signal(rows: int, columns: int) -> float:
        return member_cosine(rows) * member_cosine(columns)

    @staticmethod
    def largest_bundle(rows: int, columns: int) -> int:
        return max(rows, columns)

    def _encode(self, rows: Cells) -> Vectors:
        keys = [row[self._key_column] for row in rows]
        if len(self._values[self.key]) < len(keys):
            repeated = next(key for key, first in zip(keys, [*self._values[self.key], None]) if key != first)  # noqa: B905
            raise InputError(
                f"the key {self.key!r} must be unique, but {repeated!r} repeats: choose another key, or the rows store"
            )
        tagged = self._records(rows, lambda records, part: records ^ self._tags(keys[part.start : part.stop]))
        return self.backend.run(self._flipped(bundle(map(load, tagged)), 0))

    def _tags(self, keys: list[str]) -> Expression:
        # Each record contains its key's pair, so without the permutation the two would cancel.
        # A shift of 1 would still cancel it in the record's ties, which are settled by the neighbouring bit.
        return self._pairs(self.key, keys).permute(2)

    def _select(self, conditions: list[tuple[str, list[str]]]) -> Vectors:
        keys = next((values for field, values in conditions if field == self.key), None)
        if keys is None:
            raise InputError(
                f"the superposed store is looked up by its key: give a value for {self.key!r}, "
                "choose another key, or use the rows store"
            )
        order = {key: place for place, key in enumerate(self._values[self.key])}
        keys = sorted(set(keys), key=lambda key: order.get(key, -1))
        records = self.backend.run(self._tags(keys) ^ self.vectors)
        # A key that was never stored leaves only noise, which cannot decode to that key.
        records = records[np.flatnonzero(list(map(operator.eq, keys, self._recall(records, self.key))))]
        for field, values in conditions:
            if field != self.key or not set(keys) <= set(values):
                records = records[np.flatnonzero([value in values for value in self._recall(records, field)])]
        return records


STORES: dict[str, type[RecordStore]] = {"rows": RowStore, "superposed": SuperposedStore}
