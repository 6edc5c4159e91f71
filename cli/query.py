"""`hyperloom query`."""

import sys
from argparse import Namespace

from hyperloom.cli.arguments.shared import LAYOUT, given
from hyperloom.cli.printing import print_json, progress
from hyperloom.files import read_table
from hyperloom.files.spellings import near_misses
from hyperloom.model import InputError
from hyperloom.model.records import STORES, most_rows
from hyperloom.sim import RtlBackend, open_backend
from hyperloom.sim.backends import serial_address

TITLE_LINES = 1000  # of a table, beyond its rows


def run(args: Namespace) -> bool:
    table = read_table(args.table, max_lines=most_rows(args.dim) + TITLE_LINES, **given(args, *LAYOUT))
    conditions, wanted = [table.where(*condition) for condition in args.where], table.field(args.get)
    options = given(args, "ber")
    if args.key is not None:
        if args.store != "superposed":
            raise InputError("--key applies only to --store superposed")
        options["key"] = table.field(args.key)

    kind = STORES[args.store]
    machine = kind.machine(len(table.rows), len(table.fields), **given(args, "ber", "dim", "items", "seed"))
    hardware = given(args, "dim", "items", "seed", "width", "banks")
    # A board's core is what it is: only the options that were typed have to match it.
    is_board = serial_address(args.backend) is not None
    hardware |= {"faults": True} if args.ber else {}
    with open_backend(args.backend, None if is_board else machine, **hardware) as backend:
        answers = kind(table.fields, table.rows, backend, progress=progress, **options).query(conditions, wanted)

    for field, value in args.where:
        if others := near_misses(table.column(field), value):
            print(
                f"{table.field(field)} also has {', '.join(map(repr, others))}: not {value!r}",
                file=sys.stderr,
            )
    if args.json:
        cycles = {"cycles": backend.cycles} if isinstance(backend, RtlBackend) and not is_board else {}
        print_json(answers=answers, backend=args.backend, store=args.store, dim=backend.machine.dim, **cycles)
    else:
        print("\n".join(answers or ["no match"]))
    return bool(answers)
