"""The FPGA families that reports cover: how each is synthesised, and what its cells count as."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from hyperloom.model.errors import InputError


@dataclass(frozen=True)
class Resources:
    """What a design uses, or what a device has. `luts` includes those that serve as carry logic or as RAM."""

    luts: int = 0
    ffs: int = 0
    brams: int = 0
    sprams: int = 0
    multipliers: int = 0
    logic_cells: int = 0  # iCE40 only, where a flip-flop takes a whole cell unless its own LUT feeds it

    def beyond(self, device: "Resources") -> list[str]:
        """A phrase for each resource that `device` has too little of."""
        has = asdict(device)
        return [
            f"{needed:,} {RESOURCE_NAMES[name]} of {has[name]:,}"
            for name, needed in asdict(self).items()
            if needed > has[name]
        ]


RESOURCE_NAMES = {
    "luts": "LUTs",
    "ffs": "flip-flops",
    "brams": "block RAMs",
    "sprams": "SPRAMs",
    "multipliers": "multipliers",
    "logic_cells": "logic cells",
}


class Ram(NamedTuple):
    """One shape of a RAM cell, with Yosys's cost for it. Writes can be masked in lanes of `lane` bits, or whole."""

    depth: int
    width: int
    cost: float
    takes: Resources
    lane: int | None = None
    refund: float = 0  # of the cost, in proportion, for bits of the width that are not used


def _block_rams(depth: int, widths: tuple[int, ...], cost: int, lane: int) -> tuple[Ram, ...]:
    """`depth` is that of the narrowest shape. Each next one has half as many words."""
    return tuple(
        Ram(depth >> step, width, cost, Resources(brams=1), lane if width >= 16 else None)
        for step, width in enumerate(widths)
    )


_18_KBIT_RAMS = _block_rams(16_384, (1, 2, 4, 9, 18, 36), 128, lane=9)
_16_BY_4_RAM = Ram(16, 4, 4, Resources(luts=6))
SPRAM = Ram(16_384, 16, 2048, Resources(sprams=1), lane=4)


@dataclass(frozen=True, kw_only=True)
class Family:
    """`cells` gives, for each resource, how much of it a cell takes, by patterns of the cell's type."""

    name: str
    synthesis: str
    cells: Mapping[str, Mapping[str, int]]
    lut_inputs: int = 4
    rams: tuple[Ram, ...]
    multiplier: tuple[int, int] = (18, 18)
    smallest_product: int  # in bits, for which Yosys takes a multiplier
    bram_kbits: int
    device: str
    capacity: Resources
    nextpnr: tuple[str, ...] = ()  # empty if there is no place and route

    def count(self, cells: Mapping[str, int]) -> dict[str, int]:
        return {
            resource: sum(
                number * weight
                for cell, number in cells.items()
                for pattern, weight in weights.items()
                if fnmatchcase(cell, pattern)
            )
            for resource, weights in self.cells.items()
        }


_FAMILIES = (
    Family(
        name="ecp5",
        synthesis="synth_ecp5 -nowidelut",
        cells={
            "luts": {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6},
            "ffs": {"TRELLIS_FF": 1},
            "brams": {"DP16KD": 1, "PDPW16KD": 1},
            "multipliers": {"MULT18X18D": 1},
        },
        rams=(*_18_KBIT_RAMS, _16_BY_4_RAM),
        smallest_product=4,
        bram_kbits=18,
        device="LFE5U-85F, speed grade 6",
        capacity=Resources(luts=83_640, ffs=83_640, brams=208, multipliers=156),
        nextpnr=("--85k", "--package=CABGA381", "--speed=6", "--out-of-context", "--freq=200"),
    ),
    Family(
        name="ice40",
        synthesis="synth_ice40 -dsp",
        cells={
            "luts": {"SB_LUT4": 1},
            "ffs": {"SB_DFF*": 1},
            "brams": {"SB_RAM40_4K*": 1},
            "sprams": {"SB_SPRAM256KA": 1},
            "multipliers": {"SB_MAC16": 1},
        },
        rams=_block_rams(2048, (2, 4, 8, 16), 64, lane=1),
        multiplier=(16, 16),
        smallest_product=11,
        bram_kbits=4,
        device="iCE40UP5K",
        capacity=Resources(luts=5_280, ffs=5_280, brams=30, sprams=4, multipliers=8, logic_cells=5_280),
        nextpnr=("--up5k", "--package=sg48", "--freq=60"),
    ),
    Family(
        name="xilinx",
        synthesis="synth_xilinx -flatten -nowidelut -noiopad -noclkbuf",
        cells={
            "luts": {
                **dict.fromkeys(("LUT[1-6]", "INV", "SRL*", "RAM32X1S", "RAM64X1S"), 1),
                **dict.fromkeys(("RAM32X1D", "RAM64X1D", "RAM128X1S"), 2),
                **dict.fromkeys(("RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"), 4),
            },
            "ffs": {"FD?E*": 1},
            "brams": {"RAMB18E1": 1, "RAMB36E1": 2},
            "multipliers": {"DSP48E1": 1},
        },
        lut_inputs=6,
        rams=(
            *_18_KBIT_RAMS,
            Ram(32_768, 1, 255, Resources(brams=2)),
            Ram(32, 6, 8, Resources(luts=4), refund=7),
            Ram(64, 3, 8, Resources(luts=4), refund=7),
        ),
        multiplier=(25, 18),
        smallest_product=9,
        bram_kbits=18,
        device="XC7A100T",
        capacity=Resources(luts=63_400, ffs=126_800, brams=270, multipliers=240),
    ),
    Family(
        name="gowin",
        synthesis="synth_gowin -nowidelut -noiopads",
        cells={
            "luts": {"LUT[1-4]": 1, "ALU": 1, "RAM16S*": 6},
            "ffs": {"DFF*": 1},
            "brams": dict.fromkeys(("SP", "SPX9", "SDP*", "DP*", "pROM*"), 1),
            "multipliers": {"MULT9X9": 1, "MULT18X18": 1, "MULT36X36": 4},
        },
        rams=(*_18_KBIT_RAMS, _16_BY_4_RAM._replace(refund=4)),
        smallest_product=11,
        bram_kbits=18,
        device="GW1NR-9",
        capacity=Resources(luts=8_640, ffs=6_480, brams=26, multipliers=20),
    ),
)
FAMILIES = {family.name: family for family in _FAMILIES}


def family_for(design: object, target: str) -> Family:
    if target not in FAMILIES:
        raise InputError(f"there is no FPGA target {target!r}; give one of {', '.join(FAMILIES)}")
    if getattr(design, "spram", False) and not FAMILIES[target].capacity.sprams:
        raise InputError(f"{target} has no SPRAM: leave out the spram option")
    return FAMILIES[target]
