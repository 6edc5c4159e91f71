"""The grammar of `sweep`."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from hyperloom.cli.arguments.shared import add_backend, add_layout

MOST_STEPS = 1000


def _share(text: str) -> float:
    try:
        return float(text.strip()[:-1]) / 100 if text.strip().endswith("%") else float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number, such as 0.2, 1e-4 or 20%") from None


def _rates(text: str) -> list[float]:
    rates = []
    for part in text.replace(",", " ").split():
        first, *span = part.split(":")
        if not span:
            rates.append(_share(first))
            continue
        if len(span) != 2 or not span[1].isdecimal() or not 2 <= int(span[1]) <= MOST_STEPS:
            raise ArgumentTypeError(
                f"{part!r} is not FIRST:LAST:COUNT with a count from 2 to {MOST_STEPS}, such as 0:0.5:11"
            )
        low, high, steps = _share(first), _share(span[0]), int(span[1]) - 1
        rates += [float(f"{low + (high - low) * step / steps:.12g}") for step in range(steps + 1)]
    return rates


def _dims(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a list of dimensions, such as 512,2048,10000") from None


def _sweep(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", type=Path, metavar="INPUT", help="TABLE, or MODEL... DATA, or PROGRAM.py")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="for the results; a sweep resumes from it")
    add("--overwrite", action="store_true", help="start again, whatever DIR holds")
    add("--dim", type=_dims, metavar="LIST", help="dimensions to show side by side; a model is cut to each")
    add("--get", action="append", metavar="FIELD", help="a table: a field to recall (default: all, within reason)")
    add("--samples", type=int, metavar="N", help="samples or cells to ask about (default: all samples, 1024 cells)")

    add = parser.add_argument_group("the faults").add_argument
    add(
        "--ber",
        type=_rates,
        action="extend",
        metavar="LIST",
        help="rates, such as 0,1e-3,10%% or 0:0.5:11 (default: 13 from 0 to 0.5)",
    )
    add("--voltage", metavar="CURVE", help="sram-14nm, bram-vc707, bram-kc705, or a table of volts, ber and energy")
    add("--map", type=Path, metavar="FILE", help="a table of a memory's measured faulty cells")
    add(
        "--site",
        action="append",
        dest="sites",
        metavar="NAME",
        help="memory (default), items, input, query, counters or distance: a curve for each. "
        "Join them with +, or give all, to strike them together",
    )
    add("--trials", type=int, metavar="N", help="simulated chips (default 30; a limit for 99%% of chips needs 299)")
    add(
        "--persistent",
        type=_share,
        metavar="SHARE",
        help="of the errors that recur on every access (default 1; 0 is transient)",
    )
    add("--rising", type=_share, metavar="SHARE", help="of the errors that turn 0 into 1 (default 0.5)")
    add("--burst", type=int, metavar="N", help="neighbouring bits that fail together, a power of two (default 1)")
    add("--columns", type=int, metavar="W", help="whole columns fail, in a memory of W-bit words")
    add("--harden", action="store_true", help="add curves with counters and distances kept three times")
    add("--seed", type=int, metavar="N", help="seed of the chips (default 0)")

    add = parser.add_argument_group("the findings").add_argument
    add("--max-loss", type=float, metavar="POINTS", help="of accuracy that a chip may lose (default 1)")
    add("--target", type=_share, metavar="SHARE", help="an accuracy, such as 95%%, to find the smallest D for")
    add("--no-baseline", action="store_false", dest="baseline", help="leave out the 8-bit integer version")

    add_backend(parser, "model")
    add = parser.add_argument
    add("--replay", type=int, metavar="N", help="trials of each curve to check on the RTL (default 2)")
    add("--scheduler", metavar="ADDRESS", help="run the trials on this Dask scheduler's workers")
    add_layout(parser, numbers=True)


COMMANDS = (("sweep", "Find how accuracy falls with the error rate or the voltage, and what fails first.", _sweep),)
