import json
from dataclasses import asdict

import pytest
from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from small_models import model_of

from hyperloom.boards.estimate import estimate
from hyperloom.boards.report import report, synthesise
from hyperloom.hw import DESIGNS, BindConfig, ClassifierConfig, CoreConfig, ItemMemoryConfig
from hyperloom.model import InputError

MEMORY = ItemMemoryConfig(dim=1024, width=16, items=32)  # 32 kbit of rows


def assert_within_a_fifth(config, target, or_luts=0):
    guessed, real = asdict(estimate(config, target)), asdict(synthesise(config, target))
    assert guessed.pop("luts") == pytest.approx(real.pop("luts"), rel=0.2, abs=or_luts)
    assert guessed == pytest.approx(real, rel=0.2)


@pytest.mark.parametrize("target", ["ecp5", "ice40"])
def test_a_routed_design_counts_its_own_registers_and_not_those_on_its_ports(target):
    result = report(BindConfig(dim=64, width=16), target)
    assert (result.resources.ffs, result.resources.brams) == (16 + 2, 0)  # a beat, tlast and tvalid
    assert 16 <= result.resources.luts <= 26
    (clock,) = json.loads(result.routes[0].read_text())["fmax"].values()
    assert 50 < result.fmax_mhz == clock["achieved"] < 1000


@pytest.mark.parametrize(
    ("target", "least"), [("ecp5", 2), ("ice40", 8), pytest.param("xilinx", 2, marks=pytest.mark.long)]
)
def test_rows_land_in_block_ram_and_the_estimate_agrees_with_synthesis(target, least):
    assert least <= synthesise(MEMORY, target).brams <= least + 4
    assert_within_a_fifth(MEMORY, target)


@pytest.mark.long
def test_the_estimate_of_a_popcount_agrees_with_synthesis():
    assert_within_a_fifth(DESIGNS["similarity"](), "ecp5")


@pytest.mark.long
def test_the_estimate_of_a_classifier_agrees_with_synthesis():
    assert_within_a_fifth(ClassifierConfig(model=model_of("projection"), width=16), "ice40")


@pytest.mark.long
def test_a_table_with_many_readers_is_synthesised():
    config = ClassifierConfig(model=model_of("ngram"), width=256, max_length=37)
    assert config.layout.lanes >= 16
    assert_within_a_fifth(config, "ecp5")


@pytest.mark.long
@pytest.mark.parametrize("target", ["ecp5", "ice40", "xilinx", "gowin"])
@pytest.mark.parametrize("design", DESIGNS)
def test_the_estimate_of_every_design_agrees_with_synthesis(design, target):
    is_known_miss = (design, target) == ("permute", "xilinx")  # 78 LUTs against 105, as the manual says
    assert_within_a_fifth(DESIGNS[design](dim=3000, width=64), target, or_luts=30 * is_known_miss)


@pytest.mark.long
def test_a_design_too_large_for_the_device_is_not_routed_and_says_what_it_lacks():
    result = report(ItemMemoryConfig(dim=4096, width=8, items=32, top_k=1), "ice40")  # 128 kbit, and there are 120
    assert result.fmax_mhz is None
    assert [lack.partition(" ")[2] for lack in result.lacks] == ["block RAMs of 30"]


def test_spram_is_counted_where_there_is_some_and_refused_elsewhere():
    config = CoreConfig(dim=10_000, width=32, items=64, spram=True)  # 20,032 words, so two layers of two
    assert estimate(config, "ice40").sprams == 4
    for measure in (estimate, report):
        with pytest.raises(InputError, match="ecp5 has no SPRAM"):
            measure(config, "ecp5")


class Wasteful(wiring.Component):
    a: In(100)
    b: In(100)
    o: Out(50)

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.o.eq(Mux(0, self.a + self.b, self.a ^ self.b))
        return m


class TwoDomains(wiring.Component):
    a: In(60)
    b: In(60)
    o: Out(60)

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.o[:20].eq(self.a[:20] ^ self.b[:20])
        m.d.comb += self.o[20:].eq(self.a[20:] & self.b[20:])
        return m


def test_the_estimate_keeps_both_parts_of_a_signal_that_two_domains_drive():
    size = estimate(TwoDomains(), "ecp5")
    assert (size.luts, size.ffs) == pytest.approx((60, 20), rel=0.1)


def test_the_estimate_takes_any_component_and_leaves_out_unused_logic():
    size = estimate(Wasteful(), "ecp5")
    assert (size.luts, size.ffs) == pytest.approx((50, 50), rel=0.1)
