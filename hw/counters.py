"""A counter for every dimension, and the majority vote: the engine of `bundle` and of the core's ADD."""

import functools
import operator

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw import ram
from hyperloom.hw.compressor import full_adders
from hyperloom.hw.config import Config
from hyperloom.hw.flips import SETTINGS, Place, inject
from hyperloom.hw.streams import (
    KEEP,
    clear_padding,
    count_beats,
    delay,
    delay_flag,
    drive,
    fired,
    has_room,
    stream_of,
    voted,
    wire,
)
from hyperloom.model.faults import Site
from hyperloom.model.majority import Ties

COUNTERS_LATENCY = 3


class Counters(wiring.Component):
    """Adds weighted vectors at one beat a cycle, and gives the vote while the `final` one passes.

    Every field but `data` and `last` must stay the same through a vector, and the caller keeps the total
    weight n below `2**bits`. A counter holds `ones - (n // 2 + 1)`, so its sign is the vote and a tie is -1.
    Counters lie in bit planes, each as wide as a beat, and are kept in `copies` that vote. With `lanes`, an
    injector strikes their final values.
    """

    def __init__(self, config: Config, bits: int, weight_bits: int, *, copies: int = 1, lanes: int = 0) -> None:
        self._config, self._bits, self._copies, self._lanes = config, bits, copies, lanes
        super().__init__(
            {
                "i": In(stream_of(data=config.width, weight=weight_bits, first=1, final=1, ties=2, tag=1, last=1)),
                "settings": In(SETTINGS),
                "o": Out(stream_of(sign=config.width, nonzero=config.width, tag=1, last=1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, beat = self._config, self.i.p
        room = Signal()
        m.d.comb += self.i.ready.eq(room)

        total = Signal(2)  # the low bits of n are all that the offset and the tie rule need
        before = Mux(beat.first, 0, total)
        after = wire(m, (before + beat.weight)[:2], "after")
        with m.If(fired(self.i) & beat.last):
            m.d.sync += total.eq(after)
        half_grows = (beat.weight + before[0]) >> 1

        def taken(value: Value, name: str) -> Value:
            return delay(m, value, name, enable=fired(self.i))

        step_bits = len(beat.weight) + 1
        for_one = taken((beat.weight - half_grows)[:step_bits], "step_for_one")
        for_zero = taken((-half_grows)[:step_bits], "step_for_zero")
        data, first = taken(beat.data, "data"), taken(beat.first, "first")
        control = taken(Cat(beat.final, beat.last, beat.tag, after, beat.ties), "control")
        valid = delay_flag(m, self.i.valid, "valid", enable=room)
        adding = wire(m, room & valid, "adding")

        attrs = KEEP if self._copies > 1 else {}
        kept = [
            Signal(config.width, name=f"plane{number}", reset_less=True, attrs=attrs)
            for number in range(self._copies * self._bits)
        ]
        carry: Value = Const(0, config.width)
        for bit in range(self._bits):
            sign_extended = min(bit, step_bits - 1)
            addend = Mux(for_one[sign_extended], data, 0) | Mux(for_zero[sign_extended], ~data, 0)
            copies = kept[bit :: self._bits]
            old = Mux(first, ~Const(0, config.width), voted([self._one_vector_ago(m, each, adding) for each in copies]))
            new, carry = full_adders(m, wire(m, old, "old"), addend, wire(m, carry, "carry"))
            with m.If(adding):
                m.d.sync += [each.eq(new) for each in copies]

        control = delay(m, control, "control", enable=adding)
        final, last, tag, n, ties = control[0], control[1], control[2], control[3:5], control[5:]
        voting = wire(m, delay_flag(m, valid, "valid", enable=room) & final, "voting")
        free, gate = has_room(m, self.o), Const(1)
        if self._lanes:
            place = Place(Site.COUNTERS, Const(0), count_beats(m, config, voting & room)[0], Const(0))
            kept, gate, _ = inject(m, self.settings, Site.COUNTERS, place, kept, voting, free, self._lanes)
        m.d.comb += room.eq(free & (gate | ~voting))
        planes = [wire(m, voted(kept[bit :: self._bits]), "voted") for bit in range(self._bits)]
        tied = wire(m, Mux(n[0], 0, functools.reduce(operator.and_, planes)), "tied")
        parity = neighbours(m, config, wire(m, Mux(n[1], planes[0], ~planes[0]), "parity"), last, voting & room)
        settled = Mux(ties == Ties.PARITY, tied & parity, Mux(ties == Ties.ONE, tied, 0))
        sign, nonzero = (clear_padding(config, word, last) for word in (~planes[-1] | settled, ~tied))
        drive(m, self.o, voting & gate, sign=sign, nonzero=nonzero, tag=tag, last=last)
        return m

    def _one_vector_ago(self, m: Module, plane: Signal, step: Value) -> Value:
        """Beats come in order, so the counters need no addresses: they circle through a delay line."""
        depth = self._config.beats - 2
        if depth < 2:
            return delay(m, plane, "counters", enable=step, cycles=self._config.beats - 1)
        ahead = Signal(range(depth), init=1)
        behind = Signal(range(depth))
        with m.If(step):
            m.d.sync += [ahead.eq(Mux(ahead == depth - 1, 0, ahead + 1)), behind.eq(ahead)]
        line = ram.memory(m, f"{plane.name}_line", len(plane), depth)
        ram.write(m, line, behind, plane, step)
        return delay(m, ram.read(m, line, ahead, step), "counters", enable=step)


def neighbours(m: Module, config: Config, bits: Value, last: Value, step: Value) -> Value:
    """For the parity rule: bit `i ^ 1` at position i, and bit `i - 1` at an unpaired last position."""
    width, tail = config.width, config.tail
    even = Const(int("01" * (width // 2), 2), width)
    swapped = wire(m, (bits & even).shift_left(1)[:width] | (bits.shift_right(1) & even), "swapped")
    if tail % 2 == 0:
        return swapped
    before = bits[tail - 2] if tail > 1 else delay(m, bits[-1], "top_parity", enable=step)
    return Cat(swapped[: tail - 1], Mux(last, before, swapped[tail - 1]), swapped[tail:])
