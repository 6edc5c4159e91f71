"""The encoder: for each slice of the dimensions, it adds up a sample's terms and takes the vote."""

import functools
import operator

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from hyperloom.hw.classifier.batching import batch_signature, in_order
from hyperloom.hw.classifier.buffer import address_bits, sample_signature, ticket_layout
from hyperloom.hw.classifier.layout import LEVELS, Generator, Layout
from hyperloom.hw.classifier.memories import Memories
from hyperloom.hw.compressor import Heap, totals
from hyperloom.hw.counters import neighbours
from hyperloom.hw.flips import SETTINGS, Place, inject
from hyperloom.hw.item_generator import ItemGeneratorConfig, ItemWords
from hyperloom.hw.streams import accumulate, count_beats, delay, delay_flag, fired, stream_of, voted, wire
from hyperloom.model.faults import Site
from hyperloom.model.majority import Ties


def encoded_signature(layout: Layout) -> stream.Signature:
    return stream_of(data=layout.slice, ticket=ticket_layout(layout))


class Encoder(wiring.Component):
    """Takes a batch of samples on `i`, reads them through `addresses` and `words`, and gives their vectors on `o`.

    The pipeline never stalls. Instead, a slice begins only when a place is free for it in the queue at the end.
    Padding is not cleared.
    """

    def __init__(self, layout: Layout, memories: Memories) -> None:
        self._layout, self._memories = layout, memories
        super().__init__(
            {
                "i": In(batch_signature(layout, sample_signature(layout))),
                "addresses": Out(data.ArrayLayout(address_bits(layout), layout.batch)),
                "words": In(data.ArrayLayout(layout.lanes * layout.code_bits, layout.batch)),
                "settings": In(SETTINGS),
                "o": Out(encoded_signature(layout)),
            }
        )
        self._batch = Signal.like(self.i.p, name="batch", reset_less=True)
        self._sample, self._sums = self._batch.samples[0], layout.batch * layout.slice
        self._stepping, self._ends_slice = Signal(), Signal()
        self._slice, self._group = Signal(range(layout.memory.beats)), Signal(range(layout.groups))
        self._time = Signal(range(layout.steps(layout.window) // layout.groups))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout = self._layout
        queues = [stream_of(encoded=self.o.p.shape(), closes=1).create() for _ in range(layout.batch)]
        self._sequence(m, queues)
        heap = self._products(m) if layout.is_projection else self._grams(m)
        counts, latency = totals(m, heap + [Cat()] * (len(layout.heights) - len(heap)), LEVELS, self._sums)
        latency += layout.fetch_latency + (not layout.is_projection)

        valid = delay_flag(m, self._stepping, "valid", cycles=latency)
        nearly_done = delay_flag(m, self._stepping & self._ends_slice, "nearly_done", cycles=latency - 1)
        done = delay_flag(m, nearly_done, "done")
        copies = layout.memory.copies
        grown = [accumulate(m, count, layout.sum_bits, valid, done, is_copy=copies > 1) for count in counts * copies]
        sums, voting = self._final_sums(m, grown, done)

        def of_slice(value: Value, name: str) -> Value:
            return delay(m, delay(m, value, name, cycles=latency), name, enable=done)

        if layout.is_projection:
            bits = self._below_thresholds(m, sums, nearly_done)
        elif layout.is_text:
            bits = self._majority(
                m, sums, voting, of_slice((self._sample.length - (layout.n - 1))[: layout.sum_bits], "terms")
            )
        else:
            bits = self._majority(m, sums, voting, Const(layout.terms))
        tickets = Cat(sample.ticket for sample in self._batch.samples)
        present = of_slice(self._batch.present, "present") if layout.batch > 1 else Const(1)
        bits, tickets = (
            delay(m, bits, "bits", enable=voting),
            delay(m, of_slice(tickets, "tickets"), "tickets", enable=voting),
        )
        written = delay_flag(m, voting, "voted")
        present = delay(m, present, "present", enable=voting) if layout.batch > 1 else present
        for place, head in enumerate(queues):
            own = (each.word_select(place, len(each) // layout.batch) for each in (bits, tickets))
            result = Cat(*own, ~present[place + 1 :].any())
            m.submodules[f"queue{place}"] = queue = SyncFIFOBuffered(width=len(result), depth=max(layout.places, 2))
            m.d.comb += [queue.w_en.eq(written & present[place]), queue.w_data.eq(result)]
            m.d.comb += [head.valid.eq(queue.r_rdy), head.p.eq(queue.r_data), queue.r_en.eq(head.ready)]
        in_order(m, layout, queues, self.o)
        return m

    def _final_sums(self, m: Module, sums: list[Value], done: Value) -> tuple[list[Value], Value]:
        """Each dimension's sum, after any injector and the vote among any copies; and when they are ready."""
        layout, config = self._layout, self._layout.memory
        waiting, gate = Signal(), Const(1)
        if layout.all_sites:
            # Held as bit planes, they reach the injector in whole words, which compile many times faster.
            bits, starts = range(layout.sum_bits), range(0, len(sums), layout.slice)
            planes = [Cat(each[bit] for each in sums[start:][: layout.slice]) for start in starts for bit in bits]
            planes, stepping = [delay(m, plane, "plane", enable=done) for plane in planes], Signal()
            place = Place(Site.COUNTERS, Const(0), *count_beats(m, config, stepping))
            planes, gate, _ = inject(m, self.settings, Site.COUNTERS, place, planes, waiting, Const(1), config.lanes)
            m.d.comb += stepping.eq(waiting & gate)
            planes = [wire(m, voted(planes[bit :: len(bits)]), "voted") for bit in bits]
            sums = [Cat(plane[lane] for plane in planes) for lane in range(layout.slice)]
        else:
            sums = [delay(m, voted(sums[lane :: self._sums]), "sum", enable=done) for lane in range(self._sums)]
        m.d.sync += waiting.eq(done | (waiting & ~gate))
        return sums, wire(m, waiting & gate, "voting")

    def _sequence(self, m: Module, queues: list[stream.Interface]) -> None:
        """Step through time within each group of features, and through the groups within each slice."""
        layout, batch, time, group = self._layout, self._batch, self._time, self._group
        busy, within_slice = Signal(), Signal()
        last_time = layout.window - 1
        if layout.is_text:
            last_time = Signal.like(time, name="last_time", reset_less=True)
            with m.If(self.i.ready):
                m.d.sync += last_time.eq((self.i.p.samples[0].length - 1)[layout.lanes.bit_length() - 1 :])
        ends_group = wire(m, time == last_time, "ends_group")
        ends_sample = wire(m, self._ends_slice & (self._slice == layout.memory.beats - 1), "ends_sample")
        frees = [Signal(range(layout.places + 1), init=layout.places, name="free") for _ in queues]
        for place, (free, head) in enumerate(zip(frees, queues, strict=True)):
            freed = delay_flag(m, fired(head), "freed", cycles=layout.spread)
            m.d.sync += free.eq(
                free + freed - (self._stepping & ~within_slice & (batch.present[place] if place else 1))
            )
        # Where the flag is a cycle old, it keeps a place in hand.
        has_place = delay_flag(
            m, Cat(free[layout.spread :].any() for free in frees).all(), "has_place", cycles=layout.spread
        )
        m.d.comb += [
            self._stepping.eq(busy & (within_slice | has_place)),
            self._ends_slice.eq(ends_group & (group == layout.groups - 1)),
            self.i.ready.eq(~busy | (self._stepping & ends_sample)),
        ]
        with m.If(self._stepping):
            m.d.sync += [time.eq(time + 1), within_slice.eq(1)]
            with m.If(ends_group):
                m.d.sync += [time.eq(0), group.eq(group + 1)]
            with m.If(self._ends_slice):
                m.d.sync += [group.eq(0), within_slice.eq(0), self._slice.eq(Mux(ends_sample, 0, self._slice + 1))]
        with m.If(self.i.ready):
            m.d.sync += [busy.eq(self.i.valid), batch.eq(self.i.p)]
        address, start = Signal.like(self.addresses[0], name="address"), self._sample.start
        onwards = address + layout.groups if len(time) else start
        with m.If(self.i.ready):
            m.d.sync += address.eq(self.i.p.samples[0].start)
        with m.Elif(self._stepping):
            m.d.sync += address.eq(Mux(self._ends_slice, start, Mux(ends_group, start + group + 1, onwards)))
        for place, each in enumerate(self.addresses):  # a batch's samples follow one another in the buffer
            m.d.comb += each.eq(delay(m, address + place * layout.groups, "address", cycles=layout.spread))

    def _counted(self, m: Module, words: list[Value]) -> Value:
        """The lanes' words side by side, with zeros for lanes that are past the sample or short of an n-gram."""
        layout, time, lanes = self._layout, self._time, range(self._layout.lanes)

        def late(flag: Value) -> Value:
            return delay(m, flag, "counts", cycles=layout.fetch_latency)

        if layout.is_text:
            places = [Cat(Const(lane, layout.lanes.bit_length() - 1), time) for lane in lanes]
            counts = list(late(Cat((place >= layout.n - 1) & (place < self._sample.length) for place in places)))
            return Cat(Mux(count, word, 0) for count, word in zip(counts, words, strict=True))
        used = layout.features - (layout.groups - 1) * layout.lanes
        head, rest = Cat(words[:used]), Cat(words[used:])
        joined = Cat(head, Mux(late(self._group == layout.groups - 1), 0, rest)) if len(rest) else head
        return Mux(late(time >= layout.n - 1), joined, 0) if layout.n > 1 else joined

    def _products(self, m: Module) -> Heap:
        """A column for each bit of the codes, inverted where the weight is -1."""
        layout, weights = self._layout, self._weights(m)
        samples = data.ArrayLayout(data.ArrayLayout(layout.code_bits, layout.lanes), layout.batch)(
            delay(m, Cat(self.words), "codes", cycles=layout.fetch_latency - 1 - layout.spread)
        )
        planes = (
            [Cat(Mux(codes[lane][bit], ~weight, weight) for codes in samples) for lane, weight in enumerate(weights)]
            for bit in range(layout.code_bits)
        )
        return [wire(m, self._counted(m, plane), "products") for plane in planes]

    def _grams(self, m: Module) -> Heap:
        """One column: each lane's n-gram, bound to its key."""
        layout, n = self._layout, self._layout.n
        codes = data.ArrayLayout(layout.code_bits, layout.lanes)(delay(m, self.words[0], "codes"))
        base = Signal(range(layout.memory.beats * (layout.top + 1)))  # where the slice's part of the table starts
        with m.If(self._stepping & self._ends_slice):
            m.d.sync += base.eq(Mux(self._slice == layout.memory.beats - 1, 0, base + layout.top + 1))
        base = delay(m, base, "table_base", cycles=2)
        items = [delay(m, item, "item") for item in self._memories.read(m, "table", [base + code for code in codes])]
        # In a text the symbol before is in the lane before; in a signal it is in the same lane, a cycle earlier.
        stride = 1 if layout.is_text else layout.lanes
        while len(items) < layout.lanes + (n - 1) * stride:
            items.insert(0, delay(m, items[layout.lanes - 1], "earlier_item"))
        grams = []
        for lane in range(len(items) - layout.lanes, len(items)):
            aged = (items[lane - age * stride][n - 1 - age :][: layout.slice] for age in range(n))
            grams.append(functools.reduce(operator.xor, aged))
        if not layout.is_text:
            grams = [gram ^ key for gram, key in zip(grams, self._weights(m), strict=True)]
        return [delay(m, self._counted(m, grams), "grams")]

    def _weights(self, m: Module) -> list[Value]:
        """Each lane's slice of its feature's vector, `fetch_latency` cycles after the step."""
        layout = self._layout
        if layout.generator:
            return self._regenerated(m, layout.generator)
        address = Signal(range(layout.memory.beats * layout.groups))
        with m.If(self._stepping & (self._time == layout.window - 1)):
            m.d.sync += address.eq(Mux(address == layout.memory.beats * layout.groups - 1, 0, address + 1))
        (word,) = self._memories.read(
            m, "weights", [delay(m, address, "weight_address", cycles=layout.fetch_latency - 2)]
        )
        return list(data.ArrayLayout(layout.slice, layout.lanes)(delay(m, word, "weights")))

    def _regenerated(self, m: Module, generator: Generator) -> list[Value]:
        layout, tile = self._layout, generator.tile
        config = ItemGeneratorConfig(dim=tile * layout.slice * layout.memory.beats, width=tile * layout.slice)
        count, spare = max(layout.lanes // tile, 1), max(tile // layout.lanes, 1).bit_length() - 1
        weights = []
        for number in range(count):
            m.submodules[f"items{number}"] = items = ItemWords(config, generator.seed, tag=spare)
            m.d.comb += [
                items.i.valid.eq(self._stepping),
                items.i.p.index.eq(Cat(Const(number, count.bit_length() - 1), self._group[spare:])),
                items.i.p.beat.eq(self._slice),
                items.i.p.tag.eq(self._group),
                items.o.ready.eq(1),
            ]
            pieces = list(data.ArrayLayout(8, config.width // 8)(items.o.p.data))
            weights += [Cat(pieces[feature::tile]) for feature in range(tile)] if tile > 1 else [items.o.p.data]
        if spare:  # fewer lanes than share an item
            chosen = wire(m, Cat(weights).word_select(items.o.p.tag, layout.lanes * layout.slice), "weights")
            return list(data.ArrayLayout(layout.slice, layout.lanes)(chosen))
        return weights

    def _below_thresholds(self, m: Module, sums: list[Value], nearly_done: Value) -> Value:
        beat, _ = count_beats(m, self._layout.memory, nearly_done)
        (word,) = self._memories.read(m, "thresholds", [beat], nearly_done)
        thresholds = delay(m, word, "thresholds")
        return Cat(
            total < thresholds.word_select(lane % self._layout.slice, len(total)) for lane, total in enumerate(sums)
        )

    def _majority(self, m: Module, sums: list[Value], voting: Value, terms: Value) -> Value:
        layout, ties = self._layout, Ties.parse(self._layout.ties)
        settled = Const(-(ties == Ties.ONE), layout.slice)
        if ties == Ties.PARITY:
            _, last = count_beats(m, layout.memory, voting)
            settled = neighbours(m, layout.memory, wire(m, Cat(total[0] for total in sums), "parity"), last, voting)
        # With the tie's bit below it, a sum passes the count of terms exactly when it wins.
        wins = wire(m, Mux(terms[0], 0, settled), "wins_tie")
        return Cat(Cat(wins[lane], total) > terms for lane, total in enumerate(sums))
