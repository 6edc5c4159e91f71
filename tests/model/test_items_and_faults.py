import hashlib
import math

import numpy as np
import pytest
import reference

from hyperloom.model import Faults, InputError, Site, Vectors, distances, hamming, indexed, named, permute, random

pack = Vectors.from_bipolar
TOP = 2**32 - 1


def mask(ber, count=1, dim=10_000, operation=0, first_row=0, **options):
    rows = first_row + np.arange(count)
    return Faults(ber=ber, **options).flip(Vectors.zeros((count,), dim=dim), operation=operation, rows=rows)


def deviations(counts, trials, probability=0.5):
    """How far binomial counts lie from their mean, in standard deviations."""
    return (counts - trials * probability) / math.sqrt(trials * probability * (1 - probability))


def assert_standard_normal(scores):
    assert abs(scores.mean()) < 4.5 / math.sqrt(scores.size)
    assert abs(scores.std() - 1) < 4.5 / math.sqrt(2 * scores.size)
    assert np.abs(scores).max() < 6


# Saved models and generated hardware depend on these bits: a change here is a bug, never an update.
PINNED = {
    "named": (lambda: named("Chandler"), "a6af2e20f5861ab8890e6ce3"),
    "named in full": (lambda: named("Zoë 🐧", namespace="välue", seed=TOP), "d3315e02189cb5703ca111dd"),
    "indexed": (lambda: indexed(0), "e9ad532dbfb2bc14e6278d92"),
    "indexed in full": (lambda: indexed(TOP, seed=12345, dim=1 << 20), "92ebb8d32758fc2a75e7ae38"),
    "flips": (lambda: mask(0.2), "c55032217c22a9d33d67f29f"),
    "flips in full": (
        lambda: mask(0.01, operation=7, first_row=TOP, seed=99, site=Site.QUERY),
        "ab6977ccdc17fb451e51e56b",
    ),
}


@pytest.mark.parametrize(("make", "digest"), PINNED.values(), ids=PINNED)
def test_seeds_give_the_same_bits_for_good(make, digest):
    assert hashlib.sha256(np.packbits(make().to_bools(), bitorder="little")).hexdigest()[:24] == digest


def test_site_numbers_are_fixed_because_they_select_the_flips():
    assert [Site.MEMORY, Site.ITEMS, Site.INPUT, Site.QUERY] == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", [0, 1, TOP])
def test_an_indexed_word_is_one_draw_in_plain_integers(seed):
    for index in (0, 5, TOP):
        expected = [reference.draw(seed, 0, 0xFF, index, position) for position in range(4)]
        assert indexed(index, dim=256, seed=seed).words.tolist() == expected


@pytest.mark.parametrize("dim", [8, 63, 64, 65, 1000, 10_000])
def test_items_and_flips_follow_their_definitions(dim):
    numbers, names = np.array([[0, 1, 2], [TOP, 1, 2**31]]), ["", "a", "a ", "A", "名前"]
    assert indexed(numbers, dim=dim, seed=3) == pack(reference.indexed(numbers, dim, 3))
    assert random(3, dim=dim, seed=3) == pack(reference.indexed([0, 1, 2], dim, 3))
    expected = [reference.named(name, dim, "é", 3) for name in names]
    assert named(iter(names), namespace="é", dim=dim, seed=3) == pack(expected)
    values = reference.random(np.random.default_rng(dim), dim, (2, 3))
    for site in Site:
        flipped = Faults(ber=0.3, seed=3, site=site).flip(pack(values), operation=TOP, rows=numbers)
        assert flipped == pack(values * reference.flips(0.3, numbers, dim, 3, site, TOP))
    assert Faults(ber=0.3).flip(pack(values)) == pack(values * reference.flips(0.3, [[0, 1, 2], [3, 4, 5]], dim))


def test_a_vector_does_not_depend_on_the_batch_around_it():
    some = [0, 5, 6, 207, 208, 209, 499]
    assert random(500)[some] == pack(reference.indexed(some, 10_000))
    assert mask(0.1, 500)[some] == pack(reference.flips(0.1, some, 10_000))
    assert random(0).shape == named([]).shape == indexed([]).shape == mask(0.1, 0).shape == (0,)


@pytest.mark.parametrize(
    "make", [lambda dim: named("x", dim=dim), lambda dim: indexed(9, dim=dim), lambda dim: mask(0.3, dim=dim)[0]]
)
def test_a_shorter_dim_is_a_prefix_of_a_longer_one(make):
    longest = make(1 << 20).to_bools()
    for dim in (8, 63, 64, 65, 1001, 10_000):
        assert np.array_equal(make(dim).to_bools(), longest[:dim])


def test_seed_namespace_and_name_never_run_together():
    spellings = [("ab", "c", 0), ("a", "bc", 0), ("", "abc", 0), ("abc", "", 0), ("ab", "c", 1)]
    items = [named(name, namespace=namespace, seed=seed) for namespace, name, seed in spellings]
    assert all(abs(deviations(hamming(a, b), 10_000)) < 5 for place, a in enumerate(items) for b in items[:place])


@pytest.mark.parametrize(("dim", "stride"), [(64, 1), (1024, 1), (1024, 1 << 22)])
def test_indexed_items_have_near_full_rank_over_gf2(dim, stride):
    basis = {}
    for packed in indexed(np.arange(dim) * stride, dim=dim).to_bytes():
        vector = int.from_bytes(packed.tobytes(), "little")
        while vector.bit_length() in basis:
            vector ^= basis[vector.bit_length()]
        if vector:
            basis[vector.bit_length()] = vector
    assert len(basis) >= dim - 4


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: random(600, dim=4096), id="indices"),
        pytest.param(lambda: indexed(np.arange(600) << 22, dim=4096), id="high index bits"),
        pytest.param(lambda: pack([indexed(0, dim=4096, seed=seed).to_bipolar() for seed in range(600)]), id="seeds"),
        pytest.param(lambda: named(map(str, range(600)), dim=4096), id="names"),
    ],
)
def test_items_look_like_independent_fair_coins(make):
    items = make()
    count, dim = len(items), items.dim
    assert_standard_normal(deviations(items.count_ones(), dim))
    assert_standard_normal(deviations(items.to_bools().sum(axis=0), count))
    assert_standard_normal(deviations(distances(items, items)[np.triu_indices(count, 1)], dim))
    assert_standard_normal(deviations((items[1:] ^ items[:-1]).to_bools().sum(axis=0), count - 1))
    quadruples = items[0::4] ^ items[1::4] ^ items[2::4] ^ items[3::4]
    assert_standard_normal(deviations(quadruples.to_bools().sum(axis=0), count // 4))
    for shift in [1, 2, 3, 4, 8, 31, 32, 33, 64, 128]:
        assert_standard_normal(deviations(hamming(items, permute(items, shift)), dim))
        assert_standard_normal(deviations(hamming(items[1:], permute(items[:-1], shift)), dim))


@pytest.mark.parametrize(("ber", "count"), [(1e-6, 64), (1e-4, 4), (0.01, 1), (0.2, 1), (0.5, 1)])
def test_bits_flip_at_the_stated_rate(ber, count):
    assert abs(deviations(mask(ber, count, dim=1 << 20).count_ones().sum(), count << 20, ber)) < 4


def test_a_bit_that_flips_at_one_rate_flips_at_every_higher_rate():
    lower = mask(0, 20)
    assert not lower.count_ones().any()
    for ber in (1e-4, 0.01, 0.2, 0.21, 0.5):
        higher = mask(ber, 20)
        assert lower & higher == lower != higher
        lower = higher


@pytest.mark.parametrize("ber", [0.05, 0.5])
def test_flips_are_independent_of_their_neighbours(ber):
    count, dim = 200, 4096
    flips = mask(ber, count, dim)
    assert_standard_normal(deviations(flips.count_ones(), dim, ber))
    assert_standard_normal(deviations(flips.to_bools().sum(axis=0), count, ber))
    changes = [{"first_row": 1}, {"first_row": 1 << 31}, {"operation": 1}, {"operation": 1 << 31}, {"seed": 1}]
    changes += [{"site": site} for site in Site if site != Site.MEMORY]
    others = {str(change): mask(ber, count, dim, **change) for change in changes}
    others |= {f"{shift} bits away": permute(flips, shift) for shift in (1, 2, 3, 64)}
    for name, other in others.items():
        assert abs(deviations((flips & other).count_ones().sum(), count * dim, ber**2)) < 4.5, name


def test_flips_are_unrelated_to_the_items_of_the_same_seed():
    for site in Site:
        assert_standard_normal(deviations(hamming(mask(0.5, 200, 1024, site=site), random(200, dim=1024)), 1024))


MISUSES = {
    "number as a name": (lambda: named([5]), "must be text"),
    "one number as a name": (lambda: named(5), "must be text"),
    "negative seed": (lambda: named("a", seed=-1), "seed"),
    "seed past 32 bits": (lambda: indexed(0, seed=2**32), "seed"),
    "fractional seed": (lambda: random(1, seed=0.5), "seed"),
    "negative index": (lambda: indexed([-1]), "index"),
    "index past 32 bits": (lambda: indexed(2**32), "index"),
    "negative count": (lambda: random(-1), "count"),
    "dim too small": (lambda: named("a", dim=4), "dim"),
    "negative rate": (lambda: Faults(ber=-0.1), "0 to 0.5"),
    "rate in percent": (lambda: Faults(ber=20), "0 to 0.5"),
    "rate not a number": (lambda: Faults(ber=math.nan), "0 to 0.5"),
    "negative fault seed": (lambda: Faults(ber=0.1, seed=-1), "seed"),
    "negative operation": (lambda: mask(0.1, operation=-1), "operation"),
    "unknown site name": (lambda: mask(0.1, site="cache"), "site"),
    "unknown site number": (lambda: mask(0.1, site=255), "site"),
}


@pytest.mark.parametrize(("call", "message"), MISUSES.values(), ids=MISUSES)
def test_bad_items_and_faults_are_refused_with_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
