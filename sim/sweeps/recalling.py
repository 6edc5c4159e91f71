"""Sweeping the recall of a table's cells from its records."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hyperloom.model import (
    Backend,
    FaultMap,
    Faults,
    InputError,
    Machine,
    Site,
    Vectors,
    bundle,
    field_items,
    load,
    paged_search,
    value_items,
)
from hyperloom.model.chance import member_cosine, recall_probability
from hyperloom.model.faults import remembering_draws
from hyperloom.model.records import MAX_STORE_BITS, Cells, require_field, require_table
from hyperloom.model.vectors import DEFAULT_DIM
from hyperloom.sim.classifier import WIDTH
from hyperloom.sim.sweeps.integers import IntegerRecalling
from hyperloom.sim.sweeps.tasks import REPLAY_CYCLES, CoreTask, Task, Trial, digest_of, some_places

ROWS = 256  # of the core, and so the most records that are asked about
CELLS = 1024  # asked about, by default
CANDIDATES = 10_000  # values in all the fields that are asked about by default, if there is more than one
OTHER_MEMORY = 0x5BD1E995  # turns a chip's seed into that of the rows which hold the values


class Recalling(CoreTask):
    """How often a field's value is the nearest of all its column's values, once the field is unbound from a record.

    It asks for the fields `get`, in up to `samples` cells. The site MEMORY is the records, ITEMS the values, INPUT
    the field that the host sends, and COUNTERS those that bundled the records.
    """

    plain_sites = Task.plain_sites | {Site.ITEMS}  # the values lie in rows

    def __init__(
        self,
        fields: Sequence[str],
        rows: Cells,
        *,
        get: Sequence[str] | None = None,
        dim: int | None = None,
        samples: int | None = None,
        seed: int = 0,
        name: str = "table",
    ) -> None:
        require_table(fields, rows)
        bits = max(Machine.counter_bits, len(fields).bit_length())
        self._machine = Machine(dim=DEFAULT_DIM if dim is None else dim, items=ROWS, counter_bits=bits, seed=seed)
        self.name, self.dim, self._fields = name, self._machine.dim, list(fields)
        values = {field: list(dict.fromkeys(row[place] for row in rows)) for place, field in enumerate(fields)}
        self._values = {field: values[field] for field in _chosen(values, get)}
        if max(len(fields) * ROWS, *map(len, self._values.values())) * self.dim > MAX_STORE_BITS:
            raise InputError(f"this table's items at a dim of {self.dim:,} are past the limit of 2 GiB")
        most = min(ROWS, max((CELLS if samples is None else samples) // len(self._values), min(samples or 1, 1)))
        self._records = [tuple(rows[place]) for place in some_places(len(rows), most)]
        self.rows = len(self._records)
        numbers = {field: {value: place for place, value in enumerate(known)} for field, known in self._values.items()}
        asked = [(self._fields.index(field), numbers[field]) for field in self._values]
        self.truth = np.array([known[record[place]] for record in self._records for place, known in asked])
        which = "every field" if len(self._values) == len(fields) else ", ".join(self._values)
        self.description = f"recall of {which} in {self.rows:,} of {len(rows):,} records of {len(fields):,} fields"
        self.digest = digest_of(repr((self._machine, self._fields, self._records, self._values)))

    def answers(self, trial: Trial, backend: str, count: int | None = None) -> Iterator[np.ndarray]:
        about = {"dim": self.dim, "seed": self._machine.seed}
        records = self._records[: -(-(count or len(self.truth)) // len(self._values))]
        fields = field_items(self._fields, **about)
        pairs = [
            value_items(column, **about) ^ field
            for column, field in zip(zip(*records, strict=True), fields, strict=True)
        ]
        values = [value_items(known, **about) for known in self._values.values()]
        asked, clean = fields[[self._fields.index(field) for field in self._values]], bundle(pairs)
        with self._open(backend, trial) as core, remembering_draws():
            for faults in trial.faults:
                stored = clean
                if Site.COUNTERS in trial.sites:
                    core.inject(faults, [Site.COUNTERS])
                    stored = core.run(bundle(map(load, pairs)))
                unbound = _unbind(core, stored, asked, faults, trial.sites)
                yield _look_up(core, unbound, values, faults, trial.sites).reshape(-1, 2)[:count]

    def affordable(self, trial: Trial) -> int:
        flipping = 20 if trial.sites & {Site.ITEMS, Site.QUERY} else 1  # an active injector is that much slower
        cycles = self.dim // WIDTH * (flipping * sum(map(len, self._values.values())) + 40 * len(self._fields)) + 1000
        return min(len(self.truth), max(1, REPLAY_CYCLES // cycles) * len(self._values))

    def predicted(self, ber: float, sites: frozenset[Site]) -> float | None:
        if sites & {Site.COUNTERS, Site.DISTANCE}:
            return None
        cosine = member_cosine(len(self._fields)) * (1 - 2 * ber) ** len(sites)
        sizes = Counter(map(len, self._values.values()))
        return sum(count * recall_probability(self.dim, cosine, size) for size, count in sizes.items()) / sizes.total()

    def baseline(self) -> Task:
        return IntegerRecalling(self.truth.reshape(len(self._records), -1))


def _chosen(values: dict[str, list[str]], get: Sequence[str] | None) -> list[str]:
    """By default, the fields that have something to recall, as far as their values can be searched quickly."""
    if get:
        for field in get:
            require_field(field, list(values))
        return list(get)
    chosen, total = list[str](), 0
    for field, known in values.items():
        if len(known) > 1 and len(chosen) < CELLS and (not chosen or total + len(known) <= CANDIDATES):
            chosen, total = [*chosen, field], total + len(known)
    if not chosen:
        raise InputError("every column has only one value, so nothing can be recalled wrongly")
    return chosen


def _unbind(
    core: Backend, records: Vectors, fields: Vectors, faults: Faults | FaultMap, sites: frozenset[Site]
) -> Vectors:
    """Store the records, and read each with each field unbound."""
    page, parts = len(core.free_rows), []
    for start in range(0, len(records), page):
        with core.scope():
            core.inject(faults if isinstance(faults, FaultMap) else None)
            rows = core.store(records[start : start + page])
            core.inject(faults, sites & {Site.MEMORY, Site.INPUT})
            parts.append(core.run(rows[np.arange(len(rows))[:, None]] ^ fields).words)
    return Vectors(np.concatenate(parts), records.dim)


def _look_up(
    core: Backend, unbound: Vectors, values: list[Vectors], faults: Faults | FaultMap, sites: frozenset[Site]
) -> np.ndarray:
    """For each record and field, the nearest value and its distance."""
    struck = [Site.MEMORY if site == Site.ITEMS else site for site in sites & {Site.ITEMS, Site.QUERY, Site.DISTANCE}]
    core.inject(replace(faults, seed=faults.seed ^ OTHER_MEMORY) if isinstance(faults, Faults) else None, struck)
    found = [paged_search(core, known, unbound[:, place], 1) for place, known in enumerate(values)]
    return np.stack([np.concatenate(matches, axis=-1) for matches in found], axis=1)
