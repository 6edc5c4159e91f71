"""`hyperloom generate`."""

from argparse import Namespace
from dataclasses import fields
from typing import Any

from hyperloom.cli.arguments import given
from hyperloom.cli.printing import print_json
from hyperloom.hw import DESIGNS, Config
from hyperloom.model import InputError
from hyperloom.sim import generate


def options_of(design: str) -> list[str]:
    if design not in DESIGNS:
        raise InputError(f"there is no design {design!r}; the designs are {', '.join(DESIGNS)}")
    return [field.name for field in fields(DESIGNS[design])]


def configure(design: str, options: dict[str, Any]) -> Config:
    """Refuses an option that the design lacks, except the seed: a design with nothing random needs none."""
    known = options_of(design)
    if unknown := [name for name in options if name not in [*known, "seed"]]:
        raise InputError(f"{design} has no option {as_flags(unknown)}; it takes {as_flags(known)}")
    return DESIGNS[design](**{name: value for name, value in options.items() if name in known})


def as_flags(names: list[str]) -> str:
    return ", ".join(f"--{name.replace('_', '-')}" for name in names)


def run(args: Namespace) -> bool:
    config = configure(args.design, given(args))
    files = generate(config, args.output, name=args.name)
    if args.json:
        print_json(design=config.design, top=files[0].stem, options=config.options, cycles=config.cycles, files=files)
    else:
        verilog, testbench, page, *_ = files
        print(f"Verilog:    {verilog}\nTestbench:  {testbench}\nPorts:      {page}")
    return True
