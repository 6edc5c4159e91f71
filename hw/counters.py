"""A counter for every dimension, and the majority vote: the engine of `bundle` and of the core's ADD."""

import functools
import operator

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw import ram
from hyperloom.hw.compressor import add_planes
from hyperloom.hw.config import Config
from hyperloom.hw.flips import SETTINGS, Place, inject
from hyperloom.hw.streams import (
    KEEP,
    carry_on,
    clear_padding,
    count_beats,
    delay,
    delay_or_fill,
    stream_of,
    voted,
    wire,
)
from hyperloom.model.faults import Site
from hyperloom.model.majority import Ties

PLANES_A_STAGE = 4  # through which a carry ripples in a cycle


def counters_latency(bits: int) -> int:
    return -(-bits // PLANES_A_STAGE) + 2


class Counters(wiring.Component):
    """Adds `addend + carry` to the counters at one beat a cycle, and gives the vote while the `final` vector passes.

    A counter holds `ones - (n // 2 + 1)` for a total weight n below `2**bits`, so its sign is the vote and a tie
    is -1. It starts at -1 on `first`, and the addends make the rest so. `n` is the low bits of the weight.

    Counters and addends lie in bit planes, each as wide as a beat. Counters are kept in `copies` that vote.
    With `lanes`, an injector strikes their final values. All stages move on `i.ready`.
    """

    def __init__(self, config: Config, bits: int, *, copies: int = 1, lanes: int = 0) -> None:
        self._config, self._bits, self._copies, self._lanes = config, bits, copies, lanes
        addend = data.ArrayLayout(config.width, bits)
        super().__init__(
            {
                "i": In(stream_of(addend=addend, carry=config.width, first=1, final=1, n=2, ties=2, tag=1, last=1)),
                "settings": In(SETTINGS),
                "o": Out(stream_of(sign=config.width, nonzero=config.width, tag=1, last=1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, advance, gate = self._config, self.i.ready, Const(1)
        entering = stream_of(first=1, final=1, n=2, ties=2, tag=1, last=1).create()
        m.d.comb += entering.valid.eq(self.i.valid)
        m.d.comb += [entering.p[name].eq(self.i.p[name]) for name, _ in entering.p.shape()]

        # The higher planes work a cycle behind the lower ones, unless an injector needs them all at once.
        span = self._bits if self._lanes else PLANES_A_STAGE
        starts = range(0, self._bits, span)
        stages = [entering]
        for _ in range(len(starts) + 1):
            stages.append(carry_on(m, stages[-1], advance))
        steps = [wire(m, advance & stage.valid, "step") for stage in stages]
        addends, carry = list(self.i.p.addend), self.i.p.carry
        all_ones, parity = ~Const(0, config.width), Const(0)
        for number in range(len(starts)):
            enter, add = steps[number:][:2]
            addends = [delay(m, plane, "addend", enable=enter) for plane in addends]
            now, addends = addends[:span], addends[span:]
            kept, carry = self._add(m, now, delay(m, carry, "carry", enable=enter), stages[number:], steps[number:])

            stage = stages[number + 2]
            voting = wire(m, stage.valid & stage.p.final, "voting")
            if self._lanes:
                place = Place(Site.COUNTERS, Const(0), count_beats(m, config, voting & advance)[0], Const(0))
                kept, gate, _ = inject(m, self.settings, Site.COUNTERS, place, kept, voting, self.o.ready, self._lanes)
            planes = [wire(m, voted(kept[bit :: len(now)]), "voted") for bit in range(len(now))]
            if number:
                all_ones, parity = (delay(m, each, "lower", enable=add) for each in (all_ones, parity))
            else:
                parity = Mux(stage.p.n[1], planes[0], ~planes[0])
            all_ones = functools.reduce(operator.and_, planes, all_ones)

        m.d.comb += advance.eq(self.o.ready & (gate | ~voting))
        self._vote(m, stage.p, voting & gate, planes[-1], all_ones, wire(m, parity, "parity"))
        return m

    def _add(
        self, m: Module, addends: list[Value], carry: Value, stages: list[stream.Interface], steps: list[Signal]
    ) -> tuple[list[Value], Value]:
        """Some planes of the counters. Returns their registers, copy by copy, and the carry on its way out."""
        width, attrs = self._config.width, KEEP if self._copies > 1 else {}
        names = [f"planes{len(stages)}_{copy}" for copy in range(self._copies)]
        copies = [Signal(len(addends) * width, name=name, reset_less=True, attrs=attrs) for name in names]
        old = wire(m, voted([self._one_vector_ago(m, each, stages, steps) for each in copies]), "old")
        sums, carry = add_planes(m, [old.word_select(bit, width) for bit in range(len(addends))], addends, carry)
        with m.If(steps[1]):
            m.d.sync += [each.eq(Cat(sums)) for each in copies]
        return [each.word_select(bit, width) for each in copies for bit in range(len(addends))], carry

    def _one_vector_ago(self, m: Module, planes: Signal, stages: list[stream.Interface], steps: list[Signal]) -> Value:
        config, (enter, add, leave) = self._config, steps[:3]
        if config.beats < 4:
            old = delay(m, planes, "counters", enable=add, cycles=config.beats - 1)
            return Mux(stages[1].p.first, ~Const(0, len(planes)), old)
        # Beats come in order, so each one's counters are read as the one before it enters.
        (read_beat, _), (write_beat, _) = count_beats(m, config, enter, init=1), count_beats(m, config, leave)
        line = ram.memory(m, f"{planes.name}_line", len(planes), config.beats)
        ram.write(m, line, write_beat, planes, leave)
        return delay_or_fill(m, ram.read(m, line, read_beat, enter), "counters", stages[0].p.first, 1, enable=enter)

    def _vote(self, m: Module, beat: data.View, valid: Value, top: Value, all_ones: Value, parity: Value) -> None:
        config, result = self._config, self.o.signature.create()
        tied = wire(m, Mux(beat.n[0], 0, all_ones), "tied")
        parity = neighbours(m, config, parity, beat.last, valid & self.o.ready)
        settled = Mux(beat.ties == Ties.PARITY, tied & parity, Mux(beat.ties == Ties.ONE, tied, 0))
        m.d.comb += [result.valid.eq(valid), result.p.tag.eq(beat.tag), result.p.last.eq(beat.last)]
        sign, nonzero = (clear_padding(config, word, beat.last) for word in (~top | settled, ~tied))
        vote = carry_on(m, result, self.o.ready, sign=sign, nonzero=nonzero)
        m.d.comb += [self.o.valid.eq(vote.valid), self.o.p.eq(vote.p)]


def neighbours(m: Module, config: Config, bits: Value, last: Value, step: Value) -> Value:
    """For the parity rule: bit `i ^ 1` at position i, and bit `i - 1` at an unpaired last position."""
    width, tail = config.width, config.tail
    even = Const(int("01" * (width // 2), 2), width)
    swapped = wire(m, (bits & even).shift_left(1)[:width] | (bits.shift_right(1) & even), "swapped")
    if tail % 2 == 0:
        return swapped
    before = bits[tail - 2] if tail > 1 else delay(m, bits[-1], "top_parity", enable=step)
    return Cat(swapped[: tail - 1], Mux(last, before, swapped[tail - 1]), swapped[tail:])
