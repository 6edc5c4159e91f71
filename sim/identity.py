"""What a board says about its design: enough for the host to make the same configuration, or to refuse."""

import hashlib
import json
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from hyperloom.files.models import model_bytes
from hyperloom.hw import ClassifierConfig, Config, CoreConfig
from hyperloom.hw.classifier.layout import Generator, Scaling
from hyperloom.hw.link import LinkLayout
from hyperloom.model import Classifier, InputError, Vectors
from hyperloom.model.errors import require_range
from hyperloom.model.isa import MAX_MEMORY_BITS
from hyperloom.sim.stand_ins import ModelShape, stand_in

FORMAT = 1  # of the frames too


@dataclass(frozen=True)
class Identity:
    """`buffer` is the least RAM that the link has. `model` marks a classifier's model, unless any will do."""

    config: Config
    buffer: int
    standalone: bool = False
    model: str | None = None

    def __post_init__(self) -> None:
        require_range("buffer", self.buffer, 0, 1 << 24)

    @classmethod
    def of(cls, config: Config, buffer: int, standalone: bool = False) -> Self:
        if isinstance(config, CoreConfig):
            return cls(config, buffer)
        if not isinstance(config, ClassifierConfig):
            raise InputError(f"a board takes the core or a trained model, not the {config.design} block alone")
        takes_any = config.blank and not config.spram
        return cls(config, buffer, standalone, None if takes_any else model_mark(config.model, standalone))

    @cached_property
    def link(self) -> LinkLayout:
        """A stand-alone design shows the host only its classes."""
        ports = [port for port in self.config.ports if port.name.endswith("_read") or not self.standalone]
        return LinkLayout(ports, self.to_bytes(), self.buffer)

    def to_bytes(self) -> bytes:
        """JSON, with no names in it: it has to share a small RAM with the frames."""
        config, model = self.config, []
        options = config.options
        if isinstance(config, ClassifierConfig):
            options["items"] = config.layout.items
            model = [ModelShape.of(config.layout), self.standalone, self.model]
        described = [FORMAT, hardware_mark(config), self.buffer, list(options.values()), *model]
        return json.dumps(described, separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, text: bytes) -> Self:
        """A classifier's configuration gets a stand-in for its model."""
        try:
            version, mark, buffer, values, *model = json.loads(text)
            design = ClassifierConfig if model else CoreConfig
            names = [field.name for field in fields(design) if not (model and field.name in ("model", "dim"))]
            options = dict(zip(names, values, strict=True))
            if any(isinstance(getattr(design, name), bool) != isinstance(options[name], bool) for name in names):
                raise TypeError
            if model:
                *sizes, scaling, generator = model.pop(0)
                shape = ModelShape._make([*sizes, scaling and Scaling(*scaling), generator and Generator(*generator)])
                require_range("the bits of a table", shape.dim * max(shape.features, shape.top), 1, 2 * MAX_MEMORY_BITS)
                options["model"] = stand_in(shape, 1)
            identity = cls(design(**options), buffer, *model)
            if (version, mark) == (FORMAT, hardware_mark(identity.config)):
                return identity
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError):
            pass
        raise InputError("its design was built by another version of Hyperloom: build it again")

    def __str__(self) -> str:
        config = self.config
        if not isinstance(config, ClassifierConfig):
            return f"`{config.arguments}`"
        about = f"{config.layout.encoder}, D = {config.dim:,}, {config.layout.items:,} rows, width {config.width}"
        return f"a {'stand-alone ' * self.standalone}classifier ({about})"


def hardware_mark(config: Config) -> str:
    sizes = config.layout if isinstance(config, ClassifierConfig) else config
    ports = [(port.name, [field[:2] for field in port.fields]) for port in config.ports]
    return _mark(repr((sizes, ports)).encode())


def model_mark(model: Classifier, standalone: bool) -> str:
    """A host loads the classes itself, so with one, whatever is adapted from a model has that model's mark."""
    if not standalone:
        model = replace(model, classes=Vectors.zeros((1,), dim=model.dim), labels=np.zeros(1))
    return _mark(model_bytes(model))


def _mark(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:10]
