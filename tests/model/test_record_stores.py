import re
from random import Random

import numpy as np
import pytest
import reference

from hyperloom.model import (
    InputError,
    ModelBackend,
    RowStore,
    SuperposedStore,
    Vectors,
    bundle,
    cosine,
    distances,
    field_items,
    record,
    value_items,
)

FIELDS = ["Name", "Country", "Occupation"]
PEOPLE = [["Rishi", "India", "Student"], ["Chandler", "USA", "Transponster"]]
both_stores = pytest.mark.parametrize("kind", [RowStore, SuperposedStore])


def build(kind, fields, rows, ber=0.0, **options):
    return kind(fields, rows, ModelBackend(kind.machine(len(rows), len(fields), ber=ber, **options)), ber=ber)


def smallest_dim(kind, rows, columns, ber=0.0):
    with pytest.raises(InputError, match="too small") as refusal:
        kind.machine(rows, columns, ber=ber, dim=8)
    return int(re.search(r"at least ([\d,]+)", str(refusal.value))[1].replace(",", ""))


def random_table(random, count, columns):
    """A unique first column, then cells that repeat, may be empty, and spell the names of fields."""
    cells = ["", " ", "0", "1", "2", "3", "é"]
    rows = [[str(key), *random.choices(cells, k=columns - 1)] for key in random.sample(range(2 * count), count)]
    return [str(column) for column in range(columns)], rows


def check_queries(store, fields, rows, random, count):
    for _ in range(count):
        columns = random.choices(range(len(fields)), k=random.randint(0, 3))
        columns += [0] * isinstance(store, SuperposedStore)
        usual, where = random.choice(rows), []
        for column in columns:
            choices = [*[usual[column]] * 6, random.choice(rows)[column], random.choice(usual), "absent"]
            where.append((column, random.choices(choices, k=random.choice([1, 1, 3]))))
        get = random.randrange(len(fields))
        expected = [row[get] for row in rows if all(row[column] in values for column, values in where)]
        assert store.query([(fields[column], values) for column, values in where], fields[get]) == expected, where


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_a_record_is_the_bundle_of_its_pairs_in_any_order(columns):
    cells = dict(zip(FIELDS[:columns], PEOPLE[0], strict=False))
    expected = Vectors.from_bipolar(reference.record(cells, 1001, seed=4))
    assert record(cells, dim=1001, seed=4) == record(dict(reversed(cells.items())), dim=1001, seed=4) == expected


def test_fields_and_values_of_one_spelling_are_unrelated():
    assert abs(cosine(record({"3": "5"}), record({"5": "3"}))) < 0.05


@pytest.mark.parametrize("ber", [0, 0.2])
def test_the_stores_hold_their_defined_vectors_flipped_once(ber):
    dim, seed = 4001, 9
    records = [reference.record(dict(zip(FIELDS, row, strict=True)), dim, seed) for row in PEOPLE]
    keys = [reference.record({"Name": row[0]}, dim, seed) for row in PEOPLE]
    superposed = reference.bundle(reference.permute(keys, 2) * records)
    for kind, stored, rows in [(RowStore, records, [0, 1]), (SuperposedStore, superposed, 0)]:
        store = build(kind, FIELDS, PEOPLE, ber, dim=dim, seed=seed)
        store.query({"Name": "Rishi"}, "Country")
        assert store.vectors == Vectors.from_bipolar(stored * reference.flips(ber, rows, dim, seed))


@both_stores
def test_the_two_people_are_recalled_with_a_fifth_of_the_bits_flipped(kind):
    for seed in range(50):
        store = build(kind, FIELDS, PEOPLE, 0.2, seed=seed)
        assert store.query({"Name": "Chandler"}, "Occupation") == ["Transponster"]
        assert store.query({"Name": "Rishi", "Country": "India"}, "Name") == ["Rishi"]
        assert store.query({"Name": "Rishi", "Country": "USA"}, "Name") == []
        assert store.query({"Name": "Joey"}, "Occupation") == []


def test_the_query_whose_key_cancels_is_right_only_half_the_time():
    right = 0
    for seed in range(400):
        name, occupation = field_items(["Name", "Occupation"], seed=seed)
        key = name ^ value_items("Chandler", seed=seed)
        records = bundle([record(dict(zip(FIELDS, row, strict=True)), seed=seed) for row in PEOPLE])
        answer = records ^ key ^ (key ^ occupation)
        right += distances(answer, value_items(["Student", "Transponster"], seed=seed)).argmin()
    assert 160 < right < 240


@both_stores
@pytest.mark.parametrize(("count", "columns"), [(1, 1), (1, 4), (12, 1), (30, 2), (9, 5), (3, 70)])
@pytest.mark.parametrize(("ber", "smallest"), [(0, False), (0, True), (0.2, True)])
def test_queries_agree_with_a_plain_filter(kind, count, columns, ber, smallest):
    random = Random(f"{count} {columns} {ber} {smallest}")
    fields, rows = random_table(random, count, columns)
    dim = smallest_dim(kind, count, columns, ber) if smallest else None
    check_queries(build(kind, fields, rows, ber, dim=dim, seed=random.getrandbits(32)), fields, rows, random, 12)


def test_a_table_of_many_pages_is_right_at_the_defaults_under_flips():
    random = Random(0)
    fields, rows = random_table(random, 700, 20)
    check_queries(RowStore(fields, rows, ber=0.2), fields, rows, random, 6)


def test_rows_must_meet_every_condition_in_its_own_column():
    store = RowStore(["3", "5", "id"], [["5", "x", "a"], ["x", "3", "b"], ["5", "3", "c"], ["3", "5", "d"]] * 2)
    assert store.query({"3": "5"}, "id") == ["a", "c", "a", "c"]
    assert store.query({"5": "3"}, "id") == ["b", "c", "b", "c"]
    assert store.query({"3": "5", "5": "3"}, "id") == ["c", "c"]
    assert store.query([("3", "5"), ("3", "x")], "id") == []


@both_stores
def test_alternatives_answer_once_each_in_table_order(kind):
    store = kind(FIELDS, PEOPLE)
    assert store.query({"Name": ["Chandler", "Joey", "Rishi", "Chandler"]}, "Country") == ["India", "USA"]
    assert store.query({"Name": []}, "Country") == []


@both_stores
def test_a_long_list_of_absent_values_matches_nothing(kind):
    store = build(kind, FIELDS, PEOPLE, dim=smallest_dim(kind, 2, 3))
    assert store.query({"Name": [f"stranger {number}" for number in range(2000)]}, "Occupation") == []


@both_stores
@pytest.mark.parametrize("items", [1, 2, 3, 7])
def test_results_do_not_depend_on_the_size_of_the_item_memory(kind, items):
    random = Random(items)
    fields, rows = random_table(random, 10, 4)
    store = build(kind, fields, rows, 0.1, items=items)
    assert store.vectors == build(kind, fields, rows, 0.1, items=64).vectors
    check_queries(store, fields, rows, random, 5)
    assert store.backend.free_rows == range(items)


def test_any_unique_column_can_be_the_key():
    assert SuperposedStore(FIELDS, PEOPLE, key="Country").query({"Country": "USA"}, "Name") == ["Chandler"]


@both_stores
def test_a_refusal_names_exactly_the_dim_that_is_needed(kind):
    needed = smallest_dim(kind, 2, 3, 0.2)
    assert kind.machine(2, 3, ber=0.2, dim=needed).dim == needed
    with pytest.raises(InputError, match="too small"):
        kind(FIELDS, PEOPLE, ModelBackend(kind.machine(2, 3, dim=needed - 1)), ber=0.2)


def test_the_dim_is_ten_thousand_or_what_the_table_needs():
    assert RowStore.machine(2, 3, ber=0.2).dim == SuperposedStore.machine(2, 3, ber=0.2).dim == 10_000
    needed = smallest_dim(RowStore, 10_000, 100, 0.2)
    assert needed / 100 == pytest.approx(480, rel=0.1)
    assert needed <= RowStore.machine(10_000, 100, ber=0.2).dim < 1.1 * needed


def test_counters_grow_with_the_largest_bundle():
    rows = [[str(number)] for number in range(256)]
    assert SuperposedStore(["id"], rows).query({"id": "255"}, "id") == ["255"]
    assert RowStore([cell for (cell,) in rows], [["x"] * 255 + ["y"]]).query({"0": "x"}, "255") == ["y"]


@both_stores
def test_a_table_may_be_an_array_of_text(kind):
    assert kind(FIELDS, np.array(PEOPLE)).query({"Name": "Chandler"}, "Country") == ["USA"]


MISUSES = {
    "no rows": (lambda: RowStore(FIELDS, []), "at least one row"),
    "no cells": (lambda: record({}), "at least one"),
    "repeated field": (lambda: RowStore(["a", "a", "b"], PEOPLE), "distinct"),
    "short row": (lambda: RowStore(FIELDS, [*PEOPLE, ["Joey"]]), "row 3 has 1 cells"),
    "number in a cell": (lambda: RowStore(["age"], [[30]]), "must be text"),
    "number in a condition": (lambda: RowStore(["age"], [["30"]]).query({"age": 30}, "age"), "text"),
    "unknown condition": (lambda: RowStore(FIELDS, PEOPLE).query({"name": "x"}, "Name"), "Name, Country, Occupation"),
    "unknown answer": (lambda: RowStore(FIELDS, PEOPLE).query({}, "Job"), "Name, Country, Occupation"),
    "unknown key": (lambda: SuperposedStore(FIELDS, PEOPLE, key="Job"), "Name, Country, Occupation"),
    "key repeats last": (lambda: SuperposedStore(["id"], [["a"], ["b"], ["b"]]), "'b' repeats"),
    "key repeats early": (lambda: SuperposedStore(["id"], [["a"], ["b"], ["a"], ["c"]]), "'a' repeats"),
    "no key given": (lambda: SuperposedStore(FIELDS, PEOPLE).query({"Country": "USA"}, "Name"), "'Name'"),
    "pure noise": (lambda: RowStore(FIELDS, PEOPLE, ber=0.5), "nothing stored survives"),
    "rate in percent": (lambda: RowStore(FIELDS, PEOPLE, ber=20), "0 to 0.5"),
    "too much for one vector": (lambda: SuperposedStore.machine(10_000, 20), "rows store"),
}


@pytest.mark.parametrize(("call", "message"), MISUSES.values(), ids=MISUSES)
def test_bad_tables_and_queries_are_refused_with_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
