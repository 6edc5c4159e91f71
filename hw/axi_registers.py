"""The AXI4-Lite registers through which an SoC manages a design."""

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw.axi_map import FAULTS, LOAD, MAGIC, READ, READ_DATA, WRITE, Command, Control, RegisterMap, State
from hyperloom.hw.axi_vector import VectorBuffer
from hyperloom.hw.streams import delay_flag, wire

OKAY, SLVERR = 0, 2
BYTE_STEPS = 4  # VECTOR is reached a byte at a time


def lite_signature(address_bits: int) -> wiring.Signature:
    """AXI4-Lite with 32-bit data, as its manager sees it."""
    channels = {
        "aw": (Out, {"addr": address_bits, "prot": 3}),
        "w": (Out, {"data": 32, "strb": 4}),
        "b": (In, {"resp": 2}),
        "ar": (Out, {"addr": address_bits, "prot": 3}),
        "r": (In, {"data": 32, "resp": 2}),
    }
    members: dict[str, wiring.Member] = {}
    for channel, (flow, fields) in channels.items():
        members |= {channel + name: flow(bits) for name, bits in (fields | {"valid": 1}).items()}
        members[f"{channel}ready"] = flow(1).flip()
    return wiring.Signature(members)


class Registers(wiring.Component):
    """AXI4-Lite in on `s_axil`. The other ports face the design's, and `restart` is to reset that.

    Every access is answered within 8 cycles, whatever the design does. One that is refused gets SLVERR and has
    no effect. No output depends on an input in the same cycle.
    """

    def __init__(self, layout: RegisterMap) -> None:
        self._layout = layout
        members = {
            "s_axil": In(lite_signature(layout.address_bits)),
            "restart": Out(1),
            "output_waits": In(1),
            "results_leave": In(2),
        }
        super().__init__(members | {name: port.member.flip() for name, port in layout.managed.items()})
        self._address = Signal(layout.address_bits - 2, name="word_address")
        self._is_write, self._taking = Signal(name="is_write"), Signal(name="taking")
        self._step = Signal(range(BYTE_STEPS + 1), name="step", init=BYTE_STEPS)
        self._readable: dict[str, Value] = {}
        self._acceptable: dict[str, Value] = {}

    def _at(self, name: str) -> Value:
        return self._address == self._layout.registers[name].offset // 4

    def _written(self, m: Module, name: str, condition: Value) -> Value:
        """High for a cycle, while `wdata` holds a value for this register that met the condition."""
        self._acceptable[name] = condition
        return wire(m, self._taking & self._is_write & self._at(name), f"writes_{name.lower()}")

    def _setting(self, m: Module, name: str, bits: int, condition: Value, initial: int = 0) -> Signal:
        self._readable[name] = register = Signal(bits, name=name.lower(), init=initial)
        with m.If(self._written(m, name, condition)):
            m.d.sync += register.eq(self.s_axil.wdata)
        with m.If(self.restart):
            m.d.sync += register.eq(initial)
        return register

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, bus = self._layout, self.s_axil
        busy, is_buffer_busy, is_fault_busy, was_empty, vector_byte = Signal(), Signal(), Signal(), Signal(), Signal(8)
        in_vector = Signal()
        m.d.comb += busy.eq(is_buffer_busy | is_fault_busy)
        flags = {State.BUSY: busy, State.EMPTY: was_empty, State.OUTPUT: self.output_waits}
        constants = {"MAGIC": MAGIC, "IDENTITY": layout.identity, "DIM": layout.config.dim, "ROWS": layout.rows}
        self._readable |= {name: Const(value, 32) for name, value in constants.items()}
        self._readable["STATUS"] = Cat(flags[flag] for flag in State)
        self._count(m)
        if WRITE in layout.managed:
            buffer = self._rows(m, ~busy)
            m.d.comb += in_vector.eq(self._address[-1] & (self._address[:-1] < layout.vector_words))
            m.d.comb += [is_buffer_busy.eq(buffer.busy), was_empty.eq(buffer.was_empty)]
            m.d.comb += vector_byte.eq(buffer.read_data)
        if FAULTS in layout.managed:
            m.d.comb += is_fault_busy.eq(self._faults(m, ~busy))
        if LOAD in layout.managed:
            self._load(m)

        may_write = Cat(self._at(name) & condition for name, condition in self._acceptable.items()).any()
        may_read = Cat(self._at(name) for name in self._readable).any()
        is_allowed = Mux(in_vector, ~busy, Mux(self._is_write, may_write & bus.wstrb.all(), may_read))
        m.d.comb += bus.bresp.eq(bus.rresp)
        m.d.sync += self._taking.eq(0)
        with m.FSM():
            with m.State("IDLE"):
                # Reads and writes take turns. Both channels of a write wait until it is done, and hold its values.
                writes = wire(m, bus.awvalid & bus.wvalid & ~(bus.arvalid & self._is_write), "writes")
                with m.If(writes | bus.arvalid):
                    m.d.sync += [self._is_write.eq(writes), self._address.eq(Mux(writes, bus.awaddr, bus.araddr)[2:])]
                    m.next = "CHECK"
            with m.State("CHECK"):
                m.d.sync += [bus.rresp.eq(Mux(is_allowed, OKAY, SLVERR)), bus.rdata.eq(0)]
                for name, value in self._readable.items():
                    with m.If(self._at(name)):
                        m.d.sync += bus.rdata.eq(value)
                with m.If(is_allowed & in_vector):
                    m.d.sync += self._step.eq(0)
                    m.next = "BYTES"
                with m.Else():
                    m.d.sync += self._taking.eq(is_allowed)
                    m.next = "TAKE"
            with m.State("BYTES"):
                with m.If(~self._is_write):
                    m.d.sync += bus.rdata.eq(Cat(bus.rdata[8:], vector_byte))
                with m.If(self._step == BYTE_STEPS):
                    m.next = "TAKE"
                with m.Else():
                    m.d.sync += self._step.eq(self._step + 1)
            with m.State("TAKE"):
                m.d.comb += [bus.awready.eq(self._is_write), bus.wready.eq(self._is_write)]
                m.d.comb += bus.arready.eq(~self._is_write)
                m.d.sync += [bus.bvalid.eq(self._is_write), bus.rvalid.eq(~self._is_write)]
                m.next = "ANSWER"
            with m.State("ANSWER"):
                with m.If(Mux(self._is_write, bus.bready, bus.rready)):
                    m.d.sync += [bus.bvalid.eq(0), bus.rvalid.eq(0)]
                    m.next = "IDLE"
        return m

    def _count(self, m: Module) -> None:
        lower, upper, latched, results = (Signal(32, name=name) for name in ("lower", "upper", "latched", "results"))
        self._readable |= {"CYCLES_LOW": lower, "CYCLES_HIGH": latched, "RESULTS": results}
        flags = Mux(self._written(m, "CONTROL", Const(1)), self.s_axil.wdata, 0)
        m.d.sync += [
            self.restart.eq((flags & Control.RESET).any()),
            lower.eq(lower + 1),
            results.eq(results + self.results_leave),
        ]
        # The upper half carries a cycle late. That halves the adder, and suits the latch, which is a cycle late too.
        with m.If(delay_flag(m, lower.all() & ~(flags & Control.CLEAR).any(), "wrapped")):
            m.d.sync += upper.eq(upper + 1)
        with m.If(self._taking & self._at("CYCLES_LOW")):
            m.d.sync += latched.eq(upper)
        with m.If(flags & Control.CLEAR):
            m.d.sync += [lower.eq(0), upper.eq(0), results.eq(0)]

    def _rows(self, m: Module, is_free: Value) -> VectorBuffer:
        layout, bus, step = self._layout, self.s_axil, self._step
        buffer = VectorBuffer(layout)
        m.submodules.buffer = ResetInserter(self.restart)(buffer)
        for name in (WRITE, READ, READ_DATA):
            wiring.connect(m, wiring.flipped(getattr(self, name)), getattr(buffer, name))
        commanded = self._written(m, "COMMAND", is_free & bus.wdata.matches(*Command))
        m.d.comb += [
            buffer.row.eq(self._setting(m, "ROW", len(buffer.row), is_free & (bus.wdata < layout.rows))),
            buffer.command.eq(Mux(commanded, bus.wdata, 0)),
            buffer.address.eq(Cat(step[:2], self._address)),
            buffer.writing.eq(self._is_write & (step != BYTE_STEPS) & bus.wstrb.bit_select(step[:2], 1)),
            buffer.write_data.eq(bus.wdata.word_select(step[:2], 8)),
        ]
        return buffer

    def _faults(self, m: Module, is_free: Value) -> Value:
        port, initial = self.s_axis_faults, self._layout.initial_faults
        rate = self._setting(m, "FAULT_RATE", 32, is_free, initial.fresh_rise)
        m.d.comb += [
            port.p.fresh_rise.eq(rate),
            port.p.fresh_fall.eq(rate),
            port.p.seed.eq(self._setting(m, "FAULT_SEED", 32, is_free, initial.seed)),
            port.p.sites.eq(self._setting(m, "FAULT_SITES", len(port.p.sites), is_free, initial.sites)),
        ]
        m.d.sync += port.valid.eq(self._written(m, "FAULT_RATE", is_free) | (port.valid & ~port.ready & ~self.restart))
        return port.valid

    def _load(self, m: Module) -> None:
        """The design takes a chunk in any cycle."""
        port, value = self.s_axis_load, self.s_axil.wdata
        memory, address = (
            self._setting(m, f"LOAD_{name.upper()}", len(port.p[name]), value >> len(port.p[name]) == 0)
            for name in ("memory", "address")
        )
        last = self._written(m, "LOAD_LAST", Const(1))
        m.d.comb += [port.p.memory.eq(memory), port.p.address.eq(address), port.p.chunk.eq(value), port.p.last.eq(last)]
        m.d.comb += port.valid.eq(self._written(m, "LOAD_CHUNK", Const(1)) | last)
        with m.If(last):
            m.d.sync += address.eq(address + 1)
