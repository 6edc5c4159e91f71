import json
import math

import numpy as np
import pytest
from small_models import ALL_KINDS, data_for, model_of

from hyperloom.hw import ClassifierConfig, to_verilog
from hyperloom.model import Dataset, InputError, adapt, import_vectors, random
from hyperloom.sim import RtlClassifier, generate, verify


def options(kind, **given):
    return given | ({"max_length": 37} if "ngram" in kind else {})


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        *((kind, {"width": 32}) for kind in ("record", "record of bytes", "sparse", "long ngram", "signal with gaps")),
        ("projection", {"width": 128, "blank": True}),
        ("sparse", {"width": 64, "blank": True, "learn_on_chip": True}),  # its last class is alone in a group of banks
        ("learned", {"width": 8, "learn_on_chip": True}),
        ("ngram", {"width": 8, "blank": True, "learn_on_chip": True, "items": 7}),
        ("signal", {"width": 16, "learn_on_chip": True}),
        ("precoded", {"width": 16, "learn_on_chip": True}),
        ("learned", {"width": 16, "batch": 3, "learn_on_chip": True}),
        pytest.param("projection", {"width": 64, "batch": 4, "harden": True, "faults": True}, marks=pytest.mark.long),
        pytest.param("projection", {"width": 16, "all_sites": True}, marks=pytest.mark.long),
        ("ngram", {"width": 128}),  # fast enough to queue its texts
        ("ngram", {"width": 16, "all_sites": True, "harden": True}),
        ("record", {"width": 16, "faults": True}),
        ("ngram", {"width": 32, "spram": True, "faults": True, "lanes": 2}),
        ("learned", {"width": 16, "spram": True}),
        *(pytest.param(kind, {"width": 32, "all_sites": True}, marks=pytest.mark.long) for kind in ALL_KINDS),
        *(
            pytest.param(
                kind, {"width": width, "blank": width == 64, "learn_on_chip": width < 100}, marks=pytest.mark.long
            )
            for kind in ALL_KINDS
            for width in (8, 64, 512)
        ),
    ],
    ids=str,
)
def test_the_verilog_matches_the_model(kind, given, tmp_path):
    verdicts = verify(ClassifierConfig(model=model_of(kind), **options(kind, **given)), waves=tmp_path)
    assert [verdict.failure for verdict in verdicts] == [None, None]


def test_one_wrong_bit_in_a_generated_memory_is_caught(tmp_path):
    verilog = generate(ClassifierConfig(model=model_of("sparse"), width=8), tmp_path)[0]
    before, line, after = verilog.read_text().partition("preset_bank0 [1] = 8'h")
    verilog.write_text(before + line + f"{int(after[:2], 16) ^ 0xFF:02x}" + after[2:])
    assert "m_axis beat" in verify(tmp_path, waves=tmp_path)[0].failure


RUNS = [
    ("projection", 16),
    ("ngram", 32),
    *(pytest.param(kind, 16, marks=pytest.mark.long) for kind in ("record", "signal", "precoded")),
]


@pytest.mark.parametrize(("kind", "width"), RUNS)
def test_rtl_classifies_and_learns_as_the_model_does(kind, width, monkeypatch):
    model, data = model_of(kind), data_for(kind, 200)
    lessons = Dataset(data.data, [*data.labels[:-30], *["new" if "ngram" in kind else 9] * 30])
    adapted = adapt(model, lessons)
    before, after = model.classify(data.data), adapted.classify(data.data)
    rtl = RtlClassifier(model, **options(kind, width=width, learn_on_chip=True))
    monkeypatch.delattr(type(model.encoder), "encode")
    assert np.array_equal(rtl.classify(data.data), before)
    learned = rtl.learn(lessons)
    assert (learned.classes, learned.labels.tolist()) == (adapted.classes, adapted.labels.tolist())
    assert np.array_equal(rtl.classify(data.data), after)
    assert not np.array_equal(before, after)


@pytest.mark.parametrize(("kind", "width"), RUNS)
def test_the_cycle_formula_is_what_the_simulation_takes(kind, width):
    rtl = RtlClassifier(model_of(kind), **options(kind, width=width, learn_on_chip=True))
    data = ["a" * rtl.model.length] * 300 if kind == "ngram" else data_for(kind, 300).data
    samples = rtl.model.samples(data)

    def cycles_for(count):
        start = rtl.cycles
        rtl.classify(samples[:count])
        return rtl.cycles - start

    assert cycles_for(1) <= rtl.config.cycles["latency, at most"]
    assert cycles_for(250) - cycles_for(50) == 200 * rtl.config.layout.cycles()


def test_class_vectors_can_be_rewritten_while_it_runs():
    model, data = model_of("projection"), data_for("projection")
    rtl = RtlClassifier(model, width=16, learn_on_chip=True)
    clear = data.data[model.classify(data.data).margins > 0]
    before = rtl.predict(clear)
    rtl.write_classes(model.classes[[2, 0, 1]])
    assert rtl.predict(clear) == [(label + 1) % 3 for label in before]


def test_short_texts_get_no_class_and_long_ones_are_an_error():
    rtl = RtlClassifier(model_of("ngram"), width=32, learn_on_chip=True, max_length=37)
    assert rtl.predict(["", "ab", "xyyz" * 9 + "x"]) == [None, None, "xyz"]
    with pytest.raises(InputError, match="text 2 has 38 bytes, and this design takes 37: raise --max-length"):
        rtl.predict(["abc", "a" * 38])


@pytest.mark.long
def test_texts_that_queue_up_do_not_overrun_one_another():
    model, rng = model_of("ngram"), np.random.default_rng(0)
    lengths = np.tile([3] * 30 + [37] * 10, 5)  # the search of short texts falls behind, and long ones then pile up
    texts = ["".join(rng.choice(list("abcdxyz "), length)) for length in lengths]
    rtl = RtlClassifier(model, width=128, max_length=37)
    assert rtl.config.layout.queues_texts
    assert np.array_equal(rtl.classify(texts), model.classify(texts))


def test_a_rate_picks_the_narrowest_design_or_names_the_best():
    model = model_of("projection")
    config = ClassifierConfig.for_rate(model, 1e6, 100e6)
    assert config.layout.cycles() <= 100 < ClassifierConfig(model=model, width=config.width // 2).layout.cycles()
    best = max(ClassifierConfig(model=model, width=1 << bits).rate() for bits in range(3, 12))
    with pytest.raises(InputError, match=f"cannot be met at 100 MHz: the best is {int(best):,}"):
        ClassifierConfig.for_rate(model, 1e9)


def test_learning_on_chip_is_refused_where_the_counters_do_not_fit():
    model = import_vectors(random(100).to_bipolar()).model
    assert ClassifierConfig(model=model).layout.items == 100
    with pytest.raises(InputError, match="counters for learning on chip do not fit"):
        ClassifierConfig(model=model, learn_on_chip=True)


def test_projection_weights_are_regenerated_and_a_blank_design_holds_nothing():
    regenerated, stored = (
        to_verilog(ClassifierConfig(model=model_of(kind), width=8)) for kind in ("sparse", "learned")
    )
    assert ("preset_weights" in regenerated, "preset_weights" in stored) == (False, True)
    assert "initial" not in to_verilog(ClassifierConfig(model=model_of("projection"), width=128, blank=True))


def test_the_written_quantisation_gives_the_codes_that_the_hardware_needs(tmp_path):
    model, rows = model_of("learned"), data_for("learned").data
    generate(ClassifierConfig(model=model, width=8), tmp_path, name="top")
    inputs = json.loads((tmp_path / "top.inputs.json").read_text())

    def code(row, feature):
        value = row["abcd".index(feature["column"])]
        value = "xyz"[int(value)] == feature["equals"] if "equals" in feature else value
        value = feature["missing"] if math.isnan(value) else value
        return min(max(math.floor(value * feature["gain"] + feature["offset"]), 0), feature["top"])

    assert [[code(row, each) for each in inputs["features"]] for row in rows] == model.encoder.quantiser.codes(
        rows
    ).tolist()
    assert (inputs["labels"], inputs["quantised_on_chip"]) == ([0, 1, 2], False)
    assert "You must quantise" in (tmp_path / "top.md").read_text()


def test_a_model_of_two_classes_runs_though_part_of_its_row_number_is_constant():
    classes = random(2, dim=16).to_bipolar()
    assert RtlClassifier(import_vectors(classes).model, width=8).predict(classes[[1, 0, 1]]) == [1, 0, 1]


@pytest.mark.long
def test_a_long_memory_image_is_written_word_by_word_and_still_holds_the_model(tmp_path):
    vectors = random(11, dim=4400).to_bipolar()
    model = import_vectors(vectors[:2], keys=vectors[2:3], levels=vectors[3:]).model
    verilog = generate(ClassifierConfig(model=model, width=8), tmp_path)[0].read_text()
    assert verilog.count("\n  initial \\") > 4096
    assert [verdict.failure for verdict in verify(tmp_path, seeds=[])] == [None]
