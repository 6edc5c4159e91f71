"""`hyperloom build`."""

import sys
from argparse import Namespace
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from hyperloom.boards.bitstreams import Build, TimingError, build
from hyperloom.boards.catalog import find_board
from hyperloom.boards.families import RESOURCE_NAMES, Resources
from hyperloom.boards.front_end import FrontEnd
from hyperloom.cli.arguments.shared import as_flags, given
from hyperloom.cli.designs import options_of
from hyperloom.cli.printing import print_json
from hyperloom.files import load_model
from hyperloom.hw import DESIGNS, ClassifierConfig
from hyperloom.model import InputError


def board_arguments(args: Namespace) -> dict[str, Any]:
    """What `build` and `emulate` both take."""
    options, known = given(args), options_of(args.design)
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"{args.design} has no option {as_flags(unknown)}")
    if args.standalone != (args.front_end is not None):
        raise InputError("--standalone and --front-end FILE go together: the file is where the samples come from")
    return {
        "design": args.design if args.design in DESIGNS else load_model(args.design),
        "board": find_board(args.board),
        "mhz": args.clock,
        "front_end": args.front_end and FrontEnd.from_file(args.front_end),
        **given(args, "baud"),
        **options,
    }


def run(args: Namespace) -> bool:
    arguments = board_arguments(args)
    board = arguments["board"]
    folder = args.output or Path("build", board.name)
    if args.program and not board.is_built_here:
        raise InputError(f"--program needs a bitstream, and the {board.name} needs its vendor's tools to make one")
    try:
        built = build(folder=folder, pins=dict(args.pin), **arguments)
    except TimingError as error:
        print(f"hyperloom: {error}", file=sys.stderr)
        if args.json:
            print_json(built=False, bitstream=None, clock_mhz=error.plan.mhz, fmax_mhz=error.fmax_mhz)
        return False
    if not args.json:
        _describe(built, folder)
    if args.program:
        built.program()
    if args.json:
        _print_as_json(built)
    elif args.program:
        print(f"Programmed: the {board.name}")
    return True


def _print_as_json(built: Build) -> None:
    plan = built.plan
    used = asdict(built.resources) if built.resources else dict.fromkeys(field.name for field in fields(Resources))
    about = {"design": plan.config.design, "board": plan.board.name, "options": plan.config.options, "baud": plan.baud}
    speed = {"clock_mhz": plan.mhz, "fmax_mhz": built.fmax_mhz}
    speed |= {"samples_per_second": plan.speed} if isinstance(plan.config, ClassifierConfig) else {}
    print_json(built=bool(built.bitstream), bitstream=built.bitstream, **about, **used, **speed, files=built.files)


def _describe(built: Build, folder: Path) -> None:
    plan, board = built.plan, built.plan.board
    print(f"Design:     {plan.config.design} on the {board.name}, {plan}")
    if isinstance(plan.config, ClassifierConfig):
        print(f"Speed:      {plan.speed:,.0f} samples a second on the chip")
        if plan.front_end:
            shown = (f"{number} for {label!r}" for number, label in enumerate(plan.config.model.labels.tolist(), 1))
            print(f"Class:      {', '.join(shown)}, and 0 for none")
    if not (built.resources and board.device):
        print(f"Project:    {folder}, not built here: run `sh build_top.sh` there, with {board.platform().toolchain}")
        return
    used, has = asdict(built.resources), asdict(board.device.capacity)
    print("Uses:      ", ", ".join(f"{n:,} of {has[name]:,} {RESOURCE_NAMES[name]}" for name, n in used.items() if n))
    print(f"Timing:     met; up to {built.fmax_mhz:.1f} MHz, post-route")
    print(f"Bitstream:  {built.bitstream}")
