"""Running designs: generated folders, cocotb regressions and the `rtl` back end."""

from hyperloom.sim.backends import open_backend
from hyperloom.sim.classifier import RtlClassifier
from hyperloom.sim.generation import generate
from hyperloom.sim.rtl import RtlBackend
from hyperloom.sim.verification import Verdict, verify

__all__ = ["RtlBackend", "RtlClassifier", "Verdict", "generate", "open_backend", "verify"]
