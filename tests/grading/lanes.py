"""A design and all its mutants in simulation at once, as pins that a bench can drive."""

import ctypes
import functools
from itertools import accumulate
from pathlib import Path

import numpy as np
from grading.mutants import SELECT_BITS

from hyperloom.hw.verilog import pins_of
from hyperloom.tools.cache import cached_file
from hyperloom.tools.programs import cxx_compiler, run_program


@functools.cache
def _library():
    source = Path(__file__).with_suffix(".cpp")
    command = [cxx_compiler(), "-O2", "-shared", "-fPIC", str(source), "-o", "lanes.so"]
    built = cached_file("lanes.so", [source.read_text()], lambda folder: run_program("The compiler", command, folder))
    return ctypes.CDLL(str(built))


class Lanes:
    """All get what the bench writes, and it reads the one that is `watched`."""

    def __init__(self, config, graph, watched=0):
        self._watched, self._outputs, self._count = watched, len(graph.outputs), graph.inputs - SELECT_BITS
        self._places, self._driven, self._seen = {}, 0, 0
        for is_input in (True, False):
            pins = [pin for pin in pins_of(config) if pin.is_input == is_input]
            for pin, end in zip(pins, accumulate(pin.bits for pin in pins), strict=True):
                self._places[pin.name] = end - pin.bits, (1 << pin.bits) - 1

        sizes = [graph.inputs, len(graph.next), len(graph.fanins), len(graph.outputs)]
        values = np.zeros((1 + sum(sizes[:3]), 2), np.uint64)
        values[1 + self._count :][:SELECT_BITS, 0] = [
            sum((lane >> bit & 1) << lane for lane in range(1 << SELECT_BITS)) for bit in range(SELECT_BITS)
        ]
        values[:, 1] = ~values[:, 0]
        staged, self._strayed = np.zeros(sizes[1], np.uint64), np.zeros(sizes[3] + sizes[1], np.uint64)
        self._arrays = graph.fanins, graph.next, graph.outputs, values, staged, self._strayed
        self._graph = (ctypes.c_uint64 * 10)(*sizes, *(array.ctypes.data for array in self._arrays))
        self._buffer = ctypes.create_string_buffer(self._outputs // 8 + 1)

    @property
    def unlike(self):
        """The mutants whose outputs have differed from the design's."""
        lanes = int(np.bitwise_or.reduce(self._strayed[: self._outputs]))
        return {lane for lane in range(1 << SELECT_BITS) if lanes >> lane & 1}

    @property
    def strayed(self):
        """For each latch, a bit for each mutant in which it has differed."""
        return self._strayed[self._outputs :]

    def write(self, pin, value):
        start, mask = self._places[pin]
        self._driven = self._driven & ~(mask << start) | value << start

    def read(self, pin):
        start, mask = self._places[pin]
        return self._seen >> start & mask

    async def settle(self):
        driven = self._driven.to_bytes(self._count // 8 + 1, "little")
        _library().settle(self._graph, driven, self._count, self._watched, self._buffer)
        self._seen = int.from_bytes(self._buffer.raw, "little")

    async def tick(self):
        _library().tick(self._graph)
