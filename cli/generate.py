"""`hyperloom generate`."""

from argparse import Namespace

from hyperloom.cli.designs import configure, design_options, hertz, without_clock
from hyperloom.cli.printing import print_json
from hyperloom.hw import ClassifierConfig
from hyperloom.hw.verilog import for_asic
from hyperloom.sim import generate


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
