"""The fault injector for streams."""

from dataclasses import dataclass

from amaranth import Module
from amaranth.lib import wiring

from hyperloom.hw.config import Config
from hyperloom.hw.flips import (
    DEFAULT_LANES,
    SETTINGS_PORT,
    FlipMask,
    flip_cycles,
    require_lanes,
    settings_register,
)
from hyperloom.hw.ports import Port
from hyperloom.hw.streams import clear_padding, count_beats, drive, fired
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
            "per vector, at any other": active,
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
        m.submodules.flips = flips = FlipMask(config, config.lanes)
        beat, last = count_beats(m, config, fired(source))
        flipped = clear_padding(config, source.p.data ^ flips.o.p.mask, last)
        m.d.comb += [
            flips.settings.eq(settings_register(m, control, config.initial_faults, fired(source) & last)),
            control.ready.eq((beat == 0) & flips.idle),
            flips.i.valid.eq(source.valid & ~fired(control)),
            flips.i.p.beat.eq(beat),
            source.ready.eq(flips.i.ready & ~fired(control)),
            flips.o.ready.eq(drive(m, self.m_axis, flips.o.valid, data=flipped, last=last)),
        ]
        return m
