"""Turns the distances of a search into its results."""

from itertools import pairwise

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw.rows import RowsConfig
from hyperloom.hw.streams import drive, fired, has_room, stream_of, wire
from hyperloom.model.isa import Status
from hyperloom.model.ranking import ALL

RANKING_LATENCY = 2


def goal_layout(config: RowsConfig) -> data.StructLayout:
    """What a search asks for, and the status that will follow its matches."""
    return data.StructLayout({"k": range(config.top_k + 1), "radius": range(config.dim + 1), "status": Status})


def group_layout(config: RowsConfig) -> data.StructLayout:
    """What travels with the distances of a group of rows."""
    fields = {
        "group": range(config.groups),
        "eligible": config.banks,
        "final": 1,
        "goal": goal_layout(config),
    }
    return data.StructLayout(fields)


def results_signature(config: RowsConfig) -> stream.Signature:
    return stream_of(status=Status, row=range(config.items), distance=range(config.dim + 1))


class Ranking(wiring.Component):
    """Considers one eligible row a cycle. Matches leave at once for k = 0, or else sorted after the final row."""

    def __init__(self, config: RowsConfig) -> None:
        self._config = config
        distances = data.ArrayLayout(range(config.dim + 1), config.banks)
        super().__init__(
            {
                "i": In(stream_of(distances=distances, tag=group_layout(config))),
                "o": Out(results_signature(config)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        candidates = self._one_row_at_a_time(m)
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
                candidates.ready.eq(room),
                valid.eq(candidates.valid & row.matches & (row.k == ALL)),
                result.row.eq(row.row),
                result.distance.eq(row.distance),
            ]
            with m.If(fired(candidates) & row.matches):
                self._insert(m, best, filled, Cat(row.row, row.distance), row.distance)
            with m.If(fired(candidates) & row.final):
                m.d.sync += [draining.eq(1), wanted.eq(row.k), status.eq(row.status)]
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

    def _one_row_at_a_time(self, m: Module) -> stream.Interface:
        config, tag = self._config, self.i.p.tag
        row, distance, k = range(config.items), range(config.dim + 1), range(config.top_k + 1)
        candidates = stream_of(row=row, distance=distance, matches=1, final=1, k=k, status=Status).create()

        seen = Signal(config.banks)
        waiting = wire(m, tag.eligible & ~seen, "waiting")
        bank = Signal(config.bank_bits)
        for lower in reversed(range(config.banks)):
            with m.If(waiting[lower]):
                m.d.comb += bank.eq(lower)
        others = wire(m, (waiting & (waiting - 1))[: config.banks], "others")
        chosen = wire(m, self.i.p.distances[bank], "chosen")
        room = drive(
            m,
            candidates,
            self.i.valid,
            row=Cat(bank, tag.group),
            distance=chosen,
            matches=waiting.any() & (chosen <= tag.goal.radius),
            final=tag.final & ~others.any(),
            k=tag.goal.k,
            status=tag.goal.status,
        )
        m.d.comb += self.i.ready.eq(room & self.i.valid & ~others.any())
        if config.banks > 1:
            with m.If(room & self.i.valid):
                m.d.sync += seen.eq(Mux(others.any(), ~others, 0))
        return candidates
