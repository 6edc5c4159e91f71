"""Samples with their labels, and what is known of the table that they came from."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hyperloom.model.errors import InputError
from hyperloom.model.learning.samples import Samples, changes, holds_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Column:
    """A column of numbers or text or, with `categories`, of positions among those. NaN is any other category."""

    name: str
    categories: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Schema:
    """A table's `fields`, and the part that each plays. It is empty for data that were never a table."""

    fields: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    label: str | None = None
    group: str | None = None

    def select(self, data: Any) -> Any:
        """A data frame's columns by name, in training's order. Anything else goes by position, as it is."""
        names = {str(name): name for name in getattr(data, "columns", ())}
        if not self.columns or not any(isinstance(name, str) for name in names.values()):
            return data
        if missing := [column.name for column in self.columns if column.name not in names]:
            raise InputError(f"the data frame lacks the model's column {missing[0]!r}")
        columns = []
        for column in self.columns:
            values = data[names[column.name]]
            places = {category: place for place, category in enumerate(column.categories or ())}
            columns.append([places.get(str(value), np.nan) for value in values] if places else np.asarray(values))
        return np.column_stack(columns)


@dataclass(frozen=True, eq=False)
class Dataset:
    """`data` is an array, a list of texts or `Samples`. Samples of one of `groups` are held out together."""

    data: Any
    labels: Any = None
    groups: Any = None
    schema: Schema = field(default_factory=Schema)

    def __post_init__(self) -> None:
        for name in ("labels", "groups"):
            if (values := getattr(self, name)) is None:
                continue
            array = as_labels(values, name)
            if array.shape != (len(self.data),):
                raise InputError(f"{len(self.data):,} samples need as many {name}, not an array of shape {array.shape}")
            object.__setattr__(self, name, array)

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: Any) -> Dataset:
        labels, groups = (None if each is None else each[index] for each in (self.labels, self.groups))
        data = self.data if isinstance(self.data, Samples) else np.asarray(self.data, object if self.is_text else None)
        return Dataset(data[index], labels, groups, self.schema)

    @property
    def is_text(self) -> bool:
        return holds_text(self.data)

    def windows(self, window: int, hop: int) -> tuple[Dataset, np.ndarray]:
        """Cut a log, one recording to a group. Also says which windows have one label throughout.

        A window has the label of its last row. Without groups, each run of one label becomes a group.
        """
        samples = Samples.from_log(self.data, window, hop, self.groups)
        ends = samples.starts + window - 1
        groups = None if self.groups is None else self.groups[ends]
        if self.labels is None:
            return replace(self, data=samples, groups=groups), np.ones(len(samples), bool)
        first_run, last_run = (np.searchsorted(changes(self.labels), at, "right") for at in (samples.starts, ends))
        cut = Dataset(samples, self.labels[ends], last_run if groups is None else groups, self.schema)
        if mixed := np.count_nonzero(first_run != last_run):
            log.info("%d of %d windows span a change of label, so they count for no class.", mixed, len(samples))
        return cut, first_run == last_run


def are_labels(labels: np.ndarray) -> np.ndarray:
    """False for a sample that has none, which an empty text stands for."""
    return labels != "" if labels.dtype.kind == "U" else np.ones(len(labels), bool)


def as_labels(values: Any, what: str = "labels") -> np.ndarray:
    """Labels or groups as text or whole numbers. They may come as one column, as one row or one-hot."""
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if array.dtype == object:
        # Among texts, NumPy would turn NaN, which is pandas' missing value, into the label "nan".
        has_gaps = any(isinstance(each, float) and np.isnan(each) for each in array.flat)
        array = array if has_gaps else np.array(array.tolist())
    if array.ndim == 2 and 1 in array.shape:
        array = array.ravel()
    elif array.ndim == 2 and array.dtype.kind in "biuf" and np.isin(array, (0, 1)).all() and (array.sum(1) == 1).all():
        array = array.argmax(axis=1)
    if array.dtype.kind == "f" and (np.abs(array) < np.float64(2**63)).all() and (array == array.round()).all():
        return array.astype(np.int64)
    if array.dtype.kind not in "biuUS":
        raise InputError(f"{what} must be text or whole numbers, with none missing")
    return np.char.decode(array, errors="replace") if array.dtype.kind == "S" else array
