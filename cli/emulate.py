"""`hyperloom emulate`."""

import signal
import sys
from argparse import Namespace
from contextlib import suppress

from hyperloom.boards.bitstreams import emulate
from hyperloom.cli.build import board_arguments
from hyperloom.cli.printing import print_json


def run(args: Namespace) -> bool:
    with emulate(**board_arguments(args)) as board, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGUSR1, lambda *_: board.reset())
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        shell = board.shell
        print(
            f"Emulating {shell.identity}, with {shell.divisor} cycles to a bit. "
            f"Give other commands --backend {board.backend}. Ctrl-C stops it.",
            file=sys.stderr,
        )
        if args.json:
            print_json(port=board.port, backend=board.backend, options=shell.identity.config.options)
        else:
            print(board.backend)
        sys.stdout.flush()
        board.wait()
    return True
