"""The buffer through which a bus writes and reads whole rows, so that a slow host never holds up the design."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw import ram
from hyperloom.hw.axi_map import READ, READ_DATA, WRITE, Command, RegisterMap
from hyperloom.hw.streams import delay_flag, fired, wire


class VectorBuffer(wiring.Component):
    """A `command` moves the buffer to or from `row`, at a byte a cycle. Hold `row` while it is `busy`.

    At other times the bus has the buffer, and `read_data` follows `address` by a cycle.
    """

    def __init__(self, layout: RegisterMap) -> None:
        self._config, self._size = layout.config, 4 * layout.vector_words
        members = {
            "command": In(2),
            "row": In(range(layout.rows)),
            "busy": Out(1),
            "was_empty": Out(1),
            "address": In(range(self._size)),
            "writing": In(1),
            "write_data": In(8),
            "read_data": Out(8),
        }
        super().__init__(members | {name: layout.managed[name].member.flip() for name in (WRITE, READ, READ_DATA)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, write, request, beats = self._config, self.s_axis_write, self.s_axis_read, self.m_axis_read
        beat_bytes = config.beat_bits // 8
        total = config.beats * beat_bytes
        byte = Signal(range(max(total, self._size) + 1))
        lane = byte[: (beat_bytes - 1).bit_length()]
        ends_beat = wire(m, lane == beat_bytes - 1, "ends_beat")

        buffer = ram.memory(m, "vector", 8, self._size)
        fetching, storing, stored = Signal(), Signal(), Signal(8)
        address = wire(m, Mux(self.busy, byte, self.address), "address")
        writing = wire(m, Mux(self.busy, storing & (byte < self._size), self.writing), "writing")
        ram.write(m, buffer, address, Mux(self.busy, stored, self.write_data), writing)
        # A last beat that is longer than the buffer is padded with the buffer's last byte.
        m.d.comb += self.read_data.eq(ram.read(m, buffer, address, ~writing & (address < self._size)))

        gathered = Signal(config.beat_bits, reset_less=True)
        with m.If(delay_flag(m, fetching, "fetched")):
            m.d.sync += gathered.eq(Cat(gathered[8:], self.read_data))
        m.d.comb += [write.p.data.eq(gathered), write.p.row.eq(self.row), request.p.row.eq(self.row)]
        m.d.comb += [write.p.last.eq(write.p.delete | (byte == total)), request.p.last.eq(1)]
        with m.If(fetching | storing):
            m.d.sync += byte.eq(byte + 1)

        with m.FSM() as fsm:
            with m.State("IDLE"):
                m.d.sync += [byte.eq(0), write.p.delete.eq(self.command == Command.DELETE)]
                for command, state in ((Command.WRITE, "FETCH"), (Command.READ, "ASK"), (Command.DELETE, "OFFER")):
                    with m.If(self.command == command):
                        m.next = state
            with m.State("FETCH"):
                m.d.comb += fetching.eq(1)
                with m.If(ends_beat):
                    m.next = "GATHER"
            with m.State("GATHER"):
                m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += write.valid.eq(1)
                with m.If(write.ready & write.p.last):
                    m.next = "IDLE"
                with m.Elif(write.ready):
                    m.next = "FETCH"
            with m.State("ASK"):
                m.d.comb += request.valid.eq(1)
                with m.If(request.ready):
                    m.next = "STORE"
            with m.State("STORE"):
                m.d.comb += [storing.eq(beats.valid), stored.eq(beats.p.data.word_select(lane, 8))]
                m.d.comb += beats.ready.eq(ends_beat)
                with m.If(fired(beats) & beats.p.last):
                    m.d.sync += self.was_empty.eq(beats.p.user)
                    m.next = "PAD" if total < self._size else "IDLE"
            if total < self._size:
                with m.State("PAD"):
                    m.d.comb += storing.eq(1)
                    with m.If(byte == self._size - 1):
                        m.next = "IDLE"
        m.d.comb += self.busy.eq(~fsm.ongoing("IDLE"))
        return m
