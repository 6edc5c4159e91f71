import random

import pytest

from hyperloom.hw import (
    DESIGNS,
    BundleConfig,
    CoreConfig,
    FaultInjectorConfig,
    ItemGeneratorConfig,
    ItemMemoryConfig,
    PermuteConfig,
    SimilarityConfig,
)
from hyperloom.model.isa import Op, Source, Status
from hyperloom.sim import verify
from hyperloom.sim.benches import make_traffic

AWKWARD_SIZES = [(64, 64), (11, 32), (1000, 64)]  # D = W, D < W, and W not dividing D
VARIANTS = [
    PermuteConfig(dim=1000, width=64, shift=-333),
    PermuteConfig(dim=100, width=8, shift=16),
    PermuteConfig(dim=33, width=16, shift=31),
    PermuteConfig(dim=64, width=16, shift=64),
    BundleConfig(dim=33, width=16, counter_bits=3, ternary=True),  # the last bit's neighbour is a beat earlier
    BundleConfig(dim=77, width=8, inputs=4, ties="one"),
    BundleConfig(dim=30, width=16, inputs=2, ties="zero"),
    BundleConfig(dim=8, width=8, inputs=1),
    BundleConfig(dim=33, width=8, counter_bits=6, vectors=16, ternary=True),
    BundleConfig(dim=16, width=8, counter_bits=3, vectors=2),
    BundleConfig(dim=30, width=8, inputs=10, vectors=4),
    pytest.param(SimilarityConfig(dim=2048, width=2048), marks=pytest.mark.long),
    pytest.param(SimilarityConfig(dim=2100, width=1024), marks=pytest.mark.long),
    SimilarityConfig(dim=256, width=8),
    SimilarityConfig(),
    ItemGeneratorConfig(dim=100, width=8, seed=2**32 - 1),
    FaultInjectorConfig(dim=100, width=16, lanes=16, ber=0.5, seed=3),
    FaultInjectorConfig(dim=20, width=8, lanes=2, ber=1e-6),
    ItemMemoryConfig(dim=40, width=16, items=1, top_k=1),
    ItemMemoryConfig(dim=8, width=8, items=21, banks=8, top_k=6),
    ItemMemoryConfig(dim=50, width=16, items=6, banks=2, ber=0.1, seed=9),
    ItemMemoryConfig(dim=272, width=8, items=62, top_k=1),  # deep enough for a bank to be two memories
    ItemMemoryConfig(dim=37, width=16, items=10, banks=4, queries=3, faults=True),  # by pairs, the last one split
    ItemMemoryConfig(dim=16, width=32, items=4, banks=2, queries=4, top_k=1),
    ItemMemoryConfig(dim=20, width=8, items=5, queries=2),
    CoreConfig(dim=33, width=16, items=1, top_k=1, counter_bits=2),
    CoreConfig(dim=100, width=8, items=7, banks=4, top_k=3, counter_bits=12, seed=5),
    pytest.param(
        CoreConfig(dim=70, width=32, items=6, banks=2, faults=True, lanes=16, spram=True), marks=pytest.mark.long
    ),
    ItemMemoryConfig(dim=50, width=16, items=6, banks=2, all_sites=True, harden=True),
    CoreConfig(dim=37, width=16, items=5, counter_bits=4, all_sites=True),
    pytest.param(
        CoreConfig(dim=21, width=8, items=5, banks=2, counter_bits=3, all_sites=True, harden=True),
        marks=pytest.mark.long,
    ),
]


def assert_passes(config, seeds, waves):
    verdicts = verify(config, seeds=seeds, waves=waves)
    assert [verdict.failure for verdict in verdicts] == [None] * (len(seeds) + 1)
    assert all(verdict.beats > 10 for verdict in verdicts[:-1])


@pytest.mark.parametrize(
    "config",
    [design(dim=dim, width=width) for design in DESIGNS.values() for dim, width in AWKWARD_SIZES] + VARIANTS,
    ids=lambda config: config.arguments,
)
def test_the_verilog_matches_the_model(config, tmp_path):
    assert_passes(config, [1], tmp_path)


def test_random_programs_reach_every_instruction_source_and_status():
    config = CoreConfig(dim=70, width=32, items=6, faults=True)
    traffic = make_traffic(config, random.Random(1))
    sent, replies = (
        [traffic.ports[port].unpack(beat) for beat in traffic.beats[port]]
        for port in ("s_axis_program", "m_axis_reply")
    )
    assert {each["op"] for each in sent} > set(Op)
    assert {each["source"] for each in sent} > set(Source)
    assert {each["status"] for each in replies} == set(Status)


@pytest.mark.long
@pytest.mark.parametrize("design", DESIGNS)
def test_the_default_design_matches_the_model(design, tmp_path):
    assert_passes(DESIGNS[design](), [1, 2], tmp_path)
