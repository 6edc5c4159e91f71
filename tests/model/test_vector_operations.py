import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

from hyperloom.model import (
    InputError,
    Ternary,
    Vectors,
    bind,
    bundle,
    cosine,
    distances,
    hamming,
    ngrams,
    permute,
    random,
    sequence,
    stack,
    ternary_bundle,
    unbind,
)

pack = Vectors.from_bipolar
awkward_dims = pytest.mark.parametrize("dim", [8, 9, 63, 64, 65, 129, 1000, 10_000])
dims, shifts, seeds = st.integers(8, 200), st.integers(-(2**70), 2**70), st.integers(0, 2**32 - 1)
weight_lists = st.lists(st.integers(-6, 6), min_size=1, max_size=9).filter(any)


def plain(dim, *shape, seed=0):
    return reference.random(np.random.default_rng([seed, dim, *shape]), dim, shape)


def pack_ternary(values):
    return Ternary(Vectors.from_bools(values < 0), Vectors.from_bools(values != 0))


def test_minus_one_is_a_set_bit_and_the_least_significant_comes_first():
    values = np.ones(70, int)
    values[[0, 3, 63, 64, 69]] = -1
    assert pack(values).words.tolist() == [0x8000_0000_0000_0009, 0x21]
    assert pack(values).to_bytes()[:9].tolist() == [9, 0, 0, 0, 0, 0, 0, 0x80, 0x21]


@awkward_dims
@pytest.mark.parametrize("shape", [(), (0,), (2, 3)])
def test_conversions_keep_every_bit(dim, shape):
    values = plain(dim, *shape)
    vectors = pack(values)
    assert (vectors.shape, vectors.dim) == (shape, dim)
    assert np.array_equal(vectors.to_bipolar(), values)
    assert np.array_equal(vectors.to_bools(), values < 0)
    assert np.array_equal(vectors.count_ones(), (values < 0).sum(axis=-1))
    assert Vectors.from_bools(values < 0) == Vectors.from_bools((1 - values) // 2) == vectors
    assert Vectors.from_bytes(vectors.to_bytes(), dim) == pack(values.astype(float)) == vectors


def test_padding_is_ignored_on_the_way_in_and_stays_zero():
    assert Vectors.from_bytes(np.full(8, 0xFF, np.uint8), 10).words.tolist() == [0x3FF]
    assert (~Vectors.zeros(dim=10)).words.tolist() == [0x3FF]


def test_batches_index_reshape_and_stack_like_arrays():
    values = plain(65, 4, 3)
    vectors = pack(values)
    for index in np.s_[1, -1, ::-2, [3, 0], None, np.array([True, False, True, False])]:
        assert vectors[index] == pack(values[index])
    assert vectors[..., 2] == pack(values[:, 2])
    assert vectors.reshape(2, -1) == pack(values.reshape(2, 6, 65))
    assert stack(list(vectors)) == vectors
    assert stack([vectors[0], vectors[1, 0]]) == pack([values[0], [values[1, 0]] * 3])


def test_vectors_of_different_dims_or_shapes_are_unequal():
    assert Vectors.zeros(dim=8) != Vectors.zeros(dim=9)
    assert Vectors.zeros(dim=8) != Vectors.zeros((1,), dim=8)


@awkward_dims
def test_bind_is_the_bipolar_product(dim):
    a, b, c = plain(dim, 2, 1), plain(dim, 3), plain(dim)
    assert bind(pack(a), pack(b), pack(c)) == pack(a * b * c)


@awkward_dims
def test_permute_is_a_roll_over_all_bits(dim):
    values = plain(dim, 2)
    for shift in [*range(-66, 67), dim - 1, dim, dim + 1, -dim, 3 * dim + 128, np.int8(-128)]:
        assert permute(pack(values), shift) == pack(np.roll(values, int(shift), axis=-1))
    assert permute(pack(values)) == pack(np.roll(values, 1, axis=-1))


@pytest.mark.parametrize("shift", [1, 128, 333, -1, -64, -333])
def test_a_batch_too_large_for_one_pass_is_rolled_whole(shift):
    values = plain(1000, 4200)
    assert permute(pack(values), shift) == pack(np.roll(values, shift, axis=-1))


@given(dims, seeds, shifts, shifts)
def test_bind_and_permute_obey_their_algebra(dim, seed, first, second):
    a, b, c = pack(plain(dim, 3, seed=seed))
    assert unbind(bind(a, b), b) == a
    assert bind(a, bind(b, c)) == bind(bind(c, a), b)
    assert permute(permute(a, first), second) == permute(a, first + second)
    assert permute(a ^ b, first) == permute(a, first) ^ permute(b, first)
    assert hamming(permute(a ^ c, first), permute(b ^ c, first)) == hamming(a, b) <= hamming(a, c) + hamming(c, b)


@awkward_dims
@pytest.mark.parametrize("ties", ["parity", "zero", "one"])
def test_bundle_is_the_exact_majority(dim, ties):
    for count in [1, 2, 3, 4, 7, 8, 30]:
        values = plain(dim, count, 2)
        expected = pack(reference.bundle(values, ties=ties))
        assert bundle(pack(values), ties=ties) == bundle(iter(pack(values)), ties=ties) == expected


def test_a_tie_takes_the_parity_of_its_neighbour():
    a, b = Vectors.from_bools([[1, 0, 1, 1, 0, 1, 0, 1, 1], [0, 1, 0, 1, 0, 0, 1, 0, 0]])
    assert bundle([a, b]) == Vectors.from_bools([1, 1, 0, 1, 0, 0, 1, 1, 1])


@pytest.mark.parametrize("count", [255, 256, 257, 65_536, 65_537])
def test_counters_never_wrap(count):
    values = plain(9, count)
    values[:, :2] = [-1, 1]
    sums = values.sum(axis=0)
    assert np.array_equal(ternary_bundle(pack(values)).to_bipolar(), np.sign(sums))


@given(dims, seeds, weight_lists, st.sampled_from([1, 2, 6, 1000]))
def test_weights_are_signed_and_divided_by_their_gcd(dim, seed, weights, factor):
    values = plain(dim, len(weights), 2, seed=seed)
    scaled = [factor * weight for weight in weights]
    assert bundle(pack(values), scaled) == pack(reference.bundle(values, weights))
    assert np.array_equal(ternary_bundle(pack(values), scaled).to_bipolar(), reference.ternary(values, weights))


@pytest.mark.parametrize(
    "weights", [np.array([-128, 127, 1], np.int8), np.array([255, 254, 1], np.uint8), [2**30 - 1, 2 - 2**30, 1]]
)
def test_weights_at_the_edge_of_their_type_are_exact(weights):
    values = plain(201, 3)
    assert bundle(pack(values), weights) == pack(reference.bundle(values, [int(weight) for weight in weights]))


@given(dims, seeds, weight_lists)
def test_a_bundle_does_not_depend_on_the_order_of_its_inputs(dim, seed, weights):
    vectors, order = pack(plain(dim, len(weights), seed=seed)), np.random.default_rng(seed).permutation(len(weights))
    assert bundle(vectors[order], np.array(weights)[order]) == bundle(vectors, weights)


@given(dims, seeds, st.integers(1, 8), shifts)
def test_bind_and_permute_distribute_over_a_bundle_away_from_ties(dim, seed, count, shift):
    vectors, key = pack(plain(dim, count, seed=seed)), pack(plain(dim, seed=seed))
    moved, ternary = permute(vectors, shift) ^ key, permute(ternary_bundle(vectors), shift) ^ key
    assert ternary_bundle(moved) == ternary
    assert hamming(bundle(moved), ternary) == 0


def test_operations_leave_their_inputs_alone():
    values = plain(65, 6)
    vectors = pack(values)
    bundle(vectors), bundle(vectors[:1]), bundle(vectors, [1, -2, 3, 0, 5, 1]), ngrams(vectors), ~vectors
    assert vectors == pack(values)


@pytest.mark.parametrize(("count", "ties", "expected"), [(2, "parity", 0), (4, "parity", 0), (2, "zero", 0.25)])
def test_only_parity_ties_leave_unrelated_bundles_orthogonal(count, ties, expected):
    first, second = (bundle(inputs, ties=ties) for inputs in random(200 * count).reshape(2, count, 100))
    assert cosine(first, second).mean() == pytest.approx(expected, abs=0.005)


def test_a_ternary_bundle_is_nearer_to_its_inputs_than_a_binary_one():
    pairs = random(200).reshape(2, 100)
    assert cosine(ternary_bundle(pairs), pairs).mean(axis=1) == pytest.approx(0.5**0.5, abs=0.005)
    assert cosine(bundle(pairs), pairs).mean(axis=1) == pytest.approx(0.5, abs=0.005)


@awkward_dims
def test_hamming_and_cosine_match_plain_arithmetic(dim):
    a, b = plain(dim, 2, 1), plain(dim, 3)
    assert cosine(pack(a), pack(b)) == pytest.approx(1 - 2 * (a != b).sum(axis=-1) / dim)
    forms = [(pack(a), a), (pack(b), b)]
    for values in (a.copy(), b.copy()):
        values[..., 1:] *= plain(dim - 1, *values.shape[:-1]) > 0
        forms.append((pack_ternary(values), values))
    for left, left_values in forms:
        for right, right_values in forms:
            assert np.array_equal(hamming(left, right), reference.hamming(left_values, right_values))
            assert cosine(left, right) == pytest.approx(reference.cosine(left_values, right_values))


def test_an_all_zero_ternary_resembles_nothing():
    a = pack(plain(65))
    assert cosine(ternary_bundle([a, ~a]), a) == hamming(ternary_bundle([a, ~a]), a) == 0


@awkward_dims
@pytest.mark.parametrize("count", [0, 1, 5, 70])  # few queries and many take different kernels
def test_distances_compare_every_query_with_every_row(dim, count):
    queries, rows = plain(dim, count), plain(dim, 2, 7)
    masked = queries * (plain(dim, count, seed=1) > 0)
    for packed, values in [(pack(queries), queries), (pack_ternary(masked), masked)]:
        assert np.array_equal(distances(packed, pack(rows)), reference.hamming(values[:, None, None], rows))


@pytest.mark.parametrize("count", [4, 140])
def test_distances_accept_strided_and_read_only_batches(count):
    queries, rows = plain(130, count), plain(130, 9)
    expected = reference.hamming(queries[::-2, None], rows[::3])
    assert np.array_equal(distances(pack(queries)[::-2], pack(rows)[::3]), expected)
    frozen = np.asfortranarray(pack(queries[::-2]).words), pack(rows[::3]).words
    for words in frozen:
        words.flags.writeable = False
    assert np.array_equal(distances(*(Vectors(words, 130) for words in frozen)), expected)


@pytest.mark.parametrize("dim", [8, 256, 10_000, 65_536, 1 << 20])
@pytest.mark.parametrize("count", [1, 70])
def test_a_distance_can_be_exactly_the_dim(dim, count):
    zeros, ones = Vectors.zeros((count,), dim=dim), ~Vectors.zeros((count,), dim=dim)
    assert distances(ones, stack([zeros[0], ones[0]])).tolist() == [[dim, 0]] * count
    assert (hamming(zeros[0], ones[0]), cosine(zeros[0], ones[0])) == (dim, -1)


def test_operations_are_exact_at_the_largest_dim():
    a, b, c = plain(1 << 20, 3)
    expected = reference.bundle([reference.permute(a, -654_321) * b, c])
    result = bundle([permute(pack(a), -654_321) ^ pack(b), pack(c)])
    assert result == pack(expected)
    assert distances(result, pack(c)) == reference.hamming(expected, c)


@pytest.mark.parametrize("dim", [8, 65, 1000])
@pytest.mark.parametrize(("length", "n"), [(1, 1), (4, 1), (3, 3), (6, 3), (12, 10)])
def test_sequences_and_ngrams_rotate_the_oldest_symbol_most(dim, length, n):
    values = plain(dim, length, 2)
    for symbols in (pack(values), list(pack(values))):
        assert sequence(symbols) == pack(reference.sequence(values))
        assert ngrams(symbols, n) == pack(reference.ngrams(values, n))


def test_a_sequence_recalls_the_symbol_of_each_age():
    alphabet, text = random(26), [7, 4, 11, 11, 14, 22, 14, 17, 11, 3]
    held = sequence(alphabet[text])
    assert [distances(permute(held, -age), alphabet).argmin() for age in range(10)] == text[::-1]


A, B, WIDER = pack(plain(64)), pack(plain(64, seed=1)), pack(plain(65))
MISUSES = {
    "dim too small": (lambda: Vectors.zeros(dim=7), "from 8 to 1,048,576"),
    "dim too large": (lambda: Vectors.zeros(dim=2**20 + 1), "from 8 to 1,048,576"),
    "float dim": (lambda: Vectors.zeros(dim=1e4), "whole number"),
    "signed words": (lambda: Vectors(np.zeros(1, np.int64), 64), "uint64"),
    "too many words": (lambda: Vectors(np.zeros(2, np.uint64), 64), "shape"),
    "dirty padding": (lambda: Vectors(np.array([256], np.uint64), 8), "must be zero"),
    "too few bytes": (lambda: Vectors.from_bytes(np.array([0xA5], np.uint8), 64), "64"),
    "bipolar as bools": (lambda: Vectors.from_bools([1, -1] * 4), "from_bipolar"),
    "zeros as bipolar": (lambda: pack([1, 0] * 4), "from_bools"),
    "bools as bipolar": (lambda: pack([True] * 8), "from_bools"),
    "nan as bipolar": (lambda: pack([np.nan] * 8), "bipolar"),
    "bind of two dims": (lambda: A ^ WIDER, "64 and 65"),
    "bundle of two dims": (lambda: bundle([A, WIDER]), "64 and 65"),
    "hamming of two dims": (lambda: hamming(A, WIDER), "64 and 65"),
    "distances of two dims": (lambda: distances(A, WIDER), "64 and 65"),
    "empty bundle": (lambda: bundle([]), "at least one"),
    "empty stack": (lambda: stack([]), "at least one"),
    "empty sequence": (lambda: sequence([]), "at least one"),
    "bundle of arrays": (lambda: bundle(plain(64, 3)), "ndarray"),
    "too few weights": (lambda: bundle([A, B], [1]), "one for each"),
    "fractional weights": (lambda: bundle([A, B], [0.5, 1]), "whole numbers"),
    "zero weights": (lambda: bundle([A, B], [0, 0]), "not be zero"),
    "huge weights": (lambda: bundle([A, B], [2**62, 2**62 + 1]), "at most"),
    "unknown ties": (lambda: bundle([A, B], ties="random"), "parity, zero or one"),
    "ties as a number": (lambda: bundle([A, B], ties=0), "parity, zero or one"),
    "too few symbols": (lambda: ngrams([A, B], 3), "too few"),
    "zero-gram": (lambda: ngrams([A, B], 0), "n must be"),
}


@pytest.mark.parametrize(("call", "message"), MISUSES.values(), ids=MISUSES)
def test_bad_vectors_and_options_are_refused_with_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_binding_a_list_does_not_hand_the_list_back():
    with pytest.raises((InputError, TypeError)):
        bind([A, B])
