import numpy as np
import pytest

from hyperloom.files import read_inputs, read_training
from hyperloom.model import InputError, train

COUNT = 60
SIZES = [round(1.5 + (number * 37 % 60) / 10, 1) for number in range(COUNT)]
COLOURS = [("red", "green", "blue")[number * 7 % 11 % 3] for number in range(COUNT)]
KINDS = ["large" if size > 4.4 else "\u5c0f" for size in SIZES]


@pytest.fixture
def table(tmp_path):
    def write(columns, name="table.csv", separator=",", header=True):
        rows = [list(columns)] * header + list(zip(*columns.values(), strict=True))
        (tmp_path / name).write_text("\n".join(separator.join(map(str, row)) for row in rows), "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def model(table):
    return train(
        *read_training(table({"Size": SIZES, "Colour": COLOURS, "Kind": KINDS})), encoder="projection", dim=256
    ).model


def names(path, **options):
    return [column.name for column in read_training(path, **options)[0].schema.columns]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "-2", "3,25e1", "1.234,5", "1.234"], [1.5, -2, 32.5, 1234.5, 1234]),
        (["1,234.5", "1,234", "$7", "(3.5)", "\u22122"], [1234.5, 1234, 7, -3.5, -2]),
        (["15%", "1 000", "NA", "?", "", "#DIV/0!"], [0.15, 1000, *[np.nan] * 4]),
        (["1.234", "2.500", "7"], [1.234, 2.5, 7]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, values, table):
    dataset, _ = read_training(table({"x": cells, "y": "ababab"[: len(cells)]}, separator=";"), header=1)
    assert np.array_equal(dataset.data[:, 0], values, equal_nan=True)


def test_a_mark_that_could_separate_thousands_is_settled_by_the_table_or_asked_about(table):
    columns = {"x": ["1,250", "900", "2,000"], "y": "aba"}
    with pytest.raises(InputError, match=r"in 'x', the mark in '1,250'.*--decimal"):
        read_training(table(columns, separator=";"))
    assert read_training(table(columns, separator=";"), decimal=".")[0].data[0, 0] == 1250
    assert read_training(table({"w": ["0,5", "1", "2"], **columns}, separator=";"))[0].data[0, 1] == 1.25


def test_a_stray_word_among_numbers_is_an_error_and_not_a_category(table):
    with pytest.raises(InputError, match="'Size' holds numbers, but data row 3 has '<5'"):
        read_training(table({"Size": [1, 2, "<5", *SIZES[3:]], "Kind": KINDS}))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("", range(COUNT)),
        ("k", range(500, 500 + 3 * COUNT, 3)),
        ("k", [number * 7 % COUNT for number in range(COUNT)]),
        ("k", [number % 30 for number in range(COUNT)]),
        ("PatientId", [number**3 % 9973 for number in range(COUNT)]),
        ("k", [number / 50 for number in range(COUNT)]),
        ("time (s)", [number**1.5 / 7 for number in range(COUNT)]),
        ("k", [1_700_000_000 + number**3 % 9973 for number in range(COUNT)]),
        ("k", [f"2024-01-{1 + number // 30:02}" for number in range(COUNT)]),
        ("k", [f"12:0{number // 30}:00" for number in range(COUNT)]),
        ("Name", [f"person {number}" for number in range(COUNT)]),
        ("k", [4] * COUNT),
    ],
)
def test_columns_that_only_place_a_row_are_left_out_aloud_unless_kept(name, cells, table, caplog):
    path = table({name: cells, "Size": SIZES[:30] * 2, "Kind": KINDS})
    assert names(path) == ["Size"]
    assert f"Leaving out {name or '1'!r}" in caplog.text
    assert names(path, keep=[name or "1"]) == [name or "1", "Size"]


def test_measurements_stay_even_if_the_table_is_sorted_by_them(table):
    uneven = np.sort(np.random.default_rng(0).normal(size=COUNT))
    columns = {
        "Weight": uneven,
        "Age": sorted(round(size * 4) for size in SIZES),
        "Reaction time": SIZES,
        "Kind": KINDS,
    }
    assert names(table(columns)) == ["Weight", "Age", "Reaction time"]
    assert names(table(columns), ignore=["age"], label="kind") == ["Weight", "Reaction time"]


def test_labels_may_stand_anywhere_in_any_case_and_may_be_missing(table, caplog):
    dataset, _ = read_training(
        table({"Kind": ["Cat", "cat", "CAT ", "Cat", "", "a", "A"], "x": SIZES[:7]}), label="Kind"
    )
    assert dataset.labels.tolist() == ["Cat"] * 4 + ["a", "A"]
    assert "1 rows have no 'Kind'" in caplog.text


def test_a_table_to_classify_may_have_its_columns_in_any_order_or_unnamed(model, table):
    for path, has_labels in (
        (table({"kind": KINDS, "Extra": SIZES, "COLOUR": map(str.upper, COLOURS), "Size": SIZES}, "a.csv"), True),
        (table({"Colour": COLOURS, "Size": [str(size).replace(".", ",") for size in SIZES]}, "b.csv", ";"), False),
        (table({"a": SIZES, "b": COLOURS, "c": KINDS}, "c.csv", header=False), True),
        (table({"a": SIZES, "b": COLOURS}, "d.csv", header=False), False),
    ):
        dataset = read_inputs(path, model)
        assert dataset.data.tolist() == [
            [size, ["blue", "green", "red"].index(name)] for size, name in zip(SIZES, COLOURS, strict=True)
        ]
        assert (dataset.labels.tolist() == KINDS) if has_labels else (dataset.labels is None)


def test_unseen_categories_gaps_and_far_values_are_classified_and_reported(model, table, caplog):
    dataset = read_inputs(table({"Size": [900, -900, "", 7], "Colour": ["red", "red", "red", "mauve"]}), model)
    predictions = model.predict(dataset.data)
    assert [predictions[row] for row in (0, 1, 3)] == ["large", "\u5c0f", "large"]
    assert "median: 1 in 'Size'" in caplog.text
    assert "as rare: 1 in 'Colour'" in caplog.text


def test_a_table_that_lacks_a_column_is_refused(model, table):
    with pytest.raises(InputError, match="no field is named 'Colour'"):
        read_inputs(table({"Size": SIZES, "Kind": KINDS}), model)
    with pytest.raises(InputError, match="must be 2 or 3, not 1"):
        read_inputs(table({"Size": SIZES}, header=False), model)


def test_a_column_of_sentences_is_text(table):
    dataset, _ = read_training(
        table({"n": range(COUNT), "Says": [f"it is {size} long" for size in SIZES], "Kind": KINDS})
    )
    assert dataset.data[0] == "it is 1.5 long"


def test_a_folder_has_a_file_for_each_class_and_may_have_parts(tmp_path):
    for part in ("train", "test"):
        (tmp_path / part).mkdir()
        (tmp_path / part / "en.txt").write_bytes(b"\xef\xbb\xbfone line\r\n\r\n  and\x1fanother \r\n")
        (tmp_path / part / "fr.TXT").write_text(f"e\u0301te\u0301 {part}", "utf-8")
        (tmp_path / part / ".DS_Store").write_bytes(b"\0")
        (tmp_path / part / "README.txt").write_text("about")
    training, test = read_training(tmp_path)
    assert (training.data, training.labels.tolist()) == (
        ["one line", "and\x1fanother", "\xe9t\xe9 train"],
        ["en", "en", "fr"],
    )
    assert test.data[-1] == "\xe9t\xe9 test"
    assert read_training(tmp_path / "train")[1] is None


def test_an_npz_has_two_parts_or_one(tmp_path, model):
    rows, labels, path = np.arange(12).reshape(6, 2), np.arange(6) % 2, tmp_path / "data.npz"
    np.savez(path, X_train=rows[:4], y_train=labels[:4], X_test=rows[4:], y_test=labels[4:])
    assert [len(part) for part in (*read_training(path), read_inputs(path, model))] == [4, 2, 2]
    np.savez(path, X=rows, y=labels, who=labels + 5)
    training, test = read_training(path, group="who")
    assert (training.groups.tolist(), test) == ([5, 6] * 3, None)
    for arrays, message in (({"data": rows}, "no array X or X_train; its arrays are data"), ({"X": rows}, "no labels")):
        np.savez(path, **arrays)
        with pytest.raises(InputError, match=message):
            read_training(path)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ID number", [number**3 % 9973 for number in range(COUNT)]),
        ("subject_id", [number // 5 for number in range(COUNT)]),
        ("subject_id", [f"S{number // 5}" for number in range(COUNT)]),
        ("k", [f"2024-{1 + number // 5:02}" for number in range(COUNT)]),
        ("k", [f"Mon Jan {1 + number // 5} 10:00:00 2024" for number in range(COUNT)]),
        ("Date", [f"{1 + number // 5}-Jan" for number in range(COUNT)]),
        ("Zeit", [number**1.5 / 7 for number in range(COUNT)]),
    ],
)
def test_identifiers_in_blocks_and_parts_of_dates_are_left_out(name, cells, table):
    assert names(table({name: cells, "Size": SIZES, "Kind": KINDS})) == ["Size"]


def test_measurements_that_resemble_times_or_identifiers_stay(table):
    columns = {
        "Revenue": [round(7e8 + size**2 * 2e7) for size in SIZES],
        "Hertz": [2.4e9 + size**2 * 1e6 for size in SIZES],
        "up_to_date": [int(size > 3) for size in SIZES],
        "store_id": [number * 7 % 11 % 3 for number in range(COUNT)],
    }
    assert names(table({**columns, "Kind": KINDS})) == list(columns)


def test_codes_ticks_and_a_few_numbers_with_a_word_are_categories(table, caplog):
    columns = {"Code": ["007", "7", "010"] * 20, "Tick": ["1", "", ""] * 20, "Rooms": [*"1212121", "3+", *"12"] * 6}
    dataset, _ = read_training(table({**columns, "Hour": ["07", "23", "09"] * 20, "Kind": KINDS}))
    categories = [column.categories for column in dataset.schema.columns]
    assert categories == [("007", "010", "7"), ("", "1"), ("1", "2", "3+"), None]
    assert "'Rooms' has '3+' among its numbers" in caplog.text


def test_units_and_totals_are_no_samples(table, model, caplog):
    size = ["cm", *SIZES, 267, 4.45]
    path = table({"Size": size, "Mass": size, "Colour": ["", *COLOURS, "", ""], "Kind": ["-", *KINDS, "Total", "Mean"]})
    for dataset in (read_training(path)[0], read_inputs(path, model)):
        assert (dataset.data[:, 0].tolist(), dataset.labels.tolist()) == (SIZES, KINDS)
    assert "row 1 holds units" in caplog.text
    assert "row 62, 'Total'" in caplog.text
    assert len(read_training(table({"Size": SIZES, "Grade": ["good", "average"] * 30}))[0]) == COUNT


def test_marks_of_missing_values_are_no_labels_unless_kept(table, model):
    labels = ["+", "?", "-", "N/A", "none", "#REF!"]
    path = table({"Size": SIZES[:6], "Colour": COLOURS[:6], "Kind": labels})
    assert read_training(path)[0].labels.tolist() == ["+", "-", "none"]
    assert read_training(path, keep=["Kind"])[0].labels.tolist() == labels
    assert read_inputs(path, model).labels.tolist() == ["+", "", "-", "", "none", ""]


def test_truths_and_wide_characters_match_their_plain_spellings(table):
    columns = {
        "x": ["\uff11\uff0e\uff15", "\xa52", *SIZES[:5]],
        "y": ["TRUE", "TRUE", "1", "ab", "ab", "\uff41\uff42", "0"],
    }
    dataset, _ = read_training(table(columns))
    assert dataset.labels.tolist() == ["TRUE"] * 3 + ["ab"] * 3 + ["0"]
    assert dataset.data[:2, 0].tolist() == [1.5, 2]


def test_an_error_counts_rows_as_the_table_has_them(table):
    with pytest.raises(InputError, match="data row 3 has '<5'"):
        read_training(table({"Size": [1, 2, "<5", *SIZES[3:]], "Kind": ["", *KINDS[1:]]}))


@pytest.mark.parametrize("options", [{"ignore": ["Colour"]}, {"group": "Colour"}])
def test_the_default_label_is_no_column_that_has_another_part(options, table):
    path = table({"Size": SIZES, "Kind": KINDS, "Colour": COLOURS})
    assert read_training(path, **options)[0].labels.tolist() == KINDS
    with pytest.raises(InputError, match="both the label and the group"):
        read_training(path, label="Kind", group="Kind")


@pytest.mark.parametrize("first", ["inf", "#DIV/0!"])
def test_an_odd_first_value_is_no_header(first, table):
    assert len(read_training(table({"a": [first, *SIZES[1:]], "b": SIZES, "c": KINDS}, header=False))[0]) == COUNT


def test_a_header_that_the_model_cannot_check_is_reported(table, caplog):
    model = train(*read_training(table({"a": SIZES, "b": KINDS}, header=False)), dim=64, one_pass=True).model
    assert len(read_inputs(table({"Size": SIZES}), model)) == COUNT
    assert "starts with 'Size' is no header" in caplog.text


def test_a_test_part_is_used_if_it_has_labels(tmp_path):
    rows, labels, path = np.arange(12).reshape(6, 2), np.arange(6) % 2, tmp_path / "data.npz"
    np.savez(path, X=rows, y=labels, X_test=rows[:2], y_test=labels[:2])
    assert [len(part) for part in read_training(path)] == [6, 2]
    np.savez(path, X_train=rows, y_train=labels, X_test=rows[:2])
    assert read_training(path)[1] is None
    with pytest.raises(InputError, match=r"\.npy files are not read.*np\.savez"):
        read_training(tmp_path / "data.npy")


@pytest.mark.parametrize(
    ("others", "count", "is_class"),
    [(["EU", "APAC"], 2, True), (["cat", "dog"], 20, True), (["cat", "dog"], 2, False), (["0", "1"], 20, False)],
)
def test_na_is_a_class_among_codes_or_if_it_is_common_among_words(others, count, is_class, table):
    labels = (["NA"] * count + others * 30)[:COUNT]
    assert ("NA" in read_training(table({"Size": SIZES, "Kind": labels}))[0].labels) == is_class


def test_a_full_stop_after_a_label_makes_no_other_class(table):
    dataset, _ = read_training(table({"x": SIZES[:7], "Kind": [">50K", ">50K", ">50K.", "A", "A", "A.", "a"]}))
    assert dataset.labels.tolist() == [">50K"] * 3 + ["A"] * 3 + ["a"]


@pytest.mark.parametrize(
    ("cells", "is_kept"),
    [
        ([45292 + number**2 // 90 for number in range(COUNT)], False),
        ([round(45292 + number**1.5 / 7, 3) for number in range(COUNT)], False),
        ([842302 + number**5 % 99991 for number in range(COUNT)], False),
        ([number**2 * (number != 30) for number in range(COUNT)], False),
        ([150_000 + 100 * (number**3 % 9973) for number in range(COUNT)], True),
        ([40_000 + number**3 % 9973 for number in range(COUNT)], True),
    ],
)
def test_serial_dates_and_identifiers_are_known_without_a_name(cells, is_kept, table):
    assert names(table({"a": cells, "b": SIZES, "c": KINDS}, header=False)) == ["1"] * is_kept + ["2"]


def test_a_first_row_of_the_models_own_words_is_no_header(table):
    model = train(*read_training(table({"Colour": COLOURS, "Kind": KINDS})), dim=64, one_pass=True).model
    for colours in (["Red"], ["red", "blue", "green"]):
        assert len(read_inputs(table({"a": colours}, header=False), model)) == len(colours)


def test_a_row_of_dashes_under_the_header_is_no_sample(table, model):
    assert len(read_inputs(table({"Size": ["-", *SIZES], "Colour": ["", *COLOURS]}), model)) == COUNT


def test_a_header_that_names_a_class_is_not_taken_for_a_sample(table):
    path = table({"Amount": SIZES, "Fraud": ["fraud" if size > 4.4 else "ok" for size in SIZES]})
    model = train(*read_training(path), encoder="projection", dim=256).model
    assert len(read_inputs(path, model)) == COUNT


def test_texts_keep_their_quotes_and_spaces_from_a_folder_or_a_table(tmp_path, table):
    pasted, composed = "\u201cIt\u2019s\u00a0e\u0301te\u0301\u201d", "\u201cIt\u2019s\u00a0\xe9t\xe9\u201d"
    for name in ("007", "1.10", "NA.text"):
        (tmp_path / name).write_text(pasted, "utf-8")
    dataset, _ = read_training(tmp_path)
    assert (dataset.data, dataset.labels.tolist()) == ([composed] * 3, ["007", "1.10", "NA"])
    assert read_training(table({"Says": [composed], "Kind": "a"}), text=True)[0].data == [composed]
