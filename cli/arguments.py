"""The command line's grammar. Options that are not given stay None, so that defaults live with their designs."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from importlib.metadata import version
from pathlib import Path
from typing import Any

DESIGNS = "bind, permute, bundle, similarity, item-memory, item-generator, fault-injector, core or a model file"

_SWITCH = {"action": "store_true", "default": None}
OPTIONS: dict[str, dict[str, Any]] = {
    "dim": {"type": int, "metavar": "D", "help": "bits in a vector, 8 to 1048576 (default 10000)"},
    "width": {
        "type": int,
        "metavar": "W",
        "help": "bits in a beat, or of a model's work in a cycle: a power of two from 8 to 2048 (default 256)",
    },
    "items": {"type": int, "metavar": "N", "help": "rows of item memory (default 64), or of classes"},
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
    "max_length": {"type": int, "metavar": "N", "help": "a text model: bytes that its hardware takes (default 2048)"},
    "learn_on_chip": {**_SWITCH, "help": "a model: let labelled samples update or add a class in the hardware"},
    "blank": {**_SWITCH, "help": "a model: leave its memories undefined until they are loaded, as in an ASIC"},
}
TRAINING: dict[str, dict[str, Any]] = {
    "encoder": {"choices": ["record", "projection", "learned", "ngram", "signal"], "help": "default: to suit the data"},
    "dim": {"type": int, "metavar": "D", "help": "bits in a vector, 8 to 131072 (default: to suit the encoder)"},
    "bits": {
        "type": int,
        "metavar": "N",
        "help": "bits that a feature is quantised to, 1 to 8 (default: to suit the data)",
    },
    "n": {"type": int, "metavar": "N", "help": "ngram, signal: symbols or time steps in an n-gram (default 3)"},
    "window": {
        "type": int,
        "metavar": "N",
        "help": "signal: cut a log with a row for each time step into windows of N rows",
    },
    "hop": {"type": int, "metavar": "M", "help": "signal: start a window every M rows (default: the window)"},
    "sparsity": {
        "type": float,
        "metavar": "SHARE",
        "help": "projection: make only this share of the bits 1, such as 0.05",
    },
    "ties": {
        "choices": ["parity", "zero", "one"],
        "help": "record, ngram, signal: what a tie becomes (default parity)",
    },
    "one_pass": {**_SWITCH, "help": "only bundle each class's samples: quick, but less accurate"},
    "epochs": {"type": int, "metavar": "N", "help": "passes over the data (default: to suit its size)"},
    "ber": {
        "type": float,
        "metavar": "RATE",
        "help": "train for this share of the class bits being flipped (default 0)",
    },
    "unknown": {
        "type": float,
        "metavar": "SHARE",
        "help": "answer unknown beyond the distance that this share of known samples passes",
    },
    "holdout": {
        "type": float,
        "metavar": "SHARE",
        "help": "of the samples to score on if there is no test set (default 0.2)",
    },
    "seed": {"type": int, "metavar": "N", "help": "seed of items, the split and training (default 0)"},
}
LAYOUT = ("encoding", "delimiter", "sheet", "header")
DATA = "a CSV, TSV or xlsx table, a folder with a text file for each class, or an .npz"


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """Those of the named options, or of all design options, that the user typed."""
    return {name: value for name in names or OPTIONS if (value := getattr(args, name, None)) is not None}


def as_flags(names: list[str]) -> str:
    return ", ".join(f"--{name.replace('_', '-')}" for name in names)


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
        ("train", "Train a binary classifier on labelled data, and score it.", _train),
        ("predict", "Classify samples with a trained model.", _predict),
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
        parser.add_argument(as_flags([name]), **settings)


def _add_backend(parser: ArgumentParser, default: str) -> None:
    meaning = "model is NumPy, and rtl a simulation of the generated hardware (default %(default)s)"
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
    _add_layout(parser)


def _add_layout(parser: ArgumentParser, *, numbers: bool = False) -> None:
    add = parser.add_argument_group("reading a table").add_argument
    if numbers:
        add("--label", metavar="COLUMN", help="the column of labels (default: the last, or as in training)")
        add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or , (default: worked out)")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default UTF-8)")
    add("--delimiter", metavar="CHAR", help="one character, or tab (default: whichever fits)")
    add("--sheet", metavar="NAME", help="needed if a workbook has several tables")
    add("--header", type=int, metavar="N", help="the header's line, or 0 for none (default: worked out)")


def _train(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=DATA)
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the .npz file to write")
    add("--test", type=Path, metavar="DATA", help="data to score on (default: DATA's test part, or held out)")
    add("--group", metavar="COLUMN", help="hold out whole groups, such as people or recordings")
    add("--ignore", action="append", metavar="COLUMN", help="leave this column out")
    add("--keep", action="append", metavar="COLUMN", help="use this column, though it looks like row numbers or times")
    add("--from", type=Path, dest="start", metavar="MODEL", help="update this model's classes, as --learn-on-chip does")
    group = parser.add_argument_group("the model")
    for name, settings in TRAINING.items():
        group.add_argument(as_flags([name]), **settings)
    _add_layout(parser, numbers=True)


def _predict(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file from `hyperloom train`")
    parser.add_argument("data", type=Path, metavar="DATA", help=f"{DATA}; for a text model, also a file of lines")
    _add_backend(parser, "model")
    _add_options(parser, "width", "max_length", width="rtl: bits of the encoder's work in a cycle (default 64)")
    _add_layout(parser, numbers=True)


def _rate(text: str) -> float:
    scale = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}.get(text[-1:])
    try:
        return float(text[:-1]) * scale if scale else float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a rate, such as 2000, 500k or 1.5M") from None


def _add_design_options(parser: ArgumentParser) -> None:
    _add_options(parser, *OPTIONS, ber="item-memory, fault-injector: bit-error rate after reset (default 0)")
    parser.add_argument("--rate", type=_rate, help="a model: samples a second, such as 500k; it sets the width")
    parser.add_argument("--clock", type=float, metavar="MHZ", help="a model: the clock for rates (default 100)")


def _generate(parser: ArgumentParser) -> None:
    parser.add_argument("design", metavar="DESIGN", help=DESIGNS)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument("--name", help="the module's name (default hyperloom_<design>)")
    _add_design_options(parser)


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
    _add_design_options(parser)
