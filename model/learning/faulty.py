"""A classifier's answers when bits flip. Its hardware, built with injectors, gives the same."""

from dataclasses import replace

import numpy as np

from hyperloom.model.faults import Settings, Site
from hyperloom.model.faulty_search import faulty_candidates
from hyperloom.model.learning.classifier import Answers, Classifier, answers_from
from hyperloom.model.learning.encoders import Binding, Encoder, Precoded, Projection, Weights
from hyperloom.model.learning.quantiser import WHOLE, Quantiser
from hyperloom.model.learning.samples import Samples
from hyperloom.model.ranking import rank
from hyperloom.model.vectors import MIN_DIM, Vectors


def sites_of(encoder: Encoder) -> frozenset[Site]:
    """Weights that are regenerated are not stored anywhere, and queries that come encoded need no counters."""
    if isinstance(encoder, Precoded):
        return frozenset(Site) - {Site.ITEMS, Site.COUNTERS}
    return frozenset(Site) - ({Site.ITEMS} if encoder.name == "projection" else set())


def with_flipped_items(settings: Settings, encoder: Encoder, operation: int) -> Encoder:
    """The encoder as its memories read in one operation. Stored weights are rows 0 on, and the table follows."""
    if isinstance(encoder, Precoded) or not settings.strikes(Site.ITEMS):
        return encoder

    def flipped(vectors: Vectors, first: int = 0) -> Vectors:
        return settings.flip(vectors, Site.ITEMS, operation, first + np.arange(len(vectors)))

    def if_stored(weights: Weights) -> Weights:
        return weights if weights.stored is None else Weights.holding(flipped(weights.stored))

    if isinstance(encoder, Projection):
        return replace(encoder, weights=if_stored(encoder.weights))
    keys = encoder.keys
    return replace(encoder, keys=keys and if_stored(keys), table=flipped(encoder.table, keys.count if keys else 0))


def taking_port_values(encoder: Encoder, samples: Samples) -> tuple[Encoder, Samples]:
    """The same samples as the whole numbers that the hardware is sent, and an encoder that takes those."""
    if isinstance(encoder, Precoded):
        return encoder, samples
    quantiser, sent = encoder.quantiser, replace(samples, rows=encoder.quantiser.inputs(samples.rows))
    if isinstance(quantiser, Quantiser) and not quantiser.input_bits:
        places, zeros = np.arange(quantiser.features), np.zeros(quantiser.features)
        quantiser = Quantiser(places, np.full_like(places, WHOLE), zeros + 1, zeros, zeros, quantiser.tops)
    return replace(encoder, quantiser=quantiser), sent  # type: ignore[arg-type]


def with_flipped_input(settings: Settings, encoder: Encoder, samples: Samples, first_row: int = 0) -> Samples:
    """Flip the results of `taking_port_values`. Each row of values is an operation."""
    if not settings.strikes(Site.INPUT):
        return samples
    rows, bits = np.ascontiguousarray(samples.rows), 8 * samples.rows.itemsize
    if isinstance(encoder, Projection | Binding) and not encoder.quantiser.input_bits:
        bits = encoder.quantiser.top.bit_length()
    unpacked = np.unpackbits(rows[..., None].view(np.uint8), axis=-1, count=bits, bitorder="little")
    count = rows.shape[1] * bits
    words = Vectors.from_bools(np.pad(unpacked.reshape(-1, count).view(bool), ((0, 0), (0, max(MIN_DIM - count, 0)))))
    flipped = settings.flip(words, Site.INPUT, first_row + np.arange(len(rows)), 0).to_bools()[:, :count]
    packed = np.packbits(flipped.reshape(unpacked.shape), axis=-1, bitorder="little")
    return replace(samples, rows=packed.view(rows.dtype)[..., 0])


class FaultyClassifier:
    """The twin of a design with injectors, whose counters have `counter_bits` in each of `copies`.

    It has `RtlClassifier`'s methods. `inject` restarts the count of operations at `first`, so that a long run can
    be taken in parts. The latest samples' `encoded` vectors, or their counters, are kept for the next settings.
    """

    def __init__(self, model: Classifier, counter_bits: int, copies: int, first: int = 0) -> None:
        self.model, self._counter_bits, self._copies, self._first = model, counter_bits, copies, first
        self.encoded: dict[tuple[Encoder, Samples], Vectors] = {}
        self._counters: dict[tuple[Encoder, Samples], Vectors] = {}
        self.inject(Settings())

    def inject(self, settings: Settings) -> None:
        self._settings, self._operation = settings, self._first

    def write_encoder(self, encoder: Encoder) -> None:
        self.model = replace(self.model, encoder=encoder)

    def write_classes(self, classes: Vectors) -> None:
        self.model = replace(self.model, classes=classes)

    def encode(self, samples: Samples) -> Vectors:
        encoder, operations = self.model.encoder, self._operation + np.arange(len(samples))
        self._operation += len(samples)
        key = encoder, samples
        if isinstance(encoder, Precoded) or not self._settings.strikes(Site.COUNTERS):
            if key not in self.encoded:
                self.encoded = {key: encoder.encode(samples)}
            return self.encoded[key]
        if key not in self._counters:
            self._counters = {key: encoder.counters(samples, self._counter_bits)}
        return encoder.vote(self._settings.flip_counters(self._counters[key], operations, self._copies), samples)

    def classify(self, samples: Samples) -> Answers:
        """Every sample must be long enough to encode. A distance that flips to more than D matches nothing."""
        model, operations = self.model, self._operation + np.arange(len(samples))
        rows, queries = np.arange(len(model.classes)), self.encode(samples)
        candidates = faulty_candidates(self._settings, queries, model.classes, rows, operations, copies=self._copies)
        return answers_from(rank(candidates, 2, model.dim), model.dim, model.radius)
