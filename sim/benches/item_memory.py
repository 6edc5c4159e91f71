"""The item memory's bench. Each operation is offered while the one before it is still under way."""

from collections import Counter, defaultdict

import numpy as np

from hyperloom.hw import ItemMemoryConfig
from hyperloom.hw.search import search_flip_cycles, search_latency
from hyperloom.model import NO_MATCH, ItemMemory, Matches, Ternary, Vectors, hamming
from hyperloom.model.faults import Site
from hyperloom.model.faulty_search import faulty_candidates
from hyperloom.model.isa import Status
from hyperloom.model.ranking import ALL, rank
from hyperloom.sim.benches.faults import some_ber, some_settings, some_sites
from hyperloom.sim.traffic import LONGEST_TURN, Pace, Traffic

TURN_CYCLES = 5  # for the turn to pass from one port to another


def item_memory(traffic: Traffic, config: ItemMemoryConfig) -> None:
    bench, rng = _Bench(traffic, config), traffic.rng
    everything = range(config.items)
    if config.ber:
        bench.write(0)
        bench.read(0)
    if config.faults:
        bench.set_faults(0.0)
    bench.query(everything, k=0, radius=config.dim)  # after a reset, old rows must not match
    for row in {0, config.items - 1, *rng.sample(everything, min(config.items, 5))}:
        bench.write(row)
    bench.query(everything, k=0, radius=config.dim, query=~bench.memory.read(0))
    bench.query(everything, k=config.top_k, radius=config.dim)
    bench.search_back_to_back()
    for _ in traffic.repeats(config.beats // 2 + 1, least=24):
        operation = rng.choice([bench.write, bench.write, bench.delete, bench.read, None, None, None])
        operation(bench.some_row()) if operation else bench.query(bench.some_range(8))
    if config.faults:
        for ber in (0.2, 0.03, some_ber(rng)):
            bench.set_faults(ber)
            row = bench.some_row() % config.items
            bench.write(row)
            bench.read(row)
            for _ in range(2):
                bench.query(range(row - row % 2, row + 1), radius=config.dim)
        bench.set_faults(0.0)

    # All ports at once. These operations commute, so their answers do not depend on who goes first.
    bench.write(0)
    bench.query(range(1))
    bench.ordered = False
    traffic.rivals = {"s_axis_write", "s_axis_read", "s_axis_query"}
    for _ in range(LONGEST_TURN + 2):
        bench.read(0)
        bench.query(range(1))
        if config.items > 1:
            bench.write(rng.randrange(1, config.items))


class _Bench:
    def __init__(self, traffic: Traffic, config: ItemMemoryConfig) -> None:
        self.traffic, self.config, self.rng = traffic, config, traffic.rng
        self.memory = ItemMemory(config.items, dim=config.dim)
        self.settings, self.searches, self.reads = config.initial_faults.settings(), 0, 0
        self.ordered, self.dropped = True, False
        self.largest_row = (1 << config.items.bit_length()) - 1
        traffic.budget += config.groups + search_latency(config) + config.top_k

    def some_row(self) -> int:
        """Often one that holds something, and now and then one past the end."""
        live = np.flatnonzero(self.memory.live).tolist()
        if self.rng.random() < 0.1:
            return self.rng.randint(self.config.items, self.largest_row)
        return self.rng.choice(live) if live and self.rng.random() < 0.6 else self.rng.randrange(self.config.items)

    def some_range(self, longest: int) -> range:
        first = max(self.some_row() - self.rng.randrange(longest // 2), 0)
        return range(first, min(max(first + self.rng.randint(-1, longest), 0), self.largest_row))

    def set_faults(self, ber: float) -> None:
        self.settings, self.searches, self.reads = some_settings(self.rng, ber, some_sites(self.rng, self.config)), 0, 0
        self._begin("s_axis_faults", search_latency(self.config) + self.config.top_k)
        self.traffic.beat("s_axis_faults", **self.settings._asdict())

    def write(self, row: int) -> None:
        # Copies of other rows make equal distances.
        copied = self.some_row()
        vector = self._stored(copied) if self.rng.random() < 0.3 else self.traffic.some_vector()
        self._begin("s_axis_write", self.config.beats)
        self.traffic.vector("s_axis_write", {"row": row, "delete": 0}, data=vector)
        self.dropped |= row >= self.config.items
        if row < self.config.items:
            self.memory.write(row, vector)

    def delete(self, row: int) -> None:
        self._begin("s_axis_write", 1)
        self.traffic.beat("s_axis_write", row=row, delete=1, data=self.rng.getrandbits(self.config.width))
        self.dropped |= row >= self.config.items
        if row < self.config.items:
            self.memory.delete(row)

    def read(self, row: int) -> None:
        self._begin("s_axis_read", self._fetch_cycles(1))
        self.traffic.beat("s_axis_read", row=row)
        live = row < self.config.items and bool(self.memory.live[row])
        vector = self._stored(row)
        if live:
            vector = self.settings.flip(vector, Site.MEMORY, self.reads, row)
        self.traffic.vector("m_axis_read", data=vector, user=not live)
        self.reads += 1

    def query(self, rows: range, k: int | None = None, radius: int | None = None, query: Vectors | None = None) -> None:
        config, rng, traffic = self.config, self.rng, self.traffic
        ignore, queries = Vectors.zeros(dim=config.dim), [self._some_query() for _ in range(config.queries)]
        if query is not None:
            queries[rng.randrange(config.queries)] = query
        elif config.queries == 1:
            ignore = rng.choice([ignore, traffic.some_vector()])
        masked = [Ternary(each, ~ignore) for each in queries]
        if k is None:
            k = rng.randint(0, config.top_k) if rng.random() < 0.9 else (1 << config.top_k.bit_length()) - 1
        if radius is None:
            # On the very distance of a row, or just inside it.
            edge = int(hamming(rng.choice(masked), self._stored(self.some_row())))
            radius = rng.choice([edge, max(edge - 1, 0), (1 << config.dim.bit_length()) - 1])

        span = range(min(rows.start, config.items), min(max(rows.start, rows.stop), config.items))
        groups = max(-(-span.stop // config.banks) - span.start // config.banks, 1)
        self._begin("s_axis_query", config.beats + self._fetch_cycles(groups) + len(span) + k)
        header = {"first": rows.start, "stop": rows.stop, "k": k, "radius": radius}
        vectors = {field.name: each for field, each in zip(config.query_fields, [*queries, ignore], strict=False)}
        traffic.vector("s_axis_query", header, **vectors)

        status = Status.ILLEGAL
        if k <= config.top_k:
            self._expect([rank(self._candidates(each, span), k, radius).at(0) for each in masked], by_row=k == ALL)
            status, self.dropped = Status.ADDRESS if self.dropped else Status.END, False
        traffic.beat("m_axis_result", status=status)
        self.searches, self.reads = self.searches + 1, self.reads + 1

    def search_back_to_back(self) -> None:
        """They must keep to their stated rate, once any gaps that earlier work left in the pipeline have passed."""
        config, results = self.config, self.traffic.beats["m_axis_result"]
        each, ends = config.cycles["per search of all rows"], []
        for _ in range(min(24, 300 // each)):
            self.query(range(config.items), k=config.top_k, radius=config.dim)
            ends.append(len(results))
        if len(ends) > 1:
            allowed = each * (len(ends) - 1) + search_latency(config)
            self.traffic.paces.append(Pace("m_axis_result", range(ends[0], ends[-1]), allowed))

    def _some_query(self) -> Vectors:
        return self._stored(self.some_row()) ^ (self.traffic.some_vector() & self.traffic.some_vector())

    def _expect(self, answers: list[Matches], by_row: bool) -> None:
        """Queries share a beat for each row, or else for each place in their rankings."""
        beats: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for query, (fields, answer) in enumerate(zip(self.config.match_fields, answers, strict=True)):
            for place, (row, distance) in enumerate(zip(*answer, strict=True)):
                if row != NO_MATCH:
                    match = {fields[0].name: row, fields[1].name: distance}
                    beats[row if by_row else place].update(match | ({"matched": 1 << query} if answers[1:] else {}))
        for _, beat in sorted(beats.items()):
            self.traffic.beat("m_axis_result", **beat, status=Status.MATCH, last=0)

    def _candidates(self, query: Ternary[Vectors], rows: range) -> Matches:
        live = np.flatnonzero(self.memory.live[rows.start : rows.stop]) + rows.start
        batch, searches, reads = Ternary(query.sign[None], query.nonzero[None]), [self.searches], [self.reads]
        stored, copies = self.memory.read(live), self.config.copies
        return faulty_candidates(
            self.settings, batch, stored, live, np.array(searches), copies=copies, reads=np.array(reads)
        )

    def _stored(self, row: int) -> Vectors:
        live = row < self.config.items and self.memory.live[row]
        return self.memory.read(row) if live else Vectors.zeros(dim=self.config.dim)

    def _fetch_cycles(self, groups: int) -> int:
        return groups * (self.config.beats + search_flip_cycles(self.config, self.settings))

    def _begin(self, port: str, cycles: int) -> None:
        self.traffic.in_turn(port, leads=self.ordered)
        self.traffic.budget += cycles + TURN_CYCLES
