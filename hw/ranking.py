"""Turns the distances of a search into its results."""

from itertools import pairwise
from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw.pairs import is_paired, pair_distances
from hyperloom.hw.rows import RowsConfig
from hyperloom.hw.streams import carry_on, delay, drive, has_room, skid, stream_of, wire
from hyperloom.model.isa import Status
from hyperloom.model.ranking import ALL


def ranking_latency(config: RowsConfig) -> int:
    return 3 + is_paired(config)


def count_lanes(config: RowsConfig) -> int:
    """How many counts a group of rows brings: its distances, or else the counts of `pair_terms`."""
    return config.banks * config.queries + (config.banks + config.queries) * is_paired(config)


class Walk(NamedTuple):
    """While `active`: a command, one of its rows, and whether that is the `final` one."""

    active: Value
    command: data.View
    row: Value
    final: Value


def command_layout(config: RowsConfig) -> data.StructLayout:
    """The rows from `first` to `stop - 1`, what a search asks of them, and the status that will follow its matches."""
    bound = config.items.bit_length()
    goal = data.StructLayout({"k": range(config.top_k + 1), "radius": range(config.dim + 1), "status": Status})
    return data.StructLayout({"first": bound, "stop": bound, "goal": goal})


def walk(m: Module, commands: stream.Interface, stride: int, step: Value) -> Walk:
    """Go through each command's rows, in aligned runs of `stride`. An empty range takes one step."""
    shift, offered = stride.bit_length() - 1, commands.p
    active, final = Signal(), Signal(reset_less=True)
    run = Signal(len(offered.first) - shift, reset_less=True)
    command = offered.shape()(delay(m, Value.cast(offered), "command", enable=commands.ready))
    m.d.comb += commands.ready.eq(~active | (step & final))
    with m.If(commands.ready):
        first = offered.first[shift:]
        m.d.sync += [active.eq(commands.valid), run.eq(first), final.eq(first + 1 << shift >= offered.stop)]
    with m.Elif(step):
        m.d.sync += [run.eq(run + 1), final.eq(run + 2 << shift >= command.stop)]
    return Walk(active, command, run.shift_left(shift), final)


def _match_layout(config: RowsConfig) -> data.StructLayout:
    return data.StructLayout({"row": range(config.items), "distance": range(config.dim + 1)})


def results_signature(config: RowsConfig) -> stream.Signature:
    """A match for each query that has its bit in `matched`. The others are 0."""
    matches = data.ArrayLayout(_match_layout(config), config.queries)
    return stream_of(status=Status, matched=config.queries, matches=matches)


class Ranking(wiring.Component):
    """Considers a `command`'s rows, one a cycle and for all queries at once, as their groups arrive on `i`.

    Matches leave at once for k = 0, or else sorted after the final row.
    """

    def __init__(self, config: RowsConfig) -> None:
        self._config = config
        counts = data.ArrayLayout(range(config.dim + 1), count_lanes(config))
        super().__init__(
            {
                "command": In(stream.Signature(command_layout(config))),
                "i": In(stream_of(counts=counts, live=config.banks)),
                "o": Out(results_signature(config)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, queries = self._config, range(self._config.queries)
        candidates = self._one_row_at_a_time(m)
        if config.queries > 1:  # their counts come from all over a chip, too far for a stall to reach through logic
            candidates = skid(m, candidates)
        row = candidates.p

        entry, places = _match_layout(config), range(config.top_k)
        best = [[Signal(entry, name=f"best{place}", reset_less=True) for place in places] for _ in queries]
        filled = [Signal(config.top_k, name="filled") for _ in queries]
        draining, wanted, status = Signal(), Signal(range(config.top_k + 1)), Signal(Status)
        room = has_room(m, self.o)
        valid, result = Signal(), Signal.like(self.o.p)
        offered = [Cat(row.row, distance) for distance in row.distances]

        with m.If(draining):
            left = Cat(each[0] for each in filled)
            m.d.comb += [valid.eq(1), result.matches.eq(Cat(each[0] for each in best))]
            with m.If(left.any() & wanted.any()):
                m.d.comb += result.matched.eq(left)
                with m.If(room):
                    m.d.sync += [wanted.eq(wanted - 1), *(each.eq(each[1:]) for each in filled)]
                    m.d.sync += [nearer.eq(farther) for each in best for nearer, farther in pairwise(each)]
            with m.Else():
                m.d.comb += result.status.eq(status)
                with m.If(room):
                    m.d.sync += [Cat(filled).eq(0), draining.eq(0)]
        with m.Else():
            m.d.comb += [
                candidates.ready.eq(room),
                valid.eq(candidates.valid & row.matched.any() & (row.goal.k == ALL)),
                result.matched.eq(row.matched),
                result.matches.eq(Cat(offered)),
            ]
            for query in queries:
                with m.If(room & candidates.valid & row.matched[query]):
                    self._insert(m, best[query], filled[query], offered[query], row.distances[query])
            with m.If(room & candidates.valid & row.final):
                m.d.sync += [draining.eq(1), wanted.eq(row.goal.k), status.eq(row.goal.status)]
        matches = Cat(Mux(result.matched[query], result.matches[query], 0) for query in queries)
        drive(m, self.o, valid, status=result.status, matched=result.matched, matches=matches)
        return m

    @staticmethod
    def _insert(m: Module, best: list[data.View], filled: Signal, entry: Value, distance: Value) -> None:
        # Rows arrive in order, so a strict comparison leaves the lowest of equals in front.
        beats = [~filled[place] | (distance < held.distance) for place, held in enumerate(best)]
        for place, held in enumerate(best):
            with m.If(beats[place]):
                m.d.sync += held.eq(Mux(beats[place - 1], best[place - 1], entry) if place else entry)
        m.d.sync += filled.eq(Cat(1, filled))

    def _one_row_at_a_time(self, m: Module) -> stream.Interface:
        config, counts, advance = self._config, self.i.p.counts, Signal()
        each_row = config.queries + is_paired(config)
        of_rows, shared = counts[: config.banks * each_row], counts[config.banks * each_row :]
        number = counts.shape().elem_shape
        rows = stream_of(
            row=range(config.items),
            counts=data.ArrayLayout(number, each_row + len(shared)),
            distances=data.ArrayLayout(number, config.queries),
            matched=config.queries,
            final=1,
            goal=self.command.p.goal.shape(),
        ).create()
        active, command, row, final = walk(m, self.command, 1, wire(m, rows.valid & advance, "step"))
        bank = row[: config.bank_bits]
        is_live = self.i.p.live.bit_select(bank, 1) & (row < command.stop)
        m.d.comb += [
            rows.valid.eq(active & self.i.valid),
            rows.p.row.eq(row),
            rows.p.counts.eq(Cat(*(of_rows[lane::each_row][bank] for lane in range(each_row)), shared)),
            rows.p.distances.eq(rows.p.counts),
            rows.p.matched.eq(is_live.replicate(config.queries)),
            rows.p.final.eq(final),
            rows.p.goal.eq(command.goal),
            self.i.ready.eq(advance & active & (final | bank.all())),
        ]
        chosen = carry_on(m, rows, advance)
        if is_paired(config):
            chosen = carry_on(m, chosen, advance, distances=Cat(pair_distances(config, list(chosen.p.counts))))
        within = Cat(distance <= chosen.p.goal.radius for distance in chosen.p.distances)
        candidates = carry_on(m, chosen, advance, matched=chosen.p.matched & within)
        m.d.comb += advance.eq(candidates.ready)
        return candidates
