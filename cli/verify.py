"""`hyperloom verify`."""

import shlex
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from hyperloom.cli.arguments.shared import as_flags, given
from hyperloom.cli.generate import configure, design_options, options_of
from hyperloom.cli.printing import print_json
from hyperloom.hw import DESIGNS, ClassifierConfig, Config
from hyperloom.model import InputError
from hyperloom.model.errors import require_range
from hyperloom.sim import Verdict, verify


def run(args: Namespace) -> bool:
    require_range("--runs", args.runs, 1, 1_000_000)
    first = (args.seed or 0) if args.bench_seed is None else args.bench_seed
    verdicts = []
    for target in _targets(args):
        for verdict in verify(target, seeds=range(first, first + args.runs), waves=args.output, asic=args.asic):
            verdicts.append(verdict)
            if not args.json:
                print(_report(verdict, target, args), flush=True)
    passed = not any(verdict.failure for verdict in verdicts)
    if args.json:
        print_json(passed=passed, runs=[asdict(verdict) for verdict in verdicts])
    return passed


def _targets(args: Namespace) -> list[Config | Path]:
    options = design_options(args)
    if args.design is None:
        return [configure(design, given(args, *options_of(design))) for design in DESIGNS]
    if args.design in DESIGNS or Path(args.design).is_file():
        return [configure(args.design, options)]
    if not Path(args.design).is_dir():
        raise InputError(f"{args.design!r} is not a folder, a model file or one of {', '.join(DESIGNS)}")
    if fixed := [name for name in options if name != "seed"] + ["asic"] * args.asic:
        raise InputError(f"a folder is checked as it was generated, so it takes no {as_flags(fixed)}")
    return [Path(args.design)]


def _report(verdict: Verdict, target: Config | Path, args: Namespace) -> str:
    run = f"{verdict.name}, " + ("Verilog testbench" if verdict.seed is None else f"seed {verdict.seed}")
    if not verdict.failure:
        return f"PASS {run}" + (f": {verdict.beats:,} beats in {verdict.cycles:,} cycles" if verdict.cycles else "")
    lines = [f"FAIL {run}: {verdict.failure}"]
    if verdict.waveform:
        design = target.arguments if isinstance(target, Config) else shlex.quote(str(target))
        if isinstance(target, ClassifierConfig):
            design = design.replace("MODEL", shlex.quote(str(args.design)), 1)
        lines += [
            f"  waveform: {verdict.waveform}",
            f"  again: hyperloom verify {design}{' --asic' * args.asic} --bench-seed {verdict.seed}",
        ]
    return "\n".join(lines)
