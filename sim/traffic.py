"""What a bench sends to a design and what the model says must come back."""

from __future__ import annotations

import random
from typing import NamedTuple

import numpy as np

from hyperloom.hw import Config
from hyperloom.model import Vectors, indexed

LONGEST_TURN = 3


class Gate(NamedTuple):
    """Hold a beat back until `port` has moved this many beats."""

    port: str
    beats: int


class Pace(NamedTuple):
    """If no port stalls, these `beats` of `port` take at most `cycles`, counted from the beat before them."""

    port: str
    beats: range
    cycles: int


class Traffic:
    """The beats of every port, in order, for one run from reset.

    `budget` is the most cycles that the run may take if no port stalls. `after_cut` says that the run before
    may have been cut short, which matters to a design that reset does not clear. `rivals` are the input ports
    that must take turns: while one waits, no other may finish more than LONGEST_TURN operations.
    """

    def __init__(self, config: Config, rng: random.Random, after_cut: bool = False) -> None:
        self.config, self.rng, self.after_cut = config, rng, after_cut
        self.ports = {port.name: port for port in config.ports}
        self.beats: dict[str, list[int]] = {name: [] for name in self.ports}
        self.gates: dict[str, dict[int, Gate]] = {name: {} for name in self.ports}
        self.budget = 0
        self.paces: list[Pace] = []
        self.rivals: set[str] = set()
        self._latest: Gate | None = None

    def repeats(self, cycles_each: int, least: int = 4) -> range:
        """Enough operations to be thorough at small sizes, and few enough to be quick at large ones."""
        return range(max(least, min(48, 600 // cycles_each)))

    def some_vector(self) -> Vectors:
        """Mostly random, but sometimes all zeros or all ones."""
        dim, kind = self.config.dim, self.rng.random()
        if kind < 0.15:
            return ~Vectors.zeros(dim=dim) if kind < 0.08 else Vectors.zeros(dim=dim)
        return indexed(self.rng.getrandbits(32), dim=dim)

    def in_turn(self, port: str, *, leads: bool = True) -> None:
        """Offer this port's next operation only once the previous one, on whichever port, has begun."""
        position = len(self.beats[port])
        if self._latest and self._latest.port != port:
            self.gates[port][position] = self._latest
        if leads:
            self._latest = Gate(port, position + 1)

    def beat(self, port: str, **fields: int) -> None:
        self.beats[port].append(self.ports[port].pack(**{"last": 1, **fields}))

    def vector(self, port: str, header: dict[str, int] | None = None, **fields: Vectors | int) -> None:
        """One vector's beats. On an input, padding is noise, and so is `header` after the first beat."""
        width, count, described = self.config.beat_bits, self.config.beats, self.ports[port]
        words = {name: self._integer(value, described.is_input) for name, value in fields.items()}
        for beat in range(count):
            values = {
                name: word >> beat * width & ((1 << width) - 1) if isinstance(fields[name], Vectors) else word
                for name, word in words.items()
            }
            for name, value in (header or {}).items():
                values[name] = self.rng.getrandbits(described.layout[name].width) if beat else value
            self.beat(port, **values, last=beat == count - 1)

    def _integer(self, value: Vectors | int, noisy_padding: bool) -> int:
        if not isinstance(value, Vectors):
            return int(value)
        padding = self.rng.getrandbits(self.config.width) if noisy_padding else 0
        return int.from_bytes(np.asarray(value.to_bytes()).tobytes(), "little") | padding << value.dim
