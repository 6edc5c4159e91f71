"""The encoder's memories: their shapes, their contents for a model, and the port that loads them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream

from hyperloom.hw import ram
from hyperloom.hw.classifier.layout import Layout, fixed_point
from hyperloom.hw.ports import Field, Port
from hyperloom.hw.rows import by_beat
from hyperloom.model import Classifier
from hyperloom.model.learning.encoders import Precoded, Projection
from hyperloom.model.learning.quantiser import Quantiser

MOST_READERS = 8  # of one memory: Yosys runs out of memory as it tries every way to map 16
CHUNK = 32
LARGE = (
    "table",
    "weights",
)  # the first of these that an encoder has is the one for SPRAM; both are read in every cycle


class Shape(NamedTuple):
    width: int
    depth: int

    @property
    def chunks(self) -> int:
        return -(-self.width // CHUNK)


def shapes(layout: Layout) -> dict[str, Shape]:
    """In the order of their numbers on the load port."""
    found, slices = {}, layout.memory.beats
    if layout.encoder == "precoded":
        return {}
    if layout.is_text:
        found["alphabet"] = Shape(layout.code_bits, 256)
    if scaling := layout.scaling:
        pair = scaling.gain_bits + scaling.offset_bits
        found["scaling"] = Shape(pair, 1) if scaling.shared else Shape(layout.input_lanes * pair, layout.row_beats)
    if not layout.is_text and not layout.generator:
        found["weights"] = Shape(layout.lanes * layout.slice, slices * layout.groups)
    if layout.is_projection:
        found["thresholds"] = Shape(layout.slice * layout.sum_bits, slices)
    else:
        found["table"] = Shape(layout.slice + layout.n - 1, slices * (layout.top + 1))
    return found


def encoder_images(layout: Layout, model: Classifier) -> dict[str, list[int]]:
    encoder, config, wanted, images = model.encoder, layout.memory, shapes(layout), {}
    if isinstance(encoder, Precoded):
        return {}
    quantiser = encoder.quantiser
    if not isinstance(quantiser, Quantiser):
        images["alphabet"] = quantiser.codes(np.arange(256)).tolist()
    elif scaling := layout.scaling:
        gains, offsets, _ = fixed_point(quantiser)
        pairs = [
            offset % (1 << scaling.offset_bits) << scaling.gain_bits | gain
            for gain, offset in zip(gains, offsets, strict=True)
        ]
        lanes = 1 if scaling.shared else layout.input_lanes
        images["scaling"] = _packed(pairs, scaling.gain_bits + scaling.offset_bits, lanes)[: wanted["scaling"].depth]
    weights = encoder.weights if isinstance(encoder, Projection) else encoder.keys
    if weights and "weights" in wanted:
        bits = by_beat(config, weights.vectors.to_bools(), layout.groups * layout.lanes)
        images["weights"] = ram.words_of(bits.reshape(-1, wanted["weights"].width))
    if isinstance(encoder, Projection):
        images["thresholds"] = _packed(encoder.thresholds.tolist(), layout.sum_bits, layout.slice)
    else:
        # A slice of an n-gram also needs the n - 1 bits below it, which wrap round at D.
        places = np.arange(config.beats)[:, None] * layout.slice + np.arange(1 - layout.n, layout.slice)
        images["table"] = ram.words_of(encoder.table.to_bools()[:, places % layout.dim].swapaxes(0, 1))
    return images


def _packed(values: list[int], bits: int, lanes: int) -> list[int]:
    words = (values[start : start + lanes] for start in range(0, len(values), lanes))
    return [sum(value << lane * bits for lane, value in enumerate(word)) for word in words]


def load_port(layout: Layout) -> Port:
    memories = shapes(layout)
    listed = "; ".join(
        f"{number}: {name}, {depth} x {width} bits" for number, (name, (width, depth)) in enumerate(memories.items())
    )
    return Port(
        "s_axis_load",
        "Rewrites a word of the encoder's memories, lowest chunk first, with `tlast` on the final chunk. "
        "Use it only while no sample is under way, or tie `tvalid` low.",
        (
            Field("chunk", CHUNK, "the next 32 bits of the word"),
            Field(
                "address", max(depth for _, depth in memories.values()).bit_length(), "which word; read with `tlast`"
            ),
            Field("memory", 2, listed),
        ),
    )


def load_beats(layout: Layout, images: ram.Images) -> Iterator[dict[str, int]]:
    """The fields of the beats that load these images."""
    for number, (name, shape) in enumerate(shapes(layout).items()):
        for address, word in enumerate(images.get(name, ())):
            for chunk in range(shape.chunks):
                bits = word >> CHUNK * chunk & ((1 << CHUNK) - 1)
                yield {"chunk": bits, "address": address, "memory": number, "last": chunk == shape.chunks - 1}


class Memories:
    """Builds each memory where it is read, with a write port that follows the load port."""

    def __init__(self, m: Module, layout: Layout, images: ram.Images, port: stream.Interface) -> None:
        self._shapes, self._images, self._port = shapes(layout), images, port
        self._in_spram = next((name for name in LARGE if layout.spram and name in self._shapes), None)
        earlier = Signal(CHUNK * (max(shape.chunks for shape in self._shapes.values()) - 1), reset_less=True)
        self._chunks = Cat(earlier, port.p.chunk)
        m.d.comb += port.ready.eq(1)
        with m.If(port.valid):
            m.d.sync += earlier.eq(self._chunks[CHUNK:])

    def read(self, m: Module, name: str, addresses: list[Value], enable: Value | int = 1) -> list[Value]:
        """The word at each address, a cycle later."""
        shape, beat = self._shapes[name], self._port.p
        chosen = (beat.memory == list(self._shapes).index(name)) & (beat.address < shape.depth)
        word, writing = self._chunks[-CHUNK * shape.chunks :][: shape.width], self._port.valid & beat.last & chosen
        if name == self._in_spram:
            return [
                ram.single_port(m, f"{name}{copy}", shape.depth, Mux(writing, beat.address, address), word, writing)
                for copy, address in enumerate(addresses)
            ]
        words = []
        for start in range(0, len(addresses), MOST_READERS):
            copy = f"{name}{start or ''}"
            block = ram.memory(m, copy, *shape, {copy: self._images.get(name, [])})
            ram.write(m, block, beat.address, word, writing)
            words += [ram.read(m, block, address, enable) for address in addresses[start:][:MOST_READERS]]
        return words
