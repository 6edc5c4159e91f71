"""Finding a table's header, and naming its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from statistics import median_low

from hyperloom.files.dates import readings
from hyperloom.files.grids import Grid, Row
from hyperloom.model.errors import InputError

_SAMPLE_ROWS = 100
_NUMBER = re.compile(r"[-+]?[$€£]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)? ?[%€]?|[-+]?[iI]nf(?:inity)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"}


def is_missing(cell: str) -> bool:
    """Whether the cell stands for no value, as a spreadsheet's errors such as `#DIV/0!` also do."""
    return cell.lower() in MISSING or (cell.startswith("#") and cell.endswith(("!", "?")))


def find_header(grid: Grid, number: int | None) -> int | None:
    """The header's index in `grid.rows`, or None if there is none. `number` is the user's `--header`."""
    if number == 0:
        return None
    if number is not None:
        if number not in grid.numbers:
            raise InputError(f"--header {number} must be 0 or the number of a {grid.unit} that is not empty")
        return grid.numbers.index(number)

    index = _count_titles(grid)
    first, *below = grid.rows[index : index + _SAMPLE_ROWS]
    is_header = _is_header(first, below)
    # With no header under them, the titles may be short rows of data.
    if is_header is None or (index and not is_header):
        raise InputError(
            f"cannot tell whether {grid.place(index)} is a header; "
            f"use --header {grid.numbers[index]} if it is, or --header 0 if every {grid.unit} is data"
        )
    if not is_header:
        return None
    if rival := _rival_header([first, *below]):
        raise InputError(
            f"the header could be {grid.place(index)} or {grid.place(index + rival)}; "
            f"choose with --header {grid.numbers[index]} or --header {grid.numbers[index + rival]}"
        )
    return index


def field_names(header: dict[int, str]) -> Row:
    """A distinct name for each column, from the header's cells by position.

    All columns that share a name get their number after it, so that the bare name picks none silently.
    """
    left = min(header)
    names = {position - left + 1: name for position, name in header.items()}
    names = {number: name or str(number) for number, name in names.items()}
    while len(uses := Counter(names.values())) < len(names):
        names = {number: f"{name} ({number})" if uses[name] > 1 else name for number, name in names.items()}
    return tuple(names.values())


def _filled(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row) if cell]


def _count_titles(grid: Grid) -> int:
    """How many rows stand above the table: lone cells, and label-value pairs that an empty row sets apart."""
    rows = [_filled(row) for row in grid.rows[:_SAMPLE_ROWS]]
    # The lower half is table even where the titles outnumber the data.
    width = median_low(map(len, rows[len(rows) // 2 :]))
    top = next(index for index, row in enumerate(rows) if len(row) >= min(width, 3))
    gaps = [index for index in range(1, top + 1) if grid.numbers[index] > grid.numbers[index - 1] + 1]
    start = max((gap for gap in gaps if all(row[-1] < rows[top][-1] for row in rows[:gap])), default=0)
    # A lone cell over the last column is the header of a table whose first column has no name.
    while start < top and len(rows[start]) == 1 and rows[start][0] < rows[top][-1]:
        start += 1
    return start


def cell_kind(cell: str) -> str | None:
    if is_missing(cell):
        return None
    return "number" if _NUMBER.fullmatch(cell) else "date" if readings(cell) else "word"


def usual_kind(cells: Sequence[str]) -> str | None:
    kinds = Counter(filter(None, map(cell_kind, cells)))
    return max(kinds, key=kinds.__getitem__, default=None)


def _columns(first: Row, below: list[Row]) -> list[tuple[str, list[str]]]:
    """Each cell of `first` with the cells under it, leaving out repeats of the whole row."""
    columns = zip_longest(first, *(row for row in below if row != first), fillvalue="")
    return [(cell, cells) for cell, *cells in columns]


def _is_header(first: Row, below: list[Row]) -> bool | None:
    """Whether `first` names the columns under it; None if it could as well be data."""
    columns = _columns(first, below)
    values, has_word_over_values = [], False
    for cell, cells in columns:
        kind, usual = cell_kind(cell), usual_kind(cells)
        if kind == "word":
            has_word_over_values |= usual in ("number", "date")
        elif kind and usual in (kind, None):
            values.append((cell, cells))

    if not values:
        recurring = sum(cell in cells for cell, cells in columns if cell)
        return has_word_over_values or 2 * recurring <= len(_filled(first))
    # Numbers can name columns too: years over other numbers, or a count from 0 or 1.
    if all(_YEAR.fullmatch(cell) and not any(map(_YEAR.fullmatch, cells)) for cell, cells in values):
        return True if has_word_over_values or len(values) > 1 else None
    is_count = len(values) > 2 and any(
        all(cell == str(number) for number, (cell, _) in enumerate(values, start)) for start in (0, 1)
    )
    return is_count if is_count == has_word_over_values else None


def _rival_header(rows: list[Row]) -> int | None:
    """The first row that names more columns than `rows[0]`, if it is all words and stands over values."""
    named = len(set(rows[0]) - {""})
    for index, row in enumerate(rows):
        if len(set(row) - {""}) > named:
            is_words = all(cell_kind(cell) == "word" for cell in row if cell)
            kinds = {usual_kind(cells) for cell, cells in _columns(row, rows[index + 1 :]) if cell}
            return index if is_words and kinds & {"number", "date"} else None
    return None
