"""From a design's name and the options that were typed to its configuration."""

from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from hyperloom.cli.arguments.shared import as_flags, given
from hyperloom.files import load_model
from hyperloom.hw import DESIGNS, ClassifierConfig, Config
from hyperloom.hw.classifier.pipeline import DEFAULT_CLOCK
from hyperloom.model import InputError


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
