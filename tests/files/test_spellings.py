import pytest

from hyperloom.files.spellings import near_misses, spellings
from hyperloom.model.errors import InputError


@pytest.mark.parametrize(
    ("cells", "typed", "expected"),
    [
        (["Ann", "Bob", "Ann"], " ann ", ["Ann"]),
        (["Ann", "ANN"], "ann", ["Ann", "ANN"]),
        (["aB3", "Ab3"], "Ab3", ["Ab3"]),
        (["Zoë", "Zoe\u0308", "ZOË", "Zoe"], "Zoë", ["Zoë", "Zoe\u0308"]),
        (["New\u00a0York"], "New York", ["New\u00a0York"]),
        (["", "NA"], "", [""]),
        (["O\u2019Neil", "\uff2f'Neil"], "O'Neil", ["O\u2019Neil", "\uff2f'Neil"]),
        (["007", "7.0"], "7", []),
        (["1.10"], "1.1", []),
        (["10²"], "102", []),
    ],
)
def test_text_matches_apart_from_case_spacing_and_normal_form(cells, typed, expected):
    assert spellings(cells, typed) == expected


@pytest.mark.parametrize(
    ("cells", "typed", "expected"),
    [
        (["7,4", "7.4", "74"], "7.4", ["7,4", "7.4"]),
        (["7.4"], "7,4", ["7.4"]),
        (["0,076"], "0.076", ["0,076"]),
        (["1,234", "0,5"], "1.234", ["1,234"]),
        (["1,234", "1,234,567"], "1.234", []),
        (["1,234", "1.234"], "1.234", ["1.234"]),
        (["a,b"], "a.b", []),
        (["1,234.5", "1.234,5", "1\u00a0234,5", "12,345"], "1234.5", ["1,234.5", "1.234,5", "1\u00a0234,5"]),
        (["52,000", "1,234,567"], "52000", ["52,000"]),
        (["52,000", "0,5"], "52000", []),
    ],
)
def test_a_number_matches_with_other_marks_where_they_are_certain(cells, typed, expected):
    assert spellings(cells, typed) == expected


@pytest.mark.parametrize(
    ("cells", "typed", "expected"),
    [
        (["31.01.2024", "2024/1/31"], "2024-01-31", ["31.01.2024", "2024/1/31"]),
        (["1 Feb 2024", "February 1st, 2024"], "2024-02-01", ["1 Feb 2024", "February 1st, 2024"]),
        (["01/02/2024", "02/01/2024", "31/01/2024"], "2024-02-01", ["01/02/2024"]),
        (["01/02/2024", "02/01/2024", "1/31/2024"], "2024-02-01", ["02/01/2024"]),
        (["01/02/2024", "02/01/2024"], "01/02/2024", ["01/02/2024"]),
        (["01/02/2024", "02/01/2024"], "1/2/2024", ["01/02/2024"]),
        (["2024-01-31"], "31/01/2024", ["2024-01-31"]),
        (["03/03/2024"], "2024-03-03", ["03/03/2024"]),
        (["2024-01-31 00:00:00", "2024-01-31 09:30:00"], "2024-01-31", ["2024-01-31 00:00:00"]),
        (["2024-01-31 09:30:00"], "2024-01-31T9:30", ["2024-01-31 09:30:00"]),
        (["01/02/2024"], "2024-05-06", []),
        (["31/01/24"], "2024-01-31", []),
    ],
)
def test_a_date_matches_its_other_spellings(cells, typed, expected):
    assert spellings(cells, typed) == expected


@pytest.mark.parametrize(
    ("cells", "typed"),
    [
        (["01/02/2024", "03/04/2024"], "2024-02-01"),
        (["01/02/2024", "31/01/2024", "01/31/2024"], "2024-02-01"),
        (["2024-02-01"], "01/02/2024"),
        (["1,234", "5,678"], "1.234"),
        (["1.234", "1234", "0.5"], "1,234"),
    ],
)
def test_an_ambiguous_value_is_refused_with_the_fix(cells, typed):
    with pytest.raises(InputError, match=f"'{typed}' may or may not mean '{cells[0]}'.*as the table spells it"):
        spellings(cells, typed)


@pytest.mark.parametrize(
    ("cells", "typed", "expected"),
    [
        (["aB3", "Ab3"], "Ab3", ["aB3"]),
        (["007", "8", "7", "sNaN"], "7", ["007"]),
        (["1.10", "1.2", "1,100", "1.1E+00"], "1.1", ["1.10", "1,100", "1.1E+00"]),
        (["1,234"], "1234", ["1,234"]),
        (["$12", "12 kg", "120"], "12", ["$12", "12 kg"]),
        (["USA", "USA."], "USA", ["USA."]),
        (["Zoë"], "zoe", ["Zoë"]),
        (["Chandler", "Monica"], "Chandlre", ["Chandler"]),
        (["Chandler", "Chandlers", "Chandler Bing"], "Chandle", ["Chandler", "Chandlers", "Chandler Bing"]),
        (["user1", "user2"], "user1", []),
        (["31/01/24", "45322", "30/01/24"], "2024-01-31", ["31/01/24", "45322"]),
        (["01/02/2024"], "2024-02-01", ["01/02/2024"]),
        (["Ann", "Bob"], "Rachel", []),
    ],
)
def test_near_misses_are_the_unmatched_cells_that_may_have_been_meant(cells, typed, expected):
    assert near_misses(iter(cells), typed) == expected


def test_near_misses_are_few():
    cells = [f"user{number}" for number in range(1_000)]
    assert near_misses(cells, "userx") == ["user0", "user1", "user2", "user3", "user4"]
