"""`hyperloom generate`."""

from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from hyperloom.cli.arguments.shared import as_flags, given
from hyperloom.cli.printing import print_json
from hyperloom.files import load_model
from hyperloom.hw import DESIGNS, ClassifierConfig, Config
from hyperloom.hw.classifier.pipeline import DEFAULT_CLOCK
from hyperloom.hw.verilog import for_asic
from hyperloom.model import InputError
from hyperloom.sim import generate


def design_options(args: Namespace) -> dict[str, Any]:
    return given(args) | given(args, "rate", "clock")


def options_of(design: str) -> list[str]:
    if design in DESIGNS:
        return [field.name for field in fields(DESIGNS[design])]
    if not (design.endswith(".npz") or Path(design).is_file()):
        raise InputError(f"there is no design {design!r}; give a model file or one of {', '.join(DESIGNS)}")
    return [field.name for field in fields(ClassifierConfig) if field.name not in ("model", "dim")] + ["rate", "clock"]


def configure(design: str, options: dict[str, Any]) -> Config:
    """Refuses an option that the design lacks, except the seed: a design with nothing random needs none."""
    known = options_of(design)
    if unknown := [name for name in options if name not in [*known, "seed"]]:
        raise InputError(f"{design} has no option {as_flags(unknown)}; it takes {as_flags(known)}")
    options = {name: value for name, value in options.items() if name in known}
    if design in DESIGNS:
        return DESIGNS[design](**options)
    clock = hertz(options.pop("clock", None))
    if "rate" not in options:
        return ClassifierConfig(model=load_model(design), **options)
    if "width" in options:
        raise InputError("--rate sets the width, so give only one of --rate and --width")
    return ClassifierConfig.for_rate(load_model(design), clock=clock, **options)


def without_clock(design: str, options: dict[str, Any]) -> dict[str, Any]:
    """For a command that has its own use for `--clock`, which configures only a model."""
    return {name: value for name, value in options.items() if name != "clock" or design not in DESIGNS}


def hertz(megahertz: float | None) -> float:
    if megahertz is not None and not 0 < megahertz <= 10_000:
        raise InputError(f"--clock is in MHz, and must be above 0 and at most 10,000, not {megahertz:g}")
    return DEFAULT_CLOCK if megahertz is None else 1e6 * megahertz


def run(args: Namespace) -> bool:
    options, clock = design_options(args), hertz(args.clock)
    config = configure(args.design, without_clock(args.design, options) if args.asic else options)
    config = for_asic(config) if args.asic else config
    files = generate(config, args.output, name=args.name, asic=args.asic, axi=args.axi, clock=clock)
    speed = (
        {"samples_per_second": config.rate(clock), "clock_mhz": clock / 1e6}
        if isinstance(config, ClassifierConfig)
        else {}
    )
    if args.json:
        about = {"design": config.design, "top": files[0].stem, "options": config.options, "cycles": config.cycles}
        print_json(**about, **speed, files=files)
        return True
    verilog, testbench, page, *_ = files
    print(f"Verilog:    {verilog}\nTestbench:  {testbench}\nPorts:      {page}")
    stem = verilog.with_suffix("")
    if args.axi:
        print(f"Wrapper:    {stem}_axi.v\nC header:   {stem}_axi.h\nFuseSoC:    {stem}.core")
    if args.asic:
        print(f"SDC:        {stem}.sdc, for {clock / 1e6:g} MHz")
    if isinstance(config, ClassifierConfig):
        layout, inputs = config.layout, verilog.with_suffix(".inputs.json")
        is_raw = layout.scaling or layout.encoder in ("ngram", "precoded")
        print(f"Labels:     {inputs}" if is_raw else f"Quantiser:  {inputs}, which you must apply to the features")
        print(
            f"Speed:      {layout.cycles():,} cycles a sample at width {config.width}, "
            f"so {config.rate(clock):,.0f} samples a second at {clock / 1e6:g} MHz"
        )
    return True
