"""The rtl back end beside cocotb on Icarus, for the same Verilog. Usage: simulators.py"""

import tempfile
from collections.abc import Callable

import numpy as np
from measuring import best, processor_time, timed
from sklearn.datasets import load_digits

from hyperloom.hw import BindConfig, Config, CoreConfig
from hyperloom.model import Dataset, bundle, item, train
from hyperloom.sim import RtlBackend, RtlClassifier, generate, verify


def bench(config: Config) -> np.ndarray:
    """The cycles and seconds of one cocotb run, less the Verilog testbench that follows it."""
    with tempfile.TemporaryDirectory() as folder:
        generate(config, folder)
        verdicts = []
        none, one = (
            timed(lambda s=seeds: verdicts.extend(verify(folder, seeds=s)), processor_time) for seeds in ([], [0])
        )
    return np.array([verdicts[1].cycles, one - none])


def compare(name: str, design: RtlBackend | RtlClassifier, work: Callable[[], object]) -> None:
    before = design.cycles
    work()
    fast = (design.cycles - before) / best(work)
    cycles, seconds = bench(design.config) - bench(BindConfig(dim=8, width=8))  # which leaves out starting cocotb
    print(
        f"| {name} | {round(fast, -3):,.0f} | {round(cycles / seconds, -2):,.0f} | {fast * seconds / cycles:.0f} |",
        flush=True,
    )


if __name__ == "__main__":
    print("| Design | `rtl` back end | cocotb on Icarus | Ratio |\n|---|---|---|---|")
    core, indices = RtlBackend(CoreConfig()), np.arange(1500)
    rows = core.store(item(np.arange(8)))
    compare("The core", core, lambda: core.run(rows.nearest(bundle(item(indices + n).permute(n) for n in range(5)))))
    digits = Dataset(*load_digits(return_X_y=True))
    classifier = RtlClassifier(train(digits, encoder="projection", one_pass=True).model)
    compare("A `projection` classifier of digits", classifier, lambda: classifier.classify(digits.data))
