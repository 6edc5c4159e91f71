"""Learning on chip: the hardware twin of the model's `Learner`."""

import functools
import operator

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw import ram
from hyperloom.hw.item_memory import ItemMemoryConfig
from hyperloom.hw.rows import by_beat
from hyperloom.hw.streams import count_beats, delay, fired, stream_of, wire
from hyperloom.model import Vectors
from hyperloom.model.learning.adaptation import COUNTER_BITS, RESTART, restarted

LEARNER_CYCLES = 2  # for each beat


def counter_images(config: ItemMemoryConfig, classes: Vectors) -> dict[str, list[int]]:
    counters = by_beat(config, restarted(classes), config.items)
    planes = np.concatenate([counters >> bit & 1 for bit in range(COUNTER_BITS)], axis=-1)
    return {"counters": ram.words_of(planes), "started": [int(row < len(classes)) for row in range(config.items)]}


class Learner(wiring.Component):
    """Stands before the class memory's write port. It passes on the `host`'s writes, restarting their counters,
    and turns each labelled `sample` into a write of its class.

    A beat is taken only as it is written, so whatever follows it sees its effect.
    """

    def __init__(self, config: ItemMemoryConfig, images: ram.Images) -> None:
        self._config, self._images = config, images
        write = config.signature.members["s_axis_write"].signature.flip()
        sample = stream_of(data=config.width, row=config.items.bit_length())
        super().__init__({"host": In(write), "sample": In(sample), "o": Out(write)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, host, sample = self._config, self.host, self.sample
        begun, from_host = Signal(), Signal()
        deleting = wire(m, from_host & ~begun & host.p.delete, "deleting")
        beat, last = count_beats(m, config, fired(self.o) & ~deleting)

        # In a beat's first cycle its counters are read, and from its second it is offered.
        to_host = wire(m, Mux(begun, from_host, host.valid), "to_host")
        reading = wire(m, ~self.o.valid & Mux(to_host, host.valid, sample.valid), "reading")
        row = Signal.like(sample.p.row)
        wanted = wire(m, Mux(begun, row, Mux(host.valid, host.p.row, sample.p.row)), "wanted")
        with m.If(reading):
            m.d.sync += [self.o.valid.eq(1), from_host.eq(to_host), row.eq(wanted)]
        with m.If(fired(self.o)):
            m.d.sync += [self.o.valid.eq(0), begun.eq(~last & ~deleting)]

        counters = ram.memory(m, "counters", COUNTER_BITS * config.width, config.items * config.beats, self._images)
        started = ram.memory(m, "started", 1, config.items, self._images)
        address = wire(m, ram.word_address(beat, wanted, config.items), "address")
        word, bits = (
            ram.read(m, counters, address, reading),
            wire(m, Mux(from_host, host.p.data, sample.p.data), "bits"),
        )
        restarts = from_host | ~ram.read(m, started, wanted, reading)
        counted = _counted(m, [word.word_select(bit, config.width) for bit in range(COUNTER_BITS)], bits)
        planes = [wire(m, Mux(restarts, _restarted(bit, bits), plane), "plane") for bit, plane in enumerate(counted)]

        writing = fired(self.o) & (row < config.items)
        ram.write(m, counters, delay(m, address, "write_address", enable=reading), Cat(planes), writing)
        ram.write(m, started, row, ~deleting, writing & (last | deleting))
        m.d.comb += [
            self.o.p.data.eq(planes[-1]),
            self.o.p.row.eq(row),
            self.o.p.delete.eq(deleting),
            host.ready.eq(fired(self.o) & from_host),
            sample.ready.eq(fired(self.o) & ~from_host),
        ]
        return m


def _counted(m: Module, planes: list[Value], up: Value) -> list[Value]:
    """Counters in bit planes, each raised or lowered by one unless it is at that end already."""
    passes_on = [~(plane ^ up) for plane in planes]
    carry, counted = wire(m, ~functools.reduce(operator.and_, passes_on), "moves"), []
    for plane, passing in zip(planes, passes_on, strict=True):
        counted.append(plane ^ carry)
        carry &= passing
    return counted


def _restarted(bit: int, bits: Value) -> Value:
    return Mux(RESTART[0] >> bit & 1, ~bits, 0) | Mux(RESTART[1] >> bit & 1, bits, 0)
