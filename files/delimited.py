"""CSV and its relatives: text with one row a line."""

import csv
import re
from collections import Counter
from functools import lru_cache
from operator import itemgetter
from pathlib import Path

import numpy as np

from hyperloom.files.cells import cell_kind
from hyperloom.files.grids import Grid, LayoutError
from hyperloom.files.limits import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_ROWS, require_at_most
from hyperloom.files.opening import decode, require_encoding
from hyperloom.model.errors import InputError

_DELIMITERS = ",;\t|"
_SAMPLE_CHARACTERS = 200_000
_SCAN_BYTES = 1 << 20
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
_FENCE = re.compile(r"\s*```\w*$", re.MULTILINE)
_COMMENTS = re.compile(r"(?:\s*+#(.*+))++")
_LINE = re.compile(r".*\n|.+")
_QUOTED = re.compile(r'"[^"]*"')
_COMMA_OUTSIDE_NUMBER_OR_PROSE = re.compile(r"(?<!\d),(?! )|,(?![\d ])")


def refuse_oversized(path: Path, encoding: str, delimiter: str | None, max_lines: int) -> None:
    """Counting a large file's bytes takes a tenth of the time that loading and decoding it does."""
    size = path.stat().st_size
    if not _SCAN_BYTES < size <= MAX_BYTES or b",\n".decode(require_encoding(encoding), "replace") != ",\n":
        return
    lines = separators = 0
    with path.open("rb") as file:
        start = file.read(_SCAN_BYTES).decode("latin-1").replace("\r", "\n")
        is_hinted = _EXCEL_HINT.search(start[:100])
        delimiter = _named_delimiter(delimiter) if delimiter else "," if is_hinted else _likely_delimiter(start)
        file.seek(0)
        while len(chunk := np.frombuffer(file.read(_SCAN_BYTES), np.uint8)):
            lines += int(np.count_nonzero(chunk == ord("\n")))
            separators += int(np.count_nonzero(chunk == ord(delimiter)))
    require_at_most(max_lines, lines, "lines")
    require_at_most(MAX_CELLS, separators + lines, "cells")
    if delimiter != " " and "\n" not in start and '"' not in start and start.count(delimiter) >= MAX_COLUMNS:
        raise InputError(f"line 1 has over {start.count(delimiter):,} columns, and the limit is {MAX_COLUMNS:,}")


def read_delimited(data: bytes, encoding: str, delimiter: str | None) -> Grid:
    text = decode(data, encoding)
    # Again, for what `refuse_oversized` cannot count: a pipe, UTF-16 and old line ends.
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
    reader = csv.reader(
        map(itemgetter(0), _LINE.finditer(text)), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line, stripped = 1, lru_cache(4096)(str.strip)  # so that cells which repeat share their memory
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS:
                raise InputError(f"line {line} has {len(cells):,} columns, over the limit of {MAX_COLUMNS:,}")
            if any(row := tuple(map(stripped, cells))):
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
