"""Small configurations of every design, drawn from a seed, with the awkward sizes favoured."""

import random
from dataclasses import replace

import numpy as np

from hyperloom.hw import DESIGNS, ClassifierConfig, Config
from hyperloom.model import Classifier, Dataset, InputError, train

RANDOM_DESIGNS = (*DESIGNS, ClassifierConfig.design)
ENCODERS = ("record", "projection", "learned", "ngram", "signal")
SAMPLES_A_CLASS = 20


def random_config(design: str, seed: int) -> Config:
    if design not in RANDOM_DESIGNS:
        raise InputError(f"there is no random {design!r}; give one of {', '.join(RANDOM_DESIGNS)}")
    rng = random.Random(f"{design} {seed}")
    faults = {"faults": rng.random() < 0.4, "all_sites": rng.random() < 0.2, "harden": rng.random() < 0.2}
    # An injector takes many cycles for each beat, and they are slow to simulate.
    is_slow = design in ("item-memory", "core") and (faults["faults"] or faults["all_sites"])
    width, items = 8 << rng.randrange(3 if is_slow else 6), rng.randint(1, 12 if is_slow else 40)
    dim = max(8, rng.randint(0, 3 if is_slow else 6) * width + rng.choice([0, 1, -1, rng.randrange(width)]))
    if design == ClassifierConfig.design:
        encoder = rng.choice(ENCODERS)
        model = random_model(encoder, rng, rng.randint(16, 70), rng.randint(1, 8), rng.randint(2, 6))
        config = ClassifierConfig(model=model, width=min(width, 64), learn_on_chip=rng.random() < 0.3)
        if encoder in ("projection", "learned") and not faults["all_sites"]:
            config = replace(config, batch=rng.randint(1, 3))
        if encoder == "ngram":
            config = replace(config, max_length=rng.randint(10, 50))
        return replace(config, blank=rng.random() < 0.5, spram=rng.random() < 0.2, **faults)  # type: ignore[arg-type]
    counter_bits = rng.randint(2, 9)
    choices = faults | {
        "dim": dim,
        "width": width,
        "items": items,
        "banks": 1 << rng.randint(0, min((items - 1).bit_length(), 3)),
        "top_k": rng.randint(1, 9),
        "counter_bits": counter_bits,
        "inputs": rng.choice([None, None, rng.randint(1, min(2**counter_bits - 1, 20))]),
        "vectors": 1 << rng.randint(0, min(counter_bits, 3)),
        "spram": rng.random() < 0.3,
        "shift": rng.randint(-5000, 5000),
        "seed": rng.getrandbits(32),
        "lanes": min(8, max(2, width >> rng.randint(1, 3))),
        "ternary": rng.random() < 0.5,
        "ties": rng.choice(["parity", "parity", "zero", "one"]),
    }
    if not (faults["all_sites"] or faults["harden"]):
        choices["queries"] = rng.choice([1, 1, 2, 3, 5])
    return DESIGNS[design](**{name: choices[name] for name in DESIGNS[design]().options if name in choices})  # type: ignore[arg-type]


def random_model(encoder: str, rng: random.Random, dim: int, features: int, classes: int) -> Classifier:
    """Trained on noise, which is enough to give it a real model's shape."""
    labels = np.arange(SAMPLES_A_CLASS * classes) // SAMPLES_A_CLASS
    if encoder == "ngram":
        texts = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz ", k=20)) for _ in labels]
        return train(Dataset(texts, labels), encoder=encoder, dim=dim, holdout=0, epochs=1).model
    rows = np.array([[rng.gauss(0, 20) for _ in range(features)] for _ in labels])
    dataset = Dataset(rows.astype(np.int8) if rng.random() < 0.5 else rows, labels)
    window, hop = (rng.randint(4, 8), rng.randint(1, 5)) if encoder == "signal" else (None, None)
    bits = rng.randint(1, 4)
    return train(dataset, encoder=encoder, dim=dim, bits=bits, window=window, hop=hop, holdout=0, epochs=1).model
