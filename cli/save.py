"""`hyperloom save`."""

from argparse import Namespace

import numpy as np

from hyperloom.cli.printing import print_json
from hyperloom.files import load_model, save_model
from hyperloom.files.models import require_model_path
from hyperloom.sim import read_classes


def run(args: Namespace) -> bool:
    model = load_model(args.model)
    require_model_path(args.output)
    adapted = read_classes(args.backend, model)
    save_model(adapted, args.output)
    rows = model.rows_of(adapted.labels)
    is_same = [row >= 0 and vector == model.classes[row] for row, vector in zip(rows, adapted.classes, strict=True)]
    changed = adapted.labels[~np.array(is_same)].tolist()
    if args.json:
        print_json(labels=adapted.labels.tolist(), changed=changed, model=args.output)
    else:
        print(f"Changed or new: {', '.join(map(repr, changed)) or 'no class'}\nWrote {args.output}")
    return True
