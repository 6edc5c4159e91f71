"""The operation by which a design's latency, throughput and energy are stated."""

from typing import NamedTuple

from hyperloom.hw import Config, CoreConfig, ItemMemoryConfig
from hyperloom.hw.search import search_latency


class Operation(NamedTuple):
    """One begins every `cycles`, if no port stalls. `latency` is in cycles too."""

    name: str
    cycles: int
    latency: int


def operation_of(config: Config) -> Operation:
    if isinstance(config, CoreConfig):
        cycles = config.search_cycles(config.items, config.top_k)
        return Operation("search of all rows", cycles, cycles)
    if isinstance(config, ItemMemoryConfig):
        cycles = config.cycles["per search of all rows"]
        name = "search of all rows" + f" for {config.queries} queries" * (config.queries > 1)
        return Operation(name, cycles, config.beats + cycles + search_latency(config) + config.top_k)
    (per, cycles), *others = config.cycles.items()
    latency = next(count for name, count in others if name.startswith("latency"))
    return Operation(per.removeprefix("per ").partition(",")[0], cycles, latency)
