import csv
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_digits
from small_models import ALL_KINDS, data_for, model_of

from hyperloom.files import MeasuredFaults, VoltageCurve, read_voltage_curve
from hyperloom.model import Dataset, Faults, InputError, Machine, distances, evaluate, item, train
from hyperloom.sim.sweeps import Classifying, Recalling, Running, classifying, wording
from hyperloom.sim.sweeps.tasks import Task

TABLE = (
    ("Name", "Town", "Job", "Pet"),
    [(f"n{row}", f"t{row % 40}", f"j{row % 7}", f"p{row % 2}") for row in range(200)],
)


@pytest.fixture(scope="module")
def digits():
    data = Dataset(*load_digits(return_X_y=True))
    return train(data[:1200], holdout=0, encoder="projection", dim=1024).model, data[1200:], data[:1200]


class Scripted(Task):
    """A hundred questions, of which a chip gets `right(ber, its number)` right."""

    name, description, dim, rows, digest, truth = "scripted", "", 64, 1, "0", np.zeros(100)

    def __init__(self, right):
        self._right, self._chips = right, {}

    def answers(self, trial, backend, count=None):
        for faults in trial.faults:
            chip = self._chips.setdefault(faults.seed, len(self._chips) - 1)
            yield np.arange(100)[:, None] >= (self._right(faults.ber, chip) if faults.ber else 100)


@pytest.mark.parametrize("sites", ["memory", "items", "query", "input", "memory+items"])
def test_recall_agrees_with_the_closed_form(sweep, sites):
    rates = [0.1, 0.2, 0.3, 0.4, 0.5]
    points = sweep(Recalling(*TABLE, dim=256), ber=rates, sites=[sites], trials=12, persistent=sites == "memory").points
    assert points[0].predicted > 0.9 > 0.2 > points[-1].predicted
    # One fixed set of 800 cells strays from the theory by a little, however many chips there are.
    assert [point.accuracy for point in points] == pytest.approx([point.predicted for point in points], abs=0.025)


def test_no_closed_form_is_offered_where_it_does_not_hold(sweep):
    for options in ({"burst": 8}, {"sites": ["distance"]}):
        assert sweep(Recalling(*TABLE, dim=64), ber=[0.1], trials=1, **options).points[0].predicted is None


@pytest.mark.parametrize("kind", ALL_KINDS)
def test_without_faults_a_sweep_gives_the_models_accuracy_at_every_site(sweep, kind):
    model, data = model_of(kind), data_for(kind)
    results = sweep(Classifying(model, data), ber=[0], sites=["all"], trials=1)
    assert results.points[0].accuracy == results.curves[0].clean == evaluate(model, data).accuracy


def test_a_persistent_chip_is_the_model_with_its_class_bits_flipped(sweep, digits):
    model, test, _ = digits
    results = sweep(Classifying(model, test), ber=[0.35], trials=3, seed=5)
    chips = [Faults(ber=0.35, persistent=1, seed=seed) for seed in results.as_dict()["chip_seeds"]]
    found = [distances(model.encode(test.data), chip.flip(model.classes)).argmin(axis=1) for chip in chips]
    assert results.curves[0].accuracies[:, 0].tolist() == np.mean(found == test.labels, axis=1).tolist()
    assert len(set(results.curves[0].accuracies[:, 0])) > 1


@pytest.mark.parametrize("kind", ["signal", "ngram", "learned"])
def test_taking_samples_in_parts_changes_nothing(sweep, kind, monkeypatch):
    options = {
        "ber": [0.02, 0.1],
        "sites": ["input+query+counters+distance+memory", "items"],
        "persistent": 0.3,
        "trials": 2,
    }
    whole = sweep(Classifying(model_of(kind), data_for(kind, 30)), **options)
    monkeypatch.setattr(classifying.Classifying, "_step", lambda task, trial: 7)
    assert sweep(Classifying(model_of(kind), data_for(kind, 30)), **options).points == whole.points


def test_numbers_are_more_fragile_than_vectors_and_hardening_helps(sweep, digits):
    model, test, training = digits
    task = Classifying(model, test, training=training)
    results = sweep(task, ber=[0.1], sites=["memory", "counters", "distance"], harden=True, persistent=0, trials=2)
    lost = {curve.label: curve.clean - curve.points[0].accuracy for curve in [*results.curves, results.baseline]}
    assert lost["memory"] < 0.02 < lost["counters"] < lost["distance"]
    assert lost["counters, hardened"] < lost["counters"] / 2
    assert lost["distance, hardened"] < lost["distance"] / 2
    assert results.baseline.clean > 0.88
    assert lost["8-bit integers"] > 0.2


def test_the_integer_table_loses_a_cell_to_any_of_its_eight_bits(sweep):
    point = sweep(Recalling(*TABLE, dim=64), ber=[0.05], trials=10).baseline.points[0]
    assert point.low < 0.95**8 < point.high < point.low + 0.04


def test_the_smallest_dim_that_meets_the_target_grows_with_the_rate(sweep):
    tasks = [Recalling(*TABLE, dim=dim, samples=200) for dim in (4096, 64, 512)]
    results = sweep(tasks, ber=[0, 0.3, 0.5], target=0.99, trials=2)
    assert [each.dim for each in results.smallest_dims] == [512, 4096, None]


def test_a_cut_model_is_the_first_bits_of_the_whole(digits):
    model, test, _ = digits
    assert np.array_equal(
        model.shortened(100).encode(test.data).to_bools(), model.encode(test.data).to_bools()[:, :100]
    )
    with pytest.raises(InputError, match="from 8 to 1,024, not 2,048"):
        Classifying(model, test, dim=2048)


def test_the_interval_is_students_unless_wilsons_is_wider(sweep):
    spread, alike = sweep(
        Scripted(lambda ber, chip: 90 if ber == 0.2 else 50 + 4 * chip), ber=[0.1, 0.2], trials=10
    ).points
    chips = 0.5 + 0.04 * np.arange(10)
    assert (spread.low, spread.high) == pytest.approx(stats.t.interval(0.95, 9, chips.mean(), stats.sem(chips)))
    assert (alike.low, alike.high) == pytest.approx(tuple(stats.binomtest(900, 1000).proportion_ci(method="wilson")))


CURVE = VoltageCurve(volts=(0.6, 0.9, 0.7, 0.8), bers=(0.3, 1e-4, 0.1, 0.01))


@pytest.mark.parametrize(
    ("right", "trials", "median", "most"),
    [
        (lambda ber, chip: 99, 299, ("limit not reached", 0.6), ("limit not reached", 0.6)),
        (lambda ber, chip: 98, 299, ("fails at the first level", None), ("fails at the first level", None)),
        (
            lambda ber, chip: 0 if ber > 0.2 or (ber > 0.05 and chip == 7) else 100,
            299,
            ("reached", 0.7),
            ("reached", 0.8),
        ),
        (
            lambda ber, chip: 0 if ber > 0.2 or (ber > 0.05 and chip == 7) else 100,
            500,
            ("reached", 0.7),
            ("reached", 0.7),
        ),
        (lambda ber, chip: 0 if ber == 0.01 else 100, 298, ("reached", 0.9), ("needs 299 trials", None)),
    ],
)
def test_the_lowest_voltage_holds_at_every_voltage_above_it(sweep, right, trials, median, most):
    (curve,) = sweep(Scripted(right), voltage=CURVE, trials=trials).curves
    assert [(status, level and level.volts) for status, level in (curve.median_chip, curve.most_chips)] == [
        median,
        most,
    ]


def test_energy_comes_from_the_curve_or_is_a_labelled_assumption(sweep):
    assumed, given = (
        sweep(Scripted(lambda ber, chip: 100), voltage=curve, trials=1)
        for curve in (CURVE, read_voltage_curve("sram-14nm"))
    )
    assert [point.energy for point in assumed.points] == pytest.approx([1, 64 / 81, 49 / 81, 36 / 81])
    assert "assumed to go as V squared, relative to 0.9 V. It covers only" in " ".join(wording.notes(assumed))
    assert (given.points[-1].volts, given.points[-1].energy, given.points[-1].ber) == (0.75, 0.56, 0.21)
    assert "Stutz" in " ".join(wording.notes(given))


def test_a_map_is_nested_across_its_voltages_and_has_its_own_chips(sweep):
    rows, bits = np.divmod(np.arange(4 * 64), 64)
    measured = MeasuredFaults(rows, bits, np.full(256, -1), np.where(rows, 0.5, 0.6), np.zeros(256, int))
    task = Recalling("ab", [(str(row), str(-row)) for row in range(8)], dim=64)
    points = sweep(task, fault_map=measured).points
    assert [(point.volts, point.ber, point.accuracy, point.trials) for point in points] == [
        (0.6, 1 / 8, 7 / 8, 1),
        (0.5, 1 / 2, 1 / 2, 1),
    ]


def test_a_program_that_the_core_refuses_under_faults_has_every_answer_wrong(sweep):
    def program(core):
        rows = core.store(item(np.arange(4)))
        return core.run(rows.nearest(rows.nearest(item(np.arange(4)), radius=50).vector())).rows

    assert [point.accuracy for point in sweep(Running(program, Machine(dim=256)), ber=[0.01, 0.4]).points] == [1, 0]


def test_the_files_hold_the_same_points_and_a_name_stays_text(sweep, tmp_path):
    name = '=1+1 <script>$\\oops$\n`x`,"y'
    tasks = [Recalling(*TABLE, dim=dim, name=name, samples=40) for dim in (64, 128)]
    results = sweep(tasks, voltage=CURVE, sites=["memory", "query"], trials=3, folder=tmp_path)
    saved, rows = (
        json.loads((tmp_path / "sweep.json").read_text()),
        list(csv.DictReader((tmp_path / "sweep.csv").open())),
    )
    assert [point["accuracy"] for point in saved["points"]] == [point.accuracy for point in results.points]
    assert [float(row["accuracy"]) for row in rows] == [
        point.accuracy for point in results.points + results.baseline.points
    ]
    assert (rows[0]["task"], saved["points"][0]["task"]) == (f"'{name}", name)

    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed((tmp_path / "report.html").read_text())
    assert not {"script", "link"} & {tag for tag, _ in tags}
    assert [attributes["src"][:14] for tag, attributes in tags if tag == "img"] == ["data:image/svg"] * 3
    assert all((tmp_path / f"{plot}.png").read_bytes()[1:4] == b"PNG" for plot in ("sites", "dimensions", "voltage"))
    assert "<script" not in (tmp_path / "voltage.svg").read_text()

    sweep(tasks[0], ber=[0.1], trials=1, folder=tmp_path, overwrite=True)
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["sites.png"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ber": [0.6]}, "ber must be from 0 to 0.5"),
        ({"ber": []}, "number of levels"),
        ({"ber": [0.1], "voltage": CURVE}, "only one of"),
        ({"sites": ["cache"]}, "there is no site 'cache'; the sites are memory, items"),
        ({"sites": ["items"]}, "has no site items, as it stores no encoder weights"),
        ({"trials": 0}, "trials must be from 1"),
        ({"harden": True}, "sweep --site counters or --site distance"),
        ({"target": 95}, "such as 0.95"),
        ({"backend": "gpu"}, "model, rtl or serial:PORT"),
        (
            {"fault_map": MeasuredFaults(*np.array([[99], [0], [1]]), None, np.array([0]))},
            "no cell of the user's map lies within the 3 rows",
        ),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause_before_anything_is_written(sweep, options, message, tmp_path):
    with pytest.raises(InputError, match=re.escape(message)):
        sweep(Classifying(model_of("projection"), data_for("projection")), folder=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
