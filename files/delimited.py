"""CSV and its relatives: text with one row a line."""

import csv
import io
import re
from collections import Counter

from hyperloom.files.grids import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, Grid, require_at_most
from hyperloom.model.errors import InputError

_DELIMITERS = ",;\t|"
_SAMPLE_CHARACTERS = 200_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*"')
_COMMA_OUTSIDE_NUMBER_OR_PROSE = re.compile(r"(?<!\d),(?! )|,(?![\d ])")


def read_delimited(data: bytes, encoding: str, delimiter: str | None) -> Grid:
    text = decode(data, encoding)
    if hint := _EXCEL_HINT.match(text):
        text = text[hint.end() :]  # its line end stays, so that line numbers hold
        delimiter = delimiter or hint[1]
    delimiter = _named_delimiter(delimiter) if delimiter else _likely_delimiter(text)

    # Counting is far quicker than parsing, so an oversized file is refused first.
    lines = text.count("\n") + (not text.endswith("\n"))
    require_at_most(MAX_ROWS, lines, "lines")
    require_at_most(MAX_CELLS, text.count(delimiter) + lines, "cells")
    return _parse(text, delimiter)


def decode(data: bytes, encoding: str) -> str:
    """The text, with every kind of line end as a line feed."""
    advice = "name its encoding with --encoding, such as cp1252 or utf-16, unless it is a binary file"
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is not a known text encoding") from None
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise InputError(f"line {line} is not {error.encoding} text; {advice}") from None
    except UnicodeError as error:
        raise InputError(f"{error}; {advice}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"line {line} holds a NUL character, which text does not; {advice}")
    return text.removeprefix("\ufeff")


def _named_delimiter(name: str) -> str:
    if name in ("tab", r"\t"):  # a real tab is hard to type in a shell
        return "\t"
    if len(name) != 1 or name in '"\r\n':
        raise InputError(f"--delimiter must be 'tab' or one character other than a quote, not {name!r}")
    return name


def _likely_delimiter(text: str) -> str:
    """The delimiter that splits the most lines, and then splits them most evenly."""
    sample = _QUOTED.sub("", text[:_SAMPLE_CHARACTERS])
    lines = sample.split("\n")
    if len(text) > _SAMPLE_CHARACTERS and len(lines) > 1:
        lines.pop()  # cut short

    def score(delimiter: str) -> tuple[int, int]:
        widths = Counter(line.count(delimiter) for line in lines if delimiter in line)
        return widths.total(), max(widths.values(), default=0)

    scores = {delimiter: score(delimiter) for delimiter in _DELIMITERS}
    best = [delimiter for delimiter in scores if scores[delimiter] == max(scores.values()) > (0, 0)]
    if len(best) > 1 and "," in best and not _COMMA_OUTSIDE_NUMBER_OR_PROSE.search("\n".join(lines)):
        best.remove(",")
    if len(best) > 1:
        raise InputError(f"cells could be separated by {best[0]!r} or {best[1]!r}; choose with --delimiter")
    return best[0] if best else ","


def _parse(text: str, delimiter: str) -> Grid:
    grid = Grid([], [], "line")
    # Without `strict`, a stray quote would swallow the rows after it.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS:
                raise InputError(f"line {line} has {len(cells):,} columns, over the limit of {MAX_COLUMNS:,}")
            if any(row := tuple(map(str.strip, cells))):
                grid.rows.append(row)
                grid.numbers.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"an unclosed quote or a cell over the limit of {csv.field_size_limit():,} characters"
        else:
            cause = 'an unclosed quote or text after a closing quote; inside quotes, write " as ""'
        raise InputError(f"line {line} has {cause}") from None
    return grid
