"""What kind of thing a cell's text is."""

import re
from collections import Counter
from collections.abc import Sequence

from hyperloom.files.dates import readings

_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_NUMBER = re.compile(r"[-+\u2212]?[$€£]?[.,]?\d[\d.,\uff0e\u00a0\u202f]*(?:[eE][-+]?\d+)? ?[%€]?|[-+]?[iI]nf(?:inity)?")


def is_missing(cell: str) -> bool:
    """Whether the cell stands for no value, as a spreadsheet's errors such as `#DIV/0!` also do."""
    return cell.lower() in _MISSING or (cell.startswith("#") and cell.endswith(("!", "?")))


def cell_kind(cell: str) -> str | None:
    if is_missing(cell):
        return None
    return "number" if _NUMBER.fullmatch(cell) else "date" if readings(cell) else "word"


def usual_kind(cells: Sequence[str]) -> str | None:
    kinds = Counter(filter(None, map(cell_kind, cells)))
    return max(kinds, key=kinds.__getitem__, default=None)
