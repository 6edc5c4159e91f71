"""How long jobs say how far they have come."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

Step = TypeVar("Step")


class Progress(Protocol):
    """Passes the steps of a long job through, and may show how far it has come. `tqdm` is one."""

    def __call__(self, steps: Sequence[Step], description: str, /) -> Iterable[Step]: ...


def quietly(steps: Sequence[Step], description: str) -> Iterable[Step]:
    return steps
