"""The content-addressable item memory block."""

from dataclasses import dataclass
from itertools import chain

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring

from hyperloom.hw import ram
from hyperloom.hw.flips import SETTINGS, SETTINGS_PORT, settings_register
from hyperloom.hw.ports import Field, Port
from hyperloom.hw.rows import Rows, RowsConfig
from hyperloom.hw.search import Search, scan_layout, search_latency, search_places
from hyperloom.hw.streams import clear_padding, count_beats, delay, delay_flag, drive, fired, skid, stream_of, wire
from hyperloom.model.errors import InputError, require_range
from hyperloom.model.faults import Faults
from hyperloom.model.isa import Status

MAX_QUERIES = 16


@dataclass(frozen=True, kw_only=True)
class ItemMemoryConfig(RowsConfig):
    """Holds vectors in rows that are written and read by address and searched by content.

    Unwritten, deleted and post-reset rows never match, and equal distances go to the lowest row.

    Operations take effect whole, in the order in which their first beats are taken. So a write that is
    offered during a search waits, and the search sees none of it. Ports that wait take turns. Fields other
    than `data` and `ignore` are read on an operation's first beat. The block counts beats and ignores
    `tlast` on its inputs.

    With `queries`, that many arrive side by side, with no mask, and share one search and its reads of the rows.
    Each result beat then has every query's next nearest row or, for k = 0, one row for all the queries that it matches.
    """

    design = "item-memory"

    ber: float = 0.0  # of reads after reset; any but 0 builds the injector
    seed: int = 0
    queries: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("queries", self.queries, 1, MAX_QUERIES)
        if self.queries > 1 and (self.all_sites or self.harden):
            raise InputError("all_sites and harden are for one query at a time: leave them out, or queries")
        if self.initial_faults.ber:
            object.__setattr__(self, "faults", True)

    @property
    def initial_faults(self) -> Faults:
        return Faults(ber=self.ber, seed=self.seed)

    @property
    def query_fields(self) -> tuple[Field, ...]:
        """The vectors of a search."""
        if self.queries == 1:
            return self.data_field, Field("ignore", self.width, "the mask: 1 leaves a bit out of the distance")
        return tuple(Field(f"data{n}", self.width, f"one beat of query {n}") for n in range(self.queries))

    @property
    def match_fields(self) -> list[tuple[Field, Field]]:
        """Each query's row and distance."""
        return [
            (
                Field(f"row{n}", self.items.bit_length(), f"the row for query {n}" if n else "the row"),
                Field(f"distance{n}", self.dim.bit_length(), "its distance"),
            )
            for n in ([""] if self.queries == 1 else map(str, range(self.queries)))
        ]

    @property
    def ports(self) -> tuple[Port, ...]:
        bound, distance = self.items.bit_length(), self.dim.bit_length()
        row = Field("row", bound, "the row")
        write = (self.data_field, row, Field("delete", 1, "1: empty the row instead; this takes one beat"))
        query = (
            *self.query_fields,
            Field("first", bound, "the first row to search"),
            Field("stop", bound, f"one past the last row to search; {self.items} or more for all"),
            Field(
                "k",
                self.top_k.bit_length(),
                f"1 to {self.top_k}: the k nearest, sorted; 0: all, in row order",
            ),
            Field("radius", distance, f"the largest distance that matches; {self.dim} or more for any"),
        )
        status = (
            f"{Status.MATCH:d}: a match. On the closing beat, {Status.END:d}: done; "
            f"{Status.ILLEGAL:d}: k was too large; {Status.ADDRESS:d}: done, but since the previous query "
            f"a write to a row past {self.items - 1} was dropped"
        )
        matched = Field("matched", self.queries, "a 1 for each query that has a match here; the others' fields are 0")
        result = (*chain(*self.match_fields), Field("status", 3, status), *[matched] * (self.queries > 1))
        flips = Port(
            SETTINGS_PORT.name,
            f"{SETTINGS_PORT.meaning} Each search is an operation and, at site MEMORY, so is each read.",
            SETTINGS_PORT.fields,
        )
        return (
            Port("s_axis_write", "A vector to store, or a row to delete.", write),
            Port("s_axis_read", "One beat for each row to read.", (row,)),
            Port("s_axis_query", "A vector to search for.", query),
            *([flips] if self.faults else []),
            Port(
                "m_axis_read",
                "The rows that were read.",
                (self.data_field,),
                "The row holds nothing; the data is 0.",
            ),
            Port(
                "m_axis_result",
                "For each query, a beat for each match and a closing beat with `tlast`.",
                result,
            ),
        )

    @property
    def cycles(self) -> dict[str, int]:
        return {
            "per write or read": self.beats,
            "per search of all rows": max(self.groups * self.beats, self.items + self.top_k + 1),
            "from a search's last row to its closing beat, plus 1 for each ranked match": search_latency(self),
            **self.memory_cycles,
        }

    def component(self) -> wiring.Component:
        return ItemMemory(self)


class ItemMemory(wiring.Component):
    """Write, read and query streams in; read and result streams out. Each runs at one beat a cycle."""

    def __init__(self, config: ItemMemoryConfig, images: ram.Images | None = None) -> None:
        self.config, self._images = config, images
        self.settings = Signal(SETTINGS)
        super().__init__(config.signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self.config
        tag = data.StructLayout({"scan": scan_layout(config), "is_read": 1})
        m.submodules.rows = rows = Rows(config, tag, self._images)
        m.submodules.search = search = Search(config, overlap=True)

        inputs = [getattr(self, port.name) for port in config.ports if port.is_input]
        may_start, busy = Signal(len(inputs)), Signal()
        dropped = Signal()
        writing = self._write(m, rows, may_start[0], dropped)
        reading, read_has_room = self._read(m, rows, may_start[1])
        querying = self._query(m, rows, search, may_start[2], dropped)
        m.d.comb += busy.eq(writing | reading | querying | rows.pending)
        self._take_turns(m, inputs, may_start, busy, rows.ready)

        with m.If(search.scanning):
            m.d.comb += [
                rows.fetch.valid.eq(search.fetch.valid),
                rows.fetch.p.whole.eq(1),
                rows.fetch.p.blank.eq(0),
                rows.fetch.p.row.eq(search.fetch.p.row),
                rows.fetch.p.beat.eq(search.fetch.p.beat),
                rows.fetch.p.tag.scan.eq(search.fetch.p.tag),
                rows.fetch.p.tag.is_read.eq(0),
            ]
        m.d.comb += [
            search.fetch.ready.eq(rows.fetch.ready),
            search.words.valid.eq(rows.words.valid & ~rows.words.p.tag.is_read & read_has_room),
            rows.words.ready.eq(search.words.ready & read_has_room),
            search.words.p.group.eq(rows.words.p.group),
            search.words.p.live.eq(rows.words.p.live),
            search.words.p.tag.eq(rows.words.p.tag.scan),
        ]
        self._answer(m, search.results)
        if config.faults:
            self._take_settings(m, rows, search, may_start[3])
        return m

    def _answer(self, m: Module, results: stream.Interface) -> None:
        port = self.m_axis_result
        m.d.comb += [
            port.valid.eq(results.valid),
            port.p.status.eq(results.p.status),
            port.p.last.eq(results.p.status != Status.MATCH),
            results.ready.eq(port.ready),
        ]
        for (row, distance), match in zip(self.config.match_fields, results.p.matches, strict=True):
            m.d.comb += [port.p[row.name].eq(match.row), port.p[distance.name].eq(match.distance)]
        if self.config.queries > 1:
            m.d.comb += port.p.matched.eq(results.p.matched)

    def _take_settings(self, m: Module, rows: Rows, search: Search, may_start: Value) -> None:
        """Settings wait until every earlier search and read has passed the injectors."""
        scan, words = rows.fetch.p.tag.scan, rows.words.p.tag
        under_way = Signal(range(search_places(self.config) + 12))
        fetched = fired(rows.fetch) & rows.fetch.p.ends
        read = fired(rows.words) & words.is_read & words.scan.last
        m.d.sync += under_way.eq(under_way + fetched - read - (fired(self.m_axis_result) & self.m_axis_result.p.last))
        m.d.comb += [
            rows.fetch.p.ends.eq(scan.last & (scan.final | rows.fetch.p.tag.is_read)),
            self.s_axis_faults.ready.eq(may_start & (under_way == 0)),
            self.settings.eq(settings_register(m, self.s_axis_faults, self.config.initial_faults.settings())),
            rows.settings.eq(self.settings),
            search.settings.eq(self.settings),
        ]

    @staticmethod
    def _take_turns(m: Module, ports: list[stream.Interface], may_start: Signal, busy: Value, ready: Value) -> None:
        """One port starts operations back to back until another waits. Then the turn passes, once all is done."""
        turn, served = Signal(len(ports), init=1), Signal()
        offered = Cat(port.valid for port in ports)
        contested = wire(m, (offered & ~turn).any(), "contested")
        m.d.comb += may_start.eq(Mux(ready & ~(served & contested), turn, 0))
        with m.If(Cat(fired(port) for port in ports).any()):
            m.d.sync += served.eq(1)
        with m.Elif(contested & ~busy & (served | ~(offered & turn).any())):
            m.d.sync += [turn.eq(turn.rotate_left(1)), served.eq(0)]

    def _write(self, m: Module, rows: Rows, may_start: Value, dropped: Signal) -> Value:
        config, port = self.config, self.s_axis_write
        begun = Signal()
        deleting = ~begun & port.p.delete
        beat, last = count_beats(m, config, fired(port) & ~deleting)
        row = Mux(begun, delay(m, port.p.row, "write_row", enable=fired(port) & ~begun), port.p.row)
        m.d.comb += [
            port.ready.eq(begun | may_start),
            rows.write.valid.eq(fired(port) & (row < config.items)),
            rows.write.p.row.eq(row),
            rows.write.p.beat.eq(beat),
            rows.write.p.data.eq(port.p.data),
            rows.write.p.live.eq(~deleting),
        ]
        with m.If(fired(port)):
            m.d.sync += [begun.eq(~last & ~deleting), dropped.eq(dropped | (row >= config.items))]
        return begun

    def _read(self, m: Module, rows: Rows, may_start: Value) -> tuple[Value, Value]:
        """Returns whether a read is being fetched, and whether its beats can be taken."""
        config, port, words = self.config, self.s_axis_read, rows.words.p
        request = stream_of(row=len(port.p.row), is_past_end=1).create()
        beat, last = count_beats(m, config, request.valid & rows.fetch.ready)
        room = drive(m, request, port.valid & may_start, row=port.p.row, is_past_end=port.p.row >= config.items)
        read = stream_of(data=config.width, last=1, empty=1).create()
        m.d.comb += [
            port.ready.eq(may_start & room),
            request.ready.eq(rows.fetch.ready & last),
            rows.fetch.valid.eq(request.valid),
            rows.fetch.p.row.eq(request.p.row),
            rows.fetch.p.beat.eq(beat),
            rows.fetch.p.blank.eq(request.p.is_past_end),
            rows.fetch.p.tag.is_read.eq(1),
            rows.fetch.p.tag.scan.last.eq(last),
            read.valid.eq(rows.words.valid & words.tag.is_read),
            read.p.data.eq(Mux(read.p.empty, 0, words.data) if config.faults else words.data),
            read.p.last.eq(words.tag.scan.last),
            read.p.empty.eq(~words.live.any()),
        ]
        out = skid(m, read)
        word = clear_padding(config, out.p.data, out.p.last)
        m.d.comb += out.ready.eq(drive(m, self.m_axis_read, out.valid, data=word, last=out.p.last, user=out.p.empty))
        return request.valid, read.ready

    def _query(self, m: Module, rows: Rows, search: Search, may_start: Value, dropped: Signal) -> Value:
        """Queries alternate between slots of a buffer, so that one arrives while another is searched for.

        They arrive only as the rows' stages move, and so cannot overtake the last reads of their slot.
        """
        config, port, command, advance = self.config, self.s_axis_query, search.command, rows.fetch.ready
        slots = 2 if config.beats > 2 else 4  # a short query would be overwritten as it is read
        arriving, searched = Signal(range(slots)), Signal(range(slots), init=slots - 1)
        beat, last = count_beats(m, config, fired(port))
        begun = delay_flag(m, ~last, "begun", enable=fired(port))
        vectors = Cat(port.p[field.name] for field in config.query_fields)
        buffer = ram.memory(m, "queries", len(vectors), slots * config.beats)
        # The next word's place is written whenever it is free, to keep the handshake out of the RAMs' enable.
        is_free = ~command.valid | search.finishing | ~search.scanning
        ram.write(m, buffer, ram.word_address(beat, arriving, slots), vectors, is_free)
        address = ram.word_address(search.fetch.p.beat, searched, slots)
        word = delay(m, ram.staged_read(m, buffer, address, search.fetch.valid, advance), "query", enable=advance)
        m.d.comb += [
            port.ready.eq(advance & (begun | (may_start & (~command.valid | command.ready)))),
            search.queries.eq(word),
            search.mask.eq(~word[config.width :] if config.queries == 1 else -1),
        ]
        with m.If(fired(command)):
            m.d.sync += [command.valid.eq(0), searched.eq(searched + 1)]
        with m.If(fired(port) & last):
            m.d.sync += [command.valid.eq(1), arriving.eq(arriving + 1)]
        with m.If(fired(port) & ~begun):
            illegal = port.p.k > config.top_k
            m.d.sync += [
                command.p.first.eq(port.p.first),
                command.p.stop.eq(Mux(illegal, 0, Mux(port.p.stop > config.items, config.items, port.p.stop))),
                command.p.goal.k.eq(port.p.k),
                command.p.goal.radius.eq(port.p.radius),
                command.p.goal.status.eq(Mux(illegal, Status.ILLEGAL, Mux(dropped, Status.ADDRESS, Status.END))),
                dropped.eq(dropped & illegal),
            ]
        return begun | command.valid | search.scanning
