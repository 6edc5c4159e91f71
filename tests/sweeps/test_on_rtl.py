"""A sweep on the rtl back end fails on any answer, distance or margin that differs from the model's."""

import math

import numpy as np
import pytest
from small_models import ALL_KINDS, data_for, model_of

from hyperloom.files import MeasuredFaults
from hyperloom.hw import FaultInjectorConfig
from hyperloom.model import Faults, Machine, Site, Vectors, bundle, item, named, random
from hyperloom.model.learning.faulty import FaultyClassifier
from hyperloom.sim.beats import beat_vectors, beats_of, vector_beats
from hyperloom.sim.compiled import CompiledDesign
from hyperloom.sim.sweeps import Classifying, MismatchError, Recalling, Running

MODELS = {
    "persistent": {},
    "transient": {"persistent": 0},
    "mixed, lopsided bursts": {"persistent": 0.4, "rising": 0.8, "burst": 4},
    "columns": {"columns": 16},
}
MAP = MeasuredFaults(None, np.arange(0, 400, 3), np.arange(134) % 3 - 1, None, np.arange(134) % 2)


def program(core):
    rows = core.store(random(6, dim=100))
    found = rows.nearest(named("key", dim=100)).vector()
    return core.run(
        rows.nearest(bundle([item(np.arange(6)), named(list("abcdef"), dim=100) ^ found, found.permute(1)]))
    )


def task_of(kind):
    if kind == "table":
        return Recalling("abc", [(str(row), str(row % 3), str(row % 2)) for row in range(7)], dim=100)
    if kind == "program":
        return Running(program, Machine(dim=100, items=256))
    return Classifying(model_of(kind), data_for(kind, 24))


def assert_same_on_rtl(sweep, task, **options):
    on_model, on_rtl = (sweep(task, backend=backend, baseline=False, **options) for backend in ("model", "rtl"))
    assert on_rtl.points == on_model.points
    assert on_rtl.compared["trials"] == sum(curve.accuracies.size + 1 for curve in on_rtl.curves)
    return on_rtl


QUICK = ["table", "program", "record"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", [*QUICK, *(pytest.param(kind, marks=pytest.mark.long) for kind in ALL_KINDS[1:])])
def test_every_site_and_fault_model_gives_the_same_on_the_rtl(sweep, kind, model):
    task = task_of(kind)
    sites = [*(site.name for site in sorted(task.sites)), "all"]
    results = assert_same_on_rtl(sweep, task, ber=[0.03, 0.5], sites=sites, trials=1, **MODELS[model])
    if model == "transient":
        assert all(curve.points[-1].accuracy < curve.clean for curve in results.curves)


@pytest.mark.parametrize("kind", ["record", "table", "learned"])
@pytest.mark.long
def test_hardened_designs_give_the_same_on_the_rtl(sweep, kind):
    assert_same_on_rtl(
        sweep, task_of(kind), ber=[0.1], sites=["counters+distance"], harden=True, persistent=0.5, trials=2
    )


@pytest.mark.parametrize("kind", ["table", "record"])
@pytest.mark.long
def test_a_measured_map_gives_the_same_on_the_rtl(sweep, kind):
    results = assert_same_on_rtl(sweep, task_of(kind), fault_map=MAP)
    assert results.points[0].ber > 0.01


def test_a_sweep_replays_trials_by_default_and_fails_if_one_differs(sweep, monkeypatch, tmp_path):
    task = task_of("record")
    assert sweep(task, ber=[0.1, 0.2], replay=2).compared == {"trials": 2, "answers": 48}
    classify = FaultyClassifier.classify

    def one_off(twin, samples):
        answers = classify(twin, samples)
        answers.margins[5] += 1
        return answers

    monkeypatch.setattr(FaultyClassifier, "classify", one_off)
    with pytest.raises(
        MismatchError, match=r"rtl differs from the model on question 6 of model, with rate 0\.2 and seed"
    ):
        sweep(task, ber=[0.1, 0.2], replay=1, folder=tmp_path)
    assert not (tmp_path / "sweep.json").exists()


@pytest.mark.parametrize("ber", [1e-6, 1e-3, 0.5])
@pytest.mark.long
def test_the_hardware_injector_flips_at_its_rate_on_every_lane_alike(ber):
    config, count = FaultInjectorConfig(dim=1 << 16, width=64, lanes=16), math.ceil(20 / ber / 2**16) + 1
    design = CompiledDesign(config)
    settings = {name: [value] for name, value in Faults(ber=ber).settings([Site.INPUT])._asdict().items()}
    inputs = {
        "s_axis_faults": beats_of(design.ports["s_axis_faults"], **settings),
        "s_axis": vector_beats(config, design.ports["s_axis"], Vectors.zeros((count,), dim=config.dim)),
    }
    beats = design.exchange(inputs, lambda got: len(got["m_axis"]) == count * config.beats, 100)["m_axis"]
    lanes = beat_vectors(config, design.ports["m_axis"], beats).to_bools().reshape(-1, 16).sum(axis=0)
    expected = count * config.dim * ber
    assert abs(lanes.sum() - expected) < 4 * math.sqrt(expected)
    assert (np.abs(lanes - expected / 16) < 4.5 * math.sqrt(expected / 16)).all()
