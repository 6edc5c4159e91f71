"""The fault injector: the hardware twin of the model's `Settings.flip`."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream

from hyperloom.hw.config import MAX_WIDTH
from hyperloom.hw.mixing import MIX_LATENCY, counter, mix
from hyperloom.hw.ports import Field, Port
from hyperloom.hw.streams import fired, wire
from hyperloom.model.errors import require_power_of_two
from hyperloom.model.faults import INDEX_BITS, LASTING, Settings, Site
from hyperloom.model.mixing import KEY_OFFSET

DEFAULT_LANES = 8
KEY_CYCLES = MIX_LATENCY + 2  # into the key's register, through a mixer, and into that register again

# `active` repeats "a threshold is not 0", to keep a wide OR out of the handshake.
_LAYER = data.StructLayout({"active": 1, "rise": 32, "fall": 32})
SETTINGS = data.StructLayout(
    {
        "fresh": _LAYER,
        "lasting": _LAYER,
        "seed": 32,
        "shared_bits": INDEX_BITS,
        "shared_rows": 1,
        "sites": len(Site),
        "label": 8,  # what the rows' injector gives as its site
        "operation": 32,  # to which each injector adds the operations that it has seen end
        "restart": 1,  # those counts
    }
)

SETTINGS_PORT = Port(
    "s_axis_faults",
    "One beat sets the flips and restarts the count of operations at 0; `tlast` is ignored. "
    "Tie `tvalid` low to keep the generated rate and seed.",
    (
        Field("seed", 32, "selects the pattern of flips"),
        Field("fresh_rise", 32, "the chance times 2^32 that a 0 flips, drawn afresh for each operation"),
        Field("fresh_fall", 32, "the same for a 1"),
        Field("lasting_rise", 32, "the chance times 2^32 that a 0 flips in every operation"),
        Field("lasting_fall", 32, "the same for a 1"),
        Field("shared_bits", INDEX_BITS, "bits whose numbers differ only where this is 1 fail together"),
        Field("shared_rows", 1, "1: all rows fail alike"),
        Field("sites", len(Site), "which are struck: " + ", ".join(f"{1 << site} {site.name}" for site in Site)),
    ),
)


class Place(NamedTuple):
    """What a beat's draws depend on. Its words are rows from `row` on. `ends` marks the end of an operation."""

    label: Value | int
    row: Value
    beat: Value
    ends: Value


class Injected(NamedTuple):
    """The beat may pass, as `words`, while `gate` is high. Settings may change only while `idle`."""

    words: list[Value]
    gate: Value
    idle: Value


def require_lanes(lanes: int, width: int) -> None:
    require_power_of_two("lanes", lanes, 2, min(width, MAX_WIDTH))


def flip_cycles(bits: int, lanes: int) -> int:
    """Cycles for each beat of `bits` bits while one layer of flips is active. Two take at most twice that."""
    return bits // lanes + KEY_CYCLES + MIX_LATENCY + 1


def set_layer(layer: data.View, rise: Value, fall: Value) -> list:
    return [layer.active.eq(rise.any() | fall.any()), layer.rise.eq(rise), layer.fall.eq(fall)]


def settings_register(m: Module, port: stream.Interface, initial: Settings) -> data.View:
    """Settings that SETTINGS_PORT loads. `initial` has only fresh, independent flips."""
    fresh = {"active": initial.is_fresh, "rise": initial.fresh_rise, "fall": initial.fresh_fall}
    held = Signal(SETTINGS, init={"fresh": fresh, "seed": initial.seed, "sites": initial.sites})
    with m.If(fired(port)):
        m.d.sync += [
            *set_layer(held.fresh, port.p.fresh_rise, port.p.fresh_fall),
            *set_layer(held.lasting, port.p.lasting_rise, port.p.lasting_fall),
            *(held[name].eq(port.p[name]) for name in ("seed", "shared_bits", "shared_rows", "sites")),
        ]
    settings = Signal(SETTINGS)
    m.d.comb += [settings.eq(held), settings.restart.eq(fired(port))]
    return settings


def inject(
    m: Module,
    settings: data.View,
    site: Site,
    place: Place,
    words: Sequence[Value],
    valid: Value,
    ready: Value,
    lanes: int,
) -> Injected:
    """Flip a beat that waits with `valid`, `lanes` bits a cycle. An inactive injector adds no delay."""
    width, source = len(words[0]), wire(m, Cat(words), "unflipped")
    chunks, chunk_bits = len(source) // lanes, (width // lanes - 1).bit_length()
    active = wire(m, settings.sites[site] & (settings.fresh.active | settings.lasting.active), "active")
    done, second, ended = Signal(), Signal(), Signal(32)
    gate = wire(m, done | ~active, "gate")
    working, passing = wire(m, valid & ~gate, "working"), wire(m, valid & ready & gate, "passing")
    lasting = wire(m, settings.lasting.active & ~second, "lasting")
    layer = _LAYER(wire(m, Mux(lasting, settings.lasting, settings.fresh), "layer"))

    # It starts below zero while the first lanes' mixer makes the key, and then its low bits number the chunks.
    timer = Signal(range(-KEY_CYCLES, chunks + MIX_LATENCY + 1), init=-KEY_CYCLES)
    enables, key = [working] * MIX_LATENCY, Signal(64, reset_less=True)
    operation = Mux(lasting, 0, settings.operation | ended)  # one of the two is always 0
    row = Mux(settings.shared_rows, 0, place.row | timer[chunk_bits:][: (len(words) - 1).bit_length()])
    domain = wire(m, Mux(lasting, LASTING, 0) | place.label, "domain")

    chunk, mask = Signal(range(chunks)), Signal(len(source), name="flips")  # the mask turns once for each layer
    bits = wire(m, source.word_select(chunk, lanes) ^ mask[:lanes], "bits")
    flips = []
    for pair in range(lanes // 2):
        position = Cat(Const(pair, (lanes // 2 - 1).bit_length()), timer[:chunk_bits], place.beat)
        count = counter(m, row, domain, position & ~settings.shared_bits[1:])
        draws = mix(m, key ^ (count if pair else Mux(timer[-1], 0, count)), enables)
        if not pair:
            with m.If(working & timer[-1]):
                m.d.sync += key.eq(Mux(timer.as_unsigned().all(), draws, Cat(settings.seed, operation) ^ KEY_OFFSET))
        for half, draw in enumerate((draws[:32], Mux(settings.shared_bits[0], draws[:32], draws[32:]))):
            flips.append(draw < Mux(bits[2 * pair + half], layer.fall, layer.rise))

    with m.If(passing):
        m.d.sync += [done.eq(0), second.eq(0), mask.eq(0), ended.eq(ended + place.ends)]
    with m.Elif(working):
        m.d.sync += timer.eq(timer + 1)
        with m.If(timer >= MIX_LATENCY):
            m.d.sync += [mask.eq(Cat(mask[lanes:], mask[:lanes] ^ Cat(flips))), chunk.eq(chunk + 1)]
        with m.If(timer == chunks + MIX_LATENCY - 1):
            m.d.sync += [timer.eq(timer.init), chunk.eq(0), second.eq(1), done.eq(~(lasting & settings.fresh.active))]
    with m.If(settings.restart):
        m.d.sync += ended.eq(0)
    flipped = wire(m, source ^ mask, "flipped")
    return Injected([flipped.word_select(n, width) for n in range(len(words))], gate, (timer == timer.init) & ~second)
