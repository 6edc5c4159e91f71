"""The bundle block."""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring

from hyperloom.hw.compressor import count_planes
from hyperloom.hw.config import Config
from hyperloom.hw.counters import Counters, counters_latency
from hyperloom.hw.ports import Field, Port
from hyperloom.hw.streams import carry_on, delay, delay_or_fill, fired, skid, stream_of, wire
from hyperloom.model.errors import InputError, require_power_of_two, require_range
from hyperloom.model.isa import MAX_COUNTER_BITS, Machine
from hyperloom.model.majority import Ties

MAX_VECTORS = 16


@dataclass(frozen=True, kw_only=True)
class BundleConfig(Config):
    """Gives the exact majority of a run of vectors. The result leaves while the final input arrives.

    A vector ends on `s_axis_tlast`. A bundle ends after `inputs` vectors or, without that option, on `tuser`.
    With `vectors`, that many inputs arrive side by side, and only a bundle's final group of them may be short.
    """

    design = "bundle"

    inputs: int | None = None
    counter_bits: int | None = None  # by default enough for `inputs`, or else 8
    ties: str = "parity"
    ternary: bool = False
    vectors: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        Ties.parse(self.ties)
        if self.inputs is not None:
            require_range("inputs", self.inputs, 1, (1 << MAX_COUNTER_BITS) - 1)
        if self.counter_bits is not None:
            require_range("counter_bits", self.counter_bits, 2, MAX_COUNTER_BITS)
        if self.inputs and self.inputs > self.max_inputs:
            raise InputError(f"{self.bits}-bit counters hold {self.max_inputs:,} inputs, not {self.inputs:,}")
        require_power_of_two("vectors", self.vectors, 1, min(MAX_VECTORS, self.max_inputs + 1))

    @property
    def bits(self) -> int:
        return self.counter_bits or (max(self.inputs.bit_length(), 2) if self.inputs else Machine.counter_bits)

    @property
    def max_inputs(self) -> int:
        return (1 << self.bits) - 1

    @property
    def input_fields(self) -> tuple[Field, ...]:
        if self.vectors == 1:
            return (self.data_field,)
        return tuple(Field(f"data{n}", self.width, f"one beat of a group's vector {n}") for n in range(self.vectors))

    @property
    def ports(self) -> tuple[Port, ...]:
        nonzero = (Field("nonzero", self.width, "0 where the vote was tied"),) if self.ternary else ()
        absent = Field("absent", (self.vectors - 1).bit_length(), "with `tuser`: how many last vectors to ignore")
        header = (absent,) if self.vectors > 1 and not self.inputs else ()
        final = "High from the first beat of a bundle's final vector, where it is read."
        overflow = f"Overflow: there were more than {self.max_inputs:,} inputs, and the rest were left out."
        return (
            Port("s_axis", "The inputs.", (*self.input_fields, *header), None if self.inputs else final),
            Port("m_axis", "Their majority.", (self.data_field, *nonzero), None if self.inputs else overflow),
        )

    @property
    def cycles(self) -> dict[str, int]:
        return {"per group of inputs": self.beats, "latency, from the final input": 1 + counters_latency(self.bits)}

    def component(self) -> wiring.Component:
        return Bundle(self)


class Bundle(wiring.Component):
    """Vectors in on `s_axis` at one beat a cycle, and their majority out on `m_axis`."""

    def __init__(self, config: BundleConfig) -> None:
        self.config = config
        super().__init__(config.signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, sink = self.config, self.m_axis
        m.submodules.counters = counters = Counters(config, config.bits, interleaved=True)
        m.d.comb += self.s_axis.ready.eq(counters.i.ready)
        (carry, *others), group = self._take_group(m)

        # The counters fall by half of the number of inputs: by 1 for every second vector, or by half of a group.
        if others:
            *low, top = count_planes(m, others)
            addend = low + [~top] * (config.bits - len(low))
        else:
            addend = [Mux(group.p.added[0], ~Const(0, config.width), 0)] * config.bits
        overflow = wire(m, group.p.full | (group.p.at_brim & (group.p.absent == 0)), "overflow")
        vote = skid(m, counters.o)
        m.d.comb += [
            counters.i.valid.eq(group.valid),
            *(plane.eq(value) for plane, value in zip(counters.i.p.addend, addend, strict=True)),
            counters.i.p.carry.eq(carry),
            counters.i.p.first.eq(group.p.first & group.valid),
            counters.i.p.final.eq(group.p.final),
            counters.i.p.last.eq(group.p.last),
            counters.i.p.n.eq(Mux(overflow, config.max_inputs, (group.p.added + 1) * config.vectors - group.p.absent)),
            counters.i.p.ties.eq(Ties.parse(config.ties)),
            counters.i.p.tag.eq(overflow),
            sink.valid.eq(vote.valid),
            sink.p.data.eq(vote.p.sign),
            sink.p.last.eq(vote.p.last),
            vote.ready.eq(sink.ready),
        ]
        if config.ternary:
            m.d.comb += sink.p.nonzero.eq(vote.p.nonzero)
        if not config.inputs:
            m.d.comb += sink.p.user.eq(vote.p.tag)
        return m

    def _take_group(self, m: Module) -> tuple[list[Value], stream.Interface]:
        """Registers for the inputs. Those that are absent or too many become ones and zeros in turn, which cancel."""
        config, source, count = self.config, self.s_axis, self.config.vectors
        groups = -(-config.inputs // count) if config.inputs else (config.max_inputs + 1) // count
        # The counters are one vector short of holding `groups` groups, unless `inputs` is given.
        added, first, at_end, full = Signal(range(max(groups, 2))), Signal(init=1), Signal(init=groups == 1), Signal()
        ending, places = wire(m, fired(source) & source.p.last, "ending"), range(count)  # from the last vector down
        if config.inputs:
            final, at_brim, absent = at_end, Const(0), Mux(at_end, -config.inputs % count, 0)
            left_out = Cat(at_end & (place < -config.inputs % count) for place in places)
        else:
            begun, at_brim = Signal(), at_end
            closes = wire(m, ~begun & source.p.user, "closes")
            given = source.p.absent if count > 1 else Const(0)
            final = Mux(begun, delay(m, closes, "final", enable=~begun), closes)
            absent = Mux(final, Mux(begun, delay(m, given, "absent", enable=~begun), given), 0)
            # Each of these reaches a whole register, so all that is known before a beat is kept ready.
            known = Signal(count, init=groups == 1)
            left_out = wire(m, known | Cat(closes & (given > place) for place in places), "left_out")
            with m.If(ending):
                too_many = Mux(at_end, ~Const(0, count), added == groups - 2)
                m.d.sync += [begun.eq(0), known.eq(Mux(final, known.init, too_many))]
            with m.Elif(fired(source)):
                m.d.sync += [begun.eq(1), known.eq(left_out)]
        with m.If(ending):
            m.d.sync += [first.eq(final), full.eq(at_brim & ~final)]
            with m.If(final):
                m.d.sync += [added.eq(0), at_end.eq(at_end.init)]
            with m.Elif(~at_end):
                m.d.sync += [added.eq(added + 1), at_end.eq(added == groups - 2)]

        words = [
            delay_or_fill(m, source.p[name], name, source.ready & left_out[place], 1 - place % 2, enable=source.ready)
            for place, (name, _, _) in enumerate(reversed(config.input_fields))
        ]
        offered = stream_of(last=1).create()
        m.d.comb += [offered.valid.eq(source.valid), offered.p.last.eq(source.p.last)]
        about = {"first": first, "final": final, "added": added, "absent": absent, "at_brim": at_brim, "full": full}
        return words, carry_on(m, offered, source.ready, **about)
