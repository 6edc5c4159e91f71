import json
from pathlib import Path

import openpyxl
import pytest

PEOPLE = Path(__file__).parents[2] / "examples" / "people.csv"


@pytest.mark.parametrize("backend", ["model", "rtl"])
@pytest.mark.parametrize(
    ("options", "status", "output"),
    [
        ("--where Name=Chandler --get Occupation --ber 0.2", 0, "Transponster\n"),
        ("--where Name=Chandler --get Occupation --ber 0.2 --store superposed", 0, "Transponster\n"),
        ("--where country=usa --get name", 0, "Chandler\nMonica\nRoss\n"),
        ("--where Country=UK --where Occupation=Student --get Name", 0, "Emily\n"),
        ("--where Country=USA --where Occupation=Student --get Name", 1, "no match\n"),
        ("--where Name=Joey --get Occupation --store superposed", 1, "no match\n"),
        ("--get Country", 0, "India\nUSA\nUSA\nUSA\nUK\n"),
    ],
)
def test_query_prints_every_matching_row_or_no_match(options, status, output, backend, hyperloom):
    assert hyperloom(f"query people.csv {options} --backend {backend}")[:2] == (status, output)


def test_query_json_is_one_object_with_the_answers_in_table_order(hyperloom):
    status, output, _ = hyperloom("query people.csv --where Occupation=Student --get Name --backend rtl --json")
    assert (status, json.loads(output)["answers"]) == (0, ["Rishi", "Emily"])
    assert json.loads(output)["cycles"] > 0
    status, output, errors = hyperloom("query people.csv --where Name=Chandlre --get Name --json")
    assert (status, json.loads(output)["answers"]) == (1, [])
    assert "'Chandler'" in errors


def test_query_reads_a_workbook_and_a_value_with_an_equals_sign(hyperloom):
    book = openpyxl.Workbook()
    for row in (["Id", "Rule", "Owner"], [7, "a=b", "Ann"], [8, "a=c", "Bo"]):
        book.active.append(row)
    book.save("rules.xlsx")
    assert hyperloom("query rules.xlsx --where Rule=a=c --get Id")[:2] == (0, "8\n")


def test_query_is_right_on_ten_thousand_rows_of_twenty_columns_with_a_fifth_of_the_bits_flipped(hyperloom):
    rows = [[f"n{row}", f"g{row % 10}", *(str(row * column % 97) for column in range(18))] for row in range(10_000)]
    Path("big.csv").write_text("\n".join(map(",".join, [["Name", "Group", *"abcdefghijklmnopqr"], *rows])))
    result = json.loads(hyperloom("query big.csv --where Group=g3 --get Name --ber 0.2 --json")[1])
    assert result["answers"] == [f"n{row}" for row in range(3, 10_000, 10)]
    assert result["dim"] == 10_000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("query people.csv --where Age=3 --get Name", "the fields are 'Name', 'Country', 'Occupation'"),
        ("query people.csv --get Age", "the fields are 'Name', 'Country', 'Occupation'"),
        ("query people.csv --where Name --get Name", "FIELD=VALUE"),
        ("query absent.csv --get Name", "absent.csv: No such file"),
        ("query people.csv --get Name --dim 64", "need at least"),
        ("query people.csv --get Name --ber 0.7", "ber must be from 0 to 0.5"),
        ("query people.csv --get Name --key Name", "--key applies only"),
        ("query people.csv --get Name --store superposed --where Country=UK", "looked up by its key"),
        ("query people.csv --get Name --store superposed --key Country", "'USA' repeats"),
        ("generate adder -o out", "or one of bind, permute"),
        ("generate bind -o out --banks 2", "bind has no option --banks"),
        ("generate bind -o out --width 100", "width must be a power of two"),
        ("generate bind -o people.csv", "people.csv"),
        ("verify nowhere", "is not a folder, a model file or"),
        ("verify .", "holds no generated design"),
        ("verify . --dim 64", "takes no --dim"),
        ("verify bind --runs 0", "--runs must be from 1"),
        ("demo --backend model --dim 64", "need at least"),
    ],
)
def test_bad_input_gives_status_2_names_the_cause_and_writes_nothing(line, message, hyperloom, tmp_path):
    status, output, errors = hyperloom(line)
    assert (status, output) == (2, "")
    assert message in errors
    assert list(tmp_path.iterdir()) == [tmp_path / "people.csv"]


def test_the_command_in_a_files_header_makes_the_same_file(hyperloom):
    assert hyperloom("generate item-memory --dim 40 --width 8 --items 3 --ber 1e-6 --name cam -o first")[0] == 0
    command = Path("first/cam.v").read_text().splitlines()[0].partition(": hyperloom ")[2]
    status, output, _ = hyperloom(f"{command} -o second --json")
    assert (status, json.loads(output)["top"]) == (0, "cam")
    assert Path("second/cam.v").read_bytes() == Path("first/cam.v").read_bytes()


def test_verify_checks_every_design_in_a_folder_and_a_failure_can_be_replayed(hyperloom):
    hyperloom("generate permute --dim 20 --width 8 -o out")
    hyperloom("generate bind --dim 20 --width 8 -o out")
    status, output, _ = hyperloom("verify out --json")
    assert (status, len(json.loads(output)["runs"])) == (0, 4)

    verilog = Path("out/hyperloom_bind.v")
    verilog.write_text(verilog.read_text().replace(" ^ ", " | "))
    status, output, _ = hyperloom("verify out --seed 41")
    failure, model, design, waveform, again, *_ = output.splitlines()
    assert status == 1
    assert failure.startswith("FAIL hyperloom_bind, seed 41: cycle ")
    assert "m_axis beat" in failure
    assert model.split()[1:] != design.split()[1:]
    assert Path(waveform.split()[-1]).is_file()
    assert hyperloom(again.partition("hyperloom ")[2])[:2] == (1, output)


def test_the_demo_meets_every_expectation_and_gives_the_same_figures_on_both_back_ends(hyperloom):
    status, output, _ = hyperloom("demo --json")
    on_rtl, on_model = json.loads(output), json.loads(hyperloom("demo --backend model --json -o other")[1])
    assert (status, on_rtl["backend"], on_rtl["dim"], on_rtl["passed"]) == (0, "rtl", 10_000, True)
    assert on_rtl["checks"] == on_model["checks"]
    measured = {check["what"]: check["measured"] for check in on_rtl["checks"]}
    assert measured["Cosine of sign(a + b) to a"] == pytest.approx(0.707, abs=0.002)
    assert measured["Chandler's occupation (superposed, 20% flipped)"] == "Transponster"
    assert measured["Recall of a field, 50% flipped"] < 0.2
    assert "module hyperloom_core" in Path("build/hyperloom_core.v").read_text()
    assert all(Path("build", name).read_bytes().startswith(b"\x89PNG") for name in ("recall.png", "distances.png"))


def test_the_demo_fails_when_its_back_end_is_wrong(hyperloom, monkeypatch):
    monkeypatch.setattr("hyperloom.model.faults.Faults.threshold", 0)
    status, output, _ = hyperloom("demo --backend model")
    assert status == 1
    assert "FAILED" in output
