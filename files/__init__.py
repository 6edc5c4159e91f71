"""Users' files, read into the forms that the model takes."""

from hyperloom.files.tables import Table, read_table

__all__ = ["Table", "read_table"]
