import re
import subprocess

import pytest

from hyperloom.hw import ItemMemoryConfig, to_verilog
from hyperloom.sim import generate
from hyperloom.sim.random_designs import RANDOM_DESIGNS, random_config


def test_waivers_cover_only_arithmetic_and_comparisons():
    verilog = to_verilog(ItemMemoryConfig(dim=64, width=8))
    waived = "".join(re.findall(r"lint_off.*?\n(.*?)  /\* verilator lint_on", verilog, re.S)).splitlines()
    assert 0 < len(waived) < verilog.count("\n") / 4
    assert all(re.fullmatch(r"  assign [^=]*=[^?]* [-+*<>=!]+ [^?]*;", line) for line in waived)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("design", RANDOM_DESIGNS)
def test_verilator_has_no_warning_for_a_design_or_its_wrapper(design, seed, tmp_path):
    generate(random_config(design, seed), tmp_path, name="top", axi=True, asic=seed % 2 == 1)
    for files in (["top.v"], ["top_axi.v", "top.v"]):
        linted = subprocess.run(["verilator", "--lint-only", *files], cwd=tmp_path, capture_output=True, text=True)
        assert (linted.returncode, linted.stderr) == (0, "")
