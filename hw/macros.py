"""For ASICs: a design's RAMs as instances of modules that SRAM macros can replace."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from amaranth import ClockSignal, Instance
from amaranth.hdl import Fragment, MemoryInstance

_MODEL = """
// {depth} words of {width} bits. read_data is that of the last cycle with read_enable. A word that is read as it is
// written comes out undefined, so a macro may do anything then.
module {module} (
  input clk,
  input write_enable, input [{top_address}:0] write_address, input [{top_bit}:0] write_data,
  input read_enable, input [{top_address}:0] read_address, output reg [{top_bit}:0] read_data
);
  reg [{top_bit}:0] words [0:{last}];
  always @(posedge clk) begin
    if (write_enable) words[write_address] <= write_data;
    if (read_enable) read_data <= write_enable && write_address == read_address ? {width}'bx : words[read_address];
  end
endmodule
"""


class Macro(NamedTuple):
    """A RAM with one write port and one read port."""

    depth: int
    width: int

    def module(self, top: str) -> str:
        return f"{top}_ram_{self.depth}x{self.width}"


def instantiate_macros(fragment: Fragment, top: str) -> set[Macro]:
    """Give each registered read port a macro of its own. Small queues, which read at once, stay as registers."""
    replaced, macros = [], set()
    for child, name, source in fragment.subfragments:
        if not (isinstance(child, MemoryInstance) and _suits_a_macro(child)):
            macros |= instantiate_macros(child, top)
            replaced.append((child, name, source))
            continue
        (write,) = child._write_ports
        macros.add(macro := Macro(child._data.depth, len(write._data)))
        for number, read in enumerate(child._read_ports):
            instance = Instance(
                macro.module(top),
                i_clk=ClockSignal(),
                i_write_enable=write._en,
                i_write_address=write._addr,
                i_write_data=write._data,
                i_read_enable=read._en,
                i_read_address=read._addr,
                o_read_data=read._data,
            )
            replaced.append((instance, f"{name}_copy{number}" if number else name, source))
    fragment.subfragments = replaced
    return macros


def _suits_a_macro(memory: MemoryInstance) -> bool:
    is_plain = all(port._domain != "comb" and not port._transparent_for for port in memory._read_ports)
    return is_plain and memory._data.depth > 1 and [len(port._en) for port in memory._write_ports] == [1]


def macros_in(verilog: str, top: str) -> Counter[Macro]:
    """How many of each macro the module `top` instantiates."""
    shapes = re.findall(rf"^  {top}_ram_(\d+)x(\d+) ", verilog, re.M)
    return Counter(sorted(Macro(int(depth), int(width)) for depth, width in shapes))


def macro_models(macros: Iterable[Macro], top: str) -> str:
    """Behavioural modules for these macros, unless the user supplies their own."""
    models = [
        _MODEL.format(
            **macro._asdict(),
            module=macro.module(top),
            last=macro.depth - 1,
            top_bit=macro.width - 1,
            top_address=(macro.depth - 1).bit_length() - 1,
        )
        for macro in sorted(macros)
    ]
    return f"\n`ifndef HYPERLOOM_EXTERNAL_RAMS{''.join(models)}`endif\n" if models else ""
