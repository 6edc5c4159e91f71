import numpy as np
import pytest
from sklearn.datasets import load_digits, make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from small_models import blobs, data_for, log, model_of, texts

from hyperloom.model import Dataset, Faults, InputError, Outcome, adapt, bundle, distances, evaluate, train
from hyperloom.model.learning.recipes import Recipe
from hyperloom.model.learning.splitting import hold_out
from hyperloom.model.learning.training import prepare

DIGITS = Dataset(*load_digits(return_X_y=True))


@pytest.mark.parametrize(("encoder", "dim"), [("learned", 256), ("projection", 1024), ("record", 2048)])
def test_each_encoder_learns_the_digits(encoder, dim):
    assert train(DIGITS, encoder=encoder, dim=dim).score.accuracy > 0.94


def test_iteration_beats_one_pass_which_is_the_bundle_of_each_class():
    once, again = (train(DIGITS[:1200], DIGITS[1200:], encoder="record", one_pass=flag) for flag in (True, False))
    assert once.model.classes[3] == bundle(once.model.encode(DIGITS.data[:1200][DIGITS.labels[:1200] == 3]))
    assert 0.75 < once.score.accuracy < again.score.accuracy - 0.02


def test_the_default_follows_a_linear_rule_only_where_nothing_beats_it():
    rows = np.random.default_rng(0).normal(size=(900, 12))
    linear = Dataset(rows * np.arange(1, 13) ** 3, rows[:, :3] @ [2, 1, 0.5] > 0)
    straight, round_ = train(linear[:400], linear[400:]), train(Dataset(*make_circles(400, noise=0.05, random_state=0)))
    regression = LogisticRegression().fit(rows[:400], linear.labels[:400]).score(rows[400:], linear.labels[400:])
    assert (straight.model.encoder.name, round_.model.encoder.name) == ("learned", "projection")
    assert straight.score.accuracy > regression - 0.02
    assert round_.score.accuracy > 0.9


def test_fault_aware_training_keeps_more_under_flips():
    def under_flips(ber):
        model = train(DIGITS[:1300], holdout=0, encoder="projection", dim=512, ber=ber).model
        queries, chips = model.encode(DIGITS.data[1300:]), (Faults(ber=0.25, seed=seed) for seed in range(20))
        return np.mean(
            [distances(queries, chip.flip(model.classes)).argmin(1) == DIGITS.labels[1300:] for chip in chips]
        )

    assert under_flips(0.25) > under_flips(0) + 0.02


def test_the_score_is_of_the_saved_model_by_the_usual_definitions():
    test = DIGITS[np.r_[1000:1200, np.flatnonzero(DIGITS.labels == 8)[-60:]]]
    model, score, *_ = train(DIGITS[:300], test, one_pass=True, dim=128)
    predictions = model.predict(test.data)
    assert score.accuracy == np.mean(test.labels == predictions) < 1
    assert score.balanced_accuracy == pytest.approx(balanced_accuracy_score(test.labels, predictions))
    assert score.baseline == np.mean(test.labels == 8)
    assert np.array_equal(score.confusion[:, :-1], confusion_matrix(test.labels, predictions))


def test_labels_that_are_noise_score_at_chance():
    rng = np.random.default_rng(0)
    assert (
        train(Dataset(rng.normal(size=(500, 30)), rng.integers(2, size=500)), encoder="projection").score.accuracy
        < 0.65
    )


def test_unknown_is_calibrated_on_known_samples_and_catches_strangers():
    rows, labels = blobs(3000, 40, classes=5)
    known = Dataset(rows[labels < 4], labels[labels < 4])
    model = train(known[:1600], holdout=0, encoder="projection", dim=512, unknown=0.1).model
    assert np.mean(model.classify(known.data[1600:]).outcomes == Outcome.UNKNOWN) == pytest.approx(0.1, abs=0.05)
    assert model.predict(rows[labels == 4]).count(None) > 0.9 * 600


def split_of(dataset, **options):
    samples, _ = prepare(dataset, Recipe(**options))
    return samples, *hold_out(samples, 0.2, 0)


def test_rows_are_held_out_in_proportion_even_from_a_sorted_table():
    labels = np.repeat([0, 1, 2], [100, 20, 1])
    _, kept, held, method = split_of(Dataset(blobs(121, 3, 1)[0], labels))
    assert np.bincount(labels[held], minlength=3).tolist() == [20, 4, 0]
    assert sorted([*kept, *held]) == list(range(121))
    assert "at random" in method


def test_groups_are_held_out_whole():
    groups = np.arange(200) * 7 % 10
    _, kept, held, _ = split_of(Dataset(*blobs(200, 3), groups))
    assert len(set(groups[held])) == 2
    assert not set(groups[held]) & set(groups[kept])


def test_a_time_series_is_recognised_and_split_by_repetition():
    repetitions = np.arange(1500) // 50
    _, kept, held, method = split_of(
        Dataset(np.random.default_rng(0).normal(size=(1500, 3)).cumsum(0), repetitions % 3)
    )
    assert method == "whole repetitions"
    assert len(set(repetitions[held])) == 6
    assert not set(repetitions[held]) & set(repetitions[kept])


@pytest.mark.parametrize("rows", [120, 1200], ids=["one repetition", "ten"])
def test_no_held_out_window_shares_a_row_with_a_training_one(rows):
    windows, kept, held, _ = split_of(log(rows, 2), window=8, hop=1)
    first, second = ({start + row for start in windows.data.starts[side] for row in range(8)} for side in (kept, held))
    assert not first & second
    assert set(windows.labels[kept]) == set(windows.labels[held]) == {0, 1, 2}


def test_windows_do_not_cross_from_one_group_to_the_next():
    windows, pure = Dataset(np.arange(20)[:, None], [0] * 6 + [1] * 14, ["a"] * 11 + ["b"] * 9).windows(4, 3)
    assert windows.data.starts.tolist() == [0, 3, 6, 11, 14]
    assert pure.tolist() == [True, False, True, True, True]


def test_images_are_flattened_and_long_windows_are_signals():
    images, windows = (
        train(Dataset(DIGITS.data.reshape(-1, *shape), DIGITS.labels), one_pass=True) for shape in ((8, 8), (16, 4))
    )
    assert (images.model.encoder.name, windows.model.encoder.name) == ("projection", "signal")


def test_symbol_streams_are_text():
    data = texts(30)
    model = train(Dataset([list(text.encode()) for text in data.data], data.labels), encoder="ngram", holdout=0).model
    assert model.predict(data.data) == data.labels.tolist()


def test_learning_restarts_saturating_counters_from_the_class_bits():
    model, rows = model_of("projection"), data_for("projection", 60).data
    labels = [1] * 40 + [7] * 20
    encoded = model.encode(rows).to_bipolar()
    counters = {1: 1.5 * model.classes[1].to_bipolar(), 7: 1.5 * encoded[40]}
    for place, (label, sample) in enumerate(zip(labels, encoded, strict=True)):
        counters[label] = np.clip(counters[label] + sample * (place != 40), -7.5, 7.5)
    adapted = adapt(model, Dataset(rows, labels))
    assert adapted.labels.tolist() == [0, 1, 2, 7]
    assert np.array_equal(adapted.classes[[1, 3]].to_bipolar(), np.sign([counters[1], counters[7]]))
    assert adapted.classes[[0, 2]] == model.classes[[0, 2]]


def test_a_few_samples_follow_a_change_of_meaning():
    model, data = model_of("projection"), data_for("projection", 90)
    swapped = Dataset(data.data, (data.labels + 1) % 3)
    assert evaluate(model, swapped).accuracy < 0.1
    assert evaluate(adapt(model, swapped[:15]), swapped[15:]).accuracy > 0.8


ROWS = Dataset(*blobs(30, 3))
MISUSES = {
    "one class": (lambda: train(Dataset(ROWS.data, [1] * 30)), "at least 2 classes"),
    "no repeats": (lambda: train(Dataset(blobs(90, 2)[0], range(90))), "they must repeat"),
    "fractional labels": (lambda: Dataset(ROWS.data, ROWS.data[:, 0]), "text or whole numbers"),
    "too few labels": (lambda: Dataset(ROWS.data, [1, 2]), "30 samples need as many labels"),
    "no labels": (lambda: train(Dataset(ROWS.data)), "needs labels"),
    "flat samples": (lambda: train(Dataset(np.arange(30), ROWS.labels)), r"shape \(samples, features\)"),
    "ragged samples": (lambda: train(Dataset([[1, 2], [3]], [0, 1])), "the same count"),
    "unknown encoder": (lambda: train(ROWS, encoder="level"), "the encoders are record"),
    "option of another encoder": (lambda: train(ROWS, encoder="record", sparsity=0.1), "applies to the projection"),
    "hop alone": (lambda: train(ROWS, hop=3), "hop applies to the signal"),
    "learned in one pass": (lambda: train(ROWS, encoder="learned", one_pass=True), "need iteration"),
    "text as numbers": (lambda: train(texts(9), encoder="record"), "text needs the ngram"),
    "fractions as symbols": (lambda: train(ROWS, encoder="ngram"), "whole numbers from 0 to 255"),
    "log without window": (lambda: train(ROWS, encoder="signal"), "--window"),
    "window too long": (lambda: train(ROWS, window=31), "no recording has the 31 rows"),
    "window shorter than n": (lambda: train(log(400, 2), window=2), "too short for one 3-gram"),
    "huge dim": (lambda: train(ROWS, dim=1 << 20), "dim must be from 8 to 131,072"),
    "nothing to hold out": (lambda: train(ROWS[:3]), "--holdout 0"),
    "wrong width": (lambda: model_of("projection").predict(ROWS.data), "takes 19 values a row, not 3"),
    "wrong window": (lambda: model_of("signal").predict(np.zeros((2, 7, 3))), "windows of 6 rows, not 7"),
    "text for numbers": (lambda: model_of("record").predict(["abc"]), "takes numbers, not text"),
    "one text": (lambda: model_of("ngram").predict("abc"), "a list of texts"),
}


@pytest.mark.parametrize(("call", "message"), MISUSES.values(), ids=MISUSES)
def test_bad_data_and_options_are_refused_with_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
