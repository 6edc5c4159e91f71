import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from small_models import ALL_KINDS, data_for, model_of

from hyperloom.files import load_model, save_model
from hyperloom.files.models import FORMAT
from hyperloom.model import InputError

SAVED = Path(__file__).with_name("saved")


@pytest.fixture
def path(tmp_path):
    save_model(model_of("learned"), tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, change):
    with np.load(path) as saved:
        arrays = dict(saved)
    description = json.loads(arrays["model"].item())
    change(description, arrays)
    np.savez(path, **{**arrays, "model": np.array(json.dumps(description))})


@pytest.mark.parametrize("kind", ALL_KINDS)
def test_a_saved_model_gives_the_same_answers(kind, tmp_path):
    model, data = model_of(kind), data_for(kind).data
    save_model(model, tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert np.array_equal(loaded.classify(data), model.classify(data))
    assert (loaded.predict(data), loaded.schema) == (model.predict(data), model.schema)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_files_of_every_format_still_give_their_answers(version):
    cases = json.loads((SAVED / f"format{version}.json").read_text())
    assert len(cases) >= 6
    for name, case in cases.items():
        model = load_model(SAVED / f"format{version}-{name}.npz")
        assert model.predict(case["samples"]) == case["predictions"]
        assert model.classify(case["samples"]).distances.tolist() == case["distances"]


def test_any_damaged_byte_is_refused_or_harmless(path):
    whole, data, refused = path.read_bytes(), data_for("learned").data, 0
    expected = model_of("learned").classify(data)
    for place in range(0, len(whole), 13):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :])
        try:
            assert np.array_equal(load_model(path).classify(data), expected)
        except InputError:
            refused += 1
    assert refused > len(whole) // 26


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved, arrays: saved.update(format=FORMAT + 1), f"format {FORMAT + 1}.*upgrade Hyperloom"),
        (lambda saved, arrays: saved["classifier"].update(type="Path"), "damaged"),
        (lambda saved, arrays: saved["classifier"].update(radius=-4), "damaged: radius"),
        (lambda saved, arrays: arrays.pop("classifier.labels"), "damaged"),
        (lambda saved, arrays: arrays.update({"classifier.encoder.thresholds": np.zeros(3, int)}), "do not fit"),
        (lambda saved, arrays: arrays.update({"classifier.labels": np.array([Path()] * 3)}), "Python objects"),
    ],
)
def test_an_altered_or_newer_file_is_refused_with_the_cause(change, message, path):
    rewrite(path, change)
    with pytest.raises(InputError, match=message):
        load_model(path)


def test_other_files_are_refused(path):
    for content in (b"", path.read_bytes()[:-40], pickle.dumps({"model": 1})):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"model\.npz: it is damaged, or is not an \.npz"):
            load_model(path)
    np.savez(path, X=np.zeros(3))
    with pytest.raises(InputError, match="not a model file"):
        load_model(path)
