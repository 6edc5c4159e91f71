"""Back ends: whatever runs the instruction set, and the host's side of the conversation."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self, overload

import numpy as np

from hyperloom.model.compiler import batch_shape, compile_program
from hyperloom.model.errors import HyperloomError, InputError
from hyperloom.model.expressions import Expression, Node, Rows, Search, load
from hyperloom.model.faults import FaultMap, Faults, Settings, Site, parse_sites, require_injectors, row_numbers
from hyperloom.model.interpreter import Interpreter
from hyperloom.model.isa import INSTRUCTION, REPLY, Flag, Job, Machine, Op, Response, Status, fault_instructions
from hyperloom.model.mixing import MAX_U32
from hyperloom.model.program import Program, describe
from hyperloom.model.ranking import ALL, NO_MATCH, Matches
from hyperloom.model.ternary import Ternary
from hyperloom.model.vectors import Vectors

CAUSES = {
    Status.ILLEGAL: "this core does not have that instruction",
    Status.ADDRESS: "a row, rank or rotation is out of range",
    Status.EMPTY: "an operand holds nothing, as when a search found no match",
    Status.OVERFLOW: "the bundle's counters would overflow: raise counter_bits",
}


class CoreError(HyperloomError):
    """The core refused an instruction. It is ready for the next program."""

    def __init__(self, status: Status, instruction: str) -> None:
        super().__init__(f"the core answered {status.name} to `{instruction}`: {CAUSES[status]}")
        self.status = status


class Backend(ABC):
    """A core. An implementation supplies `execute`; every one gives the same answers."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._stored: list[Rows] = []
        self._map: FaultMap | None = None
        self._settings, self._inputs_sent = Settings(), 0

    @abstractmethod
    def execute(self, job: Job) -> Response:
        """Run raw instructions, then a SYNC. Errors come back as replies; the SYNC's reply does not."""

    def close(self) -> None:  # noqa: B027
        """Let go of any device. A `with` block does it as it ends."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def free_rows(self) -> range:
        return range(self._stored[-1].span.stop if self._stored else 0, self.machine.items)

    def store(self, vectors: Vectors | Expression) -> Rows:
        """Put a vector or a batch in the item memory. An expression is computed without leaving the core."""
        expression, free = load(vectors), self.free_rows
        shape = batch_shape([expression])
        count = math.prod(shape)
        if count > len(free):
            raise InputError(
                f"{count:,} vectors do not fit: {len(free):,} of {self.machine.items:,} rows are free; raise items"
            )
        addresses = np.array(free[:count], np.uint32).reshape(shape)
        if self._map is not None:
            expression = load(self._map.flip(self.run(expression), rows=addresses))
        self._send(compile_program(self.machine, [expression], free[count:], addresses))
        self._stored.append(Rows(free[:count], object()))
        return self._stored[-1]

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Free the rows that are stored inside this `with` block when it ends."""
        count = len(self._stored)
        try:
            yield
        finally:
            del self._stored[count:]

    def inject(self, faults: Faults | FaultMap | None, sites: str | Iterable[Site] | None = None) -> None:
        """From now on flip bits at these sites, by default the faults' own, until this is called with None.

        The core's injectors count instructions as operations. The host flips its own input, counting vectors,
        and applies a map to rows as they are stored.
        """
        settings = Settings()
        if isinstance(faults, Faults):
            settings = faults.settings(None if sites is None else parse_sites(sites))
        require_injectors(settings, self.machine.faults, self.machine.all_sites)
        self._map, self._settings, self._inputs_sent = faults if isinstance(faults, FaultMap) else None, settings, 0
        if self.machine.faults:
            program = Program(self.machine.dim)
            for fields in fault_instructions(settings):
                program.append(Op.FAULTS, **fields)
            self._send(program)

    def compile(self, *outputs: Node) -> Program:
        return compile_program(self.machine, outputs, self.free_rows)

    @overload
    def run(self, output: Expression, /) -> Vectors: ...
    @overload
    def run(self, output: Search, /) -> Matches: ...
    @overload
    def run(self, output: Ternary[Expression], /) -> Ternary[Vectors]: ...
    @overload
    def run(self, first: Any, second: Any, /, *others: Any) -> tuple[Any, ...]: ...
    def run(self, *outputs: Any) -> Any:
        """Evaluate expressions and searches in one program, over their batch axes broadcast together."""
        planes = [(out.sign, out.nonzero) if isinstance(out, Ternary) else (out,) for out in outputs]
        nodes = [node for group in planes for node in group]
        if not nodes or not all(isinstance(node, Expression | Search) for node in nodes):
            raise InputError("run takes expressions and searches: wrap vectors in load() before combining them")
        program = self.compile(*nodes)
        values = _answers(program, self._send(program))
        results = tuple(
            Ternary(*(values[node] for node in group)) if len(group) == 2 else values[group[0]] for group in planes
        )
        return results[0] if len(results) == 1 else results

    def _send(self, program: Program) -> Response:
        if not program.leases <= {rows.lease for rows in self._stored}:
            raise InputError("these rows were freed when their scope ended, or belong to another back end")
        replies, outputs = [np.zeros(0, REPLY)], [Vectors.zeros((0,), dim=program.dim).words]
        for job in program.jobs():
            operations = (self._inputs_sent + row_numbers(job.inputs.shape)) & MAX_U32
            self._inputs_sent += operations.size
            response = self.execute(job._replace(inputs=self._settings.flip(job.inputs, Site.INPUT, operations, 0)))
            _require_answered(job.instructions.ravel(), response)
            replies.append(response.replies)
            outputs.append(response.outputs.words)
        return Response(np.concatenate(replies), Vectors(np.concatenate(outputs), program.dim))


class ModelBackend(Backend):
    """The NumPy interpreter."""

    def __init__(self, machine: Machine | None = None) -> None:
        super().__init__(machine or Machine())
        self._interpreter = Interpreter(self.machine)
        self._sync = Job(np.zeros((1, 1), INSTRUCTION), Vectors.zeros((1, 0), dim=self.machine.dim))
        self._sync.instructions["op"] = Op.SYNC

    def execute(self, job: Job) -> Response:
        response = self._interpreter.execute(job)
        self._interpreter.execute(self._sync)
        return response


def _require_answered(instructions: np.ndarray, response: Response) -> None:
    """Raise the first error that the core reports. A board that is failing may also answer with nonsense."""
    statuses, ops = response.replies["status"], instructions["op"]
    for status, index, _ in response.replies[statuses >= Status.ILLEGAL][:1].tolist():
        if status in CAUSES and index < len(instructions):
            raise CoreError(Status(status), describe(instructions[index]))
    limits = instructions["k"][(ops == Op.SEARCH) & (instructions["flags"] & Flag.REPORT != 0)]
    ends = np.flatnonzero(statuses != Status.MATCH)
    matches = np.diff(ends, prepend=-1) - 1
    counts = len(response.outputs), len(ends), len(statuses)
    is_whole = counts == (np.count_nonzero(ops == Op.EMIT), len(limits), len(ends) + matches.sum())
    if not is_whole or (statuses > Status.END).any() or ((limits != ALL) & (matches > limits)).any():
        raise HyperloomError("the core's replies do not fit its program: check the hardware with `hyperloom selftest`")


def _answers(program: Program, response: Response) -> dict[Node, Any]:
    outputs = response.outputs.reshape(*program.shape, len(program.emitted))
    answers: dict[Node, Any] = {node: outputs[..., index] for index, node in enumerate(program.emitted)}

    # Each search's matches are followed by an END, so the ENDs tell whose a match is and its rank.
    is_end = response.replies["status"] == Status.END
    ends, hits = np.flatnonzero(is_end), np.flatnonzero(~is_end)
    owners = np.searchsorted(ends, hits)
    places = hits - np.concatenate([[0], ends + 1])[owners]
    repetitions, searches = np.divmod(owners, max(len(program.reported), 1))
    for index, search in enumerate(program.reported):
        own = searches == index
        width = search.k or int(places[own].max(initial=-1)) + 1
        matches = Matches(*np.full((2, math.prod(program.shape), width), NO_MATCH))
        replies = response.replies[hits[own]]
        matches.rows[repetitions[own], places[own]] = replies["row"] - search.rows.span.start
        matches.distances[repetitions[own], places[own]] = replies["distance"]
        answers[search] = matches.reshape(*program.shape, *([] if search.single else [width]))
    return answers
