"""A classifier on the `rtl` back end: a compiled simulation of its generated hardware."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from hyperloom.hw import ClassifierConfig
from hyperloom.hw.classifier.memories import encoder_images, load_beats
from hyperloom.model import Answers, Classifier, Dataset, Faults, InputError, Outcome, Site, Vectors
from hyperloom.model.faults import Settings, require_injectors
from hyperloom.model.learning.adaptation import lessons
from hyperloom.model.learning.encoders import Encoder
from hyperloom.model.learning.samples import Samples
from hyperloom.model.progress import Progress, quietly
from hyperloom.sim.beats import Beats, Design, beat_vectors, beats_of, field_numbers, vector_beats
from hyperloom.sim.compiled import CompiledDesign
from hyperloom.sim.samples import sample_beats

WIDTH = 64  # wider designs take longer to compile, and simulate no more samples a second
CYCLES_A_BATCH = 400_000


class RtlClassifier:
    """Takes `ClassifierConfig`'s options. The design starts blank and is loaded through its ports, so models of
    one shape share a compiled simulation.

    `cycles` counts the clock while samples are under way. `model` follows whatever is learned or written.
    """

    def __init__(self, model: Classifier, **options: Any) -> None:
        config = ClassifierConfig(model=model, blank=True, **{"width": WIDTH, **options})
        self._attach(config, CompiledDesign(config))

    @classmethod
    def on(cls, config: ClassifierConfig, design: Design) -> Self:
        """Drive a design that exists already."""
        classifier = cls.__new__(cls)
        classifier._attach(config, design)
        return classifier

    def _attach(self, config: ClassifierConfig, design: Design) -> None:
        model, layout = config.model, config.layout
        self.model, self.config, self.cycles = model, config, 0
        self._design, self._patience = design, _patience(config)
        self.write_encoder(model.encoder)
        self._exchange(
            "s_axis_write", beats_of(self._design.ports["s_axis_write"], row=np.arange(layout.items), delete=1)
        )
        self.write_classes(model.classes)

    def close(self) -> None:
        """Let go of any device. A `with` block does it as it ends."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def inject(self, settings: Settings) -> None:
        """Set the design's own injectors. Samples count as operations from here on."""
        require_injectors(settings, self.config.layout.faults, self.config.all_sites)
        if self.config.layout.faults:
            fields = {name: [value] for name, value in settings._asdict().items()}
            self._exchange("s_axis_faults", beats_of(self._design.ports["s_axis_faults"], **fields))

    def write_encoder(self, encoder: Encoder) -> None:
        """Load an encoder of the shape that the design was built for."""
        if encoder is not self.model.encoder:
            self.model = replace(self.model, encoder=encoder)
            self.config = replace(self.config, model=self.model)
        layout = self.config.layout
        if words := list(load_beats(layout, encoder_images(layout, self.model))):
            fields = {name: [word[name] for word in words] for name in words[0]}
            self._exchange("s_axis_load", beats_of(self._design.ports["s_axis_load"], **fields))

    def write_classes(self, classes: Vectors) -> None:
        self.model = replace(self.model, classes=classes)
        port = self._design.ports["s_axis_write"]
        self._exchange(port.name, vector_beats(self.config, port, classes, row=np.arange(len(classes))))

    def classify(self, data: Any, progress: Progress = quietly) -> Answers:
        return self._run(self.model.samples(data), None, progress)

    def predict(self, data: Any, progress: Progress = quietly) -> list[Any]:
        return self.model.name_answers(self.classify(data, progress))

    def learn(self, dataset: Dataset, progress: Progress = quietly) -> Classifier:
        """Learn in the hardware, and return the model with the classes that it then holds."""
        if not self.config.learn_on_chip:
            raise InputError("this design cannot learn: build it with learn_on_chip=True")
        samples, labels, rows = lessons(self.model, dataset)
        if len(labels) > self.config.layout.items:
            raise InputError(
                f"the design has rows for {self.config.layout.items} classes: it needs items={len(labels)}"
            )
        self._run(samples, rows, progress)
        self.model = replace(self.model, classes=read_rows(self.config, self._design, len(labels))[0], labels=labels)
        return self.model

    def _run(self, samples: Samples, rows: np.ndarray | None, progress: Progress) -> Answers:
        layout, ports = self.config.layout, self._design.ports
        if samples.lengths.max(initial=0) > layout.window:
            raise InputError(
                f"text {samples.lengths.argmax() + 1:,} has {samples.lengths.max():,} bytes, and this design takes "
                f"{layout.window:,}: raise --max-length"
            )
        answers = Answers(*np.zeros((4, len(samples)), np.int64))
        answers.outcomes[:] = Outcome.TOO_SHORT  # stays for an empty text, which a stream cannot carry
        sent, step = np.flatnonzero(samples.lengths), max(16, CYCLES_A_BATCH // layout.cycles())
        for start in progress(range(0, len(sent), step), "classifying"):
            batch, before = sent[start : start + step], self._design.cycles
            part = replace(samples, starts=samples.starts[batch], lengths=samples.lengths[batch])
            values, last, owners = sample_beats(self.config, part)
            lesson: dict[str, Any] = {} if rows is None else {"learn": 1, "label": rows[batch][owners]}
            results = self._exchange(
                "s_axis", beats_of(ports["s_axis"], values=values, last=last, **lesson), len(batch)
            )
            for answer, field in zip(answers, ports["m_axis"].fields, strict=True):
                answer[batch] = field_numbers(ports["m_axis"], results, field.name)
            self.cycles += self._design.cycles - before
        return answers

    def _exchange(self, port: str, beats: Beats, results: int = 0) -> Beats:
        return self._design.exchange({port: beats}, lambda got: len(got["m_axis"]) >= results, self._patience)["m_axis"]


def read_rows(config: ClassifierConfig, design: Design, count: int) -> tuple[Vectors, np.ndarray]:
    """The first rows of a classifier's memory, and which of them hold a class."""
    requests = {"s_axis_read": beats_of(design.ports["s_axis_read"], row=np.arange(count))}
    wanted, port = count * config.beats, design.ports["m_axis_read"]
    beats = design.exchange(requests, lambda got: len(got[port.name]) >= wanted, _patience(config))[port.name]
    return beat_vectors(config, port, beats), beats[:: config.beats, -1] >> 1 == 0


def _patience(config: ClassifierConfig) -> int:
    layout, worst = config.layout, Faults(ber=0.5, persistent=0.5).settings(Site)
    return 4 * (layout.cycles(layout.window) + config.cycles["latency, at most"] + layout.flip_cycles(worst))
