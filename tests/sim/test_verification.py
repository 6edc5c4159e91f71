"""The checks must be able to fail, and must say why."""

import re
import subprocess

import pytest

from hyperloom.hw import DESIGNS, BindConfig, CoreConfig, ItemMemoryConfig
from hyperloom.model import InputError
from hyperloom.sim import generate, verify
from hyperloom.tools.programs import ToolError

# A bind block of D = W = 8, written by hand so that each test can break one rule.
HANDWRITTEN = """
module top(input clk, input rst,
  input s_axis_a_tvalid, output s_axis_a_tready, input [7:0] s_axis_a_tdata, input s_axis_a_tlast,
  input s_axis_b_tvalid, output s_axis_b_tready, input [7:0] s_axis_b_tdata, input s_axis_b_tlast,
  output reg m_axis_tvalid, input m_axis_tready, output reg [7:0] m_axis_tdata = 0, output m_axis_tlast);
  wire room = !m_axis_tvalid || m_axis_tready;
  wire take = room && s_axis_a_tvalid && s_axis_b_tvalid;
  assign {s_axis_a_tready, s_axis_b_tready, m_axis_tlast} = {take, take, 1'b1};
  always @(posedge clk) begin
    if (room) m_axis_tvalid <= take;
    if (take) m_axis_tdata <= s_axis_a_tdata ^ s_axis_b_tdata;
    if (rst) m_axis_tvalid <= 0;
  end
endmodule
"""
FAULTS = {
    "wrong data": ("tdata ^ s", "tdata | s", r"m_axis beat \d+ differs", r"m_axis beat \d+ is"),
    "undefined": ("m_axis_tdata = 0", "m_axis_tdata", "m_axis_tdata is undefined", "m_axis is undefined"),
    "withdrawn": ("if (room) m_axis_tvalid", "m_axis_tvalid", "withdrew beat", "withdrew beat"),
    "bubbles": ("take = room", "take = !m_axis_tvalid", "the design is slow", "not finished after"),
    "hangs": ("take = room", "take = 0 && room", "the design hangs", "not finished after"),
    "repeats": ("if (room) m_axis_tvalid <= take", "if (take) m_axis_tvalid <= 1", "one too many", "a beat too many"),
}


def run_testbench(folder, top, *arguments, cwd=None):
    subprocess.run(["iverilog", "-o", "tb", f"{top}_tb.v", f"{top}.v"], cwd=folder, check=True)
    return subprocess.run(["vvp", folder / "tb", *arguments], cwd=cwd or folder, capture_output=True, text=True)


@pytest.fixture
def folder(tmp_path):
    generate(BindConfig(dim=8, width=8), tmp_path / "out", name="top")
    return tmp_path / "out"


def test_a_correct_design_by_another_hand_passes(folder, tmp_path):
    (folder / "top.v").write_text(HANDWRITTEN)
    assert [verdict.failure for verdict in verify(folder, waves=tmp_path / "waves")] == [None, None]
    assert not (tmp_path / "waves").exists()


@pytest.mark.parametrize("fault", FAULTS)
def test_both_benches_catch_a_faulty_file_on_disk(fault, folder, tmp_path):
    right, wrong, by_cocotb, by_testbench = FAULTS[fault]
    (folder / "top.v").write_text(HANDWRITTEN.replace(right, wrong))
    (verdict,) = verify(folder, seeds=[5, 6], waves=tmp_path)
    assert verdict.seed == 5
    assert re.search(by_cocotb, verdict.failure)
    assert verdict.waveform.stat().st_size > 0
    result = run_testbench(folder, "top")
    assert result.returncode != 0
    assert re.search(f"FAIL: .*{by_testbench}", result.stdout)


def test_a_design_that_ignores_reset_in_mid_run_is_caught(folder, tmp_path):
    deaf = HANDWRITTEN.replace("if (rst) m_axis_tvalid <= 0;", "").replace("reg m_axis_tvalid", "reg m_axis_tvalid = 0")
    (folder / "top.v").write_text(deaf)
    assert "after a reset in mid-run" in verify(folder, waves=tmp_path)[0].failure


def test_a_design_that_waits_for_ready_before_it_offers_a_beat_is_caught(folder, tmp_path):
    (folder / "top.v").write_text(HANDWRITTEN.replace("!m_axis_tvalid || m_axis_tready", "m_axis_tready"))
    assert "with stalls" in verify(folder, waves=tmp_path)[0].failure


def test_a_file_that_does_not_compile_fails_with_the_simulators_own_error(folder, tmp_path):
    (folder / "top.v").write_text("module top(; endmodule")
    assert "syntax error" in verify(folder, waves=tmp_path)[0].failure


def test_the_testbench_fails_on_changed_or_missing_vectors(folder, tmp_path):
    assert "PASS" in run_testbench(folder, "top", f"+vectors={folder}", cwd=tmp_path).stdout
    elsewhere = run_testbench(folder, "top", cwd=tmp_path)
    assert elsewhere.returncode != 0
    assert "cannot open" in elsewhere.stdout
    expected = folder / "top.m_axis.hex"
    first, *rest = expected.read_text().split()
    expected.write_text("\n".join([f"{int(first, 16) ^ 1:03x}", *rest]))
    assert "FAIL: m_axis beat 0" in verify(folder, waves=tmp_path)[-1].failure


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"format": 1', '"format": 2', "it has format 2"),
        ('"dim": 8', '"dim": 3', "dim must be from 8"),
        ('"bind"', '"blend"', "'blend' is missing or unknown"),
        ('"top"', '"../top"', "must be 1 to 100 letters"),
        ("{", "", "not a usable configuration"),
    ],
)
def test_a_damaged_configuration_is_refused_with_the_cause(right, wrong, message, folder):
    manifest = folder / "top.hyperloom.json"
    manifest.write_text(manifest.read_text().replace(right, wrong))
    with pytest.raises(InputError, match=message):
        verify(folder)


def test_a_missing_simulator_is_named_with_the_fix(folder, monkeypatch):
    monkeypatch.setenv("PATH", str(folder))
    with pytest.raises(ToolError, match=r"`iverilog` was not found.*apt-get install iverilog"):
        verify(folder)


def test_a_verilator_that_is_too_old_is_named_with_the_fix(folder, monkeypatch):
    (folder / "verilator").write_text("#!/bin/sh\necho Verilator 5.006 2023-01-22\n")
    (folder / "verilator").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    with pytest.raises(ToolError, match=r"is Verilator 5\.006: install Verilator 5\.036 or later"):
        verify(folder, simulator="verilator")


def test_a_generated_folder_is_the_same_every_time(tmp_path):
    config = ItemMemoryConfig(dim=40, width=16, items=4)
    first, second = (generate(config, tmp_path / name) for name in "ab")
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    assert sorted(tmp_path.glob("a/*")) == sorted(first)
    assert "| `tdata[18:16]` | `row` | the row |" in (tmp_path / "a/hyperloom_item_memory.md").read_text()


@pytest.mark.long
@pytest.mark.parametrize(
    "config",
    [*(design(dim=1000, width=64) for design in DESIGNS.values()), CoreConfig(faults=True), ItemMemoryConfig(banks=4)],
    ids=lambda config: config.arguments,
)
def test_the_testbench_passes_on_verilator_with_its_default_warnings(config, tmp_path):
    generate(config, tmp_path, name="top")
    built = subprocess.run(
        ["verilator", "--binary", "-o", "tb", "top_tb.v", "top.v"], cwd=tmp_path, capture_output=True
    )
    assert built.returncode == 0, built.stderr.decode()
    assert b"PASS" in subprocess.run(["obj_dir/tb"], cwd=tmp_path, capture_output=True, check=True).stdout
