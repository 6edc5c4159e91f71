"""Rows under a header that are no samples: units at the top, totals at the bottom and the header again."""

import logging
import re
from collections.abc import Iterator

from hyperloom.files.cells import cell_kind, usual_kind
from hyperloom.files.grids import Row
from hyperloom.files.tables import Table

log = logging.getLogger(__name__)

SUMMARY = re.compile(r"(?:(?:grand )?totals?|sum|summe|gesamt|mean|average|\u5408\u8a08|\u5408\u8ba1):?", re.IGNORECASE)
_MOST_SUMMARIES = 3
_FEWEST_ROWS = 8  # for a word that comes only once to stand out


def sample_rows(table: Table) -> list[int]:
    """The positions of the rows that are samples."""
    header = table.fields if table.has_header else None
    places = [place for place, row in enumerate(table.rows) if row != header]
    rows = [table.rows[place] for place in places]
    if header and _is_units(rows):
        log.warning("Data row %d holds units, and is left out.", places.pop(0) + 1)
    for word in _summaries(rows):
        log.warning("Data row %d, %r, sums up the others, and is left out.", places.pop() + 1, word)
    return places


def _is_units(rows: list[Row]) -> bool:
    """Whether the first row has no values, but words over columns of numbers. One such word may be a slip."""
    if len(rows) > 1 and set(rows[0]) <= {"", "-"} and len(rows[0]) > 1:  # nothing here has a unit
        return True
    columns = [(cell_kind(cell), usual_kind(below)) for cell, *below in zip(*rows[:100], strict=True)]
    return columns.count(("word", "number")) > 1 and all(kind in ("word", None) for kind, _ in columns)


def _summaries(rows: list[Row]) -> Iterator[str]:
    """From the last row up, while it lasts: a row's only word, if that is such as `Total` and new to its column."""
    for last in range(len(rows) - 1, max(len(rows) - 1 - _MOST_SUMMARIES, _FEWEST_ROWS - 1), -1):
        words = [(place, cell) for place, cell in enumerate(rows[last]) if cell_kind(cell) == "word"]
        if len(words) != 1 or not SUMMARY.fullmatch(word := words[0][1]):
            return
        if any(row[words[0][0]] == word for row in rows[:last]):
            return
        yield word
