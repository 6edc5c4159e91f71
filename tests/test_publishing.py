import runpy
from pathlib import Path

import pytest

publish = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/publish.py"))["publish"]
HEADER = "| Design | Score |\n|---|---|\n"
PAGE = f"Before.\n\n{HEADER}| a | 1,000 |\n| b | 50 |\n| b | 60 |\n\nAfter.\n"


@pytest.fixture
def page(tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    return tmp_path / "page.md"


def test_measured_rows_replace_their_own_and_leave_the_rest(page):
    publish(f"{HEADER}| b | 46 |\n| c | 7 |\n", page.parent, guard=True)
    assert page.read_text() == f"Before.\n\n{HEADER}| a | 1,000 |\n| b | 46 |\n| b | 60 |\n| c | 7 |\n\nAfter.\n"


@pytest.mark.parametrize(
    ("output", "message"),
    [(f"{HEADER}| b | 55 |\n| a | 899 |\n", "a has fallen to 899"), ("| Other |\n|---|\n| 1 |\n", "0 tables")],
)
def test_a_fallen_score_or_an_unknown_table_fails_and_changes_nothing(page, output, message):
    with pytest.raises(SystemExit, match=message):
        publish(output, page.parent, guard=True)
    assert page.read_text() == PAGE
