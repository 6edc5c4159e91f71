"""`hyperloom train`."""

from argparse import Namespace

from hyperloom.cli.arguments.classifiers import TRAINING
from hyperloom.cli.arguments.shared import LAYOUT, as_flags, given
from hyperloom.cli.printing import print_json, progress
from hyperloom.cli.scores import score_fields, score_lines
from hyperloom.files import load_model, read_inputs, read_training, save_model
from hyperloom.files.datasets import read_parts_like
from hyperloom.files.models import require_model_path
from hyperloom.model import InputError, adapt, evaluate, train
from hyperloom.model.learning.recipes import Recipe
from hyperloom.model.learning.training import Training


def run(args: Namespace) -> bool:
    require_model_path(args.output)
    model, score, split, trained_on = _train(args) if args.start is None else _adapt(args)
    save_model(model, args.output)

    if args.json:
        columns = [column.name for column in model.schema.columns]
        about = {"encoder": model.encoder.name, "dim": model.dim, "columns": columns, "radius": model.radius}
        print_json(**score_fields(score), split=split, trained_on=trained_on, **about, model=args.output)
        return True
    print(f"Model:    {model}")
    if model.schema.label is not None:
        print(f"Label:    {model.schema.label!r}, from {len(model.schema.columns):,} columns")
    if model.radius is not None:
        print(f"Unknown:  beyond a distance of {model.radius:,}")
    print(f"Split:    {trained_on:,} to train on; " + (f"{score.count:,} to score, {split}" if score else split))
    print("\n".join([*(score_lines(score) if score else []), f"Wrote {args.output}"]))
    return True


def _train(args: Namespace) -> Training:
    Recipe(**given(args, *set(TRAINING) - {"holdout"}))  # refuses a bad option before a large file is read
    columns = given(args, "label", "group", "ignore", "keep", "decimal", *LAYOUT)
    training, test = read_training(
        args.data, args.test, text=args.encoder == "ngram", is_log=args.window is not None, **columns
    )
    return train(training, test, progress=progress, **given(args, *TRAINING))


def _adapt(args: Namespace) -> Training:
    if fixed := given(args, *TRAINING, "group", "ignore", "keep"):
        raise InputError(
            f"--from keeps the model's encoder and learns from every sample, so it takes no {as_flags(list(fixed))}"
        )
    start, reading = load_model(args.start), given(args, "label", "decimal", *LAYOUT)
    training, test = read_parts_like(args.data, start, **reading)
    test = test if args.test is None else read_inputs(args.test, start, **reading)
    model = adapt(start, training, progress)
    if test is None:
        return Training(model, None, "nothing held out", len(training))
    return Training(model, evaluate(model, test, progress), "the test set", len(training))
