"""The bind block."""

from dataclasses import dataclass

from amaranth import Module
from amaranth.lib import wiring

from hyperloom.hw.config import Config
from hyperloom.hw.ports import Port
from hyperloom.hw.streams import clear_padding, drive, join


@dataclass(frozen=True, kw_only=True)
class BindConfig(Config):
    """Binds two vectors by XOR, which also unbinds. A pair ends on `s_axis_a_tlast`."""

    design = "bind"

    @property
    def ports(self) -> tuple[Port, ...]:
        return (
            Port("s_axis_a", "The first vector of each pair.", (self.data_field,)),
            Port("s_axis_b", "The second vector of each pair.", (self.data_field,)),
            Port("m_axis", "Their XOR.", (self.data_field,)),
        )

    @property
    def cycles(self) -> dict[str, int]:
        return {"per pair": self.beats, "latency": 1}

    def component(self) -> wiring.Component:
        return Bind(self)


class Bind(wiring.Component):
    """`s_axis_a` XOR `s_axis_b` on `m_axis`, at one beat a cycle, one cycle later."""

    def __init__(self, config: BindConfig) -> None:
        self.config = config
        super().__init__(config.signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        a, b = self.s_axis_a, self.s_axis_b
        bound = clear_padding(self.config, a.p.data ^ b.p.data, a.p.last)
        join(m, a, b, drive(m, self.m_axis, a.valid & b.valid, data=bound, last=a.p.last))
        return m
