"""A design's folder: Verilog, configuration, a page on its ports, test vectors and a testbench."""

import inspect
import json
import random
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hyperloom.files.models import model_bytes
from hyperloom.hw import ClassifierConfig, Config, to_verilog
from hyperloom.hw.verilog import banner, module_name
from hyperloom.model import Classifier
from hyperloom.model.learning.datasets import Column
from hyperloom.model.learning.quantiser import WHOLE, Quantiser
from hyperloom.sim.benches import make_traffic
from hyperloom.sim.manifest import MODEL_SUFFIX, SUFFIX, Manifest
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
    files: dict[str, str | bytes] = {
        f"{top}.v": to_verilog(config, name),
        f"{top}_tb.v": templates.get_template("testbench.v.jinja").render(facts),
        f"{top}.md": templates.get_template("ports.md.jinja").render(facts, about=inspect.getdoc(config)),
        f"{top}{SUFFIX}": Manifest(config, top).to_json(),
    }
    if isinstance(config, ClassifierConfig):
        files |= {f"{top}.inputs.json": _inputs(config.model), top + MODEL_SUFFIX: model_bytes(config.model)}
    return write_files(Path(folder), files | {f"{top}.{kind}.hex": text for kind, text in _vectors(traffic).items()})


def _inputs(model: Classifier) -> str:
    """What a classifier's user must know: the label of each row, and where each value on s_axis comes from."""
    described: dict[str, object] = {"labels": model.labels.tolist()}
    quantiser = getattr(model.encoder, "quantiser", None)
    if isinstance(quantiser, Quantiser):
        columns = model.schema.columns or [Column(str(place + 1)) for place in range(quantiser.columns)]
        features = []
        for place, source in enumerate(quantiser.source):
            column, category = columns[source], quantiser.category[place]
            feature: dict[str, object] = {"column": column.name}
            if column.categories and category != WHOLE:
                feature["equals"] = column.categories[category]
            else:
                feature |= {"categories": column.categories} if column.categories else {}
                feature["missing"] = quantiser.fill[source]
            scaling = {
                "gain": quantiser.gain[place],
                "offset": quantiser.offset[place],
                "top": int(quantiser.tops[place]),
            }
            features.append(feature | scaling)
        described |= {"quantised_on_chip": bool(quantiser.input_bits), "features": features}
    return json.dumps(described, indent=1) + "\n"


def _vectors(traffic: Traffic) -> dict[str, str]:
    files = {}
    for name, port in traffic.ports.items():
        beats, gates = traffic.beats[name], traffic.gates[name]
        files[name] = "".join(f"{beat:0{-(-port.layout.size // 4)}x}\n" for beat in beats)
        if gates:
            waits = {place: list(traffic.ports).index(gate.port) << 32 | gate.beats for place, gate in gates.items()}
            files[f"{name}.order"] = "".join(f"{waits.get(place, 0):09x}\n" for place in range(len(beats)))
    return files
