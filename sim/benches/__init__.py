"""One bench for each design: random traffic, with the answers and the cycle budget that it must meet."""

import random
from collections.abc import Callable
from typing import Any

from hyperloom.hw import Config
from hyperloom.sim.benches import blocks, classifier, core, item_memory
from hyperloom.sim.traffic import Traffic

_BENCHES: dict[str, Callable[[Traffic, Any], None]] = {
    "bind": blocks.bind,
    "permute": blocks.permute,
    "bundle": blocks.bundle,
    "similarity": blocks.similarity,
    "item-generator": blocks.item_generator,
    "fault-injector": blocks.fault_injector,
    "item-memory": item_memory.item_memory,
    "core": core.core,
    "classifier": classifier.classifier,
}


def make_traffic(config: Config, rng: random.Random, *, after_cut: bool = False) -> Traffic:
    traffic = Traffic(config, rng, after_cut)
    _BENCHES[config.design](traffic, config)
    return traffic
