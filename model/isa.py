"""The instruction set that the interpreter and the hardware core share. See docs/instruction-set.md."""

from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple

import numpy as np

from hyperloom.model.errors import InputError, require_range
from hyperloom.model.faults import COPIES, Settings
from hyperloom.model.mixing import MAX_U32
from hyperloom.model.vectors import DEFAULT_DIM, Vectors, require_dim

MAX_ROWS = 1 << 16
MAX_MEMORY_BITS = 1 << 28
MAX_TOP_K = 64
MAX_COUNTER_BITS = 24

INSTRUCTION = np.dtype(
    [("op", "u1"), ("source", "u1"), ("flags", "u1"), ("k", "u1"), ("a", "<u4"), ("b", "<u4"), ("c", "<u4")]
)
REPLY = np.dtype([("status", "u1"), ("row", "<u4"), ("distance", "<u4")])


class Op(IntEnum):
    # These five work on `value = permute(source[a], b) ^ V ^ M ^ input`, the last three if flagged.
    LOAD = 1  # V = value
    MASK = 2  # M = value
    STORE = 3  # row c = value
    ADD = 4  # counters += c * value, with tie rule k
    EMIT = 5  # send value to the host

    SEARCH = 6  # the k rows from a to b - 1 nearest to V, within radius c
    DELETE = 7  # row c holds nothing
    FAULTS = 8  # sets the `Part` of the injector's settings that `source` names
    SYNC = 9  # reply once everything before has finished


VECTOR_OPS = (Op.LOAD, Op.MASK, Op.STORE, Op.ADD, Op.EMIT)


class Source(IntEnum):
    NONE = 0
    ROW = 1
    FOUND = 2  # the row that the last search ranked at place a
    ITEM = 3
    FLIPS = 4  # the fault mask of row a


class Part(IntEnum):
    FLIPS = 0  # of the FLIPS source: threshold a, seed b, operation c, site k
    FRESH = 1  # thresholds a for a 0 and b for a 1
    LASTING = 2  # likewise
    PATTERN = 3  # seed a, shared bits b (and rows, in its top bit), the next instruction's operation c, sites k


class Flag(IntFlag):
    V = 1
    M = 2  # on SEARCH: compare only where M is 1
    INPUT = 4  # always takes one vector from the host, even if the instruction fails
    FIRST = 8  # ADD starts a bundle
    FINAL = 16  # ADD ends it: V = majority, M = not tied
    SCORED = 32  # ADD's weight is dim // 2 minus the distance of the last search's first match
    REPORT = 64  # SEARCH sends its matches to the host


class Status(IntEnum):
    MATCH = 0
    END = 1  # of a search's matches
    SYNCED = 2
    ILLEGAL = 3
    ADDRESS = 4
    EMPTY = 5
    OVERFLOW = 6


def require_memory(items: int, dim: int) -> None:
    """Refuse an item memory too large to generate or simulate."""
    require_range("items", items, 1, MAX_ROWS)
    if items * dim > MAX_MEMORY_BITS:
        raise InputError(
            f"{items:,} items of {dim:,} bits are more than the limit of {MAX_MEMORY_BITS:,} bits: "
            f"at most {MAX_MEMORY_BITS // dim:,} items fit"
        )


@dataclass(frozen=True, kw_only=True)
class Machine:
    """Everything about a core that a program can observe."""

    dim: int = DEFAULT_DIM
    items: int = 64  # rows of item memory
    counter_bits: int = 8
    top_k: int = 4  # matches that a search can rank, and keep as operands
    seed: int = 0  # of the indexed items
    faults: bool = False  # whether there is a fault injector, for the FLIPS source and reads of rows
    all_sites: bool = False  # whether there are more: for items, queries, counters and distances
    harden: bool = False  # whether counters and distances are kept three times and voted on

    def __post_init__(self) -> None:
        object.__setattr__(self, "faults", self.faults or self.all_sites)
        require_dim(self.dim)
        require_memory(self.items, self.dim)
        require_range("counter_bits", self.counter_bits, 2, MAX_COUNTER_BITS)
        require_range("top_k", self.top_k, 1, MAX_TOP_K)
        require_range("seed", self.seed, 0, MAX_U32)

    @property
    def max_weight(self) -> int:
        """The most that the magnitudes of one bundle's weights may add up to."""
        return (1 << self.counter_bits) - 1

    @property
    def copies(self) -> int:
        return COPIES if self.harden else 1

    def require_injector(self) -> None:
        if not self.faults:
            raise InputError("this core has no fault injector: build it with faults=True")


def fault_instructions(settings: Settings, operation: int = 0) -> list[dict[str, Any]]:
    """The fields of the FAULTS instructions that load these settings."""
    shared = settings.shared_bits | settings.shared_rows << 31
    return [
        {"source": Part.FRESH, "a": settings.fresh_rise, "b": settings.fresh_fall},
        {"source": Part.LASTING, "a": settings.lasting_rise, "b": settings.lasting_fall},
        {"source": Part.PATTERN, "a": settings.seed, "b": shared, "c": operation, "k": settings.sites},
    ]


class Job(NamedTuple):
    """What the host sends: repetitions of one program, each with its own input vectors.

    `instructions` has shape (repetitions, length) and `inputs` (repetitions, count). Repetitions may differ
    in the `a` of a source and the `c` of a STORE. None may read what another has written, nor set faults.
    """

    instructions: np.ndarray
    inputs: Vectors


class Response(NamedTuple):
    """What the core sends back, in order."""

    replies: np.ndarray
    outputs: Vectors
