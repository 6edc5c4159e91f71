# amaranth: UnusedElaboratable=no
"""A board's top: its pads and its PLL, round the shell."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from amaranth import Cat, ClockSignal, Const, Elaboratable, Instance, Module, ResetSignal, Signal, Value
from amaranth.build import Attrs, Pins, Platform, Resource
from amaranth.build.res import ResourceError
from amaranth.lib import io

from hyperloom.boards.pll import Dividers, Pll
from hyperloom.boards.shell import FRONT, MODULE, Shell
from hyperloom.model import InputError

PinMap = Mapping[str, Sequence[str]]  # a port's pins, lowest bit first: the device's, or a connector's as pmod_0:1
_STANDARDS = ("IO_STANDARD", "IO_TYPE", "IOSTANDARD", "io_standard")


class Top(Elaboratable):
    """Without a `pll` it runs from the platform's own clock. `pins` places a stand-alone design's ports."""

    def __init__(self, shell: Shell, pll: tuple[Pll, Dividers] | None, pins: PinMap) -> None:
        self._shell, self._pll, self._pins = shell, pll, pins

    def elaborate(self, platform: Platform) -> Module:
        m, pins = Module(), self._shell.pins
        pads, wires = _Pads(m, platform), {pin.name: Signal(pin.bits, name=pin.name) for pin in pins}
        clock, resets = Signal(name="clk"), []
        if self._pll:
            pll, dividers = self._pll
            pad = platform.request(platform.default_clk, dir="-")
            m.submodules.pll = pll.cell(m, platform, pad, dividers, clock, wires["locked"])
            resets = [platform.request(platform.default_rst, dir="-")] if platform.default_rst else []
        else:
            m.d.comb += [clock.eq(ClockSignal()), wires["locked"].eq(~ResetSignal())]
        uart = next(pads.each("uart"))
        m.d.comb += wires["rx"].eq(pads.read(uart.rx))
        pads.write(uart.tx, wires["tx"])

        # The user's pins come first, and displace any LED or button that shares them.
        unplaced = self._place(pads, wires)
        buttons = list(pads.each("button"))
        for name in reversed([name for name in ("learn", "select") if name in unplaced]):
            if not buttons:
                raise InputError(f"the board has no button to spare for `{name}`: give it a pin, as {name}=PIN")
            m.d.comb += wires[name].eq(pads.read(buttons.pop()))
        m.d.comb += wires["reset"].eq(Cat(pads.read(button) for button in resets or buttons[:1]))
        leds = [*pads.each("led"), *(led.g for led in pads.each("rgb_led"))]
        lights = Cat(wires["status"], wires.get("shown", Const(0, 0)))
        if "class" in unplaced and len(leds) < len(lights):
            raise InputError(f"the board has too few LEDs to show the class: give {len(lights) - 2} pins, as class=A,B")
        for led, light in zip(leds, lights, strict=False):
            pads.write(led, light)

        connections = (("i" if pin.is_input else "o", pin.name, wires[pin.name]) for pin in pins)
        m.submodules.shell = Instance(MODULE, *connections, i_clk=clock)
        return m

    def _place(self, pads: "_Pads", wires: dict[str, Signal]) -> set[str]:
        """Connect the ports that the user has given pins, and return those that are left for the board's own."""
        optional = {"class": "found"} if "found" in wires else {}
        if "found" in wires and self._shell.identity.config.options["learn_on_chip"]:
            optional |= {"learn": "learn", "select": "select"}
        by_name = {pin.name: pin for pin in self._shell.pins}
        ports = {name: by_name[inner] for name, inner in optional.items()}
        ports |= {name.removeprefix(FRONT): pin for name, pin in by_name.items() if name.startswith(FRONT)}
        if unknown := [name for name in self._pins if name not in ports]:
            raise InputError(f"there is no port {unknown[0]!r} to give a pin; there are {', '.join(ports) or 'none'}")
        if missing := [name for name, pin in ports.items() if pin.name.startswith(FRONT) and name not in self._pins]:
            raise InputError(f"the front end's ports need pins: give {', '.join(f'{name}=PIN' for name in missing)}")
        for name, places in self._pins.items():
            port = ports[name]
            if len(places) != port.bits or not all(re.fullmatch(r"[\w:+-]+", place, re.A) for place in places):
                raise InputError(f"{name} needs {port.bits} pins, such as 27 or pmod_0:1, not {','.join(places)!r}")
            pad = pads.new(name, places, port.is_input)
            if port.is_input:
                pads.m.d.comb += wires[port.name].eq(pads.read(pad))
            else:
                pads.write(pad, wires[port.name])
        return set(optional) - set(self._pins)


class _Pads:
    def __init__(self, m: Module, platform: Platform) -> None:
        self.m, self._platform = m, platform

    def each(self, name: str) -> Iterator[io.PortLike]:
        """The resources of this name whose pins are free, in order."""
        for number in sorted(number for kind, number in self._platform.resources if kind == name):
            try:
                yield self._platform.request(name, number, dir="-")
            except ResourceError:
                continue

    def new(self, name: str, places: Sequence[str], is_input: bool) -> io.PortLike:
        """Pins at the voltage of the UART's."""
        like = next(resource for (kind, _), resource in self._platform.resources.items() if kind == "uart").attrs
        standard = Attrs(**{key: value for key, value in like.items() if key in _STANDARDS})
        with _refusing(name):
            pins = Pins(" ".join(places), dir="i" if is_input else "o")
            self._platform.add_resources([Resource(f"pin_{name}", 0, pins, standard)])
            return self._platform.request(f"pin_{name}", dir="-")

    def read(self, pad: io.PortLike) -> Value:
        self.m.submodules += (buffer := io.Buffer("i", pad))
        return buffer.i

    def write(self, pad: io.PortLike, value: Value) -> None:
        self.m.submodules += (buffer := io.Buffer("o", pad))
        self.m.d.comb += buffer.o.eq(value)


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except (NameError, ResourceError) as error:
        raise InputError(f"{name} cannot have those pins: {error}") from None
