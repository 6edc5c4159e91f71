"""What a sweep measures: questions with right answers, asked of one simulated chip at a time."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from hyperloom.model import Backend, FaultMap, Faults, Machine, Site
from hyperloom.model.errors import require_range
from hyperloom.model.learning.splitting import draws
from hyperloom.model.vectors import Integers
from hyperloom.sim.backends import open_backend
from hyperloom.sim.classifier import WIDTH

REPLAY_CYCLES = 1_000_000  # about the most that one replayed trial simulates


class Trial(NamedTuple):
    """One chip, with its `faults` at each level of the sweep. `all_sites` and `harden` say how it is built."""

    faults: tuple[Faults | FaultMap, ...]
    sites: frozenset[Site]
    all_sites: bool = False
    harden: bool = False


class Task(ABC):
    """`truth` has the right answer to each question, and the memory has `rows` of `dim` bits.

    `digest` is a hash of everything that the answers depend on.
    """

    name: str
    description: str
    dim: int
    rows: int
    truth: np.ndarray
    digest: str
    sites = frozenset(Site)  # that it has
    plain_sites = frozenset({Site.MEMORY, Site.INPUT})  # that a design without `all_sites` can strike

    @abstractmethod
    def answers(self, trial: Trial, backend: str, count: int | None = None) -> Iterator[np.ndarray]:
        """For each level, a row for each of the first `count` questions: its answer, then any distances."""

    def on_board(self, backend: str) -> Self:
        """The task as the board on this serial back end runs it. Which cells fail depends on its memory's size."""
        return self

    def affordable(self, trial: Trial) -> int:
        """How many questions to replay on the RTL."""
        return len(self.truth)

    def predicted(self, ber: float, sites: frozenset[Site]) -> float | None:
        """The accuracy under independent, even flips, where there is a closed form."""
        return None

    def baseline(self) -> "Task | None":
        """The same task done with 8-bit integers."""
        return None


class CoreTask(Task):
    """One that runs on the core."""

    _machine: Machine

    def on_board(self, backend: str) -> Self:
        with open_backend(backend, self._machine) as core:
            sizes = {name: getattr(core.machine, name) for name in ("items", "counter_bits", "top_k")}
        task = copy(self)
        task._machine, task.rows = replace(self._machine, **sizes), min(self.rows, sizes["items"])
        task.digest = digest_of(self.digest, repr(sizes))
        return task

    def _open(self, backend: str, trial: Trial) -> Backend:
        machine = replace(self._machine, faults=True, all_sites=trial.all_sites, harden=trial.harden)
        # The injectors set the pace, so a wider core would only take longer to compile.
        return open_backend(backend, machine, **({"width": WIDTH} if backend == "rtl" else {}))


def digest_of(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        is_numbers = isinstance(part, np.ndarray) and part.dtype != object
        data = np.ascontiguousarray(part).tobytes() if is_numbers else repr(np.asarray(part, object).tolist()).encode()
        digest.update(hashlib.sha256(data).digest())
    return digest.hexdigest()


def some_places(count: int, most: int | None) -> Integers:
    """At most that many of `count` places, in order, and always the same ones."""
    if most is None:
        return np.arange(count)
    require_range("samples", most, 1, 1 << 31)
    return np.sort(np.argsort(draws(count, "questions", 0), kind="stable")[:most])
