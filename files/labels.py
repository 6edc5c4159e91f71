"""Labels and categories: which spellings are one name, and which mean that there is none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import median_low

from hyperloom.files.cells import is_missing
from hyperloom.files.spellings import fold

_WHOLE_WITH_ZEROS = re.compile(r"(-?\d+)[.,]0{1,2}")
_TRUTHS = {"false": "0", "true": "1"}
_WHOLE = re.compile(r"0|-?[1-9]\d*")
_CODE = re.compile("[A-Z]{2,4}")


def _key(cell: str) -> str:
    """What spellings of one name share. Single letters keep their case: `a` and `A` may differ."""
    if whole := _WHOLE_WITH_ZEROS.fullmatch(cell):
        return whole[1]
    cell = cell.removesuffix(".") if cell[-2:-1].isalnum() else cell
    key = cell if len(cell) == 1 else fold(unicodedata.normalize("NFKC", cell))
    return _TRUTHS.get(key, key)


def commonest_spellings(cells: Sequence[str]) -> dict[str, str]:
    """The commonest spelling of each name, the commonest first, by a key that sorts them."""
    spellings: dict[str, str] = {}
    for cell, _ in sorted(Counter(cells).items(), key=lambda item: (-item[1], _key(item[0]), item[0])):
        spellings.setdefault(_key(cell), cell)
    return spellings


def respelled(cells: Sequence[str], known: Sequence[str] = ()) -> list[str]:
    """`cells` with one spelling of each name: the known one, or else the commonest."""
    spellings = commonest_spellings(cells) | {_key(name): name for name in known}
    chosen = {cell: spellings[_key(cell)] for cell in set(cells)} | {name: name for name in known}
    return [chosen[cell] for cell in cells]


def blanked(labels: list[str], known: Sequence[str] = ()) -> list[str]:
    """`labels` with "" where one is missing. `-` and `none` are common names of classes."""
    missing = {cell for cell in set(labels) - set(known) if is_missing(cell) and cell.lower() not in ("-", "none")}
    return ["" if cell in missing else cell for cell in labels]


def is_na_a_class(labels: list[str], is_log: bool) -> bool:
    """R writes `NA` for no value, but it is also North America, Namibia and sodium."""
    others = {cell: count for cell, count in Counter(labels).items() if not is_missing(cell)}
    if all(_WHOLE.fullmatch(_key(cell)) for cell in others):
        return False
    is_common = 2 * labels.count("NA") >= median_low(others.values())
    return any(map(_CODE.fullmatch, others)) or (is_common and not is_log)  # most of a log may lack labels
