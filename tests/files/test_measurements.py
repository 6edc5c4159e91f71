import re

import pytest

from hyperloom.files import read_fault_map, read_voltage_curve
from hyperloom.model import InputError


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file.csv").write_text(text)
        return tmp_path / "file.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "volts,ber\n0.9,1e-6\n0.57,0.02\n",
        "0.9,1e-6\n0.57,0.02\n",
        "supply,error rate,energy\nmV,%,pJ\n900,1e-4,\n570,2,\n",
        "Measured in May\n\nBit error rate;Supply Voltage (V);Notes\n1,0E-06;0,9;cold\n\n0,02;0,57;\n",
        "# From the bench, in May\n# volts ber\n9.0e-01 1.0e-06\n5.7e-01   2.0e-02 \n",
        "# Run 3 of the cold test\n  0.9 1e-6\n 0.57 0.02\n",
        "```\nvolts,ber\n0.9,1e-6\nvolts,ber\n0.57,0.02\n```",
        "VDD [mV]\tBER (%)\n900\t0.0001\n570\t2\n",
        "V,ErrorRate\n0.9 V,1 ppm\n570mV,2%\n0.5,\n",
    ],
)
def test_a_curve_reads_the_same_however_it_is_written(saved, text):
    curve = read_voltage_curve(saved(text))
    assert (curve.volts, curve.bers, curve.energies) == ((0.9, 0.57), pytest.approx((1e-6, 0.02)), None)


def test_a_curve_may_have_its_own_energies(saved):
    assert read_voltage_curve(saved("Energy (pJ),volts,ber\n2.5,0.9,0\n1.25,0.6,0.1\n")).energies == (2.5, 1.25)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("volts,ber\n900,0.1\n800,0.2\n", "'900' in data row 1: volts must be above 0 and at most 20; for millivolts"),
        ("volts,ber\n0.9,0.1\n0.8,2\n", "'2' in data row 2: a rate must be from 0 to 0.5; for percentages"),
        ("volts,ber\n0.9,0.1\n0.8,0.2\n0.7,crash\n", "'crash' in data row 3, which is not a number"),
        ("volts,ber\n0.9,0.1\n0.9,0.2\n", "the voltage 0.9 is listed twice"),
        ("volts,read ber,write ber\n0.9,0.1,0.2\n", "both 'read ber' and 'write ber' could be the error rate"),
        ("volts,ber\n", "no rows under the header on line 1; save it as a CSV table of its own"),
        ("x,y\n0.9,0.1\n", "needs columns named volts and ber"),
    ],
)
def test_a_doubtful_curve_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_voltage_curve(saved(text))


def test_an_unknown_curve_names_the_built_in_ones():
    with pytest.raises(InputError, match="neither a file nor a built-in curve: sram-14nm, bram-vc707, bram-kc705"):
        read_voltage_curve("sram")


@pytest.mark.parametrize(
    "text",
    [
        "row,bit,stuck\n0,3,\n2,17,1\n2,17,1\n9,0,0\n",
        "0,3,\n2,17,1\n",
        "Stuck at;Column;Row\nflip;3;0\nSA1;17;2\n",
        "row,bit,stuck\n0,0x3,\n0x2,0x11,1\nTotal,,1\n",
        "row;bit;stuck\n0;3;\n2;17;1\n1;1.001;0\n",
        "row;bit;stuck\n0.000;3.000;\n2.000;17.000;1\n",
        "Bit offset,Stuck\n0x3,\n0xD9,1\n",
        "chip,mV,row,bit,stuck\nA,600,0,3,\na,550,2,17,1\nB,600,1,1,0\nA,500,1,2,0\n",
    ],
)
def test_a_map_reads_the_same_however_it_is_written(saved, text):
    cells = read_fault_map(saved(text)).of(0, 0.55, rows=4, dim=100)
    assert (cells.rows.tolist(), cells.bits.tolist(), cells.stuck.tolist()) == ([0, 2], [3, 17], [-1, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("row,bit\n0,1.5\n", "'1.5' in data row 1: it must be a whole number from 0"),
        ("row,bit\n0,1\n,2\n", "'row' has '' in data row 2"),
        ("row,bit,stuck\n0,1,2\n", "a cell is stuck at 0 or 1"),
        ("address,bit\n0,1\n", "needs columns named row and bit, or one named offset"),
    ],
)
def test_a_doubtful_map_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_fault_map(saved(text))
