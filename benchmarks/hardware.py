"""Throughput per LUT of the blocks on ECP5. With `sizes`, their resources on other families.

Usage: hardware.py scores|sizes [DESIGN]... [--width W]... [--seeds N]
"""

import argparse
import sys
from dataclasses import fields
from functools import partial

from amaranth.sim import Simulator, SimulatorContext

from hyperloom.boards.report import report, synthesise
from hyperloom.hw import BundleConfig, Config, ItemMemoryConfig, SimilarityConfig

Beats = list[dict[str, int]]
OPERATIONS, WARM_UP = 12, 3
HEADLINE_WIDTH = 256
CONFIGS: tuple[Config, ...] = (
    *(SimilarityConfig(width=width) for width in (64, 256, 1024)),
    ItemMemoryConfig(width=64, items=32, top_k=1, banks=8, queries=4),
    ItemMemoryConfig(width=256, items=32, top_k=1, banks=4, queries=4),
    ItemMemoryConfig(dim=32_768, width=1024, items=32, top_k=1, banks=2, queries=3),
    *(BundleConfig(width=width, inputs=255, vectors=16) for width in (64, 256)),
)


def spelling(config: Config) -> str:
    """The design's arguments, without those that are at their defaults."""
    changed = (
        each.name for each in fields(config) if each.name == "width" or config.options[each.name] != each.default
    )
    return " ".join([config.design, *(f"--{name.replace('_', '-')} {config.options[name]}" for name in changed)])


def vector(config: Config, **header: int) -> Beats:
    """Its bits are zeros, as no block's timing depends on them."""
    return [header | {"last": beat == config.beats - 1} for beat in range(config.beats)]


def traffic(config: Config) -> tuple[dict[str, Beats], str, int]:
    """The inputs, the port on which each operation ends, and how many vectors or pairs it passes over."""
    if isinstance(config, ItemMemoryConfig):
        writes = [beat for row in range(config.items) for beat in vector(config, row=row)]
        queries = vector(config, stop=config.items, k=1, radius=config.dim) * OPERATIONS
        return {"s_axis_write": writes, "s_axis_query": queries}, "m_axis_result", config.items * config.queries
    if isinstance(config, BundleConfig):
        groups = -(-config.inputs // config.vectors)
        return {"s_axis": vector(config) * groups * OPERATIONS}, "m_axis", config.inputs
    return {name: vector(config) * OPERATIONS for name in ("s_axis_a", "s_axis_b")}, "m_axis", 1


def bits_a_cycle(config: Config) -> float:
    """Sustained, in Amaranth's simulator: the widest designs would take far longer to compile than to run."""
    design, (inputs, output, vectors), ends = config.component(), traffic(config), []

    async def send(names: list[str], context: SimulatorContext) -> None:
        for name in names:
            port = getattr(design, name)
            for beat in inputs[name]:
                context.set(port.p, beat)
                context.set(port.valid, 1)
                await context.tick().until(port.ready)
            context.set(port.valid, 0)

    async def receive(context: SimulatorContext) -> None:
        port, cycles = getattr(design, output), 0
        context.set(port.ready, 1)
        while len(ends) < OPERATIONS:
            *_, is_end = await context.tick().sample(port.valid & port.p.last)
            cycles += 1
            ends.extend([cycles] * is_end)

    sys.setrecursionlimit(10_000)  # Python compiles a wide concatenation as one deep expression
    simulator = Simulator(design)
    simulator.add_clock(1e-8)
    simulator.add_testbench(receive)
    # A memory is filled before it is searched, and any other block takes its inputs together.
    for names in [list(inputs)] if isinstance(config, ItemMemoryConfig) else ([name] for name in inputs):
        simulator.add_testbench(partial(send, names))
    simulator.run()
    return vectors * config.beats * config.width * (OPERATIONS - WARM_UP) / (ends[-1] - ends[WARM_UP - 1])


def print_scores(configs: list[Config], seeds: int) -> None:
    print("| Design | Bits a cycle | LUTs | Flip-flops | Block RAMs | Seeds | MHz | Score |\n" + "|---" * 8 + "|")
    for config in configs:
        bits, result = bits_a_cycle(config), report(config, "ecp5", seeds=range(1, seeds + 1))
        used, mhz = result.resources, result.fmax_mhz or 0
        score = bits * mhz / max(used.luts, used.ffs)
        size = f"{used.luts:,} | {used.ffs:,} | {used.brams}"
        print(f"| `{spelling(config)}` | {bits:,.0f} | {size} | {seeds} | {mhz:.0f} | {score:.1f} |", flush=True)


def print_sizes(configs: list[Config]) -> None:
    print("| Block and family | LUTs | Flip-flops | Block RAMs |\n" + "|---" * 4 + "|")
    for config in configs:
        for family in ("ice40", "xilinx"):
            used = synthesise(config, family)
            print(f"| `{config.design}`, {family} | {used.luts:,} | {used.ffs:,} | {used.brams} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["scores", "sizes"])
    parser.add_argument("designs", nargs="*", metavar="DESIGN")
    parser.add_argument("--width", type=int, action="append", dest="widths")
    parser.add_argument("--seeds", type=int, default=3, help="placements whose median counts (default 3)")
    args = parser.parse_args()
    chosen = [each for each in CONFIGS if each.design in (args.designs or [each.design])]
    chosen = [each for each in chosen if each.width in (args.widths or [each.width])]
    if not chosen:
        parser.error("the table has no such row: it has " + "; ".join(map(spelling, CONFIGS)))
    if args.table == "scores":
        print_scores(chosen, args.seeds)
    else:
        print_sizes([each for each in chosen if each.width == HEADLINE_WIDTH])
