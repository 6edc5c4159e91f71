"""A UART of 8 data bits, no parity and one stop bit. `divisor` is the clock cycles in a bit."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw.streams import fired

MIN_DIVISOR = 4


def _bit_timer(m: Module, divisor: int, running: Signal, first: int) -> Signal:
    """A pulse `first` cycles after `running` rises, then one for each bit."""
    left = Signal(range(-1, divisor - 1), init=first - 2)  # its sign is the pulse, which spares a comparison
    m.d.sync += left.eq(Mux(running, Mux(left[-1], divisor - 2, left - 1), left.init))
    return left[-1]


class Receiver(wiring.Component):
    """`o` offers each byte for one cycle. One with no stop bit is passed on too, for a checksum to catch."""

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"rx": In(1, init=1), "o": Out(stream.Signature(8, always_ready=True))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        earlier, running, place = Signal(3, init=0b111), Signal(), Signal(range(10))
        level, falls = earlier[1], earlier[2] & ~earlier[1]
        m.d.sync += [earlier.eq(Cat(self.rx, earlier)), self.o.valid.eq(0)]
        middle = _bit_timer(m, self._divisor, running, self._divisor // 2)
        with m.If(~running):
            m.d.sync += [running.eq(falls), place.eq(0)]
        with m.Elif(middle & (place == 9)):
            m.d.sync += [running.eq(0), self.o.valid.eq(1)]
        with m.Elif(middle):
            is_glitch = (place == 0) & level
            m.d.sync += [running.eq(~is_glitch), place.eq(place + 1), self.o.payload.eq(Cat(self.o.payload[1:], level))]
        return m


class Transmitter(wiring.Component):
    """Takes a byte on `i` once the one before has had its stop bit."""

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        running, rest = Signal(), Signal(9)
        m.d.comb += self.i.ready.eq(~running)
        ends_bit = _bit_timer(m, self._divisor, running, self._divisor)
        with m.If(fired(self.i)):
            m.d.sync += [running.eq(1), self.tx.eq(0), rest.eq(Cat(self.i.payload, 1))]
        with m.Elif(running & ends_bit):
            m.d.sync += [running.eq(rest.any()), self.tx.eq(rest[0] | ~rest.any()), rest.eq(rest[1:])]
        return m
