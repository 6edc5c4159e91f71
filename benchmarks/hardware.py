"""Post-route size and speed of the generated designs on ECP5. Usage: hardware.py [DESIGN]...

The method is that of `hyperloom report`. Fmax is the median of three placement seeds.
"""

import sys

from hyperloom.boards.report import report
from hyperloom.hw import DESIGNS, Config

SEEDS = (1, 2, 3)


def measure(config: Config) -> str:
    result = report(config, "ecp5", seeds=SEEDS)
    used, mhz = result.resources, result.fmax_mhz
    score = config.width * mhz / max(used.luts, used.ffs)
    return f"| `{config.design}` | {used.luts:,} | {used.ffs:,} | {used.brams} | {mhz:.0f} | {score:.1f} |"


if __name__ == "__main__":
    print("| Design | LUTs | Flip-flops | Block RAMs | MHz | Score |\n|---|---|---|---|---|---|")
    for design in sys.argv[1:] or DESIGNS:
        print(measure(DESIGNS[design]()), flush=True)
