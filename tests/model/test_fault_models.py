import math

import numpy as np
import pytest
import reference

from hyperloom.model import FaultMap, Faults, InputError, Site, Vectors, random
from hyperloom.model.faults import remembering_draws

RATES = [1e-6, 1e-4, 0.01, 0.2, 0.5]
DIM = 1 << 18


def enough(ber):
    """Rows that hold some fifty flips at the least."""
    return max(2, math.ceil(50 / ber / DIM))


def flips(faults, data, **where):
    return faults.flip(data, **where) ^ data


def assert_binomial(count, trials, probability):
    assert abs(count - trials * probability) <= 4.5 * math.sqrt(trials * probability * (1 - probability)) + 1


@pytest.mark.parametrize("ber", RATES)
def test_flips_spread_evenly_over_lanes_beats_and_operations_and_sites_share_none_beyond_chance(ber):
    count = enough(ber)
    zeros, where = Vectors.zeros((count,), dim=DIM), {"operation": np.arange(count), "rows": 0}
    mask, other = (Faults(ber=ber, site=site).flip(zeros, **where) for site in (Site.QUERY, Site.INPUT))
    total = mask.count_ones().sum()
    assert_binomial(total, count * DIM, ber)
    operations, words = np.nonzero(mask.words)
    rows, bits = np.nonzero(np.unpackbits(mask.words[operations, words, None].view(np.uint8), axis=1))
    for groups in (bits % 8, bits // 8, words[rows] % 8, words[rows] * 8 // (DIM // 64), operations[rows] % 2):
        for share in np.bincount(groups):
            assert_binomial(share, total, 1 / (groups.max() + 1))
    for neighbour in (other, mask.permute(1), mask.permute(8), mask.permute(256), mask[np.roll(np.arange(count), 1)]):
        assert_binomial((mask & neighbour).count_ones().sum(), count * DIM, ber**2)


@pytest.mark.parametrize("ber", RATES[1:])
@pytest.mark.parametrize(("persistent", "rising"), [(1, 0.5), (0.3, 0.5), (0, 0.85), (1, 0), (1, 1)])
def test_every_model_keeps_the_stated_rate_and_direction(ber, persistent, rising):
    data = random(enough(ber), dim=DIM)
    flipped = flips(Faults(ber=ber, persistent=persistent, rising=rising), data)
    for held, share in ((~data, rising), (data, 1 - rising)):
        assert_binomial((flipped & held).count_ones().sum(), held.count_ones().sum(), min(2 * share * ber, 1))


@pytest.mark.parametrize("persistent", [0, 0.3, 1])
def test_the_persistent_share_of_the_errors_recurs_in_every_operation(persistent):
    faults, data = Faults(ber=0.001, persistent=persistent), random(8, dim=DIM)
    first, second, third = (flips(faults, data, operation=operation) for operation in (0, 1, 2**31))
    assert_binomial((first & second & third).count_ones().sum(), 8 * DIM, 0.001 * persistent)


@pytest.mark.parametrize("shape", [{}, {"rising": 0.8}, {"burst": 4}, {"columns": 64}])
def test_a_cell_that_fails_at_one_rate_fails_at_every_higher_one_but_not_on_another_chip(shape):
    data = random(20, dim=4096)
    low, high, other = (
        flips(Faults(ber=ber, persistent=1, seed=seed, **shape), data) for ber, seed in ((0.1, 1), (0.3, 1), (0.3, 2))
    )
    assert low & high == low != high
    assert low & other != low


def test_bursts_and_columns_fail_whole_at_the_stated_rate():
    zeros = Vectors.zeros((30,), dim=1 << 14)
    bursts = Faults(ber=0.1, burst=8).flip(zeros).to_bools().reshape(-1, 8)
    assert (bursts == bursts[:, :1]).all()
    assert_binomial(bursts[:, 0].sum(), len(bursts), 0.1)
    words = Faults(ber=0.1, columns=2048).flip(zeros).to_bools().reshape(-1, 2048)
    assert (words == words[0]).all()
    assert_binomial(words[0].sum(), 2048, 0.1)


@pytest.mark.parametrize("copies", [1, 3])
def test_a_distance_flips_as_a_binary_number_and_its_copies_vote(copies):
    table, rows = np.arange(40).reshape(8, 5) * 25, np.arange(5)
    found = (
        Faults(ber=0.25, seed=3)
        .settings([Site.DISTANCE])
        .flip_distances(table, 1000, np.arange(8)[:, None], rows, copies)
    )
    for operation, distances in enumerate(table):
        bits = reference.flips(0.25, range(5), 32 * copies, seed=3, site=5, operation=operation).reshape(5, copies, 32)
        assert found[operation].tolist() == (distances ^ (bits.sum(axis=1) < 0)[:, :10] @ 2 ** np.arange(10)).tolist()


def test_a_map_inverts_or_sticks_its_cells_and_no_others():
    cells = FaultMap(*np.array([(0, 1, -1), (0, 8, -1), (1, 2, 1), (1, 9, 1), (1, 15, 0), (2, 0, 1), (0, 16, 1)]).T)
    stored = Vectors.from_bools([[0] * 8 + [1] * 8] * 2)
    assert [np.flatnonzero(row).tolist() for row in (cells.flip(stored) ^ stored).to_bools()] == [[1, 8], [2, 15]]


def test_remembered_draws_change_nothing():
    data = random(4, dim=300)
    models = [
        Faults(ber=ber, persistent=0.5, seed=seed, burst=burst)
        for ber in (0.1, 0.4)
        for seed in (0, 1)
        for burst in (1, 2)
    ]
    with remembering_draws():
        remembered = [faults.flip(data, operation=operation) for faults in models for operation in (0, 1)]
    assert remembered == [faults.flip(data, operation=operation) for faults in models for operation in (0, 1)]


@pytest.mark.parametrize(
    "bad", [{"persistent": 1.5}, {"rising": math.nan}, {"burst": 3}, {"burst": 8, "columns": 8}], ids=str
)
def test_a_bad_fault_model_is_refused_by_name(bad):
    with pytest.raises(InputError, match=f"{[*bad][-1]} must be"):
        Faults(ber=0.1, **bad)
