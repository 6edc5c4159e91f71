"""The errors that Hyperloom raises on purpose. Each message names its cause."""

import operator


class HyperloomError(Exception):
    """Base of every error that is meant for the user to read."""


class InputError(HyperloomError, ValueError):
    """An argument, option or file is wrong, or is past a stated limit."""


def require_range(name: str, value: int, low: int, high: int) -> None:
    """Refuse anything but a whole number from `low` to `high` inclusive."""
    if not hasattr(value, "__index__"):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    if not low <= operator.index(value) <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}, not {value:,}")


def require_power_of_two(name: str, value: int, low: int, high: int) -> None:
    if not (isinstance(value, int) and low <= value <= high and value.bit_count() == 1):
        raise InputError(f"{name} must be a power of two from {low} to {high}, not {value}")
