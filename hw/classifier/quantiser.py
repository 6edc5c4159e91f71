"""The on-chip quantiser."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw.classifier.layout import Layout, Scaling
from hyperloom.hw.classifier.memories import Memories
from hyperloom.hw.streams import drive, fired, stream_of, wire

QUANTISER_LATENCY = 4  # at most


def lesson_layout(layout: Layout) -> data.StructLayout:
    """Whether to learn from a sample, and as which class."""
    return data.StructLayout({"learn": int(layout.learns), "label": layout.items.bit_length() * layout.learns})


def values_signature(layout: Layout, bits: int) -> stream.Signature:
    return stream_of(values=data.ArrayLayout(bits, layout.input_lanes), last=1, lesson=lesson_layout(layout))


class Quantiser(wiring.Component):
    """Values in and codes out, at one beat a cycle. Values that are codes already pass straight through."""

    def __init__(self, layout: Layout, memories: Memories) -> None:
        self._layout, self._memories = layout, memories
        values, codes = (values_signature(layout, bits) for bits in (layout.value_bits, layout.code_bits))
        super().__init__({"i": In(values), "o": Out(codes)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, stage = self._layout, self.i
        codes = list(stage.p.values)
        if layout.is_text:
            codes = self._memories.read(m, "alphabet", codes, fired(stage))
            stage = self._then(m, stage)
        elif layout.scaling:
            stage, codes = self._scale(m, layout.scaling)
        values = Cat(code[: layout.code_bits] for code in codes)
        m.d.comb += stage.ready.eq(
            drive(m, self.o, stage.valid, values=values, last=stage.p.last, lesson=stage.p.lesson)
        )
        return m

    def _then(self, m: Module, stage: stream.Interface, **values: Value) -> stream.Interface:
        """The next stage, which holds `values`."""
        shapes = {name: len(value) for name, value in values.items()}
        following = stream_of(**shapes, last=1, lesson=lesson_layout(self._layout)).create()
        room = drive(m, following, stage.valid, **values, last=stage.p.last, lesson=stage.p.lesson)
        m.d.comb += stage.ready.eq(room)
        return following

    def _scale(self, m: Module, scaling: Scaling) -> tuple[stream.Interface, list[Value]]:
        layout, lanes = self._layout, range(self._layout.input_lanes)
        beat = Signal(range(1 if scaling.shared else layout.row_beats))
        with m.If(fired(self.i)):
            m.d.sync += beat.eq(Mux(beat == layout.row_beats - 1, 0, beat + 1))
        (word,) = self._memories.read(m, "scaling", [beat], fired(self.i))
        fetched = self._then(m, self.i, values=Cat(self.i.p.values))
        held = self._then(m, fetched, values=fetched.p.values, pairs=word)

        scaled = []
        for lane in lanes:
            pair = held.p.pairs.word_select(0 if scaling.shared else lane, scaling.gain_bits + scaling.offset_bits)
            value = held.p.values.word_select(lane, layout.value_bits)
            product = (value.as_signed() if scaling.signed else value) * pair[: scaling.gain_bits]
            scaled.append(
                wire(m, (product + pair[scaling.gain_bits :].as_signed()).shift_right(scaling.shift), "scaled")
            )
        stage = self._then(m, held, values=Cat(scaled))
        wide = [stage.p.values.word_select(lane, len(scaled[0])).as_signed() for lane in lanes]
        top = Const(layout.top, layout.code_bits)
        return stage, [Mux(code < 0, 0, Mux(code > top, top, code[: layout.code_bits])) for code in wide]
