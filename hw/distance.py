"""Hamming distances of streamed differences: the engine of `similarity` and of every search."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from hyperloom.hw.compressor import popcount_latency, popcounts
from hyperloom.hw.config import Config
from hyperloom.hw.streams import accumulate, delay, delay_flag, drive, fired, stream_of


def _sum_latency(config: Config, levels: int) -> int:
    return popcount_latency(config.width, levels) + (levels == 1)


def distance_places(config: Config, levels: int, waits: int) -> int:
    """How many results must be able to wait, for vectors to follow one another without a gap."""
    return -(-(_sum_latency(config, levels) + 3 + waits) // config.beats)


def distance_latency(config: Config, levels: int, waits: int = 0) -> int:
    """Cycles from taking a last beat to offering its distances."""
    return _sum_latency(config, levels) + min(distance_places(config, levels, waits), 2)


class Distance(wiring.Component):
    """Counts the ones of `lanes` vectors side by side, at one beat a cycle. `tag` is taken with the last beat.

    The tree never stalls, so no enable has to reach its registers. Instead, `reserve` a place for each result,
    with its last beat or before. A place may be held for `waits` more cycles, before the beat and after the
    result, without slowing anything. `levels` adder levels lie between registers. Each lane has `copies`
    accumulators, whose distances follow one another.
    """

    def __init__(
        self, config: Config, *, levels: int, waits: int = 0, lanes: int = 1, copies: int = 1, tag: object = 0
    ) -> None:
        self._config, self._levels, self._waits, self._copies = config, levels, waits, copies
        super().__init__(
            {
                "reserve": In(stream_of()),
                "i": In(stream_of(bits=data.ArrayLayout(config.width, lanes), last=1, tag=tag)),
                "o": Out(stream_of(distances=data.ArrayLayout(range(config.dim + 1), lanes * copies), tag=tag)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, beat = self._config, self.i.p
        places = distance_places(config, self._levels, self._waits)
        latency = popcount_latency(config.width, self._levels)

        # A 1 for each place that is held, from the top down, so that the lowest bit says whether all are.
        held = Signal(places)
        taken, freed = (fired(port).replicate(places) for port in (self.reserve, self.o))
        m.d.sync += held.eq(held << 1 | (held & (taken | ~freed)) | (Cat(held[1:], 1) & taken & ~freed))
        m.d.comb += [self.reserve.ready.eq(~held[0]), self.i.ready.eq(1)]

        counted = popcounts(m, list(beat.bits), self._levels, keep=config.tail, last=beat.last)
        valid = delay_flag(m, self.i.valid, "valid", cycles=latency)
        done = delay_flag(m, self.i.valid & beat.last, "done", cycles=latency)
        bits, counted = config.dim.bit_length(), [each for each in counted for _ in range(self._copies)]
        if self._levels == 1:
            done = delay_flag(m, done, "done")
            sums = [_growth(m, count, carry, bits, valid, done) for count, carry in counted]
        else:
            sums = [accumulate(m, n, bits, valid, done, is_copy=self._copies > 1, carry=carry) for n, carry in counted]
        result = Cat(sums, delay(m, Value.cast(beat.tag), "tag", cycles=_sum_latency(config, self._levels)))

        if places == 1:
            m.d.comb += self.o.p.eq(delay(m, result, "distances", enable=done))
            m.d.sync += self.o.valid.eq(done | (self.o.valid & ~self.o.ready))
        else:
            m.submodules.results = results = SyncFIFO(width=len(result), depth=places)
            head = self.o.p.shape()(results.r_data)
            m.d.comb += [
                results.w_en.eq(done),
                results.w_data.eq(result),
                results.r_en.eq(drive(m, self.o, results.r_rdy, distances=head.distances, tag=head.tag)),
            ]
        return m


def _growth(m: Module, count: Value, carry: Value, bits: int, valid: Value, done: Value) -> Value:
    """How far a running total has grown since the last `done`.

    This takes a second adder, but each feeds one register only, which an FPGA then puts in the adder's own cells.
    """
    total, before = Signal(bits), Signal(bits)
    with m.If(valid):
        m.d.sync += total.eq(total + count + carry)
    with m.If(done):
        m.d.sync += before.eq(total)
    return (total - before)[:bits]
