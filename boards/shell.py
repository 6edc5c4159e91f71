"""All of a board's top but its PLL and its pads: reset, status LEDs, the host link and the design.

This is the module that `emulate` simulates.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, Instance, Module, ResetSignal, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import wiring

from hyperloom.boards import front_end
from hyperloom.boards.front_end import FrontEnd
from hyperloom.boards.standalone import Standalone, pass_or_discard
from hyperloom.hw import ClassifierConfig, to_verilog
from hyperloom.hw.link import Link
from hyperloom.hw.streams import delay
from hyperloom.hw.uart import Receiver, Transmitter
from hyperloom.hw.verilog import Pin, instance_of, module_name
from hyperloom.sim.identity import Identity
from hyperloom.tools.programs import run_yosys

MODULE = "hyperloom_shell"
WAKING_BITS = 10  # reset lasts for 2^10 cycles: an iCE40's block RAM reads as 0 for its first 3 microseconds
TICK_BITS = 7  # buttons are read 2^7 times a second
FRONT = "front_"  # before the names of the front end's pins
_FLATTEN = """
read_rtlil design.il; proc -norom -noopt; flatten -noscopeinfo; pmuxtree; opt_clean -purge; write_verilog design.v
"""


@dataclass(frozen=True)
class Shell:
    """A bit on the line takes `divisor` cycles, and 2^`second_bits` cycles count as a second."""

    identity: Identity
    divisor: int
    second_bits: int
    front_end: FrontEnd | None = None

    @property
    def pins(self) -> list[Pin]:
        """Other than `clk`. `status` is a heartbeat, then a light for the link's answers."""
        pins = [*(Pin(name, 1, True) for name in ("locked", "reset", "rx")), Pin("tx", 1, False)]
        pins.append(Pin("status", 2, False))
        if self.front_end:
            number = self._classifier.layout.items.bit_length()
            pins += [Pin(name, 1, True) for name in ("learn", "select")]
            pins += [Pin(name, number, False) for name in ("found", "shown")]
            pins += [pin._replace(name=FRONT + pin.name) for pin in self.front_end.pins]
        return pins

    @property
    def _classifier(self) -> ClassifierConfig:
        assert isinstance(self.identity.config, ClassifierConfig)
        return self.identity.config

    def verilog(self) -> str:
        """This module and those in it. The design's is just what `generate` writes."""
        m, pins = Module(), {pin.name: Signal(pin.bits, name=pin.name) for pin in [Pin("clk", 1, True), *self.pins]}
        self._elaborate(m, pins)
        own = flat_verilog(rtlil.convert(m, MODULE, ports=list(pins.values()), emit_src=False))
        return own + (self.front_end.verilog if self.front_end else "") + to_verilog(self.identity.config)

    def _elaborate(self, m: Module, pins: dict[str, Signal]) -> None:
        age = self._wake(m, pins)
        m.submodules.receiver = receiver = Receiver(self.divisor)
        m.submodules.transmitter = transmitter = Transmitter(self.divisor)
        m.submodules.link = link = Link(self.identity.link)
        wiring.connect(m, receiver.o, link.rx)
        wiring.connect(m, link.tx, transmitter.i)
        m.d.comb += [receiver.rx.eq(pins["rx"]), pins["tx"].eq(transmitter.tx)]
        m.d.comb += pins["status"].eq(Cat(age[-1], link.answering))

        config = self.identity.config
        reset = delay(m, ResetSignal() | (0 if self.front_end else link.restart), "design_reset")
        m.submodules.accelerator, design = instance_of(config, module_name(config), reset)
        if not self.front_end:
            for port in self.identity.link.ports:
                wiring.connect(m, getattr(link, port.name), getattr(design, port.name))
            return
        tick, second = (bit & ~delay(m, bit, "earlier") for bit in (age[-1 - TICK_BITS], age[-1]))
        wiring.connect(m, link.s_axis_read, design.s_axis_read)
        asked = link.s_axis_read.valid
        pass_or_discard(m, design.m_axis_read, link.m_axis_read, hello=link.restart, asked=asked, second=second)
        self._stand_alone(m, self.front_end, pins, design, tick)

    def _wake(self, m: Module, pins: dict[str, Signal]) -> Signal:
        """Make the `sync` domain. Returns a count of the cycles since the PLL locked and the button was let go."""
        m.domains += [ClockDomain("waking", reset_less=True), ClockDomain("sync")]
        is_free, age, is_awake = Signal(2), Signal(self.second_bits), Signal()
        m.d.waking += [is_free.eq(Cat(pins["locked"] & ~pins["reset"], is_free)), age.eq(age + 1)]
        with m.If(~is_free[-1]):
            m.d.waking += [age.eq(0), is_awake.eq(0)]
        with m.Elif(age[WAKING_BITS]):
            m.d.waking += is_awake.eq(1)
        m.d.comb += [ClockSignal(domain).eq(pins["clk"]) for domain in ("waking", "sync")]
        m.d.comb += ResetSignal().eq(~is_awake)
        return age

    def _stand_alone(self, m: Module, source: FrontEnd, pins: dict[str, Signal], design: Any, tick: Value) -> None:
        m.submodules.panel = panel = Standalone(self._classifier)
        wiring.connect(m, panel.samples, design.s_axis)
        wiring.connect(m, design.m_axis, panel.results)
        m.d.comb += [panel.tick.eq(tick), panel.learn.eq(pins["learn"]), panel.select.eq(pins["select"])]
        m.d.sync += [pins["found"].eq(panel.found), pins["shown"].eq(panel.shown)]
        values, value = panel.values, Signal(source.bits("m_axis_tdata"))
        m.d.comb += values.p.value.eq(value)
        standard = (ClockSignal(), ResetSignal(), value, values.valid, values.ready, values.p.last)
        wires = dict(zip(front_end.STANDARD, standard, strict=True))
        wires |= {pin.name: pins[FRONT + pin.name] for pin in source.pins}
        connections = (("i" if port.is_input else "o", port.name, wires[port.name]) for port in source.ports)
        m.submodules.source = Instance(front_end.MODULE, *connections)


def flat_verilog(design: str) -> str:
    """One Verilog module from RTLIL. Its instances of other modules stay as they are."""
    with tempfile.TemporaryDirectory() as work:
        Path(work, "design.il").write_text(design)
        run_yosys(_FLATTEN, Path(work))
        return Path(work, "design.v").read_text().replace("(* top =  1  *)\n", "")
