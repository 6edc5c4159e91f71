"""The `rtl` back end: programs run on a compiled simulation of the generated core."""

from dataclasses import asdict

import numpy as np

from hyperloom.hw import CoreConfig
from hyperloom.model import Backend, Machine
from hyperloom.model.isa import INSTRUCTION, REPLY, Flag, Job, Op, Response, Status
from hyperloom.sim.beats import Beats, Design, Order, beat_vectors, blank_beats, vector_beats
from hyperloom.sim.compiled import CompiledDesign


class RtlBackend(Backend):
    """Takes a `CoreConfig`, or a `Machine` for the default datapath. `cycles` counts the simulated clock."""

    def __init__(self, machine: Machine | None = None, design: Design | None = None) -> None:
        config = CoreConfig(**asdict(machine or Machine()))
        super().__init__(config)
        self.config = config
        self._core = design or CompiledDesign(config)
        slowest = config.search_cycles(config.items, config.top_k) + config.pass_cycles
        self._patience = 2 * (slowest + config.groups * config.flip_cycles)

    @property
    def cycles(self) -> int:
        return self._core.cycles

    def execute(self, job: Job) -> Response:
        instructions = np.append(job.instructions, np.array((Op.SYNC, 0, 0, 0, 0, 0, 0), INSTRUCTION))
        syncs = np.count_nonzero((instructions["op"] == Op.SYNC) & (instructions["flags"] & Flag.INPUT == 0))
        ports = self._core.ports
        program = blank_beats(ports["s_axis_program"], len(instructions))
        program[:, :-1], program[:, -1] = instructions.view(np.uint32).reshape(len(program), -1), 1

        def finished(outputs: dict[str, Beats]) -> bool:
            is_synced = np.count_nonzero(_replies(outputs)["status"] == Status.SYNCED) == syncs
            return bool(is_synced) and len(outputs["m_axis"]) % self.config.beats == 0

        inputs = {
            "s_axis_program": program,
            "s_axis": vector_beats(self.config, ports["s_axis"], job.inputs.reshape(-1)),
        }
        outputs = self._core.exchange(inputs, finished, self._patience, self._order(instructions))
        return Response(_replies(outputs)[:-1], beat_vectors(self.config, ports["m_axis"], outputs["m_axis"]))

    def _order(self, instructions: np.ndarray) -> Order:
        """Each vector follows the instruction that takes it."""
        sent = 0
        for stop in (np.flatnonzero(instructions["flags"] & Flag.INPUT) + 1).tolist():
            yield from (("s_axis_program", stop - sent), ("s_axis", self.config.beats))
            sent = stop
        yield "s_axis_program", len(instructions) - sent


def _replies(outputs: dict[str, Beats]) -> np.ndarray:
    return np.ascontiguousarray(outputs["m_axis_reply"].view(np.uint8)[:, : REPLY.itemsize]).view(REPLY).ravel()
