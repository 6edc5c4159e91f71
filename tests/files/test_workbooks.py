import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest

from hyperloom.files.tables import Table, read_table
from hyperloom.model.errors import InputError

STAFF = [["Name", "Job"], ["Ann", "Chef"]]
PETS = [["Pet", "Kind"], ["Marcel", "Monkey"]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book.xlsx"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def replace_in_xml(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in content for content in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(old, new))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (7, "7"),
        (0, "0"),
        (4111111111111111, "4111111111111111"),
        (1.1, "1.1"),
        (1 / 3, "0.333333333333333"),
        (0.00001, "0.00001"),
        (" 007 ", "007"),
        (True, "TRUE"),
        (False, "FALSE"),
        ("#DIV/0!", "#DIV/0!"),
        (date(2024, 1, 31), "2024-01-31"),
        (datetime(2024, 1, 31, 9, 30), "2024-01-31 09:30:00"),
        (time(9, 30), "09:30:00"),
        (timedelta(hours=30, seconds=5), "30:00:05"),
    ],
)
def test_values_become_text(path, value, text):
    workbook(Data=[["Value"], [value]]).save(path)
    assert read_table(path, header=1).rows == [(text,)]


def test_a_table_may_start_anywhere_and_rows_count_from_the_top(path):
    workbook(Data=[[], [], [None, "Name", "Job"], [None, "Ann", "Chef"]]).save(path)
    assert read_table(path) == read_table(path, header=3) == Table(("Name", "Job"), [("Ann", "Chef")])


def test_merged_values_fill_their_cells_but_a_merged_title_is_skipped(path):
    book = workbook(Data=[["Rota"], ["Team", "Mon", "Tue"], ["Red", "Ann"], [None, "Bob", "Cy"]])
    for cells in ("A1:C1", "A3:A4", "B3:C3"):
        book["Data"].merge_cells(cells)
    book.save(path)
    assert read_table(path) == Table(("Team", "Mon", "Tue"), [("Red", "Ann", "Ann"), ("Red", "Bob", "Cy")])


def test_a_formula_without_a_result_is_refused(path):
    workbook(Data=[["Name", "Age"], ["Ann", "=30+1"]]).save(path)
    with pytest.raises(InputError, match="cell B2 of sheet 'Data' is a formula with no saved result"):
        read_table(path)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (b'<c r="B2"><f>30+1</f><v>31</v></c>', "31"),
        (b'<c r="B2" t="str"><f>""</f><v></v></c>', ""),
    ],
)
def test_a_formula_gives_its_saved_result(path, cell, text):
    workbook(Data=[["Name", "Age"], ["Ann", 31]]).save(path)
    replace_in_xml(path, b'<c r="B2" t="n"><v>31</v></c>', cell)
    assert read_table(path).rows == [("Ann", text)]


def test_empty_hidden_and_note_sheets_are_passed_over(path):
    book = workbook(Empty=[], Notes=[["Read me"], ["Draft"], ["=1+1"]], Pets=PETS, Staff=STAFF)
    book["Pets"].sheet_state = "hidden"
    book.save(path)
    assert read_table(path).fields == ("Name", "Job")


def test_several_tables_need_a_choice_of_sheet(path):
    workbook(Staff=STAFF, Pets=PETS).save(path)
    assert read_table(path, sheet="pets").fields == ("Pet", "Kind")
    with pytest.raises(InputError, match="choose with --sheet: 'Staff', 'Pets'"):
        read_table(path)
    with pytest.raises(InputError, match="no sheet is named 'Cars'; the sheets are 'Staff', 'Pets'"):
        read_table(path, sheet="Cars")


def test_a_far_cell_is_refused_only_if_it_holds_a_value(path):
    book = workbook(Staff=STAFF)
    book["Staff"]["AZ1000000"].number_format = "0.00"
    book.save(path)
    assert read_table(path).rows == [("Ann", "Chef")]
    book["Staff"]["AZ1000000"] = "stray"
    book.save(path)
    with pytest.raises(InputError, match="reaches column AZ and row 1000000"):
        read_table(path)


def test_an_empty_workbook_is_refused(path):
    workbook(Empty=[]).save(path)
    with pytest.raises(InputError, match="the table is empty"):
        read_table(path)


def test_a_truncated_workbook_is_refused(path):
    workbook(Staff=STAFF).save(path)
    path.write_bytes(path.read_bytes()[:2_000])
    with pytest.raises(InputError, match=r"book\.xlsx: not a readable xlsx workbook"):
        read_table(path)
