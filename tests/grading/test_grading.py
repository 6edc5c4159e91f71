"""The tools that grade the benches must not flatter them."""

import pytest
from grading import coverage, mutation
from grading.equivalence import is_equivalent
from grading.mutants import mutate

from hyperloom.hw import BindConfig, SimilarityConfig
from hyperloom.sim.playback import Stream

BIND = BindConfig(dim=13, width=8)


@pytest.mark.parametrize(
    ("config", "count"), [(BIND, 2), pytest.param(SimilarityConfig(dim=29, width=16), 30, marks=pytest.mark.long)]
)
def test_no_mutant_that_a_bench_kills_is_proved_equivalent(config, count, tmp_path):
    graph, _ = mutate(config, count, 1, tmp_path)
    trial = mutation.Trial(config, graph, count)
    trial.play(range(2))
    killed = set(range(1, count + 1)) - trial.alive
    assert len(killed) > count / 2
    assert not any(is_equivalent(graph, each, trial.strayed >> each & 1, tmp_path) for each in killed)


@pytest.mark.long
def test_a_bench_that_compares_nothing_misses_the_target(monkeypatch):
    assert mutation.grade(BIND, 10, 1, {}).survivors == []
    monkeypatch.setattr(Stream, "_compare", lambda stream, beat: None)
    assert len(mutation.grade(BIND, 10, 1, {}).survivors) > 2


@pytest.mark.long
def test_the_padding_of_a_result_is_excused_as_constant():
    """A distance of at most 16 takes five bits of its byte, and `tlast` is always high."""
    fates, missed = coverage.measure(SimilarityConfig(dim=16, width=16))
    assert fates["toggle", "constant"] >= 2 * 3 + 1
    assert "m_axis_t" not in missed
