"""A design on a board, driven over a serial line just as a `CompiledDesign` is."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from hyperloom.hw.link import RUN_BITS, STOP, LinkLayout, Reply, Request
from hyperloom.sim.beats import Beats, Order, blank_beats
from hyperloom.sim.frames import Line, LinkError

LAST, PORT = RUN_BITS, RUN_BITS + 1  # places in a tag


class SerialDesign:
    """The design that has just answered HELLO on `line`, and so is fresh from reset.

    It gives at most `fanout` beats for each that it takes.
    """

    cycles = 0  # a board does not count them

    def __init__(self, line: Line, layout: LinkLayout, fanout: int) -> None:
        self.ports = {port.name: port for port in layout.ports}
        self._line, self._layout, self._fanout = line, layout, fanout
        self._interrupted = False

    def exchange(
        self,
        inputs: Mapping[str, Beats],
        finished: Callable[[dict[str, Beats]], bool],
        patience: int,
        order: Order | None = None,
    ) -> dict[str, Beats]:
        if self._interrupted:
            raise LinkError(f"the link to {self._line.name} was broken in mid-run: open it again")
        self._interrupted = True
        received: list[list[bytes]] = [[] for _ in self._layout.outputs]
        # A failing design, as at too low a voltage, may be busy or give beats for ever.
        idle, moves_left = 0, sum(beats.nbytes + len(beats) * self._fanout for beats in inputs.values())

        def turn(payload: bytes) -> tuple[Reply, bytes]:
            nonlocal idle, moves_left
            kind, records = self._line.ask(Request.BEATS, payload + bytes([STOP]))
            if kind == Reply.REFUSED:
                raise LinkError(f"the board on {self._line.name} was reset, and has lost its state: run this again")
            moves_left -= self._sort(records, received) + (kind == Reply.BUSY)
            if moves_left < 0:
                raise LinkError(f"the design on {self._line.name} gives more than it was asked for")
            idle = 0 if payload or records or kind == Reply.BUSY else idle + 1
            if (idle - 2) * self._layout.turn_cycles > patience:
                raise LinkError(f"the design on {self._line.name} has moved no beat for {patience:,} cycles")
            return kind, records

        records = b""
        for payload in self._payloads(inputs, order or [(name, len(beats)) for name, beats in inputs.items()]):
            kind, records = turn(payload)
            while kind != Reply.TAKEN:
                kind, records = turn(b"")
        # Only an empty reply shows that no beat is waiting behind one from another port.
        while records or not finished(self._beats(received)):
            records = turn(b"")[1]
        self._interrupted = False
        return self._beats(received)

    def _payloads(self, inputs: Mapping[str, Beats], order: Order) -> Iterator[bytes]:
        """Runs of beats, each behind its tag, as many as a request holds."""
        numbers = {port.name: number for number, port in enumerate(self._layout.inputs)}
        sent, payload = dict.fromkeys(inputs, 0), b""
        for name, count in order:
            beats, size = inputs[name][sent[name] :][:count], self.ports[name].data_bits // 8
            sent[name] += count
            while len(beats):
                room = (self._layout.request_bytes - len(payload) - 2) // size  # less its tag, and the STOP
                if room < 1:
                    yield payload
                    payload = b""
                    continue
                lasts = (beats[: min(room, 1 << RUN_BITS), -1] & 1).tolist()
                length = lasts.index(1) + 1 if 1 in lasts else len(lasts)
                tag = numbers[name] << PORT | lasts[length - 1] << LAST | length - 1
                payload += bytes([tag]) + np.ascontiguousarray(beats[:length]).view(np.uint8)[:, :size].tobytes()
                beats = beats[length:]
        if payload:
            yield payload

    def _sort(self, records: bytes, received: list[list[bytes]]) -> int:
        """Add each beat to its port's, and count them."""
        start, count, outputs = 0, 0, self._layout.outputs
        while start < len(records):
            number = records[start] >> PORT
            stop = start + 1 + sum(port.data_bits // 8 for port in outputs[number : number + 1])
            if number >= len(outputs) or stop > len(records):
                raise LinkError(f"the board on {self._line.name} has sent a beat that its design does not have")
            received[number].append(records[start:stop])
            start, count = stop, count + 1
        return count

    def _beats(self, received: list[list[bytes]]) -> dict[str, Beats]:
        outputs = {}
        for port, records in zip(self._layout.outputs, received, strict=True):
            table = np.frombuffer(b"".join(records), np.uint8).reshape(len(records), 1 + port.data_bits // 8)
            outputs[port.name] = beats = blank_beats(port, len(table))
            beats.view(np.uint8)[:, : port.data_bits // 8] = table[:, 1:]
            beats[:, -1] = table[:, 0] >> LAST & 1 | (table[:, 0] & 1) << 1
        return outputs
