"""cocotb tests of the SoC wrapper. cocotbext-axi drives its ports, for the generated C driver or directly."""

import ctypes
import itertools
import os
import random
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, gather
from cocotb.utils import get_sim_time
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp, AxiStreamBus, AxiStreamSink, AxiStreamSource
from small_models import data_for

from hyperloom.model import Faults, Site, indexed
from hyperloom.sim.manifest import read_manifest
from hyperloom.sim.samples import sample_beats

FOLDER = Path(os.environ["DESIGN"])
CONFIG = read_manifest(FOLDER / "top.hyperloom.json").config
WORDS = -(-CONFIG.dim // 32)
# From the manual, and not from the register map under test.
MAGIC, DIM, ROWS, STATUS, CONTROL, CYCLES_LOW, CYCLES_HIGH, RESULTS = 0x0, 0x8, 0xC, 0x10, 0x14, 0x18, 0x1C, 0x20
ROW, COMMAND, FAULT_RATE, VECTOR = 0x30, 0x34, 0x40, 0x800
TIMEOUT, RANGE, EMPTY = -2, -3, -4
test = cocotb.test(timeout_time=2, timeout_unit="ms")


class Soc:
    @classmethod
    async def start(cls, dut):
        soc, rng = cls(), random.Random(1)
        dut.rst.value = 1
        Clock(dut.clk, 10, "ns").start(start_high=False)
        await ClockCycles(dut.clk, 2)
        soc.bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk)
        soc.streams = {
            port.name: (AxiStreamSource if port.is_input else AxiStreamSink)(
                AxiStreamBus.from_prefix(dut, port.name), dut.clk
            )
            for port in CONFIG.ports
            if hasattr(dut, f"{port.name}_tvalid")
        }
        writes, reads = soc.bus.write_if, soc.bus.read_if
        for channel in (writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel):
            channel.set_pause_generator(rng.random() < 0.3 for _ in itertools.count())
        dut.rst.value = 0
        await ClockCycles(dut.clk, 2)
        soc._load_driver()
        return soc

    def _load_driver(self):
        self.driver = ctypes.CDLL(str(FOLDER / "driver.so"))
        word = ctypes.c_uint32
        self.refusals = 0
        self._callbacks = (
            ctypes.CFUNCTYPE(word, word)(resume(self.read)),
            ctypes.CFUNCTYPE(None, word, word)(resume(self._write_for_driver)),
        )
        self.driver.attach(*self._callbacks)

    async def _write_for_driver(self, offset, value):
        self.refusals += await self.write(offset, value) != AxiResp.OKAY

    async def call(self, name, *arguments):
        result = await bridge(lambda: self.driver[name](*arguments))()
        assert not self.refusals
        return result

    async def read(self, offset):
        return await self.bus.read_dword(offset)

    async def write(self, offset, value):
        return (await self.bus.write(offset, value.to_bytes(4, "little"))).resp

    async def write_row(self, row, vector):
        return await self.call("write_row", row, vector.to_bytes().tobytes())

    async def read_row(self, row):
        words = ctypes.create_string_buffer(b"\xff" * 4 * WORDS, 4 * WORDS)
        return await self.call("read_row", row, words) or words.raw

    def port(self, name):
        return next(port for port in CONFIG.ports if port.name == name)

    async def receive(self, name):
        data, size = bytes((await self.streams[name].recv()).tdata), self.port(name).data_bits // 8
        return [
            self.port(name).unpack(int.from_bytes(data[at : at + size], "little")) for at in range(0, len(data), size)
        ]

    def ask_nearest(self, vector):
        port, number = self.port("s_axis_query"), int.from_bytes(vector.to_bytes().tobytes(), "little")
        words = (number >> beat * CONFIG.width & (1 << CONFIG.width) - 1 for beat in range(CONFIG.beats))
        beats = (port.pack(data=word, stop=CONFIG.items, k=1, radius=CONFIG.dim) for word in words)
        self.streams[port.name].send_nowait(b"".join(beat.to_bytes(port.data_bits // 8, "little") for beat in beats))

    async def nearest(self, vector):
        self.ask_nearest(vector)
        return [(match["row"], match["distance"]) for match in (await self.receive("m_axis_result"))[:-1]]


def packed(vector):
    return vector.to_bytes().tobytes()[: 4 * WORDS]


def item(number):
    return indexed(number, dim=CONFIG.dim)


@test
async def any_design_tells_its_identity(dut):
    soc = await Soc.start(dut)
    assert (await soc.bus.read(MAGIC, 4)).data == b"HYPL"
    assert await soc.read(DIM) == CONFIG.dim
    assert await soc.call("probe") == 0


@test
async def any_design_counts_cycles_past_32_bits(dut):
    soc = await Soc.start(dut)
    await ClockCycles(dut.clk, 200)
    await soc.write(CONTROL, 2)
    cleared = get_sim_time("ns")
    await ClockCycles(dut.clk, 100)
    assert 100 <= await soc.read(CYCLES_LOW) <= (get_sim_time("ns") - cleared) / 10 + 8
    (counter,) = (signal for signal in dut if signal._name.endswith("lower"))
    for short in range(1, 10):  # the carry comes before, between and after the two reads
        await soc.write(CONTROL, 2)
        counter.value = 2**32 - short
        counted = await soc.read(CYCLES_LOW) | await soc.read(CYCLES_HIGH) << 32
        assert 2**32 - short <= counted < 2**32 + 30


@test
async def any_design_refuses_what_its_map_lacks(dut):
    soc = await Soc.start(dut)
    assert await soc.write(MAGIC, 0) == await soc.write(0x7FC, 0) == await soc.write(0xFFC, 0) == AxiResp.SLVERR
    assert (await soc.bus.read(CONTROL, 4)).resp == (await soc.bus.read(0xFFC, 4)).resp == AxiResp.SLVERR
    await ClockCycles(dut.clk, 100)
    assert (await soc.bus.write(CONTROL, b"\x02")).resp == AxiResp.SLVERR
    assert await soc.read(CYCLES_LOW) > 100
    together = await gather(*(each for _ in range(6) for each in (soc.read(DIM), soc.write(CONTROL, 0))))
    assert list(together) == [CONFIG.dim, AxiResp.OKAY] * 6


@test
async def similarity_streams_through_and_is_counted(dut):
    soc = await Soc.start(dut)
    soc.streams["m_axis"].pause = True
    for port, byte in (("s_axis_a", b"\x0f"), ("s_axis_b", b"\x01")):
        soc.streams[port].send_nowait(byte * (CONFIG.dim // 8))
    await ClockCycles(dut.clk, 60)
    assert (await soc.read(STATUS), await soc.read(RESULTS)) == (4, 0)
    soc.streams["m_axis"].pause = False
    assert (await soc.receive("m_axis"))[0]["distance"] == 3 * CONFIG.dim // 8
    assert (await soc.read(STATUS), await soc.read(RESULTS)) == (0, 1)


@test
async def memory_rows_are_written_read_searched_and_deleted(dut):
    soc = await Soc.start(dut)
    assert await soc.read(ROWS) == CONFIG.items
    for row in (0, 2, CONFIG.items - 1):
        assert await soc.write_row(row, item(row)) == 0
    assert [await soc.read_row(row) for row in (2, 1, 0)] == [packed(item(2)), EMPTY, packed(item(0))]
    assert await soc.nearest(item(2)) == [(2, 0)]
    assert await soc.call("delete_row", 2) == 0
    assert await soc.read_row(2) == EMPTY
    assert (await soc.nearest(item(2)))[0][0] != 2
    assert await soc.write_row(CONFIG.items, item(1)) == RANGE
    assert await soc.write(ROW, CONFIG.items) == await soc.write(COMMAND, 5) == AxiResp.SLVERR


@test
async def memory_buffer_takes_single_bytes(dut):
    soc = await Soc.start(dut)
    await soc.bus.write(VECTOR, b"abcdefgh")
    await soc.bus.write(VECTOR + 3, b"XY")
    assert (await soc.bus.read(VECTOR, 8)).data == b"abcXYfgh"
    assert await soc.write(VECTOR + 4 * WORDS, 0) == AxiResp.SLVERR


@test
async def memory_reads_have_the_models_flips(dut):
    soc = await Soc.start(dut)
    await soc.write_row(1, item(1))
    assert await soc.call("set_faults", ctypes.c_double(0.25), 7, 1 << Site.MEMORY) == 0
    assert await soc.read(FAULT_RATE) == 2**30
    flipped = Faults(ber=0.25, seed=7).flip(item(1), operation=0, rows=1)
    assert await soc.read_row(1) == packed(flipped) != packed(item(1))
    assert await soc.call("set_faults", ctypes.c_double(0.6), 7, 1) == RANGE
    assert await soc.call("set_faults", ctypes.c_double(0), 7, 1) == 0
    assert await soc.read_row(1) == packed(item(1))


@test
async def memory_that_is_stalled_never_hangs_the_bus_and_can_be_reset(dut):
    soc = await Soc.start(dut)
    await soc.write_row(0, item(0))
    soc.streams["m_axis_result"].pause = True
    for _ in range(40):
        soc.ask_nearest(item(0))
    await ClockCycles(dut.clk, 600)
    assert await soc.write_row(1, item(1)) == TIMEOUT
    assert await soc.write(VECTOR, 0) == await soc.write(ROW, 0) == await soc.write(COMMAND, 2) == AxiResp.SLVERR
    soc.streams["s_axis_query"].clear()
    soc.streams["s_axis_query"].assert_reset()
    await soc.call("reset")
    soc.streams["m_axis_result"].pause = False
    assert await soc.read_row(0) == EMPTY
    assert await soc.write_row(1, item(1)) == 0
    assert await soc.nearest(item(1)) == [(1, 0)]


@test
async def classifier_answers_as_its_model_and_takes_a_new_class(dut):
    soc, model = await Soc.start(dut), CONFIG.model
    if CONFIG.blank:
        assert await soc.call("load_model") == 0
    samples = model.samples(data_for(os.environ["KIND"], 6).data)
    values, last, _ = sample_beats(CONFIG, samples)
    values = np.pad(values, ((0, 0), (0, soc.port("s_axis").data_bits // 8 - values.shape[1])))  # no lesson

    async def classify():
        for frame in np.split(values, np.flatnonzero(last)[:-1] + 1):
            soc.streams["s_axis"].send_nowait(frame.tobytes())
        results = [(await soc.receive("m_axis"))[0] for _ in range(len(samples))]
        return [result["row"] for result in results], [result["distance"] for result in results]

    expected = model.classify(data_for(os.environ["KIND"], 6).data)
    assert await classify() == (expected.rows.tolist(), expected.distances.tolist())
    assert await soc.read(RESULTS) == len(samples)
    assert await soc.read_row(1) == packed(model.classes[1])
    spare, first = len(model.labels), model.encode(data_for(os.environ["KIND"], 6).data)[0]
    await soc.write_row(spare, first)
    rows, distances = await classify()
    assert (rows[0], distances[0]) == (spare, 0)
