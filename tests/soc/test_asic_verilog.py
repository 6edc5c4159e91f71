import random
import re
import subprocess

import pytest
from small_models import ALL_KINDS, model_of

from hyperloom.hw import DESIGNS, BundleConfig, ClassifierConfig, CoreConfig, ItemMemoryConfig, to_verilog
from hyperloom.sim import generate, verify

MEMORY = ItemMemoryConfig(dim=50, width=16, items=6)
HARD_CASES = [
    BundleConfig(dim=100, width=8, counter_bits=3),
    CoreConfig(dim=100, width=8, items=6, banks=2, counter_bits=3, all_sites=True, harden=True),
    CoreConfig(dim=50, width=16, items=6, spram=True),
    ItemMemoryConfig(dim=8, width=8, items=5, banks=2, all_sites=True),
]
QUICK_KINDS = ["projection", "ngram"]


def powered_up_at_random(verilog, rng):
    """A simulator takes the `else` of an undefined condition, which can hide what real values show."""

    def fill(found):
        declaration, top, name, words = found.groups()
        value = f"{int(top or 0) + 1}'h{rng.getrandbits(int(top or 0) + 1):x}"
        places = [f"[{place}]" for place in range(max(map(int, re.findall(r"\d+", words))) + 1)] if words else [""]
        return f"{declaration} initial begin {' '.join(f'{name} {place} = {value};' for place in places)} end"

    filled, count = re.subn(
        r"^(  reg (?:signed )?(?:\[(\d+):\d+\] )?([^\s;]+) *(\[\d+:\d+\])?;)", fill, verilog, flags=re.M
    )
    assert count == len(re.findall(r"^  reg ", verilog, re.M))
    return filled


def simulated(folder, *options):
    subprocess.run(["iverilog", "-o", "tb", *options, "top_tb.v", "top.v"], cwd=folder, check=True)
    return subprocess.run(["vvp", "tb"], cwd=folder, capture_output=True, text=True).stdout


def assert_needs_no_initial_value(config, folder, seeds):
    verilog = generate(config, folder, name="top", asic=True)[0]
    text = verilog.read_text()
    assert not re.search(r"\binitial\b|\breg\b[^;\n]*=|\$readmem", text)
    assert [verdict.failure for verdict in verify(folder, seeds=seeds, waves=folder)] == [None] * (len(seeds) + 1)
    for seed in [9, *seeds]:
        verilog.write_text(powered_up_at_random(text, random.Random(seed)))
        assert "PASS" in simulated(folder)


@pytest.mark.parametrize("design", DESIGNS)
def test_a_block_works_from_undefined_and_from_random_state(design, tmp_path):
    assert_needs_no_initial_value(
        MEMORY if design == MEMORY.design else DESIGNS[design](dim=50, width=16), tmp_path, []
    )


@pytest.mark.parametrize("kind", QUICK_KINDS)
def test_a_classifier_works_from_undefined_and_from_random_state(kind, tmp_path):
    config = ClassifierConfig(model=model_of(kind), width=16, items=6, learn_on_chip=kind == "ngram")
    assert_needs_no_initial_value(config, tmp_path, [1] if kind == "projection" else [])


@pytest.mark.long
@pytest.mark.parametrize("case", [*DESIGNS, *HARD_CASES, *ALL_KINDS], ids=lambda case: getattr(case, "arguments", case))
def test_every_design_works_from_any_state_under_stalls_and_resets(case, tmp_path):
    if case in ALL_KINDS:
        case = ClassifierConfig(model=model_of(case), width=32, learn_on_chip=True, faults=True)
    assert_needs_no_initial_value(DESIGNS[case](dim=200, width=32) if case in DESIGNS else case, tmp_path, [1, 2, 3])


def test_a_design_that_leans_on_its_initial_state_is_caught(tmp_path):
    verilog = generate(MEMORY, tmp_path, name="top", asic=True)[0]
    text = verilog.read_text().replace("if (rst)", "if (0)")
    verilog.write_text(text)
    assert "undefined" in verify(tmp_path, waves=tmp_path)[0].failure
    verilog.write_text(powered_up_at_random(text, random.Random(0)))
    assert "FAIL" in simulated(tmp_path)


def test_the_rams_are_listed_and_a_users_own_modules_replace_them(tmp_path):
    generate(MEMORY, tmp_path, name="top", asic=True)
    listed = re.findall(r"^\| `(top_ram_\w+)` \| (\d+) \| (\d+) \|", (tmp_path / "top.md").read_text(), re.M)
    assert ("top_ram_24x16", "24", "16") in listed  # 6 rows of 4 beats
    own = """module {0}(input clk, write_enable, read_enable, input [$clog2({1}) - 1:0] write_address, read_address,
                        input [{2} - 1:0] write_data, output reg [{2} - 1:0] read_data);
        reg [{2} - 1:0] inverted [0:{1} - 1];
        initial $display("OWN {0}");
        always @(posedge clk) if (write_enable) inverted[write_address] <= ~write_data;
        always @(posedge clk) if (read_enable) read_data <= ~inverted[read_address];
        endmodule
    """
    (tmp_path / "rams.v").write_text("".join(own.format(*ram) for ram in listed))
    output = simulated(tmp_path, "-DHYPERLOOM_EXTERNAL_RAMS", "rams.v")
    assert "PASS" in output
    assert set(re.findall(r"OWN (\w+)", output)) == {name for name, *_ in listed}


def test_two_designs_with_like_rams_compile_together_as_verilog_2001(tmp_path):
    (tmp_path / "both.v").write_text(to_verilog(MEMORY, "first", asic=True) + to_verilog(MEMORY, "second", asic=True))
    compiled = subprocess.run(["iverilog", "-g2001", "both.v"], cwd=tmp_path, capture_output=True, text=True)
    assert (compiled.returncode, compiled.stderr) == (0, "")
