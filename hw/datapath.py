"""The core's datapath: the blocks, and the one pass that every vector instruction makes through them."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from hyperloom.hw import ram
from hyperloom.hw.counters import Counters, counters_latency
from hyperloom.hw.flips import SETTINGS, Place, inject
from hyperloom.hw.item_generator import ItemWords
from hyperloom.hw.mixing import MIX_LATENCY
from hyperloom.hw.ranking import command_layout, results_signature
from hyperloom.hw.rotator import Rotator, piece_layout, rotator_latency
from hyperloom.hw.rows import Rows, RowsConfig
from hyperloom.hw.search import Search, scan_layout
from hyperloom.hw.streams import (
    carry_on,
    clear_padding,
    count_beats,
    delay,
    delay_flag,
    delay_or_fill,
    drive,
    fired,
    skid,
    stream_of,
    wire,
)
from hyperloom.model.faults import Site


def pass_latency(config: RowsConfig, counter_bits: int) -> int:
    """The most cycles from a beat's fetch until its destination has it."""
    return _queue_latency(config) + 2 + counters_latency(counter_bits)


def _queue_latency(config: RowsConfig) -> int:
    """From a fetch until its beat leaves the queue."""
    return MIX_LATENCY + 1 + rotator_latency(config) + 2


def plan_layout(config: RowsConfig, counter_bits: int) -> data.StructLayout:
    """A checked instruction, decoded."""
    switches = (
        *("from_row", "from_item", "no_v", "no_m", "use_input", "invert"),
        *("to_v", "to_m", "to_row", "to_counters", "to_host", "first", "voting", "searching"),
    )
    return data.StructLayout(
        {
            **dict.fromkeys(switches, 1),
            "address": 32,  # of the source
            "offset": range(config.dim),  # the source's bit that becomes bit 0
            "target": range(config.items),
            "for_one": counter_bits,  # what a 1 adds to its counter
            "for_zero": counter_bits,
            "n": 2,  # the low bits of the bundle's weight
            "ties": 2,
            "search": command_layout(config),
        }
    )


class Datapath(wiring.Component):
    """Carries out `plan`, which must not change until `done` or the last of the `results`.

    A pass is source, rotator, XOR, destination, at one beat a cycle. `start` begins a pass or a search, and
    `delete` empties the target row at once.

    The host cannot stall the sources or the rotator, whose registers cover much of a chip. Instead, a beat is
    fetched only when it has a place in a queue after them.
    """

    def __init__(self, config: RowsConfig, counter_bits: int, seed: int, spram: bool) -> None:
        self._config, self._counter_bits, self._seed, self._spram = config, counter_bits, seed, spram
        super().__init__(
            {
                "ready": Out(1),
                "plan": In(plan_layout(config, counter_bits)),
                "settings": In(SETTINGS),
                "row_settings": In(SETTINGS),  # of the rows' injector, which is also the FLIPS source
                "start": In(1),
                "delete": In(1),
                "done": Out(1),
                "source_is_live": Out(1),  # two cycles after `plan.address`
                "input": In(stream_of(data=config.width)),
                "output": Out(stream_of(data=config.width, last=1)),
                "results": Out(results_signature(config)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, plan = self._config, self.plan
        tag = data.StructLayout({"scan": scan_layout(config), "piece": piece_layout(config)})
        m.submodules.rows = rows = Rows(config, tag, spram=self._spram)
        m.submodules.search = search = Search(config, overlap=False)
        m.submodules.rotator = rotator = Rotator(config)
        m.d.comb += [
            self.ready.eq(rows.ready),
            rows.settings.eq(self.row_settings),
            search.settings.eq(self.settings),
            rows.high_row.eq(plan.address[config.items.bit_length() :]),
            self.source_is_live.eq(rows.probed),
            search.command.valid.eq(self.start & plan.searching),
            search.command.p.eq(plan.search),
            rotator.start.eq(self.start & ~plan.searching),
            rotator.offset.eq(plan.offset),
        ]
        wiring.connect(m, search.results, wiring.flipped(self.results))
        places = _queue_latency(config) + 1
        m.submodules.queue = queue = SyncFIFOBuffered(width=config.width, depth=places)
        spare = Signal(range(-1, places), init=places - 1)  # one less than are free, so its sign says when none is
        m.d.sync += spare.eq(spare + fired(queue.r_stream) - (fired(rotator.fetch) & rotator.fetch.p.tag.emits))
        self._connect_sources(m, rows, search, rotator, has_place=~spare[-1])

        # The registers are read in step with the rows for a search, and with the rotator for a pass.
        advance = wire(m, rows.fetch.ready | ~plan.searching, "advance")
        pass_beat, _ = count_beats(m, config, rotator.coming)
        beat, reading = Mux(plan.searching, search.fetch.p.beat, pass_beat), search.fetch.valid | rotator.coming
        registers = [ram.memory(m, name, config.width, config.beats) for name in ("v", "m")]
        v, mask = (ram.staged_read(m, register, beat, reading, advance) for register in registers)
        v = delay_or_fill(m, v, "v", plan.no_v, 0, enable=advance)
        mask = delay_or_fill(m, mask, "mask", plan.no_m, 1, enable=advance)
        m.d.comb += [search.queries.eq(v), search.mask.eq(mask)]

        word = wire(m, rotator.o.p.data ^ v ^ mask, "bound")
        bound, value = queue.r_stream, stream_of(data=config.width, last=1).create()
        has_input, (_, last) = self.input.valid | ~plan.use_input, count_beats(m, config, fired(bound))
        taken = clear_padding(config, bound.payload ^ Mux(plan.use_input, self.input.p.data, 0), last)
        m.d.comb += [
            rotator.o.ready.eq(1),
            queue.w_en.eq(rotator.o.valid),
            queue.w_data.eq(Mux(plan.invert, ~word, word)),
            value.valid.eq(delay_flag(m, bound.valid & has_input, "valid", enable=value.ready)),
            value.p.eq(delay(m, Cat(taken, last), "value", enable=value.ready)),
            bound.ready.eq(value.ready & has_input),
            self.input.ready.eq(value.ready & bound.valid & plan.use_input),
        ]
        self._connect_destinations(m, value, rows, registers)
        return m

    def _connect_sources(self, m: Module, rows: Rows, search: Search, rotator: Rotator, has_place: Value) -> None:
        config, plan, request, asking = self._config, self.plan, rotator.fetch.p, rotator.fetch.valid & has_place
        tag = data.StructLayout({"piece": piece_layout(config), "beat": range(config.beats) if config.all_sites else 0})
        m.submodules.items = items = ItemWords(config, self._seed, tag)
        item, gate = items.o.p.data, Const(1)
        if config.all_sites:
            place = Place(Site.ITEMS, plan.address, items.o.p.tag.beat, Const(0))
            (item,), gate, _ = inject(
                m, self.settings, Site.ITEMS, place, [item], items.o.valid, rotator.words.ready, config.lanes
            )
        words = rotator.words.signature.flip().create()
        chosen = carry_on(m, words, rotator.words.ready)
        m.d.comb += [
            items.i.valid.eq(asking & plan.from_item),
            items.i.p.index.eq(plan.address),
            items.i.p.beat.eq(request.beat),
            items.i.p.tag.eq(Cat(request.tag, request.beat)),
            rows.fetch.valid.eq(search.fetch.valid | (asking & ~plan.from_item)),
            rows.fetch.p.row.eq(Mux(search.scanning, search.fetch.p.row, plan.address)),
            rows.fetch.p.whole.eq(plan.searching),
            rows.fetch.p.beat.eq(Mux(plan.searching, search.fetch.p.beat, request.beat)),
            rows.fetch.p.blank.eq(~plan.searching & ~plan.from_row),
            rows.fetch.p.tag.scan.eq(search.fetch.p.tag),
            rows.fetch.p.tag.piece.eq(request.tag),
            search.fetch.ready.eq(rows.fetch.ready),
            rotator.fetch.ready.eq(has_place & Mux(plan.from_item, items.i.ready, rows.fetch.ready)),
            search.words.valid.eq(rows.words.valid & plan.searching),
            search.words.p.group.eq(rows.words.p.group),
            search.words.p.live.eq(rows.words.p.live),
            search.words.p.tag.eq(rows.words.p.tag.scan),
            rotator.words.valid.eq(chosen.valid),
            rotator.words.p.eq(chosen.p),
            words.valid.eq((items.o.valid & gate) | (rows.words.valid & ~plan.searching)),
            words.p.data.eq(Mux(plan.from_item, item, rows.words.p.data)),
            words.p.tag.eq(Mux(plan.from_item, items.o.p.tag.piece, rows.words.p.tag.piece)),
            items.o.ready.eq(rotator.words.ready & gate),
            rows.words.ready.eq(search.words.ready & rotator.words.ready),
        ]

    def _connect_destinations(self, m: Module, value: stream.Interface, rows: Rows, registers: list) -> None:
        config, plan = self._config, self.plan
        bits, lanes = self._counter_bits, config.lanes * config.all_sites
        m.submodules.counters = counters = Counters(config, bits, copies=config.copies, lanes=lanes)
        vote, voting, advance = counters.o, plan.voting, counters.i.ready
        # The counters cover much of a chip, so their word and flags have registers of their own.
        adding = value.valid & plan.to_counters
        word = delay(m, value.p.data, "added", enable=advance & plan.to_counters)
        addend = (Mux(plan.for_one[bit], word, 0) | Mux(plan.for_zero[bit], ~word, 0) for bit in range(bits))
        m.d.comb += [
            counters.i.valid.eq(delay_flag(m, adding, "adding", enable=advance)),
            counters.i.p.first.eq(delay_flag(m, adding & plan.first, "first", enable=advance)),
            counters.i.p.last.eq(delay(m, value.p.last, "last", enable=advance)),
            counters.i.p.addend.eq(Cat(addend)),
            counters.i.p.final.eq(voting),
            counters.i.p.n.eq(plan.n),
            counters.i.p.ties.eq(plan.ties),
            counters.settings.eq(self.settings),
            vote.ready.eq(1),
        ]

        emitted = value.signature.create()
        output = skid(m, emitted)
        arriving = wire(m, Mux(voting, vote.valid, fired(value)), "arriving")
        beat, last = count_beats(m, config, arriving)
        m.d.comb += [
            rows.write.valid.eq((value.valid & plan.to_row) | self.delete),
            rows.write.p.row.eq(plan.target),
            rows.write.p.beat.eq(beat),
            rows.write.p.data.eq(value.p.data),
            rows.write.p.live.eq(~self.delete),
            emitted.valid.eq(value.valid & plan.to_host),
            emitted.p.eq(value.p),
            output.ready.eq(drive(m, self.output, output.valid, data=output.p.data, last=output.p.last)),
            value.ready.eq(emitted.ready & advance),
            self.done.eq(Mux(plan.to_host, fired(self.output) & self.output.p.last, arriving & last)),
        ]
        chosen: tuple[tuple[Value, Value], ...] = ((plan.to_v, vote.p.sign), (plan.to_m, vote.p.nonzero))
        address = delay(m, beat, "register_beat")
        for register, (direct, voted) in zip(registers, chosen, strict=True):
            writing = delay_flag(m, vote.valid | (value.valid & direct), "writing")
            ram.write(m, register, address, delay(m, Mux(voting, voted, value.p.data), "written"), writing)
