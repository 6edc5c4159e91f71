"""Search by content: the engine that the item memory and the core share."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw.distance import Distance, distance_latency
from hyperloom.hw.flips import SETTINGS, Place, flip_cycles, inject
from hyperloom.hw.ranking import RANKING_LATENCY, Ranking, goal_layout, group_layout, results_signature
from hyperloom.hw.rows import RowsConfig
from hyperloom.hw.streams import count_beats, drive, fired, has_room, stream_of, voted, wire
from hyperloom.model.faults import NUMBER_BITS, Settings, Site

LEVELS = 2  # block RAM limits the clock anyway, so half the registers will do


def scan_layout(config: RowsConfig) -> data.StructLayout:
    """What a search sends through `Rows` with each fetch."""
    return data.StructLayout({"last": 1, "rows": group_layout(config)})


def distance_width(config: RowsConfig) -> int:
    """The bits that the injector walks through for each distance: a power of two."""
    return NUMBER_BITS << (config.copies - 1).bit_length()


def search_flip_cycles(config: RowsConfig, settings: Settings) -> int:
    """The most that these settings add to the search of one group of rows."""
    widths = {Site.MEMORY: config.banks * config.width, Site.QUERY: config.width}
    each_beat = sum(flip_cycles(bits, config.lanes) for site, bits in widths.items() if settings.strikes(site))
    distances = flip_cycles(config.banks * distance_width(config), 2) * settings.strikes(Site.DISTANCE)
    return settings.layers * (config.beats * each_beat + distances)


def search_latency(config: RowsConfig) -> int:
    """Cycles from a search's last fetch to the end of its results, if nothing matches."""
    return 2 + distance_latency(config, LEVELS) + RANKING_LATENCY + 1


class Search(wiring.Component):
    """Compares a query with the rows from `first` to `stop - 1`, a beat of `banks` rows in each cycle.

    The owner passes `fetch` to `Rows` and brings back `words`, with the same beat of `query` and `mask`.
    One command follows another without a gap. `scanning` falls once the last fetch has gone.
    """

    def __init__(self, config: RowsConfig) -> None:
        self._config = config
        bound, tag = config.items.bit_length(), scan_layout(config)
        group = data.ArrayLayout(config.width, config.banks)
        super().__init__(
            {
                "command": In(stream_of(first=bound, stop=bound, goal=goal_layout(config))),
                "scanning": Out(1),
                "fetch": Out(stream_of(row=bound + 1, beat=range(config.beats), tag=tag)),
                "words": In(stream_of(group=group, live=config.banks, tag=tag)),
                "query": In(config.width),
                "mask": In(config.width),
                "settings": In(SETTINGS),
                "results": Out(results_signature(config)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, words = self._config, self.words.p
        self._scan(m)

        distance = Distance(config, levels=LEVELS, lanes=config.banks, copies=config.copies, tag=group_layout(config))
        m.submodules.distance = distance
        m.submodules.ranking = ranking = Ranking(config)
        tag = Signal(group_layout(config))
        m.d.comb += [tag.eq(words.tag.rows), tag.eligible.eq(words.tag.rows.eligible & words.live)]
        room, query, gate = has_room(m, distance.i), self.query, Const(1)
        if config.all_sites:
            beat, _ = count_beats(m, config, fired(self.words))
            place = Place(Site.QUERY, Const(0), beat, words.tag.last & words.tag.rows.final)
            (query,), gate, _ = inject(
                m, self.settings, Site.QUERY, place, [query], self.words.valid, room, config.lanes
            )
        differences = Cat((row ^ query) & self.mask for row in words.group)
        drive(m, distance.i, self.words.valid & gate, bits=differences, last=words.tag.last, tag=tag)
        m.d.comb += self.words.ready.eq(room & gate)
        self._vote(m, distance.o, ranking.i)
        wiring.connect(m, ranking.o, wiring.flipped(self.results))
        return m

    def _vote(self, m: Module, source: stream.Interface, sink: stream.Interface) -> None:
        """Pass the distances on, through any injector and the vote among any copies."""
        config, tag, gate = self._config, source.p.tag, Const(1)
        spaced = [Cat(each, Const(0, NUMBER_BITS - len(each))) for each in source.p.distances]
        numbers = [Cat(spaced[bank * config.copies :][: config.copies]) for bank in range(config.banks)]
        if config.all_sites:
            place = Place(Site.DISTANCE, tag.group.shift_left(config.bank_bits), Const(0), tag.final)
            padded = [Cat(each, Const(0, distance_width(config) - len(each))) for each in numbers]
            numbers, gate, _ = inject(m, self.settings, Site.DISTANCE, place, padded, source.valid, sink.ready, 2)
        m.d.comb += [sink.valid.eq(source.valid & gate), sink.p.tag.eq(tag), source.ready.eq(sink.ready & gate)]
        for bank, copies in enumerate(numbers):
            m.d.comb += sink.p.distances[bank].eq(
                voted([copies.word_select(n, NUMBER_BITS) for n in range(config.copies)])
            )

    def _scan(self, m: Module) -> None:
        config, fetch = self._config, self.fetch.p
        command, row = Signal.like(self.command.p, reset_less=True), Signal.like(fetch.row, reset_less=True)
        beat, last = count_beats(m, config, fired(self.fetch))
        final = wire(m, row + config.banks >= command.stop, "final")
        rows = [Cat(Const(bank, config.bank_bits), row[config.bank_bits :]) for bank in range(config.banks)]
        m.d.comb += [
            self.fetch.valid.eq(self.scanning),
            fetch.row.eq(row),
            fetch.beat.eq(beat),
            fetch.tag.last.eq(last),
            fetch.tag.rows.group.eq(row[config.bank_bits :]),
            fetch.tag.rows.eligible.eq(Cat((each >= command.first) & (each < command.stop) for each in rows)),
            fetch.tag.rows.final.eq(final),
            fetch.tag.rows.goal.eq(command.goal),
            self.command.ready.eq(~self.scanning | (self.fetch.ready & last & final)),
        ]
        with m.If(fired(self.fetch) & last):
            m.d.sync += row.eq(row + config.banks)
        with m.If(self.command.ready):
            m.d.sync += self.scanning.eq(self.command.valid)
        with m.If(fired(self.command)):
            aligned = self.command.p.first[config.bank_bits :].shift_left(config.bank_bits)
            m.d.sync += [command.eq(self.command.p), row.eq(aligned)]
