"""Permutation by a run-time amount, for vectors whose beats can be fetched in any order."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw.config import Config
from hyperloom.hw.streams import carry_on, count_beats, delay, fired, stream_of, wire

BITS_A_STAGE = 2  # of the amount
MOST_EXTRA_FETCHES = 2  # the first word is fetched again at the end, and the last one may be short


def rotator_latency(config: Config) -> int:
    """From a word to the beat that it completes."""
    return -(-(config.width.bit_length() - 1) // BITS_A_STAGE) + 1


def piece_layout(config: Config) -> data.StructLayout:
    """Where a fetched word goes. The source hands this back with the word."""
    return data.StructLayout({"level": range(config.width), "fills": 1, "emits": 1, "last": 1})


class Rotator(wiring.Component):
    """On `start`, fetches a vector cyclically from bit `offset` and repacks it into beats, one a cycle.

    Each word is rotated up to the `level` to which the output beat is already filled. What spills over the
    top starts the next beat. Padding is not cleared. All stages move on `o.ready`, and a beat is `coming` three
    steps before it is on `o`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "start": In(1),
                "offset": In(range(config.dim)),
                "fetch": Out(stream_of(beat=range(config.beats), tag=piece_layout(config))),
                "words": In(stream_of(data=config.width, tag=piece_layout(config))),
                "coming": Out(1),
                "o": Out(stream_of(data=config.width, last=1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._plan(m)

        width, advance, stages = self._config.width, self.o.ready, [self.words]
        bits = range(len(self.words.p.tag.level))
        fresh: Value = Const(1)  # ones from the level up, growing by a bit of the level at a time
        for start in bits[::BITS_A_STAGE]:
            word, level = stages[-1].p.data, stages[-1].p.tag.level
            for bit in bits[start:][:BITS_A_STAGE]:
                word = wire(m, Mux(level[bit], word.rotate_left(1 << bit), word), "rotated")
                none = Const(0, len(fresh))
                fresh = wire(m, Mux(level[bit], Cat(none, fresh), Cat(fresh, ~none)), "fresh")
            fresh = delay(m, fresh, "fresh", enable=advance)
            stages.append(carry_on(m, stages[-1], advance, data=word))

        early, stage = stages[-3], stages[-1]
        merged = stream_of(data=width, last=1).create()
        kept = delay(m, Mux(stage.p.tag.fills, stage.p.data, merged.p.data), "kept", enable=advance & stage.valid)
        m.d.comb += [
            merged.valid.eq(stage.valid & stage.p.tag.emits),
            merged.p.data.eq((stage.p.data & fresh) | (kept & ~fresh)),
            merged.p.last.eq(stage.p.tag.last),
        ]
        beat = carry_on(m, merged, advance)
        m.d.comb += [
            self.words.ready.eq(advance),
            self.coming.eq(early.valid & early.p.tag.emits),
            self.o.valid.eq(beat.valid),
            self.o.p.eq(beat.p),
        ]
        return m

    def _plan(self, m: Module) -> None:
        config, piece = self._config, self.fetch.p.tag
        beat, level = Signal(range(config.beats)), Signal(range(config.width))
        skipping = Signal()  # the bits of the first word below `offset` belong at the end
        at_tail = Signal()
        reach = wire(m, level + Mux(at_tail, config.tail, config.width), "reach")
        _, final = count_beats(m, config, fired(self.fetch) & piece.emits)
        m.d.comb += [
            self.fetch.p.beat.eq(beat),
            piece.level.eq(level),
            piece.fills.eq(reach >= config.width),
            piece.emits.eq(~skipping & (piece.fills | final)),
            piece.last.eq(piece.emits & final),
        ]
        with m.If(self.start):
            within = self.offset[: len(level)]
            m.d.sync += [
                self.fetch.valid.eq(1),
                beat.eq(self.offset[len(level) :]),
                at_tail.eq(self.offset[len(level) :] == config.beats - 1),
                level.eq(-within),
                skipping.eq(within.any()),
            ]
        with m.Elif(fired(self.fetch)):
            m.d.sync += [
                self.fetch.valid.eq(~piece.last),
                beat.eq(Mux(at_tail, 0, beat + 1)),
                at_tail.eq(beat == config.beats - 2 if config.beats > 1 else 1),
                level.eq(reach),
                skipping.eq(0),
            ]
