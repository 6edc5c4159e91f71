"""A design's generated Verilog, compiled through CXXRTL and driven in batches."""

import ctypes
import weakref
from collections.abc import Callable, Mapping
from importlib.resources import files

import numpy as np

from hyperloom.hw import Config, to_verilog
from hyperloom.hw.ports import Port
from hyperloom.model import HyperloomError
from hyperloom.sim.beats import Beats, Order, blank_beats
from hyperloom.sim.cxxrtl import compile_simulation, pin_words

CYCLES_A_CALL = 100_000  # between calls, Python can act on Ctrl-C
BEATS_A_CALL = 4096


class _Buffer(ctypes.Structure):
    _fields_ = (("words", ctypes.c_void_p), ("size", ctypes.c_uint64), ("position", ctypes.c_uint64))


class _Clock(ctypes.Structure):
    _fields_ = (("cycles", ctypes.c_uint64), ("idle", ctypes.c_uint64))


class CompiledDesign:
    """A `Design` in simulation. It is offered all its inputs at once."""

    def __init__(self, config: Config) -> None:
        self.ports = {port.name: port for port in config.ports}
        self._library = library = _library(config)
        library.create.restype, library.advance.restype = ctypes.c_void_p, ctypes.c_bool
        self._design = ctypes.c_void_p(library.create())
        weakref.finalize(self, library.destroy, self._design)
        self._clock = _Clock()
        self._interrupted = False

    @property
    def cycles(self) -> int:
        return int(self._clock.cycles)

    def exchange(
        self,
        inputs: Mapping[str, Beats],
        finished: Callable[[dict[str, Beats]], bool],
        patience: int,
        order: Order | None = None,
    ) -> dict[str, Beats]:
        if self._interrupted:
            raise HyperloomError("this simulation was stopped in mid-run: start a new one")
        self._interrupted = True
        arrays = {
            name: np.ascontiguousarray(inputs.get(name, blank_beats(port, 0 if port.is_input else BEATS_A_CALL)))
            for name, port in self.ports.items()
        }
        table = (_Buffer * len(arrays))(*(_Buffer(array.ctypes.data, len(array)) for array in arrays.values()))
        buffers = dict(zip(arrays, table, strict=True))
        received = {name: [arrays[name][:0]] for name, port in self.ports.items() if not port.is_input}
        while True:
            if not self._library.advance(
                self._design, table, ctypes.byref(self._clock), ctypes.c_uint64(CYCLES_A_CALL)
            ):
                raise HyperloomError("the compiled design does not settle in one evaluation")
            for name, parts in received.items():
                parts.append(arrays[name][: buffers[name].position].copy())
                buffers[name].position = 0
            if all(buffers[name].position == len(beats) for name, beats in inputs.items()):
                outputs = {name: np.concatenate(parts) for name, parts in received.items()}
                if finished(outputs):
                    self._interrupted = False
                    return outputs
            if self._clock.idle > patience:
                raise HyperloomError(f"the simulated design has moved no beat for {patience:,} cycles")


def _library(config: Config) -> ctypes.CDLL:
    verilog = to_verilog(config, "top").partition("\n")[2]  # the first line's options need not change the logic
    harness = (files("hyperloom.sim") / "harness.cpp").read_text()
    return compile_simulation(config.design, verilog, "top", harness, map(_stream_entry, config.ports))


def _stream_entry(port: Port) -> str:
    pins = [*map(pin_words, port.pins), *([] if port.user else ["nullptr"])]
    return f"{{{int(port.is_input)}, {blank_beats(port, 0).shape[1] - 1}, {', '.join(pins)}}}"
