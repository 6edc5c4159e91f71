"""Lists of a memory's faulty cells, as measured on one chip or several, at one voltage or several."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hyperloom.files.measurements import VOLTS, Measurements
from hyperloom.files.opening import naming
from hyperloom.files.spellings import fold
from hyperloom.model import FaultMap, InputError
from hyperloom.model.vectors import Integers

_STUCK = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "sa0": 0, "sa1": 1, "": -1, "flip": -1}
_GROUPED = re.compile(r"\d{1,3}|[1-9]\d{0,2}(?:[.,]\d{3}){1,3}")
MAX_PLACE = 1 << 48


@dataclass(frozen=True, eq=False)
class MeasuredFaults:
    """An entry for each faulty cell. Without `rows`, `bits` count through vectors that lie end to end.

    `stuck` is 0, 1, or -1 for a cell that inverts. `chips` are numbered from 0.
    """

    rows: Integers | None
    bits: Integers
    stuck: Integers
    volts: np.ndarray | None
    chips: Integers
    source: str = "the user's map"

    def of(self, chip: int, volts: float | None, rows: int, dim: int) -> FaultMap:
        """One chip's faults in a memory of this size. A cell that fails at one voltage fails at every lower one."""
        row, bit = np.divmod(self.bits, dim) if self.rows is None else (self.rows, self.bits)
        chosen = (self.chips == chip) & (row < rows) & (bit < dim)
        if self.volts is not None:
            chosen &= self.volts >= volts
        _, firsts = np.unique(row[chosen] * dim + bit[chosen], return_index=True)
        return FaultMap(*(each[chosen][firsts] for each in (row, bit, self.stuck)))


def read_fault_map(path: str | Path, *, decimal: str | None = None, **layout: Any) -> MeasuredFaults:
    """A table with `row` and `bit`, or `offset`; and perhaps `stuck`, `volts` and `chip`."""
    columns = Measurements(path, decimal, layout)
    with naming(path):
        table = columns.table
        stuck, chip = columns.find("stuck value", "stuck|value"), columns.find("chip", "chip|die|board|device")
        volts, offset = columns.find("voltage", VOLTS), columns.find("offset", "offset")
        row, bit = columns.find("row", "row"), columns.find("bit", "bit|col(umn)?")
        if not table.has_header and len(table.fields) in (2, 3):
            row, bit, stuck = (*table.fields, None)[:3]
        place = bit or offset
        if place is None or (bit and not row) or (bit and offset):
            raise InputError(
                f"a map needs columns named row and bit, or one named offset, not {', '.join(table.fields[:10])}"
            )

        voltages = columns.volts(volts) if volts else None
        values = np.full(len(table.rows), -1)
        if stuck:
            values = np.array([_STUCK.get(fold(cell).replace(",", "."), 2) for cell in table.column(stuck)])
            columns.require(stuck, values < 2, "a cell is stuck at 0 or 1; leave this empty for one that inverts")
        names = [fold(cell) for cell in table.column(chip)] if chip else [""] * len(table.rows)
        chips = np.unique(names, return_inverse=True)[1]
        rows = _places(columns, row) if row else None
        return MeasuredFaults(rows, _places(columns, place), values, voltages, chips, Path(path).name)


def _places(columns: Measurements, field: str) -> Integers:
    cells = columns.table.column(field)
    if all(re.fullmatch("0|0[xX][0-9a-fA-F]{1,12}", cell) for cell in cells):  # printf's %#x gives a bare 0
        return np.array([int(cell, 16) for cell in cells])
    # A place is whole, so the mark in 1,700 separates thousands, unless every cell ends as 5.000 does.
    if all(map(_GROUPED.fullmatch, cells)) and not all(cell.endswith((".000", ",000")) for cell in cells):
        return np.array([int(re.sub("[.,]", "", cell)) for cell in cells])
    values = columns.numbers(field)
    columns.require(field, (values >= 0) & (values < MAX_PLACE) & (values % 1 == 0), "it must be a whole number from 0")
    return values.astype(np.int64)
