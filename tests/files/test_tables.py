import pytest

from hyperloom.files.tables import Table, read_table
from hyperloom.model.errors import InputError

PEOPLE = Table(("Name", "Job", "Age"), [("Ann", "Chef", "31"), ("Bob", "Actor", "28")])


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="people.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return write_and_read


SAVED_FORMS = {
    "clean": "Name,Job,Age\nAnn,Chef,31\nBob,Actor,28\n",
    "semicolons": "Name;Job;Age\nAnn;Chef;31\nBob;Actor;28",
    "tabs": "Name\tJob\tAge\nAnn\tChef\t31\nBob\tActor\t28",
    "pipes": "Name|Job|Age\nAnn|Chef|31\nBob|Actor|28",
    "sep line": "sep=:\r\nName:Job:Age\r\nAnn:Chef:31\r\nBob:Actor:28",
    "bom and crlf": "\ufeffName,Job,Age\r\nAnn,Chef,31\r\nBob,Actor,28\r\n",
    "cr": "Name,Job,Age\rAnn,Chef,31\rBob,Actor,28",
    "spaces and quotes": 'Name , "Job", Age\n Ann, "Chef", 31 \nBob, "Actor", "28"',
    "empty rows": "\nName,Job,Age\n\nAnn,Chef,31\n  \n,,\nBob,Actor,28\n,,\n",
    "empty columns": ",Name,,Job,Age,\n,Ann,,Chef,31,\n,Bob,,Actor,28,",
    "trailing separators": "Name,Job,Age\nAnn,Chef,31,\nBob,Actor,28,,",
    "title": "Staff\nName,Job,Age\nAnn,Chef,31\nBob,Actor,28",
    "padded title": ",Staff,\n,,\nName,Job,Age\nAnn,Chef,31\nBob,Actor,28",
    "title with a comma": "Staff, 2024\nName;Job;Age\nAnn;Chef;31\nBob;Actor;28",
    "code fence": "```csv\nName,Job,Age\nAnn,Chef,31\nBob,Actor,28\n```\n",
    "export details": "Staff\nBy,Cy\nOn,2024-01-31\n\nName,Job,Age\nAnn,Chef,31\nBob,Actor,28",
}


@pytest.mark.parametrize("text", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_saved_forms_read_like_the_clean_file(read, text):
    assert read(text) == PEOPLE


def test_cells_keep_their_spelling(read):
    assert read("a,b,c,d\n007,NA,1.10,1e5").rows == [("007", "NA", "1.10", "1e5")]


def test_quoted_cells_hold_separators_quotes_and_line_ends(read):
    assert read('a,b\r\n"x,y;z","5"" \r\ndisk"').rows == [("x,y;z", '5" \ndisk')]


def test_short_rows_are_padded(read):
    assert read("a,b,c\nx\ny,z").rows == [("x", "", ""), ("y", "z", "")]


def test_decimal_commas_are_not_taken_for_separators(read):
    assert read("5,1;3,5;x\n4,9;3,0;y").rows == [("5,1", "3,5", "x"), ("4,9", "3,0", "y")]


def test_semicolons_inside_cells_are_not_taken_for_separators(read):
    assert read("name,tags\nAnn,a;b;c\nBob,d;e;f").column("tags") == ["a;b;c", "d;e;f"]


@pytest.mark.parametrize(
    ("text", "fields", "row_count"),
    [
        ("name\nAnn\nBob", ("name",), 2),
        ("Name,Job\nAnn,Chef", ("Name", "Job"), 1),
        ("5.1,3.5,setosa\n4.9,3.0,setosa", ("1", "2", "3"), 2),
        ("?,3.5,setosa\n4.9,3.0,setosa", ("1", "2", "3"), 2),
        ("Ann,2024-01-31\nBob,2024-02-01", ("1", "2"), 2),
        ("low,small,good\nlow,big,bad\nhigh,small,good", ("1", "2", "3"), 3),
        ("Ann,1968,1999\nBob,1970,2001", ("1", "2", "3"), 2),
        ("Country,2010,2020\nPeru,29.2,33.3", ("Country", "2010", "2020"), 1),
        ("Country,2024-01-01\nPeru,12", ("Country", "2024-01-01"), 1),
        ("label,0,1,2\n7,0,255,3", ("label", "0", "1", "2"), 1),
        (",name\n0,Ann\n1,Bob", ("1", "name"), 2),
        (",name,job\n\nx,Ann,Chef\n\ny,Bob,Actor", ("1", "name", "job"), 2),
        ("ham,see you at noon\nspam,win now\nham,on my way\nham,ok\nspam,free", ("1", "2"), 5),
        ("message,spam\nwin now,spam\non my way,ham\nok,ham\nfree,spam", ("message", "spam"), 4),
        ("Name,Smoker\nAnn,smoker\nBob,never\nCy,never\nDi,smoker", ("Name", "Smoker"), 4),
        ("Iris\n\n5.1,3.5,setosa\n4.9,3.0,setosa", ("1", "2", "3"), 2),
        ("# Iris\n5.1,3.5,setosa\n4.9,3.0,setosa", ("1", "2", "3"), 2),
        ("Who,,Size,\nName,Job,Age,Height\nAnn,Chef,31,1.7", ("Name", "Job", "Age", "Height"), 1),
        ("555 1234\nnone given", ("555 1234",), 1),
        ("a,b\nx,y\na,b\nz,w", ("a", "b"), 3),
    ],
)
def test_the_header_is_told_from_data(read, text, fields, row_count):
    table = read(text)
    assert (table.fields, len(table.rows)) == (fields, row_count)


def test_header_zero_makes_every_line_data(read):
    assert read("Ann,Chef\nBob,Actor", header=0) == Table(("1", "2"), [("Ann", "Chef"), ("Bob", "Actor")])


def test_the_header_option_counts_lines_as_an_editor_does(read):
    assert read("sep=,\n\nWho,,When\nName,Job,Age\nAnn,Chef,31\nBob,Actor,28", header=4) == PEOPLE


def test_encoding_and_delimiter_can_be_named(read):
    assert read("a\tb\nZoë\t1".encode("utf-16"), encoding="utf-16", delimiter="tab").rows == [("Zoë", "1")]


def test_blank_and_repeated_names_become_distinct(read):
    assert read("x,,x,x (3)\na,b,c,d").fields == ("x (1)", "2", "x (3) (3)", "x (3) (4)")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "the file is empty"),
        ("\n,,\n", {}, "the table is empty"),
        ("Name,Job\n", {}, "no rows under the header on line 1"),
        ('a,b\nx,"y\nz,w\n', {}, "line 2 has an unclosed quote"),
        ('a,b\nx,"y\nz,"w"\n', {}, "line 2 has an unclosed quote"),
        ('a,b\n"x\nx",y\nQueens, NY,z', {}, "line 4 has 3 cells where the table has 2"),
        ("a,b,\nx,y,\nQueens, NY,z,", {}, "line 3 has 4 cells"),
        ("1.5,2\n3,4\n5,6,7", {}, "line 3 has 3 cells"),
        ("a|b,c\nx|y,z", {}, "separated by ',' or '|'; choose with --delimiter"),
        ("Who,,Size\nName,Job,Age\nAnn,Chef,31", {}, "--header 1 or --header 2"),
        ("Ann,unknown,3.5\nBob,4,2.5", {}, "cannot tell whether line 1 is a header"),
        ("0,1,2\n5,3,8", {}, "cannot tell whether line 1 is a header"),
        ("Ann\nBob,3\nCy,4", {}, "cannot tell whether line 2 is a header"),
        (b"a,b\rx,y\rZo\xeb,z", {}, "line 3 is not utf-8 text; name its encoding with --encoding"),
        (b"\x7fELF\x02\x00\x00", {}, "line 1 holds a NUL"),
        ("a\nb", {"encoding": "rot13"}, "'rot13' is not a known text encoding"),
        ("a\nb", {"delimiter": "::"}, "--delimiter must be"),
        ("a\nb", {"header": 3}, "--header 3 must be"),
        ("a\nb", {"sheet": "Staff"}, "--sheet applies only to xlsx"),
    ],
)
def test_errors_name_the_file_and_the_cause(read, content, options, message):
    with pytest.raises(InputError) as error:
        read(content, **options)
    assert "people.csv: " in str(error.value)
    assert message in str(error.value)


def test_other_spreadsheet_formats_are_refused_with_the_fix(read):
    with pytest.raises(InputError, match="save the table as xlsx or CSV"):
        read("anything", name="people.ods")


def test_a_missing_file_and_a_directory_are_input_errors(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="Is a directory"):
        read_table(tmp_path)


OVERSIZED = {
    "5,000,001 lines": "a\n" * 5_000_001,
    "line 1 has 20,001 columns": "a," * 20_000,
    "120,000,000 cells": "a," * 19_999 + "\nx" * 6_000,
    "limit of 131,072 characters": "a\n" + "x" * 131_073,
}


@pytest.mark.parametrize("message", OVERSIZED)
def test_tables_past_a_limit_are_refused(read, message):
    with pytest.raises(InputError, match=message):
        read(OVERSIZED[message], header=1)


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(500_000_001)
    with pytest.raises(InputError, match="500,000,001 bytes is over the limit"):
        read_table(tmp_path / "big.csv")


def test_field_names_match_exactly_first_and_then_loosely():
    table = Table(("id", "ID", "Café name"), [("a", "b", "c")])
    assert table.column("ID") == ["b"]
    assert table.field(" CAFE\u0301   name ") == "Café name"


@pytest.mark.parametrize("name", ["Id", "x"])
def test_a_name_that_fits_several_fields_is_ambiguous(name):
    with pytest.raises(InputError, match="ambiguous"):
        Table(("id", "ID", "x (3)", "x (4)"), []).field(name)


def test_an_unknown_field_names_the_known_ones():
    with pytest.raises(InputError, match="'Salary'; the fields are 'Name', 'Job', 'Age'"):
        PEOPLE.field("Salary")


def test_finding_every_column_of_a_wide_table_is_not_quadratic(monkeypatch):
    folded = []
    monkeypatch.setattr("hyperloom.files.tables.fold", lambda text: folded.append(text) or text.lower())
    table = Table(tuple(f"C{number}" for number in range(500)), [])
    assert tuple(table.field(f"c{number}") for number in range(500)) == table.fields
    assert len(folded) < 5000
