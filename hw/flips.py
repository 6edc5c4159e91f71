"""Fault masks: the hardware twin of the model's `flip_mask`."""

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw.config import MAX_WIDTH, Config, require_power_of_two
from hyperloom.hw.mixing import MIX_LATENCY, counter, mix
from hyperloom.hw.ports import Field, Port
from hyperloom.hw.streams import fired, stream_of, wire
from hyperloom.model.faults import Faults
from hyperloom.model.mixing import KEY_OFFSET

DEFAULT_LANES = 8

# `active` repeats `threshold != 0`, to keep a wide OR out of the handshake.
SETTINGS = data.StructLayout({"active": 1, "threshold": 32, "seed": 32, "operation": 32, "site": 8})

SETTINGS_PORT = Port(
    "s_axis_faults",
    "One beat sets the flips and restarts the count of operations at 0; `tlast` is ignored. "
    "Tie `tvalid` low to keep the generated rate and seed.",
    (
        Field("threshold", 32, "the bit-error rate times 2^32; 0 turns the injector off"),
        Field("seed", 32, "selects the pattern of flips"),
    ),
)


def require_lanes(lanes: int, width: int) -> None:
    require_power_of_two("lanes", lanes, 2, min(width, MAX_WIDTH))


def flip_cycles(bits: int, lanes: int) -> int:
    """Cycles for each beat of `bits` bits while the injector is active."""
    return bits // lanes + 2 * MIX_LATENCY + 1


def settings_register(m: Module, port: stream.Interface, initial: Faults, next_operation: Value) -> data.View:
    """Settings that SETTINGS_PORT loads, with an operation that counts up on `next_operation`."""
    start = {"active": initial.threshold != 0, "threshold": initial.threshold, "seed": initial.seed}
    settings = Signal(SETTINGS, init={**start, "site": initial.site})
    with m.If(fired(port)):
        m.d.sync += [
            settings.active.eq(port.p.threshold.any()),
            settings.threshold.eq(port.p.threshold),
            settings.seed.eq(port.p.seed),
            settings.operation.eq(0),
        ]
    with m.Elif(next_operation):
        m.d.sync += settings.operation.eq(settings.operation + 1)
    return settings


class FlipMask(wiring.Component):
    """The flips of one beat of `banks` neighbouring rows, `lanes` bits a cycle.

    The request waits on `i` until its mask is taken from `o`, so it can stand for any data that waits with
    it. An inactive injector adds no delay. `settings` may change only while `idle`.
    """

    def __init__(self, config: Config, lanes: int, banks: int = 1) -> None:
        self._config, self._lanes, self._banks = config, lanes, banks
        super().__init__(
            {
                "settings": In(SETTINGS),
                "i": In(stream_of(row=32, beat=range(config.beats))),
                "o": Out(stream_of(mask=config.width * banks)),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        settings, lanes = self.settings, self._lanes
        chunks = self._banks * self._config.width // lanes
        chunk_bits = (self._config.width // lanes - 1).bit_length()
        bank_bits = (self._banks - 1).bit_length()

        # It starts below zero while the key is mixed, and then its low bits number the chunks.
        timer = Signal(range(-MIX_LATENCY, chunks + MIX_LATENCY + 1), init=-MIX_LATENCY)
        done = Signal()
        working = wire(m, self.i.valid & settings.active & ~done, "working")
        enables = [working] * MIX_LATENCY
        key = mix(m, Cat(settings.seed, settings.operation) ^ KEY_OFFSET, enables)

        row = Cat(timer[chunk_bits:][:bank_bits], self.i.p.row[bank_bits:])
        flips = []
        for pair in range(lanes // 2):
            position = Cat(Const(pair, (lanes // 2 - 1).bit_length()), timer[:chunk_bits], self.i.p.beat)
            draws = mix(m, key ^ counter(m, row, settings.site, position), enables)
            flips += [draws[:32] < settings.threshold, draws[32:] < settings.threshold]

        mask = Signal.like(self.o.p.mask)
        with m.If(fired(self.o)):
            m.d.sync += [timer.eq(timer.init), done.eq(0), mask.eq(0)]
        with m.Elif(working):
            m.d.sync += [
                timer.eq(timer + 1),
                done.eq(timer == chunks + MIX_LATENCY - 1),
                mask.eq(Cat(mask[lanes:], *flips)),
            ]
        ready = done | ~settings.active
        m.d.comb += [
            self.o.valid.eq(self.i.valid & ready),
            self.o.p.mask.eq(mask),
            self.i.ready.eq(self.o.ready & ready),
            self.idle.eq(timer == timer.init),
        ]
        return m
