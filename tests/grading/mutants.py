"""A design and its mutants as one and-inverter graph, in which an input selects the mutant. Number 0 is the design."""

import re
from itertools import islice
from typing import NamedTuple

import numpy as np
from amaranth import Cat, ClockDomain, Instance, Module, Mux, Signal
from amaranth.back import rtlil

from hyperloom.hw import to_verilog
from hyperloom.hw.streams import delay, delay_flag
from hyperloom.hw.verilog import pins_of
from hyperloom.tools.programs import run_yosys

SELECT_BITS = 6
# To mutate a register's output would part it from its initial value, so all are first made to start at 0.
LIST = """
read_verilog design.v; proc; opt -mux_undef; wreduce; memory -nomap -nordff; zinit -all; opt_clean; setattr -unset init
write_rtlil design.il; mutate -list {count} -seed {seed} -o mutations.ys
"""
APPLY = """
read_rtlil design.il; script chosen.ys; read_rtlil harness.il; hierarchy -top top; proc; flatten; memory_map
techmap; opt_clean -purge; zinit -all; setundef -undriven -zero; dffunmap; opt -fast -noff; aigmap; opt -fast -noff
write_aiger -ascii -zinit -symbols mutants.aag
"""
# A cycle-based simulation has one clock, and a memory's other read controls are not in the Verilog.
UNTOUCHED = re.compile(r"-port (\w*CLK|RD_EN|RD_[AS]RST) ")


class Graph(NamedTuple):
    """Literals are AIGER's: 0 and 1, then each input, latch and gate, followed by its inverse. Latches start at 0."""

    inputs: int  # the last SELECT_BITS are the mutant's number
    next: np.ndarray
    fanins: np.ndarray
    outputs: np.ndarray


def mutate(config, count, seed, folder):
    """The graph, and a description of each of its `count` mutants."""
    verilog = to_verilog(config, "dut")
    (folder / "design.v").write_text(verilog)
    run_yosys(LIST.format(count=2 * count, seed=seed), folder)
    listed = (folder / "mutations.ys").read_text().splitlines()
    chosen = list(islice((line for line in listed if not UNTOUCHED.search(line)), count))
    (folder / "chosen.ys").write_text(
        "".join(f"{line} -ctrl mutant {SELECT_BITS} {number}\n" for number, line in enumerate(chosen, 1))
    )
    (folder / "harness.il").write_text(_harness(config))
    run_yosys(APPLY, folder)
    return _read_graph(folder / "mutants.aag"), [_describe(line, verilog.splitlines()) for line in chosen]


def _harness(config):
    """Neighbours that keep the stream rules whatever `driven` is, and that see only what those rules let them.

    A bench keeps the rules anyway, so its pins pass straight through.
    """
    m, pins = Module(), pins_of(config)
    m.domains.sync = domain = ClockDomain()
    outer, inner = ({pin.name: Signal(pin.bits) for pin in pins} for _ in range(2))
    driven = Signal(sum(pin.bits for pin in pins if pin.is_input) + SELECT_BITS)
    seen, begun = Signal(sum(pin.bits for pin in pins if not pin.is_input)), Signal(reset_less=True)
    m.d.sync += begun.eq(1)
    m.d.comb += [
        Cat(outer[pin.name] for pin in pins if pin.is_input).eq(driven),
        seen.eq(Mux(domain.rst, 0, Cat(outer[pin.name] for pin in pins if not pin.is_input))),
        domain.rst.eq(outer["rst"] | ~begun),
        inner["rst"].eq(domain.rst),
    ]
    for port in config.ports:
        valid, ready, *payload = port.pins
        if port.is_input:
            waited = delay_flag(m, inner[valid] & ~inner[ready], "waited")
            m.d.comb += [inner[valid].eq(outer[valid] | waited), outer[ready].eq(inner[ready] & inner[valid])]
            m.d.comb += [inner[pin].eq(Mux(waited, delay(m, inner[pin], "before"), outer[pin])) for pin in payload]
        else:
            m.d.comb += [outer[valid].eq(inner[valid]), inner[ready].eq(outer[ready])]
            m.d.comb += [outer[pin].eq(Mux(inner[valid], inner[pin], 0)) for pin in payload]
    connections = [("i" if pin.is_input else "o", pin.name, inner[pin.name]) for pin in pins]
    m.submodules.dut = Instance("dut", *connections, i_clk=domain.clk, i_mutant=driven[-SELECT_BITS:])
    return rtlil.convert(m, ports=[domain.clk, driven, seen])


def _read_graph(path):
    """Renumbered, so that the inputs are the bits of `driven` in order."""
    lines = iter(path.read_text().splitlines())
    last, *counts = map(int, next(lines).split()[1:])
    inputs, latches, outputs, gates = (np.loadtxt(islice(lines, count), np.uint32, ndmin=2) for count in counts)
    places = {int(bit): int(place) for place, bit in re.findall(r"^i(\d+) driven\[(\d+)]$", "\n".join(lines), re.M)}
    kept = np.concatenate([[0], inputs[[places[bit] for bit in sorted(places)], 0], latches[:, 0], gates[:, 0]])
    literals = np.zeros(2 * last + 2, np.uint32)
    literals[np.stack([kept, kept + 1], axis=1).ravel()] = np.arange(2 * len(kept))
    return Graph(len(places), literals[latches[:, 1]], literals[gates[:, 1:]], literals[outputs[:, 0]])


def _describe(mutation, verilog):
    options = dict(re.findall(r" -(\w+) (\S+)", mutation))
    how = options["mode"] + (f" by bit {options['ctrlbit']}" if "ctrlbit" in options else "")
    wire = f" ({options['wire']}[{options['wirebit']}])" if "wire" in options else ""
    place = re.search(r"design\.v:(\d+)", mutation)
    line = f" in line {place[1]}: {verilog[int(place[1]) - 1].strip()[:160]}" if place else f" of {options['cell']}"
    return f"{how} on {options['port']}[{options['portbit']}]{wire}{line}"
