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
from hyperloom.model.vectors import MIN_DIM, Integers, Vectors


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


def vote_under(
    settings: Settings,
    encoder: Projection | Binding,
    counters: Vectors,
    samples: Samples,
    operations: Integers,
    copies: int,
) -> Vectors:
    return encoder.vote(settings.flip_counters(counters, operations, copies), samples)


def encode_under(
    settings: Settings, encoder: Encoder, samples: Samples, operations: Integers, counter_bits: int, copies: int
) -> Vectors:
    """The samples' vectors when bits flip in the counters."""
    if isinstance(encoder, Precoded) or not settings.strikes(Site.COUNTERS):
        return encoder.encode(samples)
    return vote_under(settings, encoder, encoder.counters(samples, counter_bits), samples, operations, copies)


def search_under(settings: Settings, model: Classifier, queries: Vectors, operations: Integers, copies: int) -> Answers:
    """The answers when bits flip in the queries, the classes or the distances. A distance past D matches nothing."""
    candidates = faulty_candidates(
        settings, queries, model.classes, np.arange(len(model.classes)), operations, copies=copies
    )
    return answers_from(rank(candidates, 2, model.dim), model.dim, model.radius)
