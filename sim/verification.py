"""Checking generated Verilog against the model, on Icarus Verilog."""

import json
import logging
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

from hyperloom.hw import Config
from hyperloom.model import InputError
from hyperloom.sim.generation import generate
from hyperloom.sim.manifest import SUFFIX, read_manifest
from hyperloom.tools.programs import INSTALL_ICARUS, ToolError, find_program, run_program
from hyperloom.tools.writing import write_files

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """One run of one design. `seed` is None for its Verilog testbench, and `failure` None for a pass."""

    name: str
    seed: int | None
    failure: str | None
    cycles: int | None = None
    beats: int | None = None
    waveform: Path | None = None


def verify(
    design: Config | str | Path, *, seeds: Iterable[int] = (0,), waves: str | Path = "build", asic: bool = False
) -> list[Verdict]:
    """Run the cocotb regression once for each seed, then the Verilog testbench.

    `design` is a configuration, or a generated folder whose files are checked as they are. A design's first
    failure ends its runs, and leaves a waveform in the folder `waves`. `asic` checks a configuration's
    Verilog for ASICs, in which everything starts undefined.
    """
    find_program("iverilog", INSTALL_ICARUS)
    if isinstance(design, Config):
        with tempfile.TemporaryDirectory() as folder:
            generate(design, folder, asic=asic)
            return verify(folder, seeds=seeds, waves=waves)

    manifests = sorted(Path(design).absolute().glob(f"*{SUFFIX}"))
    if not manifests:
        raise InputError(f"{design} holds no generated design: there is no *{SUFFIX} file in it")
    verdicts, seeds = [], list(seeds)
    for manifest in manifests:
        with tempfile.TemporaryDirectory() as work:
            run = _Run(manifest, Path(work))
            for seed in [*seeds, None]:
                verdicts.append(run.testbench() if seed is None else run.regression(seed, Path(waves)))
                if verdicts[-1].failure:
                    break
    return verdicts


class _Run:
    def __init__(self, manifest: Path, work: Path) -> None:
        self._manifest, self._work = manifest, work
        self._top = read_manifest(manifest).name
        self._verilog = manifest.with_name(f"{self._top}.v")
        if not self._verilog.is_file():
            raise InputError(f"{self._verilog} is missing, though {manifest.name} describes it")

    def regression(self, seed: int, waves: Path) -> Verdict:
        log.info("Simulating %s with seed %d.", self._top, seed)
        verdict = self._cocotb(seed, waves=False)
        if verdict.failure is None or verdict.cycles is None:
            return verdict
        # Dumping waves is slow, so only a failure is run with them. The seed makes it the same run.
        self._cocotb(seed, waves=True)
        dump = (self._work / f"{self._top}.fst").read_bytes()
        return replace(verdict, waveform=write_files(waves, {f"{self._top}.seed{seed}.fst": dump})[0])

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

    def _cocotb(self, seed: int, *, waves: bool) -> Verdict:
        from cocotb_tools.runner import get_runner  # late, as it would double every command's start-up time

        outcome, transcript = self._work / "outcome.json", self._work / "log.txt"
        outcome.unlink(missing_ok=True)
        shared: dict[str, Any] = {"hdl_toplevel": self._top, "build_dir": self._work, "log_file": transcript}
        settings = {"MANIFEST": self._manifest, "SEED": seed, "OUTCOME": outcome}
        runner = get_runner("icarus")
        runner.log.disabled = True
        # The runner reports a failure in several ways. The outcome file, or its absence, says more.
        with suppress(RuntimeError, SystemExit, CalledProcessError):
            runner.build(sources=[self._verilog], timescale=("1ns", "1ns"), always=True, waves=waves, **shared)
            runner.test(
                "hyperloom.sim.regression",
                extra_env={"COCOTB_REWRITE_ASSERTION_FILES": ""}
                | {f"HYPERLOOM_{name}": str(value) for name, value in settings.items()},
                results_xml=str(self._work / "results.xml"),
                waves=waves,
                **shared,
            )
        if outcome.exists():
            return Verdict(name=self._top, seed=seed, **json.loads(outcome.read_text()))
        output = "\n".join(transcript.read_text(errors="replace").splitlines()[-30:])
        return Verdict(name=self._top, seed=seed, failure=f"Icarus Verilog did not finish the bench:\n{output}")
