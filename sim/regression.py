"""The cocotb test. It runs inside the simulator, and plays a bench's traffic to any design's Verilog."""

import json
import os
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import Timer

from hyperloom.hw import Config
from hyperloom.sim.manifest import read_manifest
from hyperloom.sim.playback import PERIOD, MismatchError, Player


class SimulatedPins:
    def __init__(self, dut: Any, config: Config) -> None:
        names = ["clk", "rst", *(pin for port in config.ports for pin in port.pins)]
        self._handles, self._half_period = {name: dut[name] for name in names}, Timer(PERIOD // 2, "ns")
        self._written: dict[str, int] = {}

    def write(self, pin: str, value: int) -> None:
        if self._written.get(pin) != value:  # writes take much of a run's time
            self._handles[pin].value = self._written[pin] = value

    def read(self, pin: str) -> int:
        text = str(self._handles[pin].value)
        try:
            return int(text, 2)
        except ValueError:
            raise MismatchError(f"{pin} is undefined: {text}") from None

    async def settle(self) -> None:
        self.write("clk", 0)
        await self._half_period

    async def tick(self) -> None:
        self.write("clk", 1)
        await self._half_period


@cocotb.test()
async def matches_the_model(dut: Any) -> None:
    config, _, is_asic = read_manifest(Path(os.environ["HYPERLOOM_MANIFEST"]))
    player = Player(SimulatedPins(dut, config), config, int(os.environ["HYPERLOOM_SEED"]), is_asic=is_asic)
    failure = await player.failure()
    outcome = {"cycles": player.cycles, "beats": player.beats, "failure": failure}
    Path(os.environ["HYPERLOOM_OUTCOME"]).write_text(json.dumps(outcome))
    assert failure is None, failure
