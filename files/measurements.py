"""Tables of measurements, whose columns are known by their names and may state a unit."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from hyperloom.files.grids import LayoutError
from hyperloom.files.margins import SUMMARY
from hyperloom.files.numbers import column_mark, decimal_marks, parse_numbers
from hyperloom.files.spellings import fold
from hyperloom.files.tables import Table, read_table
from hyperloom.model.errors import InputError

VOLTS = r"m?v|volts?|voltage|v(dd|cc)\w*|supply"
MAX_VOLTS = 20
_UNITS = {"mv": 1e-3, "v": 1.0, "%": 1e-2, "percent": 1e-2, "ppm": 1e-6}
_CELL_UNIT = re.compile(r"(.*?\d)\s*+(mv|v|ppm)", re.I)


class Measurements:
    """`decimal` is the decimal mark, where the cells do not prove it. `layout` is `read_table`'s options."""

    def __init__(self, path: str | Path, decimal: str | None, layout: dict[str, Any]) -> None:
        try:
            table = read_table(path, **layout)
        except LayoutError as error:
            advice = "save it as a CSV table of its own, with the columns' names in the first line and values below"
            raise InputError(f"{path}: {error.cause}; {advice}") from None
        table = _without_margins(table)
        self.table, self._decimal = table, decimal
        self._marks = decimal_marks(_split_unit(cell)[0] for row in table.rows[:1000] for cell in row)
        self._unclaimed = list(table.fields)

    def find(self, what: str, pattern: str) -> str | None:
        """Claim the column with a word in its name that matches `pattern`, if there is one."""
        fields = [field for field in self._unclaimed if any(re.fullmatch(pattern, word) for word in _words(field))]
        if len(fields) > 1:
            raise InputError(f"both {fields[0]!r} and {fields[1]!r} could be the {what}: remove or rename one")
        self._unclaimed = [field for field in self._unclaimed if field not in fields]
        return next(iter(fields), None)

    def numbers(self, field: str) -> np.ndarray:
        """In base units, with NaN where a cell is empty."""
        cells = self.table.column(field)
        texts, units = map(list, zip(*map(_split_unit, cells), strict=True))
        values, strangers = parse_numbers(texts, self._decimal or column_mark(texts, self._marks))
        if strangers or np.isinf(values).any():
            place = strangers[0] if strangers else np.isinf(values).argmax()
            raise InputError(f"{field!r} has {cells[place]!r} in data row {place + 1:,}, which is not a number")
        of_column = next((_UNITS[word] for word in _words(field) if word in _UNITS), 1.0)
        scales = [
            1.0 if text.endswith("%") else _UNITS.get(unit, of_column) for text, unit in zip(texts, units, strict=True)
        ]
        return values / np.round(1 / np.array(scales))  # dividing keeps 570 mV equal to 0.57 V

    def volts(self, field: str) -> np.ndarray:
        values = self.numbers(field)
        rule = f"volts must be above 0 and at most {MAX_VOLTS}; for millivolts, put mV in the header"
        self.require(field, ~np.isnan(values), "every row needs a voltage")
        self.require(field, (values > 0) & (values <= MAX_VOLTS), rule)
        return values

    def require(self, field: str, is_good: np.ndarray, rule: str) -> None:
        if not is_good.all():
            place = int(is_good.argmin())
            raise InputError(f"{field!r} has {self.table.column(field)[place]!r} in data row {place + 1:,}: {rule}")


def _without_margins(table: Table) -> Table:
    """A row of units joins the names. Totals go, and so does the header where logs were joined."""
    fields, rows = table.fields, [row for row in table.rows if row != table.fields or not table.has_header]
    if len(rows) > 1 and not re.search(r"\d", "".join(rows[0])):
        fields, rows = tuple(map(" ".join, zip(fields, rows[0], strict=True))), rows[1:]
    if len(rows) > 1 and any(map(SUMMARY.fullmatch, rows[-1])):
        rows.pop()
    return Table(fields, rows or table.rows)


def _words(field: str) -> list[str]:
    return re.findall(r"[a-z]+|%", fold(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", field)))


def _split_unit(cell: str) -> tuple[str, str]:
    match = _CELL_UNIT.fullmatch(cell) if cell[-1:].isalpha() else None
    return (match[1], match[2].lower()) if match else (cell, "")
