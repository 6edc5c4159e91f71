"""Each family's PLL: the dividers that come nearest to a frequency, and the cell. Frequencies are in MHz."""

from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

from amaranth import Const, Instance, Module, Signal
from amaranth.build import Platform
from amaranth.lib import io


class Dividers(NamedTuple):
    """The reference is divided by `before` and multiplied by `feedback`. The oscillator is divided by `after`."""

    mhz: float
    before: int
    feedback: int
    after: int
    oscillator: float


class Pll(NamedTuple):
    """Its dividers' values, and the limits of its phase detector and its oscillator."""

    before: range
    feedback: range
    after: tuple[int, ...] | range
    detector: tuple[float, float]
    oscillator: tuple[float, float]
    feeds_back_output: bool  # and not the oscillator
    cell: Callable[[Module, Platform, io.PortLike, Dividers, Signal, Signal], Instance]
    slowest: float = 0  # its output's lower limit, where the dividers can pass it

    def nearest(self, reference: float, wanted: float) -> Dividers | None:
        """Of equals, the one with the fastest detector, then with its oscillator nearest to mid-range."""
        middle = sum(self.oscillator) / 2
        return min(
            self._settings(reference),
            key=lambda each: (round(abs(each.mhz - wanted), 6), each.before, abs(each.oscillator - middle)),
            default=None,
        )

    def _settings(self, reference: float) -> Iterator[Dividers]:
        usable = [before for before in self.before if self.detector[0] <= reference / before <= self.detector[1]]
        for before, feedback, after in product(usable, self.feedback, self.after):
            oscillator = reference * feedback * (after if self.feeds_back_output else 1) / before
            if self.oscillator[0] <= oscillator <= self.oscillator[1] and oscillator / after >= self.slowest:
                yield Dividers(oscillator / after, before, feedback, after, oscillator)


def _buffered(m: Module, pad: io.PortLike) -> Signal:
    m.submodules.reference = buffer = io.Buffer("i", pad)
    return buffer.i


def _reference(platform: Platform) -> float:
    return platform.default_clk_frequency / 1e6


def _ice40(m: Module, platform: Platform, pad: io.PortLike, by: Dividers, clock: Signal, locked: Signal) -> Instance:
    # On the UltraPlus in this package, pin 35 can reach the PLL only directly.
    is_direct = (platform.package, pad.io.metadata[0].name) == ("SG48", "35")
    return Instance(
        "SB_PLL40_PAD" if is_direct else "SB_PLL40_CORE",
        ("i", "PACKAGEPIN", pad.io) if is_direct else ("i", "REFERENCECLK", _buffered(m, pad)),
        p_FEEDBACK_PATH="SIMPLE",
        p_DIVR=Const(by.before - 1, 4),
        p_DIVF=Const(by.feedback - 1, 7),
        p_DIVQ=Const(by.after.bit_length() - 1, 3),
        p_FILTER_RANGE=Const(1 + bisect((17, 26, 44, 66, 101), _reference(platform) / by.before), 3),
        i_RESETB=1,
        i_BYPASS=0,
        o_PLLOUTGLOBAL=clock,
        o_LOCK=locked,
    )


def _ecp5(m: Module, platform: Platform, pad: io.PortLike, by: Dividers, clock: Signal, locked: Signal) -> Instance:
    return Instance(
        "EHXPLLL",
        *(("i", pin, 0) for pin in ("RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP")),
        *(("i", pin, 1) for pin in ("PHASEDIR", "PHASESTEP", "PHASELOADREG")),
        a_ICP_CURRENT="12",
        a_LPF_RESISTOR="8",
        a_MFG_ENABLE_FILTEROPAMP="1",
        a_MFG_GMCREF_SEL="2",
        p_FEEDBK_PATH="CLKOP",
        p_CLKOP_ENABLE="ENABLED",
        p_CLKI_DIV=by.before,
        p_CLKFB_DIV=by.feedback,
        p_CLKOP_DIV=by.after,
        p_CLKOP_CPHASE=by.after // 2,
        i_CLKI=_buffered(m, pad),
        i_CLKFB=clock,
        o_CLKOP=clock,
        o_LOCK=locked,
    )


def _gowin(m: Module, platform: Platform, pad: io.PortLike, by: Dividers, clock: Signal, locked: Signal) -> Instance:
    unused = {"RESET": 1, "RESET_P": 1, "CLKFB": 1, "FBDSEL": 6, "IDSEL": 6, "ODSEL": 6, "PSDA": 4, "DUTYDA": 4}
    return Instance(
        "rPLL",
        *(("i", pin, Const(0, bits)) for pin, bits in (unused | {"FDLY": 4}).items()),
        p_DEVICE=platform.family,
        p_FCLKIN=f"{_reference(platform):g}",
        p_IDIV_SEL=by.before - 1,
        p_FBDIV_SEL=by.feedback - 1,
        p_ODIV_SEL=by.after,
        i_CLKIN=_buffered(m, pad),
        o_CLKOUT=clock,
        o_LOCK=locked,
    )


def _series7(m: Module, platform: Platform, pad: io.PortLike, by: Dividers, clock: Signal, locked: Signal) -> Instance:
    feedback, unbuffered = Signal(), Signal()
    m.submodules.clock_buffer = Instance("BUFG", i_I=unbuffered, o_O=clock)
    return Instance(
        "MMCME2_BASE",
        p_CLKIN1_PERIOD=round(1000 / _reference(platform), 3),
        p_DIVCLK_DIVIDE=by.before,
        p_CLKFBOUT_MULT_F=float(by.feedback),
        p_CLKOUT0_DIVIDE_F=float(by.after),
        i_CLKIN1=_buffered(m, pad),
        i_CLKFBIN=feedback,
        i_RST=0,
        i_PWRDWN=0,
        o_CLKFBOUT=feedback,
        o_CLKOUT0=unbuffered,
        o_LOCKED=locked,
    )


_GOWIN_AFTER = (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)
PLLS = {
    "ice40": Pll(range(1, 17), range(1, 129), (2, 4, 8, 16, 32, 64), (10, 133), (533, 1066), False, _ice40, 16),
    "ecp5": Pll(range(1, 129), range(1, 81), range(1, 129), (3.125, 400), (400, 800), True, _ecp5),
    # The oscillator's range is what the GW1N and GW2A have in common.
    "gowin": Pll(range(1, 65), range(1, 65), _GOWIN_AFTER, (3, 400), (500, 1200), True, _gowin),
    "xilinx": Pll(range(1, 107), range(2, 65), range(1, 129), (10, 450), (600, 1200), False, _series7),
}
