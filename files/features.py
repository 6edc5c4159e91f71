"""From a table's text to features and labels."""

import logging
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from hyperloom.files.cells import is_missing
from hyperloom.files.labels import blanked, commonest_spellings, is_na_a_class, respelled
from hyperloom.files.leaks import leak_in_numbers, leak_in_text
from hyperloom.files.margins import sample_rows
from hyperloom.files.numbers import column_mark, decimal_marks, parse_numbers
from hyperloom.files.spellings import fold
from hyperloom.files.tables import Table
from hyperloom.model import Dataset, InputError
from hyperloom.model.learning.datasets import Column, Schema

log = logging.getLogger(__name__)

MAX_CATEGORIES = 100  # in a column; rarer ones count as unknown
FEW_VALUES = 20  # with no more than these, numbers and words together, as in 1, 2, 3+, are categories
_PADDED_CODE = re.compile(r"0\d\d+")


class _Cells:
    """A table's samples, by column."""

    def __init__(self, table: Table, decimal: str | None) -> None:
        self.table, self._decimal = table, decimal
        self._places = sample_rows(table)
        rows = [table.rows[place] for place in self._places]
        self.columns = {field: [row[place] for row in rows] for place, field in enumerate(table.fields)}

    @cached_property
    def _marks(self) -> set[str]:
        return decimal_marks(cell for cells in self.columns.values() for cell in cells[:: len(cells) // 1000 + 1])

    def keep(self, wanted: list[bool]) -> None:
        self._places = list(compress(self._places, wanted))
        self.columns = {name: list(compress(cells, wanted)) for name, cells in self.columns.items()}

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
            return np.array([places.get(cell) for cell in respelled(cells, column.categories)], float)
        values, strangers = self.numbers(field)
        if strangers:
            raise InputError(
                f"{field!r} holds numbers, but data row {self._places[strangers[0]] + 1:,} has "
                f"{cells[strangers[0]]!r}: correct it, empty it, or train with --ignore for the column"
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
    is_log: bool = False,
) -> Dataset:
    """Decide what each column is. With `text`, or if no other is of use, the longest text column is the data.

    A log keeps its rows without a label, so that no window joins the two sides of a gap.
    """
    cells = _Cells(table, decimal)
    group = None if group is None else table.field(group)
    kept, left_out = set(map(table.field, keep)), {group, *map(table.field, ignore)}
    usable = [field for field in table.fields if field not in left_out]
    label = (usable or table.fields)[-1] if label is None else table.field(label)
    if label == group:
        raise InputError(f"{label!r} cannot be both the label and the group")
    labels = cells.columns[label]
    if label not in kept:
        labels = blanked(labels, ["NA"] if "NA" in labels and is_na_a_class(labels, is_log) else [])
        if "NA" in labels:
            log.warning("'NA' counts as a class. If it means no label, empty those cells.")
    if not any(labels):
        raise InputError(f"no row has a label in {label!r}; is --label the right column?")
    if marks := sorted(set(cells.columns[label]) - set(labels)):
        log.warning("%s counts as no label. --keep %r makes it a class.", " or ".join(map(repr, marks)), label)
    cells.columns[label] = labels
    if "" in labels and not is_log:
        log.warning("%d rows have no %r, and are left out.", labels.count(""), label)
        cells.keep([cell != "" for cell in labels])

    candidates = [field for field in usable if field != label]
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
        if table.has_header:
            log.warning(
                "The model has no column names, so columns are matched by position. "
                "If the row that starts with %r is no header, give --header 0.",
                table.fields[0],
            )
    if label is not None:
        fields[schema.label or ""] = table.field(label)
    cells = _Cells(table, decimal)
    if (own := fields.get(schema.label or "")) is not None:
        cells.columns[own] = blanked(cells.columns[own], labels)
    return _dataset(cells, schema, fields, labels, text)


def _judge(cells: _Cells, field: str, is_kept: bool) -> Column | str:
    """The column as a feature, or why it is none."""
    texts = cells.columns[field]
    values, strangers = cells.numbers(field)
    known = values[~np.isnan(values)]
    distinct = set(texts)
    is_few, is_numeric = len(distinct) <= FEW_VALUES, len(known) > 4 * len(strangers)
    if not strangers or (is_numeric and not is_few):
        reason = leak_in_numbers(field, values) if len(known) and known.min() < known.max() else "constant"
        if reason is None:
            is_category = is_few and any(map(_PADDED_CODE.fullmatch, distinct))
        else:  # a box that is ticked with a 1 or left empty
            is_category = distinct in ({"1", ""}, {"1.0", ""})
        if not is_category:
            return Column(field) if is_kept or reason is None else reason
    elif is_numeric:
        log.warning("%r has %r among its numbers, so its values are categories.", field, texts[strangers[0]])
    spellings = commonest_spellings(texts)
    named = [cell for cell in texts if not is_missing(cell)]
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
