"""Users' files, read into the forms that the model takes."""

from hyperloom.files.datasets import read_inputs, read_training
from hyperloom.files.fault_maps import MeasuredFaults, read_fault_map
from hyperloom.files.models import load_model, save_model
from hyperloom.files.tables import Table, read_table
from hyperloom.files.voltages import VoltageCurve, read_voltage_curve

__all__ = [
    "MeasuredFaults",
    "Table",
    "VoltageCurve",
    "load_model",
    "read_fault_map",
    "read_inputs",
    "read_table",
    "read_training",
    "read_voltage_curve",
    "save_model",
]
