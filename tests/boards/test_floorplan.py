import re
from itertools import pairwise

import pytest

from hyperloom.boards.floorplan import RAM, floorplan, ram_sites

ROW = [f"X{x}/Y22/EBR0" for x in range(0, 40, 2)]


def test_rams_that_share_logic_lie_side_by_side():
    order = [3, 0, 5, 1, 4, 2]  # each one's output reaches the next through a register
    cells = {f"ram{n}": {"type": RAM, "connections": {"DI": [10 + n], "DO": [20 + n], "CS": ["0"]}} for n in range(6)}
    for source, sink in pairwise(order):
        cells[f"ff{source}"] = {"type": "TRELLIS_FF", "connections": {"DI": [20 + source], "Q": [10 + sink]}}
    sites = floorplan(cells, ROW, seed=1)
    places = [ROW.index(sites[f"ram{n}"]) for n in order]
    assert sorted(places) == list(range(min(places), min(places) + 6))
    assert places in (sorted(places), sorted(places, reverse=True))


@pytest.mark.long
def test_the_sites_are_those_of_the_device():
    sites = ram_sites(["--25k", "--package", "CABGA381"], 56)
    assert len(set(sites)) == 56
    assert all(re.fullmatch(r"X\d+/Y\d+/EBR\d", site) for site in sites)
