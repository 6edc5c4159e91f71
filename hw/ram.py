"""Inferred block RAM."""

from collections.abc import Mapping, Sequence

import numpy as np
from amaranth import Cat, Module, Value
from amaranth.lib.memory import Memory, ReadPort, WritePort

from hyperloom.hw.streams import delay, delay_flag

PRESET = "preset_"  # marks the memories whose initial contents matter

Images = Mapping[str, Sequence[int]]  # the words of memories, by name


def memory(m: Module, name: str, width: int, depth: int, images: Images | None = None) -> Memory:
    """A memory whose words are never used while they are being written, nor before, unless it has an image."""
    image = (images or {}).get(name, [])
    # The attribute spares Yosys the bypass logic for a read and a write of one word in one cycle.
    block = Memory(shape=width, depth=depth, init=image, attrs={"no_rw_check": 1})
    m.submodules[PRESET * bool(image) + name] = block
    return block


def single_port(
    m: Module, name: str, depth: int, address: Value, data: Value, writing: Value, reading: Value | int = 1
) -> Value:
    """A memory for the iCE40 UltraPlus's SPRAM. Its word lasts from the cycle after `reading` until the next use."""
    m.submodules[name] = block = Memory(shape=len(data), depth=depth, init=[], attrs={"ram_style": "huge"})
    write(m, block, address, data, writing)
    return read(m, block, address, ~writing & reading)


def write(m: Module, block: Memory, address: Value, data: Value, enable: Value) -> None:
    port: WritePort = block.write_port()
    m.d.comb += [port.addr.eq(address), port.data.eq(data), port.en.eq(enable)]


def read(m: Module, block: Memory, address: Value, enable: Value | int) -> Value:
    """The word, from the cycle after `enable` until the next read."""
    port: ReadPort = block.read_port()
    m.d.comb += [port.addr.eq(address), port.en.eq(enable)]
    return port.data


def staged_read(m: Module, block: Memory, address: Value, valid: Value, advance: Value) -> Value:
    """The word, two steps of `advance` after its address. Block RAM is slow, so register it before any logic."""
    reading = advance & delay_flag(m, valid, "addressed", enable=advance)
    return read(m, block, delay(m, address, "address", enable=advance), reading)


def words_of(bits: np.ndarray) -> list[int]:
    """A word for each run of bits along the last axis, least significant first."""
    packed = np.packbits(bits.reshape(-1, bits.shape[-1]), axis=1, bitorder="little")
    return [int.from_bytes(word.tobytes(), "little") for word in packed]


def word_address(beat: Value, slot: Value, slots: int) -> Value:
    """Where a beat of one of `slots` vectors lies. Beat-major order needs no adder for a power of two."""
    slot = slot[: (slots - 1).bit_length()]
    if slots.bit_count() == 1:
        return Cat(slot, beat)
    # Written as a product, this would take a multiplier, which is slower than these few adders.
    return sum((beat.shift_left(bit) for bit in range(slots.bit_length()) if slots >> bit & 1), slot)
