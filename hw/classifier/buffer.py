"""The sample buffer: it gathers codes into words, and cuts the stream into samples."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from hyperloom.hw import ram
from hyperloom.hw.classifier.layout import Layout
from hyperloom.hw.classifier.quantiser import lesson_layout, values_signature
from hyperloom.hw.streams import delay, delay_flag, fired, stream_of, wire
from hyperloom.model import Outcome

QUEUED_TEXTS = 16


def ticket_layout(layout: Layout) -> data.StructLayout:
    """What travels with a sample. Any outcome but CLASSIFIED is settled without a search."""
    return data.StructLayout(
        {"outcome": Outcome if layout.is_text or layout.learns else 0, "label": lesson_layout(layout)["label"].width}
    )


def taught(layout: Layout, learn: Value, label: Value) -> Value:
    """The outcome of a sample that is whole."""
    return Mux(learn, Mux(label < layout.items, Outcome.LEARNED, Outcome.BAD_LABEL), Outcome.CLASSIFIED)


def _ring_bits(layout: Layout) -> int:
    """The ring holds the batch that is read, any that is gathered, and the sample that arrives."""
    words = (2 * layout.batch + layout.spread) * layout.steps(layout.window)
    return (max(words, 4 * layout.queues_texts) - 1).bit_length()  # a queue learns two words late that it is half full


def address_bits(layout: Layout) -> int:
    """With a queue, one more bit tells a full ring from an empty one."""
    return _ring_bits(layout) + layout.queues_texts


def sample_signature(layout: Layout) -> wiring.Signature:
    length = range(layout.window + 1) if layout.is_text else 0
    return stream_of(start=address_bits(layout), length=length, ticket=ticket_layout(layout))


class Buffer(wiring.Component):
    """Offers each sample on `o` once it is whole. It stays readable until the next one is taken.

    `words` follow `addresses` by a cycle. Windows that overlap share their words.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        super().__init__(
            {
                "i": In(values_signature(layout, layout.code_bits)),
                "o": Out(sample_signature(layout)),
                "addresses": In(data.ArrayLayout(address_bits(layout), layout.batch)),
                "words": Out(data.ArrayLayout(layout.lanes * layout.code_bits, layout.batch)),
            }
        )
        self._whole = sample_signature(layout).create()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, whole, taking = self._layout, self._whole, wire(m, fired(self.i), "taking")
        parts = layout.lanes // layout.input_lanes
        head, mark = Signal(address_bits(layout)), Signal(address_bits(layout))  # mark: the end of the last sample
        m.d.comb += self.i.ready.eq(~whole.valid & self._offer(m, head))
        part = Signal(range(parts))
        closes, kept, completes, outcome = (
            self._text(m, taking, mark) if layout.is_text else self._rows(m, taking, head)
        )
        fills = wire(m, (part == parts - 1) | closes, "fills")

        values = Cat(self.i.p.values)
        word = Cat(delay(m, values, "part", enable=taking & (part == place)) for place in range(parts))
        ring = ram.memory(m, "samples", len(word), 1 << _ring_bits(layout))
        ram.write(m, ring, delay(m, head, "write_address"), word, delay_flag(m, taking & fills & kept, "writing"))
        m.d.comb += self.words.eq(Cat(ram.read(m, ring, address, 1) for address in self.addresses))

        lesson, following = self.i.p.lesson, head + (fills & kept)
        if layout.learns:
            outcome = Mux(outcome == Outcome.CLASSIFIED, taught(layout, lesson.learn, lesson.label), outcome)
        with m.If(fired(whole)):
            m.d.sync += whole.valid.eq(0)
        with m.If(taking):
            m.d.sync += [part.eq(Mux(fills, 0, part + 1)), head.eq(following)]
            with m.If(completes):
                m.d.sync += [mark.eq(following), whole.valid.eq(1), whole.p.ticket.eq(Cat(outcome, lesson.label))]
            if layout.encoder == "signal":
                with m.Elif(closes & self.i.p.last):
                    m.d.sync += head.eq(mark)
        return m

    def _offer(self, m: Module, head: Value) -> Value:
        """Pass whole samples on, through any queue. Returns whether the ring has room for more."""
        whole = self._whole
        if not self._layout.queues_texts:
            wiring.connect(m, whole, wiring.flipped(self.o))
            return Const(1)
        m.submodules.queue = queue = SyncFIFO(width=whole.p.shape().size, depth=QUEUED_TEXTS)
        m.d.comb += [queue.w_en.eq(whole.valid), queue.w_data.eq(whole.p), whole.ready.eq(queue.w_rdy)]
        m.d.comb += [self.o.valid.eq(queue.r_rdy), self.o.p.eq(queue.r_data), queue.r_en.eq(self.o.ready)]
        oldest = Signal.like(head, name="oldest")
        with m.If(fired(self.o)):
            m.d.sync += oldest.eq(self.o.p.start)
        is_half_full = (head - oldest)[len(head) - 2 : len(head)].any()
        return delay_flag(m, ~is_half_full | ~(whole.valid | self.o.valid), "has_room")

    def _rows(self, m: Module, taking: Value, head: Value) -> tuple[Value, Value, Value, Value]:
        """Whether this beat closes a row, is part of a window and completes one; and the outcome so far."""
        layout = self._layout
        beat = Signal(range(layout.row_beats))
        to_come = Signal(range(1, max(layout.window, layout.hop) + 1), init=layout.window)  # rows, for the next window
        closes = wire(m, beat == layout.row_beats - 1, "closes_row")
        completes = wire(m, closes & (to_come == 1), "completes")
        with m.If(taking):
            m.d.sync += [
                beat.eq(Mux(closes, 0, beat + 1)),
                self._whole.p.start.eq(head + 1 - layout.steps(layout.window)),
            ]
            with m.If(closes):
                m.d.sync += to_come.eq(Mux(self.i.p.last, layout.window, Mux(completes, layout.hop, to_come - 1)))
        return closes, to_come <= layout.window, completes, Signal(ticket_layout(layout)["outcome"].width)

    def _text(self, m: Module, taking: Value, mark: Value) -> tuple[Value, Value, Value, Value]:
        layout, last = self._layout, self.i.p.last
        before = Signal(range(layout.window + 1))  # symbols so far, which stops at the limit
        is_long, is_short = wire(m, before == layout.window, "is_long"), wire(m, before < layout.n - 1, "is_short")
        with m.If(taking):
            m.d.sync += [
                before.eq(Mux(last, 0, before + ~is_long)),
                self._whole.p.start.eq(mark),
                self._whole.p.length.eq(Mux(is_long, 1, before + 1)),
            ]
        outcome = Mux(is_long, Outcome.TOO_LONG, Mux(is_short, Outcome.TOO_SHORT, Outcome.CLASSIFIED))
        return last, ~is_long, last, outcome
