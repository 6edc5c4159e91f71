"""The SoC wrapper: a design's work on AXI4-Stream, and its management on AXI4-Lite."""

from amaranth import Cat, Module, ResetSignal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from hyperloom.hw.axi_map import RegisterMap
from hyperloom.hw.axi_registers import Registers, lite_signature
from hyperloom.hw.config import Config
from hyperloom.hw.streams import fired
from hyperloom.hw.verilog import (
    TOP,
    Pin,
    Wire,
    banner,
    flat_module,
    for_asic,
    instance_of,
    module_name,
    pins_of,
    stream_wires,
)

WRAPPER_SUFFIX = "_axi"


def _lite_wires(bus: wiring.PureInterface, signature: wiring.Signature) -> list[Wire]:
    return [Wire(f"s_axil_{name}", getattr(bus, name), each.flow == Out) for name, each in signature.members.items()]


def wrapper_pins(layout: RegisterMap) -> list[Pin]:
    """The wrapper's ports, other than its clock."""
    lite = lite_signature(layout.address_bits)
    managed = {pin for port in layout.managed.values() for pin in port.pins}
    bus = [Pin(name, len(inner), is_input) for name, inner, is_input in _lite_wires(lite.create(), lite)]
    return [pin for pin in pins_of(layout.config) if pin.name not in managed] + bus


def wrapper_verilog(config: Config, name: str | None = None, *, asic: bool = False) -> str:
    """The module `<name>_axi`, which instantiates the one that `to_verilog` gives for the same arguments."""
    layout = RegisterMap(for_asic(config) if asic else config)
    lite = lite_signature(layout.address_bits)

    def connect(m: Module) -> list[Wire]:
        m.submodules.registers = registers = Registers(layout)
        m.submodules.u, design = instance_of(layout.config, TOP, ResetSignal() | registers.restart)
        for port in layout.managed:
            wiring.connect(m, getattr(registers, port), getattr(design, port))
        outputs = [getattr(design, port.name) for port in layout.streams if not port.is_input]
        m.d.comb += registers.output_waits.eq(Cat(output.valid for output in outputs).any())
        m.d.sync += registers.results_leave.eq(sum(fired(output) & output.p.last for output in outputs))
        return _lite_wires(registers.s_axil, lite) + stream_wires(design, layout.streams)

    channels = [
        [f"s_axil_{pin}" for pin in lite.members if pin.startswith(each)] for each in ("aw", "w", "b", "ar", "r")
    ]
    return flat_module(
        connect,
        layout.config.identity,
        banner(layout.config, name, asic=asic, axi=True),
        module_name(config, name),
        channels + [port.pins for port in layout.streams],
        suffix=WRAPPER_SUFFIX,
        asic=asic,
    )
