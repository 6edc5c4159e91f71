"""The classifier's configuration, and the pipeline that joins its stages."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFO

from hyperloom import model as golden
from hyperloom.files.models import model_bytes
from hyperloom.hw import ram
from hyperloom.hw.classifier.batching import gather
from hyperloom.hw.classifier.buffer import Buffer, taught
from hyperloom.hw.classifier.encoder import Encoder, encoded_signature
from hyperloom.hw.classifier.layout import Layout, lay_out
from hyperloom.hw.classifier.learner import LEARNER_CYCLES, Learner, counter_images
from hyperloom.hw.classifier.memories import Memories, encoder_images, load_port
from hyperloom.hw.classifier.quantiser import QUANTISER_LATENCY, Quantiser
from hyperloom.hw.config import MAX_WIDTH, Config
from hyperloom.hw.flips import DEFAULT_LANES, require_lanes
from hyperloom.hw.item_memory import ItemMemory
from hyperloom.hw.ports import Field, Port
from hyperloom.hw.rows import row_images
from hyperloom.hw.search import search_latency
from hyperloom.hw.streams import count_beats, drive, fired, has_room, wire
from hyperloom.model import InputError, Outcome
from hyperloom.model.errors import require_range
from hyperloom.model.isa import MAX_MEMORY_BITS, Status
from hyperloom.model.learning.adaptation import COUNTER_BITS
from hyperloom.model.learning.classifier import MAX_CLASSES
from hyperloom.model.learning.encoders import DEFAULT_MAX_LENGTH, Projection
from hyperloom.model.learning.samples import MAX_TERMS

DEFAULT_CLOCK = 100e6
SPARE_CLASSES = 2
MAX_BATCH = 16
MAX_COUNTER_MEMORY = 208 * 18_432  # all the block RAM of the largest ECP5


@dataclass(frozen=True, kw_only=True)
class ClassifierConfig(Config):
    """Classifies samples with one trained model: quantiser, sample buffer, encoder, then a search of the classes.

    The stages overlap, and results leave in the order of their samples. A sample is searched for among the
    classes as they stand when its encoding begins to arrive, so wait for earlier results before rewriting one
    or setting faults.
    Reset abandons the samples under way, and leaves the classes and the encoder's memories as they are.
    """

    design = "classifier"

    model: golden.Classifier = field(repr=False)
    dim: int = field(init=False)
    items: int | None = None  # rows for classes; by default the model's, and two more for learning
    max_length: int | None = None
    batch: int | None = None  # samples that share each read of a projection's weights; by default 1
    learn_on_chip: bool = False
    blank: bool = False  # no memory has initial contents, as in an ASIC
    faults: bool = False  # an injector for reads of the classes
    all_sites: bool = False  # and for the counters, the query and the distances
    harden: bool = False
    lanes: int = DEFAULT_LANES  # of the injectors
    spram: bool = False  # the encoder's table or stored weights suit the iCE40 UltraPlus's SPRAM, which starts blank

    def __post_init__(self) -> None:
        object.__setattr__(self, "blank", self.blank or self.spram)
        object.__setattr__(self, "dim", self.model.dim)
        super().__post_init__()
        require_lanes(self.lanes, MAX_WIDTH)
        if self.items is not None:
            require_range("items", self.items, len(self.model.labels), 2 * MAX_CLASSES)
        if self.max_length is not None:
            if self.model.encoder.name != "ngram":
                raise InputError(f"max_length applies to the ngram encoder, not to {self.model.encoder.name}")
            require_range("max_length", self.max_length, self.model.encoder.n, MAX_TERMS)
        if self.batch is not None:
            require_range("batch", self.batch, 1, MAX_BATCH)
            if self.batch > 1 and (not isinstance(self.model.encoder, Projection) or self.all_sites):
                raise InputError("batches are for the projection and learned encoders, without all_sites")
        if self.layout.table_bits > MAX_MEMORY_BITS:
            raise InputError(f"the encoder's table is past the limit of {MAX_MEMORY_BITS:,} bits: use a smaller dim")
        if self.learn_on_chip and (bits := COUNTER_BITS * self.layout.items * self.dim) > MAX_COUNTER_MEMORY:
            raise InputError(
                f"the counters for learning on chip do not fit: {self.layout.items:,} classes of {self.dim:,} bits "
                f"need {bits:,} bits, and the limit is {MAX_COUNTER_MEMORY:,}; use a dim of at most "
                f"{MAX_COUNTER_MEMORY // (COUNTER_BITS * self.layout.items):,}"
            )

    @classmethod
    def for_rate(cls, model: golden.Classifier, rate: float, clock: float = DEFAULT_CLOCK, **options: Any) -> Self:
        """The narrowest design that takes `rate` samples a second at `clock` Hz. Texts count at their mean length."""
        if not (rate > 0 and clock > 0):
            raise InputError(f"the rate and the clock must be above 0, not {rate:g} and {clock:g}")
        configs = []
        for bits in range(3, MAX_WIDTH.bit_length()):
            configs.append(cls(model=model, width=1 << bits, **options))
            if configs[-1].rate(clock) >= rate:
                return configs[-1]
        best = max(configs, key=lambda config: config.rate(clock))
        raise InputError(
            f"{rate:,.0f} samples a second cannot be met at {clock / 1e6:g} MHz: the best is "
            f"{int(best.rate(clock)):,}, with width {best.width}; raise the clock or the batch, "
            "or train with a smaller dim"
        )

    def rate(self, clock: float = DEFAULT_CLOCK) -> float:
        return clock / self.layout.cycles()

    @cached_property
    def layout(self) -> Layout:
        items = self.items or len(self.model.labels) + SPARE_CLASSES * self.learn_on_chip
        return lay_out(
            self.model,
            self.width,
            items,
            self.max_length or DEFAULT_MAX_LENGTH,
            learns=self.learn_on_chip,
            faults=self.faults or self.all_sites,
            all_sites=self.all_sites,
            harden=self.harden,
            flip_lanes=self.lanes,
            spram=self.spram,
            batch=self.batch or 1,
        )

    @property
    def beat_bits(self) -> int:
        return self.layout.slice

    @property
    def options(self) -> dict[str, object]:
        return {name: value for name, value in super().options.items() if name not in ("model", "dim")}

    @property
    def arguments(self) -> str:
        return "MODEL" + super().arguments.removeprefix(self.design)

    @property
    def identity(self) -> str:
        return repr(self.layout) + ("" if self.blank else hashlib.sha256(model_bytes(self.model)).hexdigest())

    @cached_property
    def ports(self) -> tuple[Port, ...]:
        layout = self.layout
        memory = {port.name: port for port in layout.memory.ports}
        row, distance = layout.items.bit_length(), self.dim.bit_length()
        lesson = (
            Field("learn", 1, "1: learn from this sample instead of classifying it"),
            Field("label", row, "its class's row"),
        )
        result = (
            Field("row", row, "the nearest class; the lowest of equals"),
            Field("distance", distance, "its distance"),
            Field("margin", distance, "how much farther the runner-up is"),
            Field("outcome", 3, ", ".join(f"{code.value} {code.name}" for code in Outcome) + "; from 2, the rest is 0"),
        )
        return (
            Port("s_axis", self._framing, (self._values_field, *(lesson if layout.learns else ()))),
            memory["s_axis_write"],
            memory["s_axis_read"],
            *([] if layout.encoder == "precoded" else [load_port(layout)]),
            *([memory["s_axis_faults"]] if layout.faults else []),
            Port("m_axis", "One beat for each sample.", result),
            memory["m_axis_read"],
        )

    @property
    def _values_field(self) -> Field:
        layout = self.layout
        kind = (
            "byte"
            if layout.encoder in ("ngram", "precoded")
            else f"code from 0 to {layout.top}, in {layout.value_bits} bits"
        )
        if layout.scaling:
            kind = f"{'signed' if layout.scaling.signed else 'unsigned'} {layout.value_bits}-bit value"
        return Field(
            "values",
            layout.input_lanes * layout.value_bits,
            f"{layout.input_lanes} x {kind}, the first in the lowest bits",
        )

    @property
    def _framing(self) -> str:
        layout = self.layout
        row = f"{layout.features} values in {layout.row_beats} beats"
        framing = {
            "ngram": f"Texts of {layout.n} to {layout.window} bytes, with `tlast` on the final one.",
            "signal": f"A row of {row} for each time step. A window of {layout.window} rows begins every "
            f"{layout.hop}. `tlast` on a row's final beat ends the recording, and drops any unfinished window.",
        }.get(layout.encoder, f"Samples of {row}. Beats are counted, and `tlast` is ignored.")
        return framing + (" Hold `learn` and `label` through a sample, or a window's final row." * layout.learns)

    @property
    def cycles(self) -> dict[str, int]:
        layout = self.layout
        stages = layout.stage_cycles(layout.length)
        sample = f"text of {layout.length} bytes" if layout.is_text else "sample"
        waits = QUANTISER_LATENCY + layout.slice_latency + self.beats + search_latency(layout.memory) + layout.items + 8
        return {
            f"per {sample}": layout.cycles(),
            **{f"  its {stage} alone": cycles for stage, cycles in stages.items()},
            "latency, at most": sum(stages.values())
            + (layout.batch - 1) * stages.get("encoding", 0)
            + max(layout.window - layout.hop, 0) * layout.row_beats * (not layout.is_text)
            + waits
            + 2 * layout.spread
            + layout.queues_texts,
            "per class written": self.beats * (LEARNER_CYCLES if layout.learns else 1),
        }

    def component(self) -> wiring.Component:
        layout, classes = self.layout, self.model.classes
        images = {} if self.blank else encoder_images(layout, self.model) | row_images(layout.memory, classes)
        if layout.learns and not self.blank:
            images |= counter_images(layout.memory, classes)
        return Classifier(layout, images, self.signature)


class Classifier(wiring.Component):
    """Samples in on `s_axis` and results out on `m_axis`. The other ports are those of its memories."""

    def __init__(self, layout: Layout, images: ram.Images, signature: wiring.Signature) -> None:
        self._layout, self._images = layout, images
        super().__init__(signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, config = self._layout, self._layout.memory
        m.submodules.classes = classes = ItemMemory(config, self._images)
        wiring.connect(m, wiring.flipped(self.s_axis_read), classes.s_axis_read)
        wiring.connect(m, classes.m_axis_read, wiring.flipped(self.m_axis_read))
        encoded = self._precoded(m) if layout.encoder == "precoded" else self._encode(m, classes.settings)
        if layout.faults:
            wiring.connect(m, wiring.flipped(self.s_axis_faults), classes.s_axis_faults)

        # Outcomes wait in a queue, so that those that need no search keep their place among the results.
        outcome, query = Value.cast(encoded.p.ticket.outcome), classes.s_axis_query
        depth = 3 + -(-(search_latency(config) + config.banks) // config.cycles["per search of all rows"])
        m.submodules.outcomes = outcomes = SyncFIFO(width=len(outcome), depth=depth)
        _, last = count_beats(m, config, fired(encoded))
        offered = wire(m, encoded.valid & outcomes.w_rdy, "offered")
        taken = Mux(outcome == Outcome.CLASSIFIED, query.ready, 1)
        if layout.learns:
            m.submodules.learner = learner = Learner(config, self._images)
            wiring.connect(m, wiring.flipped(self.s_axis_write), learner.host)
            wiring.connect(m, learner.o, classes.s_axis_write)
            m.d.comb += [
                learner.sample.valid.eq(offered & (outcome == Outcome.LEARNED)),
                learner.sample.p.data.eq(encoded.p.data),
                learner.sample.p.row.eq(encoded.p.ticket.label),
            ]
            taken = Mux(outcome == Outcome.LEARNED, learner.sample.ready, taken)
        else:
            wiring.connect(m, wiring.flipped(self.s_axis_write), classes.s_axis_write)
        m.d.comb += [
            encoded.ready.eq(offered & taken),
            outcomes.w_en.eq(fired(encoded) & last),
            outcomes.w_data.eq(outcome),
            query.valid.eq(offered & (outcome == Outcome.CLASSIFIED)),
            query.p.data.eq(encoded.p.data),
            query.p.stop.eq(config.items),
            query.p.k.eq(2),
            query.p.radius.eq(config.dim),
        ]
        self._answer(m, outcomes, classes.m_axis_result)
        return m

    def _encode(self, m: Module, settings: Value) -> stream.Interface:
        layout, source = self._layout, self.s_axis
        memories = Memories(m, layout, self._images, self.s_axis_load)
        m.submodules.quantiser = quantiser = Quantiser(layout, memories)
        m.submodules.buffer = buffer = Buffer(layout)
        m.submodules.encoder = encoder = Encoder(layout, memories)
        lesson = Cat(source.p.learn, source.p.label) if layout.learns else Cat()
        m.d.comb += [
            quantiser.i.valid.eq(source.valid),
            quantiser.i.p.eq(Cat(source.p.values, source.p.last, lesson)),
            source.ready.eq(quantiser.i.ready),
            buffer.addresses.eq(encoder.addresses),
            encoder.words.eq(buffer.words),
            encoder.settings.eq(settings),
        ]
        wiring.connect(m, quantiser.o, buffer.i)
        gather(m, layout, buffer.o, encoder.i)
        return encoder.o

    def _precoded(self, m: Module) -> stream.Interface:
        layout, source, encoded = self._layout, self.s_axis, encoded_signature(self._layout).create()
        ticket = Cat()
        if layout.learns:
            ticket = Cat(taught(layout, source.p.learn, source.p.label), source.p.label)
        m.d.comb += source.ready.eq(drive(m, encoded, source.valid, data=source.p.values, ticket=ticket))
        return encoded

    def _answer(self, m: Module, outcomes: SyncFIFO, matches: stream.Interface) -> None:
        layout = self._layout
        found, row = Signal(), Signal.like(matches.p.row)
        nearest, second = (Signal(range(layout.dim + 1), init=layout.dim, name=name) for name in ("nearest", "second"))
        is_searched = wire(m, outcomes.r_data == Outcome.CLASSIFIED, "is_searched")
        is_match = wire(m, matches.p.status == Status.MATCH, "is_match")
        room = has_room(m, self.m_axis)
        answering = wire(m, outcomes.r_rdy & (~is_searched | (matches.valid & ~is_match)), "answering")
        m.d.comb += [matches.ready.eq(outcomes.r_rdy & is_searched & room), outcomes.r_en.eq(answering & room)]
        with m.If(fired(matches) & ~is_match):
            m.d.sync += [found.eq(0), row.eq(0), nearest.eq(layout.dim), second.eq(layout.dim)]
        with m.Elif(fired(matches) & found):
            m.d.sync += second.eq(matches.p.distance)
        with m.Elif(fired(matches)):
            m.d.sync += [found.eq(1), row.eq(matches.p.row), nearest.eq(matches.p.distance)]
        outcome = Mux(is_searched, ~found | (nearest > layout.radius), outcomes.r_data)
        distance = Mux(is_searched, nearest, 0)
        drive(
            m, self.m_axis, answering, row=row, distance=distance, margin=second - nearest, outcome=outcome, last=Cat(1)
        )
