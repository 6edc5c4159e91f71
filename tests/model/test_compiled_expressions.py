import numpy as np
import pytest
import reference
from random_programs import check_random_program

from hyperloom.model import (
    CoreError,
    Faults,
    InputError,
    Machine,
    ModelBackend,
    Ternary,
    Vectors,
    bundle,
    item,
    load,
    ngrams,
    paged_search,
    permute,
    sequence,
)
from hyperloom.model.isa import Status

DIM = 65
pack = Vectors.from_bipolar
VALUES = reference.random(np.random.default_rng(0), DIM, (40,))
VECTORS = pack(VALUES)


def core(**options):
    return ModelBackend(Machine(**{"dim": DIM, **options}))


@pytest.mark.parametrize(
    ("dim", "top_k", "count"), [(8, 4, 100), (63, 1, 60), (64, 8, 60), (65, 4, 60), (1000, 2, 20), (10_000, 4, 5)]
)
def test_random_programs_match_plain_arithmetic(dim, top_k, count):
    backend = core(dim=dim, top_k=top_k, counter_bits=16, faults=True, seed=dim)
    for seed in range(1000 * dim, 1000 * dim + count):
        check_random_program(backend, seed)
        assert backend.free_rows == range(64)


def test_a_bundle_of_rotated_rows_bound_to_loads_costs_one_instruction_an_input():
    backend = core(items=10)
    rows = backend.store(VECTORS[:10])
    fused = bundle(permute(rows[place], place) ^ load(VECTORS[10 + place]) for place in range(10))
    assert len(backend.compile(fused)) == 10 + 1
    expected = reference.bundle([reference.permute(VALUES[place], place) * VALUES[10 + place] for place in range(10)])
    assert backend.run(fused) == pack(expected)


def test_a_search_result_is_the_next_operand_without_a_spare_row():
    backend = core(items=8)
    rows = backend.store(VECTORS[:8])
    chained = permute(rows.nearest(VECTORS[5]).vector(), 3) ^ VECTORS[9]
    assert len(backend.compile(chained)) == 3
    assert backend.run(chained) == pack(reference.permute(VALUES[5], 3) * VALUES[9])


def test_a_listing_has_a_line_for_each_instruction():
    backend = core()
    rows = backend.store(VECTORS[:3])
    listing = str(backend.compile(rows.nearest(bundle([permute(rows[1], 2), item(7)], [-3, 1]))))
    assert [line.split()[0] for line in listing.splitlines()] == ["ADD", "ADD", "SEARCH"]
    assert all(text in listing for text in ["permute(ROW[1], 2)", "weight=-3", "ITEM[7]"])


@pytest.mark.parametrize(
    ("step", "plain_step"),
    [
        pytest.param(lambda x, key: permute(x) ^ key, lambda x, key: reference.permute(x) * key, id="binds"),
        pytest.param(lambda x, key: x ^ permute(x) ^ key, lambda x, key: x * reference.permute(x) * key, id="shared"),
        pytest.param(lambda x, key: bundle([key, x]), lambda x, key: reference.bundle([key, x]), id="bundles"),
    ],
)
def test_a_chain_deeper_than_the_recursion_limit_runs_in_a_few_rows(step, plain_step):
    expression, value = load(VECTORS[0]), VALUES[0]
    for place in range(1100):
        expression, value = step(expression, VECTORS[place % 40]), plain_step(value, VALUES[place % 40])
    assert core(items=3).run(expression) == pack(value)


def test_sequences_and_ngrams_run_in_the_core():
    backend = core()
    for symbols in (backend.store(VECTORS[:6]), load(VECTORS[:6])):
        expected = pack(reference.sequence(VALUES[:6])), pack(reference.ngrams(VALUES[:6], 3))
        assert backend.run(sequence(symbols), ngrams(symbols, 3)) == expected


def test_a_long_ngram_bundle_fits_the_default_item_memory():
    text = np.arange(200) * 7 % 26
    backend = core()
    alphabet = backend.store(VECTORS[:26])
    assert backend.run(ngrams(alphabet[text], 3)) == pack(reference.ngrams(VALUES[text], 3))


def test_a_batch_too_large_for_one_job_keeps_its_order():
    dim, backend = 1 << 20, core(dim=1 << 20, items=4)
    rows, order = backend.store(item([0, 1, 2])), np.arange(70).reshape(7, 10) % 3
    vectors, matches = backend.run(rows[order], rows.nearest(item(order)))
    assert vectors == pack(reference.indexed([0, 1, 2], dim))[order]
    assert np.array_equal(matches, [order, 0 * order])


def test_empty_batches_and_empty_rows_give_empty_answers():
    backend = core()
    rows = backend.store(VECTORS[:3])
    vectors, matches = backend.run(load(VECTORS[:0]) ^ rows[0], rows.top(VECTORS[:0], 2))
    assert (vectors.shape, matches.rows.shape) == ((0,), (0, 2))
    assert backend.run(rows[2:2].nearest(VECTORS[0])) == (-1, -1)


def test_a_scope_frees_its_rows_even_after_an_error():
    backend = core(items=8)
    kept = backend.store(VECTORS[:3])
    with pytest.raises(InputError, match="1 of 8 rows are free"), backend.scope():  # noqa: PT012
        backend.store(VECTORS[3:7])
        backend.store(VECTORS[7:9])
    assert backend.free_rows == range(3, 8)
    assert backend.run(kept[[0, 1, 2]]) == VECTORS[:3]


@pytest.mark.parametrize(
    "use",
    [
        pytest.param(lambda rows: rows[0], id="row"),
        pytest.param(lambda rows: rows[1:][0] ^ VECTORS[0], id="slice"),
        pytest.param(lambda rows: rows.nearest(VECTORS[0]), id="search"),
        pytest.param(lambda rows: rows.project(VECTORS[0]), id="projection"),
    ],
)
def test_freed_and_foreign_rows_are_refused(use):
    backend = core()
    with backend.scope():
        freed = backend.store(VECTORS[:3])
    backend.store(VECTORS[3:6])
    for rows in (freed, core().store(VECTORS[:3])):
        with pytest.raises(InputError, match="freed"):
            backend.run(use(rows))


def test_using_a_match_that_was_not_found_fails_and_the_core_carries_on():
    backend = core()
    rows = backend.store(VECTORS[:3])
    with pytest.raises(CoreError, match="no match") as failure:
        backend.run(rows.nearest(VECTORS[[0, 9, 1]], radius=0).vector())
    assert failure.value.status == Status.EMPTY
    assert backend.run(rows.nearest(VECTORS[:3], radius=0).vector()) == VECTORS[:3]


def test_counters_hold_their_largest_weight_and_refuse_one_more():
    backend = core(counter_bits=3)
    assert backend.run(bundle(load(VECTORS[:3]), [30, -30, 10])) == pack(reference.bundle(VALUES[:3], [3, -3, 1]))
    with pytest.raises(InputError, match="counter_bits=4"):
        backend.run(bundle(load(VECTORS[:8])))
    with pytest.raises(CoreError, match="counter_bits"):
        backend.run(backend.store(VECTORS[:2]).project(VECTORS[0]))


def test_read_faults_strike_each_read_afresh_and_leave_the_row_intact():
    backend = core(faults=True)
    rows = backend.store(VECTORS[:3])
    backend.inject(Faults(ber=0.2, seed=5))
    reads = [*backend.run(rows[[2, 2, 2]]), backend.run(rows[2])]
    assert reads == [pack(VALUES[2] * reference.flips(0.2, 2, DIM, 5, operation=number)) for number in range(4)]
    backend.inject(None)
    assert backend.run(rows[2]) == VECTORS[2]


@pytest.mark.parametrize("items", [1, 2, 7, 64])
@pytest.mark.parametrize(("k", "radius"), [(1, None), (4, None), (3, 28), (0, 30), (0, 0)])
def test_a_paged_search_equals_a_search_of_one_big_memory(items, k, radius):
    stored, queries, backend = VALUES[np.arange(45) % 17], VALUES[15:20], core(items=items)
    mask = VALUES[39] < 0
    for query, values in [(pack(queries), queries), (Ternary(pack(queries), VECTORS[39]), queries * mask)]:
        found = paged_search(backend, pack(stored), query, k, radius)
        assert np.array_equal(found, reference.search(stored, values, k, radius))
    assert backend.free_rows == range(items)


def test_a_paged_search_leaves_room_for_the_intermediate_results_of_its_query():
    found = paged_search(core(items=16), VECTORS, permute(load(VECTORS[3]), 5), 2)
    assert np.array_equal(found, reference.search(VALUES, reference.permute(VALUES[3], 5), 2))


A, B = load(VECTORS[0]), load(VECTORS[1])
MISUSES = {
    "nothing to run": (lambda backend, rows: backend.run(), "expressions"),
    "values to run": (lambda backend, rows: backend.run(VECTORS[0]), "load"),
    "array to load": (lambda backend, rows: load(VALUES[0]), "ndarray"),
    "another dim": (lambda backend, rows: backend.run(A ^ Vectors.zeros(dim=66)), "65 bits"),
    "unequal batches": (lambda backend, rows: backend.run(load(VECTORS[:2]) ^ item([1, 2, 3])), "broadcast"),
    "memory full": (lambda backend, rows: backend.store(A), "raise items"),
    "no spare row": (lambda backend, rows: backend.run(permute(bundle([A, B]))), "raise items"),
    "k past top_k": (lambda backend, rows: backend.run(rows.top(A, 5)), "top_k=5"),
    "place past k": (lambda backend, rows: rows.top(A, 2).vector(2), "place"),
    "place past top_k": (lambda backend, rows: backend.run(rows.within(A, 9).vector(4)), "top_k=5"),
    "negative k": (lambda backend, rows: backend.run(rows.search(A, -1, None)), "k must be"),
    "negative radius": (lambda backend, rows: rows.within(A, -5), "radius"),
    "slice with gaps": (lambda backend, rows: rows[::2], "consecutive"),
    "empty projection": (lambda backend, rows: rows[:0].project(A), "at least one row"),
    "no injector": (lambda backend, rows: backend.run(A.flip(Faults(ber=0.1), rows=0)), "faults=True"),
    "no injector for reads": (lambda backend, rows: backend.inject(Faults(ber=0.1)), "faults=True"),
    "negative item": (lambda backend, rows: item(-1), "index"),
    "memory too large": (lambda backend, rows: Machine(dim=1 << 20, items=257), "at most 256 items"),
    "one counter bit": (lambda backend, rows: Machine(counter_bits=1), "counter_bits"),
}


@pytest.mark.parametrize(("call", "message"), MISUSES.values(), ids=MISUSES)
def test_bad_programs_are_refused_with_the_cause_and_harm_no_row(call, message):
    backend = core(items=4)
    rows = backend.store(VECTORS[:4])
    with pytest.raises(InputError, match=message):
        call(backend, rows)
    assert backend.run(rows[np.arange(4)]) == VECTORS[:4]
