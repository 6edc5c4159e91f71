"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

DESIGNS = "bind, permute, bundle, similarity, item-memory, item-generator, fault-injector, core or a model file"

SWITCH = {"action": "store_true", "default": None}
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
    "queries": {"type": int, "metavar": "N", "help": "item-memory: queries side by side, up to 16 (default 1)"},
    "seed": {"type": int, "metavar": "N", "help": "seed of items and flips (default 0)"},
    "ber": {"type": float, "metavar": "RATE", "help": "bit-error rate, 0 to 0.5 (default 0)"},
    "faults": {**SWITCH, "help": "item-memory, core, a model: build in a fault injector for the stored rows"},
    "all_sites": {**SWITCH, "help": "the same, and injectors for items, queries, counters and distances"},
    "harden": {**SWITCH, "help": "item-memory, core, a model: keep counters and distances three times, and vote"},
    "lanes": {
        "type": int,
        "metavar": "N",
        "help": "bits that an active injector handles a cycle (default 8)",
    },
    "spram": {**SWITCH, "help": "keep the core's rows, or a model's table or weights, in an iCE40 UltraPlus's SPRAM"},
    "top_k": {
        "type": int,
        "metavar": "K",
        "help": "item-memory, core: matches that a search can rank (default 4)",
    },
    "counter_bits": {"type": int, "metavar": "N", "help": "bundle, core: bits in a counter (default 8)"},
    "inputs": {"type": int, "metavar": "N", "help": "bundle: vectors in each bundle (default: end on tuser)"},
    "vectors": {"type": int, "metavar": "N", "help": "bundle: inputs side by side, a power of two to 16 (default 1)"},
    "ties": {"choices": ["parity", "zero", "one"], "help": "bundle: what a tie becomes (default parity)"},
    "ternary": {**SWITCH, "help": "bundle: also give the plane that is 0 at ties"},
    "shift": {"type": int, "metavar": "N", "help": "permute: bits to rotate by, of either sign (default 1)"},
    "max_length": {"type": int, "metavar": "N", "help": "a text model: bytes that its hardware takes (default 2048)"},
    "batch": {"type": int, "metavar": "N", "help": "a projection or learned model: samples side by side (default 1)"},
    "learn_on_chip": {**SWITCH, "help": "a model: let labelled samples update or add a class in the hardware"},
    "blank": {**SWITCH, "help": "a model: leave its memories undefined until they are loaded, as in an ASIC"},
}
LAYOUT = ("encoding", "delimiter", "sheet", "header")
DATA = "a CSV, TSV or xlsx table, a folder with a text file for each class, or an .npz"


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """Those of the named options, or of all design options, that the user typed."""
    return {name: value for name in names or OPTIONS if (value := getattr(args, name, None)) is not None}


def as_flags(names: list[str]) -> str:
    return ", ".join(f"--{name.replace('_', '-')}" for name in names)


def add_options(parser: ArgumentParser, *names: str, **helps: str) -> None:
    for name in names:
        settings: dict[str, Any] = OPTIONS[name] | ({"help": helps[name]} if name in helps else {})
        parser.add_argument(as_flags([name]), **settings)


def _backend(text: str) -> str:
    if text not in ("model", "rtl") and not text.startswith("serial:"):
        raise ArgumentTypeError(f"{text!r} is not model, rtl or serial:PORT")
    return text


def add_backend(parser: ArgumentParser, default: str) -> None:
    meaning = "NumPy, a simulation of the generated hardware, or a board (default %(default)s)"
    parser.add_argument("--backend", type=_backend, default=default, metavar="model|rtl|serial:PORT", help=meaning)


def add_layout(parser: ArgumentParser, *, numbers: bool = False) -> None:
    add = parser.add_argument_group("reading a table").add_argument
    if numbers:
        add("--label", metavar="COLUMN", help="the column of labels (default: the last, or as in training)")
        add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or , (default: worked out)")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default UTF-8)")
    add("--delimiter", metavar="CHAR", help="one character, or tab (default: whichever fits)")
    add("--sheet", metavar="NAME", help="needed if a workbook has several tables")
    add("--header", type=int, metavar="N", help="the header's line, or 0 for none (default: worked out)")


def _rate(text: str) -> float:
    scale = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}.get(text[-1:])
    try:
        return float(text[:-1]) * scale if scale else float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a rate, such as 2000, 500k or 1.5M") from None


def add_design_options(parser: ArgumentParser) -> None:
    add_options(parser, *OPTIONS, ber="item-memory, fault-injector: bit-error rate after reset (default 0)")
    parser.add_argument("--rate", type=_rate, help="a model: samples a second, such as 500k; it sets the width")
    parser.add_argument("--clock", type=float, metavar="MHZ", help="a model: the clock for rates (default 100)")
