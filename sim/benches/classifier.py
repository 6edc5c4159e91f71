"""The classifier's bench: runs of samples, with classes rewritten, deleted, learned and read between them."""

import random
from dataclasses import replace

import numpy as np

from hyperloom.hw import ClassifierConfig
from hyperloom.hw.classifier.buffer import QUEUED_TEXTS
from hyperloom.hw.classifier.memories import CHUNK, encoder_images, load_beats, shapes
from hyperloom.model import Outcome, Vectors, indexed, stack
from hyperloom.model.faults import Settings
from hyperloom.model.faulty_search import faulty_candidates
from hyperloom.model.learning.adaptation import TOP, Learner
from hyperloom.model.learning.classifier import answers_from
from hyperloom.model.learning.encoders import Encoder, Precoded, Projection, Weights
from hyperloom.model.learning.faulty import FaultyClassifier
from hyperloom.model.learning.quantiser import WHOLE, Quantiser
from hyperloom.model.learning.samples import Samples
from hyperloom.model.learning.splitting import draws
from hyperloom.model.ranking import rank
from hyperloom.sim.benches.faults import some_ber, some_settings, some_sites
from hyperloom.sim.benches.item_memory import TURN_CYCLES
from hyperloom.sim.samples import sample_beats
from hyperloom.sim.traffic import LONGEST_TURN, Gate, Traffic

AFFORDABLE = 3000  # cycles that a bench spends on one corner case
QUEUE_FILL = 14  # samples that more than fill every stage behind a stalled output


def classifier(traffic: Traffic, config: ClassifierConfig) -> None:
    bench, layout, rng = _Bench(traffic, config), config.layout, traffic.rng
    # Reset leaves the classes alone, so only these rows are ever changed, and each run puts them back.
    ends, is_short = sorted({0, layout.items - 1}), layout.items * config.beats <= AFFORDABLE // 30
    changed = range(layout.items) if is_short else ends
    images = encoder_images(layout, config.model)
    is_small = sum(len(words) * shapes(layout)[name].chunks for name, words in images.items()) <= AFFORDABLE // 4
    is_lost = config.blank or (is_small and traffic.after_cut)
    bench.load(images if is_lost else {name: words[:2] for name, words in images.items()})
    bench.restore(range(layout.items) if config.blank else changed if traffic.after_cut else [])
    enough = min(QUEUE_FILL + QUEUED_TEXTS * layout.queues_texts, AFFORDABLE // 4 // layout.cycles())
    bench.run_among_others(len(traffic.repeats(2 * layout.cycles(), least=max(2 * layout.batch, enough))), ends)

    if is_small:  # a trained encoder leaves some bits constant, and to load it again shows little of the load port
        ones = {name: (1 << shape.width) - 1 for name, shape in shapes(layout).items()}
        bench.load({name: [word ^ ones[name] for word in words] for name, words in images.items()})  # to leave no trace
        bench.use(_scrambled(config, rng))
    bench.load_past_ends()
    bench.write_and_read(changed[0], traffic.some_vector())
    bench.write_and_read(rng.randrange(layout.items, 1 << layout.items.bit_length()), traffic.some_vector())
    bench.write(changed[-1], None)
    bench.run(1)
    if layout.learns:
        labels = [*ends, *ends, layout.items, None, None]
        bench.run(3, [changed[-1], changed[0], None])
        for row in ends * (layout.cycles() * 12 <= AFFORDABLE):  # before the counters' ends hide how they began
            bench.run(lessons := rng.randint(1, 6), [row] * lessons)
            bench.read(row)
        if layout.cycles() * 2 * TOP <= AFFORDABLE:
            bench.run(2 * TOP, [rng.choice(labels) for _ in range(2 * TOP)])
            bench.run(3 * TOP // 2, [0] * (3 * TOP // 2))
    if layout.faults:
        bench.restore(ends)
        for ber in (0.2, 0.03, some_ber(rng)):
            bench.set_faults(ber)
            bench.run(2)
        bench.set_faults(0.0)
    for row in changed:
        bench.read(row)
        bench.write_and_read(row, traffic.some_vector())
        bench.write(row, None)
    bench.run(1)  # with no class left, if the memory is short
    bench.restore(changed)
    if is_small:
        bench.use(config.model.encoder)


class _Bench:
    def __init__(self, traffic: Traffic, config: ClassifierConfig) -> None:
        self.traffic, self.config, self.layout, self.rng = traffic, config, config.layout, traffic.rng
        self.learner = Learner(self.layout.items, config.dim)
        self.learner.memory.write(np.arange(len(config.model.classes)), config.model.classes)
        self._finished: Gate | None = None
        self._settings, self._searched = Settings(), 0
        self._twin = FaultyClassifier(config.model, self.layout.sum_bits, self.layout.memory.copies)

    def set_faults(self, ber: float) -> None:
        self._settings = some_settings(self.rng, ber, some_sites(self.rng, self.layout.memory))
        self._searched = 0
        self._twin.inject(self._settings)
        self._begin("s_axis_faults")
        self.traffic.beat("s_axis_faults", **self._settings._asdict())
        self._finish("s_axis_faults", TURN_CYCLES)

    def load(self, images: dict[str, list[int]]) -> None:
        for fields in load_beats(self.layout, images):
            self._load_beat(fields)

    def load_past_ends(self) -> None:
        """A word that a memory does not have is dropped."""
        for number, shape in enumerate(shapes(self.layout).values()):
            highest = (1 << self.traffic.ports["s_axis_load"].layout["address"].width) - 1
            address = self.rng.choice([shape.depth, self.rng.randint(shape.depth, highest)])
            self._load_beat({"chunk": self.rng.getrandbits(CHUNK), "address": address, "memory": number})

    def _load_beat(self, fields: dict[str, int]) -> None:
        self._begin("s_axis_load")
        self.traffic.beat("s_axis_load", **fields)
        self._finish("s_axis_load", 1)

    def use(self, encoder: Encoder) -> None:
        self._twin.write_encoder(encoder)
        self.load(encoder_images(self.layout, self._twin.model))

    def restore(self, rows: range | list[int]) -> None:
        classes = self.config.model.classes
        for row in rows:
            self.write(row, classes[row] if row < len(classes) else None)

    def write(self, row: int, vector: Vectors | None) -> None:
        self._begin("s_axis_write")
        if vector is None:
            self.traffic.beat("s_axis_write", row=row, delete=1)
            self.learner.memory.delete(row)
        else:
            self.traffic.vector("s_axis_write", {"row": row, "delete": 0}, data=vector)
            if row < self.layout.items:
                self.learner.write(row, vector)
        self._finish("s_axis_write", self.config.cycles["per class written"] + TURN_CYCLES)

    def write_and_read(self, row: int, vector: Vectors) -> None:
        """The read is offered as soon as the write has begun, and must see all of it."""
        begun = Gate("s_axis_write", len(self.traffic.beats["s_axis_write"]) + 1)
        self.write(row, vector)
        self._finished = begun
        self.read(row)

    def read(self, row: int) -> None:
        memory = self.learner.memory
        is_live = row < self.layout.items and bool(memory.live[row])
        self._begin("s_axis_read")
        self.traffic.beat("s_axis_read", row=row)
        vector = memory.read(row) if is_live else Vectors.zeros(dim=self.config.dim)
        self.traffic.vector("m_axis_read", data=vector, user=not is_live)
        self._finish("m_axis_read", self.config.beats + 2 * TURN_CYCLES)

    def run_among_others(self, count: int, rows: list[int]) -> None:
        """Samples, while rows are read and are written as they stand. So no order of these changes an answer."""
        before = self._finished
        self.run(count)
        results = len(self.traffic.beats["m_axis"])
        self.traffic.rivals = {"s_axis_read", "s_axis_write"}
        for operation in (self.read, lambda row: self.restore([row])):
            gate = self.rng.choice([before, before, Gate("m_axis", results - self.rng.randrange(count))])
            for _ in range(LONGEST_TURN + 2):
                self._finished = gate
                operation(self.rng.choice(rows))
        self._finished = Gate("m_axis", results)
        self.read(rows[-1])

    def run(self, count: int, labels: list[int | None] | None = None) -> None:
        """Samples back to back. Those with a label are learned."""
        layout, samples = self.layout, self._some_samples(count)
        labels = labels or [None] * count
        self._begin("s_axis")
        if layout.encoder == "signal" and layout.window * layout.row_beats <= AFFORDABLE:
            # A recording that ends before its first window is whole must leave no trace.
            rows = self.rng.randrange(1, layout.window)
            self._send(Samples(samples.rows, np.array([0]), np.array([rows])), [None])
        self._send(samples, labels)

        cycles = 2 * (layout.batch - 1) * layout.cycles()  # the first batch and the last need not be full
        cycles += self.config.cycles["latency, at most"] + layout.window * layout.row_beats * (not layout.is_text)
        sent = replace(samples, lengths=np.where(samples.lengths > layout.window, 1, samples.lengths))
        vectors = self._twin.encode(sent)
        for encoded, length, label in zip(vectors, samples.lengths.tolist(), labels, strict=True):
            answer = [0, 0, 0, Outcome.LEARNED]
            if not layout.n <= length <= layout.window:
                answer[-1] = Outcome.TOO_SHORT if length < layout.n else Outcome.TOO_LONG
            elif label is None:
                answer = self._search(encoded)
            elif label < layout.items:
                self.learner.learn(label, encoded)
            else:
                answer[-1] = Outcome.BAD_LABEL
            self.traffic.beat("m_axis", **dict(zip(("row", "distance", "margin", "outcome"), answer, strict=True)))
            stages = layout.stage_cycles(length)
            # Stages overlap fully only for a steady run of like samples.
            is_steady = not layout.is_text and not any(label is not None for label in labels)
            cycles += (
                max(stages.values()) if is_steady else sum(stages.values()) + self.config.cycles["latency, at most"]
            )
        self._finish("m_axis", cycles + count * layout.flip_cycles(self._settings))

    def _search(self, encoded: Vectors) -> list[int]:
        memory, dim, copies = self.learner.memory, self.config.dim, self.layout.memory.copies
        live, operations = np.flatnonzero(memory.live), np.array([self._searched])
        self._searched += 1
        candidates = faulty_candidates(
            self._settings, encoded[None], memory.read(live), live, operations, copies=copies
        )
        return [int(field[0]) for field in answers_from(rank(candidates, 2, dim), dim, self.config.model.radius)]

    def _send(self, samples: Samples, labels: list[int | None]) -> None:
        for values, last, owner in zip(*sample_beats(self.config, samples), strict=True):
            lesson = {"learn": labels[owner] is not None, "label": labels[owner] or 0} if self.layout.learns else {}
            self.traffic.beat("s_axis", values=int.from_bytes(values.tobytes(), "little"), last=last, **lesson)

    def _some_samples(self, count: int) -> Samples:
        layout, encoder, rng = self.layout, self.config.model.encoder, self.rng
        if isinstance(encoder, Precoded):
            return encoder.samples(stack(self.traffic.some_vector() for _ in range(count)))
        if isinstance(encoder.quantiser, Quantiser):
            rows = _some_rows(encoder.quantiser, layout.window + (count - 1) * layout.hop, rng.getrandbits(32))
            return Samples.from_log(rows, layout.window, layout.hop)
        edges = [1, max(layout.n - 1, 1), layout.n, layout.n + 1, layout.window + 1, layout.window]
        edges = [
            length
            for length in edges
            if length <= AFFORDABLE and (length > layout.window or layout.cycles(length) <= AFFORDABLE)
        ]
        lengths = [
            rng.choice(edges) if edges and place % 2 else rng.randint(1, layout.length + layout.lanes)
            for place in range(count)
        ]
        symbols = [*encoder.quantiser.symbols.tolist(), rng.getrandbits(8)]
        return Samples.from_texts(bytes(rng.choices(symbols, k=length)) for length in lengths)

    def _begin(self, port: str) -> None:
        if self._finished and self._finished.port != port:
            self.traffic.gates[port][len(self.traffic.beats[port])] = self._finished

    def _finish(self, port: str, cycles: int) -> None:
        self._finished = Gate(port, len(self.traffic.beats[port]))
        self.traffic.budget += cycles


def _scrambled(config: ClassifierConfig, rng: random.Random) -> Encoder:
    """An encoder for the same hardware, with other contents in every memory."""
    encoder = config.model.encoder

    def vectors(count: int) -> Vectors:
        return indexed(np.arange(count), dim=encoder.dim, seed=rng.getrandbits(32))

    def if_stored(weights: Weights) -> Weights:
        return weights if weights.stored is None else Weights.holding(vectors(weights.count))

    if isinstance(encoder, Precoded):
        return encoder
    quantiser = encoder.quantiser
    if not isinstance(quantiser, Quantiser):
        quantiser = replace(quantiser, symbols=np.roll(quantiser.symbols, 1))
    elif config.layout.scaling:
        quantiser = replace(quantiser, gain=np.roll(quantiser.gain, 1), offset=np.roll(quantiser.offset, 1))
    encoder = replace(encoder, quantiser=quantiser)  # type: ignore[arg-type]
    if isinstance(encoder, Projection):
        middle, spread = encoder.largest_sum / 2, encoder.largest_sum / encoder.weights.count**0.5 / 3
        thresholds = np.array([rng.gauss(middle, spread) for _ in range(encoder.dim)])
        return replace(encoder, weights=if_stored(encoder.weights), thresholds=thresholds)
    return replace(encoder, table=vectors(len(encoder.table)), keys=encoder.keys and if_stored(encoder.keys))


def _some_rows(quantiser: Quantiser, count: int, seed: int) -> np.ndarray:
    """Values across and beyond each column's range, and a few at the ends of what a port can carry."""
    shares = draws(count * quantiser.features, "bench", seed).reshape(count, -1) / 2**63
    values = ((1.2 * shares - 0.1) * (quantiser.tops + 1) - quantiser.offset) / np.where(
        quantiser.gain, quantiser.gain, 1
    )
    values = np.where(shares * 1000 % 1 < 0.03, (shares - 0.5) * 2**40, values)
    values[1::4] = (shares[1::4] - shares[1::4, :1]) * 2**40  # whole rows of extremes give the largest sums
    rows = np.zeros((count, quantiser.columns))
    rows[:, quantiser.source] = np.where(
        quantiser.category == WHOLE, values, shares * (quantiser.fill[quantiser.source] + 1) // 1
    )
    return rows
