import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXPECTED = {
    "records": [
        "Students: ['Rishi', 'Emily']",
        "Students in the UK: ['Emily']",
        "Students in the USA: []",
        "Chandler's occupation: ['Transponster']",
    ],
    "analogy": ["The dollar of Mexico is peso", "The Washington of Mexico is Mexico City"],
    "sequence": ["the quick brown fox jumps over the lazy dog"],
    "digits": ["The first ten are 2 8 2 2 5 7 9 5 4 8", "More than 90% are right: True"],
    "own_design": ["42 is in [3, 1, 42, 7, 9]: True", "42 is in [3, 1, 41, 7, 9]: False"],
    "resonator": ["green star west"],
}


OWN_DESIGNS = {("resonator", "rtl"), ("digits", "rtl")}  # each takes a compilation that nothing else shares


@pytest.mark.parametrize(
    ("example", "backend"),
    [
        pytest.param(
            path, backend, id=f"{path.stem}-{backend}", marks=[pytest.mark.long] * ((path.stem, backend) in OWN_DESIGNS)
        )
        for path in sorted((ROOT / "examples").glob("*.py"))
        for backend in ("model", "rtl")
    ],
)
def test_an_example_prints_its_answer(example, backend, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [str(example), backend])
    runpy.run_path(str(example))
    assert capsys.readouterr().out.splitlines() == EXPECTED[example.stem]
