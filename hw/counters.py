"""A counter for every dimension, and the majority vote: the engine of `bundle` and of the core's ADD."""

import functools
import operator

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw import ram
from hyperloom.hw.compressor import add_planes
from hyperloom.hw.config import Config
from hyperloom.hw.flips import SETTINGS, Place, inject
from hyperloom.hw.streams import (
    KEEP,
    count_beats,
    delay,
    delay_flag,
    delay_or_fill,
    stream_of,
    voted,
    wire,
)
from hyperloom.model.faults import Site
from hyperloom.model.majority import Ties

PLANES_A_STAGE = 4  # through which a carry ripples in a cycle
SHORTEST_LINE = 4  # beats, for the counters to be back from a RAM in time


def counters_latency(bits: int) -> int:
    return -(-bits // PLANES_A_STAGE) + 2


class Counters(wiring.Component):
    """Adds `addend + carry` to the counters at one beat a cycle, and gives the vote while the `final` vector passes.

    A counter holds `ones - (n // 2 + 1)` for a total weight n below `2**bits`, so its sign is the vote and a tie
    is -1. It starts at -1 on `first`, and the addends make the rest so. `n` is the low bits of the weight.

    Counters and addends lie in bit planes, each as wide as a beat. Counters are kept in `copies` that vote.
    With `lanes`, an injector strikes their final values. All stages move on `i.ready`. `first` must be low without
    `i.valid`: each flag that reaches a whole plane comes straight from a register, as its wires take most of a cycle.

    With planes `interleaved` in memory, each block RAM serves only a few dimensions, whose logic can then lie beside
    it. That is slower to simulate.
    """

    def __init__(
        self, config: Config, bits: int, *, copies: int = 1, lanes: int = 0, interleaved: bool = False
    ) -> None:
        self._config, self._bits, self._copies, self._lanes = config, bits, copies, lanes
        self._interleaved = interleaved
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
        config, advance, beat, gate = self._config, self.i.ready, self.i.p, Const(1)
        # The higher planes work a cycle behind the lower ones, unless an injector needs them all at once.
        span = self._bits if self._lanes else PLANES_A_STAGE
        count = -(-self._bits // span)

        def by_stage(flag: Value, name: str) -> list[Value]:
            flags = [flag]
            for _ in range(count + 1):
                flags.append(delay_flag(m, flags[-1], name, enable=advance))
            return flags

        valid, first, last = by_stage(self.i.valid, "valid"), by_stage(beat.first, "first"), by_stage(beat.last, "last")
        voting = by_stage(self.i.valid & beat.final, "voting")
        steps = [wire(m, advance & each, "step") for each in valid]
        addends, carry = list(beat.addend), beat.carry
        for number in range(count):
            addends = [delay(m, plane, "addend", enable=advance) for plane in addends]
            now, addends = addends[:span], addends[span:]
            carry = delay(m, carry, "carry", enable=advance)
            kept, carry = self._add(m, f"planes{number}", now, carry, first[number:], steps[number:])
            if self._lanes:
                place = Place(Site.COUNTERS, Const(0), count_beats(m, config, voting[2] & advance)[0], Const(0))
                waits, lanes = voting[2], self._lanes
                kept, gate, _ = inject(m, self.settings, Site.COUNTERS, place, kept, waits, self.o.ready, lanes)
            planes = [wire(m, voted(kept[bit :: len(now)]), "voted") for bit in range(len(now))]
            if not number:
                tied, at_tie = self._tie_rule(m, planes[0], last[2], voting[2] & advance)
            else:
                tied, at_tie = (delay(m, each, "tie", enable=advance) for each in (tied, at_tie))
            tied = wire(m, functools.reduce(operator.and_, planes, tied), "tied")

        closing = by_stage(voting[0] & beat.last, "closing")[-1] & advance
        load = wire(m, advance & voting[-1], "load")
        for name, word in {"sign": ~planes[-1] | (tied & at_tie), "nonzero": ~tied}.items():
            head = delay(m, word[: config.tail], name, enable=load)
            padding = delay_or_fill(m, word[config.tail :], name, closing, 0, enable=load)
            m.d.comb += self.o.p[name].eq(Cat(head, padding))
        m.d.comb += [
            advance.eq(self.o.ready & (gate | ~voting[-1])),
            self.o.valid.eq(delay_flag(m, voting[-1] & gate, "valid", enable=self.o.ready)),
            self.o.p.last.eq(delay(m, last[-1], "last", enable=load)),
            self.o.p.tag.eq(delay(m, by_stage(beat.tag, "tag")[-1], "tag", enable=load)),
        ]
        return m

    def _add(
        self, m: Module, name: str, addends: list[Value], carry: Value, first: list[Value], steps: list[Signal]
    ) -> tuple[list[Value], Value]:
        """Some planes of the counters. Returns their registers, copy by copy, and the carry on its way out."""
        width, attrs = self._config.width, KEEP if self._copies > 1 else {}
        bits, names = range(len(addends)), [f"{name}_{copy}" for copy in range(self._copies)]
        copies = [Signal(len(bits) * width, name=each, reset_less=True, attrs=attrs) for each in names]
        old = wire(m, voted([self._one_vector_ago(m, each, first, steps) for each in copies]), "old")
        sums, carry = add_planes(m, [old.word_select(bit, width) for bit in bits], addends, carry)
        with m.If(steps[1] if self._config.beats < SHORTEST_LINE else self.i.ready):
            m.d.sync += [each.eq(Cat(sums)) for each in copies]
        return [each.word_select(bit, width) for each in copies for bit in bits], carry

    def _one_vector_ago(self, m: Module, planes: Signal, first: list[Value], steps: list[Signal]) -> Value:
        config, (enter, add, leave) = self._config, steps[:3]
        if config.beats < SHORTEST_LINE:
            old = delay(m, planes, "counters", enable=add, cycles=config.beats - 1)
            return Mux(first[1], ~Const(0, len(planes)), old)
        # Beats come in order, so each one's counters are read as the one before it enters.
        (read_beat, _), (write_beat, _) = count_beats(m, config, enter, init=1), count_beats(m, config, leave)
        line = ram.memory(m, f"{planes.name}_line", len(planes), config.beats)
        ram.write(m, line, write_beat, _dealt(planes, config.width // 8) if self._interleaved else planes, leave)
        word = ram.read(m, line, read_beat, enter)
        word = _dealt(word, len(planes) // config.width) if self._interleaved else word
        return delay_or_fill(m, word, "counters", self.i.ready & first[0], 1, enable=self.i.ready)

    def _tie_rule(self, m: Module, lowest: Value, last: Value, step: Value) -> tuple[Value, Value]:
        """Where there could be a tie, and what it would become, two steps after `i`."""
        beat, ones = self.i.p, ~Const(0, self._config.width)
        by_parity = beat.ties == Ties.PARITY
        rule = Cat(Mux(by_parity, beat.n[1] == bit, beat.ties == Ties.ONE) for bit in (0, 1))
        if_zero, if_one, is_even = delay(m, Cat(rule, ~beat.n[0]), "tie_rule", enable=self.i.ready, cycles=2)
        beside = neighbours(m, self._config, lowest, last, step)
        return Mux(is_even, ones, 0), Mux(if_one, beside, 0) | Mux(if_zero, ~beside, 0)


def _dealt(word: Value, hands: int) -> Value:
    """The word's bytes, dealt round to so many hands, which then lie one after another."""
    return Cat(word[start : start + 8] for hand in range(hands) for start in range(8 * hand, len(word), 8 * hands))


def neighbours(m: Module, config: Config, bits: Value, last: Value, step: Value) -> Value:
    """For the parity rule: bit `i ^ 1` at position i, and bit `i - 1` at an unpaired last position."""
    width, tail = config.width, config.tail
    even = Const(int("01" * (width // 2), 2), width)
    swapped = wire(m, (bits & even).shift_left(1)[:width] | (bits.shift_right(1) & even), "swapped")
    if tail % 2 == 0:
        return swapped
    before = bits[tail - 2] if tail > 1 else delay(m, bits[-1], "top_parity", enable=step)
    return Cat(swapped[: tail - 1], Mux(last, before, swapped[tail - 1]), swapped[tail:])
