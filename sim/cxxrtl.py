"""From Verilog, through Yosys's CXXRTL and a C++ compiler, to a library that Python can call."""

import ctypes
import logging
import platform
import re
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from hyperloom.tools.cache import cached_file
from hyperloom.tools.programs import cxx_compiler, cxxrtl_headers, run_program, run_yosys

log = logging.getLogger(__name__)

# Logic behind a register's enable is evaluated only when that is high, so enables are worth recovering.
# Splitting nets by driver lets the design settle in one evaluation. An output cannot be split, so it is first
# parted from what drives it.
SCRIPT = """
read_verilog top.v; hierarchy -check -top {top}; rename -top top; proc -noopt; flatten -noscopeinfo
opt_clean -purge; opt_expr -mux_bool t:$mux; opt_clean -purge
opt_dff; memory_dff; opt_clean -purge; splitnets -driver; opt_clean -purge
iopadmap -outpad $buf A:Y -widthparam WIDTH; simplemap t:$buf; splitnets -driver; write_cxxrtl -noproc -g0 design.h
"""
CXX_FLAGS = ["-std=c++14", "-O3", "-DNDEBUG", "-DCXXRTL_NDEBUG", "-shared", "-fPIC", "-fvisibility=hidden"]
# CXXRTL asks of each register whether it has changed. Nothing here needs to know, and asking takes a third of the time.
_COMMIT = re.compile(r"if \(([pi]_\w+)\.commit\(observer\)\) changed = true;")


def pin_words(name: str) -> str:
    """C++ for the address of a pin of `top`."""
    return f"words(top.p_{name.replace('_', '__')})"


def compile_simulation(what: str, verilog: str, top: str, harness: str, pins: Iterable[str]) -> ctypes.CDLL:
    """The C++ of `harness`, which includes "clocking.h" for the module `top`, and "pins.h" for the list of `pins`."""
    script = SCRIPT.format(top=top)
    sources = {
        "top.v": verilog,
        "harness.cpp": harness,
        "clocking.h": (files("hyperloom.sim") / "clocking.h").read_text(),
        "pins.h": ",\n".join(pins),
    }

    def build(folder: Path) -> None:
        compiler, design = cxx_compiler(), folder / "design.h"
        log.warning("Compiling the simulation of the %s. Later runs will reuse it.", what)
        for name, text in sources.items():
            (folder / name).write_text(text)
        run_yosys(script, folder)
        design.write_text(_COMMIT.sub(r"\1.curr = \1.next;", design.read_text()))
        command = [compiler, *CXX_FLAGS, "-I", str(cxxrtl_headers()), "harness.cpp", "-o", "design.so"]
        run_program(f"The C++ compiler ({compiler})", command, folder)

    inputs = [*sources.values(), script, *CXX_FLAGS, platform.platform()]
    return ctypes.CDLL(str(cached_file("design.so", inputs, build)))
