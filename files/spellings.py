"""Which cells of a column a typed value means, and which it nearly means."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal, InvalidOperation
from os.path import commonprefix

from hyperloom.files.dates import ORDERS, readings
from hyperloom.files.numbers import MAYBE_THOUSANDS
from hyperloom.model.errors import InputError

_MAX_HINTS = 5
_SHORTEST_TYPO = 4  # any shorter text is one slip away from too much
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)

_DECIMAL = re.compile(r"[-+]?\d*([.,])\d+(?:e[-+]?\d+)?(?: ?%)?")
_SURELY_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}[.,][\d.,]+")
_OTHER_MARK = str.maketrans(".,", ",.")
_UNIT = re.compile(r"^[$€£¥] ?|(?<=\d) ?(?:[%$€£¥]|[a-z]{1,3})$")
_UNGROUPED = re.compile(r"(-?[1-9]\d{3,20})(?:[.,](\d+))?")

# What word processors and web pages put in place of the keys that were pressed.
_AS_TYPED = {"\u00a0": " ", "\u202f": " ", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
_AS_TYPED |= {"\u2011": "-", "\u2013": "-", "\u2014": "-"}
_NARROWED = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}


def _as_typed(text: str) -> str:
    """In Unicode's composed form, with plain spaces, quotes and dashes."""
    text = unicodedata.normalize("NFC", text)
    for fancy, plain in _AS_TYPED.items():
        text = text.replace(fancy, plain)
    return text


def fold(text: str) -> str:
    """`text` without what readers overlook: case, width, spacing, the shape of quotes and Unicode normal form."""
    return _tidy(text).casefold()


def spellings(cells: Iterable[str], typed: str) -> list[str]:
    """The distinct texts among `cells` that `typed` means, in column order.

    Raises `InputError` if that depends on how an ambiguous date or number is read.
    """
    column = {cell: fold(cell) for cell in dict.fromkeys(cells)}
    texts, wanted = set(column.values()), fold(typed)
    meant = {wanted} | _same_number(texts, wanted) | _same_but_grouped(texts, wanted) | _same_date(texts, wanted)
    found = [cell for cell, text in column.items() if text in meant]
    # Identifiers can be case-sensitive, so the case as typed shuts out the others.
    if exact := {cell for cell in found if _tidy(cell) == _tidy(typed)}:
        return [cell for cell in found if cell in exact or column[cell] != wanted]
    return found


def near_misses(cells: Iterable[str], typed: str) -> list[str]:
    """A few texts among `cells` that `typed` does not mean but may have been meant to, likeliest first."""
    distinct = dict.fromkeys(cells)
    matched: set[str] = set()
    with suppress(InputError):
        matched.update(spellings(distinct, typed))
    others = {cell: _bare(cell) for cell in distinct if cell and cell not in matched}

    wanted = _bare(typed)
    hints = [cell for cell, text in others.items() if text.rstrip(".") == wanted.rstrip(".")]
    if numbers := _numbers(wanted):
        hints += [cell for cell, text in others.items() if numbers & _numbers(_UNIT.sub("", text))]
    elif moments := readings(wanted):
        digits = {form for moment in moments.values() for form in _doubtful_date_forms(moment)}
        hints += [cell for cell, text in others.items() if _digit_groups(text)[:3] in digits]
    elif not matched and len(wanted) >= _SHORTEST_TYPO:
        hints += [cell for cell, text in others.items() if _one_slip_apart(text, wanted)]
        hints += [cell for cell, text in others.items() if wanted in text]
    return list(dict.fromkeys(hints))[:_MAX_HINTS]


def _tidy(text: str) -> str:
    return " ".join((text if text.isascii() else _as_typed(text).translate(_NARROWED)).split())


def _same_but_grouped(texts: set[str], typed: str) -> set[str]:
    """`typed` with marks between its thousands, unless one may be a decimal mark."""
    if not (number := _UNGROUPED.fullmatch(typed)):
        return set()
    endings = [mark + number[2] for mark in ".,"] if number[2] else [""]
    forms = {f"{int(number[1]):,}".replace(",", gap) + end for gap in ",. '" for end in endings if gap != end[:1]}
    return {
        form
        for form in forms & texts
        if not MAYBE_THOUSANDS.fullmatch(form) or form[-4] in _marks(_SURELY_THOUSANDS, texts)
    }


def _same_number(texts: set[str], typed: str) -> set[str]:
    """`typed` with the other decimal mark, unless either mark may separate thousands."""
    other = typed.translate(_OTHER_MARK)
    if other not in texts or not (number := _DECIMAL.fullmatch(other)):
        return set()
    if not MAYBE_THOUSANDS.fullmatch(other):
        return {other}
    mark = number[1]
    if typed in texts or mark in _marks(_SURELY_THOUSANDS, texts):
        return set()
    decimal_marks = _marks(_DECIMAL, (text for text in texts if not MAYBE_THOUSANDS.fullmatch(text)))
    if mark in decimal_marks and other.replace(mark, "") not in texts:
        return {other}
    raise InputError(
        f"{typed!r} may or may not mean {other!r}, as either mark could separate thousands; "
        "type the number as the table spells it"
    )


def _marks(pattern: re.Pattern[str], texts: Iterable[str]) -> set[str]:
    return {number[1] for number in map(pattern.fullmatch, texts) if number}


def _same_date(texts: set[str], typed: str) -> set[str]:
    """The texts that name the same moment as `typed`, whichever order the column may be in."""
    if not (wanted := readings(typed)):
        return set()
    dates = {text: moments for text in texts if (moments := readings(text))}
    orders = [order for order in ORDERS if all(order in moments for moments in dates.values())] or ORDERS

    def read(moments: dict[str, datetime], order: str) -> datetime:
        return moments.get(order) or next(iter(moments.values()))

    matches = [{text for text in dates if read(dates[text], order) == read(wanted, order)} for order in orders]
    certain = set.intersection(*matches)
    if (doubtful := set.union(*matches) - certain) and typed not in texts:
        raise InputError(
            f"{typed!r} may or may not mean {min(doubtful)!r}, as the column does not settle whether the day "
            "or the month comes first; type the date as the table spells it"
        )
    return certain


def _bare(text: str) -> str:
    """`fold`, and also without accents or invisible characters."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Cf"))
    return fold(text)


def _numbers(text: str) -> set[Decimal]:
    """The values of `text` with its commas as decimal marks and as thousands separators."""
    values = set()
    for spelling in {text.replace(",", "."), text.replace(",", "")}:
        with suppress(InvalidOperation):
            if (value := Decimal(spelling)).is_finite():
                values.add(value)
    return values


def _digit_groups(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", text)))


def _doubtful_date_forms(moment: datetime) -> list[tuple[int, ...]]:
    """The digit groups of a day in any order, with a short year, or as a spreadsheet's serial number."""
    year, month, day = moment.year, moment.month, moment.day
    year_last = [(*pair, end) for pair in ((day, month), (month, day)) for end in (year, year % 100)]
    return [(year, month, day), *year_last, ((moment - _SPREADSHEET_EPOCH).days,)]


def _one_slip_apart(a: str, b: str) -> bool:
    """Whether one character is wrong, missing or extra, or two neighbours are swapped."""
    if abs(len(a) - len(b)) > 1:
        return False
    same = len(commonprefix((a, b)))  # noqa: RUF071 (these are not paths)
    a, b = a[same:], b[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:]
