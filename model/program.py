"""A compiled program: instructions, the vectors they take from the host, and what comes back."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from hyperloom.model.errors import InputError
from hyperloom.model.expressions import Expression, Search
from hyperloom.model.isa import INSTRUCTION, VECTOR_OPS, Flag, Job, Op, Part, Source
from hyperloom.model.vectors import Vectors, word_count

JOB_WORDS = 1 << 19  # bounds the memory of a large batch


class Program:
    """Runs once for each element of the batch `shape`. `str()` gives a listing of the first repetition."""

    def __init__(self, dim: int, shape: tuple[int, ...] = ()) -> None:
        self.dim = dim
        self.shape = shape
        self.emitted: list[Expression] = []
        self.reported: list[Search] = []
        self.leases: set[object] = set()  # of the stored rows that it reads
        self._instructions: list[tuple[int, ...]] = []
        self._varying: list[tuple[int, str, np.ndarray]] = []
        self._inputs: list[np.ndarray] = []

    def append(self, op: Op, *, vectors: Vectors | None = None, **fields: Any) -> None:
        """Add an instruction. A field may be an array, with a value for each repetition."""
        for name, value in fields.items():
            if np.ndim(value):
                self._varying.append((len(self), name, np.broadcast_to(value, self.shape).ravel()))
                fields[name] = 0
        self._instructions.append((op, *(int(fields.get(name, 0)) for name in INSTRUCTION.names[1:])))  # type: ignore[index]
        if vectors is not None:
            if vectors.dim != self.dim:
                raise InputError(f"the core works on {self.dim:,} bits, but a vector has {vectors.dim:,}")
            words = word_count(self.dim)
            self._inputs.append(np.broadcast_to(vectors.words, (*self.shape, words)).reshape(-1, words))

    def jobs(self) -> Iterator[Job]:
        template = np.array(self._instructions, INSTRUCTION)
        repetitions = math.prod(self.shape)
        step = max(1, JOB_WORDS // (len(self) * word_count(self.dim)))
        for start in range(0, repetitions, step):
            part = slice(start, min(start + step, repetitions))
            instructions = np.tile(template, (part.stop - start, 1))
            for index, name, values in self._varying:
                instructions[name][:, index] = values[part]
            inputs = np.empty((len(self._inputs), len(instructions), word_count(self.dim)), np.uint64)
            for index, words in enumerate(self._inputs):
                inputs[index] = words[part]
            yield Job(instructions, Vectors(inputs.swapaxes(0, 1), self.dim))

    def __len__(self) -> int:
        return len(self._instructions)

    def __str__(self) -> str:
        return "\n".join(describe(instruction) for instruction in next(self.jobs()).instructions[0])


def describe(instruction: np.void) -> str:
    """One legal instruction, as text."""
    op, source, flags, k, a, b, c = instruction.tolist()
    names = [str(flag.name) for flag in Flag(flags)]
    if op == Op.FAULTS:
        names.insert(0, Part(source).name)
    if op not in VECTOR_OPS:
        return " ".join([f"{Op(op).name:<6} a={a} b={b} c={c} k={k}", *names])
    operands = [name for name in names if name in ("V", "M", "INPUT")]
    details = [name for name in names if name not in operands]
    if source != Source.NONE:
        address = f"{Source(source).name}[{a}]"
        operands.insert(0, f"permute({address}, {b})" if b else address)
    if op == Op.STORE:
        details.insert(0, f"-> ROW[{c}]")
    elif op == Op.ADD and not flags & Flag.SCORED:
        details.insert(0, f"weight={np.uint32(c).view(np.int32)}")
    return " ".join([f"{Op(op).name:<6}", " ^ ".join(operands) or "0", *details])
