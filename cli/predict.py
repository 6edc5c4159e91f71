"""`hyperloom predict`."""

import sys
from argparse import Namespace
from contextlib import nullcontext

from hyperloom.cli.arguments.shared import LAYOUT, given
from hyperloom.cli.printing import print_json, progress
from hyperloom.cli.scores import score_fields, score_lines
from hyperloom.files import load_model, read_inputs
from hyperloom.model import Outcome
from hyperloom.model.learning.scoring import score
from hyperloom.sim import open_classifier


def run(args: Namespace) -> bool:
    model = load_model(args.model)
    dataset, pure = model.prepare(read_inputs(args.data, model, **given(args, "label", "decimal", *LAYOUT)))
    options = given(args, "width", "max_length")
    with nullcontext() if args.backend == "model" else open_classifier(args.backend, model, **options) as hardware:
        answers = (hardware or model).classify(dataset.data, progress)
    rtl = hardware if args.backend == "rtl" else None
    predictions, result = model.name_answers(answers), score(model, answers, dataset.labels, pure)

    if args.json:
        details = {
            "distances": answers.distances.tolist(),
            "margins": answers.margins.tolist(),
            "backend": args.backend,
        }
        print_json(
            predictions=predictions,
            **(score_fields(result) if result else {}),
            **details,
            **({"cycles": rtl.cycles} if rtl else {}),
        )
        return True
    for label, outcome in zip(predictions, answers.outcomes.tolist(), strict=True):
        name = f"({Outcome(outcome).name.lower().replace('_', ' ')})" if label is None else str(label)
        print(" ".join(name.splitlines()))  # a line for each sample, whatever its label holds
    if result:
        print(score_lines(result)[0], file=sys.stderr)
    if rtl:
        print(
            f"Simulated {len(predictions):,} samples in {rtl.cycles:,} clock cycles, at width {rtl.config.width}.",
            file=sys.stderr,
        )
    return True
