"""Excel workbooks: one sheet's values, as text."""

import io
import re
import zipfile
from datetime import timedelta
from decimal import Decimal
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from hyperloom.files.archives import DAMAGE, open_archive
from hyperloom.files.grids import Grid, LayoutError, Row
from hyperloom.files.limits import MAX_EXPANSION, MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, SMALL_WORKBOOK_BYTES
from hyperloom.files.spellings import fold
from hyperloom.model.errors import InputError

# Calamine allocates a sheet's whole rectangle and reads an uncalculated formula as an empty cell.
# Neither can be seen through it in time, so these patterns look at the sheet's XML.
_FILLED_CELL = rb'<(?:\w+:)?c (?=[^>]*[^/>]>)[^>]*?\br="%b"'
_COLUMN = re.compile(_FILLED_CELL % rb"([A-Z]{1,3})\d+")
_LAST_ROW = re.compile(rb"(?s:.*)" + _FILLED_CELL % rb"[A-Z]+(\d{1,10})")
_UNCALCULATED = re.compile(
    rb'<(?:\w+:)?c (?![^>]*t="str")[^>]*?\br="(\w+)"[^>]*>\s*'  # a text result may be empty
    rb"<(?:\w+:)?f\b(?:[^>]*/>|[^<]*</[^>]*>)(?!\s*<(?:\w+:)?v\b[^<>]*>[^<])"
)


def read_workbook(data: bytes, sheet: str | None) -> Grid:
    try:
        limit = min(MAX_WORKBOOK_BYTES, max(SMALL_WORKBOOK_BYTES, MAX_EXPANSION * len(data)))
        archive = open_archive(io.BytesIO(data), limit)
        if damaged := archive.testzip():  # also proves the sizes just added up
            raise zipfile.BadZipFile(f"bad checksum in {damaged}")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = _visible_sheets(book) if sheet is None else [_named_sheet(book, sheet)]
        parts = _sheet_parts(archive)
        sheets = []
        for name in names:
            _require_small(name, archive.read(parts[name]))
            sheets.append(book.get_sheet_by_name(name, load_merged_cells=True))
            if sum(map(_holds_table, sheets)) > 1:
                raise LayoutError("several sheets hold tables", f"choose with --sheet: {_listed(names)}")
        if not sheets:
            raise LayoutError("no worksheet is visible", f"choose with --sheet: {_listed(book.sheet_names)}")
        chosen = max(sheets, key=lambda sheet: (_holds_table(sheet), sheet.height))
        _require_calculated(chosen.name, archive.read(parts[chosen.name]))
        return _grid(chosen)
    except InputError:
        raise
    except (*DAMAGE, CalamineError, ElementTree.ParseError, LookupError) as error:
        raise InputError(
            f"not a readable xlsx workbook ({error}); save it again as xlsx or CSV, without a password"
        ) from None


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))


def _visible_sheets(book: CalamineWorkbook) -> list[str]:
    wanted = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    return [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == wanted]


def _named_sheet(book: CalamineWorkbook, typed: str) -> str:
    if typed in book.sheet_names:
        return typed
    for name in book.sheet_names:
        if fold(name) == fold(typed):
            return name
    raise InputError(f"no sheet is named {typed!r}; the sheets are {_listed(book.sheet_names)}")


def _holds_table(sheet: CalamineSheet) -> bool:
    """False for a sheet that is empty or has only lines of notes."""
    return sheet.height > 1 and sheet.width > 1


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's file in the archive, by the sheet's name."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    return {
        sheet.attrib["name"]: "xl/" + targets[value].removeprefix("/").removeprefix("xl/")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def _require_small(name: str, xml: bytes) -> None:
    if last := _LAST_ROW.match(xml):
        letters = max(set(_COLUMN.findall(xml)), key=lambda column: (len(column), column), default=b"")
        columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
        if columns * int(last[1]) > MAX_SHEET_CELLS:
            raise InputError(
                f"sheet {name!r} reaches column {letters.decode()} and row {int(last[1])}, over the limit of "
                f"{MAX_SHEET_CELLS:,} cells; delete any stray cell far from the table, or save it as CSV"
            )


def _require_calculated(name: str, xml: bytes) -> None:
    has_formulas = b"</f>" in xml or b":f>" in xml  # far quicker than the pattern
    if has_formulas and (formula := _UNCALCULATED.search(xml)):
        raise InputError(
            f"cell {formula[1].decode()} of sheet {name!r} is a formula with no saved result; "
            "open the workbook in a spreadsheet program and save it again"
        )


def _grid(sheet: CalamineSheet) -> Grid:
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [tuple(map(_text, row)) if row.count("") < len(row) else () for row in values]
    _fill_merged(rows, sheet)
    numbers = [number for number, row in enumerate(rows, 1) if any(row)]
    return Grid([rows[number - 1] for number in numbers], numbers, "row")


def _fill_merged(rows: list[Row], sheet: CalamineSheet) -> None:
    """Copy each merged value to every cell that it covers, as the file holds it only in the first."""
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for index, row in enumerate(rows[top : bottom + 1], top):
            before, after = row[:left], row[right + 1 :]
            # Alone in its row, a merged cell is a title or a gap, and is left as it is.
            if (any(before) or any(after)) and (value := rows[top][left : left + 1]):
                rows[index] = before + value * len(row[left : right + 1]) + after


def _text(value: object) -> str:
    match value:
        case str():
            return value.strip()
        case bool():
            return str(value).upper()
        case float() if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        case float():
            text = f"{value:.15g}"  # the digits that Excel shows; the rest is rounding noise
            return f"{Decimal(text):f}" if "e" in text and 1e-20 < abs(value) < 1e21 else text
        case CellError():
            return value.value
        case timedelta():
            minutes, seconds = divmod(abs(value.total_seconds()), 60)
            clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
            return "-" + clock if value < timedelta() else clock
        case _:
            return str(value)  # ISO 8601 for dates and times
