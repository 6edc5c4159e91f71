"""`hyperloom demo`."""

from argparse import Namespace

from hyperloom.cli.arguments.shared import given
from hyperloom.cli.printing import print_json, progress
from hyperloom.hw import CoreConfig
from hyperloom.sim import RtlBackend, generate, open_backend
from hyperloom.sim.demo import run_demo
from hyperloom.sim.plots import write_plots


def run(args: Namespace) -> bool:
    config = CoreConfig(faults=True, **given(args, "dim", "width", "items", "seed"))
    with open_backend(args.backend, config) as backend:
        demo = run_demo(backend, progress)
    cycles = backend.cycles if isinstance(backend, RtlBackend) and args.backend == "rtl" else None
    source = {"rtl": "simulated RTL", "model": "the model"}.get(args.backend, "a board")
    files = [generate(config, args.output)[0], *write_plots(demo, source, args.output)]

    if args.json:
        checks, recall = ([each._asdict() for each in group] for group in (demo.checks, demo.recall))
        about = {"backend": args.backend, "dim": demo.dim, "cycles": cycles}
        print_json(passed=demo.passed, **about, checks=checks, recall=recall, files=files)
        return demo.passed
    print(f"D = {demo.dim:,} on {source}" + (f", {cycles:,} clock cycles" if cycles else ""))
    print(f"\n{'':50}{'measured':>14}{'expected':>14}")
    for what, measured, expected, passed in demo.checks:
        print(f"{what:50}{_shown(measured):>14}{_shown(expected):>14}  {'ok' if passed else 'FAILED'}")
    print("\nWrote", ", ".join(map(str, files)))
    return demo.passed


def _shown(value: float | str) -> str:
    return f"{value:z.4f}" if isinstance(value, float) else str(value)
