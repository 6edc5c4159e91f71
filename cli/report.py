"""`hyperloom report`."""

import sys
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from hyperloom.boards.asic import asic_report
from hyperloom.boards.estimate import estimate
from hyperloom.boards.families import FAMILIES, RESOURCE_NAMES
from hyperloom.boards.operations import operation_of
from hyperloom.boards.report import Report, report
from hyperloom.cli.arguments.shared import as_flags, given
from hyperloom.cli.designs import configure, design_options, hertz, without_clock
from hyperloom.cli.printing import print_json
from hyperloom.hw import ClassifierConfig, Config
from hyperloom.model import InputError

Lines = dict[str, str]


def run(args: Namespace) -> bool:
    config = configure(args.design, without_clock(args.design, design_options(args)))
    facts, lines = (_asic if args.target == "asic" else _fpga)(config, args, hertz(args.clock))
    operation, mhz = operation_of(config), facts["clock_mhz"]
    rate = 1e6 * mhz / operation.cycles
    if args.json:
        speed = {"operation": operation.name, "cycles": operation.cycles, "latency_cycles": operation.latency}
        rates = ["operations_per_second", *["samples_per_second"] * isinstance(config, ClassifierConfig)]
        about = {"design": config.design, "target": args.target, "options": config.options}
        print_json(**about, **facts, **speed, **dict.fromkeys(rates, rate))
    else:
        at = f"at {mhz:.4g} MHz" if mhz == facts["fmax_mhz"] else f"if clocked at {mhz:g} MHz"
        lines["Latency"] = f"{operation.latency:,} cycles, or {operation.latency / mhz:,.3f} us {at}"
        lines["Throughput"] = f"one {operation.name} in {operation.cycles:,} cycles, or {rate:,.0f} a second {at}"
        design = config.arguments.replace("MODEL", args.design, 1)
        print("\n".join(f"{name + ':':<13}{text}" for name, text in ({"Design": design} | lines).items()))
    if lacks := facts.get("lacks"):
        verdict = "is unlikely to fit" if args.estimate else "does not fit"
        print(f"The design {verdict} the {facts['device']}: it needs {', '.join(lacks)}.", file=sys.stderr)
    if args.target == "asic" and (fmax := facts["fmax_mhz"]) and fmax < mhz:
        print(f"The logic cannot run at {mhz:g} MHz: give a --clock of at most {int(fmax)}.", file=sys.stderr)
    return True


def _fpga(config: Config, args: Namespace, clock: float) -> tuple[dict[str, Any], Lines]:
    if stray := given(args, "liberty", "activity"):
        raise InputError(f"{as_flags(list(stray))} applies only to --target asic")
    family = FAMILIES[args.target]
    if args.estimate:
        size = estimate(config, args.target)
        result, stage = Report(size, lacks=tuple(size.beyond(family.capacity))), "estimate"
    else:
        result = report(config, args.target)
        stage = "post-route" if result.fmax_mhz else "synthesis"
    used, has = asdict(result.resources), asdict(family.capacity)
    facts = {"stage": stage, "device": family.device, **used, "fits": not result.lacks, "lacks": result.lacks}
    lines = {"Target": f"{family.device} ({stage})"}
    for resource, name in RESOURCE_NAMES.items():
        if has[resource]:
            each = f", of {family.bram_kbits} kbit each" * (resource == "brams")
            lines[name[0].upper() + name[1:]] = f"{used[resource]:,} of {has[resource]:,}{each}"
    if result.fmax_mhz:
        lines["Fmax"] = f"{result.fmax_mhz:.4g} MHz"
    return facts | {"fmax_mhz": result.fmax_mhz, "clock_mhz": result.fmax_mhz or clock / 1e6}, lines


def _asic(config: Config, args: Namespace, clock: float) -> tuple[dict[str, Any], Lines]:
    if args.estimate:
        raise InputError("--estimate applies only to FPGA targets")
    if args.liberty is None:
        raise InputError("--target asic needs your standard cells: give --liberty FILE")
    result = asic_report(config, args.liberty, clock=clock, **given(args, "activity"))
    macros = [{**macro._asdict(), "count": count} for macro, count in result.macros.items()]
    shapes = ", ".join("{count} of {depth:,} x {width}".format(**macro) for macro in macros)
    lines = {
        "Target": f"{result.library} (pre-layout: no wires, clock tree or SRAM macros)",
        "Logic area": f"{result.logic_area:,.0f} in the library's unit",
        "Cells": f"{result.cells:,}, of which {result.ffs:,} are flip-flops",
        "Memory": f"{result.memory_bits:,} bits" + (f", in RAMs: {shapes}" if macros else ""),
    }
    if result.power_watts and result.joules_per_operation:
        conditions = f"at {result.clock_mhz:g} MHz, with an assumed {result.activity:g} toggles a cycle"
        lines["Fmax"] = f"{result.fmax_mhz:.4g} MHz"
        lines["Power"] = f"{1e3 * result.power_watts:,.3f} mW {conditions}"
        lines["Energy"] = f"{1e9 * result.joules_per_operation:,.3f} nJ for each {operation_of(config).name}"
    return {"stage": "pre-layout", **vars(result), "macros": macros, "memory_bits": result.memory_bits}, lines
