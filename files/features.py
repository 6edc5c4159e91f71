"""From a table's text to features and labels."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hyperloom.files.headers import MISSING
from hyperloom.files.leaks import leak_in_numbers, leak_in_text
from hyperloom.files.numbers import column_mark, decimal_marks, parse_numbers
from hyperloom.files.spellings import fold
from hyperloom.files.tables import Table
from hyperloom.model import Dataset, InputError
from hyperloom.model.learning.datasets import Column, Schema

log = logging.getLogger(__name__)

MAX_CATEGORIES = 100  # in a column; rarer ones count as unknown
FEW_VALUES = 20  # with no more than these, numbers and words together, as in 1, 2, 3+, are categories
_WHOLE_WITH_ZEROS = re.compile(r"(-?\d+)[.,]0{1,2}")


def _key(cell: str) -> str:
    """What spellings of one category or label share. Single letters keep their case: `a` and `A` may differ."""
    if whole := _WHOLE_WITH_ZEROS.fullmatch(cell):
        return whole[1]
    return cell if len(cell) == 1 else fold(cell)


def _spellings(cells: Sequence[str]) -> dict[str, str]:
    """The commonest spelling for each key, the commonest first."""
    spellings: dict[str, str] = {}
    for cell, _ in sorted(Counter(cells).items(), key=lambda item: (-item[1], _key(item[0]), item[0])):
        spellings.setdefault(_key(cell), cell)
    return spellings


def respelled(cells: Sequence[str], known: Sequence[str] = ()) -> np.ndarray:
    """`cells` with one spelling of each name: the known one, or else the commonest."""
    spellings = _spellings(cells) | {_key(name): name for name in known}
    chosen = {cell: spellings[_key(cell)] for cell in set(cells)} | {name: name for name in known}
    return np.array([chosen[cell] for cell in cells], str)


class _Cells:
    """A table by column, without any repeats of its header."""

    def __init__(self, table: Table, decimal: str | None) -> None:
        self.table, self._decimal = table, decimal
        rows = [row for row in table.rows if row != table.fields] if table.has_header else table.rows
        self.columns = {field: [row[place] for row in rows] for place, field in enumerate(table.fields)}

    @cached_property
    def _marks(self) -> set[str]:
        return decimal_marks(cell for cells in self.columns.values() for cell in cells[:: len(cells) // 1000 + 1])

    def keep(self, wanted: list[bool]) -> None:
        self.columns = {
            name: [c for c, keep in zip(cells, wanted, strict=True) if keep] for name, cells in self.columns.items()
        }

    def numbers(self, field: str) -> tuple[np.ndarray, list[int]]:
        cells = self.columns[field]
        try:
            return parse_numbers(cells, self._decimal or column_mark(cells, self._marks))
        except InputError as error:
            raise InputError(f"in {field!r}, {error}") from None

    def values(self, field: str, column: Column) -> np.ndarray:
        cells = self.columns[field]
        if column.categories is not None:
            places = {name: place for place, name in enumerate(column.categories)}
            return np.array([places.get(cell) for cell in respelled(cells, column.categories).tolist()], float)
        values, strangers = self.numbers(field)
        if strangers:
            raise InputError(
                f"{field!r} holds numbers, but data row {strangers[0] + 1:,} has {cells[strangers[0]]!r}: "
                "correct it, empty it, or leave the column out with --ignore"
            )
        return values


def training_set(
    table: Table,
    *,
    label: str | None,
    group: str | None,
    ignore: Sequence[str],
    keep: Sequence[str],
    decimal: str | None,
    text: bool,
) -> Dataset:
    """Decide what each column is. With `text`, or if no other is of use, the longest text column is the data."""
    cells = _Cells(table, decimal)
    label = table.fields[-1] if label is None else table.field(label)
    group = None if group is None else table.field(group)
    kept, left_out = set(map(table.field, keep)), {label, group, *map(table.field, ignore)}
    if unlabelled := cells.columns[label].count(""):
        log.warning("%d rows have no %r, and are left out.", unlabelled, label)
        cells.keep([cell != "" for cell in cells.columns[label]])
    if not cells.columns[label]:
        raise InputError(f"no row has a label in {label!r}")

    candidates = [field for field in table.fields if field not in left_out]
    verdicts = {field: "free text" if text else _judge(cells, field, field in kept) for field in candidates}
    columns = tuple(verdict for verdict in verdicts.values() if isinstance(verdict, Column))
    if not columns and (texts := [field for field, verdict in verdicts.items() if verdict == "free text"]):
        columns = (Column(max(texts, key=lambda field: sum(map(len, cells.columns[field])))),)
        text, verdicts = True, {field: "not the text" for field in verdicts if field != columns[0].name}
    reasons = ", ".join(f"{field!r} ({why})" for field, why in verdicts.items() if isinstance(why, str))
    if not columns:
        raise InputError(f"no column is left to predict {label!r} from" + (f", without {reasons}" if reasons else ""))
    if reasons:
        log.warning("Leaving out %s.%s", reasons, "" if text else " --keep COLUMN keeps one.")
    schema = Schema(table.fields, columns, label, group)
    return _dataset(cells, schema, {field: field for field in table.fields}, (), text)


def matching_set(
    table: Table, schema: Schema, labels: Sequence[str], *, label: str | None, decimal: str | None, text: bool
) -> Dataset:
    """Read the columns of `schema`: by name, in any order, or by position if either table has no header."""
    if table.has_header and Table(schema.fields, []).has_header:
        fields = {name: table.field(name) for name in (column.name for column in schema.columns)}
        folded = set(map(fold, table.fields))
        fields |= {name: table.field(name) for name in (schema.label, schema.group) if name and fold(name) in folded}
    else:
        features = [column.name for column in schema.columns]
        layouts = [list(schema.fields), [name for name in schema.fields if name != schema.label], features]
        names = next((layout for layout in layouts if len(layout) == len(table.fields)), None)
        if names is None:
            counts = " or ".join(map(str, sorted({len(layout) for layout in layouts})))
            raise InputError(
                f"columns without names are matched by position, so there must be {counts}, not {len(table.fields)}"
            )
        fields = dict(zip(names, table.fields, strict=True))
    if label is not None:
        fields[schema.label or ""] = table.field(label)
    return _dataset(_Cells(table, decimal), schema, fields, labels, text)


def _judge(cells: _Cells, field: str, is_kept: bool) -> Column | str:
    """The column as a feature, or why it is none."""
    texts = cells.columns[field]
    values, strangers = cells.numbers(field)
    known = values[~np.isnan(values)]
    if not strangers or (len(known) > 4 * len(strangers) and len(set(texts)) > FEW_VALUES):
        reason = leak_in_numbers(field, values) if len(known) and known.min() < known.max() else "constant"
        return Column(field) if is_kept or reason is None else reason
    spellings = _spellings(texts)
    named = [cell for cell in texts if cell.lower() not in MISSING]
    reason = leak_in_text(field, texts) if len(spellings) > 1 else "constant"
    if reason is None and len(spellings) > max(len(named) / 2, min(FEW_VALUES, 0.9 * len(named)), 3):
        reason = "free text"
    commonest = sorted(list(spellings)[:MAX_CATEGORIES])
    return Column(field, tuple(spellings[key] for key in commonest)) if is_kept or reason is None else reason


def _dataset(cells: _Cells, schema: Schema, fields: dict[str, str], known: Sequence[str], text: bool) -> Dataset:
    """`fields` gives the table's name for each of the schema's."""
    data: list[str] | np.ndarray
    if text:
        data = cells.columns[fields[schema.columns[0].name]]
    else:
        data = np.stack([cells.values(fields[column.name], column) for column in schema.columns], axis=1)
    label, group = (cells.columns.get(fields.get(name or "", "")) for name in (schema.label, schema.group))
    labels = respelled(label, known) if label and any(label) else None
    return Dataset(data, labels, None if group is None else respelled(group), schema)
