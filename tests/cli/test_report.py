import json
from pathlib import Path

import pytest
from small_models import model_of

from hyperloom.files import save_model
from hyperloom.hw import ClassifierConfig


def test_a_routed_report_gives_the_keys_that_scripts_rely_on(hyperloom):
    status, output, _ = hyperloom("report bind --dim 64 --width 16 --target ecp5 --json")
    facts = json.loads(output)
    assert (status, facts["stage"], facts["ffs"], facts["brams"]) == (0, "post-route", 18, 0)
    assert facts["luts"] >= 16
    assert facts["operations_per_second"] == pytest.approx(facts["fmax_mhz"] * 1e6 / 4)


def test_an_estimate_claims_no_fmax_and_names_the_clock_of_its_rate(hyperloom):
    save_model(model_of("ngram"), "model.npz")
    line = "report model.npz --width 32 --target xilinx --estimate --clock 50"
    facts = json.loads(hyperloom(f"{line} --json")[1])
    assert (facts["stage"], facts["fmax_mhz"]) == ("estimate", None)
    assert facts["samples_per_second"] == pytest.approx(ClassifierConfig(model=model_of("ngram"), width=32).rate(50e6))
    assert "a second if clocked at 50 MHz" in hyperloom(line)[1]


def test_a_design_that_is_too_large_is_reported_with_what_it_lacks(hyperloom):
    status, output, errors = hyperloom("report item-memory --target ice40 --estimate --json")
    assert (status, json.loads(output)["fits"]) == (0, False)
    assert "block RAMs of 30" in errors


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report bind --target asic", "give --liberty FILE"),
        ("report bind --target asic --liberty none.lib", "none.lib"),
        ("report bind --target asic --liberty people.csv", "not a Liberty file"),
        ("report bind --target asic --liberty people.csv --activity 7", "at most 1"),
        ("report bind --target asic --estimate", "only to FPGA targets"),
        ("report bind --liberty people.csv", "only to --target asic"),
        ("report bind --clock 0", "--clock is in MHz"),
        ("generate bind --clock 50 -o out", "has no option --clock"),
        ("verify . --asic", "takes no --asic"),
    ],
)
def test_bad_usage_is_refused_with_its_cause(line, message, hyperloom):
    status, _, errors = hyperloom(line)
    assert status == 2
    assert message in errors


def test_the_command_on_the_page_regenerates_a_folder_for_an_asic_soc(hyperloom):
    assert hyperloom("generate bind --dim 80 --width 8 --asic --axi --clock 250 --name top -o first")[0] == 0
    assert "set period 4.0" in Path("first/top.sdc").read_text()
    page = Path("first/top.md").read_text()
    command = next(line for line in page.splitlines() if line.startswith("hyperloom generate"))
    assert hyperloom(command.removeprefix("hyperloom").replace("-o .", "-o second"))[0] == 0
    first, second = ({path.name: path.read_bytes() for path in Path(name).iterdir()} for name in ("first", "second"))
    assert first == second
