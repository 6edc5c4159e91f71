"""The grammar of `report`."""

from argparse import ArgumentParser
from pathlib import Path

from hyperloom.cli.arguments.shared import DESIGNS, add_design_options


def _report(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("design", metavar="DESIGN", help=DESIGNS)
    add(
        "--target",
        choices=["ecp5", "ice40", "xilinx", "gowin", "asic"],
        default="ecp5",
        help="ecp5 and ice40 are placed and routed, the others only synthesised (default %(default)s)",
    )
    add("--estimate", action="store_true", help="an FPGA: estimate the size at once, without synthesis")
    add("--liberty", type=Path, metavar="FILE", help="asic: the standard cells")
    add("--activity", type=float, metavar="RATE", help="asic: each net's toggles a cycle, for power (default 0.2)")
    add_design_options(parser)


COMMANDS = (("report", "Give a design's size, speed and latency on an FPGA or in standard cells.", _report),)
