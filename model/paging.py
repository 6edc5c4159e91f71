"""Searching more vectors than a core's item memory holds."""

import numpy as np

from hyperloom.model.backend import Backend
from hyperloom.model.expressions import Cue, Expression
from hyperloom.model.progress import Progress, quietly
from hyperloom.model.ranking import NO_MATCH, Matches, merge
from hyperloom.model.ternary import Ternary
from hyperloom.model.vectors import Vectors


def paged_search(
    backend: Backend,
    vectors: Vectors,
    query: Cue,
    k: int,
    radius: int | None = None,
    *,
    progress: Progress = quietly,
    description: str = "searching",
) -> Matches:
    """Load `vectors` into the free rows a page at a time and search each, as if all of them had fitted."""
    if isinstance(query.sign if isinstance(query, Ternary) else query, Expression):
        query = backend.run(query)  # type: ignore[arg-type]  # once, while there are rows to spare for it
    page = max(len(backend.free_rows), 1)
    found: list[Matches] = []
    for start in progress(range(0, max(len(vectors), 1), page), description):
        with backend.scope():
            rows, distances = backend.run(backend.store(vectors[start : start + page]).search(query, k, radius))
        found.append(Matches(np.where(rows == NO_MATCH, NO_MATCH, rows + start), distances))
        if k and len(found) > 16:
            found = [merge(found, k)]
    return merge(found, k)
