"""Users' tables, read from CSV, TSV or xlsx as text."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from statistics import mode

from hyperloom.files.delimited import read_delimited, refuse_oversized
from hyperloom.files.grids import Grid, LayoutError
from hyperloom.files.headers import Top, field_names, find_top
from hyperloom.files.limits import MAX_CELLS, MAX_ROWS, require_at_most
from hyperloom.files.opening import ENCODING, naming, read_bytes
from hyperloom.files.spellings import fold, spellings
from hyperloom.model.errors import InputError

_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_MAX_FIELDS_LISTED = 40


@dataclass(frozen=True)
class Table:
    """Distinctly named columns of text. Every row has a cell for each field, "" where it is empty."""

    fields: tuple[str, ...]
    rows: list[tuple[str, ...]]

    @property
    def has_header(self) -> bool:
        return not all(field.isdecimal() for field in self.fields) or self.fields[0] != "1"

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        """So that finding every column of a wide table takes linear time."""
        fields: dict[str, list[str]] = {}
        for field in self.fields:
            fields.setdefault(fold(field), []).append(field)
        return fields

    def field(self, name: str) -> str:
        """The table's own spelling of the field that the user typed as `name`."""
        alike = self._by_folded_name.get(fold(name), [])
        if name in alike:
            return name
        if len(alike) == 1:
            return alike[0]
        numbered = re.compile(re.escape(fold(name)) + r" \(\d+\)")
        alike = alike or [field for field in self.fields if numbered.fullmatch(fold(field))]
        if len(alike) > 1:
            raise InputError(f"field {name!r} is ambiguous; type one of {_listed(alike)}")
        raise InputError(
            f"no field is named {name!r}; the fields are {_listed(list(self.fields))} "
            "(if those are not the column names, see --header and --delimiter)"
        )

    def column(self, field: str) -> list[str]:
        """A field's cells, in table order."""
        position = self.fields.index(self.field(field))
        return [row[position] for row in self.rows]

    def where(self, field: str, value: str) -> tuple[str, list[str]]:
        """A condition for a record store's `query`, in the table's own spellings of what the user typed."""
        name = self.field(field)
        cells = self.column(name)
        try:
            return name, spellings(cells, value) or [value]
        except InputError as error:
            raise InputError(f"in {name!r}, {error}") from None


def read_table(
    path: str | Path,
    *,
    encoding: str = ENCODING,
    delimiter: str | None = None,
    sheet: str | None = None,
    header: int | None = None,
    values: Collection[str] = (),
    max_lines: int = MAX_ROWS,
) -> Table:
    """Read a table, working out the delimiter, sheet and header where they are None.

    `header` is the header's line or row, counted from 1, or 0 if there is none. A first row that holds
    mostly `values` is data. `max_lines` spares a caller that cannot use a longer table the wait for it.
    """
    with naming(path):
        if Path(path).suffix.lower() not in (*_WORKBOOKS, *_OTHER_SPREADSHEETS):
            refuse_oversized(Path(path), encoding, delimiter, min(max_lines, MAX_ROWS))
        grid = _read_grid(Path(path), encoding, delimiter, sheet)
        if not grid.rows:
            raise InputError("the table is empty")
        return _table(grid, find_top(grid, header, values))


def _listed(fields: list[str]) -> str:
    more = len(fields) - _MAX_FIELDS_LISTED
    return ", ".join(map(repr, fields[:_MAX_FIELDS_LISTED])) + (f" and {more:,} more" if more > 0 else "")


def _read_grid(path: Path, encoding: str, delimiter: str | None, sheet: str | None) -> Grid:
    data = read_bytes(path)
    if not data:
        raise InputError("the file is empty")

    suffix = path.suffix.lower()
    if suffix in _OTHER_SPREADSHEETS:
        raise InputError(f"{suffix} files are not read; save the table as xlsx or CSV")
    if suffix in _WORKBOOKS:
        # Imported late, to keep calamine, zip and XML out of every other command's start-up.
        from hyperloom.files.workbooks import read_workbook

        return read_workbook(data, sheet)
    if sheet is not None:
        raise InputError("--sheet applies only to xlsx files")
    return read_delimited(data, encoding, delimiter)


def _table(grid: Grid, top: Top) -> Table:
    start, header = top.start + top.is_header, grid.rows[top.start]
    if not top.is_header:
        header = ("",) * max(len(header), mode(map(len, grid.rows[start:])))
    if start == len(grid.rows):
        raise LayoutError(f"there are no rows under the header on {grid.place(-1)}", "if it is data, use --header 0")
    width = len(header)
    require_at_most(MAX_CELLS, width * (len(grid.rows) - start), "cells")

    rows = grid.rows[start:]
    # A header that ends in a separator must not make room for a row that has one too many.
    named_width = max((position + 1 for position, name in enumerate(header) if name), default=width)
    for index, row in enumerate(rows):
        if len(row) > width and any(row[named_width:]):
            raise LayoutError(
                f"{grid.place(start + index)} has {len(row)} cells where the table has {width}",
                "put quotes around a cell that holds the separator, or correct the layout with --header or --delimiter",
            )
        if len(row) != width:
            rows[index] = row[:width] + ("",) * (width - len(row))

    kept = {position: name for position, name in enumerate(header) if name or any(map(itemgetter(position), rows))}
    if len(kept) < width:
        rows = [tuple(map(row.__getitem__, kept)) for row in rows]
    return Table(field_names(kept), rows)
