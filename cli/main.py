"""The entry point. A command's module is imported only when it runs, which keeps `--help` quick."""

import io
import logging
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module

from hyperloom.cli.arguments import build_parser
from hyperloom.cli.arguments.shared import given

BAD_INPUT, INTERRUPTED = 2, 130
# The arguments that may name a file to read, besides the `sources` of a sweep.
INPUTS = ("table", "data", "test", "start", "model", "design", "front_end", "liberty", "voltage", "map")


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    try:
        return _run(args)
    except KeyboardInterrupt:
        print("hyperloom: interrupted", file=sys.stderr)
        return INTERRUPTED


def _run(args: Namespace) -> int:
    from hyperloom.model import HyperloomError
    from hyperloom.tools.writing import protecting

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal's encoding lacks
    logger, handler = logging.getLogger("hyperloom"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with protecting([*given(args, *INPUTS).values(), *getattr(args, "sources", ())]):
            passed = import_module(f"hyperloom.cli.{args.command}").run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough. Python would otherwise complain as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (HyperloomError, OSError) as error:
        print(f"hyperloom: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError as error:
        print(f"hyperloom: error: out of memory. {error}", file=sys.stderr)
        return BAD_INPUT
    finally:
        logger.removeHandler(handler)
    return 0 if passed else 1
