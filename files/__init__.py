"""Users' files, read into the forms that the model takes."""

from hyperloom.files.datasets import read_inputs, read_training
from hyperloom.files.models import load_model, save_model
from hyperloom.files.tables import Table, read_table

__all__ = ["Table", "load_model", "read_inputs", "read_table", "read_training", "save_model"]
