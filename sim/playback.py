"""Playing a bench's traffic to a design, with stalls and resets, and checking every beat that comes back."""

import random
from collections import Counter
from typing import Protocol

from hyperloom.hw import Config
from hyperloom.hw.ports import Port
from hyperloom.sim.benches import make_traffic
from hyperloom.sim.traffic import LONGEST_TURN, Traffic

PERIOD = 10  # ns
PATIENCE = 200  # cycles beyond a run's budget for which nothing may move
LATEST_CUTS = (200, 3000)  # cycles into a run, for each of the resets
LONGEST_JAM = 800  # cycles
QUIET_CYCLES = 60  # after the last beat, to catch one too many


class MismatchError(AssertionError):
    """The design broke a stream rule or differs from the model."""


class Pins(Protocol):
    """A design in some simulator."""

    def write(self, pin: str, value: int) -> None: ...

    def read(self, pin: str) -> int:
        """Raises MismatchError if any bit is undefined."""

    async def settle(self) -> None:
        """Let what was written reach the outputs."""

    async def tick(self) -> None:
        """Give the clock's rising edge."""


class Stalls:
    """When a port is willing. Its mood changes now and then, to give both long stalls and full-rate bursts."""

    def __init__(self, rng: random.Random | None, traffic: Traffic, port: str) -> None:
        self._rng, self._chance = rng, 0.6  # so that even the shortest run has stalls
        self._beats, self._longest_jam = len(traffic.beats[port]), min(traffic.budget // 2, LONGEST_JAM)
        self._waits_for_valid, self._jam = False, 0

    def willing(self) -> bool:
        if self._rng is None:
            return True
        if self._rng.random() < 0.03:
            self._chance = self._rng.choice([1, 1, 0.9, 0.6, 0.3, 0.02])
        return self._rng.random() < self._chance

    def ready(self, is_offered: bool, has_moved: bool) -> bool:
        """A sink may also wait to see a beat, and about once a run it jams for long enough to fill every queue."""
        if self._rng and has_moved:
            self._waits_for_valid = self._rng.random() < 0.1 or (self._waits_for_valid and self._rng.random() < 0.5)
            if self._rng.random() * self._beats < 1:
                self._jam = self._rng.randint(0, self._longest_jam)
        self._jam = max(self._jam - 1, 0)
        return not self._jam and self.willing() and (is_offered or not self._waits_for_valid)


class Stream:
    """One port's pins, and how far through its beats it is."""

    def __init__(self, pins: Pins, port: Port, traffic: Traffic, stalling: bool, is_asic: bool) -> None:
        self.port, self._traffic, self._is_asic = port, traffic, is_asic
        self._stalls = Stalls(traffic.rng if stalling else None, traffic, port.name)
        self.beats, self._pins = traffic.beats[port.name], pins
        self._valid, self._ready, self._payload = *port.pins[:2], port.payload_pins.items()
        pins.write(self._valid if port.is_input else self._ready, 0)
        self.position, self.times = 0, list[int]()  # the cycle of each beat so far
        self._active = False  # our valid on an input, our ready on an output
        self._waiting = self._moved = False  # in the last cycle, a beat was offered and left, or taken
        self._overtakes: Counter[Stream] = Counter()

    def drive(self, positions: dict[str, int]) -> None:
        if not self.port.is_input:
            self._active = self._stalls.ready(self._waiting, self._moved)
            self._pins.write(self._ready, self._active)
        elif not self._waiting:
            gate = self._traffic.gates[self.port.name].get(self.position)
            due = self.position < len(self.beats) and (gate is None or positions[gate.port] >= gate.beats)
            self._active = self._stalls.willing() and due
            self._pins.write(self._valid, self._active)
            noise = self._traffic.rng.getrandbits
            beat = self.beats[self.position] if self._active else noise(self.port.layout.size)
            for pin, bits in self._payload:
                self._pins.write(pin, beat % (1 << bits.stop) >> bits.start)

    def sample(self, cycle: int) -> bool:
        """Check the pins just before a clock edge. Returns whether a beat moves on it."""
        if self.port.is_input:
            offered, taken = self._active, bool(self._pins.read(self._ready))
        else:
            offered, taken = bool(self._pins.read(self._valid)), self._active
            if offered or not self._is_asic:  # an ASIC's data registers are undefined until their first beat
                beat = sum(self._pins.read(pin) << bits.start for pin, bits in self._payload)
            if offered:
                self._compare(beat)
            elif self._waiting:
                raise MismatchError(f"{self.port.name} withdrew beat {self.position} before it was taken")
        self._waiting, self._moved = offered and not taken, offered and taken
        if self._moved:
            self.position += 1
            self.times.append(cycle)
        return self._moved

    def check_turn(self, rivals: list["Stream"]) -> None:
        if not self._waiting:
            self._overtakes.clear()
            return
        for rival in rivals:
            if rival._moved and rival.port.unpack(rival.beats[rival.position - 1])["last"]:
                self._overtakes[rival] += 1
                if self._overtakes[rival] > LONGEST_TURN:
                    raise MismatchError(f"{self.port.name} beat {self.position} is starved by {rival.port.name}")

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


def _check_speed(traffic: Traffic, cycles: int, times: dict[str, list[int]]) -> None:
    if cycles > traffic.budget:
        raise MismatchError(f"the design is slow: {cycles} cycles where {traffic.budget} are allowed")
    for port, beats, allowed in traffic.paces:
        if (taken := times[port][beats[-1]] - times[port][beats[0] - 1]) > allowed:
            where = f"{port} beats {beats[0]} to {beats[-1]}"
            raise MismatchError(f"the design is slow: {where} take {taken} cycles where {allowed} are allowed")


class Player:
    def __init__(self, pins: Pins, config: Config, seed: int, *, is_asic: bool = False) -> None:
        self._pins, self._config, self._rng, self._is_asic = pins, config, random.Random(seed), is_asic
        self.cycles = self.beats = 0

    async def failure(self) -> str | None:
        """Play at full rate against the cycle budget; then with stalls, twice cut short by a reset and once whole."""
        config, rng, phase = self._config, self._rng, "at full rate"
        try:
            await self._run(make_traffic(config, rng), stalling=False)
            traffic, phase = make_traffic(config, rng, after_cut=True), "with stalls"
            for latest in LATEST_CUTS:
                await self._run(traffic, stalling=True, cut=rng.randint(1, min(2 * traffic.budget, latest)))
                phase = "with stalls, after a reset in mid-run"
            await self._run(traffic, stalling=True)
        except MismatchError as error:
            return f"cycle {self.cycles} ({PERIOD * self.cycles} ns), {phase}: {error}"
        return None

    async def _run(self, traffic: Traffic, *, stalling: bool, cut: int | None = None) -> None:
        """Reset, then play the traffic to its end, or for `cut` cycles."""
        streams = [Stream(self._pins, port, traffic, stalling, self._is_asic) for port in traffic.ports.values()]
        self._pins.write("rst", 1)
        await self._clock([])
        self._pins.write("rst", 0)

        rivals = [stream for stream in streams if stream.port.name in traffic.rivals]
        start = moved_at = self.cycles
        while unfinished := [stream for stream in streams if stream.position < len(stream.beats)]:
            if self.cycles - start == cut:
                return
            if await self._clock(streams):
                moved_at = self.cycles
                for stream in rivals:
                    stream.check_turn(rivals)
            elif self.cycles - moved_at > traffic.budget + PATIENCE + LONGEST_JAM * stalling:
                waiting = ", ".join(f"{stream.port.name} beat {stream.position}" for stream in unfinished)
                raise MismatchError(f"the design hangs: still waiting for {waiting}")
        if not stalling:
            _check_speed(traffic, self.cycles - start, {stream.port.name: stream.times for stream in streams})
        for _ in range(QUIET_CYCLES):
            await self._clock(streams)

    async def _clock(self, streams: list[Stream]) -> int:
        positions = {stream.port.name: stream.position for stream in streams}
        for stream in streams:
            stream.drive(positions)
        await self._pins.settle()
        moved = sum(stream.sample(self.cycles) for stream in streams)
        await self._pins.tick()
        self.cycles += 1
        self.beats += moved
        return moved
