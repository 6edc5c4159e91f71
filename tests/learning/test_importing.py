"""The originals here are torchhd's arithmetic, written out in NumPy."""

import numpy as np
import pytest

from hyperloom.model import InputError, import_vectors

DIM = 300
RNG = np.random.default_rng(0)
CLASSES, KEYS, LEVELS, SYMBOLS = (RNG.choice([1.0, -1.0], (count, DIM)) for count in (6, 9, 300, 4))
ROWS = RNG.uniform(-3, 5, (200, 9))


def nearest(encoded, classes=CLASSES):
    return (np.where(np.asarray(encoded) > 0, 1, -1) @ classes.T).argmax(axis=1)


@pytest.mark.parametrize("form", [lambda signs: signs, lambda signs: signs < 0], ids=["MAP", "BSC"])
def test_a_binary_record_model_predicts_as_the_original(form):
    original = nearest((KEYS * LEVELS[np.round((ROWS + 2) / 6 * 299).clip(0, 299).astype(int)]).sum(axis=1))
    parts = {"keys": form(KEYS), "levels": form(LEVELS), "low": -2, "high": 4}
    model, agreement = import_vectors(form(CLASSES), **parts, samples=ROWS, predictions=original)
    assert (model.predict(ROWS), agreement) == (original.tolist(), 1)


def test_a_binary_ngram_model_predicts_as_the_original_ties_included():
    texts = ["".join(RNG.choice(list("ab c"), length)) for length in range(3, 60)]
    runs = [SYMBOLS[["ab c".index(letter) for letter in text]] for text in texts]
    original = nearest([(np.roll(run[:-2], 2, 1) * np.roll(run[1:-1], 1, 1) * run[2:]).sum(axis=0) for run in runs])
    model, _ = import_vectors(CLASSES, list("uvwxyz"), symbols=SYMBOLS, alphabet="ab c", ties="one")
    assert model.predict(texts) == ["uvwxyz"[row] for row in original]


def test_a_binary_projection_of_whole_values_predicts_as_the_original():
    rows = np.round(ROWS * 4)
    assert import_vectors(CLASSES, projection=KEYS.T, samples=rows, predictions=nearest(rows @ KEYS)).agreement == 1


def test_class_vectors_alone_classify_encoded_queries():
    model, agreement = import_vectors(CLASSES)
    assert (model.predict(LEVELS), model.predict(LEVELS < 0), agreement) == (*[nearest(LEVELS).tolist()] * 2, None)


def test_real_vectors_are_binarised_only_on_request_and_the_loss_is_reported():
    real = RNG.normal(size=CLASSES.shape)
    original = nearest(LEVELS, real)
    with pytest.raises(InputError, match="the classes are not binary"):
        import_vectors(real)
    with pytest.raises(InputError, match="so that agreement can be measured"):
        import_vectors(real, binarise=True)
    agreement = import_vectors(real, binarise=True, samples=LEVELS, predictions=original).agreement
    assert agreement == np.mean(original == nearest(LEVELS, np.sign(real))) < 0.9


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"keys": KEYS}, "give one encoder"),
        ({"keys": KEYS, "levels": LEVELS[:, :100]}, "all of one dim"),
        ({"symbols": SYMBOLS, "alphabet": "a"}, "one for each"),
        ({"labels": [1, 1, 2, 3, 4, 5]}, "no label twice"),
    ],
)
def test_parts_that_do_not_fit_are_refused(parts, message):
    with pytest.raises(InputError, match=message):
        import_vectors(CLASSES, **parts)
