"""Each command and its Python equivalent, at a usual size and at ten times that. Usage: commands.py [NAME]...

Caches are warm. Python's time includes starting it and importing Hyperloom, as the command's does.
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import HYPERLOOM, command

IMPORTS = (
    "from hyperloom.files import *; from hyperloom.hw import *; from hyperloom.sim import *; "
    "from hyperloom.model import Machine, RowStore, train"
)
SIZES = [
    {"rows": 10_000, "samples": 60_000, "dim": 10_000, "width": 256},
    {"rows": 100_000, "samples": 600_000, "dim": 100_000, "width": 2048},
]
FEATURES, CLASSES = 100, 10
# A name, a command, its Python, and whether a first run fills a cache.
WORK = [
    ("help", "--help", "pass", False),
    (
        "demo",
        "demo --dim {dim}",
        "from hyperloom.sim.demo import run_demo; run_demo(RtlBackend(Machine(dim={dim}, faults=True)))",
        True,
    ),
    (
        "query",
        "query {rows}.csv --where Group=g0 --get Field7 --ber 0.2",
        "t = read_table('{rows}.csv'); RowStore(t.fields, t.rows, ber=0.2).query([('Group', 'g0')], 'Field7')",
        False,
    ),
    (
        "train",
        "train {samples}.npz -o model.npz",
        "save_model(train(*read_training('{samples}.npz')).model, 'model.npz')",
        False,
    ),
    (
        "predict",
        "predict model.npz {samples}.npz",
        "m = load_model('model.npz'); m.predict(read_inputs('{samples}.npz', m).data)",
        False,
    ),
    (
        "sweep",
        "sweep model.npz {samples}.npz --trials 10 -o sweep --overwrite",
        "from hyperloom.sim.sweeps import *; m = load_model('model.npz'); "
        "sweep(Classifying(m, read_inputs('{samples}.npz', m)), trials=10)",
        True,
    ),
    (
        "generate a block",
        "generate item-memory --dim {dim} --width {width} -o block",
        "generate(ItemMemoryConfig(dim={dim}, width={width}), 'block')",
        True,
    ),
    (
        "generate a model",
        "generate model.npz --width {width} -o classifier",
        "generate(ClassifierConfig(model=load_model('model.npz'), width={width}), 'classifier')",
        True,
    ),
    ("verify", "verify bind --dim {dim} --width {width}", "verify(BindConfig(dim={dim}, width={width}))", True),
    (
        "report",
        "report core --dim {dim} --width {width} --estimate",
        "from hyperloom.boards.estimate import estimate; estimate(CoreConfig(dim={dim}, width={width}), 'ecp5')",
        False,
    ),
]


def write_inputs(folder: Path, rows: int, samples: int, **_: int) -> None:
    """A table of twenty columns, distinct but for a Group that 1,000 rows share; and samples round ten centres."""
    rng, generator = random.Random(0), np.random.default_rng(0)
    lines = [",".join(["Group", *(f"Field{column}" for column in range(19))])]
    lines += [
        ",".join([f"g{row % (rows // 1000)}", *(f"v{rng.getrandbits(48)}" for _ in range(19))]) for row in range(rows)
    ]
    (folder / f"{rows}.csv").write_text("\n".join(lines))
    centres, labels = generator.integers(0, 50, (CLASSES, FEATURES), np.uint8), generator.integers(0, CLASSES, samples)
    np.savez(
        folder / f"{samples}.npz",
        X=centres[labels] + generator.integers(0, 200, (samples, FEATURES), np.uint8),
        y=labels,
    )


def measure(line: str, python: str, is_cached: bool, folder: Path) -> str:
    words = [HYPERLOOM, *line.split()]
    seconds, megabytes = [command(words, folder) for _ in range(1 + is_cached)][-1]
    in_python, _ = command([sys.executable, "-c", f"{IMPORTS}; {python}"], folder)
    return f"{seconds:.1f} | {in_python:.1f} | {megabytes:,.0f}"


if __name__ == "__main__":
    print("| Work | Command, s | Python, s | Peak MB | At ten times: command | Python | Peak MB |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as work:
        for size in SIZES:
            write_inputs(Path(work), **size)
        for name, line, python, is_cached in WORK:
            if name in sys.argv[1:] or not sys.argv[1:]:
                cells = (measure(line.format(**size), python.format(**size), is_cached, Path(work)) for size in SIZES)
                print(f"| {name} | {' | '.join(cells)} |", flush=True)
