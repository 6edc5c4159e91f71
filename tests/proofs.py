"""Proofs that a signal is never high: whatever the inputs."""

from amaranth import Cat, ClockDomain, Const, Module, Mux, ResetSignal, Signal, Value
from amaranth.back import rtlil
from prover import abc_verdict

from hyperloom.hw import to_verilog
from hyperloom.hw.streams import fired
from hyperloom.hw.verilog import instance_of
from hyperloom.tools.programs import run_yosys

SECONDS = 600
MOST_UNDER_WAY = 12
TO_AIGER = """
read_verilog design.v; read_rtlil harness.il; prep -flatten -top top; memory_map
setundef -undriven -anyseq; techmap; opt_clean; dffunmap; aigmap; opt_clean; write_aiger -zinit proof.aig
"""


class Proof:
    """Reset comes in the first cycle, and may come again in any other."""

    def __init__(self):
        self.m, self.verilog, self._free, self._claims = Module(), "", [], []
        self.m.domains.sync = self._domain = ClockDomain()
        begun = Signal(reset_less=True)
        self.m.d.sync += begun.eq(1)
        self.m.d.comb += ResetSignal().eq(~begun | self.anything(1))

    def anything(self, shape):
        self._free.append(Signal(shape, name=f"free{len(self._free)}"))
        return self._free[-1]

    def register(self, value, when=1):
        held = Signal(value.shape())
        with self.m.If(when):
            self.m.d.sync += held.eq(value)
        return held

    def claim(self, holds, when=1):
        self._claims.append(~holds & when)

    def feed(self, stream):
        """From any source that keeps the stream rules: a beat that is offered stays, unchanged, until it is taken."""
        waited, payload = self.register(stream.valid & ~stream.ready), Value.cast(stream.p)
        self.m.d.comb += stream.valid.eq(waited | self.anything(1))
        self.m.d.comb += payload.eq(Mux(waited, self.register(payload), self.anything(len(payload))))

    def drain(self, stream):
        """Into any sink, with a claim that the stream keeps those rules."""
        waited, payload = self.register(stream.valid & ~stream.ready), Value.cast(stream.p)
        self.m.d.comb += stream.ready.eq(self.anything(1))
        self.claim(stream.valid & (payload == self.register(payload)), when=waited)

    def count(self, step, period):
        counter = Signal(range(period))
        with self.m.If(step):
            self.m.d.sync += counter.eq(Mux(counter == period - 1, 0, counter + 1))
        return counter

    def follow_one(self, begins, is_whole, output, ends, patience):
        """Pick any one operation. Returns when it begins, and when the output is offering its result.

        Claims that there is no result without an operation, and that a whole one is answered within `patience`.
        """
        m, finishes = self.m, fired(output) & ends
        # Counts are runs of ones, of which the prover learns far more quickly than of binary numbers.
        under_way, ahead, idle = Signal(MOST_UNDER_WAY + 1), Signal(MOST_UNDER_WAY + 1), Signal(patience)
        picks, left = begins & ~ahead.any() & self.anything(1), Mux(finishes, under_way >> 1, under_way)
        m.d.sync += [
            under_way.eq(Mux(begins, Cat(1, left), left)),
            ahead.eq(Mux(picks, Cat(1, left), Mux(finishes, ahead >> 1, ahead))),  # it counts the picked one too
            idle.eq(Mux(under_way[0] & is_whole & ~output.valid, Cat(1, idle), 0)),
        ]
        self.claim(under_way[0], when=output.valid)
        self.claim(~under_way[-1] & ~idle[-1])
        return picks, (ahead[:2] == 1) & output.valid

    def keep(self, values, picks, step, beat, beats):
        """For each of `values`, what it was on each beat of the operation that was picked."""
        is_taking = Signal()
        self.m.d.comb += is_taking.eq(Mux(beat == 0, picks, self.register(is_taking, step)))
        return [[self.register(value, step & is_taking & (beat == n)) for n in range(beats)] for value in values]

    def verdict(self, folder, *, simplify=False, cycles=None):
        """`proved`, `refuted` or `undecided`, for all time or for the first `cycles`.

        To `simplify` helps where much data is constant.
        """
        engine = f"bmc3 -F {cycles}" if cycles else "pdr -t -c"
        bad = Signal()
        self.m.d.comb += bad.eq(Cat(self._claims).any() & ~ResetSignal())
        (folder / "harness.il").write_text(rtlil.convert(self.m, ports=[self._domain.clk, bad, *self._free]))
        (folder / "design.v").write_text(self.verilog)
        run_yosys(TO_AIGER, folder)
        return abc_verdict("scorr; dc2; " * simplify + f"{engine} -T {SECONDS}", folder, cycles)


class StreamProof(Proof):
    """A design's Verilog with every input fed and every output drained. That for an ASIC starts in any state."""

    def __init__(self, config, *, free_data=-1, asic=True, **fixed):
        """Only the bits `free_data` of a beat's data may be 1. `fixed` gives, by port, fields that are not free."""
        super().__init__()
        self.config, self.verilog = config, to_verilog(config, "dut", asic=asic)
        self.m.submodules.dut, self.ports = instance_of(config, "dut", ResetSignal())
        for port in config.ports:
            stream = getattr(self.ports, port.name)
            if port.is_input:
                self.feed(stream)
                if "data" in dict(port.layout):
                    self.m.d.comb += [bit.eq(0) for n, bit in enumerate(stream.p.data) if not free_data >> n & 1]
                self.m.d.comb += [stream.p[name].eq(value) for name, value in fixed.get(port.name, {}).items()]
            else:
                self.drain(stream)

    def claim_results(self, inputs, beats_in, beats_out, result):
        """Each `beats_in` beats on the `inputs`, which move together, give the `beats_out` words of `result`."""
        streams, output = [getattr(self.ports, name) for name in inputs], self.ports.m_axis
        step = fired(streams[0])
        beat_in, beat_out = self.count(step, beats_in), self.count(fired(output), beats_out)
        vector_beat = self.count(step, min(self.config.beats, beats_in))
        for stream in streams:
            self.m.d.comb += stream.p.last.eq(vector_beat == min(self.config.beats, beats_in) - 1)
            self.claim(fired(stream) == step)
        ends = beat_out == beats_out - 1
        picks, is_due = self.follow_one(step & (beat_in == 0), beat_in == 0, output, ends, patience=15)
        taken = self.keep([Value.cast(stream.p)[:-1] for stream in streams], picks, step, beat_in, beats_in)
        data = Value.cast(output.p)[:-1]
        words = Cat(result(*taken), Const(0, beats_out * len(data)))
        self.claim((data == words.word_select(beat_out, len(data))) & (output.p.last == ends), when=is_due)
