"""The configuration file that `generate` writes beside a design's Verilog."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from hyperloom.files import load_model
from hyperloom.hw import DESIGNS, ClassifierConfig, Config
from hyperloom.hw.verilog import checked_name
from hyperloom.model import InputError

FORMAT = 1
SUFFIX = ".hyperloom.json"
MODEL_SUFFIX = ".model.npz"


class Manifest(NamedTuple):
    config: Config
    name: str
    asic: bool = False

    def to_json(self) -> str:
        about = {"format": FORMAT, "hyperloom": version("hyperloom"), "design": self.config.design}
        return (
            json.dumps({**about, "name": self.name, "asic": self.asic, "options": self.config.options}, indent=2) + "\n"
        )


def read_manifest(path: Path) -> Manifest:
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] != FORMAT:
            raise InputError(f"it has format {saved['format']}, and this Hyperloom reads format {FORMAT}")
        name, asic = checked_name(saved["name"]), saved.get("asic") is True
        if saved["design"] == ClassifierConfig.design:
            return Manifest(
                ClassifierConfig(model=load_model(path.with_name(name + MODEL_SUFFIX)), **saved["options"]), name, asic
            )
        return Manifest(DESIGNS[saved["design"]](**saved["options"]), name, asic)
    except KeyError as error:
        raise InputError(f"{path} is not a usable configuration: {error} is missing or unknown") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a usable configuration: {error}") from None
