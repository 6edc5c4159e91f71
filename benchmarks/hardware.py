"""Throughput per LUT of the blocks on ECP5. With `sizes`, their resources on other families.

Usage: hardware.py scores|sizes [DESIGN]... [--width W]... [--seeds N]
"""

import argparse
from dataclasses import fields

import numpy as np

from hyperloom.boards.report import report, synthesise
from hyperloom.hw import BundleConfig, Config, ItemMemoryConfig, SimilarityConfig
from hyperloom.model import random
from hyperloom.sim.beats import Beats, beats_of, vector_beats
from hyperloom.sim.compiled import CompiledDesign

HEADLINE_WIDTH = 256
CONFIGS: tuple[Config, ...] = (
    *(SimilarityConfig(width=width) for width in (64, 256, 1024)),
    *(ItemMemoryConfig(width=width, items=32, top_k=1, banks=4, queries=4) for width in (64, 256)),
    *(BundleConfig(width=width, vectors=16) for width in (64, 256)),
)


def spelling(config: Config) -> str:
    """The design's arguments, without those that are at their defaults."""
    changed = (
        each.name for each in fields(config) if each.name == "width" or config.options[each.name] != each.default
    )
    return " ".join([config.design, *(f"--{name.replace('_', '-')} {config.options[name]}" for name in changed)])


def operation(config: Config, design: CompiledDesign) -> tuple[dict[str, Beats], str, int]:
    """The inputs of one operation, the port on which it ends, and how many vectors or pairs it passes over."""
    ports, vector = design.ports, random(1, dim=config.dim)
    if isinstance(config, ItemMemoryConfig):
        rows, port = random(config.items, dim=config.dim), ports["s_axis_write"]
        design.exchange({port.name: vector_beats(config, port, rows, row=np.arange(len(rows)))}, lambda _: True, 1000)
        query = beats_of(ports["s_axis_query"], stop=np.full(config.beats, config.items), k=1, radius=config.dim)
        return {"s_axis_query": query}, "m_axis_result", config.items * config.queries
    if isinstance(config, BundleConfig):
        groups = -(-config.max_inputs // config.vectors)
        ends = np.arange(groups * config.beats) % config.beats == config.beats - 1
        beats = beats_of(ports["s_axis"], absent=np.full(len(ends), -config.max_inputs % config.vectors), last=ends)
        beats[-config.beats :, -1] |= 2  # tuser
        return {"s_axis": beats}, "m_axis", config.max_inputs
    return {name: vector_beats(config, ports[name], vector) for name in ("s_axis_a", "s_axis_b")}, "m_axis", 1


def bits_a_cycle(config: Config) -> float:
    """Sustained, in simulation: the difference between a long run and a short one leaves out the latency."""
    design = CompiledDesign(config)
    inputs, output, vectors = operation(config, design)

    def cycles_for(count: int) -> int:
        start, repeated = design.cycles, {name: np.tile(beats, (count, 1)) for name, beats in inputs.items()}
        design.exchange(repeated, lambda got: (got[output][:, -1] & 1).sum() == count, 100_000)
        return design.cycles - start

    cycles_for(1)
    return 100 * vectors * config.beats * config.width / (cycles_for(110) - cycles_for(10))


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
