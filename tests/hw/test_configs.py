import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hyperloom.hw import DESIGNS, BindConfig, BundleConfig, CoreConfig, FaultInjectorConfig, ItemMemoryConfig
from hyperloom.model import InputError


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        (BindConfig, {"dim": 7}, "dim must be from 8 to 1,048,576"),
        (BindConfig, {"dim": 2**20 + 1}, "dim must be from 8 to 1,048,576"),
        (BindConfig, {"dim": 100.0}, "dim must be a whole number"),
        (BindConfig, {"width": 100}, "width must be a power of two from 8 to 2048"),
        (BindConfig, {"width": 4096}, "width must be a power of two from 8 to 2048"),
        (BundleConfig, {"inputs": 0}, "inputs must be from 1"),
        (BundleConfig, {"inputs": 16, "counter_bits": 4}, "4-bit counters hold 15 inputs, not 16"),
        (BundleConfig, {"vectors": 3}, "vectors must be a power of two from 1 to 16"),
        (BundleConfig, {"vectors": 8, "counter_bits": 2}, "vectors must be a power of two from 1 to 4"),
        (BundleConfig, {"ties": "random"}, "ties must be parity, zero or one"),
        (FaultInjectorConfig, {"ber": 0.6}, "ber must be from 0 to 0.5"),
        (FaultInjectorConfig, {"ber": math.nan}, "ber must be from 0 to 0.5"),
        (FaultInjectorConfig, {"width": 8, "lanes": 16}, "lanes must be a power of two from 2 to 8"),
        (ItemMemoryConfig, {"banks": 3}, "banks must be a power of two"),
        (ItemMemoryConfig, {"items": 2, "banks": 4}, "banks must be a power of two from 1 to 2"),
        (ItemMemoryConfig, {"items": 60_000}, "at most 26,843 items fit"),
        (CoreConfig, {"counter_bits": 1}, "counter_bits must be from 2"),
        (CoreConfig, {"seed": -1}, "seed must be from 0"),
    ],
)
def test_an_illegal_option_is_refused_with_its_range(config, options, message):
    with pytest.raises(InputError, match=message):
        config(**options)


@pytest.mark.parametrize("design", DESIGNS)
def test_every_field_starts_on_a_byte_and_every_bus_is_whole_bytes(design):
    for port in DESIGNS[design](dim=1000, width=32).ports:
        assert port.data_bits % 8 == 0
        assert all(offset % 8 == 0 for _, offset in port.placed_fields())


@given(
    dim=st.integers(8, 40_000),
    width=st.sampled_from([8, 64, 256, 2048]),
    banks=st.sampled_from([1, 4, 64]),
    rows=st.integers(1, 64),
    k=st.integers(0, 10),
    bits=st.sampled_from([2, 8, 24]),
)
def test_an_instruction_takes_at_most_a_tenth_more_than_its_beats_plus_32(dim, width, banks, rows, k, bits):
    config = CoreConfig(dim=dim, width=width, banks=banks, top_k=10, counter_bits=bits)
    beats = math.ceil(dim / width)
    assert config.pass_cycles <= 1.1 * beats + 32
    assert config.search_cycles(rows, k) <= 1.1 * beats * rows + 32
