"""How large a user's file may be. The manual's page on limits lists these."""

from hyperloom.model.errors import InputError

MAX_BYTES = 500_000_000  # of a table, or of a folder's texts
MAX_ROWS = 5_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 100_000_000
MAX_SHEET_CELLS = 25_000_000

# Unpacked:
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_ARRAY_BYTES = 4_000_000_000
MAX_MODEL_BYTES = 200_000_000

# A workbook may unpack to this many times its size, or to the size of a small one. Each cell's address is
# different, so even a sheet of zeros shrinks far less.
MAX_EXPANSION, SMALL_WORKBOOK_BYTES = 200, 20_000_000


def require_at_most(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {things} is over the limit of {limit:,}")
