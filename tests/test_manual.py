"""The manual's own commands, Python and links."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from hyperloom.cli.arguments import build_parser
from hyperloom.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
NEEDS_MORE = re.compile(r"--program|/dev/tty|emg|cells\.lib")  # a board, public data or a cell library
EXAMPLE_PORT = "serial:/dev/pts/3"
QUICK = ("blocks.md", "records.md")


def code(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(), re.S))


def commands(page):
    lines = code(page, "sh").replace("\\\n", "").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def runnable(page):
    ours = (words for words in commands(page) if words[0] in ("hyperloom", "fusesoc"))
    return [words for words in ours if not NEEDS_MORE.search(shlex.join(words))]


def promises(page):
    return re.findall(r"^ *print\(.*\)  # (.*)$", code(page, "python"), re.M)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def readers_files(folder):
    """What the pages take it that their reader has."""
    rng = np.random.default_rng(0)
    for name in ("data.csv", "test.csv", "new.csv"):
        rows = [[*rng.integers(0, 30, 3) + 20 * kind, "abc"[kind]] for kind in [0, 1, 2] * 20]
        width = 3 if name == "new.csv" else 4
        Path(name).write_text("\n".join(",".join(map(str, row[:width])) for row in [[*"xyz", "kind"], *rows]))
    assert main(["train", "data.csv", "-o", "model.npz"]) == 0


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_every_command_in_a_page_is_well_formed(page):
    for program, *arguments in commands(page):
        if program == "hyperloom":
            build_parser().parse_args([word for word in arguments if word != "&"])
        elif program == "make":
            subprocess.run(["make", "--dry-run", *arguments], cwd=ROOT, check=True, capture_output=True)
        elif program == "python":
            assert (ROOT / arguments[0]).is_file()


@pytest.mark.usefixtures("readers_files")
@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=[pytest.mark.long] * (page not in QUICK)) for page in PAGES if runnable(page)]
)
def test_the_commands_in_a_page_succeed(page):
    port = EXAMPLE_PORT
    if page == "verification.md":
        assert main(["generate", "bind", "-o", "out"]) == 0
    with ExitStack() as background:
        for program, *arguments in runnable(page):
            words = [Path(sys.executable).with_name(program), *(word.replace(EXAMPLE_PORT, port) for word in arguments)]
            if words[-1] == "&":
                emulator = background.enter_context(subprocess.Popen(words[:-1], stdout=subprocess.PIPE, text=True))
                background.callback(emulator.terminate)
                port = emulator.stdout.readline().strip()
            else:
                subprocess.run(words, check=True)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("page", [page for page in PAGES if promises(page)])
def test_the_python_in_a_page_prints_what_its_comments_say(page, capsys):
    exec(code(page, "python"), {})
    assert capsys.readouterr().out.splitlines() == promises(page)


@pytest.mark.parametrize("page", [page for page in PAGES if code(page, "python") and not promises(page)])
def test_python_that_needs_a_board_or_a_readers_file_imports_what_exists(page):
    compile(code(page, "python"), page, "exec")
    exec("\n".join(re.findall(r"^(?:from|import) .*", code(page, "python"), re.M)), {})


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        target = PAGES[page].parent / (name or page)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*\]\(docs/(.*?)\)", PAGES["README.md"].read_text(), re.M)
    assert {"README.md", *listed} == set(PAGES)
