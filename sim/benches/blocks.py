"""Benches of the blocks that keep no state from one result to the next."""

import random
from collections.abc import Sequence

import numpy as np

from hyperloom import model
from hyperloom.hw import (
    BindConfig,
    BundleConfig,
    FaultInjectorConfig,
    ItemGeneratorConfig,
    PermuteConfig,
    SimilarityConfig,
)
from hyperloom.hw.rows import RowsConfig
from hyperloom.model.faults import INDEX_BITS, LASTING, Settings, Site
from hyperloom.model.mixing import MAX_U32, derive_keys, random_halves
from hyperloom.sim.traffic import Traffic

LONGEST_BUNDLE = 16_000  # beats that a bench spends on filling the counters


def bind(traffic: Traffic, config: BindConfig) -> None:
    for _ in traffic.repeats(config.beats):
        a, b = traffic.some_vector(), traffic.some_vector()
        traffic.vector("s_axis_a", data=a)
        traffic.vector("s_axis_b", data=b)
        traffic.vector("m_axis", data=model.bind(a, b))
        traffic.budget += config.cycles["per pair"]
    traffic.budget += config.cycles["latency"]


def permute(traffic: Traffic, config: PermuteConfig) -> None:
    for _ in traffic.repeats(config.beats):
        vector = traffic.some_vector()
        traffic.vector("s_axis", data=vector)
        traffic.vector("m_axis", data=model.permute(vector, config.shift))
        traffic.budget += config.cycles["per vector"]
    traffic.budget += config.cycles["latency"]


def similarity(traffic: Traffic, config: SimilarityConfig) -> None:
    for pair in traffic.repeats(config.beats):
        a = traffic.some_vector()
        b = (~a, a)[pair] if pair < 2 else traffic.some_vector()
        traffic.vector("s_axis_a", data=a)
        traffic.vector("s_axis_b", data=b)
        traffic.beat("m_axis", distance=int(model.hamming(a, b)))
        traffic.budget += config.cycles["per pair"]
    traffic.budget += config.cycles["latency"] - (config.beats - 1)


def bundle(traffic: Traffic, config: BundleConfig) -> None:
    rng, limit = traffic.rng, config.max_inputs
    if config.inputs:
        sizes = [config.inputs for _ in traffic.repeats(config.inputs * config.beats, least=2)]
    else:
        sizes = [2, 1, *(rng.randint(1, min(limit, 8 + 2 * config.vectors)) for _ in traffic.repeats(4 * config.beats))]
        for size in (limit + 1, limit, limit + 2 + config.vectors):
            if (sum(sizes) + size) * config.beats <= LONGEST_BUNDLE * config.vectors:
                sizes.insert(rng.randrange(len(sizes)), size)
    for size in sizes:
        # Drawing from few vectors drives counters to both ends of their range.
        pool = [traffic.some_vector() for _ in range(rng.choice([2, size]))]
        inputs = [rng.choice(pool) for _ in range(size)] if size > 4 else [traffic.some_vector() for _ in range(size)]
        for start in range(0, size, config.vectors):
            group = inputs[start:][: config.vectors]
            absent, final = config.vectors - len(group), start + config.vectors >= size
            header = {} if config.inputs else {"user": int(final)}
            if header and config.vectors > 1:
                header["absent"] = absent if final else rng.randrange(config.vectors)
            group += [traffic.some_vector() for _ in range(absent)]
            traffic.vector(
                "s_axis", header, **{f.name: each for f, each in zip(config.input_fields, group, strict=True)}
            )
            traffic.budget += config.cycles["per group of inputs"]
        result: dict[str, model.Vectors | int] = {"data": model.bundle(inputs[:limit], ties=config.ties)}
        if config.ternary:
            result["nonzero"] = model.ternary_bundle(inputs[:limit]).nonzero
        if not config.inputs:
            result["user"] = size > limit
        traffic.vector("m_axis", None, **result)
    traffic.budget += config.cycles["latency, from the final input"]


def item_generator(traffic: Traffic, config: ItemGeneratorConfig) -> None:
    for place in traffic.repeats(config.beats):
        index = (0, 2**32 - 1)[place] if place < 2 else traffic.rng.getrandbits(traffic.rng.randint(1, 32))
        traffic.beat("s_axis", index=index)
        traffic.vector("m_axis", data=model.indexed(index, dim=config.dim, seed=config.seed))
        traffic.budget += config.cycles["per item"]
    traffic.budget += config.cycles["latency"]


def some_ber(rng: random.Random) -> float:
    return rng.choice([0.5, 0.2, 1e-6, 10 ** rng.uniform(-4, -0.4)])


def on_edge(rng: random.Random, seed: int, domain: int, operation: int, row: int = 0) -> int:
    """A threshold that the draw of bit 0 or bit 1 only just meets or only just misses, so that every bit counts."""
    keys = derive_keys(seed, np.array([operation], np.uint32))
    draws = random_halves(keys, domain, np.array([row], np.uint32), 1)[0].tolist()
    return min(rng.choice(draws) + rng.randint(0, 1), MAX_U32)


def some_settings(rng: random.Random, ber: float, sites: Sequence[Site], operation: int = 0) -> Settings:
    """Any fault model: transient, persistent or both; even or lopsided; independent, in bursts or in columns.

    Or else thresholds on edge in `operation`, with all even bits sharing one draw and all odd bits another.
    """
    if ber and sites and rng.random() < 0.4:
        seed, site = rng.getrandbits(32), rng.choice(sites)
        is_fresh, is_lasting = rng.choice([(True, False), (False, True), (True, True)])
        fresh = [on_edge(rng, seed, site, operation) * is_fresh for _ in range(2)]
        lasting = [on_edge(rng, seed, site | LASTING, 0) * is_lasting for _ in range(2)]
        shared = {"shared_bits": (1 << INDEX_BITS) - 2, "shared_rows": 1, "sites": 1 << site}
        return Settings(seed, *fresh, *lasting)._replace(**shared)
    burst = rng.choice([1, 1, 2, 8])
    return model.Faults(
        ber=ber,
        seed=rng.getrandbits(32),
        persistent=rng.choice([0, 1, rng.random()]),
        rising=rng.choice([0.5, 0, 1, rng.random()]),
        burst=burst,
        columns=rng.choice([None, None, burst << rng.randint(1, 4)]),
    ).settings(sites)


def some_sites(rng: random.Random, config: RowsConfig) -> list[Site]:
    """Of those that have an injector."""
    others = [Site.ITEMS, Site.QUERY, Site.COUNTERS, Site.DISTANCE] * config.all_sites
    return [site for site in (Site.MEMORY, *others) if not others or rng.random() < 0.7]


def fault_injector(traffic: Traffic, config: FaultInjectorConfig) -> None:
    settings, slow = (
        config.initial_faults.settings(),
        config.cycles["per vector, for each of transient and persistent flips"],
    )
    for ber in (None, 0.2, 0.0, *(some_ber(traffic.rng) for _ in traffic.repeats(2 * slow, least=2))):
        if ber is not None:
            settings = some_settings(traffic.rng, ber, [Site.INPUT])
            traffic.in_turn("s_axis_faults")
            traffic.beat("s_axis_faults", **settings._asdict())
            traffic.budget += 1
        for operation in range(2) if ber != 0.2 else traffic.repeats(2 * slow, least=2):  # for the count's sake
            vector = traffic.some_vector()
            traffic.in_turn("s_axis")
            traffic.vector("s_axis", data=vector)
            traffic.vector("m_axis", data=settings.flip(vector, Site.INPUT, operation, 0))
            traffic.budget += settings.layers * slow or config.cycles["per vector, at rate 0"]
    traffic.budget += config.cycles["latency, at rate 0"]
