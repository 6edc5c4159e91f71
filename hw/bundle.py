"""The bundle block."""

from dataclasses import dataclass

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from hyperloom.hw.config import Config
from hyperloom.hw.counters import COUNTERS_LATENCY, Counters
from hyperloom.hw.ports import Field, Port
from hyperloom.hw.streams import fired
from hyperloom.model.errors import InputError, require_range
from hyperloom.model.isa import MAX_COUNTER_BITS, Machine
from hyperloom.model.majority import Ties


@dataclass(frozen=True, kw_only=True)
class BundleConfig(Config):
    """Gives the exact majority of a run of vectors. The result leaves while the final input arrives.

    A vector ends on `s_axis_tlast`. A bundle ends after `inputs` vectors or, without that option, on `tuser`.
    """

    design = "bundle"

    inputs: int | None = None
    counter_bits: int | None = None  # by default enough for `inputs`, or else 8
    ties: str = "parity"
    ternary: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        Ties.parse(self.ties)
        if self.inputs is not None:
            require_range("inputs", self.inputs, 1, (1 << MAX_COUNTER_BITS) - 1)
        if self.counter_bits is not None:
            require_range("counter_bits", self.counter_bits, 2, MAX_COUNTER_BITS)
        if self.inputs and self.inputs > self.max_inputs:
            raise InputError(f"{self.bits}-bit counters hold {self.max_inputs:,} inputs, not {self.inputs:,}")

    @property
    def bits(self) -> int:
        return self.counter_bits or (max(self.inputs.bit_length(), 2) if self.inputs else Machine.counter_bits)

    @property
    def max_inputs(self) -> int:
        return (1 << self.bits) - 1

    @property
    def ports(self) -> tuple[Port, ...]:
        nonzero = (Field("nonzero", self.width, "0 where the vote was tied"),) if self.ternary else ()
        final = "High from the first beat of a bundle's final vector, where it is read."
        overflow = f"Overflow: there were more than {self.max_inputs:,} inputs, and the rest were left out."
        return (
            Port("s_axis", "The inputs.", (self.data_field,), None if self.inputs else final),
            Port("m_axis", "Their majority.", (self.data_field, *nonzero), None if self.inputs else overflow),
        )

    @property
    def cycles(self) -> dict[str, int]:
        return {"per input": self.beats, "latency, from the final input": COUNTERS_LATENCY}

    def component(self) -> wiring.Component:
        return Bundle(self)


class Bundle(wiring.Component):
    """Vectors in on `s_axis` at one beat a cycle, and their majority out on `m_axis`."""

    def __init__(self, config: BundleConfig) -> None:
        self.config = config
        super().__init__(config.signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, source, sink = self.config, self.s_axis, self.m_axis
        m.submodules.counters = counters = Counters(config, config.bits, weight_bits=1)
        added, first, full = Signal(config.bits), Signal(init=1), Signal()

        if config.inputs:
            final = added == config.inputs - 1
        else:
            begun, was_final = Signal(), Signal()
            final = Mux(begun, was_final, source.p.user)
            with m.If(fired(source)):
                m.d.sync += [begun.eq(~source.p.last), was_final.eq(final)]
            m.d.comb += sink.p.user.eq(counters.o.p.tag)
        with m.If(fired(source) & source.p.last):
            m.d.sync += [first.eq(final), added.eq(Mux(final, 0, added + 1))]
            if not config.inputs:
                m.d.sync += full.eq(~final & (full | (added == config.max_inputs - 1)))

        m.d.comb += [
            counters.i.valid.eq(source.valid),
            counters.i.p.data.eq(source.p.data),
            counters.i.p.weight.eq(~full),
            counters.i.p.first.eq(first),
            counters.i.p.final.eq(final),
            counters.i.p.ties.eq(Ties.parse(config.ties)),
            counters.i.p.tag.eq(full),
            counters.i.p.last.eq(source.p.last),
            source.ready.eq(counters.i.ready),
            sink.valid.eq(counters.o.valid),
            sink.p.data.eq(counters.o.p.sign),
            sink.p.last.eq(counters.o.p.last),
            counters.o.ready.eq(sink.ready),
        ]
        if config.ternary:
            m.d.comb += sink.p.nonzero.eq(counters.o.p.nonzero)
        return m
