"""What the C header of the AXI wrapper says beyond the register map: codes, labels and the model's contents."""

import numpy as np

from hyperloom.hw import ClassifierConfig
from hyperloom.hw.axi_map import MAGIC, Command, Control, RegisterMap, State
from hyperloom.hw.classifier.memories import encoder_images, load_beats, shapes
from hyperloom.model import Outcome, Site


def header_facts(bus: RegisterMap) -> dict[str, object]:
    config = bus.config
    codes = {"STATUS": State, "CONTROL": Control, "COMMAND": Command, "SITE": Site}
    facts: dict[str, object] = {"magic": MAGIC, "codes": codes, "labels": [], "classes": []}
    if not isinstance(config, ClassifierConfig):
        return facts
    facts |= {"codes": codes | {"OUTCOME": Outcome}, "labels": [c_string(str(label)) for label in config.model.labels]}
    if config.blank:
        layout, images = config.layout, encoder_images(config.layout, config.model)
        facts["memories"] = {
            name: (shape.chunks, [beat["chunk"] for beat in load_beats(layout, {name: images[name]})])
            for name, shape in shapes(layout).items()
        }
        words = np.ascontiguousarray(config.model.classes.to_bytes()).view("<u4")
        facts["classes"] = words[:, : bus.vector_words].ravel().tolist()
    return facts


def c_string(text: str) -> str:
    """Octal escapes end after three digits, and leave no quote, comment or trigraph."""
    spelled = (
        chr(byte) if bytes([byte]).isalnum() or byte in b" _-." else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(spelled)}"'
