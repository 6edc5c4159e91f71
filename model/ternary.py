"""Vectors of +1, 0 and -1, as two binary planes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from hyperloom.model.vectors import Vectors

if TYPE_CHECKING:
    from hyperloom.model.expressions import Expression

# Operations take values, which the host works out at once, or expressions, which a core evaluates.
Operand = TypeVar("Operand", Vectors, "Expression")


@dataclass(frozen=True)
class Ternary(Generic[Operand]):
    """`sign` is 1 for -1 and `nonzero` is 0 for 0. As a query, it compares only the non-zero positions."""

    sign: Operand
    nonzero: Operand

    def __post_init__(self) -> None:
        if isinstance(self.sign, Vectors) and isinstance(self.nonzero, Vectors):
            # One spelling of zero, so that equal values compare equal.
            object.__setattr__(self, "sign", self.sign & self.nonzero)

    def permute(self, shift: int = 1) -> Ternary[Operand]:
        return Ternary(self.sign.permute(shift), self.nonzero.permute(shift))

    def __xor__(self, other: Any) -> Ternary[Operand]:
        """Bind to a binary vector. Zeros stay zero."""
        if isinstance(other, Ternary):
            return NotImplemented
        return Ternary(self.sign ^ other, self.nonzero)

    __rxor__ = __xor__

    def to_bipolar(self: Ternary[Vectors]) -> NDArray[np.int8]:
        return self.sign.to_bipolar() * self.nonzero.to_bools()
