"""Sweeps of error rates and voltages."""
