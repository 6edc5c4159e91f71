"""Timing constraints, in SDC."""

from collections.abc import Iterable

from hyperloom.hw.verilog import Pin
from hyperloom.model.errors import InputError

MAX_CLOCK = 10e9
OUTSIDE = 0.2  # of a period, on each side of the design


def require_clock(clock: float) -> None:
    if not 1e3 <= clock <= MAX_CLOCK:
        raise InputError(f"the clock must be from 0.001 to {MAX_CLOCK / 1e6:,.0f} MHz, not {clock / 1e6:g} MHz")


def to_sdc(pins: Iterable[Pin], clock: float) -> str:
    """For a module with `clk` and these pins, at `clock` Hz. No path is false or takes several cycles."""
    require_clock(clock)
    lines = [
        f"# Times are in ns. The logic outside may take {OUTSIDE:.0%} of a period on each side.",
        "# Add your own process's driving cells, loads and clock uncertainty.",
        f"set period {1e9 / clock:.4f}",
        f"set outside [expr {{{OUTSIDE} * $period}}]",
        "create_clock -name clk -period $period [get_ports clk]",
    ]
    for name, bits, is_input in pins:
        ports = f"{{{name}[*]}}" if bits > 1 else name
        lines.append(f"set_{'input' if is_input else 'output'}_delay -clock clk $outside [get_ports {ports}]")
    return "\n".join([*lines, ""])
