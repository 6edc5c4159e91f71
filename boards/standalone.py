"""What lets a classifier work with no host: samples from a front end, the class on pins, and two buttons."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw import ClassifierConfig
from hyperloom.hw.streams import delay, delay_flag, fired, stream_of, wire
from hyperloom.model import Outcome

SHOWING_TICKS = 127  # for which a newly chosen label is shown


class Standalone(wiring.Component):
    """Gathers `values` into the classifier's beats, and keeps its latest answer.

    `found` is the class's row plus 1, or 0 for none. Each press of `select` chooses the next row, and samples that
    end while `learn` is held are learned as that row. `shown` is `found`, or the chosen row plus 1 while learning
    and just after choosing. The buttons are read on `tick`, which must be slower than they bounce.
    """

    def __init__(self, config: ClassifierConfig) -> None:
        self._layout = layout = config.layout
        ports, number = {port.name: port for port in config.ports}, layout.items.bit_length()
        super().__init__(
            {
                "values": In(stream_of(value=layout.value_bits, last=1)),
                "samples": ports["s_axis"].member.flip(),
                "results": ports["m_axis"].member.flip(),
                **dict.fromkeys(("tick", "learn", "select"), In(1)),
                **dict.fromkeys(("found", "shown"), Out(number)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, result = self._layout, self.results.p
        between_rows = self._gather(m)
        m.d.comb += [self.results.ready.eq(1), self.shown.eq(self.found)]
        with m.If(self.results.valid & (result.outcome != Outcome.LEARNED)):
            m.d.sync += self.found.eq(Mux(result.outcome == Outcome.CLASSIFIED, result.row + 1, 0))
        if not layout.learns:
            return m

        buttons = delay(m, Cat(self.learn, self.select), "buttons", cycles=2)
        learning, selecting = (delay_flag(m, button, "pressed", enable=self.tick) for button in buttons)
        label, showing = Signal(range(layout.items)), Signal(range(SHOWING_TICKS + 1))
        with m.If(self.tick & buttons[1] & ~selecting):
            m.d.sync += [label.eq(Mux(label == layout.items - 1, 0, label + 1)), showing.eq(SHOWING_TICKS)]
        with m.Elif(self.tick & showing.any()):
            m.d.sync += showing.eq(showing - 1)
        with m.If(learning | showing.any()):
            m.d.comb += self.shown.eq(label + 1)
        with m.If(between_rows):
            m.d.sync += [self.samples.p.learn.eq(learning), self.samples.p.label.eq(label)]
        return m

    def _gather(self, m: Module) -> Value:
        """Returns whether no part of a row is on its way to the classifier after this cycle's."""
        layout, source, sink = self._layout, self.values, self.samples
        lane, feature = Signal(range(layout.input_lanes)), Signal(range(layout.features))
        ends_row = wire(m, feature == layout.features - 1, "ends_row")
        fills = wire(m, ends_row | (lane == layout.input_lanes - 1), "fills")
        m.d.comb += source.ready.eq(~sink.valid)
        with m.If(fired(sink)):
            m.d.sync += [sink.valid.eq(0), sink.p.values.eq(0)]
        with m.If(fired(source)):
            m.d.sync += [
                sink.p.values.word_select(lane, layout.value_bits).eq(source.p.value),
                sink.p.last.eq(source.p.last),
                sink.valid.eq(fills),
                lane.eq(Mux(fills, 0, lane + 1)),
                feature.eq(Mux(ends_row, 0, feature + 1)),
            ]
        return (feature == 0) & ~sink.valid


def pass_or_discard(
    m: Module, source: stream.Interface, sink: stream.Interface, *, hello: Value, asked: Value, second: Value
) -> None:
    """Connect the rows that are read to the link, unless the host that asked for them has gone.

    The classifier stops while a row waits. So rows are dropped after one to two seconds without a taker, and
    from a new host's `hello` until it has `asked` for one itself.
    """
    discarding, has_host, waited = Signal(), Signal(), Signal()
    m.d.comb += [
        sink.payload.eq(source.payload),
        sink.valid.eq(source.valid & ~discarding),
        source.ready.eq(sink.ready | discarding),
    ]
    with m.If(hello):
        m.d.sync += [discarding.eq(1), has_host.eq(1)]
    with m.Elif(discarding):
        m.d.sync += [discarding.eq(~(has_host & asked)), waited.eq(0)]
    with m.Elif(~source.valid | sink.ready):
        m.d.sync += waited.eq(0)
    with m.Elif(second):
        m.d.sync += [waited.eq(1), discarding.eq(waited), has_host.eq(~waited)]
