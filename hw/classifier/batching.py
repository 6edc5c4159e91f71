"""Batches: samples that go through the encoder side by side, and so share each read of its weights."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream

from hyperloom.hw.classifier.layout import Layout
from hyperloom.hw.streams import count_beats, drive, fired, stream_of, wire


def batch_signature(layout: Layout, sample: stream.Signature) -> stream.Signature:
    """`present` has a 1 for each of the first few `samples`."""
    return stream_of(samples=data.ArrayLayout(sample.members["payload"].shape, layout.batch), present=layout.batch)


def gather(m: Module, layout: Layout, source: stream.Interface, sink: stream.Interface) -> None:
    """Offer whatever has arrived, so that no sample waits for a batch to fill. The offer grows until it is taken."""
    if layout.batch == 1:
        m.d.comb += [sink.valid.eq(source.valid), sink.p.eq(Cat(source.p, 1)), source.ready.eq(sink.ready)]
        return
    present = sink.p.present
    m.d.comb += [sink.valid.eq(present[0]), source.ready.eq(~present[-1] & ~fired(sink))]
    with m.If(fired(sink)):
        m.d.sync += present.eq(0)
    with m.Elif(fired(source)):
        m.d.sync += present.eq(Cat(1, present))
    for place, sample in enumerate(sink.p.samples):
        with m.If(~present[place]):
            m.d.sync += sample.eq(source.p)


def in_order(m: Module, layout: Layout, sources: list[stream.Interface], sink: stream.Interface) -> None:
    """Pass on a whole vector from each source in turn, going back to the first after one that `closes` its batch."""
    if layout.batch == 1:
        (source,) = sources
        m.d.comb += [sink.valid.eq(source.valid), sink.p.eq(source.p.encoded), source.ready.eq(sink.ready)]
        return
    turn, beat = Signal(layout.batch, init=1), Signal.like(sources[0].p)
    valid = wire(m, (Cat(source.valid for source in sources) & turn).any(), "valid")
    chosen: Value = Cat()
    for source, has_turn in zip(sources, turn, strict=True):
        chosen |= Mux(has_turn, source.p, 0)
    room = drive(m, sink, valid, data=beat.encoded.data, ticket=beat.encoded.ticket)
    m.d.comb += [beat.eq(chosen), *(source.ready.eq(room & own) for source, own in zip(sources, turn, strict=True))]
    _, last = count_beats(m, layout.memory, valid & room)
    with m.If(valid & room & last):
        m.d.sync += turn.eq(Mux(beat.closes, 1, turn << 1))
