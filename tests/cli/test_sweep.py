import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from small_models import blobs

PROGRAM = Path(__file__).parents[2] / "examples" / "programs" / "sentence.py"


def test_a_table_is_swept_over_a_published_curve(hyperloom):
    status, output, _ = hyperloom("sweep people.csv --voltage bram-kc705 --trials 2 --replay 0 -o out")
    assert status == 0
    for words in ("limit not reached at 0.53 V", "Salami", "assumed to go as V squared", "not a measurement", "8-bit"):
        assert words in output
        assert words in Path("out/report.html").read_text()


def test_models_are_swept_side_by_side_and_the_results_say_how(hyperloom):
    (x, y), (test_x, test_y) = blobs(90, 5), blobs(30, 5, seed=1)
    np.savez("data.npz", X_train=x, y_train=y, X_test=test_x, y_test=test_y)
    trained = [
        json.loads(hyperloom(f"train data.npz --encoder record --dim {dim} -o {dim}.npz --json")[1])
        for dim in (16, 512)
    ]
    line = "sweep 16.npz 512.npz data.npz --ber 0:50%:3 --trials 4 --replay 0 --target 90% -o out --json"
    results = json.loads(hyperloom(line)[1])
    assert [(point["dim"], point["ber"]) for point in results["points"]] == [
        (dim, ber) for dim in (16, 512) for ber in (0, 0.25, 0.5)
    ]
    assert [point["accuracy"] for point in results["points"][::3]] == [each["accuracy"] for each in trained]
    assert [each["dim"] for each in results["smallest_dims"][1:]] == [512, None]
    assert results["inputs"]["files"]["data.npz"] == hashlib.sha256(Path("data.npz").read_bytes()).hexdigest()
    assert (results["options"]["trials"], len(results["chip_seeds"])) == (4, 4)
    assert "trained on 90 samples" in results["baseline"]["description"]


def test_a_program_is_swept_from_its_file(hyperloom):
    output = hyperloom(f"sweep {PROGRAM} --ber 0.1,0.5 --trials 3 --replay 0 -o out --json")[1]
    assert [point["accuracy"] > 0.9 for point in json.loads(output)["points"]] == [True, False]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model.npz", "give MODEL DATA"),
        ("people.csv --get Age", "no field is named 'Age'"),
        ("people.csv --ber 0:0.5", "FIRST:LAST:COUNT"),
        ("people.csv --label Name", "takes no --label"),
        ("people.csv --voltage sram-14nm --ber 0.1", "only one of"),
        ("sweep.csv", "is an input of this command"),
    ],
)
def test_bad_input_gives_status_2_and_names_the_cause(hyperloom, line, message):
    Path("sweep.csv").write_text("a,b\n1,2\n3,4\n")
    status, _, errors = hyperloom(f"sweep {line} -o .")
    assert (status, message in errors) == (2, True), errors
    assert not Path("trials.jsonl").exists()
