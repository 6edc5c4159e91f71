"""What chance alone can do: the statistics that tell a match from noise."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from hyperloom.model.errors import InputError


def member_cosine(inputs: int) -> float:
    """The expected cosine between a binary bundle of random vectors and any one of them."""
    half = inputs // 2
    return math.exp(math.lgamma(2 * half + 1) - 2 * math.lgamma(half + 1) - 2 * half * math.log(2))


def distance_probabilities(dim: int, cosine: float) -> NDArray[np.float64]:
    """The binomial probability of each distance from 0 to `dim`, between vectors of this expected cosine."""
    distance = np.arange(dim + 1)
    differ = (1 - cosine) / 2
    if not 0 < differ < 1:
        return (distance == round(differ) * dim).astype(float)
    log_ways = np.concatenate([[0.0], np.cumsum(np.log(distance[:0:-1] / distance[1:]))])
    return np.exp(log_ways + distance * math.log(differ) + (dim - distance) * math.log1p(-differ))


def recall_probability(dim: int, cosine: float, candidates: int) -> float:
    """How often the right one of `candidates` vectors is the nearest, when the others are unrelated."""
    unrelated = distance_probabilities(dim, 0)
    at_least = np.cumsum(unrelated[::-1])[::-1].clip(max=1)
    # Equal distances go to the lowest index, and the right vector is as likely to be at any index. The sum
    # over those indices is a geometric series in the share of the remaining distances that tie.
    tie = (unrelated / at_least.clip(min=1e-300)).clip(1e-300, 1 - 1e-16)
    wins = at_least ** (candidates - 1) * -np.expm1(candidates * np.log1p(-tie)) / tie
    return float(distance_probabilities(dim, cosine) @ wins / candidates)


def deviations(probability: float) -> float:
    """How many standard deviations out the one-sided normal tail has this probability."""
    return -NormalDist().inv_cdf(probability)


@dataclass(frozen=True)
class Threshold:
    """A radius that separates matches from chance, for `rows` candidates compared on `dim` bits."""

    dim: int
    rows: int
    radius: int

    @classmethod
    def against_chance(cls, dim: int, rows: int, false_match: float) -> "Threshold":
        """The widest radius that lets in an unrelated row with at most this probability; -1 if none does."""
        if not 0 < false_match < 1:
            raise InputError(f"false_match must lie between 0 and 1, not {false_match}")
        within = np.cumsum(distance_probabilities(dim, 0))
        return cls(dim, rows, int(np.searchsorted(within, false_match / max(rows, 1), side="right")) - 1)

    @property
    def false_match(self) -> float:
        """An upper bound on the probability that some unrelated row lies within the radius."""
        return float(self.rows * distance_probabilities(self.dim, 0)[: self.radius + 1].sum())

    def miss(self, cosine: float) -> float:
        """The probability that a true match of this expected cosine lies outside the radius."""
        return float(distance_probabilities(self.dim, cosine)[self.radius + 1 :].sum())
