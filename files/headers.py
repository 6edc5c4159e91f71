"""Finding a table's header, and naming its columns."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import zip_longest
from statistics import median_low
from typing import NamedTuple

from hyperloom.files.cells import cell_kind, usual_kind
from hyperloom.files.grids import Grid, LayoutError, Row
from hyperloom.files.spellings import fold
from hyperloom.model.errors import InputError

_SENTENCE_WORDS = 4
_SAMPLE_ROWS = 100
_YEAR = re.compile(r"(?:19|20)\d\d")
# A column that is named so is not a row of data, whatever the other columns look like.
_USUAL_NAMES = {"name", "id", "text", "label", "class", "type", "category", "title", "description", "key", "value"}


class Top(NamedTuple):
    """Where a table starts among a grid's rows, and whether that row is its header."""

    start: int
    is_header: bool


def find_top(grid: Grid, number: int | None, values: Collection[str] = ()) -> Top:
    """`number` is the user's `--header`. `values` are words that are known to be data, and no column's name."""
    if number == 0:
        return Top(0, False)
    if number is not None:
        if number not in grid.numbers:
            raise InputError(f"--header {number} must be 0 or the number of a {grid.unit} that is not empty")
        return Top(grid.numbers.index(number), True)

    index = _count_titles(grid)
    first, *below = grid.rows[index : index + _SAMPLE_ROWS]
    is_header = not _holds_values(first, values) and _is_header(first, below)
    # With no header under them, titles that nothing sets apart may be short rows of data.
    if is_header is None or (index and not is_header and not _are_set_apart(grid, index)):
        raise LayoutError(
            f"cannot tell whether {grid.place(index)} is a header",
            f"use --header {grid.numbers[index]} if it is, or --header 0 if every {grid.unit} is data",
        )
    if not is_header or not (rival := _rival_header([first, *below])):
        return Top(index, is_header)
    if rival == 1 and 2 * _count_names(first) <= _count_names(below[0]):  # names of groups of columns
        return Top(index + 1, True)
    raise LayoutError(
        f"the header could be {grid.place(index)} or {grid.place(index + rival)}",
        f"choose with --header {grid.numbers[index]} or --header {grid.numbers[index + rival]}",
    )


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


def _are_set_apart(grid: Grid, titles: int) -> bool:
    """By an empty row where the table has none at its top, or as comments."""
    above, first, *second = grid.numbers[titles - 1 : titles + 2]
    return (first > above + 1 and second == [first + 1]) or all(row[0].startswith("#") for row in grid.rows[:titles])


def _count_names(row: Row) -> int:
    return len(set(row) - {""})


def _holds_values(row: Row, values: Collection[str]) -> bool:
    words, known = [fold(cell) for cell in row if cell_kind(cell) == "word"], set(map(fold, values))
    return 0 < len(words) <= 2 * sum(word in known for word in words)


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
        return has_word_over_values or not _recurs([(cell, cells) for cell, cells in columns if cell])
    # Numbers can name columns too: years over other numbers, or a count from 0 or 1.
    if all(_YEAR.fullmatch(cell) and not any(map(_YEAR.fullmatch, cells)) for cell, cells in values):
        return True if has_word_over_values or len(values) > 1 else None
    is_count = len(values) > 2 and any(
        all(cell == str(number) for number, (cell, _) in enumerate(values, start)) for start in (0, 1)
    )
    return is_count if is_count == has_word_over_values else None


def _recurs(columns: list[tuple[str, list[str]]]) -> bool:
    """Whether a row of words comes again in most of its columns, or in all of those whose words repeat.

    One such column counts only beside a sentence, since a label is often named after one of its classes.
    """
    below = [(cell, {*map(fold, cells)} - {""}, len(cells)) for cell, cells in columns]
    if 2 * sum(fold(cell) in words for cell, words, _ in below) > len(columns):
        return True
    repeating = [fold(cell) in words for cell, words, count in below if 1 < len(words) <= count / 2]
    is_telling = len(repeating) + any(len(cell.split()) >= _SENTENCE_WORDS for cell, _ in columns) > 1
    return is_telling and all(repeating) and not any(fold(cell) in _USUAL_NAMES for cell, _ in columns)


def _rival_header(rows: list[Row]) -> int | None:
    """The first row that names more columns than `rows[0]`, if it is all words and stands over values."""
    for index, row in enumerate(rows):
        if _count_names(row) > _count_names(rows[0]):
            is_words = all(cell_kind(cell) == "word" for cell in row if cell)
            kinds = {usual_kind(cells) for cell, cells in _columns(row, rows[index + 1 :]) if cell}
            return index if is_words and kinds & {"number", "date"} else None
    return None
