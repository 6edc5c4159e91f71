"""Throughput per LUT of the blocks on ECP5. Usage: hardware.py [DESIGN]... [--width W]... [--seeds N]

Prints the tables of docs/hardware-performance.md, and fails if a score is more than 10% below the one there.
"""

import argparse
import re
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np

from hyperloom.boards.report import report, synthesise
from hyperloom.hw import BundleConfig, Config, ItemMemoryConfig, SimilarityConfig
from hyperloom.model import random
from hyperloom.sim.beats import Beats, beats_of, vector_beats
from hyperloom.sim.compiled import CompiledDesign

PAGE = Path(__file__).parents[1] / "docs/hardware-performance.md"
TOLERANCE = 0.9
HEADLINE_WIDTH = 256
CONFIGS: tuple[Config, ...] = (
    *(SimilarityConfig(width=width) for width in (64, 256, 1024)),
    *(ItemMemoryConfig(width=width, items=32, banks=1024 // width, top_k=1) for width in (64, 256, 1024)),
    *(BundleConfig(width=width, vectors=16) for width in (64, 256)),
)


def spelling(config: Config) -> str:
    """The design's arguments, without those that are at their defaults."""
    changed = (
        each.name for each in fields(config) if each.name == "width" or config.options[each.name] != each.default
    )
    return " ".join([config.design, *(f"--{name.replace('_', '-')} {config.options[name]}" for name in changed)])


def operation(config: Config, design: CompiledDesign) -> tuple[dict[str, Beats], str, int]:
    """The inputs of one operation, the port on which it ends, and how many vectors it passes over."""
    ports, vector = design.ports, random(1, dim=config.dim)
    if isinstance(config, ItemMemoryConfig):
        rows, port = random(config.items, dim=config.dim), ports["s_axis_write"]
        design.exchange({port.name: vector_beats(config, port, rows, row=np.arange(len(rows)))}, lambda _: True, 1000)
        query = vector_beats(config, ports["s_axis_query"], vector, stop=[config.items], k=[1], radius=[config.dim])
        return {"s_axis_query": query}, "m_axis_result", config.items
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


def documented_score(config: Config) -> float | None:
    row = re.search(rf"^\| `{spelling(config)}` \|.*\| (\d+\.\d) \|$", PAGE.read_text(), re.M)
    return float(row[1]) if row else None


def print_scores(configs: list[Config], seeds: int) -> list[str]:
    """Returns a line for each score that has fallen."""
    print("| Design | Bits a cycle | LUTs | Flip-flops | Block RAMs | Seeds | MHz | Score |\n" + "|---" * 8 + "|")
    fallen = []
    for config in configs:
        bits, result = bits_a_cycle(config), report(config, "ecp5", seeds=range(1, seeds + 1))
        used, mhz, documented = result.resources, result.fmax_mhz or 0, documented_score(config)
        score = bits * mhz / max(used.luts, used.ffs)
        size = f"{used.luts:,} | {used.ffs:,} | {used.brams}"
        print(f"| `{spelling(config)}` | {bits:,.0f} | {size} | {seeds} | {mhz:.0f} | {score:.1f} |", flush=True)
        if documented and score < TOLERANCE * documented:
            fallen.append(f"{spelling(config)} scores {score:.1f}, and {PAGE.name} gives {documented}")
    return fallen


def print_sizes(configs: list[Config]) -> None:
    print("\n| Design | Family | LUTs | Flip-flops | Block RAMs |\n" + "|---" * 5 + "|")
    for config in configs:
        for family in ("ice40", "xilinx"):
            used = synthesise(config, family)
            print(f"| `{config.design}` | {family} | {used.luts:,} | {used.ffs:,} | {used.brams} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", metavar="DESIGN")
    parser.add_argument("--width", type=int, action="append", dest="widths")
    parser.add_argument("--seeds", type=int, default=3, help="placements whose median counts (default 3)")
    args = parser.parse_args()
    chosen = [each for each in CONFIGS if each.design in (args.designs or [each.design])]
    chosen = [each for each in chosen if each.width in (args.widths or [each.width])]
    if not chosen:
        parser.error("the table has no such row: it has " + "; ".join(map(spelling, CONFIGS)))
    failures = print_scores(chosen, args.seeds)
    print_sizes([each for each in chosen if each.width == HEADLINE_WIDTH])
    sys.exit("\n".join(failures) or None)
