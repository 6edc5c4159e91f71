"""What every design's configuration has in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar

from amaranth.lib import wiring

from hyperloom.hw.ports import Field, Port
from hyperloom.model.errors import require_power_of_two
from hyperloom.model.vectors import DEFAULT_DIM, require_dim

MAX_WIDTH = 2048


@dataclass(frozen=True, kw_only=True)
class Config(ABC):
    """Vectors of `dim` bits that stream `width` bits a beat. A subclass's docstring describes its design."""

    design: ClassVar[str]

    dim: int = DEFAULT_DIM
    width: int = 256

    def __post_init__(self) -> None:
        require_dim(self.dim)
        require_power_of_two("width", self.width, 8, MAX_WIDTH)

    @property
    def beat_bits(self) -> int:
        return self.width

    @property
    def beats(self) -> int:
        return -(-self.dim // self.beat_bits)

    @property
    def tail(self) -> int:
        """How many bits of a vector's last beat are not padding."""
        return self.dim - (self.beats - 1) * self.beat_bits

    @property
    def options(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def identity(self) -> str:
        """Everything that the design's logic depends on."""
        return repr(self)

    @property
    def arguments(self) -> str:
        """This design, as the command line spells it."""
        words = [self.design]
        for name, value in self.options.items():
            if value is not None and value is not False:
                words.append(f"--{name.replace('_', '-')}" + ("" if value is True else f" {value}"))
        return " ".join(words)

    @property
    def data_field(self) -> Field:
        return Field("data", self.beat_bits, "one beat of a vector")

    @property
    def signature(self) -> wiring.Signature:
        return wiring.Signature({port.name: port.member for port in self.ports})

    @property
    @abstractmethod
    def ports(self) -> tuple[Port, ...]: ...

    @property
    @abstractmethod
    def cycles(self) -> dict[str, int]:
        """Cycle counts without stalls, by what they measure."""

    @abstractmethod
    def component(self) -> wiring.Component: ...
