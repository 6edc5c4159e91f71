"""A design's generated Verilog, compiled through CXXRTL and driven in batches."""

import ctypes
import logging
import platform
import weakref
from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hyperloom.hw import Config, to_verilog
from hyperloom.hw.ports import Port
from hyperloom.model import HyperloomError, Vectors
from hyperloom.tools.cache import cached_file
from hyperloom.tools.programs import cxx_compiler, cxxrtl_headers, run_program, run_yosys

log = logging.getLogger(__name__)

# One row for each beat: the 32-bit words of tdata, then a word with tlast in bit 0 and tuser in bit 1.
Beats = NDArray[np.uint32]
Order = Iterable[tuple[str, int]]  # ports, each with a count of its next beats

# Logic behind a register's enable is evaluated only when that is high, so enables are worth recovering.
# Splitting nets by driver lets the design settle in one evaluation.
YOSYS_SCRIPT = """
read_verilog top.v; proc -noopt; opt_clean -purge; opt_expr -mux_bool t:$mux; opt_clean -purge
opt_dff; memory_dff; opt_clean -purge; splitnets -driver; opt_clean -purge; write_cxxrtl -noproc -g0 design.h
"""
CXX_FLAGS = ["-std=c++14", "-O3", "-DNDEBUG", "-DCXXRTL_NDEBUG", "-shared", "-fPIC", "-fvisibility=hidden"]
CYCLES_A_CALL = 100_000  # between calls, Python can act on Ctrl-C
BEATS_A_CALL = 4096


class _Buffer(ctypes.Structure):
    _fields_ = (("words", ctypes.c_void_p), ("size", ctypes.c_uint64), ("position", ctypes.c_uint64))


class _Clock(ctypes.Structure):
    _fields_ = (("cycles", ctypes.c_uint64), ("idle", ctypes.c_uint64))


def blank_beats(port: Port, count: int) -> Beats:
    return np.zeros((count, -(-port.data_bits // 32) + 1), np.uint32)


def beats_of(port: Port, **fields: ArrayLike) -> Beats:
    """Beats from an array for each field: of numbers, or of rows of bytes. `last` is 1 unless it is given."""
    arrays = {name: np.asarray(values) for name, values in fields.items()}
    beats = blank_beats(port, max(len(array) for array in arrays.values() if array.ndim))
    beats[:, -1] = arrays.pop("last", 1)
    for name, array in arrays.items():
        field = port.layout[name]
        as_bytes = (
            array if array.ndim == 2 else array.astype("<u8")[..., None].view(np.uint8)[..., : -(-field.width // 8)]
        )
        beats.view(np.uint8)[:, field.offset // 8 :][:, : as_bytes.shape[-1]] = as_bytes
    return beats


def field_bytes(port: Port, beats: Beats, name: str) -> NDArray[np.uint8]:
    field = port.layout[name]
    return beats.view(np.uint8)[:, field.offset // 8 :][:, : -(-field.width // 8)]


def field_numbers(port: Port, beats: Beats, name: str) -> NDArray[np.int64]:
    as_bytes = field_bytes(port, beats, name)
    return as_bytes @ (1 << 8 * np.arange(as_bytes.shape[1]))


def vector_beats(config: Config, port: Port, vectors: Vectors, **headers: ArrayLike) -> Beats:
    """The beats of a batch of vectors, with a value of each of `headers` for each vector."""
    size, used = config.beat_bits // 8, -(-config.dim // 8)
    padded = np.zeros((len(vectors), config.beats * size), np.uint8)
    padded[:, :used] = vectors.to_bytes()[:, :used]
    last = np.tile(np.arange(config.beats) == config.beats - 1, len(vectors))
    repeated = {name: np.repeat(values, config.beats) for name, values in headers.items()}
    return beats_of(port, data=padded.reshape(-1, size), last=last, **repeated)


def beat_vectors(config: Config, port: Port, beats: Beats) -> Vectors:
    size = config.beats * config.beat_bits // 8
    return Vectors.from_bytes(field_bytes(port, beats, "data").reshape(-1, size), config.dim)


class Design(Protocol):
    """One instance of a design, fresh from reset. It keeps its state from one `exchange` to the next."""

    ports: dict[str, Port]

    @property
    def cycles(self) -> int: ...

    def exchange(
        self,
        inputs: Mapping[str, Beats],
        finished: Callable[[dict[str, Beats]], bool],
        patience: int,
        order: Order | None = None,
    ) -> dict[str, Beats]:
        """Send `inputs` and collect every output, until all are taken and `finished` accepts the outputs.

        It is an error for no beat to move in `patience` cycles. `order` is one in which the design can take the
        beats one at a time, if that is not port after port.
        """


class CompiledDesign:
    """A `Design` in simulation. It is offered all its inputs at once."""

    def __init__(self, config: Config) -> None:
        self.ports = {port.name: port for port in config.ports}
        self._library = library = ctypes.CDLL(str(_build(config)))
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


def _build(config: Config) -> Path:
    sources = {
        "top.v": to_verilog(config, "top").partition("\n")[2],  # the first line's options need not change the logic
        "streams.h": "".join(_stream_entry(port) for port in config.ports),
        "harness.cpp": (files("hyperloom.sim") / "harness.cpp").read_text(),
    }
    return compile_simulation(config.design, sources, YOSYS_SCRIPT)


def compile_simulation(what: str, sources: Mapping[str, str], script: str) -> Path:
    """A shared library of `harness.cpp`, which includes the `design.h` that this Yosys script writes."""

    def build(folder: Path) -> None:
        compiler = cxx_compiler()
        log.warning("Compiling the simulation of the %s. Later runs will reuse it.", what)
        for name, text in sources.items():
            (folder / name).write_text(text)
        run_yosys(script, folder)
        command = [compiler, *CXX_FLAGS, "-I", str(cxxrtl_headers()), "harness.cpp", "-o", "design.so"]
        run_program(f"The C++ compiler ({compiler})", command, folder)

    return cached_file("design.so", [*sources.values(), script, *CXX_FLAGS, platform.platform()], build)


def _stream_entry(port: Port) -> str:
    pins = [f"words(top.p_{pin.replace('_', '__')})" for pin in port.pins]
    length = blank_beats(port, 0).shape[1] - 1
    return f"{{{int(port.is_input)}, {length}, {', '.join(pins)}{'' if port.user else ', nullptr'}}},\n"
