"""Checking generated Verilog against the model, on Icarus Verilog or Verilator."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hyperloom.hw import Config
from hyperloom.hw.axi import WRAPPER_SUFFIX
from hyperloom.model import InputError
from hyperloom.sim.generation import generate
from hyperloom.sim.manifest import SUFFIX, read_manifest
from hyperloom.sim.simulators import Simulation, require_simulator
from hyperloom.tools.programs import ToolError, run_program
from hyperloom.tools.writing import write_files

log = logging.getLogger(__name__)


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
    require_simulator(simulator)
    if isinstance(design, Config):
        with tempfile.TemporaryDirectory() as folder:
            generate(design, folder, asic=asic)
            return verify(folder, seeds=seeds, waves=waves, simulator=simulator)

    manifests = sorted(Path(design).absolute().glob(f"*{SUFFIX}"))
    if not manifests:
        raise InputError(f"{design} holds no generated design: there is no *{SUFFIX} file in it")
    verdicts, seeds = list[Verdict](), list(seeds)
    for manifest in manifests:
        with tempfile.TemporaryDirectory() as work:
            verdicts += _runs(manifest, seeds, simulator, Path(work), Path(waves))
    return verdicts


def _runs(manifest: Path, seeds: list[int], simulator: str, work: Path, waves: Path) -> Iterator[Verdict]:
    top = read_manifest(manifest).name
    if not (verilog := manifest.with_name(f"{top}.v")).is_file():
        raise InputError(f"{verilog} is missing, though {manifest.name} describes it")
    if (wrapper := manifest.with_name(f"{top}{WRAPPER_SUFFIX}.v")).exists():
        log.warning("The benches check %s, and not its wrapper %s.", verilog.name, wrapper.name)
    log.info("Compiling %s.", top)
    simulation = Simulation(simulator, manifest, top, work / "plain")
    for seed in seeds:
        log.info("Simulating %s with seed %d.", top, seed)
        verdict = Verdict(name=top, seed=seed, simulator=simulator, **simulation.run(seed))
        if verdict.failure and verdict.cycles is not None:
            # Dumping waves is slow, so only a failure is run with them. The seed makes it the same run.
            traced = Simulation(simulator, manifest, top, work / "traced", waves=True)
            traced.run(seed)
            (waveform,) = write_files(waves, {f"{top}.seed{seed}{traced.waves.suffix}": traced.waves.read_bytes()})
            verdict = replace(verdict, waveform=waveform)
        yield verdict
        if verdict.failure:
            return
    if simulator == "icarus":
        yield Verdict(name=top, seed=None, failure=_testbench_failure(top, manifest.parent, work))


def _testbench_failure(top: str, folder: Path, work: Path) -> str | None:
    log.info("Running the Verilog testbench of %s.", top)
    try:
        run_program("Icarus Verilog", ["iverilog", "-o", str(work / "tb"), f"{top}_tb.v", f"{top}.v"], folder)
        output = run_program("The testbench", ["vvp", "-n", str(work / "tb")], folder)
    except ToolError as error:
        return str(error)
    return None if "PASS" in output else f"the testbench ended without a PASS:\n{output}"
