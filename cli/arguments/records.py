"""The grammar of `demo` and `query`."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from hyperloom.cli.arguments.shared import add_backend, add_layout, add_options


def _condition(text: str) -> tuple[str, str]:
    field, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is not of the form FIELD=VALUE")
    return field, value


def _demo(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, default=Path("build"), metavar="DIR", help="default: build")
    add_backend(parser, "rtl")
    add_options(parser, "dim", "width", "items", "seed")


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
    add_backend(parser, "model")
    add_options(
        parser,
        *("ber", "dim", "width", "items", "banks", "seed"),
        ber="fraction of the stored bits to flip (default 0)",
        dim="bits in a vector (default 10000, or more if the table needs them)",
    )
    add_layout(parser)


COMMANDS = (
    ("demo", "Measure the basic facts of HDC on the simulated core.", _demo),
    ("query", "Store a table as hypervectors and look rows up.", _query),
)
