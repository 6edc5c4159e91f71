"""The sizes of a classifier's hardware: all that its logic depends on, with none of the model's contents."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyperloom.hw.compressor import totals_latency
from hyperloom.hw.config import MAX_WIDTH
from hyperloom.hw.flips import flip_cycles
from hyperloom.hw.item_memory import ItemMemoryConfig
from hyperloom.hw.mixing import MIX_LATENCY
from hyperloom.hw.rows import MAX_BANKS
from hyperloom.hw.search import search_flip_cycles
from hyperloom.model import Classifier
from hyperloom.model.faults import Settings, Site
from hyperloom.model.learning.encoders import Binding, Precoded, Projection
from hyperloom.model.learning.quantiser import Quantiser

LEVELS = 2  # of adders between registers
NARROWEST_SLICE = 8
LUTS_A_RAM_BIT = 0.012  # half of what a mid-sized FPGA has for each, as RAM is seldom all used


class Scaling(NamedTuple):
    """The on-chip quantiser: `(x * gain + offset) >> shift`. If `shared`, one gain and offset serve all features."""

    signed: bool
    gain_bits: int
    offset_bits: int
    shift: int
    shared: bool


class Generator(NamedTuple):
    seed: int
    tile: int


def fixed_point(quantiser: Quantiser) -> tuple[list[int], list[int], int]:
    """The gains and offsets as whole numbers, and the shift that makes them so."""
    gains, offsets = ([Fraction(value) for value in each.tolist()] for each in (quantiser.gain, quantiser.offset))
    scale = max(value.denominator for value in gains + offsets)
    return [int(gain * scale) for gain in gains], [int(offset * scale) for offset in offsets], scale.bit_length() - 1


@dataclass(frozen=True, kw_only=True)
class Layout:
    """In each cycle the encoder takes `lanes` features, or symbols of a text, through a `slice` of the dimensions.

    It runs over the buffered sample once for each slice, so it needs counters for only one slice. A `batch` of
    samples goes side by side.
    """

    encoder: str
    dim: int
    slice: int
    lanes: int = 1
    input_lanes: int = 1  # values in a beat of s_axis
    value_bits: int = 8  # of each
    features: int = 1
    top: int = 1  # the largest code
    n: int = 1
    window: int = 1  # rows in a sample; for text, the most
    hop: int = 1
    length: int = 1  # rows in a typical sample
    ties: str = "parity"
    scaling: Scaling | None = None
    generator: Generator | None = None
    items: int
    banks: int = 1
    radius: int
    learns: bool
    faults: bool
    all_sites: bool
    harden: bool
    flip_lanes: int
    spram: bool
    batch: int
    sum_bits: int = 1

    @property
    def is_text(self) -> bool:
        return self.encoder == "ngram"

    @property
    def is_projection(self) -> bool:
        return self.encoder in ("projection", "learned")

    @cached_property
    def memory(self) -> ItemMemoryConfig:
        """The class memory. Its `width` and `beats` are those of every vector in the design."""
        faults = {name: getattr(self, name) for name in ("faults", "all_sites", "harden")}
        faults["lanes"] = min(self.flip_lanes, self.slice)
        return ItemMemoryConfig(dim=self.dim, width=self.slice, items=self.items, banks=self.banks, top_k=2, **faults)

    @property
    def code_bits(self) -> int:
        return self.top.bit_length()

    @property
    def groups(self) -> int:
        """Of `lanes` features, in a row."""
        return -(-self.features // self.lanes)

    @property
    def row_beats(self) -> int:
        return -(-self.features // self.input_lanes)

    def steps(self, length: int) -> int:
        """The words of a buffered sample, which are also its cycles for each slice."""
        return -(-length // self.lanes) if self.is_text else self.groups * self.window

    @property
    def largest_term(self) -> int:
        return self.top if self.is_projection else 1

    @property
    def terms(self) -> int:
        """In each sum; for text, the most."""
        return self.features * max(self.window - self.n + 1, 1)

    @property
    def heights(self) -> tuple[int, ...]:
        """Of the columns that are added up in each cycle."""
        columns = (self.lanes * self.largest_term).bit_length()
        return tuple(self.lanes * (bit < self.largest_term.bit_length()) for bit in range(columns))

    @property
    def spread(self) -> int:
        """A batch's encoder fills much of a chip, so its control takes a cycle more to cross it."""
        return int(self.batch > 1)

    @property
    def fetch_latency(self) -> int:
        """Two cycles for each memory in a row: the sample buffer, then any table."""
        return max(self.spread + (2 if self.is_projection else 4), MIX_LATENCY if self.generator else 0)

    @cached_property
    def slice_latency(self) -> int:
        """From a slice's last step until its place in the queue is free again."""
        return self.fetch_latency + (not self.is_projection) + totals_latency(self.heights, LEVELS) + 5

    @property
    def places(self) -> int:
        """Slices that may be under way or waiting, for one to follow another without a gap."""
        if self.all_sites:
            return 1  # the sums must wait for the injector
        waiting = (2 * self.memory.beats + 1) * self.spread  # for the vectors before them in their batch
        # A buffered queue of two cannot be written in consecutive cycles.
        return max(3, 1 + -(-self.slice_latency // self.steps(self.length))) + waiting

    def stage_cycles(self, length: int) -> dict[str, int]:
        """What each stage takes for a sample of `length` rows. They overlap, so the slowest sets the rate."""
        search = self.memory.cycles["per search of all rows"]
        if self.encoder == "precoded":
            return {"search": search}
        steps, rows = self.steps(length), length if self.is_text else self.hop
        encoding = max(steps, -(-(steps + self.slice_latency) // self.places)) * self.memory.beats
        return {"input": rows * self.row_beats + 1, "encoding": -(-encoding // self.batch), "search": search}

    def cycles(self, length: int | None = None) -> int:
        return max(self.stage_cycles(length or self.length).values())

    @property
    def short_length(self) -> int:
        """Texts vary, so a shape must suit short ones too."""
        return -(-self.length // 2) if self.is_text else self.length

    @property
    def queues_texts(self) -> bool:
        """If texts are encoded about as fast as they arrive, a short one would otherwise wait behind a long one."""
        return self.is_text and self.lanes >= self.memory.beats

    def flip_cycles(self, settings: Settings) -> int:
        """The most that these settings add to a sample."""
        memory = self.memory
        planes = flip_cycles(self.sum_bits * memory.copies * self.slice, memory.lanes) * settings.strikes(Site.COUNTERS)
        return memory.groups * search_flip_cycles(memory, settings) + memory.beats * settings.layers * planes

    @property
    def table_bits(self) -> int:
        """Each lane has its own copy of the table."""
        return 0 if self.is_projection else self.lanes * (self.top + 1) * self.memory.beats * (self.slice + self.n - 1)

    @property
    def _area(self) -> float:
        """Roughly, in LUTs: enough to choose between shapes."""
        generated = 7 * max(self.lanes, self.generator.tile) if self.generator else 0
        adders = 3 * self.lanes * self.largest_term.bit_length() + 3 * self.sum_bits
        each_dimension = self.batch * adders + generated + 5 * self.banks
        return 500 + self.slice * each_dimension + 2 * self.lanes * self.code_bits + LUTS_A_RAM_BIT * self.table_bits


def lay_out(model: Classifier, width: int, items: int, max_length: int, **features: int) -> Layout:
    """The shape of `width` bits a cycle that gives the most samples for its area."""
    encoder, radius = model.encoder, model.dim if model.radius is None else model.radius
    base = Layout(encoder=encoder.name, dim=model.dim, slice=width, items=items, radius=radius, **features)  # type: ignore[arg-type]
    if isinstance(encoder, Precoded):
        return _balanced(replace(base, features=-(-model.dim // 8), input_lanes=width // 8))
    base = replace(_with_encoder(base, encoder), sum_bits=encoder.counter_bits(max_length))
    if base.is_text:
        base = replace(base, window=max_length, length=min(model.length, max_length))
    widest = min(width, MAX_WIDTH // (base.generator.tile if base.generator else 1))
    slices = [bits for bits in _powers_of_two(widest) if bits >= NARROWEST_SLICE]
    shapes = [_balanced(replace(base, slice=bits, lanes=width // bits)) for bits in slices]
    return min(shapes, key=lambda shape: (shape.cycles() + shape.cycles(shape.short_length)) * shape._area)


def _with_encoder(base: Layout, encoder: Projection | Binding) -> Layout:
    quantiser, weights = encoder.quantiser, encoder.weights if isinstance(encoder, Projection) else encoder.keys
    scaling = None
    if isinstance(quantiser, Quantiser) and quantiser.input_bits:
        gains, offsets, shift = fixed_point(quantiser)
        sizes = max(max(gains).bit_length(), 1), max(map(abs, offsets)).bit_length() + 1
        scaling = Scaling(quantiser.signed, *sizes, shift, shared=len(set(zip(gains, offsets, strict=True))) == 1)
    return replace(
        base,
        value_bits=quantiser.input_bits or 8 * np.min_scalar_type(quantiser.top).itemsize,
        features=quantiser.features,
        top=quantiser.top,
        n=encoder.n,
        window=encoder.window,
        hop=encoder.hop,
        length=encoder.window,
        ties=encoder.ties if isinstance(encoder, Binding) else base.ties,
        scaling=scaling,
        generator=Generator(weights.seed, weights.tile) if weights and weights.stored is None else None,
    )


def _balanced(layout: Layout) -> Layout:
    """With the fewest input lanes and banks that do not slow it down, even on a short text."""
    is_serial = layout.is_text or layout.encoder == "precoded"
    lanes = [layout.input_lanes] if is_serial else _powers_of_two(layout.lanes)
    banks = _powers_of_two(min(MAX_BANKS, 2 * layout.items - 1, 4 * MAX_WIDTH // layout.slice))
    if layout.encoder == "precoded":
        banks = [1]
    fastest = replace(layout, input_lanes=lanes[-1], banks=banks[-1])
    length = layout.short_length
    best = fastest.cycles(length)
    return replace(
        layout,
        input_lanes=next(count for count in lanes if replace(fastest, input_lanes=count).cycles(length) == best),
        banks=next(count for count in banks if replace(fastest, banks=count).cycles(length) == best),
    )


def _powers_of_two(most: int) -> list[int]:
    return [1 << bits for bits in range(most.bit_length())]
