"""No command loses a file, and none takes a user's text for code."""

import io
import json
import os
import resource
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from small_models import blobs, model_of

from hyperloom.files import load_model, save_model
from hyperloom.model import InputError

NAMES = ["007", "NA", "1.10", "1.1", "7"]
CODE = ["*/ endmodule", "<script>", "=1+1", "a\n`define x", '"; #error \\', "- {a: [", "| ``` $(x) {{ 1 }}"]
QUICKLY = "--dim 256 --one-pass"
SWEEP = "--ber 0.1 --trials 1 --replay 0 --no-baseline"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def in_a_new_process(line, limit, most):
    code = "import sys, hyperloom.cli.main as cli; sys.exit(cli.main())"
    return subprocess.run(
        [sys.executable, "-c", code, *shlex.split(line)],
        preexec_fn=lambda: resource.setrlimit(limit, (most, most)),
        capture_output=True,
        text=True,
    )


@pytest.fixture
def files(hyperloom):
    np.savez("data.npz", **dict(zip("Xy", blobs(30, 9), strict=True)))
    save_model(model_of("sparse"), "model.npz")
    Path("curve.csv").write_text("volts,ber\n0.9,0.1\n")
    Path("map.csv").write_text("row,bit\n0,1\n")
    Path("out").mkdir()


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(
    ("line", "source", "output"),
    [
        ("train data.npz -o new.npz", "data.npz", "new.npz"),
        ("train people.csv --test data.npz -o new.npz", "data.npz", "new.npz"),
        ("train data.npz --from model.npz -o new.npz", "model.npz", "new.npz"),
        ("save model.npz --backend serial:absent -o new.npz", "model.npz", "new.npz"),
        ("sweep people.csv --overwrite -o out", "people.csv", "out/trials.jsonl"),
        ("sweep model.npz data.npz --overwrite -o out", "model.npz", "out/sweep.json"),
        ("sweep people.csv --voltage curve.csv --overwrite -o out", "curve.csv", "out/sweep.csv"),
        ("sweep people.csv --map map.csv --overwrite -o out", "map.csv", "out/voltage.png"),
        ("verify model.npz --junit new.xml", "model.npz", "new.xml"),
    ],
)
def test_no_command_replaces_its_input_under_another_name(line, source, output, link, files, hyperloom):
    link(Path(source).absolute(), output)
    before = contents()
    status, _, errors = hyperloom(line)
    assert (status, f"{output} is an input of this command" in errors) == (2, True), errors
    assert contents() == before


def test_a_model_replaces_only_a_model_and_a_sweep_only_a_sweep(files, hyperloom):
    Path("out/sweep.csv").write_text("a,b\nx,y\nz,w\n")
    before = contents()
    with pytest.raises(InputError, match=r"data\.npz exists, and is not a model"):
        save_model(model_of("sparse"), "data.npz")
    with pytest.raises(InputError, match="it is a folder"):
        save_model(model_of("sparse"), "out")
    assert "sweep.csv exists, and is no sweep's" in hyperloom("sweep people.csv -o out")[2]
    assert contents() == before
    save_model(replace(load_model("model.npz"), radius=3), "model.npz")
    assert load_model("model.npz").radius == 3


def test_labels_stay_out_of_generated_code_and_a_design_is_made_again_from_its_own_model(hyperloom):
    plain = model_of("record")
    columns = [replace(column, name=name) for column, name in zip(plain.schema.columns, CODE[3:], strict=True)]
    odd = replace(plain, labels=np.array(CODE[:3]), schema=replace(plain.schema, columns=tuple(columns), label=CODE[3]))
    for model, name, folder in ((plain, "plain.npz", "plain"), (odd, "* `x <b>\n.npz", "odd")):
        save_model(model, name)
        assert hyperloom(f"generate {shlex.quote(name)} --name top --width 8 -o {folder}")[0] == 0
    differing = [
        path.name for path in Path("odd").iterdir() if path.read_bytes() != Path("plain", path.name).read_bytes()
    ]
    assert sorted(differing) == ["top.inputs.json", "top.model.npz"]  # and not the Verilog, Markdown or YAML
    described = json.loads(Path("odd/top.inputs.json").read_text())
    assert described["labels"] + [feature["column"] for feature in described["features"]] == CODE

    before = contents()
    assert hyperloom("generate odd/top.model.npz --name top --width 8 -o odd")[0] == 0
    assert contents() == before
    Path("plain.npz").replace("odd/top.v")
    assert "is an input of this command" in hyperloom("generate odd/top.v --name top --width 8 -o odd")[2]


@pytest.mark.parametrize("names", [NAMES, CODE])
def test_names_keep_their_spelling_through_query_training_a_saved_model_and_prediction(names, hyperloom):
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    Path("data.csv").write_text("Code,Kind\n" + "".join(f"{name},{name}\n" for name in quoted) * 6)
    for name in names:
        output = hyperloom(f"query data.csv --where {shlex.quote('Code=' + name)} --get Kind --json")[1]
        assert json.loads(output)["answers"] == [name] * 6
    assert hyperloom(f"train data.csv {QUICKLY} -o model.npz")[0] == 0
    model = load_model("model.npz")
    assert sorted(model.labels) == sorted(model.schema.columns[0].categories) == sorted(names)
    result = json.loads(hyperloom("predict model.npz data.csv --json")[1])
    assert (result["predictions"], result["accuracy"]) == (names * 6, 1)


def test_a_name_that_the_terminal_cannot_show_is_escaped(hyperloom, monkeypatch):
    Path("names.csv").write_text("Name,Age\nZo\xeb,3\n", "utf-8")
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert hyperloom("query names.csv --get Name")[0] == 0
    assert terminal.buffer.getvalue() == b"Zo\\xeb\n"


def test_a_full_disk_is_named_and_leaves_the_earlier_model(files):
    before = contents()
    result = in_a_new_process(f"train data.npz {QUICKLY} -o model.npz", resource.RLIMIT_FSIZE, 1000)
    assert (result.returncode, result.stderr) == (2, "hyperloom: error: model.npz: File too large\n")
    assert contents() == before


@pytest.mark.long
def test_a_full_disk_leaves_an_earlier_sweep_which_then_resumes(hyperloom):
    hyperloom(f"sweep people.csv {SWEEP} -o out")
    before, longer = contents(), f"sweep people.csv {SWEEP} --trials 2 -o out"
    result = in_a_new_process(longer, resource.RLIMIT_FSIZE, 10_000)
    assert (result.returncode, "File too large" in result.stderr) == (2, True)
    assert [path.name for path, content in contents().items() if before.get(path) != content] == ["trials.jsonl"]
    assert hyperloom(longer)[0] == 0


def test_ctrl_c_while_writing_leaves_the_earlier_model(files, hyperloom, monkeypatch):
    def interrupted(path, data):
        with path.open("wb") as file:
            file.write(data[:100])
        raise KeyboardInterrupt

    before = contents()
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    assert hyperloom(f"train data.npz {QUICKLY} -o model.npz") == (130, "", "hyperloom: interrupted\n")
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        f"train data.npz {QUICKLY} -o model.npz",
        pytest.param("query people.csv --get Name --backend rtl --dim 999 --width 8", marks=pytest.mark.long),
        pytest.param("sweep model.npz data.npz --trials 2 -o out", marks=pytest.mark.long),
        pytest.param("verify bind --dim 72 --width 8", marks=pytest.mark.long),
    ],
)
def test_ordinary_commands_work_in_two_gigabytes_of_address_space(line, files):
    result = in_a_new_process(line, resource.RLIMIT_AS, 2_000_000_000)
    assert result.returncode == 0, result.stderr
