"""The model's random function, as a pipeline."""

from collections.abc import Sequence

from amaranth import Cat, Module, Value

from hyperloom.hw.streams import delay, wire
from hyperloom.model.mixing import DOMAIN_SHIFT, ROTATIONS

ROUNDS_PER_STAGE = 3
MIX_LATENCY = len(ROTATIONS) // ROUNDS_PER_STAGE


def counter(m: Module, row: Value, domain: Value, position: Value) -> Value:
    return wire(m, (position[:DOMAIN_SHIFT] | domain << DOMAIN_SHIFT | row << 32)[:64], "counter")


def mix(m: Module, value: Value, enables: Sequence[Value]) -> Value:
    """The permutation of a 64-bit value, after MIX_LATENCY registers that load on `enables`."""
    low, high = value[:32], value[32:]
    for stage, enable in enumerate(enables):
        for a, b, c in ROTATIONS[stage * ROUNDS_PER_STAGE :][:ROUNDS_PER_STAGE]:
            mixed = low ^ (high.rotate_left(a) & high.rotate_left(b)) ^ high.rotate_left(c)
            high, low = wire(m, mixed, "round"), high
        low, high = delay(m, low, "low", enable=enable), delay(m, high, "high", enable=enable)
    return Cat(low, high)
