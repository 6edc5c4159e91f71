"""Printing a classifier's score."""

from typing import Any

import numpy as np

from hyperloom.model.learning.scoring import Score

MOST_CLASSES_SHOWN = 40
LONGEST_NAME = 24


def score_fields(score: Score | None) -> dict[str, Any]:
    if score is None:
        return {"accuracy": None}
    figures = {name: getattr(score, name) for name in ("accuracy", "balanced_accuracy", "baseline", "labels")}
    return figures | {"scored_on": score.count, "confusion": score.confusion.tolist()}


def score_lines(score: Score) -> list[str]:
    """The summary, then the confusion matrix."""
    summary = (
        f"Accuracy: {score.accuracy:.2%} of {score.count:,}; balanced {score.balanced_accuracy:.2%}; "
        f"majority-class baseline {score.baseline:.2%}"
    )
    if len(score.labels) > MOST_CLASSES_SHOWN:
        return [summary, "The confusion matrix is too large to show: --json has it."]
    table = score.confusion if score.confusion[:, -1].any() else score.confusion[:, :-1]
    names = [" ".join(str(label).split())[:LONGEST_NAME] for label in score.labels]
    # Long labels would make the columns too wide, so they go by letter.
    is_short = max(map(len, names)) <= 4
    heads = [*(names if is_short else map(_letters, range(len(names)))), "none"][: table.shape[1]]
    width = 1 + max(len(str(np.max(table))), *map(len, heads))
    lines = ["Confusion, with a row for each true class:", "".join(head.rjust(width) for head in heads)]
    for head, name, counts in zip(heads, names, table.tolist(), strict=False):
        lines.append(
            "".join(str(count or ".").rjust(width) for count in counts) + ("  " if is_short else f"  {head}: ") + name
        )
    return [summary, "", *lines, ""]


def _letters(number: int) -> str:
    return "a" * (number // 26) + chr(ord("a") + number % 26)
