import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from hyperloom.sim import Verdict
from hyperloom.sim.junit import to_junit
from hyperloom.sim.random_designs import RANDOM_DESIGNS, random_config


@pytest.mark.parametrize("design", RANDOM_DESIGNS)
def test_a_seed_always_draws_the_same_configuration_and_seeds_differ(design):
    first, again, *others = (random_config(design, seed).identity for seed in (0, 0, 1, 2))
    assert first == again
    assert len({first, *others}) == 3


def test_random_runs_go_through_the_designs_in_turn(hyperloom):
    status, output, _ = hyperloom("verify --random --runs 2 --json")
    runs = [(run["name"], run["seed"]) for run in json.loads(output)["runs"] if run["seed"] is not None]
    assert (status, runs) == (0, [("hyperloom_bind", 0), ("hyperloom_permute", 1)])


@pytest.mark.parametrize("simulator", ["icarus", pytest.param("verilator", marks=pytest.mark.long)])
def test_junit_holds_a_failure_with_a_command_that_repeats_it(simulator, hyperloom):
    for name in ("good", "wrong"):
        hyperloom(f"generate bind --dim 8 --width 8 --name {name} -o out")
    Path("out/wrong.v").write_text(Path("out/wrong.v").read_text().replace(" ^ ", " | "))
    assert hyperloom(f"verify out --bench-seed 3 --simulator {simulator} --junit ci/results.xml")[0] == 1
    suite = ElementTree.parse("ci/results.xml").find("testsuite")
    (failed,) = (case for case in suite if len(case))
    assert (suite.get("failures"), failed.get("classname"), failed.get("name")) == ("1", f"{simulator}.wrong", "seed 3")
    assert Path(re.search("waveform: (.*)", failed[0].text)[1]).stat().st_size > 0
    status, output, _ = hyperloom(re.search("again: hyperloom (.*)", failed[0].text)[1])
    assert status == 1
    assert failed[0].get("message") in output


def test_a_tools_output_cannot_break_the_xml():
    xml = to_junit([Verdict(name="top", seed=1, failure="\x1b[31m<error> & \x00")])
    assert ElementTree.fromstring(xml).find(".//failure").text == "?[31m<error> & ?"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("verify --random --dim 64", "takes no --dim"),
        ("verify people.csv --random", "there is no random 'people.csv'"),
        ("verify bind --junit people.csv", "ends in .xml"),
    ],
)
def test_bad_usage_is_refused_with_its_cause(line, message, hyperloom):
    status, _, errors = hyperloom(line)
    assert status == 2
    assert message in errors
