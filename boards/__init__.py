"""Real targets: board tops, bitstreams, and FPGA and ASIC reports."""

from hyperloom.boards.bitstreams import Build, TimingError, build, emulate
from hyperloom.boards.catalog import BOARDS, Board
from hyperloom.boards.emulator import Emulator
from hyperloom.boards.front_end import FrontEnd

__all__ = ["BOARDS", "Board", "Build", "Emulator", "FrontEnd", "TimingError", "build", "emulate"]
