"""The grammar of `train` and `predict`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from hyperloom.cli.arguments.shared import DATA, SWITCH, add_backend, add_layout, add_options, as_flags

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
    "one_pass": {**SWITCH, "help": "only bundle each class's samples: quick, but less accurate"},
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
    add_layout(parser, numbers=True)


def _predict(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file from `hyperloom train`")
    parser.add_argument("data", type=Path, metavar="DATA", help=f"{DATA}; for a text model, also a file of lines")
    add_backend(parser, "model")
    add_options(parser, "width", "max_length", width="rtl: bits of the encoder's work in a cycle (default 64)")
    add_layout(parser, numbers=True)


COMMANDS = (
    ("train", "Train a binary classifier on labelled data, and score it.", _train),
    ("predict", "Classify samples with a trained model.", _predict),
)
