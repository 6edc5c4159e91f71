"""Sweeping a user's own program for the core."""

import runpy
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hyperloom.model import Backend, CoreError, InputError, Machine, Matches, ModelBackend
from hyperloom.model.faults import remembering_draws
from hyperloom.model.isa import Job, Response
from hyperloom.sim.sweeps.tasks import CoreTask, Trial, digest_of

Program = Callable[[Backend], Any]


class Running(CoreTask):
    """How many of `program(core)`'s answers are the `expected` ones, by default those that it gives without faults.

    It returns numbers, texts or `Matches`. If the core refuses an instruction, as when a search that the program
    relies on finds nothing, every answer is wrong. The site ITEMS is the core's item generator.
    """

    def __init__(
        self,
        program: Program,
        machine: Machine | None = None,
        *,
        expected: ArrayLike | None = None,
        dim: int | None = None,
        name: str | None = None,
    ) -> None:
        machine = replace(machine or Machine(), faults=True)
        self._program, self._machine = program, machine if dim is None else replace(machine, dim=dim)
        self.name = name or str(getattr(program, "__name__", "program"))
        self.dim, self.rows = self._machine.dim, machine.items
        core = _Listening(self._machine)
        clean = self._run(core)
        self.truth = clean[:, 0] if expected is None else np.asarray(expected, object).ravel()
        if not len(clean) or len(clean) != len(self.truth):
            raise InputError(f"the program gives {len(clean):,} answers, and must give {len(self.truth) or 'some'}")
        self.description = f"{len(clean):,} answers, against " + (
            "the fault-free ones" if expected is None else "the expected"
        )
        self.digest = digest_of(repr(self._machine), *core.heard, clean, self.truth)

    @classmethod
    def from_file(cls, path: str | Path, *, dim: int | None = None) -> Self:
        """Run a Python file that defines `program(core)`, and perhaps `machine` and `expected`."""
        found = runpy.run_path(str(path))
        if not callable(found.get("program")):
            raise InputError(f"{path} must define a function program(core) that returns its answers")
        return cls(
            found["program"], found.get("machine"), expected=found.get("expected"), dim=dim, name=Path(path).name
        )

    def answers(self, trial: Trial, backend: str, count: int | None = None) -> Iterator[np.ndarray]:
        with self._open(backend, trial) as core, remembering_draws():
            for faults in trial.faults:
                core.inject(faults, trial.sites)
                try:
                    answers = self._run(core)
                except CoreError:
                    answers = np.zeros((0, 1), object)
                yield answers if len(answers) == len(self.truth) else np.full((len(self.truth), 1), _NO_ANSWER, object)

    def _run(self, core: Backend) -> np.ndarray:
        with core.scope():
            result = self._program(core)
        columns = result if isinstance(result, Matches) else [result]
        answers = np.stack([np.asarray(column, object).ravel() for column in columns], axis=1)
        if not all(isinstance(each, str | int | float | np.generic | None) for each in answers.flat):
            raise InputError("the program must return its answers as numbers, texts or the Matches of a search")
        return answers


_NO_ANSWER = "\0no answer"


class _Listening(ModelBackend):
    """Keeps a hash of each job, which tells one program from another whatever its source looks like."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self.heard: list[str] = []

    def execute(self, job: Job) -> Response:
        self.heard.append(digest_of(job.instructions, job.inputs.words))
        return super().execute(job)
