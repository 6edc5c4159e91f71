"""What a sweep varies: sites, levels of stress and simulated chips."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hyperloom.files import MeasuredFaults, VoltageCurve
from hyperloom.model import FaultMap, Faults, InputError, Site
from hyperloom.model.errors import require_range
from hyperloom.model.faults import parse_sites
from hyperloom.model.learning.splitting import draws
from hyperloom.model.mixing import MAX_U32
from hyperloom.sim.sweeps.tasks import Task, Trial, digest_of

log = logging.getLogger(__name__)

DEFAULT_RATES = (0.0, 1e-5, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.45, 0.48, 0.5)
DEFAULT_TRIALS = 30
MAX_TRIALS = 100_000
MAX_LEVELS = 1000
BASELINE_TRIALS = 30
NUMBER_SITES = frozenset({Site.COUNTERS, Site.DISTANCE})


class Level(NamedTuple):
    ber: float
    volts: float | None = None
    energy: float | None = None


class Series(NamedTuple):
    """The chips that make one curve. `site` names the `sites` that are struck together."""

    task: Task
    site: str
    sites: frozenset[Site]
    harden: bool
    all_sites: bool
    levels: tuple[Level, ...]
    chips: int
    is_baseline: bool = False

    @property
    def key(self) -> str:
        return f"{self.task.digest[:16]} {self.site}" + " hardened" * self.harden


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The levels come from one of `ber`, `voltage` and `fault_map`. Each of `sites` makes a curve.

    A site is a name, several joined by +, or "all". `persistent`, `rising`, `burst` and `columns` are those of
    `Faults`. `harden` adds a hardened curve wherever counters or distances are struck. `max_loss` is in points of
    accuracy, and `target` is a share.
    """

    ber: Sequence[float] | None = None
    voltage: VoltageCurve | None = None
    fault_map: MeasuredFaults | None = None
    sites: Sequence[str] = ("memory",)
    trials: int | None = None
    seed: int = 0
    persistent: float = 1.0
    rising: float = 0.5
    burst: int = 1
    columns: int | None = None
    harden: bool = False
    max_loss: float = 1.0
    target: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "sites", (self.sites,) if isinstance(self.sites, str) else tuple(self.sites))
        if sum(each is not None for each in (self.ber, self.voltage, self.fault_map)) > 1:
            raise InputError("the levels come from only one of --ber, --voltage and --map")
        struck = [parse_sites(site) for site in self.sites]
        require_range("the number of sites", len(struck), 1, 64)
        require_range("trials", self.chips, 1, MAX_TRIALS)
        require_range("seed", self.seed, 0, MAX_U32)
        require_range("the number of levels", len(self._levels), 1, MAX_LEVELS)
        for level in self._levels:
            self._faults(level.ber, 0)
        if not 0 <= self.max_loss <= 100:
            raise InputError(f"max_loss is in points of accuracy, from 0 to 100, not {self.max_loss}")
        if self.target is not None and not 0 < self.target <= 1:
            raise InputError(f"target must be an accuracy above 0 and at most 1, such as 0.95, not {self.target}")
        if self.harden and not any(sites & NUMBER_SITES for sites in struck):
            raise InputError("hardening protects counters and distances: sweep --site counters or --site distance")
        is_default = self._faults(0, 0) == Faults(ber=0, persistent=1)
        if self.fault_map and (struck != [{Site.MEMORY}] or self.trials is not None or not is_default):
            raise InputError(
                "a map gives the faults of the memory and its chips, so it takes no other site, trials or fault model"
            )

    @property
    def chips(self) -> int:
        if self.fault_map:
            return int(self.fault_map.chips.max()) + 1
        return DEFAULT_TRIALS if self.trials is None else self.trials

    @cached_property
    def chip_seeds(self) -> list[int]:
        return (draws(self.chips, "chips", self.seed) & MAX_U32).tolist()

    @property
    def is_independent(self) -> bool:
        return not self.fault_map and (self.rising, self.burst, self.columns) == (0.5, 1, None)

    @property
    def fault_options(self) -> dict[str, Any]:
        """All that decides which bits a chip flips."""
        options = {name: getattr(self, name) for name in ("seed", "persistent", "rising", "burst", "columns")}
        measured = self.fault_map and digest_of(
            *(getattr(self.fault_map, name) for name in ("rows", "bits", "stuck", "volts", "chips"))
        )
        return options | {"rates": [level.ber for level in self._levels], "map": measured}

    def series(self, tasks: Sequence[Task]) -> list[Series]:
        chosen = [(task, site, self._sites_of(task, site)) for task in tasks for site in self.sites]
        # One design serves every curve, so that the RTL is compiled once.
        all_sites = any(sites - task.plain_sites for task, _, sites in chosen)
        series = [
            Series(task, _named(site, sites), sites, harden, all_sites, self._levels_of(task), self.chips)
            for task, site, sites in chosen
            for harden in (False, True)[: 1 + (self.harden and bool(sites & NUMBER_SITES))]
        ]
        return list({each.key: each for each in series}.values())

    def baseline(self, of: Series) -> list[Series]:
        """The 8-bit version, with faults in its memory at the same rates."""
        task, chips = of.task.baseline(), min(self.chips, BASELINE_TRIALS)
        return [Series(task, "memory", task.sites, False, False, of.levels, chips, True)] if task else []

    def trial(self, series: Series, chip: int | None) -> Trial:
        """A chip at each level or, for None, one without faults."""
        faults: tuple[Faults | FaultMap, ...] = (self._faults(0, 0),)
        if chip is not None and self.fault_map and not series.is_baseline:
            faults = tuple(
                self.fault_map.of(chip, volts, series.task.rows, series.task.dim) for _, volts, _ in series.levels
            )
        elif chip is not None:
            faults = tuple(self._faults(min(level.ber, 0.5), self.chip_seeds[chip]) for level in series.levels)
        return Trial(faults, series.sites, series.all_sites, series.harden)

    @cached_property
    def _levels(self) -> tuple[Level, ...]:
        """The mildest first. A map's rates depend on the memory, and are 0 here."""
        curve = self.voltage
        if self.fault_map and self.fault_map.volts is not None:
            volts = tuple(np.unique(self.fault_map.volts).tolist())
            curve = VoltageCurve(volts=volts, bers=(0.0,) * len(volts))
        if curve is None:
            rates = [0.0] if self.fault_map else DEFAULT_RATES if self.ber is None else np.ravel(self.ber)
            return tuple(Level(rate) for rate in sorted(set(map(float, rates))))
        energies = curve.energies or [(volts / (curve.nominal or max(curve.volts))) ** 2 for volts in curve.volts]
        return tuple(sorted(map(Level, curve.bers, curve.volts, energies), key=lambda level: -(level.volts or 0)))

    def _levels_of(self, task: Task) -> tuple[Level, ...]:
        if not (measured := self.fault_map):
            return self._levels
        counts = [
            sum(len(measured.of(chip, level.volts, task.rows, task.dim).rows) for chip in range(self.chips))
            for level in self._levels
        ]
        memory = f"the {task.rows:,} rows of {task.dim:,} bits of {task.name}"
        if not counts[-1]:
            raise InputError(f"no cell of {measured.source} lies within {memory}")
        log.info("%s of the cells in %s lie within %s.", f"{counts[-1]:,}", measured.source, memory)
        cells = self.chips * task.rows * task.dim
        return tuple(level._replace(ber=count / cells) for level, count in zip(self._levels, counts, strict=True))

    def _faults(self, ber: float, seed: int) -> Faults:
        shape = Faults(ber=ber, persistent=self.persistent, rising=self.rising, burst=self.burst, columns=self.columns)
        return replace(shape, seed=seed)

    @staticmethod
    def _sites_of(task: Task, site: str) -> frozenset[Site]:
        sites = task.sites if site.lower() == "all" else parse_sites(site)
        if lacking := sites - task.sites:
            reason = "it stores no encoder weights" if Site.ITEMS in lacking else "its queries come encoded"
            raise InputError(f"{task.name} has no site {min(lacking).name.lower()}, as {reason}")
        return sites


def _named(typed: str, sites: frozenset[Site]) -> str:
    return "all" if typed.lower() == "all" else "+".join(site.name.lower() for site in sorted(sites))
