"""What every table format is read into before its header is known, and how large that may be."""

from dataclasses import dataclass

from hyperloom.model.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 100_000_000

Row = tuple[str, ...]


@dataclass(frozen=True)
class Grid:
    """A file's non-empty rows, of any length, with the white space around each cell removed."""

    rows: list[Row]
    numbers: list[int]  # where each row starts, counted as the user's editor or spreadsheet does
    unit: str  # what those numbers count: "line" or "row"

    def place(self, index: int) -> str:
        return f"{self.unit} {self.numbers[index]}"


def require_at_most(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {things} is over the limit of {limit:,}")
