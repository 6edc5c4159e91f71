"""The rows of an item memory: banked RAM, a flag for each row that holds something, and read faults."""

import functools
import operator
from dataclasses import dataclass

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw import ram
from hyperloom.hw.config import Config
from hyperloom.hw.flips import DEFAULT_LANES, SETTINGS, Place, flip_cycles, inject, require_lanes
from hyperloom.hw.streams import carry_on, delay, delay_flag, stream_of, wire
from hyperloom.model.errors import require_power_of_two, require_range
from hyperloom.model.faults import COPIES, Site
from hyperloom.model.isa import MAX_TOP_K, Machine, require_memory
from hyperloom.model.vectors import Vectors

MAX_BANKS = 64
ROWS_LATENCY = 3  # address, RAM, register
# Synthesis joins the block RAMs of a deeper memory with a multiplexer, for which their slow outputs leave no time.
SLAB_WORDS = 2048
MOST_SLABS = 8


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
    queries = 1  # side by side in a search: an option only of the item memory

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
    def slabs(self) -> list[range]:
        """The addresses of each of the memories that make up a bank."""
        depth = self.groups * self.beats
        size = SLAB_WORDS if depth <= MOST_SLABS * SLAB_WORDS else depth
        return [range(start, min(start + size, depth)) for start in range(0, depth, size)]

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
    rows = config.groups * config.banks
    images: dict[str, list[int]] = {}
    words = by_beat(config, vectors.to_bools(), rows)
    for bank in range(config.banks):
        image = ram.words_of(words[:, bank :: config.banks])
        images |= {_slab_name(bank, number): image[slab.start : slab.stop] for number, slab in enumerate(config.slabs)}
        images[f"live{bank}"] = [int(row < len(vectors)) for row in range(bank, rows, config.banks)]
    return images


class Rows(wiring.Component):
    """Writes one beat of a row, or reads one beat of every row in a group, in each cycle.

    The stages from `fetch` to `words` all move on `fetch.ready`, so a `ram.staged_read` and a register stay in
    step with them. A fetch reads the `whole` group, or else one row into `data`. Rows that are not read or hold
    nothing are 0 and not `live`. A `blank` fetch reads none and gives only the flips, as those of any row up to
    2**32: its high bits are `high_row`. `ends` marks the last fetch of an operation, for an injector that counts them.

    `probed` says two cycles later whether the row on `fetch`, valid or not, holds something. Use nothing until
    `ready`, and write nothing while a fetch that is not blank is `pending`.

    Reset empties every row, unless there are `images`, even none: then it leaves the rows as they are.
    """

    def __init__(self, config: RowsConfig, tag: object, images: ram.Images | None = None, spram: bool = False) -> None:
        self._config, self._images, self._spram = config, images, spram
        beat, bound = range(config.beats), config.items.bit_length()
        words = data.ArrayLayout(config.width, config.banks)
        super().__init__(
            {
                "ready": Out(1),
                "write": In(stream_of(row=range(config.items), beat=beat, data=config.width, live=1)),
                "fetch": In(stream_of(row=bound, beat=beat, whole=1, blank=1, ends=1, tag=tag)),
                "words": Out(stream_of(group=words, data=config.width, live=config.banks, tag=tag)),
                "high_row": In(32 - bound),
                "pending": Out(1),
                "probed": Out(1),
                "settings": In(SETTINGS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, write, fetch, advance = self._config, self.write.p, self.fetch.p, self.fetch.ready
        split = config.bank_bits
        banks = [wire(m, self.write.valid & (write.row[:split] == bank), "to_bank") for bank in range(config.banks)]
        flags = self._flags(m, banks)

        address = ram.word_address(fetch.beat, fetch.row[split:], config.groups)
        addressed = carry_on(m, self.fetch, advance, address=address)
        request = addressed.p
        wanted = Cat(request.whole | (request.row[:split] == bank) for bank in range(config.banks))
        if self._images == {} and config.items % config.banks:
            # Nothing ever writes the flags past the last row. In simulation, an X from there would spoil whole adders.
            wanted &= Mux(request.row[split:] == config.groups - 1, (1 << config.items % config.banks) - 1, -1)
        live = wire(m, Mux(request.blank, 0, flags & wanted), "live")
        read = carry_on(m, addressed, advance, live=live)
        m.d.comb += [self.write.ready.eq(1), self.pending.eq(addressed.valid)]
        m.d.sync += self.probed.eq(flags.bit_select(delay(m, fetch.row[:split], "probed_bank"), 1))

        reading = wire(
            m, advance & delay_flag(m, self.fetch.valid & ~fetch.blank, "fetched", enable=advance), "reading"
        )
        slabs = self._read_slabs(m, banks, request.address, reading)
        group = []
        for bank, words in enumerate(slabs):
            # Zeroing is a register's reset, which is free, and ORs are smaller than multiplexers.
            shown = (live[bank] & _within(request.address, number, len(words)) for number in range(len(words)))
            hidden = delay(m, ~Cat(shown), "hidden", enable=advance)
            kept = (delay(m, Mux(hidden[n], 0, word), "word", enable=advance) for n, word in enumerate(words))
            group.append(functools.reduce(operator.or_, kept))
        self._offer(m, carry_on(m, read, advance), group)
        return m

    def _flags(self, m: Module, banks: list[Signal]) -> Value:
        """Which rows of a fetch's group hold something, a step later."""
        config, write, split = self._config, self.write.p, self._config.bank_bits
        # Reset cannot clear a RAM, so the flags are swept.
        sweep = Signal(range(config.groups))
        if self._images is not None:
            m.d.comb += self.ready.eq(1)
        else:
            with m.If(~self.ready):
                m.d.sync += [sweep.eq(sweep + 1), self.ready.eq(sweep == config.groups - 1)]
        address, flags = wire(m, Mux(self.ready, write.row[split:], sweep), "flag_address"), []
        for bank, writing in enumerate(banks):
            block = ram.memory(m, f"live{bank}", 1, config.groups, self._images)
            if self._spram:
                block.attrs["ram_style"] = "block"  # an iCE40 has no smaller RAM, and would spend 3 cells a row
            ram.write(m, block, address, write.live & self.ready, writing | ~self.ready)
            flags.append(ram.read(m, block, self.fetch.p.row[split:], self.fetch.ready))
        return wire(m, Cat(flags), "flags")

    def _read_slabs(self, m: Module, banks: list[Signal], address: Value, reading: Value) -> list[list[Value]]:
        """The RAMs' outputs, by bank. Writes reach them a cycle late, as addresses do."""
        config, write = self._config, self.write.p
        target = wire(m, ram.word_address(write.beat, write.row[config.bank_bits :], config.groups), "target")
        write_address, word = delay(m, target, "write_address"), delay(m, write.data, "written")
        outputs: list[list[Value]] = [[] for _ in banks]
        for bank, chosen in enumerate(banks):
            if self._spram:
                writing, depth = delay_flag(m, chosen, "writing"), config.groups * config.beats
                shared = wire(m, Mux(writing, write_address, address), "address")
                outputs[bank].append(ram.single_port(m, f"bank{bank}", depth, shared, word, writing, reading))
                continue
            for number, slab in enumerate(config.slabs):
                writing = delay_flag(m, chosen & _within(target, number, len(config.slabs)), "writing")
                block = ram.memory(m, _slab_name(bank, number), config.width, len(slab), self._images)
                ram.write(m, block, write_address, word, writing)
                outputs[bank].append(ram.read(m, block, address, reading))
        return outputs

    def _offer(self, m: Module, read: stream.Interface, group: list[Value]) -> None:
        """Connect the last stage to `words`. While the injector works on a beat, the stages wait."""
        config, split = self._config, self._config.bank_bits
        gate, word = Const(1), functools.reduce(operator.or_, group)
        if config.faults:
            first = Cat(read.p.row, self.high_row)[split:].shift_left(split)
            place = Place(self.settings.label, first, read.p.beat, read.p.ends)
            group, gate, _ = inject(
                m, self.settings, Site.MEMORY, place, group, read.valid, self.words.ready, config.lanes
            )
            word = Cat(group).word_select(read.p.row[:split], config.width)
        m.d.comb += [
            self.words.valid.eq(read.valid & gate),
            self.words.p.group.eq(Cat(group)),
            self.words.p.data.eq(word),
            self.words.p.live.eq(read.p.live),
            self.words.p.tag.eq(read.p.tag),
            self.fetch.ready.eq(self.words.ready & (gate | ~read.valid)),
        ]


def _slab_name(bank: int, slab: int) -> str:
    return f"bank{bank}_{slab}" if slab else f"bank{bank}"


def _within(address: Value, slab: int, slabs: int) -> Value:
    return address[SLAB_WORDS.bit_length() - 1 :] == slab if slabs > 1 else Const(1)
