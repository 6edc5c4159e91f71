"""`hyperloom verify`."""

import shlex
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from hyperloom.cli.arguments.shared import as_flags, given
from hyperloom.cli.designs import configure, design_options, options_of
from hyperloom.cli.printing import print_json
from hyperloom.hw import DESIGNS, Config
from hyperloom.model import InputError
from hyperloom.model.errors import require_range
from hyperloom.sim import Verdict, verify
from hyperloom.sim.junit import to_junit
from hyperloom.sim.random_designs import RANDOM_DESIGNS, random_config
from hyperloom.tools.writing import require_writable, write_files


class Job(NamedTuple):
    design: Config | Path
    spelling: str  # on the command line
    seeds: range


def run(args: Namespace) -> bool:
    require_range("--runs", args.runs, 1, 1_000_000)
    if args.junit and args.junit.suffix != ".xml":
        raise InputError(f"--junit names a file that ends in .xml, not {args.junit}")
    if args.junit:
        require_writable(args.junit)
    first = (args.seed or 0) if args.bench_seed is None else args.bench_seed
    verdicts = []
    for design, spelling, seeds in (_random_jobs if args.random else _jobs)(args, range(first, first + args.runs)):
        for simulator in args.simulator or ["icarus"]:
            again = f"hyperloom verify {spelling}" + " --asic" * args.asic
            again += f" --simulator {simulator}" * (simulator != "icarus")
            for verdict in verify(design, seeds=seeds, waves=args.output, asic=args.asic, simulator=simulator):
                if verdict.failure:
                    waveform = f"\n  waveform: {verdict.waveform}" * bool(verdict.waveform)
                    seed = seeds[0] if verdict.seed is None else verdict.seed
                    verdict = replace(
                        verdict, failure=f"{verdict.failure}{waveform}\n  again: {again} --bench-seed {seed}"
                    )
                verdicts.append(verdict)
                if not args.json:
                    print(_line(verdict), flush=True)
    if args.junit:
        write_files(args.junit.parent, {args.junit.name: to_junit(verdicts)})
    passed = not any(verdict.failure for verdict in verdicts)
    if args.json:
        print_json(passed=passed, runs=[asdict(verdict) for verdict in verdicts])
    return passed


def _jobs(args: Namespace, seeds: range) -> list[Job]:
    options = design_options(args)
    if args.design is None:
        configs = [configure(design, given(args, *options_of(design))) for design in DESIGNS]
        return [Job(config, config.arguments, seeds) for config in configs]
    if args.design in DESIGNS or Path(args.design).is_file():
        config = configure(args.design, options)
        return [Job(config, config.arguments.replace("MODEL", shlex.quote(args.design), 1), seeds)]
    if not Path(args.design).is_dir():
        raise InputError(f"{args.design!r} is not a folder, a model file or one of {', '.join(DESIGNS)}")
    if fixed := [name for name in options if name != "seed"] + ["asic"] * args.asic:
        raise InputError(f"a folder is checked as it was generated, so it takes no {as_flags(fixed)}")
    return [Job(Path(args.design), shlex.quote(args.design), seeds)]


def _random_jobs(args: Namespace, seeds: range) -> Iterator[Job]:
    if fixed := [name for name in design_options(args) if name != "seed"]:
        raise InputError(f"--random draws every option, so it takes no {as_flags(fixed)}")
    for seed in seeds:
        design = args.design or RANDOM_DESIGNS[seed % len(RANDOM_DESIGNS)]
        yield Job(random_config(design, seed), f"{design} --random", range(seed, seed + 1))


def _line(verdict: Verdict) -> str:
    run = f"{verdict.name}, {verdict.run}" + " on Verilator" * (verdict.simulator == "verilator")
    if verdict.failure:
        return f"FAIL {run}: {verdict.failure}"
    return f"PASS {run}" + (f": {verdict.beats:,} beats in {verdict.cycles:,} cycles" if verdict.cycles else "")
