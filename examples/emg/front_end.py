"""Four EMG envelopes from an MCP3204 or MCP3208 converter, 500 times a second, for a clock of 24 MHz."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

CHANNELS = 4
FULL_SCALE = 21  # the training data run from 0 to 20
CLOCKS = 19  # of a conversion: start, single-ended, three of channel, one to sample, a null bit and 12 of data


class FrontEnd(wiring.Component):
    """A conversion begins every `period` cycles, and each half of the converter's clock takes `half` cycles."""

    values: Out(stream.Signature(8))
    cs_n: Out(1, init=1)
    sck: Out(1)
    copi: Out(1)
    cipo: In(1)

    def __init__(self, period=24_000_000 // (500 * CHANNELS), half=16):
        self.period, self.half = period, half
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        timer, phase, left = Signal(range(self.period)), Signal(range(self.half)), Signal(range(CLOCKS + 1))
        channel, command, reading = Signal(range(CHANNELS)), Signal(5), Signal(12)
        m.d.comb += self.copi.eq(command[-1])
        m.d.sync += timer.eq(Mux(timer == self.period - 1, 0, timer + 1))
        with m.If(self.values.ready):
            m.d.sync += self.values.valid.eq(0)

        with m.If(self.cs_n):
            # Waiting for the last value to be taken keeps the channels in step.
            with m.If((timer == 0) & ~self.values.valid):
                m.d.sync += [self.cs_n.eq(0), left.eq(CLOCKS), command.eq(Cat(channel, Const(0b110, 3)))]
        with m.Elif(left == 0):
            scaled = (reading * FULL_SCALE) >> len(reading)
            m.d.sync += [self.cs_n.eq(1), channel.eq(channel + 1), self.values.valid.eq(1)]
            m.d.sync += self.values.payload.eq(scaled)
        with m.Elif(phase != self.half - 1):
            m.d.sync += phase.eq(phase + 1)
        with m.Elif(~self.sck):
            m.d.sync += [phase.eq(0), self.sck.eq(1), reading.eq(Cat(self.cipo, reading))]
        with m.Else():
            m.d.sync += [phase.eq(0), self.sck.eq(0), left.eq(left - 1), command.eq(command << 1)]
        return m
