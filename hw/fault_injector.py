"""The fault injector for streams."""

from dataclasses import dataclass

from amaranth import Const, Module
from amaranth.lib import wiring

from hyperloom.hw.config import Config
from hyperloom.hw.flips import (
    DEFAULT_LANES,
    SETTINGS_PORT,
    Place,
    flip_cycles,
    inject,
    require_lanes,
    settings_register,
)
from hyperloom.hw.ports import Port
from hyperloom.hw.streams import clear_padding, count_beats, drive, fired, has_room, wire
from hyperloom.model.faults import Faults, Site


@dataclass(frozen=True, kw_only=True)
class FaultInjectorConfig(Config):
    """Flips bits of the vectors that pass through, at a rate that can be set while it runs.

    Vector n, counted from reset or the last settings, gets the flips of site INPUT, operation n and row 0.
    Settings are taken only between vectors. The block counts beats and ignores `s_axis_tlast`.
    """

    design = "fault-injector"

    ber: float = 0.0  # after reset
    seed: int = 0
    lanes: int = DEFAULT_LANES

    def __post_init__(self) -> None:
        super().__post_init__()
        require_lanes(self.lanes, self.width)
        Faults(ber=self.ber, seed=self.seed)

    @property
    def initial_faults(self) -> Faults:
        return Faults(ber=self.ber, seed=self.seed, site=Site.INPUT)

    @property
    def ports(self) -> tuple[Port, ...]:
        return (
            Port("s_axis", "Vectors.", (self.data_field,)),
            SETTINGS_PORT,
            Port("m_axis", "The same vectors, with bits flipped.", (self.data_field,)),
        )

    @property
    def cycles(self) -> dict[str, int]:
        active = self.beats * flip_cycles(self.width, self.lanes)
        return {
            "per vector, at rate 0": self.beats,
            "per vector, for each of transient and persistent flips": active,
            "latency, at rate 0": 1,
        }

    def component(self) -> wiring.Component:
        return FaultInjector(self)


class FaultInjector(wiring.Component):
    """`s_axis` to `m_axis`, at one beat a cycle while off and `lanes` bits a cycle while on."""

    def __init__(self, config: FaultInjectorConfig) -> None:
        self.config = config
        super().__init__(config.signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, source, control = self.config, self.s_axis, self.s_axis_faults
        settings = settings_register(m, control, config.initial_faults.settings())
        beat, last = count_beats(m, config, fired(source))
        valid, room = wire(m, source.valid & ~fired(control), "valid"), has_room(m, self.m_axis)
        place = Place(Site.INPUT, Const(0), beat, last)
        (word,), gate, idle = inject(m, settings, Site.INPUT, place, [source.p.data], valid, room, config.lanes)
        drive(m, self.m_axis, valid & gate, data=clear_padding(config, word, last), last=last)
        m.d.comb += [control.ready.eq((beat == 0) & idle), source.ready.eq(room & gate & ~fired(control))]
        return m
