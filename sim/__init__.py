"""Running designs: generated folders, cocotb regressions, and the `rtl` and `serial:PORT` back ends."""

from hyperloom.sim.backends import open_backend, open_classifier
from hyperloom.sim.classifier import RtlClassifier
from hyperloom.sim.frames import LinkError
from hyperloom.sim.generation import generate
from hyperloom.sim.rtl import RtlBackend
from hyperloom.sim.selftest import selftest
from hyperloom.sim.serial import SerialBackend, SerialClassifier, read_classes
from hyperloom.sim.verification import Verdict, verify

__all__ = [
    "LinkError",
    "RtlBackend",
    "RtlClassifier",
    "SerialBackend",
    "SerialClassifier",
    "Verdict",
    "generate",
    "open_backend",
    "open_classifier",
    "read_classes",
    "selftest",
    "verify",
]
