"""Verilator's line and toggle coverage of the generated Verilog, under the benches. `make coverage` runs it."""

import re
import sys
import tempfile
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

from grading.designs import COVERED
from loky import get_reusable_executor
from prover import run_abc

from hyperloom.sim import generate
from hyperloom.sim.manifest import SUFFIX
from hyperloom.sim.simulators import Simulation, require_simulator
from hyperloom.tools.programs import run_yosys
from hyperloom.tools.writing import write_files

TARGET = 0.95
SEEDS = range(6)
# By default Verilator leaves out wide signals, and those that start with an underscore, as Yosys's own all do.
OPTIONS = ["--coverage-line", "--coverage-toggle", "--coverage-underscore", "--coverage-max-width", "1000000"]
EVERY_WIRE = """
read_verilog top.v; proc; memory_collect; memory_map; expose w:* w:$* %d; techmap; opt_clean; zinit -all
setundef -undriven -zero; dffunmap; aigmap; opt_clean; write_aiger -zinit -symbols proof.aig
"""


def measure(config):
    """Counts of points by kind and fate, and a line on each signal or branch that was missed."""
    with tempfile.TemporaryDirectory() as work:
        folder, hits = Path(work), Counter()
        verilog = generate(config, folder, name="top")[0].read_text().splitlines()
        options = [*OPTIONS, "--x-assign", "0"]
        simulation = Simulation("verilator", folder / f"top{SUFFIX}", "top", folder / "build", options=options)
        for seed in SEEDS:
            if failure := simulation.run(seed)["failure"]:
                raise AssertionError(f"{config.arguments} fails seed {seed}: {failure}")
            counts = re.findall(r"^C '(.*)' (\d+)$", (folder / "build/coverage.dat").read_text(), re.M)
            hits.update({point: int(count) for point, count in counts})
        constants = _constant_bits(folder)
    fates, missed = Counter(), Counter()
    for point, count in hits.items():
        facts = dict(fact.split("\x02") for fact in point.split("\x01")[1:])
        kind, line = "toggle" if facts["t"] == "toggle" else "line", verilog[int(facts["l"]) - 1].strip()
        fate = "hit" if count else "constant" if kind == "toggle" and _bit(line, facts["o"]) in constants else "missed"
        fates[kind, fate] += 1
        missed[f"{kind} in line {facts['l']}: {line[:160]}"] += fate == "missed"
    return fates, "".join(f"{count:5} {where}\n" for where, count in (+missed).most_common())


def _constant_bits(folder):
    """The wires' bits that ABC proves never to change, whatever the inputs."""
    run_yosys(EVERY_WIRE, folder)
    literals = run_abc("scorr -C 100", folder)
    symbols = re.findall(rb"^o(\d+) (\S+)$", (folder / "proof.aig").read_bytes(), re.M)
    return {name.decode() for place, name in symbols if literals[int(place)] < 2}


def _bit(declaration, toggle):
    """Yosys's name for what toggles. Verilator mangles names, so this one comes from the declaration."""
    top, bottom, name = re.match(r"\w+ (?:signed )?(?:\[(\d+):(\d+)] )?\\?([^ ;]+)", declaration).groups()
    indices = [int(index) for index in re.findall(r"\[(\d+)]", toggle)]  # of any word of a memory, then of the bit
    if top is not None:
        indices[-1:] = [indices[-1] - int(bottom)] * (top != bottom)
    return name + "".join(f"[{index}]" for index in indices)


def _shares(fates):
    return [fates[kind, "hit"] / (fates[kind, "hit"] + fates[kind, "missed"]) for kind in ("line", "toggle")]


def _summary(name, fates):
    lines, toggles = _shares(fates)
    every = sum(count for (kind, _), count in fates.items() if kind == "toggle")
    with_constants = f"{fates['toggle', 'hit'] / every:.1%} of all {every:,}, constant bits included"
    return f"{name}: {lines:.1%} of lines and branches, {toggles:.1%} of toggles ({with_constants})"


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(COVERED), help=", ".join(COVERED))
    parser.add_argument("-o", "--output", type=Path, default=Path("build/coverage"), help="for lists of misses")
    args, measured = parser.parse_args(), {}
    require_simulator("verilator")
    jobs = {name: get_reusable_executor().submit(measure, COVERED[name]) for name in args.designs}
    for name, job in jobs.items():
        measured[name], missed = job.result()
        write_files(args.output, {f"{name}.txt": missed})
        print(_summary(name, measured[name]), flush=True)
    total = sum(measured.values(), Counter())
    print(_summary("In all", total))
    print(f"{TARGET:.0%} of each is needed. What was missed is listed in {args.output}.")
    return min(_shares(total)) >= TARGET


if __name__ == "__main__":
    sys.exit(not main())
