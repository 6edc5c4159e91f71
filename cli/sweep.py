"""`hyperloom sweep`."""

import hashlib
import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from hyperloom.cli.arguments.shared import LAYOUT, as_flags, given
from hyperloom.cli.printing import print_json, progress
from hyperloom.files import load_model, read_fault_map, read_inputs, read_table, read_voltage_curve
from hyperloom.files.datasets import read_training_part
from hyperloom.model import InputError
from hyperloom.sim.sweeps import Classifying, MismatchError, Recalling, Running, sweep, wording
from hyperloom.sim.sweeps.cluster import dask_executor
from hyperloom.sim.sweeps.outputs import REPORT
from hyperloom.sim.sweeps.tasks import Task

PLAN = ("ber", "sites", "trials", "persistent", "rising", "burst", "columns", "harden", "seed", "max_loss", "target")


def run(args: Namespace) -> bool:
    sources = [*args.sources, *(Path(each) for each in (args.voltage, args.map) if each)]
    files = [path for source in sources for path in [source, *sorted(source.rglob("*"))] if path.is_file()]
    options = given(args, *PLAN, "replay", "backend", "baseline", "overwrite")
    reading = given(args, "decimal", "encoding")
    options |= {"voltage": read_voltage_curve(args.voltage, **reading)} if args.voltage else {}
    options |= {"fault_map": read_fault_map(args.map, **reading)} if args.map else {}
    tasks = _tasks(args)
    inputs = {"arguments": given(args, *vars(args)), "files": {str(path): _sha256(path) for path in files}}
    try:
        with dask_executor(args.scheduler) if args.scheduler else nullcontext() as executor:
            results = sweep(tasks, executor=executor, folder=args.output, inputs=inputs, progress=progress, **options)
    except MismatchError as error:
        print(f"FAIL: {error}", file=sys.stderr)
        return False

    if args.json:
        print_json(**results.as_dict(), report=args.output / REPORT)
        return True
    for table in wording.tables(results):
        widths = [max(map(len, column)) for column in zip(table.heads, *table.rows, strict=True)]
        lines = (
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in (table.heads, *table.rows)
        )
        print(*filter(None, [table.title, table.note]), *lines, "", sep="\n")
    print(*wording.notes(results), f"Wrote {args.output / REPORT}, with the CSV, JSON and plots beside it.", sep="\n")
    return True


def _tasks(args: Namespace) -> list[Task]:
    *models, last = args.sources
    dims = list(dict.fromkeys(args.dim or [None]))
    if not models and last.suffix.lower() == ".py":
        _refuse(args, "a program", "get", "samples", "label")
        return [Running.from_file(last, dim=dim) for dim in dims]
    if not models and (last.suffix.lower() == ".npz" or last.is_dir()):
        raise InputError("a model is swept over labelled data: give MODEL DATA")
    if not models:
        _refuse(args, "a table without a model", "label")
        table = read_table(last, **given(args, *LAYOUT))
        asked = {"get": args.get and [table.field(name) for name in args.get], "samples": args.samples}
        return [Recalling(table.fields, table.rows, dim=dim, name=last.name, **asked) for dim in dims]
    _refuse(args, "a model", "get")
    reading, tasks = given(args, "label", "decimal", *LAYOUT), list[Task]()
    for path in models:
        model, name = load_model(path), path.name if len({each.name for each in models}) == len(models) else str(path)
        data = read_inputs(last, model, **reading)
        training = read_training_part(last, model, **reading) if args.baseline and not tasks else None
        tasks += [Classifying(model, data, training=training, dim=dim, samples=args.samples, name=name) for dim in dims]
    return tasks


def _refuse(args: Namespace, what: str, *names: str) -> None:
    if typed := list(given(args, *names)):
        raise InputError(f"a sweep of {what} takes no {as_flags(typed)}")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
