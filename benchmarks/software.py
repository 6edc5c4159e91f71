"""Speed of the simulators and of the commands. Usage: software.py"""

import random
import tempfile
from pathlib import Path

import numpy as np
from measuring import HYPERLOOM, command, timed

from hyperloom.hw import CoreConfig
from hyperloom.model import bundle, item
from hyperloom.sim import RtlBackend, generate, verify


def simulators(folder: Path) -> None:
    config = CoreConfig()
    core = RtlBackend(config)
    rows = core.store(item(np.arange(8)))
    indices = np.arange(3000)
    compiled = timed(lambda: core.run(rows.nearest(bundle(item(indices + n).permute(n) for n in range(5)))))
    generate(config, folder)
    verdicts = []
    # The difference between three runs and one leaves out the Verilog testbench.
    one, three = (timed(lambda runs=runs: verdicts.extend(verify(folder, seeds=[0] * runs))) for runs in (1, 3))
    fast, slow = core.cycles / compiled, 2 * verdicts[0].cycles / (three - one)
    print(f"Core: rtl back end {fast:,.0f} cycles/s, cocotb on Icarus {slow:,.0f} cycles/s, ratio {fast / slow:.0f}\n")


def write_table(path: Path, rows: int) -> None:
    """Twenty columns of distinct values, but for a Group that 1,000 rows share."""
    rng = random.Random(0)
    lines = [",".join(["Group", *(f"Field{column}" for column in range(19))])]
    lines += [
        ",".join([f"g{row % (rows // 1000)}", *(f"v{rng.getrandbits(48)}" for _ in range(19))]) for row in range(rows)
    ]
    path.write_text("\n".join(lines))


def warm(line: str, folder: Path) -> None:
    """Run twice, so that the timed run has warm caches."""
    for _ in range(2):
        seconds, megabytes = command([HYPERLOOM, *line.split()], folder)
    print(f"| `{line}` | {seconds:.1f} | {megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        simulators(Path(work))
        for count in (1000, 10_000, 100_000):
            write_table(Path(work, f"{count}.csv"), count)
        print("| Command | Seconds | Peak MB |\n|---|---|---|")
        for line in (
            "--help",
            "demo",
            "generate core -o out",
            "query 10000.csv --where Group=g0 --get Field7 --ber 0.2",
            "query 100000.csv --where Group=g0 --get Field7 --ber 0.2",
            "query 1000.csv --where Group=g0 --get Group --ber 0.2 --backend rtl",
        ):
            warm(line, Path(work))
