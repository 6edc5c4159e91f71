import math
from fractions import Fraction

import numpy as np
import pytest
import reference

from hyperloom.model import Faults, InputError, ItemMemory, Ternary, Threshold, Vectors, bundle, cosine, random
from hyperloom.model.chance import member_cosine, recall_probability

pack = Vectors.from_bipolar


@pytest.mark.parametrize("dim", [8, 63, 64, 65, 1000, 10_000])
@pytest.mark.parametrize("shape", [(), (2, 7)])
@pytest.mark.parametrize("masked", [False, True])
def test_searches_match_a_sorted_list(dim, shape, masked):
    rng = np.random.default_rng(dim)
    stored, values = reference.random(rng, dim, (12,))[rng.integers(12, size=20)], reference.random(rng, dim, shape)
    values *= rng.integers(2, size=values.shape) if masked else 1
    query = Ternary(Vectors.from_bools(values < 0), Vectors.from_bools(values != 0)) if masked else pack(values)
    memory = ItemMemory(24, dim=dim)
    memory.write(np.arange(20)[::-1], pack(stored[::-1]))
    memory.delete([0, 7])
    middle = int(np.median(reference.hamming(values[..., None, :], stored)))
    for rows in (None, range(5, 22), range(7, 8), range(3, 3)):
        live = [row for row in range(20) if row not in (0, 7) and (rows is None or row in rows)]
        for radius in (0, middle, dim):
            expected = reference.search(stored, values, 0, radius, live)
            assert np.array_equal(memory.within(query, radius, rows=rows), expected)
        for radius in (None, middle):
            for k in (1, 3, 30):
                expected = reference.search(stored, values, k, radius, live)
                assert np.array_equal(memory.top(query, k, radius=radius, rows=rows), expected)
            assert np.array_equal(memory.nearest(query, radius=radius, rows=rows), np.array(expected)[..., 0])


def test_equal_distances_go_to_the_lowest_row():
    zero = Vectors.zeros(dim=8)
    memory = ItemMemory.holding(Vectors.from_bools([[1] * 8, *np.eye(8)]))
    assert memory.nearest(zero) == (1, 1)
    assert memory.top(zero, 9).rows.tolist() == [1, 2, 3, 4, 5, 6, 7, 8, 0]
    assert memory.within(zero, 8).distances.tolist() == [8, 1, 1, 1, 1, 1, 1, 1, 1]


def test_a_row_matches_only_between_its_write_and_its_deletion():
    memory, zero = ItemMemory(4, dim=64), Vectors.zeros(dim=64)
    assert memory.nearest(zero) == (-1, -1)
    memory.write(2, ~zero)
    assert memory.nearest(zero) == (2, 64)
    memory.write(2, zero)
    assert memory.nearest(zero) == (2, 0)
    memory.delete(2)
    assert memory.nearest(zero) == (-1, -1)
    assert memory.lookup(zero)[:2] == (None, None)


def test_the_memory_shares_no_storage_with_its_caller():
    vectors = random(2, dim=64)
    memory = ItemMemory.holding(vectors)
    before = memory.read(0)
    memory.write(0, vectors[1])
    assert before == vectors[0] == random(2, dim=64)[0]
    assert memory.read([1, 0]) == vectors[[1, 1]]


def test_an_empty_list_of_rows_is_nothing_to_do():
    memory = ItemMemory.holding(random(2, dim=64))
    memory.delete([])
    assert memory.read([]).shape == (0,)


@pytest.mark.parametrize(("k", "radius"), [(1, None), (5, 2), (0, 1)])
def test_a_batch_too_large_to_compare_at_once_gives_the_same_matches(k, radius):
    rng = np.random.default_rng(k)
    stored, distinct = reference.random(rng, 12, (1100,)), reference.random(rng, 12, (40,))
    chosen = np.arange(4400) % 40
    memory = ItemMemory.holding(pack(stored))
    memory.delete(range(400, 1000))
    expected = reference.search(stored, distinct, k, radius, [*range(3, 400), *range(1000, 1100)])
    found = memory.search(pack(distinct[chosen]), k, radius, range(3, 1100))
    assert np.array_equal(found, np.array(expected)[:, chosen])


def at_most(radius, dim, differ=Fraction(1, 2)):
    return sum(math.comb(dim, h) * differ**h * (1 - differ) ** (dim - h) for h in range(radius + 1))


@pytest.mark.parametrize("dim", [8, 65, 500])
@pytest.mark.parametrize(("rows", "risk"), [(1, 0.3), (50, 1e-6), (10_000, 1e-12)])
def test_a_threshold_is_the_widest_within_its_risk_and_states_exact_odds(dim, rows, risk):
    threshold = Threshold.against_chance(dim, rows, risk)
    radius = threshold.radius
    assert rows * at_most(radius, dim) <= risk < rows * at_most(radius + 1, dim)
    assert threshold.false_match == pytest.approx(rows * at_most(radius, dim), rel=1e-6, abs=0)
    assert threshold.miss(0.5) == pytest.approx(1 - at_most(radius, dim, Fraction(1, 4)), rel=1e-6, abs=0)
    assert (threshold.miss(1), threshold.miss(-1)) == (radius < 0, 1)


def test_lookups_miss_and_match_falsely_as_often_as_stated():
    trials, stored = 1000, random(10, dim=128)
    memory, wanted = ItemMemory.holding(stored), np.arange(trials) % 10
    strangers = [memory.lookup(query, false_match=0.1) for query in random(trials, dim=128, seed=1)]
    members = [memory.lookup(query, false_match=0.1) for query in Faults(ber=0.35).flip(stored[wanted])]
    threshold = members[0].threshold
    assert sum(found.row is not None for found in strangers) / trials == pytest.approx(threshold.false_match, abs=0.03)
    assert sum(found.row is None for found in members) / trials == pytest.approx(threshold.miss(0.3), abs=0.04)


def test_a_lookup_weighs_only_the_bits_and_rows_that_it_compares():
    stored = random(10, dim=1000)
    memory, first_bits = ItemMemory.holding(stored), Vectors.from_bools(np.arange(1000) < 100)
    memory.delete(3)
    row, distance, threshold = memory.lookup(Ternary(stored[4], first_bits), rows=range(2, 8))
    assert (row, distance, threshold.dim, threshold.rows) == (4, 0, 100, 5)
    assert memory.lookup(Ternary(stored[3], first_bits)).row is None
    assert memory.lookup(Ternary(stored[4], Vectors.zeros(dim=1000))).row is None


def test_a_lookup_accepts_its_radius_and_nothing_farther():
    memory = ItemMemory.holding(Vectors.zeros((1,), dim=100))
    radius = max(h for h in range(50) if at_most(h, 100) <= 1e-6)
    assert memory.lookup(Vectors.from_bools(np.arange(100) < radius))[:2] == (0, radius)
    assert memory.lookup(Vectors.from_bools(np.arange(100) <= radius))[:2] == (None, radius + 1)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 9, 20])
def test_the_expected_cosine_of_a_member_is_what_bundles_show(count):
    members = random(count * 20).reshape(count, 20)
    assert cosine(bundle(members), members).mean() == pytest.approx(member_cosine(count), abs=0.005)


def test_the_recall_probability_is_what_noisy_searches_show():
    rng, trials = np.random.default_rng(0), 50_000
    table, right = rng.binomial(32, 0.5, (trials, 8)), rng.integers(8, size=trials)
    table[np.arange(trials), right] = rng.binomial(32, 0.35, trials)
    assert recall_probability(32, 0.3, 8) == pytest.approx((table.argmin(axis=1) == right).mean(), abs=0.01)


ONE, THREE = random(1, dim=64)[0], random(3, dim=64)
MISUSES = {
    "no rows": (lambda memory: ItemMemory(0), "items"),
    "write past the end": (lambda memory: memory.write(4, ONE), "0 to 3"),
    "negative row": (lambda memory: memory.delete(-1), "0 to 3"),
    "fractional row": (lambda memory: memory.read(1.5), "whole number"),
    "unwritten row": (lambda memory: memory.read([2]), "row 2 holds nothing"),
    "more vectors than rows": (lambda memory: memory.write([0, 1], THREE), "row"),
    "write of another dim": (lambda memory: memory.write(0, Vectors.zeros(dim=63)), "63 and 64"),
    "query of another dim": (lambda memory: memory.nearest(Vectors.zeros(dim=63)), "63 and 64"),
    "top none": (lambda memory: memory.top(ONE, 0), "k must be"),
    "negative radius": (lambda memory: memory.within(ONE, -5), "radius"),
    "radius as a fraction": (lambda memory: memory.within(ONE, 0.4), "whole number"),
    "range past the end": (lambda memory: memory.nearest(ONE, rows=range(5)), "within range"),
    "range with gaps": (lambda memory: memory.nearest(ONE, rows=range(0, 4, 2)), "consecutive"),
    "list for a range": (lambda memory: memory.nearest(ONE, rows=[0, 1]), "range"),
    "lookup of a batch": (lambda memory: memory.lookup(THREE), "one query"),
    "impossible risk": (lambda memory: memory.lookup(ONE, false_match=0), "false_match"),
}


@pytest.mark.parametrize(("call", "message"), MISUSES.values(), ids=MISUSES)
def test_bad_rows_and_searches_are_refused_with_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call(ItemMemory(4, dim=64))
