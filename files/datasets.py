"""Data to train on or to classify: a table, a folder with a text file for each class, or an `.npz`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hyperloom.files.archives import open_arrays
from hyperloom.files.features import matching_set, training_set
from hyperloom.files.labels import respelled
from hyperloom.files.limits import MAX_ARRAY_BYTES
from hyperloom.files.opening import ENCODING, naming
from hyperloom.files.spellings import fold
from hyperloom.files.tables import read_table
from hyperloom.files.texts import read_lines, read_texts
from hyperloom.model import Classifier, Dataset, InputError
from hyperloom.model.learning.datasets import Column, Schema

log = logging.getLogger(__name__)

_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm")
_OTHER_DATA = (".npy", ".mat", ".parquet", ".pkl", ".pt", ".h5")


class _Wanted(NamedTuple):
    """What data must be like to go with a model or a training set."""

    schema: Schema
    labels: np.ndarray
    columns: int
    is_text: bool

    @classmethod
    def by(cls, model: Classifier) -> "_Wanted":
        return cls(model.schema, model.labels, model.columns, model.encoder.name == "ngram")


def read_training(
    path: str | Path,
    test: str | Path | None = None,
    *,
    label: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    decimal: str | None = None,
    text: bool = False,
    is_log: bool = False,
    **layout: Any,
) -> tuple[Dataset, Dataset | None]:
    """The training set, and the test set from `test` or from the same file. `layout` is `read_table`'s options.

    `is_log` says that the rows will be cut into windows, so those without a label must stay in place.
    """
    path = Path(path)
    if _is_table(path):
        table = read_table(path, **layout)
        with naming(path):
            parts = {
                "train": training_set(
                    table, label=label, group=group, ignore=ignore, keep=keep, decimal=decimal, text=text, is_log=is_log
                )
            }
    elif label or ignore or keep or (group and path.is_dir()):
        raise InputError(f"{path} is not a table, so it has no columns to name")
    else:
        parts = _read_parts(path, ("train", "test") if test is None else ("train",), group, layout)
    training = parts["train"]
    if training.labels is None:
        raise InputError(f"{path} has no labels: an .npz needs X_train and y_train, or X and y")
    if "test" in parts and parts["test"].labels is None:
        log.warning("%s has no y_test, so X_test is not scored.", path)
        del parts["test"]
    if test is None:
        return training, parts.get("test")
    wanted = _Wanted(training.schema, np.unique(training.labels), np.shape(training.data[:1])[-1], training.is_text)
    return training, _read_like(Path(test), wanted, ("test",), None, decimal, layout)["test"]


def read_inputs(
    path: str | Path, model: Classifier, *, label: str | None = None, decimal: str | None = None, **layout: Any
) -> Dataset:
    """Data for a trained model, with labels if the file has them. Of data in two parts, it is the test part."""
    return _read_like(Path(path), _Wanted.by(model), ("test",), label, decimal, layout)["test"]


def read_parts_like(
    path: str | Path, model: Classifier, *, label: str | None = None, decimal: str | None = None, **layout: Any
) -> tuple[Dataset, Dataset | None]:
    """Data for a trained model to learn from, and their test part if they have one."""
    parts = _read_like(Path(path), _Wanted.by(model), ("train", "test"), label, decimal, layout)
    return parts["train"], parts.get("test")


def read_training_part(path: str | Path, model: Classifier, **reading: Any) -> Dataset | None:
    """The training part of data in two parts, or None if they are in one."""
    if _is_table(Path(path)) or not _has_part(Path(path), "train"):
        return None
    training, test = read_parts_like(path, model, **reading)
    return training if training and test and training.labels is not None else None


def _has_part(path: Path, name: str) -> bool:
    if path.is_dir():
        return (path / name).is_dir()
    with naming(path), open_arrays(path, MAX_ARRAY_BYTES) as arrays:
        return f"x_{name}" in map(str.lower, arrays)


def _is_table(path: Path) -> bool:
    if path.suffix.lower() in _OTHER_DATA:
        raise InputError(f"{path}: {path.suffix} files are not read; save a CSV table, or np.savez(path, X=..., y=...)")
    return not path.is_dir() and path.suffix.lower() != ".npz"


def _read_like(
    path: Path, wanted: _Wanted, names: tuple[str, ...], label: str | None, decimal: str | None, layout: dict[str, Any]
) -> dict[str, Dataset]:
    schema, known = wanted.schema, [str(each) for each in wanted.labels.tolist()]
    if not _is_table(path):
        parts = _read_parts(path, names, None, layout)
        for name, part in parts.items():
            if part.labels is not None and part.labels.dtype.kind == "U":
                parts[name] = replace(part, labels=respelled(part.labels.tolist(), known))
        return parts
    if wanted.is_text and path.suffix.lower() not in _TABLES:
        return {names[0]: Dataset(read_lines(path, layout.get("encoding", ENCODING)))}
    values = {*known, *(category for column in schema.columns for category in column.categories or ())}
    table = read_table(path, values=set(map(fold, values)) - set(map(fold, schema.fields)), **layout)
    if not schema.columns:
        fields = tuple(str(place + 1) for place in range(wanted.columns + 1))
        schema = Schema(fields, tuple(map(Column, fields[:-1])), fields[-1])
    with naming(path):
        return {names[0]: matching_set(table, schema, known, label=label, decimal=decimal, text=wanted.is_text)}


def _read_parts(path: Path, names: tuple[str, ...], group: str | None, layout: dict[str, Any]) -> dict[str, Dataset]:
    """Those of the named parts that are there. The first must be, and data that are not in parts count as it."""
    if path.is_dir():
        folders = {name: path / name for name in names} if (path / names[0]).is_dir() else {names[0]: path}
        encoding = layout.get("encoding", ENCODING)
        return {name: read_texts(folder, encoding) for name, folder in folders.items() if folder.is_dir()}
    parts = {}
    with naming(path), open_arrays(path, MAX_ARRAY_BYTES) as arrays:
        keys = {key.lower(): key for key in arrays}
        suffixes = {name: f"_{name}" for name in names}
        if f"x_{names[0]}" not in keys:
            suffixes[names[0]] = ""
        for needed in (f"X{suffixes[names[0]]}", group):
            if needed is not None and needed.lower() not in keys:
                others = f" or X_{names[0]}" if needed == "X" else ""
                raise InputError(f"it has no array {needed}{others}; its arrays are {', '.join(arrays)}")
        for name, suffix in suffixes.items():
            wanted = (f"x{suffix}", f"y{suffix}", group.lower() if group and name == "train" else None)
            data, labels, groups = (arrays[keys[key]] if key in keys else None for key in wanted)
            if data is not None:
                if not data.ndim or not len(data):
                    raise InputError(f"X{suffix} holds no samples")
                parts[name] = Dataset(data, labels, groups, Schema(group=group))
    return parts
