"""The similarity block."""

from dataclasses import dataclass

from amaranth import Module
from amaranth.lib import wiring

from hyperloom.hw.config import Config
from hyperloom.hw.distance import Distance, distance_latency
from hyperloom.hw.ports import Field, Port
from hyperloom.hw.streams import join

LEVELS = 1  # a register after every level of adders gives the most throughput per LUT


@dataclass(frozen=True, kw_only=True)
class SimilarityConfig(Config):
    """Gives the Hamming distance between two vectors, from 0 to D, as one beat for each pair.

    The cosine is `1 - 2 * distance / D`. A pair ends on `s_axis_a_tlast`.
    """

    design = "similarity"

    @property
    def ports(self) -> tuple[Port, ...]:
        return (
            Port("s_axis_a", "The first vector of each pair.", (self.data_field,)),
            Port("s_axis_b", "The second vector of each pair.", (self.data_field,)),
            Port(
                "m_axis",
                "One beat for each pair.",
                (Field("distance", self.dim.bit_length(), "bits that differ"),),
            ),
        )

    @property
    def cycles(self) -> dict[str, int]:
        return {"per pair": self.beats, "latency": self.beats - 1 + distance_latency(self, LEVELS)}

    def component(self) -> wiring.Component:
        return Similarity(self)


class Similarity(wiring.Component):
    """`s_axis_a` and `s_axis_b` in at one beat a cycle, and a distance out on `m_axis`."""

    def __init__(self, config: SimilarityConfig) -> None:
        self.config = config
        super().__init__(config.signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        a, b = self.s_axis_a, self.s_axis_b
        m.submodules.distance = distance = Distance(self.config, levels=LEVELS)
        offered, ready = a.valid & b.valid, distance.reserve.ready | ~(a.valid & a.p.last)
        join(m, a, b, ready)
        m.d.comb += [
            distance.reserve.valid.eq(offered & a.p.last),
            distance.i.valid.eq(offered & ready),
            distance.i.p.bits.eq(a.p.data ^ b.p.data),
            distance.i.p.last.eq(a.p.last),
            self.m_axis.valid.eq(distance.o.valid),
            self.m_axis.p.distance.eq(distance.o.p.distances[0]),
            self.m_axis.p.last.eq(1),
            distance.o.ready.eq(self.m_axis.ready),
        ]
        return m
