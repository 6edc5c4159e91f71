"""Checking a board against the model, with nothing but what it says about itself."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hyperloom import model as golden
from hyperloom.hw import ClassifierConfig, CoreConfig
from hyperloom.model import Backend, Dataset, Faults, ModelBackend, Site, Vectors, adapt, bundle, item, load
from hyperloom.model.faults import Settings
from hyperloom.model.learning.classifier import MAX_CLASSES
from hyperloom.model.progress import Progress, quietly
from hyperloom.sim.classifier import RtlClassifier, read_rows
from hyperloom.sim.identity import Identity
from hyperloom.sim.rtl import RtlBackend
from hyperloom.sim.serial import Connection
from hyperloom.sim.stand_ins import ModelShape, random_samples, stand_in

SAMPLES = 6
BER = 0.25

Checks = Iterator[tuple[str, Callable[[], bool]]]


class Selftest(NamedTuple):
    """`checks` says which agree with the model. `resends` counts the frames that had to be sent again."""

    identity: Identity
    checks: dict[str, bool]
    resends: int

    @property
    def passed(self) -> bool:
        return all(self.checks.values())


def selftest(address: str, *, seed: int = 0, progress: Progress = quietly) -> Selftest:
    """Test the design on the serial port `address` with random data. A stand-alone one is only read."""
    with Connection(address) as board:
        config = board.identity.config
        if isinstance(config, ClassifierConfig):
            checks = _standalone(config, board) if board.identity.standalone else _classifier(config, board, seed)
        else:
            assert isinstance(config, CoreConfig)
            checks = _core(config, board, seed)
        results = {name: bool(check()) for name, check in progress(list(checks), "testing")}
        return Selftest(board.identity, results, board.line.resends)


def _core(config: CoreConfig, board: Connection, seed: int) -> Checks:
    backends = RtlBackend(config, board.design), ModelBackend(config)
    stored = golden.random(config.items, dim=config.dim, seed=seed)
    a, b, c = golden.random(3, dim=config.dim, seed=seed + 1)
    shift = random.Random(seed).randrange(config.dim)

    def agree(program: Callable[[Backend], Any]) -> bool:
        results = []
        for backend in backends:
            with backend.scope():
                results.append(program(backend))
        return results[0] == results[1] if isinstance(results[0], Vectors) else np.array_equal(*results)

    def search(backend: Backend) -> np.ndarray:
        rows = backend.store(stored)
        every, best = backend.run(rows.within(a, config.dim), rows.top(a, config.top_k))
        return np.concatenate([*every, *best])

    def faulty(backend: Backend) -> np.ndarray:
        rows = backend.store(stored[:2])
        backend.inject(Faults(ber=BER, seed=seed), list(Site) if config.all_sites else None)
        found = backend.run(rows.top(a, 1))
        backend.inject(None)
        return np.array(found)

    programs: dict[str, Callable[[Backend], Any]] = {
        "vectors come back unchanged": lambda core: core.run(load(stored[:2])),
        "binding": lambda core: core.run(load(a) ^ b),
        "permutation": lambda core: core.run(load(a).permute(shift)),
        "indexed items": lambda core: core.run(item([0, shift])),
        "bundling": lambda core: core.run(bundle([load(a), load(b), load(c)])),
        "ties": lambda core: core.run(bundle([load(a), load(b)])),
        "every row's distance, and the ranking": search,
        **({"the fault injector": faulty} if config.faults else {}),
    }
    return ((name, partial(agree, program)) for name, program in programs.items())


def _classifier(config: ClassifierConfig, board: Connection, seed: int) -> Checks:
    layout = config.layout
    model = stand_in(ModelShape.of(layout), min(layout.items, MAX_CLASSES), seed)
    samples, rows = random_samples(model, SAMPLES, seed), len(model.labels)
    hardware = RtlClassifier.on(replace(config, model=model), board.design)

    def faulty() -> bool:
        settings = Faults(ber=BER, seed=seed).settings()
        hardware.inject(settings)
        answers = hardware.classify(samples)
        hardware.inject(Settings())
        flipped = settings.flip(model.classes, Site.MEMORY, np.arange(SAMPLES)[:, None], np.arange(rows))
        distances = golden.hamming(flipped, model.encode(samples)[:, None])
        return np.array_equal(answers.distances, distances.min(axis=1))

    def learning() -> bool:
        lessons = Dataset(samples, np.arange(SAMPLES) % min(rows, 2))
        return hardware.learn(lessons).classes == adapt(model, lessons).classes

    yield "classes come back unchanged", lambda: read_rows(config, board.design, rows)[0] == model.classes
    yield "classes, distances and margins", lambda: np.array_equal(hardware.classify(samples), model.classify(samples))
    if layout.faults:
        yield "the fault injector", faulty
    if layout.learns:
        yield "learning", learning


def _standalone(config: ClassifierConfig, board: Connection) -> Checks:
    def is_steady() -> bool:
        (first, is_live), (second, _) = (read_rows(config, board.design, config.layout.items) for _ in range(2))
        return bool(is_live.any()) and first == second

    yield "it holds classes, which read the same twice", is_steady
