"""The encoder: for each slice of the dimensions, it adds up a sample's terms and takes the vote."""

import functools
import operator

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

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
    """Takes a sample on `i`, reads it through `address` and `word`, and gives its hypervector on `o`.

    The pipeline never stalls. Instead, a slice begins only when a place is free for it in the queue at the end.
    Padding is not cleared.
    """

    def __init__(self, layout: Layout, memories: Memories) -> None:
        self._layout, self._memories = layout, memories
        super().__init__(
            {
                "i": In(sample_signature(layout)),
                "address": Out(address_bits(layout)),
                "word": In(layout.lanes * layout.code_bits),
                "settings": In(SETTINGS),
                "o": Out(encoded_signature(layout)),
            }
        )
        self._sample = Signal.like(self.i.p, name="sample", reset_less=True)
        self._stepping, self._ends_slice = Signal(), Signal()
        self._slice, self._group = Signal(range(layout.memory.beats)), Signal(range(layout.groups))
        self._time = Signal(range(layout.steps(layout.window) // layout.groups))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout = self._layout
        self._sequence(m)
        heap = self._products(m) if layout.is_projection else self._grams(m)
        counts, latency = totals(m, heap + [Cat()] * (len(layout.heights) - len(heap)), LEVELS, layout.slice)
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
        result = Cat(bits, of_slice(Value.cast(self._sample.ticket), "ticket"))
        m.submodules.queue = queue = SyncFIFOBuffered(width=len(result), depth=max(layout.places, 2))
        m.d.comb += [
            queue.w_en.eq(delay_flag(m, voting, "voted")),
            queue.w_data.eq(delay(m, result, "result", enable=voting)),
        ]
        m.d.comb += [self.o.valid.eq(queue.r_rdy), self.o.p.eq(queue.r_data), queue.r_en.eq(self.o.ready)]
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
            sums = [delay(m, voted(sums[lane :: layout.slice]), "sum", enable=done) for lane in range(layout.slice)]
        m.d.sync += waiting.eq(done | (waiting & ~gate))
        return sums, wire(m, waiting & gate, "voting")

    def _sequence(self, m: Module) -> None:
        """Step through time within each group of features, and through the groups within each slice."""
        layout, sample, time, group = self._layout, self._sample, self._time, self._group
        busy, within_slice, free = Signal(), Signal(), Signal(range(layout.places + 1), init=layout.places)
        last_time = (
            (sample.length - 1)[layout.lanes.bit_length() - 1 :][: len(time)] if layout.is_text else layout.window - 1
        )
        ends_group = wire(m, time == last_time, "ends_group")
        ends_sample = wire(m, self._ends_slice & (self._slice == layout.memory.beats - 1), "ends_sample")
        m.d.comb += [
            self._stepping.eq(busy & (within_slice | free.any())),
            self._ends_slice.eq(ends_group & (group == layout.groups - 1)),
            self.i.ready.eq(~busy | (self._stepping & ends_sample)),
        ]
        m.d.sync += free.eq(free + fired(self.o) - (self._stepping & ~within_slice))
        with m.If(self._stepping):
            m.d.sync += [time.eq(time + 1), self.address.eq(self.address + layout.groups), within_slice.eq(1)]
            with m.If(ends_group):
                m.d.sync += [time.eq(0), group.eq(group + 1), self.address.eq(sample.start + group + 1)]
            with m.If(self._ends_slice):
                m.d.sync += [group.eq(0), self.address.eq(sample.start), within_slice.eq(0)]
                m.d.sync += self._slice.eq(Mux(ends_sample, 0, self._slice + 1))
        with m.If(self.i.ready):
            m.d.sync += busy.eq(self.i.valid)
        with m.If(fired(self.i)):
            m.d.sync += [sample.eq(self.i.p), self.address.eq(self.i.p.start)]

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
        codes = data.ArrayLayout(layout.code_bits, layout.lanes)(
            delay(m, self.word, "codes", cycles=layout.fetch_latency - 1)
        )
        planes = (
            [Mux(code[bit], ~weight, weight) for code, weight in zip(codes, weights, strict=True)]
            for bit in range(layout.code_bits)
        )
        return [wire(m, self._counted(m, plane), "products") for plane in planes]

    def _grams(self, m: Module) -> Heap:
        """One column: each lane's n-gram, bound to its key."""
        layout, n = self._layout, self._layout.n
        codes = data.ArrayLayout(layout.code_bits, layout.lanes)(delay(m, self.word, "codes"))
        base = delay(m, self._slice * (layout.top + 1), "table_base", cycles=2)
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
        return Cat(total < thresholds.word_select(lane, len(total)) for lane, total in enumerate(sums))

    def _majority(self, m: Module, sums: list[Value], voting: Value, terms: Value) -> Value:
        layout, ties = self._layout, Ties.parse(self._layout.ties)
        settled = Const(-(ties == Ties.ONE), layout.slice)
        if ties == Ties.PARITY:
            _, last = count_beats(m, layout.memory, voting)
            settled = neighbours(m, layout.memory, wire(m, Cat(total[0] for total in sums), "parity"), last, voting)
        # With the tie's bit below it, a sum passes the count of terms exactly when it wins.
        wins = wire(m, Mux(terms[0], 0, settled), "wins_tie")
        return Cat(Cat(wins[lane], total) > terms for lane, total in enumerate(sums))
