"""Hamming distances of streamed differences: the engine of `similarity` and of every search."""

from amaranth import Cat, Module
from amaranth.lib import data, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from hyperloom.hw.compressor import popcount, popcount_latency
from hyperloom.hw.config import Config
from hyperloom.hw.streams import accumulate, delay, delay_flag, drive, fired, stream_of


def distance_latency(config: Config, levels: int) -> int:
    """Cycles from taking a last beat to offering its distances."""
    return popcount_latency(config.width, levels, config.tail) + (1 if _places(config, levels) == 1 else 2)


def _places(config: Config, levels: int) -> int:
    """How many results must be able to wait, for vectors to follow one another without a gap."""
    return -(-(popcount_latency(config.width, levels, config.tail) + 3) // config.beats)


class Distance(wiring.Component):
    """Counts the ones of `lanes` vectors side by side, at one beat a cycle. `tag` is taken with the last beat.

    The tree never stalls, so no enable has to reach its registers. Instead, a last beat is taken only when
    a place is free for its result. `levels` adder levels lie between registers. Each lane has `copies` accumulators,
    whose distances follow one another.
    """

    def __init__(self, config: Config, *, levels: int, lanes: int = 1, copies: int = 1, tag: object = 1) -> None:
        self._config, self._levels, self._copies = config, levels, copies
        super().__init__(
            {
                "i": In(stream_of(bits=data.ArrayLayout(config.width, lanes), last=1, tag=tag)),
                "o": Out(stream_of(distances=data.ArrayLayout(range(config.dim + 1), lanes * copies), tag=tag)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, beat = self._config, self.i.p
        places = _places(config, self._levels)

        m.submodules.tickets = tickets = SyncFIFO(width=len(Cat(beat.tag)), depth=places)
        m.d.comb += [
            self.i.ready.eq(tickets.w_rdy | ~(self.i.valid & beat.last)),
            tickets.w_en.eq(self.i.valid & beat.last),
            tickets.w_data.eq(beat.tag),
            tickets.r_en.eq(fired(self.o)),
            self.o.p.tag.eq(tickets.r_data),
        ]

        counted = [popcount(m, bits, self._levels, keep=config.tail, last=beat.last) for bits in beat.bits]
        latency = counted[0][1]
        valid = delay_flag(m, fired(self.i), "valid", cycles=latency)
        done = delay_flag(m, fired(self.i) & beat.last, "done", cycles=latency)
        sums = [
            accumulate(m, count, config.dim.bit_length(), valid, done, is_copy=self._copies > 1)
            for count, _ in counted
            for _ in range(self._copies)
        ]

        if places == 1:
            m.d.comb += self.o.p.distances.eq(delay(m, Cat(sums), "distances", enable=done))
            m.d.sync += self.o.valid.eq(done | (self.o.valid & ~self.o.ready))
        else:
            m.submodules.results = results = SyncFIFO(width=len(Cat(sums)), depth=places)
            m.d.comb += [
                results.w_en.eq(done),
                results.w_data.eq(Cat(sums)),
                results.r_en.eq(drive(m, self.o, results.r_rdy, distances=results.r_data)),
            ]
        return m
