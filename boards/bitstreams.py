"""The core or a trained model, on a board: built, programmed or emulated."""

import logging
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from amaranth.build import Platform
from amaranth.build.run import LocalBuildProducts

from hyperloom.boards.catalog import Board, find_board
from hyperloom.boards.emulator import Emulator
from hyperloom.boards.families import Resources
from hyperloom.boards.front_end import FrontEnd
from hyperloom.boards.plans import Order, Plan
from hyperloom.boards.toolchain import FLOWS, ROUTING_LOG, TOP, Routed, TooLarge, project, route
from hyperloom.boards.top import PinMap
from hyperloom.hw.uart import MIN_DIVISOR
from hyperloom.model import Classifier, HyperloomError, InputError
from hyperloom.sim.frames import DEFAULT_BAUD
from hyperloom.tools.programs import ToolError
from hyperloom.tools.writing import protecting, require_writable, write_files

log = logging.getLogger(__name__)

SEEDS = (1, 2, 3)
NEAR_MISS = 0.93  # of the clock: worth another placement
EMULATED_WIDTH = 64  # the widest that is chosen: more takes longer to compile, and the line is the limit
EMULATED_SECOND_BITS = 20


class TimingError(HyperloomError):
    """Nothing that fits closes timing. `plan` came nearest, with `fmax_mhz`."""

    def __init__(self, plan: Plan, fmax_mhz: float, routing_log: Path) -> None:
        super().__init__(
            f"the {plan.config.design} misses timing on the {plan.board.name}: {plan}, it reaches only "
            f"{fmax_mhz:.1f} MHz. No bitstream was written. Lower the clock or the width; {routing_log} has the paths"
        )
        self.plan, self.fmax_mhz = plan, fmax_mhz


@dataclass(frozen=True)
class Build:
    """The figures are post-route, for the whole top. They and `bitstream` are None for a vendor's project."""

    plan: Plan
    files: list[Path]
    bitstream: Path | None = None
    resources: Resources | None = None
    fmax_mhz: float | None = None

    def program(self) -> None:
        """Call the programmer that amaranth-boards has for this board. Its output goes to standard error."""
        board = self.plan.board
        if self.bitstream is None:
            raise InputError(f"there is no bitstream to program: the {board.name} needs its vendor's tools")
        sys.stdout.flush()
        standard_output = os.dup(1)
        os.dup2(2, 1)
        try:
            board.platform().toolchain_program(LocalBuildProducts(self.bitstream.parent), TOP)
        except FileNotFoundError as error:
            fix = f"install it, or program {self.bitstream} yourself"
            raise ToolError(f"the programmer `{error.filename}` was not found on PATH: {fix}") from None
        except subprocess.CalledProcessError as error:
            raise ToolError(f"{error.cmd[0]} failed with status {error.returncode}: is the board attached?") from None
        except NotImplementedError:
            raise ToolError(f"amaranth-boards has no programmer for {board.name}: program {self.bitstream}") from None
        finally:
            os.dup2(standard_output, 1)
            os.close(standard_output)


def build(
    design: str | Classifier,
    board: str | type[Platform] | Board,
    folder: str | Path,
    *,
    mhz: float | None = None,
    baud: int = DEFAULT_BAUD,
    front_end: FrontEnd | None = None,
    pins: PinMap | None = None,
    **options: Any,
) -> Build:
    """Build "core" or a model into `folder`, with the `options` of its configuration.

    Where they are not given, the width and the clock are the fastest that fit and close timing, and the memory's
    fault injector is built in if it can be. With a `front_end` the design stands alone, and `pins` places its ports.
    """
    order = Order(_model(design), find_board(board), options, mhz, baud, front_end, pins or {})
    folder = Path(folder)
    with protecting([front_end.source] if front_end else []):
        require_writable(folder / f"{TOP}.v")
    missed: list[tuple[Plan, Routed]] = []
    too_large = None
    for plans in order.tiers():
        if not order.board.is_built_here:
            return Build(plans[0], write_files(folder, project(plans[0])))
        while plans:
            plan = plans.pop(0)
            try:
                routed = _best_placement(plan)
            except TooLarge as needs:
                log.info("That needs %s.", needs)
                too_large = plan, str(needs)
                continue
            if routed.fmax_mhz >= plan.mhz:
                assert plan.board.device
                bitstream = folder / FLOWS[plan.board.device.family].bitstream
                return Build(plan, write_files(folder, routed.files), bitstream, routed.resources, routed.fmax_mhz)
            missed.append((plan, routed))
            slower = [
                replace(plan, wanted_mhz=mhz) for mhz in order.clocks if mhz < min(routed.fmax_mhz, plan.wanted_mhz)
            ]
            plans = sorted([*plans, *slower[:1]], key=lambda plan: -plan.speed)
    if not missed:
        assert too_large
        raise order.refusal(*too_large)
    plan, routed = max(missed, key=lambda each: each[1].fmax_mhz / each[0].mhz)
    raise TimingError(plan, routed.fmax_mhz, *write_files(folder, {"missed.tim": routed.files[ROUTING_LOG]}))


def emulate(
    design: str | Classifier,
    board: str | type[Platform] | Board,
    *,
    mhz: float | None = None,
    baud: int | None = None,
    front_end: FrontEnd | None = None,
    **options: Any,
) -> Emulator:
    """Simulate what `build` would try first, though no wider than 64 bits unless `width` says so.

    With a `baud` its logic is just that of the build. Without, a bit takes 4 cycles and a second 2^20.
    """
    order = Order(_model(design), find_board(board), options, mhz, baud or DEFAULT_BAUD, front_end, {}, EMULATED_WIDTH)
    shell = next(order.tiers())[0].shell
    return Emulator(shell if baud else replace(shell, divisor=MIN_DIVISOR, second_bits=EMULATED_SECOND_BITS))


def _model(design: str | Classifier) -> Classifier | None:
    if isinstance(design, Classifier):
        return design
    if design != "core":
        raise InputError(f"a board takes the core or a trained model, not {design!r}")
    return None


def _best_placement(plan: Plan) -> Routed:
    tried = []
    for seed in SEEDS:
        tried.append(routed := route(plan, seed))
        log.info("It reaches %.1f MHz.", routed.fmax_mhz)
        if not NEAR_MISS * plan.mhz <= routed.fmax_mhz < plan.mhz:
            break
    return max(tried, key=lambda each: each.fmax_mhz)
