import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client
from filelock import FileLock

from hyperloom.model import InputError
from hyperloom.sim.sweeps import Recalling

BIN = Path(sys.executable).parent
FIELDS, ROWS = ("Name", "Town"), [(f"n{row}", f"t{row % 9}") for row in range(60)]
PLAN = {"ber": [0.1, 0.3, 0.4], "persistent": 0, "trials": 200}
COMMAND = "sweep table.csv --dim 512 --ber 0.1,0.3,0.4 --persistent 0 --trials 200 --replay 0 --json -o out"


def task(**options):
    return Recalling(FIELDS, ROWS, **{"dim": 512, "name": "table.csv", **options})


@pytest.fixture
def start(tmp_path):
    """Start one of the environment's programs in a folder that holds the table. It is killed when the test ends."""
    (tmp_path / "table.csv").write_text("\n".join(map(",".join, [FIELDS, *ROWS])))
    with ExitStack() as stack:

        def run(program, line):
            output = subprocess.PIPE if program == "hyperloom" else subprocess.DEVNULL
            process = subprocess.Popen(
                [BIN / program, *line.split()], cwd=tmp_path, stdout=output, stderr=subprocess.DEVNULL
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield run


def wait_for_trials(folder, process):
    journal = folder / "out" / "trials.jsonl"
    while not (journal.exists() and journal.read_text().count("\n") > 45):
        assert process.poll() is None
        time.sleep(0.005)
    return journal


def points_of(process):
    output, _ = process.communicate(timeout=300)
    assert process.returncode == 0
    return json.loads(output)["points"]


def test_a_killed_sweep_resumes_to_the_same_results_without_repeating_a_trial(start, sweep, tmp_path):
    first = start("hyperloom", COMMAND)
    journal = wait_for_trials(tmp_path, first)
    first.kill()
    first.wait()
    kept = journal.read_text().rpartition("\n")[0]
    journal.write_text(kept + '\n["cut sho')
    assert kept.count("\n") < 232
    assert points_of(start("hyperloom", COMMAND)) == [point._asdict() for point in sweep(task(), **PLAN).points]
    assert journal.read_text().startswith(kept)
    assert len(journal.read_text().splitlines()) == 1 + 201 + 31


def test_two_dask_workers_give_the_same_results_though_one_is_killed(start, sweep, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    start("dask", f"scheduler --host 127.0.0.1 --port {port} --no-dashboard --dashboard-address 127.0.0.1:0")
    line = f"worker {address} --host 127.0.0.1 --nthreads 1 --no-nanny --no-dashboard --local-directory ."
    doomed, _ = start("dask", line), start("dask", line)
    with Client(address, timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        process = start("hyperloom", f"{COMMAND} --scheduler {address}")
        journal = wait_for_trials(tmp_path, process)
        doomed.kill()
        assert journal.read_text().count("\n") < 233
        assert points_of(process) == [point._asdict() for point in sweep(task(), **PLAN).points]
        assert len(client.nthreads()) == 1


def test_more_trials_extend_a_finished_sweep(sweep, tmp_path):
    sweep(task(), ber=[0.4], trials=3, folder=tmp_path)
    assert sweep(task(), ber=[0.4], trials=5, folder=tmp_path).points == sweep(task(), ber=[0.4], trials=5).points


@pytest.mark.parametrize(
    ("other", "options", "named"),
    [
        ({}, {"ber": [0.3]}, "rates"),
        ({}, {"seed": 1, "burst": 2}, "seed, burst"),
        ({"dim": 64}, {}, "curves"),
        ({}, {"backend": "rtl"}, "backend"),
    ],
)
def test_other_settings_are_refused_and_nothing_is_lost(sweep, tmp_path, other, options, named):
    sweep(task(), ber=[0.4], trials=1, folder=tmp_path, baseline=False)
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    with pytest.raises(InputError, match=rf"other settings \({named}\).*--overwrite"):
        sweep(task(**other), **{"ber": [0.4], "trials": 1, **options}, folder=tmp_path)
    assert before == {path: path.read_bytes() for path in tmp_path.glob("*.*")}


def test_a_damaged_journal_and_a_busy_folder_are_refused(sweep, tmp_path):
    (tmp_path / "trials.jsonl").write_text("{}\nnonsense\n")
    with pytest.raises(InputError, match="is damaged"):
        sweep(task(), folder=tmp_path)
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another sweep is writing"):
        sweep(task(), folder=tmp_path, overwrite=True)
