"""The core's datapath: the blocks, and the one pass that every vector instruction makes through them."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw import ram
from hyperloom.hw.counters import Counters
from hyperloom.hw.flips import SETTINGS, Place, inject
from hyperloom.hw.item_generator import ItemWords
from hyperloom.hw.ranking import goal_layout, results_signature
from hyperloom.hw.rotator import Rotator, piece_layout
from hyperloom.hw.rows import Rows, RowsConfig
from hyperloom.hw.search import Search, scan_layout
from hyperloom.hw.streams import clear_padding, count_beats, drive, fired, join, stream_of, wire
from hyperloom.model.faults import Site


def plan_layout(config: RowsConfig, counter_bits: int) -> data.StructLayout:
    """A checked instruction, decoded."""
    switches = (
        *("from_row", "from_item", "use_v", "use_m", "use_input", "negate"),
        *("to_v", "to_m", "to_row", "to_counters", "to_host", "first", "final", "searching"),
    )
    bound = config.items.bit_length()
    return data.StructLayout(
        {
            **dict.fromkeys(switches, 1),
            "address": 32,  # of the source
            "offset": range(config.dim),  # the source's bit that becomes bit 0
            "target": range(config.items),
            "weight": counter_bits,
            "ties": 2,
            "search": data.StructLayout({"first": bound, "stop": bound, "goal": goal_layout(config)}),
        }
    )


class Datapath(wiring.Component):
    """Carries out `plan`, which must not change until `done` or the last of the `results`.

    A pass is source, rotator, XOR, destination, at one beat a cycle. `start` begins a pass or a search, and
    `delete` empties the target row at once.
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
                "source_is_live": Out(1),  # a cycle after `plan.address`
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
        m.submodules.search = search = Search(config)
        m.submodules.rotator = rotator = Rotator(config)
        m.d.comb += [
            self.ready.eq(rows.ready),
            rows.settings.eq(self.row_settings),
            search.settings.eq(self.settings),
            rows.probe.eq(plan.address),
            self.source_is_live.eq(rows.probed),
            search.command.valid.eq(self.start & plan.searching),
            search.command.p.eq(plan.search),
            rotator.start.eq(self.start & ~plan.searching),
            rotator.offset.eq(plan.offset),
        ]
        wiring.connect(m, search.results, wiring.flipped(self.results))
        self._connect_sources(m, rows, search, rotator)

        rotated = stream_of(data=config.width, last=1).create()
        room = drive(m, rotated, rotator.o.valid, data=rotator.o.p.data, last=rotator.o.p.last)
        m.d.comb += rotator.o.ready.eq(room)
        pass_beat, _ = count_beats(m, config, fired(rotator.o))
        beat = wire(m, Mux(plan.searching, search.fetch.p.beat, pass_beat), "register_beat")
        reading = wire(m, fired(search.fetch) | fired(rotator.o), "register_read")
        registers = [ram.memory(m, name, config.width, config.beats) for name in ("v", "m")]
        v, mask = (ram.read(m, register, beat, reading) for register in registers)
        m.d.comb += [search.query.eq(v), search.mask.eq(Mux(plan.use_m, mask, -1))]

        bound = rotated.p.data ^ Mux(plan.use_v, v, 0) ^ Mux(plan.use_m, mask, 0)
        bound ^= Mux(plan.use_input, self.input.p.data, 0) ^ plan.negate.replicate(config.width)
        value = stream_of(data=config.width, last=1).create()
        complete = rotated.valid & (self.input.valid | ~plan.use_input)
        room = drive(m, value, complete, data=clear_padding(config, bound, rotated.p.last), last=rotated.p.last)
        with m.If(plan.use_input):
            join(m, rotated, self.input, room)
        with m.Else():
            m.d.comb += rotated.ready.eq(room)
        self._connect_destinations(m, value, rows, registers)
        return m

    def _connect_sources(self, m: Module, rows: Rows, search: Search, rotator: Rotator) -> None:
        config, plan, request = self._config, self.plan, rotator.fetch.p
        tag = data.StructLayout({"piece": piece_layout(config), "beat": range(config.beats) if config.all_sites else 0})
        m.submodules.items = items = ItemWords(config, self._seed, tag)
        item, gate = items.o.p.data, Const(1)
        if config.all_sites:
            place = Place(Site.ITEMS, plan.address, items.o.p.tag.beat, Const(0))
            (item,), gate, _ = inject(
                m, self.settings, Site.ITEMS, place, [item], items.o.valid, rotator.words.ready, config.lanes
            )
        m.d.comb += [
            items.i.valid.eq(rotator.fetch.valid & plan.from_item),
            items.i.p.index.eq(plan.address),
            items.i.p.beat.eq(request.beat),
            items.i.p.tag.eq(Cat(request.tag, request.beat)),
            rows.fetch.valid.eq(search.fetch.valid | (rotator.fetch.valid & ~plan.from_item)),
            rows.fetch.p.row.eq(Mux(plan.searching, search.fetch.p.row, plan.address)),
            rows.fetch.p.beat.eq(Mux(plan.searching, search.fetch.p.beat, request.beat)),
            rows.fetch.p.blank.eq(~plan.searching & ~plan.from_row),
            rows.fetch.p.tag.scan.eq(search.fetch.p.tag),
            rows.fetch.p.tag.piece.eq(request.tag),
            search.fetch.ready.eq(rows.fetch.ready),
            rotator.fetch.ready.eq(Mux(plan.from_item, items.i.ready, rows.fetch.ready)),
            search.words.valid.eq(rows.words.valid & plan.searching),
            search.words.p.group.eq(rows.words.p.group),
            search.words.p.live.eq(rows.words.p.live),
            search.words.p.tag.eq(rows.words.p.tag.scan),
            rotator.words.valid.eq((items.o.valid & gate) | (rows.words.valid & ~plan.searching)),
            rotator.words.p.data.eq(Mux(plan.from_item, item, rows.words.p.data)),
            rotator.words.p.tag.eq(Mux(plan.from_item, items.o.p.tag.piece, rows.words.p.tag.piece)),
            items.o.ready.eq(rotator.words.ready & gate),
            rows.words.ready.eq(Mux(plan.searching, search.words.ready, rotator.words.ready)),
        ]

    def _connect_destinations(self, m: Module, value: stream.Interface, rows: Rows, registers: list) -> None:
        config, plan = self._config, self.plan
        bits, lanes = self._counter_bits, config.lanes * config.all_sites
        m.submodules.counters = counters = Counters(config, bits, bits, copies=config.copies, lanes=lanes)
        vote, voting = counters.o, wire(m, plan.to_counters & plan.final, "voting")
        arriving: Signal = wire(m, Mux(voting, vote.valid, fired(value)), "arriving")
        beat, last = count_beats(m, config, arriving)
        m.d.comb += [
            counters.i.valid.eq(value.valid & plan.to_counters),
            counters.i.p.data.eq(value.p.data),
            counters.i.p.last.eq(value.p.last),
            *(counters.i.p[name].eq(plan[name]) for name in ("weight", "first", "final", "ties")),
            counters.settings.eq(self.settings),
            vote.ready.eq(1),
            rows.write.valid.eq((value.valid & plan.to_row) | self.delete),
            rows.write.p.row.eq(plan.target),
            rows.write.p.beat.eq(beat),
            rows.write.p.data.eq(value.p.data),
            rows.write.p.live.eq(~self.delete),
            self.output.valid.eq(value.valid & plan.to_host),
            self.output.p.eq(value.p),
            value.ready.eq(Mux(plan.to_host, self.output.ready, counters.i.ready)),
            self.done.eq(arriving & last),
        ]
        chosen: tuple[tuple[Value, Value], ...] = ((plan.to_v, vote.p.sign), (plan.to_m, vote.p.nonzero))
        for register, (direct, voted) in zip(registers, chosen, strict=True):
            ram.write(m, register, beat, Mux(voting, voted, value.p.data), arriving & (direct | voting))
