"""Inferred block RAM."""

from amaranth import Cat, Module, Value
from amaranth.lib.memory import Memory, ReadPort, WritePort


def memory(m: Module, name: str, width: int, depth: int) -> Memory:
    """A memory whose words are written before they are used, and never used while they are being written."""
    # The attribute spares Yosys the bypass logic for a read and a write of one word in one cycle.
    m.submodules[name] = block = Memory(shape=width, depth=depth, init=[], attrs={"no_rw_check": 1})
    return block


def write(m: Module, block: Memory, address: Value, data: Value, enable: Value) -> None:
    port: WritePort = block.write_port()
    m.d.comb += [port.addr.eq(address), port.data.eq(data), port.en.eq(enable)]


def read(m: Module, block: Memory, address: Value, enable: Value | int) -> Value:
    """The word, from the cycle after `enable` until the next read."""
    port: ReadPort = block.read_port()
    m.d.comb += [port.addr.eq(address), port.en.eq(enable)]
    return port.data


def word_address(beat: Value, slot: Value, slots: int) -> Value:
    """Where a beat of one of `slots` vectors lies. Beat-major order needs no adder for a power of two."""
    slot = slot[: (slots - 1).bit_length()]
    return Cat(slot, beat) if slots.bit_count() == 1 else beat * slots + slot
