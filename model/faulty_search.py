"""The distances that a search sees when bits flip in its query, in its rows or in the distances themselves."""

import numpy as np

from hyperloom.model.faults import Settings, Site
from hyperloom.model.ranking import Matches
from hyperloom.model.similarity import Query, distances, hamming
from hyperloom.model.ternary import Ternary
from hyperloom.model.vectors import Integers, Vectors

SEARCH_SITES = (Site.MEMORY, Site.QUERY, Site.DISTANCE)


def faulty_candidates(
    settings: Settings,
    query: Query,
    stored: Vectors,
    rows: Integers,
    operations: Integers,
    *,
    copies: int = 1,
    reads: Integers | None = None,
) -> Matches:
    """Each of the `stored` vectors, which lie in `rows`, as a candidate in each of the searches `operations`.

    `reads` numbers the searches for the memory's injector, where that counts other operations too.
    """
    signs = settings.flip(query.sign if isinstance(query, Ternary) else query, Site.QUERY, operations, 0)
    query = Ternary(signs, query.nonzero) if isinstance(query, Ternary) else signs
    if settings.strikes(Site.MEMORY) and settings.is_fresh:
        # Each search sees its own flips, so the rows are compared one by one.
        table = np.zeros((len(operations), len(rows)), np.int64)
        for place, row in enumerate(rows):
            seen = settings.flip(stored[place], Site.MEMORY, operations if reads is None else reads, row)
            table[:, place] = hamming(query, seen)
    else:
        table = distances(query, settings.flip(stored, Site.MEMORY, 0, rows))
    if settings.strikes(Site.DISTANCE):
        table = settings.flip_distances(table, stored.dim, operations[:, None], rows, copies)
    return Matches(rows, table)
