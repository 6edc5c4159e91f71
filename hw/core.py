"""The programmable core: its configuration, and the sequencer that checks and issues instructions."""

from dataclasses import dataclass

import numpy as np
from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring

from hyperloom.hw.datapath import Datapath, pass_latency
from hyperloom.hw.flips import SETTINGS, flip_cycles, set_layer
from hyperloom.hw.ports import Field, Port
from hyperloom.hw.rotator import MOST_EXTRA_FETCHES
from hyperloom.hw.rows import RowsConfig
from hyperloom.hw.search import search_flip_cycles, search_latency
from hyperloom.hw.streams import at_least, delay, drive, fired, has_room
from hyperloom.model.faults import Faults, Site
from hyperloom.model.isa import INSTRUCTION, REPLY, VECTOR_OPS, Flag, Machine, Op, Part, Source, Status
from hyperloom.model.majority import Ties
from hyperloom.model.mixing import MAX_U32

ISSUE_CYCLES = 7  # fetch, decode, two to look up, check, issue, start


def _fields(record: np.dtype, meanings: tuple[str, ...]) -> tuple[Field, ...]:
    named = zip(record.names or (), meanings, strict=True)
    return tuple(Field(name, 8 * record[name].itemsize, meaning) for name, meaning in named)


def _codes(codes: type[Op | Source | Part | Flag | Status]) -> str:
    return ", ".join(f"{code.value} {code.name}" for code in codes)


@dataclass(frozen=True, kw_only=True)
class CoreConfig(RowsConfig, Machine):
    """Runs programs that bind, permute, bundle and search, one instruction at a time.

    An instruction that fails has no effect, other than ending a bundle in progress, and gives an error reply.
    The core then carries on. It counts beats and ignores `tlast` on its inputs. Hyperloom's manual describes
    the instruction set.
    """

    design = "core"

    spram: bool = False  # keep the rows in the single-port RAM of an iCE40 UltraPlus

    def __post_init__(self) -> None:
        super().__post_init__()
        Machine.__post_init__(self)

    @property
    def ports(self) -> tuple[Port, ...]:
        operands = (
            "SEARCH: matches to rank; ADD: tie rule",
            "the source's address; SEARCH: first row",
            "rotation; SEARCH: one past the last row",
            "STORE, DELETE: row; ADD: signed weight; SEARCH: radius",
        )
        instruction = _fields(
            INSTRUCTION, (_codes(Op), f"{_codes(Source)}; FAULTS: {_codes(Part)}", _codes(Flag), *operands)
        )
        row = "MATCH: the row; an error: the instruction's number, from 0 after each SYNC"
        reply = _fields(REPLY, (_codes(Status), row, "MATCH: its distance"))
        return (
            Port("s_axis_program", "One instruction a beat.", instruction),
            Port("s_axis", "One vector for each instruction with the INPUT flag.", (self.data_field,)),
            Port("m_axis", "One vector for each EMIT.", (self.data_field,)),
            Port("m_axis_reply", "Matches, errors and SYNCs. `tlast` is high on all but a MATCH.", reply),
        )

    @property
    def pass_cycles(self) -> int:
        """The most that a LOAD, MASK, STORE, ADD or EMIT takes without stalls or flips."""
        return ISSUE_CYCLES + self.beats + MOST_EXTRA_FETCHES + pass_latency(self, self.counter_bits)

    def search_cycles(self, rows: int, k: int) -> int:
        """The most that a SEARCH of `rows` rows from a multiple of `banks` takes without stalls or flips."""
        groups, last_group = max(-(-rows // self.banks), 1), min(max(rows, 1), self.banks)
        scan = max(groups * self.beats + last_group - 1, self.beats + rows - 1)
        return ISSUE_CYCLES + scan + search_latency(self) + min(k, rows)

    @property
    def flip_cycles(self) -> int:
        """The most that the injectors add to an instruction, or to a search for each group of rows."""
        worst = Faults(ber=0.5, persistent=0.5).settings(Site if self.all_sites else [Site.MEMORY])
        widths = [self.banks * self.width, *[self.counter_bits * self.copies * self.width] * self.all_sites]
        each_beat = worst.layers * sum(flip_cycles(bits, self.lanes) for bits in widths)
        return max((self.beats + MOST_EXTRA_FETCHES) * each_beat, search_flip_cycles(self, worst))

    @property
    def cycles(self) -> dict[str, int]:
        return {
            "LOAD, MASK, STORE, ADD or EMIT, at most": self.pass_cycles,
            "SEARCH of all rows, at most": self.search_cycles(self.items, self.top_k),
            "DELETE, FAULTS or SYNC, at most": ISSUE_CYCLES,
            **self.memory_cycles,
        }

    def component(self) -> wiring.Component:
        return Core(self)


class Core(wiring.Component):
    """Instructions in on `s_axis_program` and vectors on `s_axis`; vectors out on `m_axis` and replies on
    `m_axis_reply`."""

    def __init__(self, config: CoreConfig) -> None:
        self.config = config
        super().__init__(config.signature)
        self._instruction = Signal.like(self.s_axis_program.p, name="instruction", reset_less=True)
        self._has_v, self._has_m, self._bundling = Signal(), Signal(), Signal()
        self._bundle_weight = Signal(config.counter_bits)
        self._found = Array(Signal(range(config.items), name=f"found{place}") for place in range(config.top_k))
        self._found_count = Signal(range(config.top_k + 1))
        self._first_distance = Signal(range(config.dim + 1))
        self._flips = Signal(SETTINGS, init={"sites": 1 << Site.MEMORY})
        # Its operation is that of the latest instruction, so the first is 0, and no injector counts for itself.
        self._settings = Signal(SETTINGS, init={"operation": MAX_U32, "restart": 1})
        self._ops = {op: Signal(name=f"is_{op.name.lower()}", reset_less=True) for op in Op}
        self._sources = {source: Signal(name=f"from_{source.name.lower()}", reset_less=True) for source in Source}

    def _is(self, *ops: Op) -> Value:
        """From the cycle after DECODE, as is `_reads`."""
        return Cat(self._ops[op] for op in ops).any()

    def _reads(self, *sources: Source) -> Value:
        return Cat(self._sources[source] for source in sources).any()

    def _flag(self, flag: Flag) -> Value:
        return self._instruction.flags[flag.bit_length() - 1]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, program = self.config, self.s_axis_program
        m.submodules.datapath = datapath = Datapath(config, config.counter_bits, config.seed, config.spram)
        m.d.comb += [
            datapath.settings.eq(self._settings),
            datapath.input.valid.eq(self.s_axis.valid),
            datapath.input.p.data.eq(self.s_axis.p.data),
            self.s_axis.ready.eq(datapath.input.ready),
            self.m_axis.valid.eq(datapath.output.valid),
            self.m_axis.p.data.eq(datapath.output.p.data),
            self.m_axis.p.last.eq(datapath.output.p.last),
            datapath.output.ready.eq(self.m_axis.ready),
        ]

        status, failed = Signal(Status), Signal()
        number = Signal(32, init=MAX_U32)  # of the latest instruction
        self._decode(m)
        negative, magnitude, too_large = self._weight(m)
        before = Mux(self._flag(Flag.FIRST), 0, self._bundle_weight)
        total, half_grows = delay(m, before + magnitude, "total"), delay(m, (magnitude + before[0])[1:], "half_grows")
        errors = {
            Status.ILLEGAL: delay(m, self._illegal(m), "illegal"),
            Status.ADDRESS: delay(m, self._out_of_range(m), "out_of_range"),
            Status.EMPTY: delay(m, self._lacks_operand(m), "lacks_operand")
            | (self._reads(Source.ROW, Source.FOUND) & ~datapath.source_is_live),
            Status.OVERFLOW: self._is(Op.ADD) & (total[-1] | too_large),
        }
        self._plan(m, datapath.plan, failed, negative)
        if config.faults:
            self._choose_row_settings(m, datapath.row_settings, failed)

        replying, reply, result = Signal(), Signal.like(self.m_axis_reply.p), datapath.results
        room, match = has_room(m, self.m_axis_reply), result.p.matches[0]
        closes = reply.status != Status.MATCH
        drive(
            m,
            self.m_axis_reply,
            replying,
            status=reply.status,
            row=reply.row,
            distance=reply.distance,
            last=closes,
        )

        with m.FSM():
            with m.State("FETCH"):
                m.d.comb += program.ready.eq(datapath.ready)
                with m.If(fired(program)):
                    m.d.sync += self._instruction.eq(program.p)
                    m.next = "DECODE"
            with m.State("DECODE"):
                m.next = "LOOK_UP"
            with m.State("LOOK_UP"):
                m.next = "LOOKED_UP"
            with m.State("LOOKED_UP"):
                m.next = "CHECK"
            with m.State("CHECK"):
                m.d.sync += [status.eq(Status.SYNCED), failed.eq(0)]
                for code, condition in reversed(errors.items()):
                    with m.If(condition):
                        m.d.sync += [status.eq(code), failed.eq(1)]
                m.next = "ISSUE"
            with m.State("ISSUE"):
                self._update_state(m, failed, total, number)
                m.d.sync += [datapath.plan.for_one.eq(magnitude - half_grows), datapath.plan.for_zero.eq(-half_grows)]
                with m.If(Mux(failed, self._flag(Flag.INPUT), self._is(*VECTOR_OPS))):
                    m.d.sync += datapath.start.eq(1)
                    m.next = "PASS"
                with m.Elif(failed | self._is(Op.SYNC)):
                    m.next = "REPLY"
                with m.Elif(self._is(Op.SEARCH)):
                    m.d.sync += [datapath.start.eq(1), self._found_count.eq(0)]
                    m.next = "SEARCH"
                with m.Else():
                    m.d.sync += datapath.delete.eq(self._is(Op.DELETE))
                    m.next = "FETCH"
            with m.State("PASS"):
                with m.If(datapath.done & failed):
                    m.next = "REPLY"
                with m.Elif(datapath.done):
                    m.next = "FETCH"
            with m.State("SEARCH"):
                m.d.comb += [
                    result.ready.eq(room | ~self._flag(Flag.REPORT)),
                    replying.eq(result.valid & self._flag(Flag.REPORT)),
                    reply.status.eq(result.p.status),
                    reply.row.eq(match.row),
                    reply.distance.eq(match.distance),
                ]
                with m.If(fired(result) & (result.p.status == Status.MATCH)):
                    self._keep(m, match)
                with m.Elif(fired(result)):
                    m.next = "FETCH"
            with m.State("REPLY"):
                m.d.comb += [
                    replying.eq(1),
                    reply.status.eq(status),
                    reply.row.eq(Mux(failed, number, 0)),
                ]
                with m.If(room):
                    m.next = "FETCH"
        for pulse in (datapath.start, datapath.delete):
            with m.If(pulse):
                m.d.sync += pulse.eq(0)
        return m

    def _decode(self, m: Module) -> None:
        instruction = self._instruction
        is_vector_op = instruction.op.matches(*VECTOR_OPS)
        m.d.sync += [flag.eq(instruction.op == op) for op, flag in self._ops.items()]
        m.d.sync += [flag.eq(is_vector_op & (instruction.source == source)) for source, flag in self._sources.items()]

    def _reaches(self, m: Module, name: str, bound: int) -> Value:
        """Whether a field of the instruction is at least `bound`, from the cycle after DECODE."""
        return delay(m, at_least(self._instruction[name], bound), f"{name}_reaches")

    def _weight(self, m: Module) -> tuple[Value, Value, Value]:
        """An ADD's sign, its magnitude, and whether that alone overflows, two cycles after DECODE."""
        config, given, is_scored = self.config, self._instruction.c, self._flag(Flag.SCORED)
        bits = max(config.counter_bits, config.dim.bit_length()) + 1
        weight = delay(m, Mux(is_scored, config.dim // 2 - self._first_distance, given)[:bits].as_signed(), "weight")
        fits = delay(m, is_scored | given[bits - 1 :].all() | ~given[bits - 1 :].any(), "fits")
        magnitude = delay(m, abs(weight), "magnitude")
        return weight[-1], magnitude[: config.counter_bits], ~fits | magnitude[config.counter_bits :].any()

    def _illegal(self, m: Module) -> Value:
        config = self.config
        of_vector_op = (
            ~self._reads(*(source for source in Source if config.faults or source != Source.FLIPS))
            | (self._is(Op.STORE) & self._reads(Source.ROW, Source.FOUND))
            | (self._is(Op.ADD) & self._reaches(m, "k", max(Ties) + 1))
        )
        of_other_op = (
            ~self._is(*(op for op in Op if config.faults or op != Op.FAULTS))
            | self._flag(Flag.INPUT)
            | (self._is(Op.SEARCH) & self._reaches(m, "k", config.top_k + 1))
            | (self._is(Op.FAULTS) & self._reaches(m, "source", max(Part) + 1))
        )
        return Mux(self._is(*VECTOR_OPS), of_vector_op, of_other_op)

    def _out_of_range(self, m: Module) -> Value:
        config, bound = self.config, self.config.items.bit_length()
        backwards = delay(m, self._instruction.a[:bound] > self._instruction.b[:bound], "backwards")
        past_end = self._reaches(m, "a", config.items + 1) | self._reaches(m, "b", config.items + 1)
        return (
            (self._is(*VECTOR_OPS) & self._reaches(m, "b", config.dim))
            | (self._reads(Source.ROW) & self._reaches(m, "a", config.items))
            | (self._reads(Source.FOUND) & self._reaches(m, "a", config.top_k))
            | (self._is(Op.SEARCH) & (backwards | past_end))
            | (self._is(Op.STORE, Op.DELETE) & self._reaches(m, "c", config.items))
        )

    def _lacks_operand(self, m: Module) -> Value:
        vector, search = self._is(*VECTOR_OPS), self._is(Op.SEARCH)
        not_found = delay(m, self._place >= self._found_count, "not_found")
        return (
            (~self._has_v & (search | (vector & self._flag(Flag.V))))
            | (~self._has_m & (search | vector) & self._flag(Flag.M))
            | (self._reads(Source.FOUND) & not_found)
            | (self._is(Op.ADD) & self._flag(Flag.SCORED) & (self._found_count == 0))
            | (self._is(Op.ADD) & ~self._flag(Flag.FIRST) & ~self._bundling)
        )

    @property
    def _place(self) -> Value:
        return self._instruction.a[: (self.config.top_k - 1).bit_length()]

    def _plan(self, m: Module, plan: data.View, failed: Value, negative: Value) -> None:
        """Decode for the datapath. A failed instruction becomes a pass that only discards the host's vector."""
        config, instruction = self.config, self._instruction
        switches = {
            "from_row": self._reads(Source.ROW, Source.FOUND),
            "from_item": self._reads(Source.ITEM),
            "invert": (self._is(Op.ADD) & negative) ^ ~self._flag(Flag.M),  # without M, the mask is all ones
            "voting": self._is(Op.ADD) & self._flag(Flag.FINAL),
            "to_v": self._is(Op.LOAD),
            "to_m": self._is(Op.MASK),
            "to_row": self._is(Op.STORE),
            "to_counters": self._is(Op.ADD),
            "to_host": self._is(Op.EMIT),
            "searching": self._is(Op.SEARCH),
        }
        bound, rotation = config.items.bit_length(), instruction.b[: len(plan.offset)]
        row = Mux(instruction.source == Source.FOUND, self._found[self._place], instruction.a[:bound])
        m.d.sync += [
            *(plan[name].eq(switch & ~failed) for name, switch in switches.items()),
            plan.no_v.eq(~self._flag(Flag.V) & ~self._is(Op.SEARCH)),
            plan.no_m.eq(~self._flag(Flag.M)),
            plan.offset.eq(Mux(failed | ~self._reaches(m, "b", 1), 0, config.dim - rotation)),
            plan.search.goal.radius.eq(Mux(self._reaches(m, "c", config.dim), config.dim, instruction.c)),
        ]
        m.d.comb += [
            plan.address.eq(Cat(delay(m, row, "source_row"), instruction.a[bound:])),
            plan.use_input.eq(self._flag(Flag.INPUT)),
            plan.first.eq(self._flag(Flag.FIRST)),
            plan.target.eq(instruction.c),
            plan.n.eq(self._bundle_weight),
            plan.ties.eq(instruction.k),
            plan.search.first.eq(instruction.a),
            plan.search.stop.eq(instruction.b),
            plan.search.goal.k.eq(instruction.k),
            plan.search.goal.status.eq(Status.END),
        ]

    def _choose_row_settings(self, m: Module, chosen: data.View, failed: Value) -> None:
        """The rows' injector is also the FLIPS source. Fields that this does not use need no multiplexer."""
        of_source = self._reads(Source.FLIPS)
        either = SETTINGS(delay(m, Mux(of_source, self._flips, self._settings), "row_settings"))
        strikes = ~failed & (self._reads(Source.ROW, Source.FOUND, Source.FLIPS) | self._is(Op.SEARCH))
        m.d.comb += [
            chosen.eq(either),
            chosen.lasting.rise.eq(self._settings.lasting.rise),
            chosen.lasting.fall.eq(self._settings.lasting.fall),
            chosen.sites.eq(Mux(delay(m, strikes, "strikes"), either.sites, 0)),
            chosen.restart.eq(1),
        ]

    def _update_state(self, m: Module, failed: Value, total: Value, number: Signal) -> None:
        reads = self._settings
        with m.If(self._is(Op.SYNC) & ~failed):
            m.d.sync += number.eq(number.init)
        with m.Else():
            m.d.sync += [number.eq(number + 1), reads.operation.eq(reads.operation + 1)]
        with m.If(self._is(Op.ADD)):
            m.d.sync += [self._bundling.eq(~failed & ~self._flag(Flag.FINAL)), self._bundle_weight.eq(total)]
        with m.If(~failed):
            votes = self._is(Op.ADD) & self._flag(Flag.FINAL)
            m.d.sync += [
                self._has_v.eq(self._has_v | votes | self._is(Op.LOAD)),
                self._has_m.eq(self._has_m | votes | self._is(Op.MASK)),
            ]
            with m.If(self._is(Op.FAULTS)):
                self._set_faults(m)

    def _set_faults(self, m: Module) -> None:
        flips, settings = self._flips, self._settings
        a, b, c, k = (self._instruction[name] for name in "abck")
        with m.Switch(self._instruction.source):
            with m.Case(Part.FLIPS):
                m.d.sync += [*set_layer(flips.fresh, a, a), flips.seed.eq(b), flips.operation.eq(c), flips.label.eq(k)]
            with m.Case(Part.FRESH):
                m.d.sync += set_layer(settings.fresh, a, b)
            with m.Case(Part.LASTING):
                m.d.sync += set_layer(settings.lasting, a, b)
            with m.Case(Part.PATTERN):
                m.d.sync += [settings.seed.eq(a), settings.operation.eq(c - 1), settings.sites.eq(k)]
                m.d.sync += [settings.shared_bits.eq(b), settings.shared_rows.eq(b[31])]

    def _keep(self, m: Module, match: data.View) -> None:
        """Remember a search's first matches, as operands for later instructions."""
        with m.If(self._found_count == 0):
            m.d.sync += self._first_distance.eq(match.distance)
        with m.If(self._found_count < self.config.top_k):
            m.d.sync += [
                self._found[self._found_count].eq(match.row),
                self._found_count.eq(self._found_count + 1),
            ]
