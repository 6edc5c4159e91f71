import re
import subprocess
from collections import Counter

import pytest

from hyperloom.boards.asic import asic_report
from hyperloom.hw import BindConfig, ItemMemoryConfig
from hyperloom.model import HyperloomError
from hyperloom.sim import generate
from hyperloom.tools.programs import run_yosys

BIND = BindConfig(dim=80, width=8)
GATES = {"INV": "!A", "BUF": "A", "NAND": "!(A&B)", "NOR": "!(A|B)"}
GATE_NS, LAUNCH_NS, SETUP_NS, FLOP_AREA, CLOCK_EDGE_PJ = 0.1, 0.33, 0.02, 10_000, 1


def tables(kinds, value):
    return " ".join(f'{kind}(square) {{ values("{value}, {value}", "{value}, {value}"); }}' for kind in kinds.split())


def arc(pin, delay, kind):
    delays = f"{tables('cell_rise cell_fall', delay)} {tables('rise_transition fall_transition', 0.01)}"
    return f'timing() {{ related_pin: "{pin}"; {kind}; {delays} }}'


def gate(name, function):
    pins = re.findall("[AB]", function)
    sense = f"timing_sense: {'negative' if '!' in function else 'positive'}_unate"
    inputs = " ".join(f"pin({pin}) {{ direction: input; capacitance: 0.001; }}" for pin in pins)
    arcs = " ".join(arc(pin, GATE_NS, sense) for pin in pins)
    return f'cell({name}) {{ area: 1; {inputs} pin(Y) {{ direction: output; function: "{function}"; {arcs} }} }}\n'


def library(with_flop=True):
    """Every gate has an area of 1 and one delay, and only a flip-flop's clock pin takes much energy."""
    flop = f"""cell(DFF) {{ area: {FLOP_AREA}; ff(S, SN) {{ next_state: "D"; clocked_on: "C"; }}
      pin(C) {{ direction: input; clock: true; capacitance: 0.001;
        internal_power() {{ rise_power(scalar) {{ values("{CLOCK_EDGE_PJ}"); }}
                            fall_power(scalar) {{ values("{CLOCK_EDGE_PJ}"); }} }} }}
      pin(D) {{ direction: input; capacitance: 0.001; timing() {{ related_pin: "C"; timing_type: setup_rising;
        rise_constraint(scalar) {{ values("{SETUP_NS}"); }} fall_constraint(scalar) {{ values("{SETUP_NS}"); }} }} }}
      pin(Q) {{ direction: output; function: "S"; {arc("C", LAUNCH_NS, "timing_type: rising_edge")} }} }}"""
    thresholds = {"input": 50, "output": 50, "slew_lower": 20, "slew_upper": 80}
    return f"""library(toy) {{
      delay_model: table_lookup; time_unit: "1ns"; voltage_unit: "1V"; current_unit: "1mA"; nom_voltage: 1;
      leakage_power_unit: "1nW"; capacitive_load_unit(1, pf); pulling_resistance_unit: "1kohm";
      operating_conditions(typical) {{ process: 1; voltage: 1; temperature: 25; }}
      default_operating_conditions: typical;
      {" ".join(f"{name}_threshold_pct_{way}: {pct};" for name, pct in thresholds.items() for way in ("rise", "fall"))}
      lu_table_template(square) {{ variable_1: input_net_transition; variable_2: total_output_net_capacitance;
        index_1("0.001, 1"); index_2("0.001, 1"); }}
      {"".join(gate(*each) for each in GATES.items())} {flop * with_flop}
    }}"""


@pytest.fixture
def liberty(tmp_path):
    (tmp_path / "my cells.lib").write_text(library())
    return tmp_path / "my cells.lib"


@pytest.mark.long  # as it needs OpenSTA
def test_timing_and_energy_follow_the_library(liberty):
    result = asic_report(BIND, liberty, clock=50e6, activity=0.1)
    gates_in_a_row = (1000 / result.fmax_mhz - LAUNCH_NS - SETUP_NS) / GATE_NS
    assert gates_in_a_row == pytest.approx(round(gates_in_a_row), abs=0.01)
    assert 2 <= gates_in_a_row <= 10
    clocking = result.ffs * 2 * CLOCK_EDGE_PJ * 1e-12 * 10  # for the 10 beats of a pair
    assert 1 <= result.joules_per_operation / clocking < 2.05  # OpenSTA 2.0.17 charges each toggle for both edges
    busier = asic_report(BIND, liberty, clock=200e6, activity=1)
    assert 1.0001 < busier.joules_per_operation / result.joules_per_operation < 1.2


@pytest.mark.long
def test_a_flip_flop_with_many_loads_is_buffered(liberty, monkeypatch):
    netlists = []
    monkeypatch.setattr(
        "hyperloom.boards.asic._timing", lambda folder, *_: netlists.append((folder / "mapped.v").read_text()) or {}
    )
    asic_report(ItemMemoryConfig(dim=64, width=64, items=2, top_k=1), liberty)
    loads = Counter(re.findall(r"\.[ABD]\((.*)\)", netlists[0]))
    assert max(loads[net] for net in re.findall(r"\.Q\((.*)\)", netlists[0])) in range(2, 17)


@pytest.mark.long
def test_memory_is_counted_in_bits_and_not_in_area(liberty):
    small, large = (asic_report(ItemMemoryConfig(dim=dim, width=8, items=64, top_k=1), liberty) for dim in (512, 1016))
    assert large.memory_bits >= 64 * 1016 > small.memory_bits >= 64 * 512
    assert large.logic_area < 1.2 * small.logic_area


def test_without_opensta_there_is_area_and_a_word_on_what_is_missing(liberty, monkeypatch, caplog):
    monkeypatch.setenv("PATH", str(liberty.parent))
    result = asic_report(BIND, liberty)
    assert (result.library, result.ffs, result.memory_bits) == ("toy", 8 + 2, 0)  # a beat, tlast and tvalid
    assert result.logic_area == result.ffs * FLOP_AREA + (result.cells - result.ffs)
    assert (result.fmax_mhz, result.joules_per_operation) == (None, None)
    assert "apt-get install opensta" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b\n", "not a Liberty file"), (library(False), "flip-flops are not")],
    ids=["table", "no flip-flop"],
)
def test_a_library_that_will_not_do_is_refused(text, message, liberty):
    liberty.write_text(text)
    with pytest.raises(HyperloomError, match=message):
        asic_report(BIND, liberty)


@pytest.mark.long
def test_opensta_reads_the_sdc_and_finds_every_port_constrained(liberty, tmp_path):
    generate(BIND, tmp_path, name="top", asic=True, axi=True, clock=250e6)
    liberty.rename(tmp_path / "toy.lib")
    mapping = "dfflibmap -liberty toy.lib; abc -liberty toy.lib; splitnets; opt_clean -purge; rename -enumerate"
    output = "write_verilog -noattr -simple-lhs gates.v"
    run_yosys(f"read_verilog top.v top_axi.v; synth -flatten -noabc -top top_axi; {mapping}; {output}", tmp_path)
    (tmp_path / "check.tcl").write_text("""
        read_liberty toy.lib; read_verilog gates.v; link_design top_axi; read_sdc top.sdc
        puts "period [get_property [get_clocks clk] period]"
        puts "complete [check_setup -verbose -no_input_delay -no_output_delay -no_clock]"
    """)
    said = subprocess.check_output(["sta", "-no_splash", "-exit", "check.tcl"], cwd=tmp_path, text=True).split()
    assert (said[0], float(said[1]), said[2:]) == ("period", 4, ["complete", "1"])
