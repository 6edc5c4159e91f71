"""The command line's grammar. Options that are not given stay None, so that defaults live with their designs."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from importlib.metadata import version
from pathlib import Path
from typing import Any

DESIGNS = "bind, permute, bundle, similarity, item-memory, item-generator, fault-injector or core"

_SWITCH = {"action": "store_true", "default": None}
OPTIONS: dict[str, dict[str, Any]] = {
    "dim": {"type": int, "metavar": "D", "help": "bits in a vector, 8 to 1048576 (default 10000)"},
    "width": {
        "type": int,
        "metavar": "W",
        "help": "bits in a beat, a power of two from 8 to 2048 (default 256)",
    },
    "items": {"type": int, "metavar": "N", "help": "rows of item memory (default 64)"},
    "banks": {
        "type": int,
        "metavar": "N",
        "help": "rows that a search compares at once, a power of two (default 1)",
    },
    "seed": {"type": int, "metavar": "N", "help": "seed of items and flips (default 0)"},
    "ber": {"type": float, "metavar": "RATE", "help": "bit-error rate, 0 to 0.5 (default 0)"},
    "faults": {**_SWITCH, "help": "item-memory, core: build in the fault injector"},
    "lanes": {
        "type": int,
        "metavar": "N",
        "help": "bits that an active injector handles a cycle (default 8)",
    },
    "top_k": {
        "type": int,
        "metavar": "K",
        "help": "item-memory, core: matches that a search can rank (default 4)",
    },
    "counter_bits": {"type": int, "metavar": "N", "help": "bundle, core: bits in a counter (default 8)"},
    "inputs": {"type": int, "metavar": "N", "help": "bundle: vectors in each bundle (default: end on tuser)"},
    "ties": {"choices": ["parity", "zero", "one"], "help": "bundle: what a tie becomes (default parity)"},
    "ternary": {**_SWITCH, "help": "bundle: also give the plane that is 0 at ties"},
    "shift": {"type": int, "metavar": "N", "help": "permute: bits to rotate by, of either sign (default 1)"},
}


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """Those of the named options, or of all design options, that the user typed."""
    return {name: value for name in names or OPTIONS if (value := getattr(args, name)) is not None}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="hyperloom",
        description="Hyperdimensional computing as verified, streaming hardware.",
        epilog="Exit status: 0 done, 1 a check failed or nothing matched, 2 bad usage or input.",
    )
    parser.add_argument("--version", action="version", version=f"hyperloom {version('hyperloom')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_arguments in (
        ("demo", "Measure the basic facts of HDC on the simulated core.", _demo),
        ("query", "Store a table as hypervectors and look rows up.", _query),
        ("generate", "Write a design's Verilog, with a testbench and a page on its ports.", _generate),
        ("verify", "Check generated Verilog against the model, with cocotb on Icarus Verilog.", _verify),
    ):
        command = commands.add_parser(name, help=summary, description=summary)
        add_arguments(command)
        command.add_argument("--json", action="store_true", help="print one JSON object on standard output")
    return parser


def _add_options(parser: ArgumentParser, *names: str, **helps: str) -> None:
    for name in names:
        settings: dict[str, Any] = OPTIONS[name] | ({"help": helps[name]} if name in helps else {})
        parser.add_argument(f"--{name.replace('_', '-')}", **settings)


def _add_backend(parser: ArgumentParser, default: str) -> None:
    meaning = "model is NumPy, and rtl a simulation of the generated core (default %(default)s)"
    parser.add_argument("--backend", choices=["model", "rtl"], default=default, help=meaning)


def _condition(text: str) -> tuple[str, str]:
    field, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is not of the form FIELD=VALUE")
    return field, value


def _demo(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, default=Path("build"), metavar="DIR", help="default: build")
    _add_backend(parser, "rtl")
    _add_options(parser, "dim", "width", "items", "seed")


def _query(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="a CSV, TSV or xlsx file")
    add(
        "--where",
        type=_condition,
        action="append",
        default=[],
        metavar="FIELD=VALUE",
        help="rows must meet every one",
    )
    add("--get", required=True, metavar="FIELD", help="the field to print for each matching row")
    add(
        "--store",
        choices=["rows", "superposed"],
        default="rows",
        help="a vector a row (default), or one in all",
    )
    add(
        "--key",
        metavar="FIELD",
        help="superposed: the unique field that rows are found by (default: the first)",
    )
    _add_backend(parser, "model")
    _add_options(
        parser,
        *("ber", "dim", "width", "items", "banks", "seed"),
        ber="fraction of the stored bits to flip (default 0)",
        dim="bits in a vector (default 10000, or more if the table needs them)",
    )
    add = parser.add_argument_group("reading the table").add_argument
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default UTF-8)")
    add("--delimiter", metavar="CHAR", help="one character, or tab (default: whichever fits)")
    add("--sheet", metavar="NAME", help="needed if a workbook has several tables")
    add("--header", type=int, metavar="N", help="the header's line, or 0 for none (default: worked out)")


def _generate(parser: ArgumentParser) -> None:
    parser.add_argument("design", metavar="DESIGN", help=DESIGNS)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument("--name", help="the module's name (default hyperloom_<design>)")
    _add_options(parser, *OPTIONS, ber="item-memory, fault-injector: bit-error rate after reset (default 0)")


def _verify(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "design",
        nargs="?",
        metavar="DESIGN|DIR",
        help=f"{DESIGNS}, or a generated folder (default: every design)",
    )
    add("--runs", type=int, default=1, metavar="N", help="runs, each with the next seed (default 1)")
    add(
        "--bench-seed",
        type=int,
        metavar="N",
        help="seed of the first run's traffic and stalls (default: --seed)",
    )
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("build"),
        metavar="DIR",
        help="for waveforms (default: build)",
    )
    _add_options(parser, *OPTIONS, ber="item-memory, fault-injector: bit-error rate after reset (default 0)")
