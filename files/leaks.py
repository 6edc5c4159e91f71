"""Columns that say where a row stands in its table, which would give away the labels of a sorted one."""

import re
from itertools import groupby

import numpy as np

from hyperloom.files.cells import is_missing
from hyperloom.files.dates import readings

_IDENTIFIERS = {"id", "uuid", "rowid", "rownames", "unnamed"}
_COUNTS = {"index", "idx", "row", "no", "nr", "num", "number", "n", "#", "sample", "serial", "record", "obs", "case"}
_MOMENTS = {"timestamp", "datetime", "date", "datum", "fecha"}
_SPANS = {"to", "since", "until", "days"}  # `sales to date` is no date
_CLOCKS = {"time", "t", "ts", "epoch", "s", "sec", "secs", "seconds", "ms", "millis", "us", "frame", "step", "tick"}
_CLOCKS |= {"elapsed", "uptime", "day", "zeit", "temps", "tiempo"}
_TIME = re.compile(r"(?:\d+[-/.]\w+[-/.]\d+[t ]?)?(?:\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[-+][\d:]+)?)?")
_PART_OF_A_MOMENT = re.compile(r"^(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])$|\d:\d\d:\d\d")
_FEWEST_ROWS = 8  # for order to be more than chance
_UNIX_TIMES = (6e8, 2.2e9)
_SPREADSHEET_DAYS = (32_000, 55_000)  # about 1988 to 2050


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _names_a_moment(words: list[str]) -> bool:
    return bool(_MOMENTS & set(words)) and not _SPANS & set(words)


def _are_identifiers(words: list[str], values: list[str] | list[float]) -> bool:
    """Whether a column that is named as identifiers seldom repeats, or has each value in one block of rows."""
    last = [word for word in words if word not in ("no", "nr", "num", "number")][-1:]
    if not _IDENTIFIERS & set(last):
        return False
    distinct, blocks = len(set(values)), sum(1 for _ in groupby(values))
    return distinct > len(values) / 2 or distinct == blocks >= _FEWEST_ROWS


def leak_in_text(name: str, cells: list[str]) -> str | None:
    """Why a column that is not numbers should be left out, if it should."""
    some = [cell for cell in cells[:: len(cells) // 200 + 1] if not is_missing(cell)]
    words = _words(name)
    sign = re.compile(r"\d") if _names_a_moment(words) else _PART_OF_A_MOMENT
    moments = [cell for cell in some if readings(cell) or _TIME.fullmatch(cell.lower()) or sign.search(cell)]
    if len(moments) > 0.9 * len(some):
        return "dates or times"
    return "identifiers" if _are_identifiers(words, cells) else None


def leak_in_numbers(name: str, values: np.ndarray) -> str | None:
    words, known = _words(name), values[np.abs(values) < 1e150]
    if len(known) < 2:
        return None
    steps, distinct = np.diff(known), np.unique(known)
    is_whole, is_unique = bool((known == known.round()).all()), len(distinct) > 0.9 * len(known)
    if _are_identifiers(words, known.tolist()):
        return "identifiers"
    if _names_a_moment(words):
        return "dates or times"
    if len(known) < _FEWEST_ROWS:
        return None
    rising = np.mean(steps >= 0) >= 0.95 or np.mean(steps <= 0) >= 0.95
    is_unix = any(
        _UNIX_TIMES[0] < distinct[0] / unit < distinct[-1] / unit < _UNIX_TIMES[1] for unit in (1, 1e3, 1e6, 1e9)
    )
    # Sums of money reach such sizes too, but do not lie so close together.
    is_unix = is_unix and (rising or (is_unique and distinct[-1] < 1.5 * distinct[0]))
    is_unnamed = name.isdecimal() or words == ["unnamed"]
    is_serial = is_unnamed and _SPREADSHEET_DAYS[0] < distinct[0] < distinct[-1] < _SPREADSHEET_DAYS[1]
    if is_unix or (rising and (is_serial or (_CLOCKS & set(words) and len(distinct) >= _FEWEST_ROWS))):
        return "dates or times"
    # A table's first column is seldom a long measurement, and those, like prices, tend to end in 0.
    is_long = np.median(known) >= 1e5 and np.mean(known % 10 == 0) < 0.5
    if is_whole and is_unique and ((is_unnamed and rising) or (name == "1" and is_long)):
        return "identifiers"
    # A measurement that the table is sorted by also rises, but with repeats or in uneven steps.
    usual = np.median(steps)
    is_even = usual != 0 and np.mean(np.abs(steps - usual) <= abs(usual) / 5) >= 0.9
    is_strict = len(known) >= 20 and bool((steps > 0).all() or (steps < 0).all())
    is_shuffled = len(distinct) == len(known) >= 20 and distinct[-1] - distinct[0] < 1.1 * len(known)
    if is_even or (is_whole and (is_strict or is_shuffled or (is_unique and bool(words) and set(words) <= _COUNTS))):
        return "row numbers" if is_whole else "times"
    return None
