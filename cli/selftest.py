"""`hyperloom selftest`."""

from argparse import Namespace

from hyperloom.cli.arguments.shared import given
from hyperloom.cli.printing import print_json, progress
from hyperloom.sim import selftest


def run(args: Namespace) -> bool:
    result = selftest(args.backend, progress=progress, **given(args, "seed"))
    if args.json:
        config = result.identity.config
        about = {"design": config.design, "dim": config.dim, "options": config.options}
        print_json(passed=result.passed, **about, checks=result.checks, resends=result.resends)
        return result.passed
    print(f"The board holds {result.identity}.")
    for name, passed in result.checks.items():
        print(f"{'ok' if passed else 'FAILED':8}{name}")
    if result.resends:
        print(f"{result.resends:,} frames had to be sent again.")
    return result.passed
