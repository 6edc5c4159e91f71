"""The permute block."""

from dataclasses import dataclass

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from hyperloom.hw import ram
from hyperloom.hw.config import Config
from hyperloom.hw.ports import Port
from hyperloom.hw.streams import count_beats, delay, delay_flag, drive, fired, stream_of, wire
from hyperloom.model.errors import require_range


@dataclass(frozen=True, kw_only=True)
class PermuteConfig(Config):
    """Rotates vectors as `np.roll` does: bit i moves to bit `(i + shift) % D`.

    It buffers two vectors, so one leaves while the next arrives. It counts beats and ignores `s_axis_tlast`.
    """

    design = "permute"

    shift: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("shift", self.shift, -(2**63), 2**63)

    @property
    def ports(self) -> tuple[Port, ...]:
        return (
            Port("s_axis", "Vectors.", (self.data_field,)),
            Port("m_axis", "The same vectors, rotated.", (self.data_field,)),
        )

    @property
    def cycles(self) -> dict[str, int]:
        return {"per vector": self.beats, "latency": self.beats + 2}

    def component(self) -> wiring.Component:
        return Permute(self)


class Permute(wiring.Component):
    """`s_axis` to `m_axis`, at one beat a cycle.

    Every input beat completes one output word, which is written straight to its place. As the amount is
    fixed, that word is one of two fixed slices of the last three beats: before the wrap, or after it.
    """

    def __init__(self, config: PermuteConfig) -> None:
        self.config = config
        super().__init__(config.signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, source = self.config, self.s_axis
        width, padding = config.width, config.width - config.tail
        whole, bits = divmod(config.shift % config.dim, width)
        full, write_slot, read_slot = Signal(2), Signal(), Signal()

        taking = wire(m, fired(source), "taking")
        beat, last_in = count_beats(m, config, taking)
        previous = delay(m, source.p.data, "previous", enable=taking)
        recent = Cat(delay(m, previous, "earlier", enable=taking), previous, source.p.data)
        wrapped = beat >= config.beats - whole
        word = Mux(wrapped, recent[2 * width - bits - padding :][:width], recent[2 * width - bits :][:width])
        place = Mux(wrapped, beat - (config.beats - whole), beat + whole)[: len(beat)]
        words = ram.memory(m, "words", width, 2 * config.beats)
        ram.write(m, words, ram.word_address(place, write_slot, 2), word, taking)
        m.d.comb += source.ready.eq(~full.bit_select(write_slot, 1))

        fetched = stream_of().create()
        room = drive(m, fetched, full.bit_select(read_slot, 1))
        reading = wire(m, room & full.bit_select(read_slot, 1), "reading")
        out_beat, last_out = count_beats(m, config, reading)
        rotated = ram.read(m, words, ram.word_address(out_beat, read_slot, 2), reading)
        if bits:
            # The word at the seam was written first, but its low bits are the input's very last ones.
            seams = ram.memory(m, "seams", bits, 2)
            ram.write(m, seams, write_slot, recent[3 * width - padding - bits :][:bits], taking & last_in)
            at_seam = delay_flag(m, out_beat == whole, "at_seam", enable=reading)
            seam = ram.read(m, seams, read_slot, reading)
            rotated = Cat(Mux(at_seam, seam, rotated[:bits]), rotated[bits:])
        last = delay_flag(m, last_out, "last", enable=reading)
        # No LUT lies before the output's register, so its reset clears the padding.
        output = Cat(rotated[: config.tail], Mux(last, 0, rotated[config.tail :]))[: config.width]
        m.d.comb += fetched.ready.eq(drive(m, self.m_axis, fetched.valid, data=output, last=last))

        with m.If(taking & last_in):
            m.d.sync += [full.bit_select(write_slot, 1).eq(1), write_slot.eq(~write_slot)]
        with m.If(reading & last_out):
            m.d.sync += [full.bit_select(read_slot, 1).eq(0), read_slot.eq(~read_slot)]
        return m
