"""What a number of simulated chips can and cannot show."""

import math

import numpy as np

from hyperloom.model.chance import deviations

CONFIDENCE = 0.95
MOST_CHIPS = 0.99
CHIPS_FOR_MOST = math.ceil(math.log(1 - CONFIDENCE) / math.log(MOST_CHIPS))


def interval(accuracies: np.ndarray, questions: int) -> tuple[float, float]:
    """For the mean over all chips: Student's interval, widened to Wilson's so that chips that agree prove no more
    than their answers can."""
    from scipy.special import stdtrit  # late, so that workers start sooner

    mean, chips, tail = float(accuracies.mean()), len(accuracies), (1 - CONFIDENCE) / 2
    student = float(stdtrit(chips - 1, 1 - tail) * accuracies.std(ddof=1)) / math.sqrt(chips) if chips > 1 else 0
    pull = deviations(tail) ** 2 / (chips * questions)
    centre, wilson = (mean + pull / 2) / (1 + pull), math.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
    return max(min(mean - student, centre - wilson), 0), min(max(mean + student, centre + wilson), 1)


def holds_for_most(failures: np.ndarray, chips: int) -> np.ndarray:
    """Whether so few failures show, with CONFIDENCE, that MOST_CHIPS of all chips pass."""
    from scipy.special import bdtr

    return np.asarray(bdtr(failures, chips, 1 - MOST_CHIPS) <= 1 - CONFIDENCE)
