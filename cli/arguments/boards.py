"""The grammar of `build`, `emulate`, `selftest` and `save`."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from pathlib import Path

from hyperloom.cli.arguments.shared import add_options

BOARDS = "icebreaker, ulx3s-25f, ulx3s-85f, ecpix5, tang-nano-9k, arty-a7, or a class in amaranth-boards"


def _pin(text: str) -> tuple[str, list[str]]:
    port, equals, pins = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is not of the form PORT=PIN")
    return port, pins.split(",")


def _port(text: str) -> str:
    if not text.startswith("serial:"):
        raise ArgumentTypeError(f"{text!r} is not of the form serial:PORT")
    return text.removeprefix("serial:")


def _add_port(parser: ArgumentParser) -> None:
    parser.add_argument("--backend", type=_port, required=True, metavar="serial:PORT", help="the board's serial port")


def _add_design(parser: ArgumentParser, width: str, baud: str) -> None:
    add = parser.add_argument
    add("design", metavar="DESIGN", help="core, or a model file")
    add("--board", required=True, metavar="NAME", help=BOARDS)
    add("--clock", type=float, metavar="MHZ", help="default: the board's fastest that closes timing")
    add("--baud", type=int, metavar="N", help=baud)
    add("--faults", action=BooleanOptionalAction, help="a fault injector for the stored rows (default: if it fits)")
    add_options(
        parser,
        *("all_sites", "harden", "lanes", "dim", "width", "items", "banks", "seed", "top_k", "counter_bits"),
        *("max_length", "batch", "learn_on_chip", "blank", "spram"),
        width=width,
        blank="a model: leave it out of the bitstream, which then takes any model of its shape",
    )
    add("--standalone", action="store_true", help="a model: work with no host, on samples from --front-end")
    add("--front-end", type=Path, metavar="FILE", help="the source of samples, in Verilog or Amaranth")


def _build(parser: ArgumentParser) -> None:
    width = "bits a cycle, a power of two (default: the fastest that fits and closes timing)"
    _add_design(parser, width, "of the serial link (default 1000000)")
    add = parser.add_argument
    add(
        "--pin",
        type=_pin,
        action="append",
        default=[],
        metavar="PORT=PIN[,PIN]",
        help="pins, such as 27 or pmod_0:1, for a port of the front end or for class, learn or select",
    )
    add("-o", "--output", type=Path, metavar="DIR", help="the folder to write to (default build/<board>)")
    add("--program", action="store_true", help="then load the bitstream, with the board's usual programmer")


def _emulate(parser: ArgumentParser) -> None:
    width = "bits a cycle, a power of two (default: the fastest that fits, up to 64)"
    _add_design(parser, width, "simulate the line at this rate, as built (default: 4 cycles a bit, which is quicker)")


def _selftest(parser: ArgumentParser) -> None:
    _add_port(parser)
    add_options(parser, "seed", seed="of the test's data (default 0)")


def _save(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="the model that the board was built with")
    _add_port(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the .npz file to write")


COMMANDS = (
    ("build", "Build a bitstream of the core or a model for a board.", _build),
    ("emulate", "Simulate a board behind a serial port, until interrupted. SIGUSR1 presses its reset.", _emulate),
    ("selftest", "Check the design on a board against the model.", _selftest),
    ("save", "Save the classes that a board has learned as a model file.", _save),
)
