"""The file that tells a classifier's user how to feed it and how to read its answers."""

import json

from hyperloom.model import Classifier
from hyperloom.model.learning.datasets import Column
from hyperloom.model.learning.quantiser import WHOLE, Quantiser


def describe_inputs(model: Classifier) -> str:
    """As JSON: the label of each row, and where each value on s_axis comes from."""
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
