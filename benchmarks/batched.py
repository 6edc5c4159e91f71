"""Batched search on an LFE5U-25F, beside faiss and numkong on one core in one run. Usage: batched.py [--seeds N]"""

import argparse
from functools import partial

import faiss
import numkong
from accelerators import SMALL_ECP5
from hardware import bits_a_cycle, spelling
from measuring import best
from threadpoolctl import threadpool_limits

from hyperloom.boards.report import report
from hyperloom.hw import ItemMemoryConfig
from hyperloom.model import random

CONFIG = ItemMemoryConfig(width=128, items=48, top_k=1, banks=8, queries=6)
COUNT = 1000  # of rows and of queries, for the processor


def peers() -> dict[str, float]:
    """Bit comparisons a second. Neither is charged for laying out its rows."""
    rows, queries = (random(COUNT, dim=CONFIG.dim, seed=seed).to_bytes() for seed in (0, 1))
    index = faiss.IndexBinaryFlat(8 * rows.shape[1])
    index.add(rows)
    searches = {
        "faiss": partial(index.search, queries, 1),
        "numkong": partial(numkong.hammings_packed, queries, numkong.hammings_pack(rows, dtype="uint1")),
    }
    with threadpool_limits(1):
        return {name: COUNT * COUNT * CONFIG.dim / best(search) for name, search in searches.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    result = report(CONFIG, SMALL_ECP5, seeds=range(1, parser.parse_args().seeds + 1))
    used, mhz, rates = result.resources, result.fmax_mhz or 0, peers()
    ours = 1e6 * mhz * bits_a_cycle(CONFIG) * CONFIG.dim / (CONFIG.beats * CONFIG.width)
    ratios = "; ".join(f"{name}, at {rate / 1e9:.0f}: {ours / rate:.1f}" for name, rate in rates.items())
    print("| Search | LUTs | Block RAMs | Seeds | MHz | Times as fast as | Billion comparisons a second |")
    print("|---" * 7 + "|")
    cells = [f"{used.luts:,}", used.brams, len(result.routes), f"{mhz:.0f}", ratios, f"{ours / 1e9:,.0f}"]
    print(f"| `{spelling(CONFIG)}` | {' | '.join(map(str, cells))} |")
