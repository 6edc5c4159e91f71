"""The board's end of the host link: checksummed frames on one side, and any design's ports on the other.

The host sends a request and waits for its reply, so one RAM serves for both and for the design's identity.
The manual's page on the serial link describes the frames.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from hyperloom.hw import ram
from hyperloom.hw.ports import Port
from hyperloom.hw.streams import delay, delay_flag, fired, wire

FLAG, ESCAPE, ESCAPED = 0x7E, 0x7D, 0x20
CHECKSUM_BYTES = 4
NUMBER_BITS = 5  # of a header, below its kind
RUN_BITS, PORT_BITS = 4, 3  # of a tag, with `tlast` between them. A reply's tag has `tuser` in place of the run.
STOP = 0xFF  # the tag that ends a request


class Request(IntEnum):
    HELLO = 1
    BEATS = 2


class Reply(IntEnum):
    IDENTITY = 0
    REFUSED = 1
    TAKEN = 2
    BUSY = 3
    STALLED = 4


@dataclass(frozen=True)
class LinkLayout:
    """The lower half of the RAM takes a request. The upper half holds the reply, then the identity."""

    ports: Sequence[Port]
    identity: bytes
    smallest: int  # bytes of RAM

    @cached_property
    def inputs(self) -> list[Port]:
        return [port for port in self.ports if port.is_input]

    @cached_property
    def outputs(self) -> list[Port]:
        return [port for port in self.ports if not port.is_input]

    @cached_property
    def size(self) -> int:
        half = len(self.identity) + 2 * (1 + max(port.data_bits for port in self.ports) // 8)
        return max(self.smallest, 2 << (half - 1).bit_length())

    @property
    def request_bytes(self) -> int:
        """The most that a request's tags and beats may take."""
        return self.size // 2 - CHECKSUM_BYTES

    @property
    def turn_cycles(self) -> int:
        """How long the design is served before a reply goes, unless the reply fills up."""
        return 4 * self.size


class Link(wiring.Component):
    """Bytes in on `rx` and out on `tx`. Its other ports face the design's, and `restart` is to reset that.

    A request takes effect only when it is whole and is the next in number. A repeated one gets its reply again.
    Beats are offered one at a time, in the order of the request, and are never withdrawn but on `restart`.
    """

    def __init__(self, layout: LinkLayout) -> None:
        self._layout = layout
        members = {
            "rx": In(stream.Signature(8, always_ready=True)),
            "tx": Out(stream.Signature(8)),
            "restart": Out(1),
            "answering": Out(1),
        }
        super().__init__(members | {port.name: port.member.flip() for port in layout.ports})
        address = range(layout.size)
        self._head = Signal(address, name="head")  # where a frame's next byte is written or read
        self._fill = Signal(address, name="fill")  # the end of the reply
        self._cursor = Signal(range(layout.size // 2), name="cursor")  # the next byte for the design
        self._serving, self._feeding = Signal(name="serving"), Signal(name="feeding")
        self._has_fed = Signal(name="has_fed")  # in this turn
        self._stored, self._moved = Signal(8, name="stored", reset_less=True), Signal(name="moved")
        # A byte reaches `stored` two cycles after its address.
        self._settling = Signal(2, name="settling")

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, head, fill = self._layout, self._head, self._fill
        half, identity_start = layout.size // 2, layout.size - len(layout.identity)
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=8).create()
        m.d.sync += [crc.start.eq(0), crc.valid.eq(0), self.restart.eq(0)]

        byte, arrived, ended = self._unescape(m)
        self._feed(m)
        stopping = Signal()
        drained, draining, between_beats = self._drain(m, stopping)
        keeping = Signal()
        buffer = ram.memory(m, "frames", 8, layout.size, {"frames": [0] * identity_start + list(layout.identity)})
        ram.write(m, buffer, Mux(draining, fill, head[:-1]), Mux(draining, drained, byte), draining | keeping)
        m.d.sync += [
            self._stored.eq(ram.read(m, buffer, Mux(self._serving, self._cursor, head), 1)),
            self._settling.eq(Mux(self._moved, 0, Cat(1, self._settling))),
        ]

        header, has_header, is_open, number = Signal(8), Signal(), Signal(), Signal(NUMBER_BITS)
        asked, kind = header[:NUMBER_BITS], header[NUMBER_BITS:]
        is_whole = delay(m, crc.match_detected, "is_whole")
        is_next = delay(m, asked == (number + 1)[:NUMBER_BITS], "is_next")
        is_repeat = delay(m, asked == number, "is_repeat")
        timer, checksum_byte = Signal(range(layout.turn_cycles + 1)), Signal(range(CHECKSUM_BYTES))
        is_sent = delay(m, head == fill, "is_sent")
        longest = 1 + max(port.data_bits for port in layout.outputs) // 8
        is_full = delay(m, self._serving & (fill > identity_start - longest), "is_full")
        outgoing, sending, is_flag = self._escape(m)

        def send(value: Value | int, *, checked: Value | None = None, flag: int = 0) -> None:
            m.d.sync += [outgoing.eq(value), sending.eq(1), is_flag.eq(flag)]
            if not flag:
                m.d.sync += [crc.data.eq(value if checked is None else checked), crc.valid.eq(1)]

        may_send = wire(m, ~sending & self._settling[-1] & ~crc.valid, "may_send")
        outcome = Mux(self._feeding, Mux(self._has_fed, Reply.BUSY, Reply.STALLED), Reply.TAKEN)
        with m.FSM():
            with m.State("CLEAR"):
                m.d.sync += [head.eq(0), has_header.eq(0), crc.start.eq(1), self.answering.eq(0)]
                m.next = "RECEIVE"
            with m.State("RECEIVE"):
                m.d.comb += keeping.eq(arrived & has_header & ~self._feeding)
                with m.If(arrived):
                    m.d.sync += [crc.data.eq(byte), crc.valid.eq(1), has_header.eq(1), head.eq(head + has_header)]
                    with m.If(~has_header):
                        m.d.sync += header.eq(byte)
                with m.If(ended & is_whole & kind.matches(*Request)):
                    m.next = "DECIDE"
                with m.Elif(ended):
                    m.next = "CLEAR"
            with m.State("DECIDE"):
                m.d.sync += [crc.start.eq(1), self.answering.eq(1), timer.eq(0), head.eq(half)]
                m.d.comb += self._moved.eq(1)
                m.next = "OPEN"
                with m.If(kind == Request.HELLO):
                    m.d.sync += [is_open.eq(1), number.eq(asked), self.restart.eq(1)]
                    m.d.sync += [kind.eq(Reply.IDENTITY), head.eq(identity_start), fill.eq(0)]
                with m.Elif(is_open & is_next):
                    m.d.sync += [number.eq(asked), fill.eq(half), self._feeding.eq(1), self._serving.eq(1)]
                    m.d.sync += self._has_fed.eq(0)
                    m.next = "SERVE"
                with m.Elif(is_open & is_repeat):
                    m.d.sync += kind.eq(outcome)
                with m.Else():
                    m.d.sync += [kind.eq(Reply.REFUSED), head.eq(fill)]
            with m.State("SERVE"):
                m.d.sync += [timer.eq(timer + ~timer[-1]), kind.eq(outcome)]
                with m.If(between_beats & (timer[-1] | is_full)):
                    m.d.sync += self._serving.eq(0)
                    m.d.comb += stopping.eq(1)
                    m.next = "OPEN"
            with m.State("OPEN"):
                with m.If(~sending):
                    send(FLAG, flag=1)
                    m.next = "HEADER"
            with m.State("HEADER"):
                with m.If(may_send):
                    send(header)
                    m.next = "BODY"
            with m.State("BODY"):
                with m.If(may_send & is_sent):
                    m.next = "CHECKSUM"
                with m.Elif(may_send):
                    send(self._stored)
                    m.d.sync += head.eq(head + 1)
                    m.d.comb += self._moved.eq(1)
            with m.State("CHECKSUM"):
                with m.If(may_send):
                    # Fed its own low byte, the checksum's register merely shifts the next one down.
                    send(crc.crc[:8], checked=~crc.crc[:8])
                    m.d.sync += checksum_byte.eq(checksum_byte + 1)
                    with m.If(checksum_byte == CHECKSUM_BYTES - 1):
                        m.next = "CLOSE"
            with m.State("CLOSE"):
                with m.If(~sending):
                    send(FLAG, flag=1)
                    m.next = "CLEAR"
        return m

    def _unescape(self, m: Module) -> tuple[Value, Value, Value]:
        """A frame's byte, a pulse for it, and a pulse for the end of the frame."""
        raw, valid, escaped = self.rx.payload, self.rx.valid, Signal()
        with m.If(valid):
            m.d.sync += escaped.eq(raw == ESCAPE)
        byte = delay(m, raw ^ Mux(escaped, ESCAPED, 0), "byte", enable=valid)
        return (
            byte,
            delay_flag(m, valid & ~raw.matches(FLAG, ESCAPE), "arrived"),
            delay_flag(m, valid & (raw == FLAG), "ended"),
        )

    def _escape(self, m: Module) -> tuple[Signal, Signal, Signal]:
        """A byte to send, whether it is still waiting, and whether it is a flag, which goes as it is."""
        outgoing, sending, is_flag, escaped = Signal(8, reset_less=True), Signal(), Signal(), Signal()
        escapes = wire(m, outgoing.matches(FLAG, ESCAPE) & ~is_flag & ~escaped, "escapes")
        m.d.comb += [
            self.tx.valid.eq(sending),
            self.tx.payload.eq(Mux(escapes, ESCAPE, outgoing ^ Mux(escaped, ESCAPED, 0))),
        ]
        with m.If(fired(self.tx)):
            m.d.sync += [escaped.eq(escapes), sending.eq(escapes)]
        return outgoing, sending, is_flag

    def _feed(self, m: Module) -> None:
        """Shift the request's bytes into one register, whose top is the beat of every input."""
        inputs, stored, offers = self._layout.inputs, self._stored, Signal(len(self._layout.inputs))
        sizes = [port.data_bits // 8 for port in inputs]
        beat, last = Signal(8 * max(sizes), reset_less=True), Signal()
        port, ends, run, count = Signal(PORT_BITS), Signal(), Signal(RUN_BITS), Signal(range(max(sizes)))
        in_run, shifting = Signal(), Signal()
        for number, each in enumerate(inputs):
            sink = getattr(self, each.name)
            m.d.comb += [sink.valid.eq(offers[number]), sink.payload.eq(Cat(beat[-each.data_bits :], last))]
            with m.If(sink.ready):
                m.d.sync += offers[number].eq(0)

        # `stored` holds for a cycle after the cursor moves, so the wide register's enable can be a register.
        completes = delay(m, Cat((port == n) & (count == size - 1) for n, size in enumerate(sizes)), "completes")
        m.d.sync += shifting.eq(0)
        with m.If(shifting):
            m.d.sync += [beat.eq(Cat(beat[8:], stored)), count.eq(count + 1), offers.eq(completes), self._has_fed.eq(1)]
            with m.If(completes.any()):
                m.d.sync += [count.eq(0), run.eq(run - 1), in_run.eq(run.any()), last.eq(ends & ~run.any())]
        with m.If(self._serving & self._feeding & self._settling[-1] & ~offers.any()):
            m.d.comb += self._moved.eq(1)
            m.d.sync += [self._cursor.eq(self._cursor + 1), shifting.eq(in_run), in_run.eq(1)]
            with m.If(~in_run):
                m.d.sync += Cat(run, ends, port).eq(stored)
                with m.If(stored[-PORT_BITS:].all()):
                    m.d.sync += [self._cursor.eq(0), self._feeding.eq(0), in_run.eq(0)]
        with m.If(self.restart):
            m.d.sync += [each.eq(0) for each in (self._cursor, self._feeding, offers, in_run, count)]

    def _drain(self, m: Module, stopping: Value) -> tuple[Value, Value, Value]:
        """Copy the outputs' beats to the reply. Gives a byte, a pulse to write it, and whether it may stop."""
        outputs = self._layout.outputs
        sources = [getattr(self, port.name) for port in outputs]
        records = []
        for number, (port, source) in enumerate(zip(outputs, sources, strict=True)):
            tag = Cat(
                source.p.user if port.user else 0, Const(0, RUN_BITS - 1), source.p.last, Const(number, PORT_BITS)
            )
            records.append(Cat(tag, Value.cast(source.payload)[: port.data_bits]))
        turn, place = Signal(range(len(outputs))), Signal(range(max(map(len, records)) // 8))
        copying, rest = Signal(), Signal(4)  # after a beat, the pause until `fill` and the port have caught up
        picked, quad = [], delay(m, place[2:], "quad")
        for record in records:  # in two steps, as a wide beat lies all over the chip
            quads = (record[start:][:32].word_select(place[:2], 8) for start in range(0, len(record), 32))
            picked.append(delay(m, delay(m, Cat(quads), "of_quads").word_select(quad, 8), "picked"))
        ends = wire(m, Array(place == len(record) // 8 - 1 for record in records)[turn], "ends_record")
        writing, between_beats = (
            delay_flag(m, copying, "writing", cycles=2),
            wire(m, ~copying & ~rest.any(), "between_beats"),
        )
        m.d.sync += rest.eq(Cat(copying & ends, rest))
        m.d.sync += [source.ready.eq(copying & ends & (turn == n)) for n, source in enumerate(sources)]
        with m.If(writing):
            m.d.sync += self._fill.eq(self._fill + 1)
        with m.If(copying):
            m.d.sync += [place.eq(Mux(ends, 0, place + 1)), copying.eq(~ends)]
        with m.Elif(between_beats & self._serving & ~stopping):
            with m.If(Array(source.valid for source in sources)[turn]):
                m.d.sync += copying.eq(1)
            with m.Else():
                m.d.sync += turn.eq(Mux(turn == len(outputs) - 1, 0, turn + 1))
        return Array(picked)[turn], writing, between_beats
