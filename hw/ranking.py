"""Turns the distances of a search into its results."""

from itertools import pairwise
from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw.rows import RowsConfig
from hyperloom.hw.streams import carry_on, delay, drive, has_room, stream_of, wire
from hyperloom.model.isa import Status
from hyperloom.model.ranking import ALL

RANKING_LATENCY = 3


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


def results_signature(config: RowsConfig) -> stream.Signature:
    return stream_of(status=Status, row=range(config.items), distance=range(config.dim + 1))


class Ranking(wiring.Component):
    """Considers a `command`'s rows, one a cycle, as their groups arrive on `i`.

    Matches leave at once for k = 0, or else sorted after the final row.
    """

    def __init__(self, config: RowsConfig) -> None:
        self._config = config
        distances = data.ArrayLayout(range(config.dim + 1), config.banks)
        super().__init__(
            {
                "command": In(stream.Signature(command_layout(config))),
                "i": In(stream_of(distances=distances, live=config.banks)),
                "o": Out(results_signature(config)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        advance = Signal()
        candidates = self._one_row_at_a_time(m, advance)
        row = candidates.p

        entry = data.StructLayout({"row": range(config.items), "distance": range(config.dim + 1)})
        best = [Signal(entry, name=f"best{place}", reset_less=True) for place in range(config.top_k)]
        filled = Signal(config.top_k)
        draining, wanted, status = Signal(), Signal(range(config.top_k + 1)), Signal(Status)
        room = has_room(m, self.o)
        valid, result = Signal(), Signal.like(self.o.p)

        with m.If(draining):
            m.d.comb += valid.eq(1)
            with m.If(filled[0] & wanted.any()):
                m.d.comb += [result.row.eq(best[0].row), result.distance.eq(best[0].distance)]
                with m.If(room):
                    m.d.sync += [filled.eq(filled[1:]), wanted.eq(wanted - 1)]
                    m.d.sync += [nearer.eq(farther) for nearer, farther in pairwise(best)]
            with m.Else():
                m.d.comb += result.status.eq(status)
                with m.If(room):
                    m.d.sync += [filled.eq(0), draining.eq(0)]
        with m.Else():
            m.d.comb += [
                advance.eq(room),
                valid.eq(candidates.valid & row.matches & (row.goal.k == ALL)),
                result.row.eq(row.row),
                result.distance.eq(row.distance),
            ]
            with m.If(room & candidates.valid & row.matches):
                self._insert(m, best, filled, Cat(row.row, row.distance), row.distance)
            with m.If(room & candidates.valid & row.final):
                m.d.sync += [draining.eq(1), wanted.eq(row.goal.k), status.eq(row.goal.status)]
        drive(m, self.o, valid, status=result.status, row=result.row, distance=result.distance)
        return m

    @staticmethod
    def _insert(m: Module, best: list[data.View], filled: Signal, entry: Value, distance: Value) -> None:
        # Rows arrive in order, so a strict comparison leaves the lowest of equals in front.
        beats = [~filled[place] | (distance < held.distance) for place, held in enumerate(best)]
        for place, held in enumerate(best):
            with m.If(beats[place]):
                m.d.sync += held.eq(Mux(beats[place - 1], best[place - 1], entry) if place else entry)
        m.d.sync += filled.eq(Cat(1, filled))

    def _one_row_at_a_time(self, m: Module, advance: Value) -> stream.Interface:
        config, goal = self._config, self.command.p.goal.shape()
        rows = stream_of(
            row=range(config.items), distance=range(config.dim + 1), matches=1, final=1, goal=goal
        ).create()
        active, command, row, final = walk(m, self.command, 1, wire(m, rows.valid & advance, "step"))
        bank = row[: config.bank_bits]
        m.d.comb += [
            rows.valid.eq(active & self.i.valid),
            rows.p.row.eq(row),
            rows.p.distance.eq(self.i.p.distances[bank]),
            rows.p.matches.eq(self.i.p.live.bit_select(bank, 1) & (row < command.stop)),
            rows.p.final.eq(final),
            rows.p.goal.eq(command.goal),
            self.i.ready.eq(advance & active & (final | bank.all())),
        ]
        chosen = carry_on(m, rows, advance)
        return carry_on(m, chosen, advance, matches=chosen.p.matches & (chosen.p.distance <= chosen.p.goal.radius))
