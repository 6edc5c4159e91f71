"""Permutation by a run-time amount, for vectors whose beats can be fetched in any order."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw.config import Config
from hyperloom.hw.streams import count_beats, delay, drive, fired, stream_of, wire

ROTATOR_LATENCY = 2
MOST_EXTRA_FETCHES = 2  # the first word is fetched again at the end, and the last one may be short


def piece_layout(config: Config) -> data.StructLayout:
    """Where a fetched word goes. The source hands this back with the word."""
    return data.StructLayout({"level": range(config.width), "fills": 1, "emits": 1, "last": 1})


class Rotator(wiring.Component):
    """On `start`, fetches a vector cyclically from bit `offset` and repacks it into beats, one a cycle.

    Each word is rotated up to the `level` to which the output beat is already filled. What spills over the
    top starts the next beat. Padding is not cleared.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "start": In(1),
                "offset": In(range(config.dim)),
                "fetch": Out(stream_of(beat=range(config.beats), tag=piece_layout(config))),
                "words": In(stream_of(data=config.width, tag=piece_layout(config))),
                "o": Out(stream_of(data=config.width, last=1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._plan(m)

        stage, bits = self.words, len(self.words.p.tag.level)
        for amounts in (range(bits // 2), range(bits // 2, bits)):
            word: Value = stage.p.data
            for bit in amounts:
                word = wire(m, Mux(stage.p.tag.level[bit], word.rotate_left(1 << bit), word), "rotated")
            following = stream_of(data=len(word), tag=piece_layout(self._config)).create()
            m.d.comb += stage.ready.eq(drive(m, following, stage.valid, data=word, tag=stage.p.tag))
            stage = following

        piece, width = stage.p.tag, self._config.width
        fresh = wire(m, (~Const(0, width) << piece.level)[:width], "fresh")
        merged = Signal(width)
        kept = delay(m, Mux(piece.fills, stage.p.data, merged), "kept", enable=fired(stage))
        m.d.comb += [
            merged.eq((stage.p.data & fresh) | (kept & ~fresh)),
            self.o.valid.eq(stage.valid & piece.emits),
            self.o.p.data.eq(merged),
            self.o.p.last.eq(piece.last),
            stage.ready.eq(self.o.ready),
        ]
        return m

    def _plan(self, m: Module) -> None:
        config, piece = self._config, self.fetch.p.tag
        beat, level = Signal(range(config.beats)), Signal(range(config.width))
        skipping = Signal()  # the bits of the first word below `offset` belong at the end
        at_tail = beat == config.beats - 1
        reach = wire(m, level + Mux(at_tail, config.tail, config.width), "reach")
        _, final = count_beats(m, config, fired(self.fetch) & piece.emits)
        m.d.comb += [
            self.fetch.p.beat.eq(beat),
            piece.level.eq(level),
            piece.fills.eq(reach >= config.width),
            piece.emits.eq(~skipping & (piece.fills | (final & (reach >= config.tail)))),
            piece.last.eq(piece.emits & final),
        ]
        with m.If(self.start):
            within = self.offset[: len(level)]
            m.d.sync += [
                self.fetch.valid.eq(1),
                beat.eq(self.offset[len(level) :]),
                level.eq(-within),
                skipping.eq(within.any()),
            ]
        with m.Elif(fired(self.fetch)):
            m.d.sync += [
                self.fetch.valid.eq(~piece.last),
                beat.eq(Mux(at_tail, 0, beat + 1)),
                level.eq(reach),
                skipping.eq(0),
            ]
