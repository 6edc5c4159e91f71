"""Encoders against plain, unpacked arithmetic."""

import hashlib
import math

import numpy as np
import pytest
import reference
from small_models import blobs, data_for, model_of

from hyperloom.files.models import model_bytes
from hyperloom.model import Dataset, InputError, Outcome, cosine, train
from hyperloom.model.learning.encoders import Weights
from hyperloom.model.learning.recipes import levels
from hyperloom.model.learning.samples import Samples


def plain_codes(quantiser, row):
    codes = []
    for source, category, gain, offset, top in zip(
        quantiser.source, quantiser.category, quantiser.gain, quantiser.offset, quantiser.tops, strict=True
    ):
        value = float(quantiser.fill[source] if math.isnan(row[source]) else row[source])
        value = value if category < 0 else float(value == category)
        codes.append(min(max(math.floor(value * gain + offset), 0), top))
    return np.array(codes)


def plain_gram(table, codes):
    return np.prod([np.roll(table[code], age) for age, code in enumerate(reversed(codes))], axis=0)


@pytest.mark.parametrize("kind", ["projection", "sparse", "learned"])
def test_a_projection_compares_each_sum_with_its_threshold(kind):
    model, rows = model_of(kind), data_for(kind, 20).data
    encoder = model.encoder
    weights, top = encoder.weights.vectors.to_bipolar(), encoder.quantiser.top
    for row, encoded in zip(rows, model.encode(rows), strict=True):
        codes = plain_codes(encoder.quantiser, row)[:, None]
        assert np.array_equal(encoded.to_bools(), np.where(weights < 0, top - codes, codes).sum(0) < encoder.thresholds)


@pytest.mark.parametrize("kind", ["record", "record of bytes"])
def test_a_record_bundles_each_key_bound_to_its_level_or_category(kind):
    model, rows = model_of(kind), data_for(kind, 20).data
    encoder = model.encoder
    keys = [reference.indexed(feature, model.dim) for feature in range(rows.shape[1])]
    for row, encoded in zip(rows, model.encode(rows), strict=True):
        pairs = keys * encoder.table.to_bipolar()[plain_codes(encoder.quantiser, row)]
        assert np.array_equal(encoded.to_bipolar(), reference.bundle(pairs, ties=encoder.ties))


@pytest.mark.parametrize("kind", ["ngram", "long ngram"])
def test_a_text_bundles_the_ngrams_of_its_bytes(kind):
    model, texts = model_of(kind), [*data_for(kind, 12).data, "never seen: \u2603"]
    encoder, known = model.encoder, model.encoder.quantiser.symbols.tolist()
    for text, encoded in zip(texts, model.encode(texts), strict=True):
        codes = [known.index(byte) if byte in known else len(known) for byte in text.encode()]
        grams = [
            plain_gram(encoder.table.to_bipolar(), codes[at : at + encoder.n])
            for at in range(len(codes) - encoder.n + 1)
        ]
        assert np.array_equal(encoded.to_bipolar(), reference.bundle(grams, ties=encoder.ties))


@pytest.mark.parametrize(("kind", "window", "hop", "n"), [("signal", 6, 2, 3), ("signal with gaps", 3, 5, 2)])
def test_a_log_is_cut_into_windows_that_bundle_each_channels_ngrams(kind, window, hop, n):
    model, rows = model_of(kind), data_for(kind, 8).data
    table, keys = model.encoder.table.to_bipolar(), model.encoder.keys.vectors.to_bipolar()
    codes = np.array([plain_codes(model.encoder.quantiser, row) for row in rows])
    for start, encoded in zip(range(0, len(rows) - window + 1, hop), model.encode(rows), strict=True):
        times = range(start, start + window - n + 1)
        terms = [
            key * plain_gram(table, codes[at : at + n, channel]) for at in times for channel, key in enumerate(keys)
        ]
        assert np.array_equal(encoded.to_bipolar(), reference.bundle(terms))


def test_eight_features_share_an_indexed_item_byte_by_byte():
    item = np.array(reference.indexed(1, 8 * 24, seed=5)).reshape(3, 8, 8)
    assert np.array_equal(Weights(11, 24, seed=5, tile=8).vectors[10].to_bipolar(), item[:, 2].ravel())


def test_levels_drift_evenly_from_a_vector_to_its_inverse():
    vectors = levels(9, 40_000, 0)
    assert np.allclose(cosine(vectors, vectors[0]), np.linspace(1, -1, 9), atol=0.02)


def test_sparse_output_has_about_the_share_of_ones_asked_for():
    rows, labels = blobs(600, 50)
    model = train(Dataset(rows, labels), dim=2000, sparsity=0.05, one_pass=True).model
    assert model.encode(blobs(300, 50, seed=1)[0]).to_bools().mean() == pytest.approx(0.05, abs=0.01)
    assert model.predict(rows) == labels.tolist()


def test_values_out_of_range_take_the_end_codes_and_nan_the_median(caplog):
    rows = np.linspace(0, 1, 41)[:, None] ** [1, 2]
    model = train(Dataset(rows, rows[:, 0] > 0.5), encoder="record", holdout=0, one_pass=True).model
    assert model.encode([[-5, 1e300], [-np.inf, np.inf], [np.nan, np.nan]]) == model.encode(
        [[0, 1], [0, 1], [0.5, 0.25]]
    )
    assert "Missing values get the training median: 1 in column 1, 1 in column 2" in caplog.text


def test_a_text_shorter_than_n_gets_no_class(caplog):
    model = model_of("ngram")
    assert model.predict(["ab", "", "xyyzxy"]) == [None, None, "xyz"]
    assert model.classify(["ab"]).outcomes == [Outcome.TOO_SHORT]
    assert "2 texts are too short" in caplog.text
    with pytest.raises(InputError, match="text 2 is too short"):
        model.encode(["abc", "ab"])


def test_some_samples_keep_their_rows_and_drop_the_rest():
    samples = Samples.from_log(np.arange(40)[:, None], 5, 2)[[9, 0, 1, 15]]
    assert [samples.rows[start : start + 5, 0].tolist() for start in samples.starts] == [
        list(range(first, first + 5)) for first in (18, 0, 2, 30)
    ]
    assert len(samples.rows) == 17


@pytest.mark.parametrize(
    ("kind", "options", "digest"),
    [
        ("record", {"encoder": "record"}, "f889a1a7b931"),
        ("projection", {"encoder": "projection"}, "0e541c298462"),
        ("ngram", {}, "75c08215d1a9"),
        ("signal", {"window": 6}, "2b3b56ed3f0d"),
    ],
)
def test_one_pass_gives_the_same_classes_for_good(kind, options, digest):
    # Pinned, on data that no random generator of NumPy's has touched.
    counts = np.arange(240)
    data = (
        ["".join(chr(97 + (i * j + i % 3) % 7) for j in range(9)) for i in counts]
        if kind == "ngram"
        else counts[:, None] * [3, 5, 7] % 101
    )
    first, second = (
        train(Dataset(data, counts // 40 % 3), dim=200, one_pass=True, seed=7, **options).model for _ in range(2)
    )
    assert hashlib.sha256(first.classes.words.tobytes()).hexdigest()[:12] == digest
    assert model_bytes(first) == model_bytes(second)


@pytest.mark.parametrize("ties", ["parity", "one"])
def test_a_wide_record_encodes_alike_in_a_batch_and_alone(ties):
    rows, labels = blobs(40, 70)
    model = train(Dataset(rows, labels), holdout=0, encoder="record", dim=333, bits=2, ties=ties, one_pass=True).model
    keys, levels = model.encoder.keys.vectors.to_bipolar(), model.encoder.table.to_bipolar()
    expected = [
        reference.bundle(keys * levels[codes], ties=ties).tolist() for codes in model.encoder.quantiser.codes(rows)
    ]
    assert model.encode(rows).to_bipolar().tolist() == expected
    assert model.encode(rows[:1]).to_bipolar().tolist() == expected[:1]
