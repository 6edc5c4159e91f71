"""The few pieces from which every stream pipeline here is made."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream

from hyperloom.hw.config import Config

KEEP = {"keep": 1}  # on the copies of a hardened register, which synthesis would otherwise merge


def stream_of(**fields: object) -> stream.Signature:
    return stream.Signature(data.StructLayout(fields))


def fired(port: stream.Interface) -> Value:
    return port.valid & port.ready


def wire(m: Module, value: Value, name: str) -> Signal:
    signal = Signal(value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def delay(m: Module, value: Value, name: str, *, enable: Value | int = 1, cycles: int = 1) -> Value:
    """`value` through data registers. They have no reset, which would only cost area and routing."""
    for _ in range(cycles):
        register = Signal(value.shape(), name=name, reset_less=True)
        with m.If(enable):
            m.d.sync += register.eq(value)
        value = register
    return value


def delay_or_fill(m: Module, value: Value, name: str, fills: Value, bit: int, *, enable: Value) -> Signal:
    """A data register that takes `bit` everywhere if `fills`, whatever `enable` says, as an FPGA's reset pin does."""
    filled = bit * ((1 << len(value)) - 1)
    register = Signal(len(value), name=name, init=filled, reset_less=True)  # the pin gives only the initial value
    with m.If(fills):
        m.d.sync += register.eq(filled)
    with m.Elif(enable):
        m.d.sync += register.eq(value)
    return register


def delay_flag(m: Module, flag: Value, name: str, *, enable: Value | int = 1, cycles: int = 1) -> Value:
    """`flag` through registers that reset clears."""
    for _ in range(cycles):
        register = Signal(name=name)
        with m.If(enable):
            m.d.sync += register.eq(flag)
        flag = register
    return flag


def has_room(m: Module, sink: stream.Interface) -> Signal:
    """Whether the register that drives `sink` can take a beat in this cycle."""
    return wire(m, ~sink.valid | sink.ready, "room")


def carry_on(m: Module, source: stream.Interface, advance: Value, **fields: Value) -> stream.Interface:
    """The next stage of a pipeline whose stages all move on `advance`. It holds `fields`, then the source's others."""
    values = {name: Value.cast(source.p[name]) for name, _ in source.p.shape()} | fields
    shapes = {name: field.shape for name, field in source.p.shape()}
    stage = stream_of(**{name: shapes.get(name, value.shape()) for name, value in values.items()}).create()
    load = wire(m, advance & source.valid, "load")
    m.d.comb += stage.valid.eq(delay_flag(m, source.valid, "valid", enable=advance))
    m.d.comb += [stage.p[name].eq(delay(m, value, name, enable=load)) for name, value in values.items()]
    return stage


def drive(m: Module, sink: stream.Interface, valid: Value, **fields: Value) -> Signal:
    """Drive `sink` from a register that takes `fields` when `valid`. Returns the ready for their source."""
    room = has_room(m, sink)
    m.d.comb += sink.valid.eq(delay_flag(m, valid, "valid", enable=room))
    load = wire(m, room & valid, "load")
    for name, value in fields.items():
        m.d.comb += sink.p[name].eq(delay(m, Value.cast(value), name, enable=load))
    return room


def skid(m: Module, source: stream.Interface) -> stream.Interface:
    """The same beats with no delay, behind a `source.ready` that comes straight from a register.

    So it can be the enable of every register before it, however many there are.
    """
    sink, empty = source.signature.create(), Signal(init=1)
    payload = Value.cast(source.p)
    m.d.sync += empty.eq(sink.ready | ~sink.valid)
    m.d.comb += [
        source.ready.eq(empty),
        sink.valid.eq(source.valid | ~empty),
        sink.p.eq(Mux(empty, payload, delay(m, payload, "skid", enable=empty))),
    ]
    return sink


def join(m: Module, a: stream.Interface, b: stream.Interface, ready: Value) -> None:
    """Take a beat from both streams at once."""
    m.d.comb += [a.ready.eq(ready & b.valid), b.ready.eq(ready & a.valid)]


def accumulate(
    m: Module, count: Value, bits: int, valid: Value, done: Value, *, is_copy: bool, carry: Value | None = None
) -> Signal:
    """The sum of the counts, and carries, that were `valid` since the last `done`, with this cycle's."""
    so_far = Signal(bits, attrs=KEEP if is_copy else {})
    total = so_far + count if carry is None else so_far + count + carry
    grown = wire(m, total[:bits], "grown")
    with m.If(done):
        m.d.sync += so_far.eq(0)
    with m.Elif(valid):
        m.d.sync += so_far.eq(grown)
    return grown


def voted(copies: Sequence[Value]) -> Value:
    """The bitwise majority of one value or three."""
    return copies[0] if len(copies) == 1 else (copies[0] & copies[1]) | (copies[2] & (copies[0] | copies[1]))


def at_least(value: Value, bound: int) -> Value:
    """`value >= bound`, with a carry chain only as long as `bound` needs."""
    bits = (bound - 1).bit_length()
    return value[bits:].any() | (value[:bits] >= bound if bound < 1 << bits else 0)


def count_beats(m: Module, config: Config, step: Value, init: int = 0) -> tuple[Signal, Value]:
    """A counter of a vector's beats that moves on `step`, and whether it is at the last."""
    beat = Signal(range(config.beats), init=init)
    if config.beats == 1:
        return beat, Const(1)
    last = Signal(name="at_last_beat", init=init == config.beats - 1)
    with m.If(step):
        m.d.sync += [beat.eq(Mux(last, 0, beat + 1)), last.eq(beat == config.beats - 2)]
    return beat, last


def clear_padding(config: Config, word: Value, last: Value) -> Value:
    if config.tail == config.width:
        return word
    # A multiplexer would become the next register's reset, which joins its enable in one more level of logic.
    return Cat(word[: config.tail], word[config.tail :] & ~last.replicate(config.width - config.tail))
