"""A design's size, speed and energy in a standard-cell library, before layout.

The RAMs are left to SRAM macros. They are cut out, so that their pins become ports, and are counted only in bits.
"""

import json
import logging
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hyperloom.boards.operations import operation_of
from hyperloom.hw import Config, to_verilog
from hyperloom.hw.classifier.pipeline import DEFAULT_CLOCK
from hyperloom.hw.constraints import require_clock
from hyperloom.hw.macros import Macro, macros_in
from hyperloom.model.errors import InputError
from hyperloom.tools.programs import ToolError, run_program, run_yosys

log = logging.getLogger(__name__)

DEFAULT_ACTIVITY = 0.2
INSTALL_OPENSTA = "install OpenSTA, so that `sta` is on PATH (`sudo apt-get install opensta`)"
SYNTHESIS = """
read_verilog design.v; blackbox dut_ram_*; hierarchy -top dut; proc; expose -evert -sep _ dut/t:dut_ram_*
delete -port dut/o:*_clk
read_liberty -lib -ignore_miss_func cells.lib; synth -flatten -noabc -top dut; tee -q -o generic.json stat -json
dfflibmap -liberty cells.lib; abc -liberty cells.lib -constr map.constr -script map.abc
setundef -zero; splitnets; opt_clean -purge; tee -q -o mapped.json stat -json -top dut -liberty cells.lib
rename -enumerate; write_verilog -noattr -noexpr -simple-lhs mapped.v
"""
# ABC buffers the outputs of flip-flops only if it is told what drives them. It is told of the smallest inverter.
INVERTER = "module inverter(input a, output y); assign y = ~a; endmodule\n"
FIND_INVERTER = (
    "read_verilog inverter.v; synth -noabc -auto-top; abc -liberty cells.lib; tee -q -o inverter.json stat -json"
)
MAPPING = "strash; &get -n; &dch; &nf; &put; topo; buffer -p -N 8; upsize; dnsize\n"
TIMING = """
read_liberty cells.lib; read_verilog mapped.v; link_design dut
set_cmd_units -time ns
create_clock -name clk -period {period} [get_ports clk]
foreach port [all_inputs] {{ if {{[get_full_name $port] != "clk"}} {{ set_input_delay -clock clk 0 $port }} }}
set_output_delay -clock clk 0 [all_outputs]
set_power_activity -global -activity {activity}
report_worst_slack -digits 4
report_power -digits 6
"""


@dataclass(frozen=True, kw_only=True)
class AsicReport:
    """`logic_area` is in the library's unit, usually square microns. The last three are None without OpenSTA."""

    library: str
    clock_mhz: float
    activity: float
    cells: int
    ffs: int
    logic_area: float
    macros: dict[Macro, int]
    fmax_mhz: float | None = None
    power_watts: float | None = None
    joules_per_operation: float | None = None

    @property
    def memory_bits(self) -> int:
        return sum(macro.depth * macro.width * count for macro, count in self.macros.items())


def asic_report(
    config: Config, liberty: str | Path, *, clock: float = DEFAULT_CLOCK, activity: float = DEFAULT_ACTIVITY
) -> AsicReport:
    """Power is that of the logic at `clock` Hz, if each net toggles `activity` times a cycle."""
    require_clock(clock)
    if not 0 < activity <= 1:
        raise InputError(f"the activity is toggles a cycle, and must be above 0 and at most 1, not {activity:g}")
    cells = Path(liberty).read_bytes()
    if not (library := re.search(rb'^\s*library\s*\(\s*"?([^")\s]+)', cells, re.M)):
        raise InputError(f"{liberty} is not a Liberty file in plain text: it has no `library (...)` group")
    verilog = to_verilog(config, "dut", asic=True)
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work)
        (folder / "cells.lib").write_bytes(cells)
        (folder / "design.v").write_text(verilog)
        (folder / "map.abc").write_text(MAPPING)
        log.info("Mapping the %s to standard cells.", config.design)
        (folder / "inverter.v").write_text(INVERTER)
        run_yosys(FIND_INVERTER, folder)
        inverter, *_ = _statistics(folder, "inverter")["num_cells_by_type"]
        (folder / "map.constr").write_text(f"set_driving_cell {inverter}\n")
        run_yosys(SYNTHESIS, folder)
        generic, mapped = _statistics(folder, "generic"), _statistics(folder, "mapped")
        if unmapped := [cell for cell in mapped["num_cells_by_type"] if cell.startswith("$")]:
            raise InputError(f"{liberty} has no cells for {', '.join(unmapped)}")
        return AsicReport(
            library=library[1].decode(errors="replace"),
            clock_mhz=clock / 1e6,
            activity=activity,
            cells=mapped["num_cells"],
            ffs=sum(count for cell, count in generic["num_cells_by_type"].items() if "DFF" in cell),
            logic_area=mapped.get("area", 0.0),
            macros=dict(macros_in(verilog, "dut")),
            **_timing(folder, clock, activity, operation_of(config).cycles),
        )


def _statistics(folder: Path, name: str) -> dict[str, Any]:
    return json.loads((folder / f"{name}.json").read_text())["design"]


def _timing(folder: Path, clock: float, activity: float, cycles: int) -> dict[str, float]:
    if not shutil.which("sta"):
        log.warning("There is no timing or energy: %s.", INSTALL_OPENSTA)
        return {}
    log.info("Analysing timing and power.")
    (folder / "timing.tcl").write_text(TIMING.format(period=1e9 / clock, activity=activity))
    output = run_program("OpenSTA", ["sta", "-no_init", "-no_splash", "-exit", "timing.tcl"], folder)
    slack = re.search(r"^worst slack (?:max )?(-?[\d.]+)$", output, re.M)
    power = re.search(r"^Total +\S+ +\S+ +\S+ +([\d.e+-]+)", output, re.M)
    if not (slack and power) or "Error" in output:  # its status is 0 even then
        raise ToolError(f"OpenSTA gave no result:\n{output}")
    watts = float(power[1])
    fmax = 1e3 / (1e9 / clock - float(slack[1]))
    return {"fmax_mhz": fmax, "power_watts": watts, "joules_per_operation": watts * cycles / clock}
