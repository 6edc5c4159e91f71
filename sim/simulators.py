"""Building a generated design on Icarus Verilog or Verilator, and running the cocotb test on it."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any, NamedTuple

from hyperloom.model import InputError
from hyperloom.tools.programs import INSTALL_ICARUS, ToolError, find_program, run_program

OLDEST_VERILATOR = "5.036"  # that cocotb works with
# Compiling takes longer than running, so nothing is optimised, and cocotb is shown only the ports.
VERILATOR_OPTIONS = ["--build", "-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0", "--output-split", "0"]
PUBLIC_PINS = ("clk", "rst", "?_axis*")
# cocotb's runner reports a failure in several ways. The outcome file, or its absence, says more.
_FAILURES = (RuntimeError, SystemExit, CalledProcessError)


class Simulator(NamedTuple):
    title: str
    program: str
    fix: str
    waves: str  # the file that a run leaves


SIMULATORS = {
    "icarus": Simulator("Icarus Verilog", "iverilog", INSTALL_ICARUS, "{top}.fst"),
    "verilator": Simulator(
        "Verilator",
        "verilator",
        f"install Verilator {OLDEST_VERILATOR} or later, as cocotb needs (`conda install -c conda-forge verilator`)",
        "dump.vcd",
    ),
}


def require_simulator(name: str) -> None:
    if name not in SIMULATORS:
        raise InputError(f"there is no simulator {name!r}; give one of {', '.join(SIMULATORS)}")
    title, program, fix, _ = SIMULATORS[name]
    path = find_program(program, fix)
    if name == "verilator":
        version = re.search(r"\d+\.\d+", run_program(title, [path, "--version"], Path()))
        if version and float(version[0]) < float(OLDEST_VERILATOR):
            raise ToolError(f"{path} is Verilator {version[0]}: {fix}")


class Simulation:
    """The module `top`, from beside its manifest, built in `folder` with any more `options` for the simulator."""

    def __init__(
        self,
        simulator: str,
        manifest: Path,
        top: str,
        folder: Path,
        *,
        waves: bool = False,
        options: Sequence[str] = (),
    ) -> None:
        from cocotb_tools.runner import get_runner  # late, as it would double every command's start-up time

        self._title, self._manifest, self._folder = SIMULATORS[simulator].title, manifest, folder
        self._transcript, self.waves = folder / "log.txt", folder / SIMULATORS[simulator].waves.format(top=top)
        self._shared: dict[str, Any] = {"hdl_toplevel": top, "build_dir": folder, "log_file": self._transcript}
        self._shared["waves"] = waves
        self._runner, self._is_built = get_runner(simulator), False
        self._runner.log.disabled = True
        folder.mkdir(parents=True)
        sources = [manifest.with_name(f"{top}.v")]
        if simulator == "verilator":
            sources.insert(0, folder / "pins.vlt")
            public = "".join(f'public_flat_rw -module "{top}" -var "{pin}"\n' for pin in PUBLIC_PINS)
            sources[0].write_text(f"`verilator_config\n{public}")
            options = [*VERILATOR_OPTIONS, "--no-public-flat-rw", *options]
        with suppress(*_FAILURES):
            self._runner.build(sources=sources, timescale=("1ns", "1ns"), build_args=options, **self._shared)
            self._is_built = True

    def run(self, seed: int) -> dict[str, Any]:
        """The `failure`, which is None for a pass, and the `cycles` and `beats` if the test got so far."""
        outcome = self._folder / "outcome.json"
        outcome.unlink(missing_ok=True)
        settings = {"MANIFEST": self._manifest, "SEED": seed, "OUTCOME": outcome}
        if self._is_built:
            with suppress(*_FAILURES):
                self._runner.test(
                    "hyperloom.sim.regression",
                    extra_env={"COCOTB_REWRITE_ASSERTION_FILES": ""}
                    | {f"HYPERLOOM_{name}": str(value) for name, value in settings.items()},
                    results_xml=str(self._folder / "results.xml"),
                    **self._shared,
                )
        if outcome.exists():
            return json.loads(outcome.read_text())
        output = "\n".join(self._transcript.read_text(errors="replace").splitlines()[-30:])
        return {"failure": f"{self._title} did not finish the bench:\n{output}"}
