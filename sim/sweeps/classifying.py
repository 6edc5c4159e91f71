"""Sweeping a trained model over labelled samples."""

import hashlib
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hyperloom.files.models import model_bytes
from hyperloom.hw import ClassifierConfig
from hyperloom.model import NO_MATCH, Classifier, Dataset, FaultMap, Faults, InputError, Outcome, Site
from hyperloom.model.faults import COPIES, MAX_REMEMBERED, NUMBER_BITS, Settings, remembering_draws
from hyperloom.model.learning.datasets import are_labels
from hyperloom.model.learning.encoders import DEFAULT_MAX_LENGTH, Precoded
from hyperloom.model.learning.faulty import (
    FaultyClassifier,
    sites_of,
    taking_port_values,
    with_flipped_input,
    with_flipped_items,
)
from hyperloom.model.learning.samples import Samples
from hyperloom.model.learning.scoring import report_strangers
from hyperloom.model.vectors import Integers
from hyperloom.sim.backends import open_classifier
from hyperloom.sim.classifier import WIDTH
from hyperloom.sim.sweeps.integers import MAX_TRAINING, IntegerClassifying
from hyperloom.sim.sweeps.tasks import REPLAY_CYCLES, Task, Trial, digest_of, some_places

NO_ROW = -2  # the right answer for a label that the model lacks, which no chip gives


class Classifying(Task):
    """The model's accuracy on `data`, or on that many of its `samples`. `dim` keeps only its first bits.

    The 8-bit version learns from `training` or, without that, is cross-validated on the samples.
    """

    plain_sites = Task.plain_sites | {Site.ITEMS}  # the host loads flipped items

    def __init__(
        self,
        model: Classifier,
        data: Dataset,
        *,
        training: Dataset | None = None,
        dim: int | None = None,
        samples: int | None = None,
        name: str = "model",
    ) -> None:
        self._full, self._training = model, training
        asked, self.truth = _labelled(model, data, samples)
        if dim not in (None, model.dim):
            model = model.shortened(dim or 0)
        encoder, self._samples = taking_port_values(model.encoder, asked)
        self._saved = model  # as a board knows it
        self._model, self._encoded = replace(model, encoder=encoder), encoder.encode(self._samples)
        self._max_length = max(DEFAULT_MAX_LENGTH, int(asked.lengths.max()))
        self.name, self.dim, self.rows, self.sites = name, model.dim, len(model.labels), sites_of(encoder)
        cut = f", cut from {self._full.dim:,} bits without retraining" if model is not self._full else ""
        self.description = f"{model}{cut}, on {len(asked):,} samples"
        saved = hashlib.sha256(model_bytes(model)).hexdigest()
        self.digest = digest_of(saved, self._samples.rows, asked.starts, asked.lengths, self.truth)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_full": None, "_training": None}  # workers need neither

    def answers(self, trial: Trial, backend: str, count: int | None = None) -> Iterator[np.ndarray]:
        count = count or len(self.truth)
        if backend != "model":
            options = _abilities(trial) | (self._sizes(trial) if backend == "rtl" else {})
            with open_classifier(backend, self._saved, **options) as design:
                return iter([self._ask(design, trial, faults, self._part(0, count), 0) for faults in trial.faults])
        step, parts = self._step(trial), []
        for start in range(0, count, step):
            samples = self._part(start, min(start + step, count))
            twin = FaultyClassifier(self._model, self._counter_bits, COPIES if trial.harden else 1, start)
            twin.encoded[self._model.encoder, samples] = self._encoded[start : start + len(samples)]
            with remembering_draws():
                parts.append([self._ask(twin, trial, faults, samples, start) for faults in trial.faults])
        return map(np.concatenate, zip(*parts, strict=True))

    def on_board(self, backend: str) -> Self:
        task = copy(self)
        with open_classifier(backend, self._saved) as design:
            task._max_length = design.config.layout.window
        task._full, task._training = self._full, self._training
        return task

    def affordable(self, trial: Trial) -> int:
        layout = ClassifierConfig(model=self._model, **_abilities(trial), **self._sizes(trial)).layout
        settings = _settings(trial, trial.faults[0])
        cycles = layout.cycles() + layout.flip_cycles(settings) + layout.places * layout.slice_latency
        reloads = settings.strikes(Site.ITEMS) and settings.is_fresh
        return min(len(self.truth), 4 if reloads else max(4, REPLAY_CYCLES // cycles))

    def baseline(self) -> Task:
        training = None
        if self._training is not None:
            samples, rows = _labelled(self._full, self._training, MAX_TRAINING)
            training = taking_port_values(self._full.encoder, samples)[1], rows
        return IntegerClassifying(self._model.encoder, self.rows, self._samples, self.truth, training)

    @property
    def _counter_bits(self) -> int:
        encoder = self._model.encoder
        return 0 if isinstance(encoder, Precoded) else encoder.counter_bits(self._max_length)

    def _sizes(self, trial: Trial) -> dict[str, Any]:
        """With an injector for the counters, each lane adds much to the time that compiling takes."""
        length = {"max_length": self._max_length} if self._samples.is_text else {}
        return {"width": WIDTH // 4 if trial.all_sites else WIDTH, **length}

    def _part(self, start: int, stop: int) -> Samples:
        return self._samples if stop - start == len(self._samples) else self._samples[start:stop]

    def _step(self, trial: Trial) -> int:
        """How many samples to take through every level at once, so that their draws need making only once."""
        copies = COPIES if trial.harden else 1
        bits = {
            Site.MEMORY: self.rows * self.dim,
            Site.ITEMS: MAX_REMEMBERED,
            Site.INPUT: 8 * self._samples.rows.nbytes // len(self.truth),
            Site.QUERY: self.dim,
            Site.COUNTERS: self._counter_bits * copies * self.dim,
            Site.DISTANCE: self.rows * copies * NUMBER_BITS,
        }
        is_fresh = any(_settings(trial, faults).is_fresh for faults in trial.faults)
        draws = sum(bits[site] for site in trial.sites) if is_fresh else 0
        words = (self.dim + bits[Site.COUNTERS] * (Site.COUNTERS in trial.sites)) // 8 + 8 * self.rows
        return max(1, MAX_REMEMBERED // 2 // max(draws, words))

    def _ask(self, design: Any, trial: Trial, faults: Faults | FaultMap, samples: Samples, first: int) -> np.ndarray:
        """The host's part is the same for the model and the hardware: it flips what it loads and what it sends."""
        model, settings = self._model, _settings(trial, faults)
        if isinstance(faults, FaultMap):
            design.write_classes(faults.flip(model.classes))
        design.inject(settings._replace(sites=settings.sites & ~(1 << Site.ITEMS)))
        samples = with_flipped_input(settings, model.encoder, samples, int(self._samples.starts[first]))
        one_by_one = settings.strikes(Site.ITEMS) and settings.is_fresh
        answers = []
        for place in range(len(samples) if one_by_one else 1):
            if (encoder := with_flipped_items(settings, model.encoder, first + place)) is not design.model.encoder:
                design.write_encoder(encoder)
            rows, distances, margins, outcomes = design.classify(samples[place : place + 1] if one_by_one else samples)
            answers.append(np.stack([np.where(outcomes == Outcome.CLASSIFIED, rows, NO_MATCH), distances, margins], 1))
        return np.concatenate(answers).astype(np.int32)


def _abilities(trial: Trial) -> dict[str, Any]:
    return {"faults": True, "all_sites": trial.all_sites, "harden": trial.harden}


def _settings(trial: Trial, faults: Faults | FaultMap) -> Settings:
    return faults.settings(trial.sites) if isinstance(faults, Faults) else Settings()


def _labelled(model: Classifier, data: Dataset, most: int | None) -> tuple[Samples, Integers]:
    """The samples that can be encoded and scored, and the rows of their classes."""
    prepared, usable = model.prepare(data)
    if prepared.labels is None:
        raise InputError("a sweep scores the model, so its data need labels")
    usable = usable & (prepared.data.lengths >= model.encoder.n) & are_labels(prepared.labels)
    if not usable.any():
        raise InputError("no sample has a label and is long enough to encode")
    chosen = prepared[np.flatnonzero(usable)[some_places(int(usable.sum()), most)]]
    rows = model.rows_of(chosen.labels)
    report_strangers(np.unique(chosen.labels[rows == NO_MATCH]).tolist())
    return chosen.data, np.where(rows == NO_MATCH, NO_ROW, rows)
