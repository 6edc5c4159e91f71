"""The rtl back end beside cocotb on Icarus, for the same Verilog. Usage: simulators.py"""

import tempfile
import time
from collections.abc import Callable

import numpy as np
from measuring import timed
from sklearn.datasets import load_digits

from hyperloom.hw import CoreConfig
from hyperloom.model import Dataset, bundle, item, train
from hyperloom.sim import RtlBackend, RtlClassifier, generate, verify


def compare(name: str, design: RtlBackend | RtlClassifier, work: Callable[[], object]) -> None:
    before = design.cycles
    seconds = timed(work, time.process_time)
    fast, verdicts = (design.cycles - before) / seconds, []
    with tempfile.TemporaryDirectory() as folder:
        generate(design.config, folder)
        # The difference between three runs and one leaves out the Verilog testbench.
        one, three = (timed(lambda runs=runs: verdicts.extend(verify(folder, seeds=[0] * runs))) for runs in (1, 3))
    slow = 2 * verdicts[0].cycles / (three - one)
    print(f"| {name} | {fast:,.0f} | {slow:,.0f} | {fast / slow:.0f} |", flush=True)


if __name__ == "__main__":
    print("| Design | `rtl`, cycles a second | cocotb on Icarus | Ratio |\n|---|---|---|---|")
    core, indices = RtlBackend(CoreConfig()), np.arange(3000)
    rows = core.store(item(np.arange(8)))
    compare("The core", core, lambda: core.run(rows.nearest(bundle(item(indices + n).permute(n) for n in range(5)))))
    digits = Dataset(*load_digits(return_X_y=True))
    classifier = RtlClassifier(train(digits, encoder="projection", one_pass=True).model)
    compare("A `projection` classifier of digits", classifier, lambda: classifier.classify(digits.data))
