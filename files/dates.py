"""Dates as people write them."""

import re
from contextlib import suppress
from datetime import datetime, time

ORDERS = ("day first", "month first")

# Not `calendar.month_name`: what matches must not depend on the locale.
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (str(number), f"{number:02}", name[:3], name[:4], name)
}
_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_GAP = r"(?:[-/ ]|[.,] ?)"
_DATE = re.compile(rf"{_PART}{_GAP}{_PART}{_GAP}(\d{{1,4}})(?:[t ](\d\d?:\d\d(?::\d\d(?:\.\d+)?)?))?")


def readings(text: str) -> dict[str, datetime]:
    """The moment that `text` names under each of `ORDERS` that fits it; empty if it is not a date.

    A spelling that does not depend on the order, such as 2024-01-31 or 31 Jan 2024, fits both.
    """
    if not (parts := _DATE.fullmatch(text.lower())):
        return {}
    first, second, third, clock = parts.groups("0:00")
    if len(first) == 4 and first.isdigit():
        candidates = [(first, second, third)] * 2
    elif len(third) != 4:
        return {}  # the century is unknown, and 1.2.10 may be a version
    elif first.isalpha():
        candidates = [(third, first, second)] * 2
    elif second.isalpha():
        candidates = [(third, second, first)] * 2
    else:
        candidates = [(third, second, first), (third, first, second)]

    moments = {}
    for order, (year, month, day) in zip(ORDERS, candidates, strict=True):
        with suppress(KeyError, ValueError):
            time_of_day = time.fromisoformat("0" + clock if clock[1] == ":" else clock)
            moments[order] = datetime.combine(datetime(int(year), _MONTHS[month], int(day)), time_of_day)
    return moments
