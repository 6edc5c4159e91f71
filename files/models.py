"""The model file: one `.npz` of plain arrays, with a JSON description in the array `model`."""

import io
import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hyperloom.files.archives import open_arrays
from hyperloom.files.limits import MAX_MODEL_BYTES
from hyperloom.files.opening import naming
from hyperloom.model import Classifier, InputError, Vectors
from hyperloom.model.learning.datasets import Column, Schema
from hyperloom.model.learning.encoders import Binding, Precoded, Projection, Weights
from hyperloom.model.learning.quantiser import Alphabet, Quantiser
from hyperloom.tools.writing import write_files

FORMAT = 1
# These classes' names and fields are the format: changing one needs a new FORMAT and a migration.
_PARTS = (Classifier, Projection, Binding, Precoded, Weights, Quantiser, Alphabet, Schema, Column, Vectors)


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
    with naming(path):
        write_files(Path(path).parent, {Path(path).name: model_bytes(model)})


def load_model(path: str | Path) -> Classifier:
    with naming(path), open_arrays(Path(path), MAX_MODEL_BYTES) as arrays:
        if "model" not in arrays:
            raise InputError("it is not a model file; `hyperloom train` makes one")

        def build(value: Any) -> Any:
            if isinstance(value, list):
                return tuple(map(build, value))
            if not isinstance(value, dict):
                return value
            if "array" in value:
                return arrays[value["array"]]
            part = {each.__name__: each for each in _PARTS}[value.pop("type")]
            return part(**{name: build(field) for name, field in value.items()})

        try:
            saved = json.loads(arrays["model"].item())
            if saved["format"] == FORMAT and isinstance(model := build(saved["classifier"]), Classifier):
                return model
        except (InputError, KeyError, TypeError, AttributeError, IndexError) as error:
            raise InputError(f"the model is damaged: {error}") from None
        raise InputError(
            f"it has format {saved['format']}, and this Hyperloom reads format {FORMAT}: upgrade Hyperloom"
        )
