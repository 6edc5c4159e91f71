"""Choosing what to build: the configurations that should fit a board, fastest first."""

import logging
import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from hyperloom.boards.catalog import BOARDS, BUFFER, Board
from hyperloom.boards.estimate import estimate
from hyperloom.boards.families import RESOURCE_NAMES, Resources
from hyperloom.boards.front_end import FrontEnd
from hyperloom.boards.pll import PLLS, Dividers
from hyperloom.boards.shell import Shell
from hyperloom.boards.top import PinMap, Top
from hyperloom.hw import ClassifierConfig, Config, CoreConfig
from hyperloom.hw.config import MAX_WIDTH
from hyperloom.hw.link import Link
from hyperloom.hw.uart import MIN_DIVISOR
from hyperloom.model import Classifier, InputError
from hyperloom.model.errors import require_range
from hyperloom.model.vectors import MIN_DIM
from hyperloom.sim.frames import DEFAULT_BAUD
from hyperloom.sim.identity import Identity
from hyperloom.sim.stand_ins import ModelShape, stand_in

log = logging.getLogger(__name__)

WIDTHS = [1 << bits for bits in range(3, MAX_WIDTH.bit_length())]
LOGIC = ("luts", "ffs", "logic_cells")
ROUTABLE = {"ice40": 1.0, "ecp5": 0.7, "gowin": 0.5, "xilinx": 0.7}  # the share of the logic that is worth trying
DOUBT = 1.15  # an estimate of logic may be too high by this much
SMALL_DEVICE = 10_000  # LUTs, below which the injector gets the fewest lanes
FEWER_COUNTER_BITS = 6  # bundles of up to 63 vectors
CELLS_A_MULTIPLIER = 60  # on a device whose multipliers are not used
CLASSIFIER_MHZ = 80  # the first clock to try: a classifier seldom closes timing at more
CLOCK_ERROR, BAUD_ERROR = 0.05, 0.02


@dataclass(frozen=True)
class Plan:
    """One design for one board, at the PLL's nearest to `wanted_mhz`."""

    config: Config
    board: Board
    wanted_mhz: float
    baud: int = DEFAULT_BAUD
    front_end: FrontEnd | None = None
    pins: PinMap = field(default_factory=dict)

    @cached_property
    def dividers(self) -> Dividers | None:
        """None if the design runs straight from the board's oscillator."""
        device, reference = self.board.device, self.board.oscillator_mhz
        found = PLLS[device.family].nearest(reference, self.wanted_mhz) if device else None
        if found and abs(found.mhz / self.wanted_mhz - 1) <= CLOCK_ERROR:
            return found
        if not math.isclose(self.wanted_mhz, reference):
            nearest = found.mhz if found else reference
            raise InputError(f"{self.board.name} cannot make {self.wanted_mhz:g} MHz: the nearest is {nearest:g}")
        return None

    @property
    def mhz(self) -> float:
        return self.dividers.mhz if self.dividers else self.board.oscillator_mhz

    @cached_property
    def identity(self) -> Identity:
        return Identity.of(
            self.config, self.board.device.buffer if self.board.device else BUFFER, self.front_end is not None
        )

    @property
    def shell(self) -> Shell:
        divisor = max(round(1e6 * self.mhz / self.baud), MIN_DIVISOR)
        if abs(1e6 * self.mhz / divisor / self.baud - 1) > BAUD_ERROR:
            raise InputError(
                f"a clock of {self.mhz:g} MHz cannot make {self.baud:,} baud: the nearest is "
                f"{round(1e6 * self.mhz / divisor):,}, and 115,200 suits most clocks"
            )
        return Shell(self.identity, divisor, round(math.log2(1e6 * self.mhz)), self.front_end)

    @property
    def top(self) -> Top:
        pll = (PLLS[self.board.device.family], self.dividers) if self.board.device and self.dividers else None
        return Top(self.shell, pll, self.pins)

    @property
    def speed(self) -> float:
        """Samples a second, or for the core, vectors."""
        config = self.config
        return 1e6 * self.mhz / (config.layout.cycles() if isinstance(config, ClassifierConfig) else config.beats)

    def __str__(self) -> str:
        options = self.config.options
        extras = [name for name, option in (("injector", "faults"), ("SPRAM", "spram")) if options[option]]
        if isinstance(self.config, CoreConfig) and self.config.counter_bits != CoreConfig.counter_bits:
            extras.append(f"{self.config.counter_bits}-bit counters")
        return f"width {self.config.width}{''.join(f', {extra}' for extra in extras)}, at {self.mhz:g} MHz"


@dataclass(frozen=True)
class Order:
    """What a user asks for. `model` is None for the core. Whatever is not in `options` may be chosen."""

    model: Classifier | None
    board: Board
    options: Mapping[str, Any]
    mhz: float | None = None
    baud: int = DEFAULT_BAUD
    front_end: FrontEnd | None = None
    pins: PinMap = field(default_factory=dict)
    widest: int = MAX_WIDTH

    def __post_init__(self) -> None:
        require_range("baud", self.baud, 9600, 50_000_000)
        if self.mhz is not None and not 1 <= self.mhz <= 1000:
            raise InputError(f"the clock is in MHz, and must be from 1 to 1,000, not {self.mhz:g}")
        if self.options.get("spram") and not (self.board.device and self.board.device.capacity.sprams):
            raise InputError(f"{self.board.name} has no SPRAM")
        if self.front_end:
            self._check_standalone(self.front_end)

    def _check_standalone(self, front_end: FrontEnd) -> None:
        if self.model is None:
            raise InputError("only a trained model can stand alone: the core needs a host to send it programs")
        for name in ("blank", "spram", "faults", "all_sites"):
            if self.options.get(name):
                raise InputError(f"a stand-alone design cannot have {name}, which needs a host")
        layout = ClassifierConfig(model=self.model, width=WIDTHS[0]).layout
        if (bits := front_end.bits("m_axis_tdata")) != layout.value_bits:
            raise InputError(f"the model takes values of {layout.value_bits} bits, and the front end gives {bits}")
        if layout.is_text and not front_end.bits("m_axis_tlast"):
            raise InputError("a front end for text needs an output m_axis_tlast, to end each text")
        if not (layout.scaling or layout.encoder in ("ngram", "precoded")):
            log.warning("The model was not trained on whole numbers, so its front end must give quantised codes.")

    @property
    def clocks(self) -> tuple[float, ...]:
        """To try in turn. A front end counts on its clock, so it gets only the first."""
        if self.mhz or not self.board.device:
            return (self.mhz or self.board.oscillator_mhz,)
        clocks = self.board.device.clocks
        if self.model and self.board.is_built_here:
            clocks = tuple(mhz for mhz in clocks if mhz <= CLASSIFIER_MHZ)
        return clocks[:1] if self.front_end else clocks

    def tiers(self) -> Iterator[list[Plan]]:
        """Lists of plans, each fastest first: those with a fault injector, unless that is settled, then the rest.

        Refuses a design that cannot fit.
        """
        is_open = not (self.front_end or "faults" in self.options or self.options.get("all_sites"))
        sized: list[tuple[Plan, Resources]] = []
        for choice in [{"faults": True}, {"faults": False}] if is_open else [{}]:
            sized += (tier := list(self._sized(choice)))
            if roomy := [plan for plan, size in tier if self._load(size) <= 1]:
                yield _fastest_first(roomy)
        tight = [(plan, size) for plan, size in sized if self._load(size) > 1 and not self._lacks(size)]
        if tight:
            yield [min(tight, key=lambda each: self._load(each[1]))[0]]
        elif all(self._lacks(size) for _, size in sized):
            plan, size = min(sized, key=lambda each: self._load(each[1]))
            raise self.refusal(plan, f"about {', '.join(self._lacks(size))}")

    def refusal(self, plan: Plan, needs: str) -> InputError:
        fits = "; or ".join(self._alternatives(plan.config))
        return InputError(
            f"the {plan.config.design} does not fit the {self.board.name}: at width {plan.config.width} it needs "
            f"{needs}. " + (f"What would fit: {fits}" if fits else "It needs a larger device")
        )

    def _sized(self, choice: Mapping[str, Any]) -> Iterator[tuple[Plan, Resources]]:
        """Ever wider plans, until they are too large and still growing."""
        device = self.board.device
        if "width" in self.options or not device:
            widths = [self.options.get("width", min(Config.width, self.widest))]
        else:
            narrowest = max(WIDTHS[0], self.options.get("lanes", 0))
            widths = [width for width in WIDTHS if narrowest <= width <= max(self.widest, narrowest)] or WIDTHS[-1:]
        before = math.inf
        for width in widths:
            plan, size = self._smallest({**choice, "width": width})
            yield plan, size
            if (load := self._load(size)) > max(before, 1):
                return
            before = load

    def _smallest(self, choice: Mapping[str, Any]) -> tuple[Plan, Resources]:
        """While block RAM is short, use SPRAM, then give the core narrower counters."""
        device = self.board.device
        options = {**choice, **self.options}
        if device and device.capacity.luts < SMALL_DEVICE and (options.get("faults") or options.get("all_sites")):
            options.setdefault("lanes", 2)
        size = self._size(plan := self._plan(options))
        savings: dict[str, Any] = {"spram": True} if device and device.capacity.sprams and not self.front_end else {}
        savings |= {} if self.model else {"counter_bits": FEWER_COUNTER_BITS}
        for name, value in savings.items():
            if device and size.brams > device.capacity.brams and name not in options:
                options[name] = value
                size = self._size(plan := self._plan(options))
        return plan, size

    def _plan(self, options: Mapping[str, Any]) -> Plan:
        config = ClassifierConfig(model=self.model, **options) if self.model else CoreConfig(**options)
        return Plan(config, self.board, self.clocks[0], self.baud, self.front_end, self.pins)

    def _size(self, plan: Plan) -> Resources:
        if not (device := self.board.device):
            return Resources()
        # The contents of its memories do not change a classifier's size, and are slow to elaborate.
        config = replace(plan.config, blank=True) if isinstance(plan.config, ClassifierConfig) else plan.config
        parts = [asdict(estimate(part, device.family)) for part in (config, Link(plan.identity.link))]
        size = {name: sum(part[name] for part in parts) for name in RESOURCE_NAMES}
        if not device.capacity.multipliers:
            soft = CELLS_A_MULTIPLIER * size.pop("multipliers")
            size |= {name: size[name] + soft for name in ("luts", "logic_cells") if size[name]}
        return Resources(**size)

    def _load(self, size: Resources) -> float:
        """Of the scarcest resource, where 1 is as much as is likely to route."""
        if not (device := self.board.device):
            return 0
        limits = asdict(_scaled(device.capacity, ROUTABLE[device.family]))
        return max(used / max(limits[name], 0.5) for name, used in asdict(size).items())

    def _lacks(self, size: Resources) -> list[str]:
        device = self.board.device
        return size.beyond(device.capacity) if device and size.beyond(_scaled(device.capacity, DOUBT)) else []

    def _alternatives(self, failed: Config) -> Iterator[str]:
        """Changes of one thing each that leave room to spare."""
        options = {"faults": False, **self.options}
        at_width = {**options, "width": failed.width}

        def fits(**changes: Any) -> bool:
            order = replace(self, **{"options": at_width, "mhz": None, **changes})
            try:
                return order._load(order._smallest({})[1]) <= 1
            except InputError:
                return False

        if "width" in options:
            others = {name: value for name, value in options.items() if name != "width"}
            narrower = replace(self, options=others, widest=failed.width // 2)._sized({})
            if widths := [plan.config.width for plan, size in narrower if self._load(size) <= 1]:
                yield f"width {widths[-1]}"
                return
        at_width["width"] = min(failed.width, 16)
        also = f" at width {at_width['width']}" * (options.get("width", 0) > at_width["width"])
        dims = [1 << bits for bits in reversed(range(MIN_DIM.bit_length() - 1, (failed.dim - 1).bit_length()))]
        if isinstance(failed, ClassifierConfig):
            shape, count = ModelShape.of(failed.layout), len(failed.model.labels)
            if dim := _largest(dims, lambda dim: fits(model=stand_in(shape._replace(dim=dim), count))):
                yield f"a model trained with dim {dim:,}{also}"
        elif dim := _largest(dims, lambda dim: fits(options=at_width | {"dim": dim})):
            yield f"dim {dim:,}{also}"
        if isinstance(failed, CoreConfig):
            counts = [1 << bits for bits in reversed(range((failed.items - 1).bit_length()))]
            if items := _largest(counts, lambda items: fits(options=at_width | {"items": items})):
                yield f"{items:,} items{also}"
        larger = (BOARDS[name] for name in ("ulx3s-25f", "ulx3s-85f") if name != self.board.name)
        if board := next((board for board in larger if fits(board=board)), None):
            yield f"the {board.name}{also}"


def _fastest_first(plans: list[Plan]) -> list[Plan]:
    """A wider plan that is no faster is left out."""
    by_speed = {plan.speed: plan for plan in reversed(plans)}
    return [by_speed[speed] for speed in sorted(by_speed, reverse=True)]


def _largest(falling: list[int], fits: Callable[[int], bool]) -> int | None:
    place = bisect_left(falling, True, key=fits)
    return falling[place] if place < len(falling) else None


def _scaled(capacity: Resources, share: float) -> Resources:
    return replace(capacity, **{name: int(share * getattr(capacity, name)) for name in LOGIC})
