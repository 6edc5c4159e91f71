"""The errors that Hyperloom raises on purpose. Each message names its cause."""


class HyperloomError(Exception):
    """Base of every error that is meant for the user to read."""


class InputError(HyperloomError, ValueError):
    """An argument, option or file is wrong, or is past a stated limit."""


def require_range(name: str, value: float, low: float, high: float) -> None:
    """Refuse a value outside `low` to `high` inclusive."""
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}, not {value:,}")
