import json
from pathlib import Path

import numpy as np
import pytest
from small_models import blobs, log

from hyperloom.files import load_model

LABELS = ["*/ endmodule", "<script>", "=1+1"]


@pytest.fixture
def trained(hyperloom):
    rows, labels = blobs(150, 5)
    lines = [
        f"{n},{LABELS[label]},{','.join(f'{value:.3f}' for value in row)}"
        for n, (row, label) in enumerate(zip(rows, labels, strict=True))
    ]
    for name, part in (("data.csv", lines[:120]), ("new.csv", lines[120:])):
        Path(name).write_text("\n".join(["row,kind,a,b,c,d,e", *part]))
    return hyperloom("train data.csv --label kind --dim 64 --epochs 30 -o model.npz")


def test_train_says_what_it_chose_and_how_it_scored(trained):
    status, output, errors = trained
    assert status == 0
    for part in (
        "learned (D = 64",
        "96 to train on; 24 to score, held out",
        "balanced",
        "baseline 33.33%",
        "b: <script>",
    ):
        assert part in output
    assert "Leaving out 'row'" in errors


def test_three_commands_give_verified_hardware(trained, hyperloom):
    on_model, on_rtl = (
        json.loads(hyperloom(f"predict model.npz new.csv --json --width 16 --backend {name}")[1])
        for name in ("model", "rtl")
    )
    assert on_rtl.pop("cycles") > 30
    assert on_rtl == on_model | {"backend": "rtl"}
    assert on_model["accuracy"] == np.mean(np.array(on_model["predictions"]) == LABELS * 10) > 0.9
    assert hyperloom("predict model.npz new.csv")[1].splitlines() == on_model["predictions"]

    generated = json.loads(hyperloom("generate model.npz --rate 2.5M -o out --json")[1])
    assert generated["samples_per_second"] >= 2.5e6
    assert [path.name for path in Path("out").iterdir() if b"<script>" in path.read_bytes()] == [
        "hyperloom_classifier.inputs.json"
    ]
    Path("model.npz").unlink()
    assert hyperloom("verify out")[0] == 0


def test_from_adds_a_class_to_a_model(trained, hyperloom):
    Path("more.csv").write_text("a,b,c,d,e,kind\n" + "9,-9,9,-9,9,other\n" * 3)
    status, output, _ = hyperloom("train more.csv --from model.npz --test new.csv -o next.npz --json")
    assert (status, json.loads(output)["trained_on"]) == (0, 3)
    assert load_model("next.npz").classes[:3] == load_model("model.npz").classes
    assert hyperloom("predict next.npz more.csv")[1] == "other\n" * 3


def test_a_log_is_cut_the_same_way_in_training_and_prediction(hyperloom):
    data = log(600, 3)
    np.savez("log.npz", X=data.data, y=data.labels)
    trained = json.loads(hyperloom("train log.npz --window 10 --hop 4 --dim 256 -o model.npz --json")[1])
    assert (trained["encoder"], trained["split"]) == ("signal", "held out, whole repetitions")
    predicted = json.loads(hyperloom("predict model.npz log.npz --json")[1])
    assert (len(predicted["predictions"]), predicted["accuracy"]) == ((600 - 10) // 4 + 1, 1)


def test_no_window_joins_the_two_sides_of_a_gap_in_the_labels(hyperloom):
    labels = (["a"] * 15 + [""] * 5 + ["a"] * 15 + [""] * 5 + ["b"] * 15 + [""] * 5) * 2
    Path("log.csv").write_text("x,kind\n" + "".join(f"{n**3 % 97},{label}\n" for n, label in enumerate(labels)))
    output = hyperloom("train log.csv --window 10 --dim 64 --one-pass --holdout 0 -o model.npz --json")[1]
    assert json.loads(output)["trained_on"] == 6


def test_a_label_with_a_line_break_is_predicted_on_one_line(hyperloom):
    Path("data.csv").write_text("x,kind\n" + '1,"very\nlow"\n9,high\n' * 3)
    hyperloom("train data.csv --dim 64 --one-pass -o model.npz")
    assert hyperloom("predict model.npz data.csv")[1] == "very low\nhigh\n" * 3


def test_a_text_model_reads_a_file_of_lines(hyperloom):
    Path("texts").mkdir()
    Path("texts/sheep.txt").write_text("baa baa\nbaaaa\n" * 5)
    Path("texts/cow.txt").write_text("moo moo\nmoooo\n" * 5)
    Path("new.txt").write_text("mooo\nba\nbaaa\n")
    assert hyperloom("train texts -o model.npz")[0] == 0
    assert hyperloom("predict model.npz new.txt")[:2] == (0, "cow\n(too short)\nsheep\n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train data.csv -o x.npz", "Is --label the right column?"),
        ("train data.csv --label sort -o x.npz", "the fields are 'row', 'kind'"),
        ("train data.csv --label kind -o data.csv", "is an input of this command"),
        ("train data.csv --label kind -o new.csv", "new.csv exists, and is not a model"),
        ("train data.csv --label kind -o new.csv/x.npz", "new.csv is not a folder"),
        ("train data.csv --from model.npz -o model.npz", "is an input of this command"),
        ("train data.csv --from model.npz --dim 99 -o x.npz", "takes no --dim"),
        ("predict data.csv model.npz", "data.csv: it is damaged, or is not an .npz"),
        ("predict missing.npz new.csv", "missing.npz: No such file"),
        ("predict model.npz people.csv", "no field is named 'a'"),
        ("generate model.npz --rate 1G -o x", "the best is"),
        ("generate model.npz --rate fast -o x", "is not a rate"),
        ("generate model.npz --rate 1k --width 8 -o x", "only one of"),
        ("generate model.npz --dim 99 -o x", "has no option --dim"),
        ("generate model.npz --max-length 9 -o x", "applies to the ngram encoder"),
        ("generate core --learn-on-chip -o x", "has no option --learn-on-chip"),
    ],
)
def test_bad_usage_names_its_cause_and_writes_nothing(line, message, trained, hyperloom):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, output, errors = hyperloom(line)
    assert (status, output) == (2, "")
    assert message in errors
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
