"""The `serial:PORT` back end: the simulation's drivers, on a board."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from hyperloom.hw import ClassifierConfig, CoreConfig
from hyperloom.hw.link import Request
from hyperloom.model import Classifier, InputError, Machine
from hyperloom.sim.classifier import RtlClassifier, read_rows
from hyperloom.sim.frames import Line
from hyperloom.sim.identity import Identity, hardware_mark, model_mark
from hyperloom.sim.link import SerialDesign
from hyperloom.sim.rtl import RtlBackend

log = logging.getLogger(__name__)


class Connection(AbstractContextManager):
    """An open port, with the `identity` of the design behind it. Opening one resets that design, unless it is
    stand-alone."""

    def __init__(self, address: str) -> None:
        self.line = Line(address)
        with self._checking():
            self.identity = Identity.from_bytes(self.line.ask(Request.HELLO)[1])
        config = self.identity.config
        matches = config.items + 1 if isinstance(config, CoreConfig) else 1
        self.design = SerialDesign(self.line, self.identity.link, max(config.beats, matches))

    def close(self) -> None:
        self.line.close()

    def __exit__(self, *error: object) -> None:
        self.close()

    @contextmanager
    def _checking(self) -> Iterator[None]:
        """A failure frees the port, and a refusal names it."""
        try:
            yield
        except BaseException as error:
            self.close()
            if isinstance(error, InputError):
                raise InputError(f"the board on {self.line.name} will not do: {error}") from None
            raise

    def _require(self, exactly: Mapping[str, Any], at_least: Mapping[str, bool]) -> None:
        held = self.identity.config.options
        lacking = {name: value for name, value in exactly.items() if held.get(name) != value}
        lacking |= {name: True for name, wanted in at_least.items() if wanted and not held[name]}
        if lacking:
            flags = ", ".join(f"{name} = {value}" for name, value in lacking.items())
            has = ", ".join(f"{name} = {held.get(name)}" for name in lacking)
            raise InputError(f"it holds {self.identity}, with {has}, and this needs {flags}")

    def _config_for(self, model: Classifier) -> ClassifierConfig:
        held = self.identity.config
        if not isinstance(held, ClassifierConfig):
            raise InputError(f"it holds {self.identity}, and not a classifier")
        other = InputError(f"it holds {self.identity}, built for another model than this {model}")
        try:
            config = replace(held, model=model)
        except InputError:
            raise other from None
        is_its_own = self.identity.model in (None, model_mark(model, self.identity.standalone))
        if hardware_mark(config) != hardware_mark(held) or not is_its_own:
            raise other
        return config


class SerialBackend(Connection, RtlBackend):
    """The core on a board. `machine` is then the board's own.

    If one is given, the board must have its dim, seed and hardening, and its injectors. A board with too few rows,
    counter bits or ranks refuses a program that needs more. Options in `hardware` must match exactly.
    """

    def __init__(self, address: str, machine: Machine | None = None, **hardware: Any) -> None:
        Connection.__init__(self, address)
        with self._checking():
            if not isinstance(config := self.identity.config, CoreConfig):
                raise InputError(f"it holds {self.identity}, and not the core")
            wanted = {name: getattr(machine, name) for name in ("dim", "seed", "harden", *_INJECTORS) if machine}
            self._require(*_split(wanted | hardware))
            RtlBackend.__init__(self, config, self.design)


class SerialClassifier(Connection, RtlClassifier):
    """A classifier on a board, which must have been built for this model or for one with the same encoder.

    The model is loaded afresh, so nothing that an earlier user wrote or learned remains.
    """

    def __init__(self, address: str, model: Classifier, **options: Any) -> None:
        Connection.__init__(self, address)
        with self._checking():
            if self.identity.standalone:
                raise InputError("a stand-alone design takes samples only from its front end")
            config = self._config_for(model)
            self._require(*_split(options))
            self._attach(config, self.design)


def read_classes(address: str, model: Classifier) -> Classifier:
    """A stand-alone board's `model`, with its classes as they are now. An added one is named after its row."""
    with Connection(address) as board:
        with board._checking():
            config = board._config_for(model)
            if not board.identity.standalone:
                raise InputError("it is not stand-alone, so it holds only what its last host wrote")
        classes, is_live = read_rows(config, board.design, config.layout.items)
    labels = model.labels.tolist()
    for row in range(len(labels), len(classes)):
        is_text = model.labels.dtype.kind not in "iuf"
        labels.append(f"row {row}" if is_text else max(labels) + 1)
        while labels[-1] in labels[:-1]:
            labels[-1] += "+"
    return replace(model, classes=classes[np.flatnonzero(is_live)], labels=np.array(labels)[is_live])


_INJECTORS = ("faults", "all_sites")


def _split(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, bool]]:
    """Those that must match, and the abilities that a board may have unasked."""
    abilities = {name: value for name, value in options.items() if name in (*_INJECTORS, "learn_on_chip")}
    return {name: value for name, value in options.items() if name not in abilities}, abilities
