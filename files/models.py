"""The model file: one `.npz` of plain arrays, with a JSON description in the array `model`."""

import io
import json
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np

from hyperloom.files.archives import Arrays, open_arrays
from hyperloom.files.limits import MAX_MODEL_BYTES
from hyperloom.files.opening import naming
from hyperloom.model import Classifier, InputError, Vectors
from hyperloom.model.learning.datasets import Column, Schema
from hyperloom.model.learning.encoders import Binding, Precoded, Projection, Weights
from hyperloom.model.learning.quantiser import Alphabet, Quantiser
from hyperloom.tools.writing import require_writable, write_files

FORMAT = 1
# These classes' names and fields are the format: changing one needs a new FORMAT and a migration.
_PARTS = (Classifier, Projection, Binding, Precoded, Weights, Quantiser, Alphabet, Schema, Column, Vectors)
# What each field holds: an array's kinds and its number of axes, a list of another field's values, or one value.
_ARRAYS = {
    **dict.fromkeys(("source", "category", "tops", "thresholds"), ("i", 1)),
    **dict.fromkeys(("gain", "offset", "fill"), ("if", 1)),
    **{"labels": ("biufU", 1), "symbols": ("u", 1), "words": ("u", 2)},
}
_LISTS = {"fields": "name", "categories": "name", "columns": "column"}
_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("dim", "count", "seed", "tile", "n", "window", "hop", "length", "input_bits"), (int,)),
    **dict.fromkeys(("name", "ties"), (str,)),
    **dict.fromkeys(("label", "group"), (str, NoneType)),
    **dict.fromkeys(("classes", "table"), (Vectors,)),
    "categories": (NoneType,),
    "classifier": (Classifier,),
    "column": (Column,),
    "encoder": (Projection, Binding, Precoded),
    "keys": (Weights, NoneType),
    "quantiser": (Quantiser, Alphabet),
    "radius": (int, NoneType),
    "schema": (Schema,),
    "signed": (bool,),
    "stored": (Vectors, NoneType),
    "weights": (Weights,),
}


def model_bytes(model: Classifier) -> bytes:
    """The same model always gives the same bytes."""
    arrays: dict[str, Any] = {}

    def describe(value: Any, path: str) -> Any:
        if is_dataclass(value):
            parts = {
                field.name: describe(getattr(value, field.name), f"{path}.{field.name}") for field in fields(value)
            }
            return {"type": type(value).__name__, **parts}
        if isinstance(value, np.ndarray):
            arrays[path] = np.ascontiguousarray(value)
            return {"array": path}
        if isinstance(value, tuple):
            return [describe(item, f"{path}.{place}") for place, item in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    description = json.dumps({"format": FORMAT, "classifier": describe(model, "classifier")})
    np.savez(file := io.BytesIO(), model=np.array(description.encode()), **arrays)
    return file.getvalue()


def save_model(model: Classifier, path: str | Path) -> None:
    require_model_path(Path(path))
    try:
        write_files(Path(path).parent, {Path(path).name: model_bytes(model)})
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def require_model_path(path: Path) -> None:
    """Only a model is replaced by a model: a data set is an `.npz` too."""
    require_writable(path)
    if path.exists() and path.stat().st_size:
        with suppress(InputError), open_arrays(path, MAX_MODEL_BYTES) as arrays:
            if "model" in arrays:
                return
        raise InputError(f"{path} exists, and is not a model: remove it, or choose another name for the model")


def load_model(path: str | Path) -> Classifier:
    with naming(path), open_arrays(Path(path), MAX_MODEL_BYTES) as arrays:
        if "model" not in arrays:
            raise InputError("it is not a model file; `hyperloom train` makes one")
        try:
            saved = json.loads(arrays["model"].item())
            if saved["format"] == FORMAT:
                return _with_sound_schema(_built("classifier", saved["classifier"], arrays))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"the model is damaged: {error}") from None
        raise InputError(
            f"it has format {saved['format']}, and this Hyperloom reads format {FORMAT}: upgrade Hyperloom"
        )


def _with_sound_schema(model: Classifier) -> Classifier:
    columns, quantiser = model.schema.columns, getattr(model.encoder, "quantiser", None)
    if columns and isinstance(quantiser, Quantiser):
        counts = np.array([len(column.categories or ()) for column in columns])
        if len(columns) != quantiser.columns or (quantiser.category >= counts[quantiser.source]).any():
            raise InputError("its columns do not fit its quantiser")
    return model


def _built(name: str, saved: Any, arrays: Arrays) -> Any:
    """The value of the field `name`, if it is of the kind that the format gives that field."""
    value = saved
    if isinstance(saved, list) and name in _LISTS:
        return tuple(_built(_LISTS[name], item, arrays) for item in saved)
    if name in _ARRAYS:
        value, (kinds, axes) = arrays[saved["array"]], _ARRAYS[name]
        if value.dtype.kind in kinds and value.ndim == axes:
            return value
    elif isinstance(saved, dict):
        part = {each.__name__: each for each in _PARTS}[saved.pop("type")]
        value = part(**{field: _built(field, each, arrays) for field, each in saved.items()})
    if type(value) not in _TYPES.get(name, ()):
        raise InputError(f"its {name} is of the wrong kind")
    return value
