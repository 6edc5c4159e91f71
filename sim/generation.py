"""A design's folder: Verilog, configuration, a page on its ports, test vectors and a testbench."""

import inspect
import random
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hyperloom.hw import Config, to_verilog
from hyperloom.hw.verilog import banner, module_name
from hyperloom.sim.benches import make_traffic
from hyperloom.sim.manifest import SUFFIX, Manifest
from hyperloom.sim.traffic import Traffic
from hyperloom.tools.writing import write_files


def generate(config: Config, folder: str | Path, *, name: str | None = None) -> list[Path]:
    """Write a design into `folder` and return its files, the Verilog first. All start with the module's name."""
    top = module_name(config, name)
    traffic = make_traffic(config, random.Random(0))
    templates = Environment(
        loader=PackageLoader("hyperloom.sim"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    facts = {"config": config, "top": top, "traffic": traffic, "banner": banner(config, name)}
    files = {
        f"{top}.v": to_verilog(config, name),
        f"{top}_tb.v": templates.get_template("testbench.v.jinja").render(facts),
        f"{top}.md": templates.get_template("ports.md.jinja").render(facts, about=inspect.getdoc(config)),
        f"{top}{SUFFIX}": Manifest(config, top).to_json(),
    }
    return write_files(Path(folder), files | {f"{top}.{kind}.hex": text for kind, text in _vectors(traffic).items()})


def _vectors(traffic: Traffic) -> dict[str, str]:
    files = {}
    for name, port in traffic.ports.items():
        beats, gates = traffic.beats[name], traffic.gates[name]
        files[name] = "".join(f"{beat:0{-(-port.layout.size // 4)}x}\n" for beat in beats)
        if gates:
            waits = {place: list(traffic.ports).index(gate.port) << 32 | gate.beats for place, gate in gates.items()}
            files[f"{name}.order"] = "".join(f"{waits.get(place, 0):09x}\n" for place in range(len(beats)))
    return files
