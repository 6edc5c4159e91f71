"""A design's size on an FPGA, without synthesis.

The design is elaborated, its logic is packed roughly into LUTs, and each memory gets the cells that Yosys would
choose. So the estimate follows any change to a design. Only a few weights for each family are fitted.
"""

import gc
from collections import Counter
from dataclasses import asdict

from amaranth.lib import wiring

from hyperloom.boards.calibration import WEIGHTS
from hyperloom.boards.families import SPRAM, Family, Ram, Resources, family_for
from hyperloom.boards.gates import Circuit, ReadPort
from hyperloom.boards.mapping import Mapping
from hyperloom.hw import Config, ItemGeneratorConfig

MUX_COST = 0.5  # Yosys's, for each bit that chooses between RAM cells; a flip-flop costs 1


def estimate(design: Config | wiring.Component, target: str) -> Resources:
    """What `synthesise` would give for a configuration, or for any component that is free of vendor cells."""
    counts = parts(design, family_for(design, target))
    fitted = {
        resource: round(sum(weight * counts[part] for part, weight in weights.items()))
        for resource, weights in WEIGHTS[target].items()
    }
    return Resources(**fitted, brams=counts["brams"], sprams=counts["sprams"], multipliers=counts["multipliers"])


def parts(design: Config | wiring.Component, family: Family) -> Counter[str]:
    """How much of each kind of part the design has."""
    was_collecting = gc.isenabled()
    gc.disable()  # elaboration makes many objects and frees few
    try:
        circuit = Circuit(design.component() if isinstance(design, Config) else design)
    finally:
        if was_collecting:
            gc.enable()
    mapping = Mapping(circuit)
    counts = Counter(mapping.logic(family.lut_inputs)._asdict())
    if isinstance(design, ItemGeneratorConfig):  # its hash is its longest path, so far more of those are copied
        counts["critical_luts"] = counts["shared_luts"]
    for port in circuit.read_ports:
        if width := mapping.used(port.data):
            counts.update(_memory(port, width, family))
    for bit, sizes in circuit.products:
        if mapping.used([bit]) and min(sizes) > 1 and sum(sizes) >= family.smallest_product:
            wide, narrow = (-(-a // b) for a, b in zip(sizes, family.multiplier, strict=True))
            counts.update(multipliers=wide * narrow, sum_bits=(wide * narrow - 1) * sum(sizes) // 2)
    return counts


def _memory(port: ReadPort, width: int, family: Family) -> dict[str, int]:
    """The cheapest way to build a memory. Each read port counts as a memory of its own."""

    def layers(ram: Ram) -> int:
        return -(-port.depth // ram.depth)

    def cells(ram: Ram) -> int:
        lane = ram.lane or ram.width
        return -(-layers(ram) * -(-width // lane) * lane // ram.width)

    def cost(ram: Ram) -> float:
        spare = cells(ram) - layers(ram) * width / ram.width
        return cells(ram) * ram.cost - spare * ram.refund + MUX_COST * (layers(ram) - 1) * (width + 1) + 2

    is_huge = port.style == "huge" and family.capacity.sprams
    choices = [SPRAM] if is_huge else [ram for ram in family.rams if port.is_registered or ram.takes.luts]
    ram, register = min(choices, key=cost, default=None), width * port.is_registered
    if ram is None or (cost(ram) >= width * port.depth and not is_huge):
        stored = width * port.depth + register
        return {"flops": stored, "lone_flops": stored - register, "choices": (width + 1) * (port.depth - 1)}
    used = {name: count * cells(ram) for name, count in asdict(ram.takes).items()}
    return {
        "ram_luts": used["luts"],
        "brams": used["brams"],
        "sprams": used["sprams"],
        "flops": register if used["luts"] else (layers(ram) - 1).bit_length(),
        "choices": (width + 1) * (layers(ram) - 1),
    }
