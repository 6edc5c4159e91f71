import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hyperloom.tools.cache import cached_file
from hyperloom.tools.programs import ToolError, run_program, run_yosys
from hyperloom.tools.writing import write_files


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HYPERLOOM_CACHE", str(tmp_path))


def test_a_failed_write_leaves_every_earlier_file_as_it_was(tmp_path):
    write_files(tmp_path, {"a": "old", "b": b"old"})
    with pytest.raises(OSError, match="too long"):
        write_files(tmp_path, {"a": "new", "b" * 300: "new"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


@pytest.mark.usefixtures("cache")
def test_a_product_is_built_once_for_each_input_however_many_ask_at_once():
    builds = []

    def fetch(text):
        return cached_file("out", [text], lambda folder: builds.append((folder / "out").write_text(text))).read_text()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fetch, ["a", "bb"] * 8)) == ["a", "bb"] * 8
    assert sorted(builds) == [1, 2]


@pytest.mark.usefixtures("cache")
def test_an_interrupted_build_is_not_cached():
    def interrupted(folder):
        (folder / "out").write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_file("out", [], interrupted)
    assert cached_file("out", [], lambda folder: (folder / "out").write_text("whole")).read_text() == "whole"


def test_ctrl_c_between_two_files_leaves_no_mix_of_old_and_new(tmp_path, monkeypatch):
    def interrupted(path, target):
        monkeypatch.undo()
        path.replace(target)
        raise KeyboardInterrupt

    write_files(tmp_path, dict.fromkeys("abc", "old"))
    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, dict.fromkeys("abc", "new"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"] * 3


@pytest.mark.usefixtures("cache")
def test_a_product_that_a_full_disk_cut_short_is_not_cached_though_its_tool_said_nothing():
    code = """
import os
from hyperloom.tools.cache import cached_file
cached_file("out", [], lambda folder: os.write(os.open(folder / "out", os.O_CREAT | os.O_WRONLY), bytes(5000)))
"""
    full = subprocess.run(
        [sys.executable, "-c", code],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
    )
    assert b"File too large" in full.stderr
    assert cached_file("out", [], lambda folder: (folder / "out").write_text("whole")).read_text() == "whole"


def test_a_failing_program_is_named_with_its_own_error(tmp_path):
    with pytest.raises(ToolError, match="Snake failed with status 1:\nout of mice"):
        run_program("Snake", [sys.executable, "-c", "raise SystemExit('out of mice')"], tmp_path)
    with pytest.raises(ToolError, match=r"(?s)Yosys failed.*No such command: frobnicate"):
        run_yosys("frobnicate", tmp_path)
