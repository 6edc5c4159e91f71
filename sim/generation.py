"""A design's folder: Verilog, configuration, a page on its ports, test vectors and a testbench."""

import inspect
import random
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hyperloom.files.models import model_bytes
from hyperloom.hw import ClassifierConfig, Config, to_verilog
from hyperloom.hw.axi import WRAPPER_SUFFIX, wrapper_pins, wrapper_verilog
from hyperloom.hw.axi_map import RegisterMap
from hyperloom.hw.classifier.pipeline import DEFAULT_CLOCK
from hyperloom.hw.constraints import require_clock, to_sdc
from hyperloom.hw.macros import macros_in
from hyperloom.hw.verilog import banner, for_asic, module_name, pins_of
from hyperloom.sim.benches import make_traffic
from hyperloom.sim.c_header import header_facts
from hyperloom.sim.manifest import MODEL_SUFFIX, SUFFIX, Manifest
from hyperloom.sim.model_inputs import describe_inputs
from hyperloom.sim.traffic import Traffic
from hyperloom.tools.writing import write_files


def generate(
    config: Config,
    folder: str | Path,
    *,
    name: str | None = None,
    asic: bool = False,
    axi: bool = False,
    clock: float = DEFAULT_CLOCK,
) -> list[Path]:
    """Write a design into `folder` and return its files, the Verilog first. All start with the module's name.

    `asic` is that of `to_verilog`, and adds constraints for `clock` Hz. `axi` adds the SoC wrapper and its C header.
    """
    require_clock(clock)
    config, top = for_asic(config) if asic else config, module_name(config, name)
    traffic, bus = make_traffic(config, random.Random(0)), RegisterMap(config) if axi else None
    vectors = {f"{top}.{kind}.hex": text for kind, text in _vectors(traffic).items()}
    verilog = {top: to_verilog(config, name, asic=asic)}
    if axi:
        verilog[top + WRAPPER_SUFFIX] = wrapper_verilog(config, name, asic=asic)
    templates = Environment(
        loader=PackageLoader("hyperloom.sim"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    comment = banner(config, name, asic=asic, axi=axi)
    templates.globals |= {"config": config, "top": top, "traffic": traffic, "banner": comment, "asic": asic, "bus": bus}

    def render(template: str, **facts: object) -> str:
        return templates.get_template(f"{template}.jinja").render(facts)

    macros = {
        macro.module(module): (macro, count)
        for module, text in verilog.items()
        for macro, count in macros_in(text, module).items()
    }
    files: dict[str, str | bytes] = {
        f"{top}.v": verilog[top],
        f"{top}_tb.v": render("testbench.v"),
        f"{top}.md": render("ports.md", about=inspect.getdoc(config), macros=macros, clock=clock),
        f"{top}{SUFFIX}": Manifest(config, top, asic).to_json(),
        f"{top}.core": render(
            "fusesoc.core", version=version("hyperloom"), outermost=[*verilog][-1], vector_files=vectors
        ),
    }
    if bus:
        files[f"{top}{WRAPPER_SUFFIX}.v"] = verilog[top + WRAPPER_SUFFIX]
        files[f"{top}{WRAPPER_SUFFIX}.h"] = render("driver.h", **header_facts(bus))
    if asic:
        pins = wrapper_pins(bus) if bus else pins_of(config)
        files[f"{top}.sdc"] = comment.replace("// ", "# ") + f"\n# For {[*verilog][-1]}.\n" + to_sdc(pins, clock)
    if isinstance(config, ClassifierConfig):
        files |= {f"{top}.inputs.json": describe_inputs(config.model), top + MODEL_SUFFIX: model_bytes(config.model)}
    return write_files(Path(folder), files | vectors)


def _vectors(traffic: Traffic) -> dict[str, str]:
    files = {}
    for name, port in traffic.ports.items():
        beats, gates = traffic.beats[name], traffic.gates[name]
        files[name] = "".join(f"{beat:0{-(-port.layout.size // 4)}x}\n" for beat in beats)
        if gates:
            waits = {place: list(traffic.ports).index(gate.port) << 32 | gate.beats for place, gate in gates.items()}
            files[f"{name}.order"] = "".join(f"{waits.get(place, 0):09x}\n" for place in range(len(beats)))
    return files
