"""Whatever a file holds, reading it gives a result that can be used, or an `InputError`."""

import csv
import io
import json
import re
import zipfile
from contextlib import suppress
from datetime import date

import numpy as np
import openpyxl
import pytest
from fuzzing import damaged, fuzzed
from hypothesis import strategies as st
from small_models import ALL_KINDS, data_for, model_of

from hyperloom.files import load_model, read_fault_map, read_inputs, read_table, read_training, read_voltage_curve
from hyperloom.files.models import model_bytes
from hyperloom.files.spellings import near_misses
from hyperloom.hw import ClassifierConfig
from hyperloom.model import InputError, train
from hyperloom.sim.sweeps import Plan

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ODD_CELLS = """
    0 1 -1 007 1.10 1,5 1,234 1.234 1.234,5 1e308 -1e308 1e999 1e-320 inf NaN NA - ? . , % 5% $ (3) () 0x1F 1_0 \u0663
    \u00b2 TRUE 2024-01-31 31/01/2024 0000-00-00 9999-12-31T25:61 12:00 Total #N/A # ``` sep=; " ' 5V 9e9mV x x. \u00df
    row bit offset stuck chip volts mV ber energy
"""
CELLS = st.sampled_from([*ODD_CELLS.split(), "", "", "a b", "a\nb", "9" * 5000]) | st.text(
    '01.,-e%a"\n\t;#\u00a0\u0301\u2028\ufeff\U0001f600', max_size=4
)
TABLES = {
    "samples": "n,Size,Colour,Kind\n" + "".join(f"{n},{n * n % 7}.5,c{n % 3},k{n % 2}\n" for n in range(10)),
    "curve": "volts,ber,energy\n0.9,1e-6,2\n0.8,0.01,1.5\n",
    "map": "chip,mV,row,bit,stuck\nA,600,0,3,\nB,550,2,17,1\n",
}
ODD_VALUES = [None, True, -1, 0, 1, 3, 9, 24, 2**31, 2**70, 0.5, float("nan"), "", "x", [], [0], ["x"], {}]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.fixture(scope="module")
def model(folder):
    (folder / "samples.csv").write_text(TABLES["samples"])
    return train(*read_training(folder / "samples.csv"), dim=64, one_pass=True).model


@pytest.fixture(scope="module")
def workbook():
    book = openpyxl.Workbook()
    for row in (["Name", "Born", "Size", "Ok"], ["Ann", date(1970, 1, 31), 1.5, True], ["Bob", None, 7, "#N/A"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_csv(rows, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue().encode()


def repacked(archive, change, draw):
    """With one part changed, under a good checksum."""
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        parts = [name for name in old.namelist() if not name.startswith(("docProps", "xl/theme"))]
        chosen = draw(st.sampled_from([*parts, *[name for name in parts if "sheets/" in name] * 5]))
        for name in parts:
            new.writestr(name, change(old.read(name)) if name == chosen else old.read(name))
    return file.getvalue()


@fuzzed(40, 1500)
def test_any_cells_come_back_as_they_were_written(draw, folder):
    width, delimiter = draw(st.integers(2, 4)), draw(st.sampled_from(",;\t|"))
    rows = [("x", *draw(st.tuples(*[CELLS.map(str.strip)] * width))) for _ in range(draw(st.integers(1, 4)))]
    (folder / "t.csv").write_bytes(as_csv(["abcde"[: width + 1], *rows], delimiter))
    assert read_table(folder / "t.csv", delimiter=delimiter, header=1).rows == rows


@fuzzed(150, 6000)
def test_a_table_with_odd_cells_or_bytes_is_read_or_refused_by_every_reader(draw, folder, model):
    rows = [line.split(",") for line in draw(st.sampled_from(list(TABLES.values()))).splitlines()]
    rows = rows[draw(st.integers(0, 1)) : draw(st.sampled_from([None, None, 2, 3]))]
    for _ in range(draw(st.integers(0, 4))):
        place, cell = draw(st.integers(0, len(rows[0]) - 1)), draw(CELLS)
        for row in rows[draw(st.integers(0, len(rows) - 1)) :][: draw(st.sampled_from([1, 1, 3, 99]))]:
            row[place] = cell
    content, path, typed = as_csv(rows, draw(st.sampled_from(",,;\t "))), folder / "t.csv", draw(CELLS)
    path.write_bytes(draw(st.just(content) | damaged(content, [b'"', b"\n", b",", b"\n#", b"\n\n"])))
    with suppress(InputError):
        table = read_table(path)
        assert {len(row) for row in table.rows} == {len(set(table.fields))}
        for field in table.fields:
            near_misses(table.column(field), typed)
            table.where(field, typed)
    with suppress(InputError):
        trained = train(*read_training(path), dim=8, one_pass=True).model
        assert trained.predict(read_inputs(path, trained).data)
    with suppress(InputError):
        assert model.predict(read_inputs(path, model).data)
    with suppress(InputError):
        assert Plan(voltage=read_voltage_curve(path)).fault_options["rates"]
    with suppress(InputError):
        cells = read_fault_map(path).of(0, 0.5, rows=4, dim=100)
        assert all(0 <= row < 4 and 0 <= bit < 100 for row, bit in zip(cells.rows, cells.bits, strict=True))


@fuzzed(80, 5000)
def test_a_damaged_workbook_is_read_or_refused(draw, folder, workbook):
    def with_odd_value(xml):
        values = re.finditer(rb'(?<==")[^"]*|(?<=<v>)[^<]*', xml)
        start, stop = draw(st.sampled_from([value.span() for value in values]))
        odd = ["", "0", "-1", "A0", "A1", "XFD1048576", "ZZZZZZZ9", "B9:A1", "A1:XFD1048576", "4000000000", "1e308"]
        return xml[:start] + draw(st.sampled_from([*odd, "NaN", "s", "d", "b", "e"])).encode() + xml[stop:]

    change = draw(st.sampled_from([None, with_odd_value, with_odd_value, lambda xml: draw(damaged(xml))]))
    (folder / "t.xlsx").write_bytes(repacked(workbook, change, draw) if change else draw(damaged(workbook)))
    with suppress(InputError):
        table = read_table(folder / "t.xlsx")
        assert {len(row) for row in table.rows} == {len(table.fields)}


def odd_array(draw, array):
    shapes = [array[:0], array[:1], array[1:], array[None], np.resize(array, ()), np.concatenate([array, array])]
    kinds = [np.ones(array.shape, kind) for kind in ("?", "u1", "u8", ">i4", "f2", "c8", "S1", "U1", "M8[s]", "i,i")]
    extremes = [np.full(array.shape, value) for value in (0, -1, 2**62, 1e308, np.nan, np.inf)]
    return draw(st.sampled_from([*shapes, *kinds, *extremes]))


@fuzzed(60, 3000)
def test_an_odd_npz_is_trained_on_or_refused(draw, folder):
    arrays = {"X": np.arange(24).reshape(8, 3) ** 2 % 11, "y": np.arange(8) % 2}
    arrays |= {"X_test": arrays["X"], "y_test": arrays["y"]}
    for name in draw(st.sets(st.sampled_from(list(arrays)), max_size=2)):
        arrays[name] = odd_array(draw, arrays[name])
    np.savez(file := io.BytesIO(), **arrays)
    content, pieces = file.getvalue(), [b"9" * 12, b"-", b"(", b",", b"O", b"0"]
    if draw(st.booleans()):
        content = repacked(content, lambda npy: draw(damaged(npy[:70], pieces)) + npy[70:], draw)
    (folder / "data.npz").write_bytes(content)
    with suppress(InputError):
        assert 0 <= train(*read_training(folder / "data.npz"), dim=8, one_pass=True).score.accuracy <= 1


def places_in(description):
    for key, value in description.items() if isinstance(description, dict) else enumerate(description):
        yield description, key
        yield from places_in(value) if isinstance(value, dict | list) else ()


@fuzzed(150, 6000)
def test_an_altered_model_works_or_is_refused(draw, folder):
    kind, rng = draw(st.sampled_from(ALL_KINDS)), draw(st.randoms(use_true_random=True))
    arrays = dict(np.load(io.BytesIO(model_bytes(model_of(kind)))))
    description = json.loads(arrays.pop("model").item())
    places = list(places_in(description))
    if draw(st.booleans()):
        name = rng.choice(list(arrays))
        arrays[name] = odd_array(draw, arrays[name])
    else:
        (owner, key), (other, its_key) = rng.sample(places, 2)
        owner[key] = json.loads(json.dumps(rng.choice([*ODD_VALUES, *[other[its_key]] * 4])))
        if rng.random() < 0.1:
            del owner[key]
    np.savez(folder / "model.npz", model=np.array(json.dumps(description).encode()), **arrays)
    with suppress(InputError):
        loaded = load_model(folder / "model.npz")
        assert json.dumps(loaded.predict(data_for(kind, 6).data))
        assert ClassifierConfig(model=loaded).layout.cycles() > 0
