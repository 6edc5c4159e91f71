"""AXI4-Stream ports, described once for the hardware, its benches and its documentation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from amaranth.lib import data, stream, wiring


class Field(NamedTuple):
    name: str
    bits: int
    meaning: str


@dataclass(frozen=True)
class Port:
    """`fields` fill `tdata` from bit 0, each starting on a byte. `user` is the meaning of a 1-bit `tuser`.

    A whole beat is one integer: `tdata`, then `tlast`, then `tuser`.
    """

    name: str
    meaning: str
    fields: tuple[Field, ...]
    user: str | None = None

    @property
    def is_input(self) -> bool:
        return self.name.startswith("s_")

    @cached_property
    def data_bits(self) -> int:
        return sum(_padded(field.bits) for field in self.fields)

    def placed_fields(self) -> Iterator[tuple[Field, int]]:
        offset = 0
        for field in self.fields:
            yield field, offset
            offset += _padded(field.bits)

    @cached_property
    def layout(self) -> data.FlexibleLayout:
        fields = {field.name: data.Field(field.bits, offset) for field, offset in self.placed_fields()}
        flags = ["last", "user"] if self.user else ["last"]
        fields |= {name: data.Field(1, self.data_bits + place) for place, name in enumerate(flags)}
        return data.FlexibleLayout(self.data_bits + len(flags), fields)

    @property
    def member(self) -> wiring.Member:
        return (wiring.In if self.is_input else wiring.Out)(stream.Signature(self.layout))

    @property
    def payload_pins(self) -> dict[str, slice]:
        """The Verilog ports that carry a beat, and their bits of it."""
        end = self.data_bits
        pins = {"tdata": slice(0, end), "tlast": slice(end, end + 1), "tuser": slice(end + 1, end + 2)}
        return {f"{self.name}_{pin}": bits for pin, bits in pins.items() if self.user or pin != "tuser"}

    @property
    def pins(self) -> list[str]:
        return [f"{self.name}_tvalid", f"{self.name}_tready", *self.payload_pins]

    def pack(self, **values: int) -> int:
        beat = 0
        for name, value in values.items():
            field = self.layout[name]
            if not 0 <= value < 1 << field.width:
                raise ValueError(f"{value} does not fit the {field.width} bits of {self.name}.{name}")
            beat |= int(value) << field.offset
        return beat

    def unpack(self, beat: int) -> dict[str, int]:
        return {name: beat >> field.offset & ((1 << field.width) - 1) for name, field in self.layout}


def _padded(bits: int) -> int:
    return -(-bits // 8) * 8
