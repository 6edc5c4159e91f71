"""Sweeps of error rates and voltages, over a table, a trained model or a program."""

from hyperloom.sim.sweeps.classifying import Classifying
from hyperloom.sim.sweeps.plan import Plan
from hyperloom.sim.sweeps.recalling import Recalling
from hyperloom.sim.sweeps.results import Results
from hyperloom.sim.sweeps.running import Running
from hyperloom.sim.sweeps.trials import MismatchError, sweep

__all__ = ["Classifying", "MismatchError", "Plan", "Recalling", "Results", "Running", "sweep"]
