"""Each command and its Python equivalent, at a usual size and at ten times that. Usage: commands.py [COMMAND]...

Times are the processor's, and include starting Python. The cache of designs starts empty.
"""

import os
import random
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measuring import HYPERLOOM, children_time, command

from hyperloom.files import save_model
from hyperloom.model import Dataset, train

IMPORTS = (
    "from hyperloom.files import *; from hyperloom.hw import *; from hyperloom.sim import *; "
    "from hyperloom.model import Machine, RowStore, train"
)
SIZES = [
    {"rows": 10_000, "samples": 60_000, "dim": 10_000, "width": 256},
    {"rows": 100_000, "samples": 600_000, "dim": 100_000, "width": 2048},
]
FEATURES, CLASSES = 100, 10
FRONT_END = Path(__file__).parents[1].absolute() / "examples/emg/front_end.py"
# Runs a command on the port that `emulate` prints, and then stops the emulator.
EMULATING = (
    "coproc hyperloom emulate {}; read port <&$COPROC; hyperloom {} --backend $port; s=$?; kill $!; wait; exit $s"
)


class Work(NamedTuple):
    """The texts are filled in from each of `SIZES`. `is_cached` is whether a second run reuses the first's work."""

    name: str
    size: str
    line: str
    python: str
    is_cached: bool = True
    emulated: str = ""


DIM, DIM_AND_WIDTH, SAMPLES = "D = {dim:,}", "D = {dim:,}, W = {width:,}", "{samples:,} samples"
WORK = [
    Work("`--help`", "", "--help", "", is_cached=False),
    Work(
        "`demo`",
        DIM,
        "demo --dim {dim}",
        "from hyperloom.sim.demo import run_demo; assert run_demo(RtlBackend(Machine(dim={dim}, faults=True))).passed",
    ),
    Work(
        "`query --ber 0.2`",
        "{rows:,} rows",
        "query table.csv --where Group=g0 --get Field7 --ber 0.2",
        "t = read_table('table.csv'); RowStore(t.fields, t.rows, ber=0.2).query([('Group', 'g0')], 'Field7')",
        is_cached=False,
    ),
    Work(
        "`train`",
        SAMPLES,
        "train samples.npz -o trained.npz",
        "save_model(train(*read_training('samples.npz')).model, 'trained.npz')",
        is_cached=False,
    ),
    Work(
        "`predict`",
        SAMPLES,
        "predict small.npz samples.npz",
        "m = load_model('small.npz'); m.predict(read_inputs('samples.npz', m).data)",
        is_cached=False,
    ),
    Work(
        "`sweep --trials 10`",
        SAMPLES,
        "sweep small.npz samples.npz --trials 10 -o sweep --overwrite",
        "from hyperloom.sim.sweeps import *; m = load_model('small.npz'); "
        "sweep(Classifying(m, read_inputs('samples.npz', m)), trials=10)",
    ),
    Work(
        "`generate item-memory`",
        DIM_AND_WIDTH,
        "generate item-memory --dim {dim} --width {width} -o block",
        "generate(ItemMemoryConfig(dim={dim}, width={width}), 'block')",
    ),
    Work(
        "`generate` a `learned` model",
        DIM_AND_WIDTH,
        "generate learned.npz --width {width} -o classifier",
        "generate(ClassifierConfig(model=load_model('learned.npz'), width={width}), 'classifier')",
    ),
    Work(
        "`verify similarity`",
        DIM_AND_WIDTH,
        "verify similarity --dim {dim} --width {width}",
        "assert not any(verdict.failure for verdict in verify(SimilarityConfig(dim={dim}, width={width})))",
    ),
    Work(
        "`report core --estimate`",
        DIM_AND_WIDTH,
        "report core --dim {dim} --width {width} --estimate",
        "from hyperloom.boards.estimate import estimate; estimate(CoreConfig(dim={dim}, width={width}), 'ecp5')",
        is_cached=False,
    ),
    Work(
        "`build core`, as a Vivado project",
        DIM,
        "build core --board arty-a7-100 --dim {dim} --items 8 --width 64",
        "from hyperloom.boards import build; build('core', 'arty-a7-100', 'project', dim={dim}, items=8, width=64)",
    ),
    Work(
        "`emulate core`, and `selftest`",
        DIM,
        "selftest",
        "from hyperloom.boards import emulate; "
        "assert selftest(emulate('core', 'ulx3s-85f', dim={dim}, items=8, width=32).port).passed",
        emulated="core --board ulx3s-85f --dim {dim} --items 8 --width 32",
    ),
    Work(
        "`emulate --standalone`, and `save`",
        DIM,
        "save record.npz -o saved.npz",
        "from hyperloom.boards import FrontEnd, emulate; m = load_model('record.npz'); "
        "board = emulate(m, 'ulx3s-85f', width=32, front_end=FrontEnd.from_file('front_end.py')); "
        "save_model(read_classes(board.port, m), 'saved.npz')",
        emulated="record.npz --board ulx3s-85f --width 32 --standalone --front-end front_end.py",
    ),
]


def write_inputs(folder: Path, rows: int, samples: int, dim: int, width: int) -> None:
    """A table of twenty columns, distinct but for a Group that 1,000 rows share; samples round ten centres; models."""
    folder.mkdir()
    rng, generator = random.Random(0), np.random.default_rng(0)
    lines = [",".join(["Group", *(f"Field{column}" for column in range(19))])]
    lines += [
        ",".join([f"g{row % (rows // 1000)}", *(f"v{rng.getrandbits(48)}" for _ in range(19))]) for row in range(rows)
    ]
    (folder / "table.csv").write_text("\n".join(lines))
    centres, labels = generator.integers(0, 50, (CLASSES, FEATURES), np.uint8), generator.integers(0, CLASSES, samples)
    data = centres[labels] + generator.integers(0, 200, (samples, FEATURES), np.uint8)
    np.savez(folder / "samples.npz", X=data, y=labels)
    for name, options in {
        "small": {"encoder": "learned", "dim": 512, "epochs": 1},
        "learned": {"encoder": "learned", "dim": dim, "epochs": 1},
        "record": {"encoder": "record", "dim": dim, "bits": 2, "one_pass": True},
    }.items():
        save_model(train(Dataset(data[:100], labels[:100]), holdout=0, **options).model, folder / f"{name}.npz")
    (folder / "front_end.py").write_bytes(FRONT_END.read_bytes())


def measure(work: Work, size: dict[str, int], folder: Path) -> str:
    line = EMULATING.format(work.emulated, work.line) if work.emulated else f"exec hyperloom {work.line}"
    runs = [command(["bash", "-c", line.format(**size)], folder, children_time) for _ in range(1 + work.is_cached)]
    first, (seconds, megabytes) = f"{runs[0][0]:.1f}" * work.is_cached, runs[-1]
    in_python = ""
    if work.python:
        code = f"{IMPORTS}; {work.python.format(**size)}"
        in_python = f"{command([sys.executable, '-c', code], folder, children_time)[0]:.1f}"
    return f"| {work.name} | {work.size.format(**size)} | {first} | {seconds:.1f} | {in_python} | {megabytes:,.0f} |"


if __name__ == "__main__":
    chosen = [work for work in WORK if any(f"`{name}" in work.name for name in sys.argv[1:] or [""])]
    print("| Work | Size | First run, s | Command, s | Python, s | Peak MB |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        path = f"{Path(HYPERLOOM).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ.update(HYPERLOOM_CACHE=f"{scratch}/cache", OPENBLAS_NUM_THREADS="1", PATH=path)
        folders = [Path(scratch, str(number)) for number in range(len(SIZES))]
        for size, folder in zip(SIZES, folders, strict=True):
            write_inputs(folder, **size)
        for work in chosen:
            for size, folder in zip(SIZES[: None if work.size else 1], folders, strict=False):
                print(measure(work, size, folder), flush=True)
