"""Checking generated Verilog against the model, on Icarus Verilog or Verilator."""

import json
import logging
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any, NamedTuple

from hyperloom.hw import Config
from hyperloom.model import InputError
from hyperloom.sim.generation import generate
from hyperloom.sim.manifest import SUFFIX, read_manifest
from hyperloom.tools.programs import INSTALL_ICARUS, ToolError, find_program, run_program
from hyperloom.tools.writing import write_files

log = logging.getLogger(__name__)


class Simulator(NamedTuple):
    title: str
    program: str
    fix: str
    waves: str  # the file that a run leaves
    options: tuple[str, ...] = ()


SIMULATORS = {
    "icarus": Simulator("Icarus Verilog", "iverilog", INSTALL_ICARUS, "{top}.fst"),
    "verilator": Simulator(
        "Verilator",
        "verilator",
        "install Verilator 5.036 or later, as cocotb needs (`conda install -c conda-forge verilator`)",
        "dump.vcd",
        # Compiling takes far longer than running, so nothing is optimised.
        ("--build", "-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0", "--output-split", "0"),
    ),
}


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """One run of one design. `seed` is None for its Verilog testbench, and `failure` None for a pass."""

    name: str
    seed: int | None
    failure: str | None
    simulator: str = "icarus"
    cycles: int | None = None
    beats: int | None = None
    waveform: Path | None = None

    @property
    def run(self) -> str:
        return "Verilog testbench" if self.seed is None else f"seed {self.seed}"


def verify(
    design: Config | str | Path,
    *,
    seeds: Iterable[int] = (0,),
    waves: str | Path = "build",
    asic: bool = False,
    simulator: str = "icarus",
) -> list[Verdict]:
    """Run the cocotb regression once for each seed and then, on Icarus, the Verilog testbench.

    `design` is a configuration, or a generated folder whose files are checked as they are. A design's first
    failure ends its runs, and leaves a waveform in the folder `waves`. `asic` checks a configuration's
    Verilog for ASICs, in which everything starts undefined.
    """
    if simulator not in SIMULATORS:
        raise InputError(f"there is no simulator {simulator!r}; give one of {', '.join(SIMULATORS)}")
    find_program(SIMULATORS[simulator].program, SIMULATORS[simulator].fix)
    if isinstance(design, Config):
        with tempfile.TemporaryDirectory() as folder:
            generate(design, folder, asic=asic)
            return verify(folder, seeds=seeds, waves=waves, simulator=simulator)

    manifests = sorted(Path(design).absolute().glob(f"*{SUFFIX}"))
    if not manifests:
        raise InputError(f"{design} holds no generated design: there is no *{SUFFIX} file in it")
    verdicts, runs = [], [*seeds, *[None] * (simulator == "icarus")]
    for manifest in manifests:
        with tempfile.TemporaryDirectory() as work:
            run = _Run(manifest, Path(work), simulator)
            for seed in runs:
                verdicts.append(run.testbench() if seed is None else run.regression(seed, Path(waves)))
                if verdicts[-1].failure:
                    break
    return verdicts


class _Run:
    def __init__(self, manifest: Path, work: Path, simulator: str) -> None:
        self._manifest, self._work, self._simulator = manifest, work, simulator
        self._top = read_manifest(manifest).name
        self._verilog = manifest.with_name(f"{self._top}.v")
        if not self._verilog.is_file():
            raise InputError(f"{self._verilog} is missing, though {manifest.name} describes it")

    def regression(self, seed: int, waves: Path) -> Verdict:
        log.info("Simulating %s with seed %d.", self._top, seed)
        verdict = self._cocotb(seed, self._work / "plain", waves=False)
        if verdict.failure is None or verdict.cycles is None:
            return verdict
        # Dumping waves is slow, so only a failure is run with them. The seed makes it the same run.
        self._cocotb(seed, self._work / "waves", waves=True)
        dump = self._work / "waves" / SIMULATORS[self._simulator].waves.format(top=self._top)
        return replace(
            verdict, waveform=write_files(waves, {f"{self._top}.seed{seed}{dump.suffix}": dump.read_bytes()})[0]
        )

    def testbench(self) -> Verdict:
        log.info("Running the Verilog testbench of %s.", self._top)
        folder, program = self._verilog.parent, str(self._work / "tb")
        try:
            run_program("Icarus Verilog", ["iverilog", "-o", program, f"{self._top}_tb.v", self._verilog.name], folder)
            output = run_program("The testbench", ["vvp", "-n", program], folder)
        except ToolError as error:
            return Verdict(name=self._top, seed=None, failure=str(error))
        failure = None if "PASS" in output else f"the testbench ended without a PASS:\n{output}"
        return Verdict(name=self._top, seed=None, failure=failure)

    def _cocotb(self, seed: int, folder: Path, *, waves: bool) -> Verdict:
        from cocotb_tools.runner import get_runner  # late, as it would double every command's start-up time

        outcome, transcript = self._work / "outcome.json", self._work / "log.txt"
        outcome.unlink(missing_ok=True)
        shared: dict[str, Any] = {"hdl_toplevel": self._top, "build_dir": folder, "log_file": transcript}
        settings = {"MANIFEST": self._manifest, "SEED": seed, "OUTCOME": outcome}
        simulator, runner = SIMULATORS[self._simulator], get_runner(self._simulator)
        runner.log.disabled = True
        # The runner reports a failure in several ways. The outcome file, or its absence, says more.
        with suppress(RuntimeError, SystemExit, CalledProcessError):
            runner.build(
                sources=[self._verilog],
                timescale=("1ns", "1ns"),
                build_args=simulator.options,
                always=True,
                waves=waves,
                **shared,
            )
            runner.test(
                "hyperloom.sim.regression",
                extra_env={"COCOTB_REWRITE_ASSERTION_FILES": ""}
                | {f"HYPERLOOM_{name}": str(value) for name, value in settings.items()},
                results_xml=str(self._work / "results.xml"),
                waves=waves,
                **shared,
            )
        if outcome.exists():
            return Verdict(name=self._top, seed=seed, simulator=self._simulator, **json.loads(outcome.read_text()))
        output = "\n".join(transcript.read_text(errors="replace").splitlines()[-30:])
        failure = f"{simulator.title} did not finish the bench:\n{output}"
        return Verdict(name=self._top, seed=seed, simulator=self._simulator, failure=failure)
