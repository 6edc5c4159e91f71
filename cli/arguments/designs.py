"""The grammar of `generate` and `verify`."""

from argparse import ArgumentParser
from pathlib import Path

from hyperloom.cli.arguments.shared import DESIGNS, add_design_options


def _generate(parser: ArgumentParser) -> None:
    parser.add_argument("design", metavar="DESIGN", help=DESIGNS)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument("--name", help="the module's name (default hyperloom_<design>)")
    parser.add_argument("--axi", action="store_true", help="add an AXI4-Lite wrapper and its C header, for an SoC")
    parser.add_argument("--asic", action="store_true", help="no initial values, RAMs as modules, and SDC for --clock")
    add_design_options(parser)


def _verify(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "design",
        nargs="?",
        metavar="DESIGN|DIR",
        help=f"{DESIGNS}, or a generated folder (default: every design)",
    )
    add("--asic", action="store_true", help="check the Verilog for ASICs, in which everything starts undefined")
    add("--random", action="store_true", help="draw each run's options from its seed; DESIGN may be classifier")
    add("--simulator", action="append", choices=["icarus", "verilator"], help="may be repeated (default icarus)")
    add("--junit", type=Path, metavar="FILE.xml", help="also write the results as JUnit XML")
    add("--runs", type=int, default=1, metavar="N", help="runs, each with the next seed (default 1)")
    add(
        "--bench-seed",
        type=int,
        metavar="N",
        help="seed of the first run's traffic and stalls (default: --seed)",
    )
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("build"),
        metavar="DIR",
        help="for waveforms (default: build)",
    )
    add_design_options(parser)


COMMANDS = (
    ("generate", "Write a design's Verilog, with a testbench and a page on its ports.", _generate),
    ("verify", "Check generated Verilog against the model, with cocotb on Icarus Verilog or Verilator.", _verify),
)
