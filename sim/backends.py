"""Back ends by name, for scripts that let their user choose."""

from dataclasses import asdict
from typing import Any

from hyperloom.hw import CoreConfig
from hyperloom.model import Backend, InputError, Machine, ModelBackend
from hyperloom.sim.rtl import RtlBackend


def open_backend(name: str, machine: Machine | None = None, **hardware: Any) -> Backend:
    """The `model` or `rtl` back end. `hardware` options, such as `width`, never change an answer."""
    backends = {"model": ModelBackend, "rtl": RtlBackend}
    if name not in backends:
        raise InputError(f"the back end must be {' or '.join(backends)}, not {name!r}")
    return backends[name](CoreConfig(**asdict(machine or Machine()) | hardware))
