"""The command line's grammar. Options that are not given stay None, so that defaults live with their designs."""

from argparse import ArgumentParser
from importlib import import_module
from importlib.metadata import version

GROUPS = (
    "records",
    "classifiers",
    "designs",
    "sweep",
    "boards",
    "report",
)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="hyperloom",
        description="Hyperdimensional computing as verified, streaming hardware.",
        epilog="Exit status: 0 done, 1 a check failed or nothing matched, 2 bad usage or input.",
    )
    parser.add_argument("--version", action="version", version=f"hyperloom {version('hyperloom')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for group in GROUPS:
        for name, summary, add_arguments in import_module(f"{__name__}.{group}").COMMANDS:
            command = commands.add_parser(name, help=summary, description=summary)
            add_arguments(command)
            command.add_argument("--json", action="store_true", help="print one JSON object on standard output")
    return parser
