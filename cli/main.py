"""The entry point. A command's module is imported only when it runs, which keeps `--help` quick."""

import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from hyperloom.cli.arguments import build_parser

BAD_INPUT, INTERRUPTED = 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    from hyperloom.model import HyperloomError

    logger, handler = logging.getLogger("hyperloom"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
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
    except KeyboardInterrupt:
        print("hyperloom: interrupted", file=sys.stderr)
        return INTERRUPTED
    finally:
        logger.removeHandler(handler)
    return 0 if passed else 1
