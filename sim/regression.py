"""The cocotb test. It drives any design's Verilog with its bench's traffic, and runs inside the simulator."""

import json
import os
import random
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import Timer

from hyperloom.hw.ports import Port
from hyperloom.sim.benches import make_traffic
from hyperloom.sim.manifest import read_manifest
from hyperloom.sim.traffic import Traffic

PATIENCE = 200  # cycles beyond a run's budget for which nothing may move
LATEST_CUT = 1500  # input beats
QUIET_CYCLES = 60  # after the last beat, to catch one too many


class MismatchError(AssertionError):
    """The design broke a stream rule or differs from the model."""


class Stalls:
    """When a port is willing. Its mood changes now and then, to give both long stalls and full-rate bursts."""

    def __init__(self, rng: random.Random | None) -> None:
        self._rng, self._chance = rng, 0.6  # so that even the shortest run has stalls
        self.waits_for_valid = False

    def willing(self) -> bool:
        if self._rng is None:
            return True
        if self._rng.random() < 0.03:
            self._chance = self._rng.choice([1, 1, 0.9, 0.6, 0.3, 0.02])
            self.waits_for_valid = self._rng.random() < 0.2
        return self._rng.random() < self._chance


class Stream:
    """One port's pins, and how far through its beats it is."""

    def __init__(self, dut: Any, port: Port, traffic: Traffic, stalls: Stalls, is_asic: bool) -> None:
        self.port, self.stalls, self._traffic, self._is_asic = port, stalls, traffic, is_asic
        self.beats = traffic.beats[port.name]
        self.valid, self.ready = dut[f"{port.name}_tvalid"], dut[f"{port.name}_tready"]
        self._payload = [(dut[pin], bits) for pin, bits in port.payload_pins.items()]
        self.position = 0
        self._active = False  # our valid on an input, our ready on an output
        self._waiting = False  # a beat was offered and not taken

    def drive(self, positions: dict[str, int]) -> None:
        if not self.port.is_input:
            self._active = self.stalls.willing() and (self._waiting or not self.stalls.waits_for_valid)
            self.ready.value = self._active
        elif not self._waiting:
            gate = self._traffic.gates[self.port.name].get(self.position)
            due = self.position < len(self.beats) and (gate is None or positions[gate.port] >= gate.beats)
            self.valid.value = self._active = self.stalls.willing() and due
            noise = self._traffic.rng.getrandbits
            beat = self.beats[self.position] if self._active else noise(self.port.layout.size)
            for pin, bits in self._payload:
                pin.value = beat % (1 << bits.stop) >> bits.start

    def sample(self) -> bool:
        """Check the pins just before a clock edge. Returns whether a beat moves on it."""
        if self.port.is_input:
            offered, taken = self._active, _read(self.ready)
        else:
            offered, taken = bool(_read(self.valid)), self._active
            if offered or not self._is_asic:  # an ASIC's data registers are undefined until their first beat
                beat = sum(_read(pin) << bits.start for pin, bits in self._payload)
            if offered:
                self._compare(beat)
            elif self._waiting:
                raise MismatchError(f"{self.port.name} withdrew beat {self.position} before it was taken")
        self._waiting = offered and not taken
        self.position += offered and taken
        return bool(offered and taken)

    def _compare(self, beat: int) -> None:
        where = f"{self.port.name} beat {self.position}"
        if self.position >= len(self.beats):
            raise MismatchError(f"{where} is one too many: {self._describe(beat)}")
        if beat != (expected := self.beats[self.position]):
            raise MismatchError(
                f"{where} differs\n  model:  {self._describe(expected)}\n  design: {self._describe(beat)}"
            )

    def _describe(self, beat: int) -> str:
        fields = self.port.unpack(beat)
        stray = beat ^ self.port.pack(**fields)
        shown = [f"{name}={value:#x}" if value >> 20 else f"{name}={value}" for name, value in fields.items()]
        return " ".join([*shown, f"padding={stray:#x}"] if stray else shown)


def _read(pin: Any) -> int:
    text = str(pin.value)
    try:
        return int(text, 2)
    except ValueError:
        raise MismatchError(f"{pin._name} is undefined: {text}") from None


class Bench:
    def __init__(self, dut: Any, rng: random.Random, is_asic: bool) -> None:
        self._dut, self._rng, self._is_asic = dut, rng, is_asic
        self._half_period = Timer(5, "ns")
        self.cycle = 0
        self.beats = 0

    async def run(self, traffic: Traffic, *, stalling: bool, stop_after: int | None = None) -> None:
        """Reset, then play the traffic to its end, or until `stop_after` input beats have been taken."""
        rng = self._rng if stalling else None
        streams = [Stream(self._dut, port, traffic, Stalls(rng), self._is_asic) for port in traffic.ports.values()]
        for stream in streams:
            (stream.valid if stream.port.is_input else stream.ready).value = 0
        self._dut.rst.value = 1
        await self._clock([])
        self._dut.rst.value = 0

        start = moved_at = self.cycle
        while unfinished := [stream for stream in streams if stream.position < len(stream.beats)]:
            if stop_after is not None and sum(s.position for s in streams if s.port.is_input) >= stop_after:
                return
            if await self._clock(streams):
                moved_at = self.cycle
            elif self.cycle - moved_at > traffic.budget + PATIENCE:
                waiting = ", ".join(f"{stream.port.name} beat {stream.position}" for stream in unfinished)
                raise MismatchError(f"the design hangs: still waiting for {waiting}")
        if not stalling and self.cycle - start > traffic.budget:
            raise MismatchError(f"the design is slow: {self.cycle - start} cycles where {traffic.budget} are allowed")
        for _ in range(QUIET_CYCLES):
            await self._clock(streams)

    async def _clock(self, streams: list[Stream]) -> int:
        self._dut.clk.value = 0
        positions = {stream.port.name: stream.position for stream in streams}
        for stream in streams:
            stream.drive(positions)
        await self._half_period
        moved = sum(stream.sample() for stream in streams)
        self._dut.clk.value = 1
        await self._half_period
        self.cycle += 1
        self.beats += moved
        return moved


@cocotb.test()
async def matches_the_model(dut: Any) -> None:
    """Full rate against the cycle budget; then a run that reset cuts short; then random stalls."""
    config, _, is_asic = read_manifest(Path(os.environ["HYPERLOOM_MANIFEST"]))
    rng = random.Random(int(os.environ["HYPERLOOM_SEED"]))
    bench, failure = Bench(dut, rng, is_asic), None
    phase = "at full rate"
    try:
        await bench.run(make_traffic(config, rng), stalling=False)
        phase = "before a reset"
        cut = make_traffic(config, rng)
        sent = sum(len(beats) for name, beats in cut.beats.items() if cut.ports[name].is_input)
        await bench.run(
            cut,
            stalling=True,
            stop_after=rng.randint(1, min(sent - 1, rng.choice([12 * config.beats + 20, LATEST_CUT]))),
        )
        phase = "with stalls, after a reset in mid-run"
        await bench.run(make_traffic(config, rng, after_cut=True), stalling=True)
    except MismatchError as error:
        failure = f"cycle {bench.cycle} ({10 * bench.cycle} ns), {phase}: {error}"
    outcome = {"cycles": bench.cycle, "beats": bench.beats, "failure": failure}
    Path(os.environ["HYPERLOOM_OUTCOME"]).write_text(json.dumps(outcome))
    assert failure is None, failure
