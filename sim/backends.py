"""Back ends by name, for scripts that let their user choose."""

from dataclasses import asdict
from typing import Any

from hyperloom.hw import CoreConfig
from hyperloom.model import Backend, Classifier, InputError, Machine, ModelBackend
from hyperloom.sim.classifier import RtlClassifier
from hyperloom.sim.rtl import RtlBackend
from hyperloom.sim.serial import SerialBackend, SerialClassifier

SERIAL = "serial:"


def serial_address(name: str) -> str | None:
    """What follows `serial:` in a back end's name, if it starts so."""
    return name.removeprefix(SERIAL) if name.startswith(SERIAL) else None


def open_backend(name: str, machine: Machine | None = None, **hardware: Any) -> Backend:
    """The `model`, `rtl` or `serial:PORT` core. `hardware` options, such as `width`, never change an answer."""
    if (address := serial_address(name)) is not None:
        return SerialBackend(address, machine, **hardware)
    backends = {"model": ModelBackend, "rtl": RtlBackend}
    if name not in backends:
        raise InputError(f"the back end must be model, rtl or serial:PORT, not {name!r}")
    return backends[name](CoreConfig(**asdict(machine or Machine()) | hardware))


def open_classifier(name: str, model: Classifier, **options: Any) -> RtlClassifier:
    """The model's hardware on `rtl` or `serial:PORT`. A board must have been built with `options`."""
    if (address := serial_address(name)) is not None:
        return SerialClassifier(address, model, **options)
    if name != "rtl":
        raise InputError(f"a classifier's hardware runs on rtl or serial:PORT, not on {name!r}")
    return RtlClassifier(model, **options)
