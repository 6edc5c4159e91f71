"""Bind, permute and bundle. On `Vectors` they compute at once; on expressions they build a program."""

import functools
import operator
from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from hyperloom.model.expressions import Bundle, NonZero, load
from hyperloom.model.majority import Ties, majority, reduced_weights
from hyperloom.model.ternary import Operand, Ternary
from hyperloom.model.vectors import Vectors, stack


def bind(first: Operand, second: Operand, *others: Operand) -> Operand:
    """XOR, also written `a ^ b`. The result is unlike any of its inputs."""
    return functools.reduce(operator.xor, others, first ^ second)


def unbind(bound: Operand, key: Operand) -> Operand:
    """Undo `bind`, which is its own inverse."""
    return bound ^ key


def permute(vectors: Operand, shift: int = 1) -> Operand:
    """`np.roll` over all the bits, by any signed amount."""
    return vectors.permute(shift)


def bundle(inputs: Iterable[Operand], weights: ArrayLike | None = None, *, ties: str = "parity") -> Operand:
    """The exact majority of a list of vectors, or of a batch along its first axis.

    `weights` are signed whole numbers. `ties` is "parity", "zero" or "one".
    """
    return _vote(inputs, weights, Ties.parse(ties))[0]


def ternary_bundle(inputs: Iterable[Operand], weights: ArrayLike | None = None) -> Ternary[Operand]:
    """The sign of the weighted bipolar sum, with its zeros kept."""
    return Ternary(*_vote(inputs, weights, Ties.ZERO))


def _vote(inputs: Iterable[Any], weights: ArrayLike | None, ties: Ties) -> tuple[Any, Any]:
    parts = inputs if isinstance(inputs, Vectors) else list(inputs)
    reduced = reduced_weights(weights, len(parts))
    if isinstance(parts, Vectors) or all(isinstance(part, Vectors) for part in parts):
        return majority(stack(parts), reduced, ties)
    node = Bundle(tuple(map(load, parts)), reduced, ties)
    return node, NonZero(node)
