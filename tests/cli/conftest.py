import shlex
from pathlib import Path

import pytest

from hyperloom.cli.main import main

PEOPLE = Path(__file__).parents[2] / "examples" / "people.csv"


@pytest.fixture
def hyperloom(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder that holds people.csv, and give its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.csv").write_bytes(PEOPLE.read_bytes())

    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as exit_:
            status = exit_.code
        return status, *capsys.readouterr()

    return run
