"""The rows of an item memory: banked RAM, a flag for each row that holds something, and read faults."""

from dataclasses import dataclass

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw import ram
from hyperloom.hw.config import Config
from hyperloom.hw.flips import DEFAULT_LANES, SETTINGS, Place, flip_cycles, inject, require_lanes
from hyperloom.hw.streams import delay, drive, fired, stream_of, wire
from hyperloom.model.errors import require_power_of_two, require_range
from hyperloom.model.faults import COPIES, Site
from hyperloom.model.isa import MAX_TOP_K, Machine, require_memory
from hyperloom.model.vectors import Vectors

MAX_BANKS = 64


@dataclass(frozen=True, kw_only=True)
class RowsConfig(Config):
    """What the item memory and the core share. Row r lies in bank `r % banks` of group `r // banks`."""

    items: int = Machine.items
    top_k: int = Machine.top_k
    banks: int = 1
    faults: bool = False
    all_sites: bool = False
    harden: bool = False
    lanes: int = DEFAULT_LANES

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "faults", self.faults or self.all_sites)
        require_memory(self.items, self.dim)
        require_range("top_k", self.top_k, 1, MAX_TOP_K)
        require_power_of_two("banks", self.banks, 1, min(MAX_BANKS, 1 << (self.items - 1).bit_length()))
        require_lanes(self.lanes, self.width)

    @property
    def copies(self) -> int:
        return COPIES if self.harden else 1

    @property
    def groups(self) -> int:
        return -(-self.items // self.banks)

    @property
    def bank_bits(self) -> int:
        return (self.banks - 1).bit_length()

    @property
    def memory_cycles(self) -> dict[str, int]:
        cycles = {"not ready after reset": self.groups}
        if self.faults:
            cycles["per beat that has flips"] = flip_cycles(self.banks * self.width, self.lanes)
        return cycles


def by_beat(config: Config, bits: np.ndarray, rows: int) -> np.ndarray:
    """A batch of unpacked vectors, padded with zeros to `rows`, of shape (beats, rows, width)."""
    padded = np.pad(bits, ((0, rows - len(bits)), (0, config.beats * config.width - config.dim)))
    return padded.reshape(rows, config.beats, config.width).swapaxes(0, 1)


def row_images(config: RowsConfig, vectors: Vectors) -> dict[str, list[int]]:
    """The memories of `Rows` when its first rows hold these vectors."""
    rows, images = config.groups * config.banks, {}
    words = by_beat(config, vectors.to_bools(), rows)
    for bank in range(config.banks):
        images[f"bank{bank}"] = ram.words_of(words[:, bank :: config.banks])
        images[f"live{bank}"] = [int(row < len(vectors)) for row in range(bank, rows, config.banks)]
    return images


class Rows(wiring.Component):
    """Writes one beat of a row, or reads one beat of every row in a group, in each cycle.

    `words` follows `fetch` by a cycle and comes straight from the RAM, so a RAM that is read whenever `fetch`
    fires stays in step with it. A `blank` fetch gives only the flips, and its row can be any label.
    `ends` marks the last fetch of an operation, for an injector that counts them.
    `probed` says a cycle later whether row `probe` holds something. Use nothing until `ready`.

    Reset empties every row, unless there are `images`, even none: then it leaves the rows as they are.
    """

    def __init__(self, config: RowsConfig, tag: object, images: ram.Images | None = None, spram: bool = False) -> None:
        self._config, self._images, self._spram = config, images, spram
        beat, row = range(config.beats), range(config.items)
        words = data.ArrayLayout(config.width, config.banks)
        super().__init__(
            {
                "ready": Out(1),
                "write": In(stream_of(row=row, beat=beat, data=config.width, live=1)),
                "fetch": In(stream_of(row=32, beat=beat, blank=1, ends=1, tag=tag)),
                "words": Out(stream_of(group=words, data=config.width, live=config.banks, tag=tag)),
                "probe": In(row),
                "probed": Out(1),
                "settings": In(SETTINGS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, write, fetch = self._config, self.write.p, self.fetch.p
        split = config.bank_bits

        # Reset cannot clear a RAM, so the flags are swept.
        sweep = Signal(range(config.groups))
        if self._images is not None:
            m.d.comb += self.ready.eq(1)
        else:
            with m.If(~self.ready):
                m.d.sync += [sweep.eq(sweep + 1), self.ready.eq(sweep == config.groups - 1)]
        m.d.comb += self.write.ready.eq(1)

        reading = wire(m, fired(self.fetch), "reading")
        blank = delay(m, fetch.blank, "blank", enable=reading)
        write_address = wire(m, ram.word_address(write.beat, write.row[split:], config.groups), "write_address")
        read_address = wire(m, ram.word_address(fetch.beat, fetch.row[split:], config.groups), "read_address")
        group, probed = [], []
        for bank in range(config.banks):
            writing = self.write.valid & (write.row[:split] == bank)
            depth = config.groups * config.beats
            if self._spram:
                held = delay(m, read_address, "held_address", enable=reading)
                address = wire(m, Mux(writing, write_address, Mux(reading, read_address, held)), "address")
                word = ram.single_port(m, f"bank{bank}", depth, address, write.data, writing)
            else:
                words = ram.memory(m, f"bank{bank}", config.width, depth, self._images)
                ram.write(m, words, write_address, write.data, writing)
                word = ram.read(m, words, read_address, reading & ~fetch.blank)
            group.append(Mux(blank, 0, word))
            flags = ram.memory(m, f"live{bank}", 1, config.groups, self._images)
            flag_address = Mux(self.ready, write.row[split:], sweep)
            ram.write(m, flags, flag_address, write.live & self.ready, writing | ~self.ready)
            probed.append(ram.read(m, flags, self.probe[split:], 1))
            m.d.comb += self.words.p.live[bank].eq(ram.read(m, flags, fetch.row[split:], reading))
        self._offer(m, group, reading)
        m.d.comb += [
            self.words.p.data.eq(self.words.p.group[delay(m, fetch.row[:split], "bank", enable=reading)]),
            self.probed.eq(Cat(probed).bit_select(delay(m, self.probe[:split], "probed_bank"), 1)),
        ]
        return m

    def _offer(self, m: Module, group: list[Value], reading: Value) -> None:
        """Connect `fetch` to `words`. While the injector works on a beat, the RAM holds it."""
        config, fetch, read = self._config, self.fetch.p, stream_of(tag=self.fetch.p.tag.shape()).create()
        m.d.comb += self.fetch.ready.eq(drive(m, read, self.fetch.valid, tag=fetch.tag))
        gate: Value = Const(1)
        if config.faults:
            row, beat, ends = (delay(m, fetch[name], name, enable=reading) for name in ("row", "beat", "ends"))
            first = row[config.bank_bits :].shift_left(config.bank_bits)
            place = Place(self.settings.label, first, beat, ends)
            group, gate, _ = inject(
                m, self.settings, Site.MEMORY, place, group, read.valid, self.words.ready, config.lanes
            )
        m.d.comb += [
            self.words.valid.eq(read.valid & gate),
            self.words.p.group.eq(Cat(group)),
            self.words.p.tag.eq(read.p.tag),
            read.ready.eq(self.words.ready & gate),
        ]
