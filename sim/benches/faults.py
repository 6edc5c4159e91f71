"""Random settings for the fault injectors, which every bench of a design with one shares."""

import random
from collections.abc import Sequence

import numpy as np

from hyperloom import model
from hyperloom.hw.rows import RowsConfig
from hyperloom.model.faults import INDEX_BITS, LASTING, Settings, Site
from hyperloom.model.mixing import MAX_U32, derive_keys, random_halves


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
