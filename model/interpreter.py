"""The golden model of the core: what each instruction does."""

import functools
import operator
from typing import NamedTuple

import numpy as np

from hyperloom.model.errors import InputError
from hyperloom.model.faults import Settings, Site, flip_mask
from hyperloom.model.faulty_search import SEARCH_SITES, faulty_candidates
from hyperloom.model.isa import REPLY, VECTOR_OPS, Flag, Job, Machine, Op, Part, Response, Source, Status
from hyperloom.model.item_memory import ItemMemory
from hyperloom.model.items import indexed
from hyperloom.model.majority import Ties, count_ones, majority, vote_from_margins
from hyperloom.model.mixing import MAX_U32
from hyperloom.model.ranking import NO_MATCH, Matches, rank
from hyperloom.model.similarity import Query
from hyperloom.model.ternary import Ternary
from hyperloom.model.vectors import MAX_DIM, Integers, Vectors, stack


class Instruction(NamedTuple):
    """One instruction of every repetition. `a` and `c` hold one value for all, or one for each."""

    op: int
    source: int
    flags: int
    k: int
    a: Integers
    b: int
    c: Integers


class Injector(NamedTuple):
    threshold: int = 0
    seed: int = 0
    operation: int = 0
    site: int = 0


class _Failure(Exception):
    def __init__(self, status: Status) -> None:
        self.status = status


def _fail_if(condition: object, status: Status) -> None:
    if condition.any() if isinstance(condition, np.ndarray) else condition:
        raise _Failure(status)


class Interpreter:
    """Runs jobs as a core would, and keeps the core's state between them.

    A job's repetitions run in lock step for speed, so registers have a first axis of one entry for each.
    """

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.memory = ItemMemory(machine.items, dim=machine.dim)
        self._registers: dict[Flag, Vectors] = {}  # V and M, once written
        self._found = Matches(*np.full((2, 1, machine.top_k), NO_MATCH))
        self._bundle: list[tuple[Vectors, Integers]] = []  # inputs and weights so far
        self._bundle_weight = np.zeros(1, np.int64)
        self._flips, self._settings, self._operation = Injector(), Settings(), 0
        self._since_sync = 0

    def execute(self, job: Job) -> Response:
        wanted = np.count_nonzero(job.instructions[:1]["flags"] & Flag.INPUT)
        if job.inputs.shape != (len(job.instructions), wanted) or job.inputs.dim != self.machine.dim:
            raise InputError(f"each repetition of this job needs {wanted:,} input vectors of {self.machine.dim:,} bits")
        before = self._operation, self._since_sync
        try:
            return self._in_lock_step(job)
        except _Failure:
            # Repetitions are independent, so those that failed can be found by running each again alone.
            self._operation, self._since_sync = before
            for rows, vectors, live in reversed(self._overwritten):
                self.memory.vectors.words[rows], self.memory.live[rows] = vectors.words, live
            self._keep_last_repetition()
            alone = [
                self._in_lock_step(Job(job.instructions[index, None], job.inputs[index, None]))
                for index in range(len(job.instructions))
            ]
            outputs = Vectors(np.concatenate([each.outputs.words for each in alone]), self.machine.dim)
            return Response(np.concatenate([each.replies for each in alone]), outputs)

    def _in_lock_step(self, job: Job) -> Response:
        count, length = job.instructions.shape
        self._head_starts = np.arange(count) * length  # instructions that the core runs before each
        self._scratch: dict[int, Vectors] = {}  # rows that every repetition overwrites
        self._overwritten: list[tuple[Integers, Vectors, np.ndarray]] = []  # to undo a failed lock step
        self._replies: list[np.ndarray] = []
        self._outputs: list[Vectors] = []
        inputs = (job.inputs[:, index] for index in range(job.inputs.shape[1]))
        for instruction in _decode(job.instructions):
            operand = next(inputs) if instruction.flags & Flag.INPUT else None
            counted = 1
            try:
                self._run(instruction, operand)
                counted = int(instruction.op != Op.SYNC)
            except _Failure as failure:
                if count > 1:
                    raise
                self._reply(failure.status, self._since_sync)
                if instruction.op == Op.ADD:
                    self._bundle = []  # so that a bundle short of an input can never finish
            self._count(counted)
        self._count((count - 1) * length)
        self._keep_last_repetition()
        return self._response(count)

    def _count(self, instructions: int) -> None:
        self._since_sync = (self._since_sync + instructions) & MAX_U32
        self._operation = (self._operation + instructions) & MAX_U32

    def _keep_last_repetition(self) -> None:
        self._registers = {name: value[-1:] for name, value in self._registers.items()}
        self._found = self._found.at(slice(-1, None))
        self._bundle = [(value[-1:], weight[-1:]) for value, weight in self._bundle]
        self._bundle_weight = self._bundle_weight[-1:]

    def _response(self, count: int) -> Response:
        replies = np.concatenate([np.zeros((count, 0, 3), np.int64), *self._replies], axis=1).reshape(-1, 3)
        replies = replies[replies[:, 1] != NO_MATCH]
        outputs = Vectors.zeros((count, len(self._outputs)), dim=self.machine.dim)
        for index, output in enumerate(self._outputs):
            outputs.words[:, index] = output.words
        return Response(np.rec.fromarrays(replies.T, dtype=REPLY).view(np.ndarray), outputs.reshape(-1))

    def _reply(self, status: Status, row: int | Integers = 0, distance: int | Integers = 0) -> None:
        every_repetition = self._head_starts[:, None]
        self._replies.append(np.stack(np.broadcast_arrays(status, row, distance, every_repetition)[:3], -1))

    def _run(self, instruction: Instruction, operand: Vectors | None) -> None:
        self._check_fields(instruction)
        op, c = instruction.op, instruction.c
        if len(self._head_starts) > 1 and op in (Op.STORE, Op.DELETE):
            self._overwritten.append((c, self.memory.vectors[c], self.memory.live[c]))
        if op == Op.SEARCH:
            self._search(instruction)
        elif op == Op.DELETE:
            self.memory.delete(c)
        elif op == Op.FAULTS:
            self._set_faults(instruction)
        elif op == Op.SYNC:
            self._reply(Status.SYNCED)
            self._since_sync = 0
        else:
            self._deliver(instruction, self._value(instruction, operand))

    def _check_fields(self, instruction: Instruction) -> None:
        op, source, flags, k, a, b, c = instruction
        machine = self.machine
        if op in VECTOR_OPS:
            _fail_if(source > (Source.FLIPS if machine.faults else Source.ITEM), Status.ILLEGAL)
            # A row is never read and written in one pass, so that a single-port RAM can hold the rows.
            _fail_if(op == Op.STORE and source in (Source.ROW, Source.FOUND), Status.ILLEGAL)
            _fail_if(op == Op.ADD and k > max(Ties), Status.ILLEGAL)
            _fail_if(b >= machine.dim, Status.ADDRESS)
            _fail_if(source == Source.ROW and a >= machine.items, Status.ADDRESS)
            _fail_if(source == Source.FOUND and a >= machine.top_k, Status.ADDRESS)
        else:
            _fail_if(not min(Op) <= op <= max(Op) or flags & Flag.INPUT, Status.ILLEGAL)
            _fail_if(op == Op.FAULTS and (not machine.faults or source > max(Part)), Status.ILLEGAL)
            _fail_if(op == Op.SEARCH and k > machine.top_k, Status.ILLEGAL)
            _fail_if(op == Op.SEARCH and not a[0] <= b <= machine.items, Status.ADDRESS)
        _fail_if(op in (Op.STORE, Op.DELETE) and c >= machine.items, Status.ADDRESS)

    def _register(self, name: Flag) -> Vectors:
        _fail_if(name not in self._registers, Status.EMPTY)
        return self._registers[name]

    def _value(self, instruction: Instruction, operand: Vectors | None) -> Vectors:
        _, source, flags, _, a, b, _ = instruction
        dim = self.machine.dim
        terms = [self._register(name) for name in (Flag.V, Flag.M) if flags & name]
        if source in (Source.ROW, Source.FOUND):
            terms.append(self._read(a if source == Source.ROW else self._found.rows[:, a[0]]).permute(b))
        elif source == Source.ITEM:
            terms.append(self._flipped(indexed(a, dim=dim, seed=self.machine.seed), Site.ITEMS, a).permute(b))
        elif source == Source.FLIPS:
            flips = self._flips
            terms.append(flip_mask(flips.threshold, flips.seed, flips.site, flips.operation, a, dim).permute(b))
        if operand is not None:
            terms.append(operand)
        return functools.reduce(operator.xor, terms) if terms else Vectors.zeros((1,), dim=dim)

    def _read(self, rows: Integers) -> Vectors:
        _fail_if((rows == NO_MATCH) | ~self.memory.live[rows], Status.EMPTY)
        shared = len(rows) == 1 and int(rows[0]) in self._scratch
        value = self._scratch[int(rows[0])] if shared else self.memory.vectors[rows]
        return self._flipped(value, Site.MEMORY, rows)

    @property
    def _operations(self) -> Integers:
        return (self._operation + self._head_starts) & MAX_U32

    def _flipped(self, vectors: Vectors, site: Site, rows: int | Integers) -> Vectors:
        return self._settings.flip(vectors, site, self._operations, rows) if self._settings.strikes(site) else vectors

    def _set_faults(self, instruction: Instruction) -> None:
        part, k = instruction.source, instruction.k
        a, b, c = int(instruction.a[0]), instruction.b, int(instruction.c[0])
        if part == Part.FLIPS:
            self._flips = Injector(a, b, c, k)
        elif part == Part.FRESH:
            self._settings = self._settings._replace(fresh_rise=a, fresh_fall=b)
        elif part == Part.LASTING:
            self._settings = self._settings._replace(lasting_rise=a, lasting_fall=b)
        else:
            sites = k if self.machine.all_sites else k & 1 << Site.MEMORY
            self._settings = self._settings._replace(seed=a, shared_bits=b % MAX_DIM, shared_rows=b >> 31, sites=sites)
            self._operation = c - 1  # this instruction counts too

    def _deliver(self, instruction: Instruction, value: Vectors) -> None:
        op, rows = instruction.op, instruction.c
        if op == Op.EMIT:
            self._outputs.append(value)
        elif op == Op.ADD:
            self._add(instruction, value)
        elif op == Op.STORE:
            if len(rows) == 1:
                self._scratch[int(rows[0])] = value
            self.memory.write(rows, value[-len(rows) :])
        else:
            self._registers[Flag.V if op == Op.LOAD else Flag.M] = value

    def _add(self, instruction: Instruction, value: Vectors) -> None:
        flags = instruction.flags
        weight = instruction.c.astype(np.uint32).view(np.int32).astype(np.int64)
        if flags & Flag.SCORED:
            _fail_if(self._found.rows[:, 0] == NO_MATCH, Status.EMPTY)
            weight = self.machine.dim // 2 - self._found.distances[:, 0]
        if flags & Flag.FIRST:
            self._bundle, self._bundle_weight = [], np.zeros(1, np.int64)
        else:
            _fail_if(not self._bundle, Status.EMPTY)
        self._bundle_weight = self._bundle_weight + np.abs(weight)
        _fail_if(self._bundle_weight > self.machine.max_weight, Status.OVERFLOW)
        self._bundle.append((value, weight))
        if flags & Flag.FINAL:
            values, weights = zip(*self._bundle, strict=True)
            inputs, by_input = stack(values), np.stack(np.broadcast_arrays(*weights))
            if by_input.shape[1] > inputs.shape[1]:  # the same vectors, weighted differently in each repetition
                inputs = inputs[:, np.zeros(by_input.shape[1], int)]
            self._registers[Flag.V], self._registers[Flag.M] = self._vote(inputs, by_input, Ties(instruction.k))
            self._bundle = []

    def _vote(self, inputs: Vectors, weights: Integers, ties: Ties) -> tuple[Vectors, Vectors]:
        if not self._settings.strikes(Site.COUNTERS):
            return majority(inputs, weights, ties)
        planes, total = count_ones(inputs, weights, self.machine.counter_bits)
        return vote_from_margins(
            planes,
            total,
            ties,
            lambda margins: self._settings.flip_counters(margins, self._operations, self.machine.copies),
        )

    def _search(self, instruction: Instruction) -> None:
        _, _, flags, k, a, stop, c = instruction
        signs = self._register(Flag.V)
        query: Query = Ternary(signs, self._register(Flag.M)) if flags & Flag.M else signs
        rows, radius = range(int(a[0]), stop), min(int(c[0]), self.machine.dim)
        # A scratch row differs between repetitions, so a search of one cannot run in lock step.
        _fail_if(len(self._head_starts) > 1 and any(row in rows for row in self._scratch), Status.ILLEGAL)
        if any(map(self._settings.strikes, SEARCH_SITES)):
            live = np.flatnonzero(self.memory.live[rows.start : rows.stop]) + rows.start
            stored, copies = self.memory.vectors[live], self.machine.copies
            matches = rank(
                faulty_candidates(self._settings, query, stored, live, self._operations, copies=copies), k, radius
            )
        else:
            matches = self.memory.search(query, k, radius, rows)
        self._found = Matches(*np.full((2, len(matches.rows), self.machine.top_k), NO_MATCH))
        for kept, field in zip(self._found, matches.at(np.s_[:, : self.machine.top_k]), strict=True):
            kept[:, : field.shape[1]] = field
        if flags & Flag.REPORT:
            self._reply(Status.MATCH, *matches)
            self._reply(Status.END)


def _decode(instructions: np.ndarray) -> list[Instruction]:
    varying = (instructions != instructions[0]).any(axis=0)
    a, c = instructions["a"].T.astype(np.int64), instructions["c"].T.astype(np.int64)

    def distinct(field: Integers, index: int) -> Integers:
        return field[index] if varying[index] and np.ptp(field[index]) else field[index, :1]

    return [
        Instruction(op, source, flags, k, distinct(a, index), b, distinct(c, index))
        for index, (op, source, flags, k, _, b, _) in enumerate(instructions[0].tolist())
    ]
