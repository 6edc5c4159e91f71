"""A table's numbers, as people write them."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from hyperloom.files.cells import is_missing
from hyperloom.model.errors import InputError

_DECORATION = str.maketrans({"\u2212": "-", "\uff0e": ".", "_": "!"} | dict.fromkeys(" \u00a0\u202f'\u2019$€£¥₹"))
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:\{0}\d{{3}})+"
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}%?")
# For each decimal mark: a number that has it, or the other mark between thousands, or both.
_FORMS = {
    mark: re.compile(rf"(?:{_GROUPED.format(other)}|[-+]?\d*)(?:\{mark}\d*)?(?:[eE][-+]?\d+)?%?")
    for mark, other in (".,", ",.")
}


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove. `1,234` proves neither."""
    marks = set()
    for text in (cell.translate(_DECORATION) for cell in cells if "," in cell or "." in cell):
        if len(fitting := [mark for mark, form in _FORMS.items() if form.fullmatch(text)]) == 1:
            marks.add(fitting[0])
    return marks


def column_mark(cells: list[str], of_table: set[str]) -> str:
    """A column's decimal mark: the one that it proves, or else the one that the rest of the table does."""
    if "," not in "".join(cells) and of_table != {","}:
        return "."
    own = decimal_marks(cells)
    marks = own if len(own) == 1 else of_table
    doubtful = next((cell for cell in cells if MAYBE_THOUSANDS.fullmatch(cell.translate(_DECORATION))), None)
    if len(marks) == 1 and len(own) < 2:
        return next(iter(marks))
    if doubtful is not None:
        raise InputError(f"the mark in {doubtful!r} could be decimal or separate thousands: give --decimal . or ,")
    return ""  # each cell has only one reading


def parse_numbers(cells: list[str], mark: str) -> tuple[np.ndarray, list[int]]:
    """The values, with NaN where one is missing or is no number, and the positions of the latter."""
    if mark == "." and "_" not in "".join(cells):
        with suppress(ValueError):
            return np.fromiter(map(float, cells), float, len(cells)), []
    values = {cell: _number(cell, mark) for cell in set(cells)}
    strangers = [place for place, cell in enumerate(cells) if values[cell] is None]
    return np.array([values[cell] for cell in cells], float), strangers


def _number(cell: str, mark: str) -> float | None:
    if is_missing(cell):
        return math.nan
    text = cell.translate(_DECORATION)
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    for each in mark or _FORMS:
        if _FORMS[each].fullmatch(text) or text.lstrip("+-").lower() in ("inf", "infinity"):
            plain = text.removesuffix("%").replace("." if each == "," else ",", "").replace(",", ".")
            with suppress(ValueError):
                return float(plain) / (100 if text.endswith("%") else 1)
    return None
