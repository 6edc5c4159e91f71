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


def drive(m: Module, sink: stream.Interface, valid: Value, **fields: Value) -> Signal:
    """Drive `sink` from a register that takes `fields` when `valid`. Returns the ready for their source."""
    room = has_room(m, sink)
    m.d.comb += sink.valid.eq(delay_flag(m, valid, "valid", enable=room))
    load = wire(m, room & valid, "load")
    for name, value in fields.items():
        m.d.comb += sink.p[name].eq(delay(m, Value.cast(value), name, enable=load))
    return room


def join(m: Module, a: stream.Interface, b: stream.Interface, ready: Value) -> None:
    """Take a beat from both streams at once."""
    m.d.comb += [a.ready.eq(ready & b.valid), b.ready.eq(ready & a.valid)]


def accumulate(m: Module, count: Value, bits: int, valid: Value, done: Value, *, is_copy: bool) -> Signal:
    """The sum of the counts that were `valid` since the last `done`, with this cycle's."""
    so_far = Signal(bits, attrs=KEEP if is_copy else {})
    grown = wire(m, (so_far + count)[:bits], "grown")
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


def count_beats(m: Module, config: Config, step: Value) -> tuple[Signal, Value]:
    """A counter of a vector's beats that moves on `step`, and whether it is at the last."""
    beat = Signal(range(config.beats))
    if config.beats == 1:
        return beat, Const(1)
    last = Signal(name="at_last_beat")
    with m.If(step):
        m.d.sync += [beat.eq(Mux(last, 0, beat + 1)), last.eq(beat == config.beats - 2)]
    return beat, last


def clear_padding(config: Config, word: Value, last: Value) -> Value:
    if config.tail == config.width:
        return word
    return Cat(word[: config.tail], Mux(last, 0, word[config.tail :]))
