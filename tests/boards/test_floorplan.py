import json
import re
from itertools import pairwise

import pytest

from hyperloom.boards.floorplan import BESIDE_A_RAM, NEXTPNR, RAM, Placement, place_rams, place_registers, ram_sites
from hyperloom.tools.programs import run_script

ROW = [f"X{x}/Y22/EBR0" for x in range(0, 40, 2)]


def test_rams_that_share_logic_lie_side_by_side():
    order = [3, 0, 5, 1, 4, 2]  # each one's output reaches the next through a register
    cells = {f"ram{n}": {"type": RAM, "connections": {"DI": [10 + n], "DO": [20 + n], "CS": ["0"]}} for n in range(6)}
    for source, sink in pairwise(order):
        cells[f"ff{source}"] = {"type": "TRELLIS_FF", "connections": {"DI": [20 + source], "Q": [10 + sink]}}
    sites = place_rams(cells, ROW, seed=1)
    places = [ROW.index(sites[f"ram{n}"]) for n in order]
    assert sorted(places) == list(range(min(places), min(places) + 6))
    assert places in (sorted(places), sorted(places, reverse=True))


def with_registers(rams, enables):
    """Each RAM has a flip-flop on an output for each of `enables`."""
    cells = {}
    for number, ram in enumerate(rams, 1):
        outputs = {f"DOA{bit}": [100 * number + bit] for bit in range(len(enables))}
        cells[ram] = {"type": RAM, "port_directions": dict.fromkeys(outputs, "output"), "connections": outputs}
        for bit, enable in enumerate(enables):
            pins = {"DI": outputs[f"DOA{bit}"], "CE": [enable]}
            about = {"parameters": {"CEMUX": "CE"}, "attributes": {}, "port_directions": dict.fromkeys(pins, "input")}
            cells[f"{ram}.{bit}"] = {"type": "TRELLIS_FF", "connections": pins, **about}
    return cells


def test_a_rams_registers_lie_beside_it_and_share_tiles_only_with_their_like():
    rams, enables = {"left": ROW[0], "next": ROW[1], "far": ROW[-1]}, [2] * 13 + [3] * 5
    cells = with_registers(rams, enables)
    cells["next"]["connections"]["DIA0"] = cells["far.0"]["connections"]["DI"] = [7]  # of what is written, not read
    sites = place_registers(cells, rams)
    assert set(sites) == set(cells) - set(rams) - {"far.0"}
    assert len(set(sites.values())) == len(sites)
    tiles = {}
    for name, site in sites.items():
        (x, y), (ram_x, ram_y) = (map(int, re.findall(r"\d+", each)[:2]) for each in (site, rams[name.split(".")[0]]))
        assert (x - ram_x, abs(y - ram_y)) in {(0, 1), (1, 1)}
        assert tiles.setdefault((x, y), cells[name]["connections"]["CE"]) == cells[name]["connections"]["CE"]


def test_rams_may_have_no_registers():
    assert place_registers(with_registers(["ram"], []), {"ram": ROW[0]}) == {}


@pytest.mark.long
@pytest.mark.parametrize(("size", "count"), [("--25k", 56), ("--45k", 108), ("--85k", 208)])
def test_nextpnr_accepts_every_tile_beside_a_ram(size, count, tmp_path):
    device = [size, "--package=CABGA381"]
    rams = {f"ram{number}": site for number, site in enumerate(ram_sites(device, count))}
    assert len(set(rams.values())) == count
    assert all(re.fullmatch(r"X\d+/Y\d+/EBR\d", site) for site in rams.values())
    cells = with_registers(rams, range(2, 2 + len(BESIDE_A_RAM)))
    sites = place_registers(cells, rams)
    assert len(set(sites.values())) == count * len(BESIDE_A_RAM)
    (tmp_path / "netlist.json").write_text(json.dumps({"modules": {"top": {"cells": cells}}}))
    placement = Placement(tmp_path / "netlist.json", "top", sites)
    placement.write(tmp_path)
    run_script(NEXTPNR, [*device, *placement.options, "--no-route", "--write=placed.json"], tmp_path)
    placed = json.loads((tmp_path / "placed.json").read_bytes())["modules"]["top"]["cells"]
    assert {name: placed[name]["attributes"]["NEXTPNR_BEL"] for name in sites} == sites
