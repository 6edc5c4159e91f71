"""What every table format is read into before its header is known."""

from dataclasses import dataclass

from hyperloom.model.errors import InputError

Row = tuple[str, ...]


@dataclass(frozen=True)
class Grid:
    """A file's non-empty rows, of any length, with the white space around each cell removed."""

    rows: list[Row]
    numbers: list[int]  # where each row starts, counted as the user's editor or spreadsheet does
    unit: str  # what those numbers count: "line" or "row"

    def place(self, index: int) -> str:
        return f"{self.unit} {self.numbers[index]}"


class LayoutError(InputError):
    """A table's layout is unclear. `advice` names the options that settle it, which not every reader has."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause}; {advice}" if advice else cause)  # a copy is made from the whole message
        self.cause = cause
