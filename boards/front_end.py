"""The user's source of samples for a stand-alone design, in Amaranth or Verilog."""

import json
import runpy
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from amaranth import ClockDomain, Module, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import wiring

from hyperloom.files.opening import naming, read_bytes
from hyperloom.hw.verilog import Pin, checked_name
from hyperloom.model import InputError
from hyperloom.tools.programs import ToolError, run_yosys

MODULE = "hyperloom_front_end"
# Each of the module's own ports, and whether it is an input. It may leave out `rst` and `m_axis_tlast`.
STANDARD = {
    "clk": True,
    "rst": True,
    "m_axis_tdata": False,
    "m_axis_tvalid": False,
    "m_axis_tready": True,
    "m_axis_tlast": False,
}
_RENAMED = {
    "values_payload": "m_axis_tdata",
    "values_valid": "m_axis_tvalid",
    "values_ready": "m_axis_tready",
    "last": "m_axis_tlast",
}
BOARDS_OWN = ("locked", "reset", "rx", "tx", "status", "learn", "select", "shown")
_SCRIPT = f"""
hierarchy -auto-top; proc; flatten -noscopeinfo; hierarchy -auto-top; rename -top {MODULE}; opt_clean
attrmap -remove src; attrmap -modattr -remove src -remove top; write_verilog flat.v; write_json flat.json
"""


@dataclass(frozen=True)
class FrontEnd:
    """One flat Verilog module. It gives a value a beat on `m_axis`, and its other ports go to the board's pins."""

    verilog: str
    ports: tuple[Pin, ...]
    source: Path | None = field(default=None, compare=False, repr=False)  # a Verilog file, which a build must spare

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """A self-contained Verilog file, or a Python file with a class `FrontEnd` for `from_component`."""
        path = Path(path)
        with naming(path):
            source = read_bytes(path)
            if path.suffix in (".v", ".sv"):
                reader = "read_verilog -sv" if path.suffix == ".sv" else "read_verilog"
                return replace(cls._flattened(reader, source), source=path.absolute())
            if path.suffix != ".py":
                raise InputError("a front end is a .v, .sv or .py file")
            if "FrontEnd" not in (defined := runpy.run_path(str(path))):
                raise InputError("it has no class named FrontEnd")
            return cls.from_component(defined["FrontEnd"]())

    @classmethod
    def from_component(cls, component: wiring.Component) -> Self:
        """A component in the `sync` domain, with a stream `values`, perhaps `last` to go with it, and pins."""
        if not isinstance(component, wiring.Component) or "values" not in component.signature.members:
            raise InputError("a front end must be a wiring.Component with an output stream named `values`")
        m = Module()
        m.domains.sync = domain = ClockDomain()
        m.submodules.front_end = component
        ports = [domain.clk, domain.rst]
        for path, member, value in component.signature.flatten(component):
            name, inner = "_".join(map(str, path)), Value.cast(value)
            ports.append(Signal(len(inner), name=_RENAMED.get(name, name)))
            if member.flow == wiring.Out:
                m.d.comb += ports[-1].eq(inner)
            elif isinstance(inner, Signal):  # a stream that is always ready has a constant
                m.d.comb += inner.eq(ports[-1])
        return cls._flattened("read_rtlil", rtlil.convert(m, ports=ports, emit_src=False).encode())

    @classmethod
    def _flattened(cls, reader: str, source: bytes) -> Self:
        with tempfile.TemporaryDirectory() as work:
            Path(work, "source").write_bytes(source)
            try:
                run_yosys(f"{reader} source; {_SCRIPT}", Path(work))
            except ToolError as error:
                raise InputError(str(error)) from None
            verilog = Path(work, "flat.v").read_text()
            found = json.loads(Path(work, "flat.json").read_bytes())["modules"].get(MODULE, {"ports": {}})["ports"]
        if both := [name for name, port in found.items() if port["direction"] == "inout"]:
            raise InputError(f"a front end's ports must be inputs or outputs, and {both[0]} is both")
        ports = [Pin(checked_name(name), len(of["bits"]), of["direction"] == "input") for name, of in found.items()]
        if taken := [port.name for port in ports if port.name in BOARDS_OWN]:
            raise InputError(f"the name {taken[0]} is taken by a pin of the board's own: rename that port")
        directions = {"rst": True, "m_axis_tlast": False} | {port.name: port.is_input for port in ports}
        for name, is_input in STANDARD.items():
            if directions.get(name) != is_input:
                raise InputError(f"a front end needs an {'input' if is_input else 'output'} named {name}")
        return cls(verilog, tuple(ports))

    @property
    def pins(self) -> list[Pin]:
        return [port for port in self.ports if port.name not in STANDARD]

    def bits(self, port: str) -> int:
        return next((each.bits for each in self.ports if each.name == port), 0)
