"""Benches of the blocks that keep no state from one result to the next."""

from hyperloom import model
from hyperloom.hw import (
    BindConfig,
    BundleConfig,
    FaultInjectorConfig,
    ItemGeneratorConfig,
    PermuteConfig,
    SimilarityConfig,
)
from hyperloom.model.faults import Site
from hyperloom.sim.benches.faults import some_ber, some_settings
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
