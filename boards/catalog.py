"""The boards that Hyperloom knows, and what their devices hold. To add one, add a line to `BOARDS`."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from importlib import import_module
from typing import NamedTuple

import amaranth_boards
from amaranth.build import Platform, Resource
from amaranth_boards.arty_a7 import ArtyA7_35Platform, ArtyA7_100Platform
from amaranth_boards.ecpix5 import ECPIX545Platform, ECPIX585Platform
from amaranth_boards.icebreaker import ICEBreakerPlatform
from amaranth_boards.tang_nano_9k import TangNano9kPlatform
from amaranth_boards.ulx3s import ULX3S_25F_Platform, ULX3S_85F_Platform

from hyperloom.boards.families import Resources
from hyperloom.model import InputError

BUFFER = 2048


class Device(NamedTuple):
    """`clocks` are tried in turn, in MHz, until one closes timing. `buffer` is the bytes in one block RAM."""

    family: str
    capacity: Resources
    clocks: tuple[float, ...]
    buffer: int = BUFFER


def _ice40(cells: int, brams: int, sprams: int, clocks: tuple[float, ...]) -> Device:
    return Device("ice40", Resources(luts=cells, ffs=cells, logic_cells=cells, brams=brams, sprams=sprams), clocks, 512)


def _ecp5(luts: int, brams: int, multipliers: int) -> Device:
    return Device("ecp5", Resources(luts=luts, ffs=luts, brams=brams, multipliers=multipliers), (120, 100, 80, 60, 50))


def _series7(luts: int, brams: int, multipliers: int) -> Device:
    return Device("xilinx", Resources(luts=luts, ffs=2 * luts, brams=brams, multipliers=multipliers), (100,))


_GOWIN_CLOCKS = (54, 40.5, 27)
# The first pattern that matches a platform's part. Multipliers are listed only where they are used.
DEVICES = {
    "iCE40UP5K": _ice40(5280, 30, 4, (24,)),
    "iCE40[HL][XP][48]K": _ice40(7680, 32, 0, (48, 36, 24)),
    "iCE40[HL][XP]1K": _ice40(1280, 16, 0, (24,)),
    "LFE5*-12F": _ecp5(12_144, 32, 28),
    "LFE5*-25F": _ecp5(24_288, 56, 28),
    "LFE5*-45F": _ecp5(43_848, 108, 72),
    "LFE5*-85F": _ecp5(83_640, 208, 156),
    "GW1N*-?V1[A-Z]*": Device("gowin", Resources(luts=1152, ffs=864, brams=4), _GOWIN_CLOCKS),
    "GW1N*-?V9*": Device("gowin", Resources(luts=8640, ffs=6480, brams=26), _GOWIN_CLOCKS),
    "GW2A*-?V18*": Device("gowin", Resources(luts=20_736, ffs=15_552, brams=46), _GOWIN_CLOCKS),
    "xc7a15t*": _series7(10_400, 50, 45),
    "xc7s25*": _series7(14_600, 90, 80),
    "xc7a35t*": _series7(20_800, 100, 90),
    "xc7s50*": _series7(32_600, 150, 120),
    "xc7a100t*": _series7(63_400, 270, 240),
}


@dataclass(frozen=True)
class Board:
    """`extras` are resources that the platform leaves out."""

    name: str
    platform_class: type[Platform]
    extras: Sequence[Resource] = ()

    def platform(self) -> Platform:
        """A fresh one, as each serves for one design."""
        platform = self.platform_class()
        platform.add_resources(self.extras)
        return platform

    @cached_property
    def part(self) -> str:
        platform = self.platform()
        return getattr(platform, "device", None) or platform.part

    @cached_property
    def device(self) -> Device | None:
        """None if nothing is known of it: the design then runs from the board's own clock, and is not sized."""
        return next((device for pattern, device in DEVICES.items() if fnmatchcase(self.part, pattern)), None)

    @cached_property
    def oscillator_mhz(self) -> float:
        return self.platform().default_clk_frequency / 1e6

    @property
    def is_built_here(self) -> bool:
        return self.device is not None and self.device.family != "xilinx"


BOARDS = {
    board.name: board
    for board in (
        Board("icebreaker", ICEBreakerPlatform, ICEBreakerPlatform.break_off_pmod),
        Board("ulx3s-25f", ULX3S_25F_Platform),
        Board("ulx3s-85f", ULX3S_85F_Platform),
        Board("ecpix5", ECPIX585Platform),
        Board("ecpix5-45f", ECPIX545Platform),
        Board("tang-nano-9k", TangNano9kPlatform),
        Board("arty-a7", ArtyA7_35Platform),
        Board("arty-a7-100", ArtyA7_100Platform),
    )
}


def find_board(board: str | type[Platform] | Board) -> Board:
    """By Hyperloom's name for it, by the name of its class in amaranth-boards, or from any platform class."""
    if isinstance(board, str):
        known = {_plain(name): each for name, each in BOARDS.items()}
        board = known.get(_plain(board)) or _platform_named(board)
    if not isinstance(board, Board):
        listed = next((each for each in BOARDS.values() if each.platform_class is board), Board("", board))
        board = replace(listed, name=listed.name or board.__name__)
    try:
        resources = board.platform().resources
    except (TypeError, ValueError) as error:
        raise InputError(f"Amaranth cannot set up {board.name}: {error}") from None
    if not any(name == "uart" for name, _ in resources):
        raise InputError(f"{board.name} has no `uart` resource, which the host link needs")
    return board


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _platform_named(name: str) -> type[Platform]:
    for module in pkgutil.iter_modules(amaranth_boards.__path__):
        found = getattr(import_module(f"amaranth_boards.{module.name}"), name, None)
        if isinstance(found, type) and issubclass(found, Platform):
            return found
    raise InputError(
        f"there is no board {name!r}; give one of {', '.join(BOARDS)}, or a class in amaranth-boards such as "
        "ICESugarPlatform"
    )
