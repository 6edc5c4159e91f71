"""CSV and its relatives: text with one row a line."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterator

from hyperloom.files.cells import cell_kind
from hyperloom.files.grids import Grid, LayoutError
from hyperloom.files.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, require_at_most
from hyperloom.files.opening import decode
from hyperloom.model.errors import InputError

_DELIMITERS = ",;\t|"
_SAMPLE_CHARACTERS = 200_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
_FENCE = re.compile(r"\s*```\w*$", re.MULTILINE)
_COMMENTS = re.compile(r"(?:\s*+#(.*+))++")
_LINE = re.compile(r".*\n|.+")
_QUOTED = re.compile(r'"[^"]*"')
_COMMA_OUTSIDE_NUMBER_OR_PROSE = re.compile(r"(?<!\d),(?! )|,(?![\d ])")


def read_delimited(data: bytes, encoding: str, delimiter: str | None) -> Grid:
    text = decode(data, encoding)
    # Counting is far quicker than parsing, so an oversized file is refused first.
    lines = text.count("\n") + (not text.endswith("\n"))
    require_at_most(MAX_ROWS, lines, "lines")
    if fence := _FENCE.match(text):  # as copied from Markdown
        text = "\n" * fence[0].count("\n") + text[fence.end() :].rstrip().removesuffix("```")
    if hint := _EXCEL_HINT.match(text):
        text = text[hint.end() :]  # its line end stays, so that line numbers hold
        delimiter = delimiter or hint[1]
    if delimiter:
        delimiter = _named_delimiter(delimiter)
    elif (delimiter := _likely_delimiter(text)) == " ":
        text = _without_comments(text)
    require_at_most(MAX_CELLS, text.count(delimiter) + lines, "cells")
    return _parse(text, delimiter)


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

    if _are_spaced_numbers(lines):
        return " "

    def score(delimiter: str) -> tuple[int, int]:
        widths = Counter(line.count(delimiter) for line in lines if delimiter in line)
        return widths.total(), max(widths.values(), default=0)

    scores = {delimiter: score(delimiter) for delimiter in _DELIMITERS}
    best = [delimiter for delimiter in scores if scores[delimiter] == max(scores.values()) > (0, 0)]
    if len(best) > 1 and "," in best and not _COMMA_OUTSIDE_NUMBER_OR_PROSE.search("\n".join(lines)):
        best.remove(",")
    if len(best) > 1:
        raise LayoutError(f"cells could be separated by {best[0]!r} or {best[1]!r}", "choose with --delimiter")
    return best[0] if best else ","


def _are_spaced_numbers(lines: list[str]) -> bool:
    """As NumPy, gnuplot and SPICE write them: equally many on every line, under perhaps a line of names."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    if any(delimiter in line for line in lines for delimiter in _DELIMITERS):
        return False
    rows = [list(filter(None, line.split(" "))) for line in lines]
    if len(rows) < 2 or len(rows[0]) < 2 or len(set(map(len, rows))) > 1:
        return False
    return all(cell_kind(cell) == "number" for row in rows[1:100] for cell in row)


def _without_comments(text: str) -> str:
    """Between spaces, a comment's words would be cells. A last one with a word for each column is the header."""
    if not (comments := _COMMENTS.match(text)):
        return text
    names, rest = comments[1], text[comments.end() :]
    is_header = len(names.split()) == len(rest.lstrip().partition("\n")[0].split())
    return "\n" * comments[0].count("\n") + names * is_header + rest


def _parse(text: str, delimiter: str) -> Grid:
    grid = Grid([], [], "line")
    # Without `strict`, a stray quote would swallow the rows after it.
    reader = csv.reader(_lines(text, delimiter), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            _require_narrow(line, len(cells))
            if any(row := tuple(map(sys.intern, map(str.strip, cells)))):  # most cells repeat, and so share memory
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


def _lines(text: str, delimiter: str) -> Iterator[str]:
    for number, match in enumerate(_LINE.finditer(text), 1):
        line = match[0]
        if len(line) > 100 * MAX_COLUMNS and delimiter != " " and '"' not in line:  # before it is split
            _require_narrow(number, line.count(delimiter) + 1)
        yield line


def _require_narrow(line: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"line {line} has {columns:,} columns, over the limit of {MAX_COLUMNS:,}")
