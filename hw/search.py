"""Search by content: the engine that the item memory and the core share."""

from amaranth import Cat, Const, Module
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from hyperloom.hw.distance import Distance, distance_latency, distance_places
from hyperloom.hw.flips import SETTINGS, Place, flip_cycles, inject
from hyperloom.hw.pairs import is_paired, of_pairs, pair_terms
from hyperloom.hw.ranking import Ranking, command_layout, count_lanes, ranking_latency, results_signature, walk
from hyperloom.hw.rows import ROWS_LATENCY, RowsConfig
from hyperloom.hw.streams import count_beats, fired, stream_of, voted
from hyperloom.model.faults import NUMBER_BITS, Settings, Site

LEVELS = 2  # block RAM limits the clock anyway, so half the registers will do


def scan_layout(config: RowsConfig) -> data.StructLayout:
    """What a search sends through `Rows` with each fetch. Only an injector for distances needs the group."""
    return data.StructLayout({"last": 1, "final": 1, "group": range(config.groups) if config.all_sites else 0})


def distance_width(config: RowsConfig) -> int:
    """The bits that the injector walks through for each distance: a power of two."""
    return NUMBER_BITS << (config.copies - 1).bit_length()


def search_flip_cycles(config: RowsConfig, settings: Settings) -> int:
    """The most that these settings add to the search of one group of rows."""
    widths = {Site.MEMORY: config.banks * config.width, Site.QUERY: config.width}
    each_beat = sum(flip_cycles(bits, config.lanes) for site, bits in widths.items() if settings.strikes(site))
    distances = flip_cycles(config.banks * distance_width(config), 2) * settings.strikes(Site.DISTANCE)
    return settings.layers * (config.beats * each_beat + distances)


def _counted(config: RowsConfig) -> RowsConfig:
    return of_pairs(config) if is_paired(config) else config


def _waits(config: RowsConfig) -> int:
    """Cycles for which a group holds its place, beyond the tree's: its rows, and the matches of the search before."""
    behind_matches = max(config.banks + config.top_k + ranking_latency(config) - config.beats, 0)
    return ROWS_LATENCY + config.banks - 1 + behind_matches


def search_places(config: RowsConfig) -> int:
    """The most groups that can be between their last fetch and their ranking."""
    return distance_places(_counted(config), LEVELS, _waits(config))


def search_latency(config: RowsConfig) -> int:
    """Cycles from a search's last fetch to the end of its results, if nothing matches and its last group is one row."""
    return ROWS_LATENCY + distance_latency(_counted(config), LEVELS, _waits(config)) + ranking_latency(config) + 1


class Search(wiring.Component):
    """Compares `queries` with a `command`'s rows, a beat of `banks` rows in each cycle.

    The owner passes `fetch` to `Rows` and brings back `words`, with the same beat of `queries` and, for a lone one,
    its `mask`. Only an injector holds those up. `scanning` falls once the last fetch has gone, and `finishing` marks
    that fetch. If searches `overlap`, one follows another without a gap. If not, send none until the last has been
    answered.
    """

    def __init__(self, config: RowsConfig, *, overlap: bool) -> None:
        self._config, self._overlap = config, overlap
        bound, tag = config.items.bit_length(), scan_layout(config)
        group = data.ArrayLayout(config.width, config.banks)
        super().__init__(
            {
                "command": In(stream.Signature(command_layout(config))),
                "scanning": Out(1),
                "finishing": Out(1),
                "fetch": Out(stream_of(row=bound, beat=range(config.beats), tag=tag)),
                "words": In(stream_of(group=group, live=config.banks, tag=tag)),
                "queries": In(data.ArrayLayout(config.width, config.queries)),
                "mask": In(config.width),
                "settings": In(SETTINGS),
                "results": Out(results_signature(config)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, words = self._config, self.words.p
        tag = data.StructLayout({"live": config.banks, "scan": scan_layout(config) if config.all_sites else 0})
        m.submodules.distance = distance = Distance(
            _counted(config),
            levels=LEVELS,
            waits=_waits(config),
            lanes=count_lanes(config),
            copies=config.copies,
            tag=tag,
        )
        m.submodules.ranking = ranking = Ranking(config)
        self._scan(m, self._share_commands(m, ranking.command), distance.reserve)

        queries, gate = list(self.queries), Const(1)
        if config.all_sites:
            beat, _ = count_beats(m, config, fired(self.words))
            place = Place(Site.QUERY, Const(0), beat, words.tag.last & words.tag.final)
            queries, gate, _ = inject(
                m, self.settings, Site.QUERY, place, queries, self.words.valid, Const(1), config.lanes
            )
        if is_paired(config):
            terms = pair_terms(m, config, list(words.group), queries, words.tag.last)
        else:
            terms = [(row ^ query) & self.mask for row in words.group for query in queries]
        m.d.comb += [
            distance.i.valid.eq(self.words.valid & gate),
            distance.i.p.bits.eq(Cat(terms)),
            distance.i.p.last.eq(words.tag.last),
            distance.i.p.tag.eq(Cat(words.live, words.tag)),
            self.words.ready.eq(gate | ~self.words.valid),
        ]
        self._vote(m, distance.o, ranking.i)
        wiring.connect(m, ranking.o, wiring.flipped(self.results))
        return m

    def _share_commands(self, m: Module, ranked: stream.Interface) -> stream.Interface:
        """Give each command to the ranking, and return it for the scan, which runs ahead."""
        scanned, has_place = ranked.signature.flip().create(), Const(1)
        if self._overlap:
            m.submodules.commands = queue = SyncFIFO(width=ranked.p.shape().size, depth=search_places(self._config))
            m.d.comb += [queue.w_en.eq(fired(self.command)), queue.w_data.eq(self.command.p)]
            m.d.comb += [ranked.valid.eq(queue.r_rdy), ranked.p.eq(queue.r_data), queue.r_en.eq(ranked.ready)]
            has_place = queue.w_rdy
        else:
            m.d.comb += [ranked.valid.eq(self.command.valid), ranked.p.eq(self.command.p)]
        m.d.comb += [
            scanned.valid.eq(self.command.valid & has_place),
            scanned.p.eq(self.command.p),
            self.command.ready.eq(scanned.ready & has_place),
        ]
        return scanned

    def _vote(self, m: Module, source: stream.Interface, sink: stream.Interface) -> None:
        """Pass the distances on, through any injector and the vote among any copies."""
        config, tag, gate = self._config, source.p.tag, Const(1)
        spaced = [Cat(each, Const(0, NUMBER_BITS - len(each))) for each in source.p.distances]
        numbers = [Cat(spaced[lane * config.copies :][: config.copies]) for lane in range(count_lanes(config))]
        if config.all_sites:
            place = Place(Site.DISTANCE, tag.scan.group.shift_left(config.bank_bits), Const(0), tag.scan.final)
            padded = [Cat(each, Const(0, distance_width(config) - len(each))) for each in numbers]
            numbers, gate, _ = inject(m, self.settings, Site.DISTANCE, place, padded, source.valid, sink.ready, 2)
        m.d.comb += [sink.valid.eq(source.valid & gate), sink.p.live.eq(tag.live), source.ready.eq(sink.ready & gate)]
        for lane, copies in enumerate(numbers):
            m.d.comb += sink.p.counts[lane].eq(
                voted([copies.word_select(n, NUMBER_BITS) for n in range(config.copies)])
            )

    def _scan(self, m: Module, commands: stream.Interface, reserve: stream.Interface) -> None:
        config, fetch = self._config, self.fetch.p
        beat, last = count_beats(m, config, fired(self.fetch))
        scanning, _, row, final = walk(m, commands, config.banks, fired(reserve))
        m.d.comb += [
            reserve.valid.eq(scanning & last & self.fetch.ready),
            self.scanning.eq(scanning),
            self.finishing.eq(last & final),
            self.fetch.valid.eq(scanning & (reserve.ready | ~last)),
            fetch.row.eq(row),
            fetch.beat.eq(beat),
            fetch.tag.eq(Cat(last, final, row[config.bank_bits :])),
        ]
