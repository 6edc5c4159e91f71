"""Random models that need the same hardware as a trained one, for when only its shape is known."""

from typing import NamedTuple, Self

import numpy as np

from hyperloom.hw.classifier.layout import Generator, Layout, Scaling
from hyperloom.model import Classifier, Vectors
from hyperloom.model.learning.encoders import Binding, Encoder, Precoded, Projection, Weights
from hyperloom.model.learning.quantiser import GAIN_BITS, WHOLE, Alphabet, Quantiser
from hyperloom.model.learning.samples import Samples


class ModelShape(NamedTuple):
    """What a classifier's layout takes from its model. The fields are `Layout`'s."""

    encoder: str
    dim: int
    features: int
    top: int
    n: int
    window: int
    hop: int
    length: int
    ties: str
    radius: int
    value_bits: int
    scaling: Scaling | None
    generator: Generator | None

    @classmethod
    def of(cls, layout: Layout) -> Self:
        return cls(*(getattr(layout, name) for name in cls._fields))


def stand_in(shape: ModelShape, classes: int, seed: int = 0) -> Classifier:
    rng = np.random.default_rng(seed)

    def vectors(count: int) -> Vectors:
        return Vectors.from_bytes(rng.integers(256, size=(count, -(-shape.dim // 8)), dtype=np.uint8), shape.dim)

    encoder: Encoder
    if shape.encoder == "precoded":
        encoder = Precoded(shape.dim)
    elif shape.encoder == "ngram":
        alphabet = Alphabet(rng.permutation(256)[: shape.top].astype(np.uint8))
        encoder = Binding(alphabet, vectors(shape.top + 1), n=shape.n, ties=shape.ties)
    else:
        quantiser = _quantiser(shape, rng)
        if shape.generator:
            weights = Weights(shape.features, shape.dim, None, *shape.generator)
        else:
            weights = Weights.holding(vectors(shape.features))
        if shape.encoder in ("projection", "learned"):
            middle = rng.binomial(shape.features * shape.top, 0.5, shape.dim)
            encoder = Projection(quantiser, weights, middle)
        else:
            table = vectors(shape.top + 1)
            encoder = Binding(quantiser, table, weights, shape.n, shape.window, shape.hop, shape.ties)
    radius = min(shape.radius, shape.dim)
    return Classifier(encoder, vectors(classes), np.arange(classes), radius=radius, length=shape.length)


def random_samples(model: Classifier, count: int, seed: int = 0) -> Samples:
    """Samples that use all of the model's codes."""
    rng, encoder = np.random.default_rng(seed), model.encoder
    if isinstance(encoder, Precoded):
        return encoder.samples(rng.integers(2, size=(count, model.dim), dtype=bool))
    quantiser = encoder.quantiser
    if isinstance(quantiser, Alphabet):
        return Samples.from_texts(list(rng.choice(quantiser.symbols, (count, model.length))))
    codes = rng.uniform(0, quantiser.top + 1, (count * encoder.window, quantiser.features))
    rows = (codes - quantiser.offset) / np.where(quantiser.gain, quantiser.gain, 1)
    return Samples(rows, encoder.window * np.arange(count), np.full(count, encoder.window))


def _quantiser(shape: ModelShape, rng: np.random.Generator) -> Quantiser:
    count, scaling = shape.features, shape.scaling
    gain, offset = np.ones(count), np.zeros(count)
    if scaling:
        # The first feature has the widest gain and offset, and an odd gain fixes the shift.
        digits = min(scaling.gain_bits, GAIN_BITS)
        gain[:] = ((1 << digits) - 1) * 2.0 ** (scaling.gain_bits - digits)
        offset[:] = -((1 << scaling.offset_bits) >> 2)
        if not scaling.shared:
            gain[1:] = rng.integers(1 << digits >> 2, 1 << digits >> 1, count - 1) | (digits > 1)
            offset[1:] = 0
        gain, offset = (np.ldexp(each, -scaling.shift) for each in (gain, offset))
    port = (shape.value_bits, scaling.signed) if scaling else (0, False)
    tops = np.full(count, shape.top)
    return Quantiser(np.arange(count), np.full(count, WHOLE), gain, offset, np.zeros(count), tops, *port)
