import numpy as np
import pandas as pd
import pytest
from small_models import data_for, model_of

from hyperloom.model import Dataset, HDCClassifier, InputError, evaluate, train
from hyperloom.model.learning.datasets import Column
from hyperloom.model.learning.quantiser import Quantiser
from hyperloom.model.learning.samples import Samples

ROWS = np.random.default_rng(0).normal(size=(12, 2))
QUICK = {"dim": 64, "one_pass": True}


@pytest.mark.parametrize("labels", [[[0, 1], [1, 0], [0, 1]], [[1, 0, 1]], [[1], [0], [1]], np.float16([1, 0, 1])])
def test_labels_may_be_one_hot_a_row_or_a_column(labels):
    assert Dataset(ROWS[:3], labels).labels.tolist() == [1, 0, 1]


@pytest.mark.parametrize("labels", [["a", np.nan, "b"], ["a", None, "b"], [0, 1e30, 2e30], [[1, 1], [0, 1], [1, 0]]])
def test_gaps_huge_numbers_and_several_labels_at_once_are_refused(labels):
    with pytest.raises(InputError, match="labels"):
        Dataset(ROWS[:3], labels)


def test_empty_labels_are_no_class_and_odd_ones_are_reported(caplog):
    model = train(Dataset(ROWS, ["a", "b"] * 4 + ["", "", "", "a."]), **QUICK).model
    assert model.labels.tolist() == ["a", "a.", "b"]
    assert "only one sample, which may be slips: 'a.'" in caplog.text
    evaluate(model, Dataset(ROWS[:2], ["a", "c"]))
    assert "count as wrong: 'c'" in caplog.text


def test_a_window_longer_than_every_label_is_named_as_the_cause():
    with pytest.raises(InputError, match="shorter --window"):
        train(Dataset(ROWS, list("aabb" * 3)), window=3, **QUICK)


def test_a_wild_value_leaves_the_others_their_codes():
    rows = np.array([*range(64), -99999], float)[:, None]
    assert Quantiser.fit(rows, (Column("x"),), 64, one_hot=True).codes(rows).ravel().tolist() == [*range(64), 0]


def test_masked_values_are_missing():
    assert np.array_equal(Samples.from_rows(np.ma.masked_equal([[1, -9]], -9)).rows, [[1, np.nan]], equal_nan=True)


def test_a_column_of_texts_is_texts_and_one_string_is_not():
    column, labels = np.array([["baa baa"], ["moo moo"]] * 3, object), ["sheep", "cow"] * 3
    estimator = HDCClassifier("ngram", n=1, **QUICK).fit(column, labels)
    assert estimator.predict(column).tolist() == labels
    with pytest.raises(InputError, match="list of texts"):
        estimator.predict("moo")


def test_texts_that_are_all_too_short_are_named_as_the_cause():
    with pytest.raises(InputError, match="no text is long enough for one 3-gram"):
        HDCClassifier("ngram", **QUICK).fit(["a", "b"], [0, 1])


@pytest.mark.parametrize(("seen", "codes"), [([0, 1, 1], [0, 3]), ([0, 1, 1, np.nan], [0, 0])])
def test_an_unknown_category_is_the_commonest_unless_training_had_unknown_ones(seen, codes):
    quantiser = Quantiser.fit(np.array(seen, float)[:, None], (Column("x", ("a", "b")),), 4, one_hot=True)
    assert quantiser.codes(np.array([[np.nan]])).tolist() == [codes]


def test_a_data_frame_is_matched_by_column_name_and_category():
    model, rows = model_of("learned"), data_for("learned").data
    frame = pd.DataFrame(rows, columns=list("abcd")).assign(b=np.array(list("xyz"))[rows[:, 1].astype(int)], extra=1)
    assert model.predict(frame[frame.columns[::-1]]) == model.predict(rows)
    with pytest.raises(InputError, match="lacks the model's column 'c'"):
        model.predict(frame.drop(columns="c"))
