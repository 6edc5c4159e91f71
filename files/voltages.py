"""Curves of bit-error rate against supply voltage: published ones, and users' own."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hyperloom.files.measurements import VOLTS, Measurements
from hyperloom.files.opening import naming
from hyperloom.model.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class VoltageCurve:
    """The rate, and perhaps the energy of an access, at each voltage. `nominal` is by default the highest."""

    volts: tuple[float, ...]
    bers: tuple[float, ...]
    energies: tuple[float, ...] | None = None
    nominal: float | None = None
    unit: str = "V"
    source: str = "the user's curve"

    def __post_init__(self) -> None:
        if not self.volts or {len(self.bers), len(self.energies or self.volts)} != {len(self.volts)}:
            raise InputError("a curve needs at least one voltage, with a rate for each, and an energy for each or none")
        if not all(0 < volts < np.inf for volts in self.volts):
            raise InputError("every voltage must be above 0")
        if twice := [volts for volts, count in Counter(self.volts).items() if count > 1]:
            raise InputError(f"the voltage {twice[0]:g} is listed twice: give one rate for each voltage")


def _block_ram(board: str, volts: tuple[float, ...], bers: tuple[float, ...]) -> VoltageCurve:
    source = f"28 nm block RAM on a {board}, from the data of Salami et al., FPGA-BRAMs-Undervoltig-Study"
    return VoltageCurve(volts=volts, bers=bers, nominal=1.0, source=source)


PUBLISHED = {
    "sram-14nm": VoltageCurve(
        volts=(1.0, 0.958, 0.917, 0.875, 0.833, 0.792, 0.75),
        bers=(0.0, 1.9e-6, 6.9e-5, 1.3e-3, 1.1e-2, 5.6e-2, 0.21),
        energies=(1.0, 0.92, 0.84, 0.77, 0.69, 0.63, 0.56),
        unit="x Vmin",
        source='14 nm SRAM, read from a figure in Stutz et al., "Bit Error Robustness for Energy-Efficient DNN '
        'Accelerators", MLSys 2021; Vmin is the lowest error-free voltage',
    ),
    "bram-vc707": _block_ram(
        "VC707", (0.60, 0.59, 0.58, 0.57, 0.56, 0.55, 0.54), (1.2e-7, 7.1e-7, 4.3e-6, 2.3e-5, 8.1e-5, 2.2e-4, 7.0e-4)
    ),
    "bram-kc705": _block_ram(
        "KC705", (0.59, 0.58, 0.57, 0.56, 0.55, 0.54, 0.53), (1.4e-7, 5.5e-7, 1.8e-6, 4.3e-6, 1.7e-5, 4.7e-5, 1.6e-4)
    ),
}


def read_voltage_curve(curve: str | Path, *, decimal: str | None = None, **layout: Any) -> VoltageCurve:
    """A published curve by its name, or a table of volts, error rate and perhaps energy."""
    if str(curve).lower() in PUBLISHED:
        return PUBLISHED[str(curve).lower()]
    if not Path(curve).exists():
        raise InputError(f"{curve} is neither a file nor a built-in curve: {', '.join(PUBLISHED)}")
    columns = Measurements(curve, decimal, layout)
    with naming(curve):
        energy, ber, volts = _fields(columns)
        voltages, rates = columns.volts(volts), columns.numbers(ber)
        columns.require(
            ber, ~(rates < 0) & ~(rates > 0.5), "a rate must be from 0 to 0.5; for percentages, put % in the header"
        )
        if not (known := ~np.isnan(rates)).all():
            log.warning(
                "%s has no rate at %s V, so the sweep leaves that out.", curve, ", ".join(map(str, voltages[~known]))
            )
        energies = None
        if energy and any(columns.table.column(energy)):
            energies = columns.numbers(energy)
            columns.require(energy, (energies > 0) | ~known, "an energy must be above 0")
        return VoltageCurve(
            volts=tuple(voltages[known].tolist()),
            bers=tuple(rates[known].tolist()),
            energies=None if energies is None else tuple(energies[known].tolist()),
            source=Path(curve).name,
        )


def _fields(columns: Measurements) -> tuple[str | None, str, str]:
    fields = columns.table.fields
    if not columns.table.has_header and len(fields) in (2, 3):
        return fields[2] if fields[2:] else None, fields[1], fields[0]
    energy = columns.find("energy", "energy|[fpnu]j")
    ber = columns.find("error rate", "ber|rate|errors?|prob(ability)?|p")
    volts = columns.find("voltage", VOLTS)
    if ber is None or volts is None:
        raise InputError(f"a curve needs columns named volts and ber, and perhaps energy, not {', '.join(fields[:10])}")
    return energy, ber, volts
