import re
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


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/introduction.md",
        "docs/python.md",
        "docs/faults.md",
        "docs/records.md",
        "docs/blocks.md",
        "docs/classifiers.md",
        "docs/soc.md",
        "docs/reports.md",
    ],
)
def test_the_python_in_a_page_prints_what_its_comments_say(page, tmp_path, monkeypatch, capsys):
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    promised = re.findall(r"^ *print\(.*\)  # (.*)$", code, re.M)
    assert promised
    assert capsys.readouterr().out.splitlines() == promised
