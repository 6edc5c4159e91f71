"""`hyperloom query`."""

import sys
from argparse import Namespace

from hyperloom.cli.arguments.shared import LAYOUT, given
from hyperloom.cli.printing import print_json, progress
from hyperloom.files import read_table
from hyperloom.files.spellings import near_misses
from hyperloom.model import InputError
from hyperloom.model.records import STORES
from hyperloom.sim import RtlBackend, open_backend


def run(args: Namespace) -> bool:
    table = read_table(args.table, **given(args, *LAYOUT))
    conditions, wanted = [table.where(*condition) for condition in args.where], table.field(args.get)
    options = given(args, "ber")
    if args.key is not None:
        if args.store != "superposed":
            raise InputError("--key applies only to --store superposed")
        options["key"] = table.field(args.key)

    kind = STORES[args.store]
    machine = kind.machine(len(table.rows), len(table.fields), **given(args, "ber", "dim", "items", "seed"))
    backend = open_backend(args.backend, machine, **given(args, "width", "banks"))
    answers = kind(table.fields, table.rows, backend, progress=progress, **options).query(conditions, wanted)

    for field, value in args.where:
        if others := near_misses(table.column(field), value):
            print(
                f"{table.field(field)} also has {', '.join(map(repr, others))}: not {value!r}",
                file=sys.stderr,
            )
    if args.json:
        cycles = {"cycles": backend.cycles} if isinstance(backend, RtlBackend) else {}
        print_json(answers=answers, backend=args.backend, store=args.store, dim=machine.dim, **cycles)
    else:
        print("\n".join(answers or ["no match"]))
    return bool(answers)
