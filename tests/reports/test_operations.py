import itertools

import pytest
from amaranth.sim import Simulator
from small_models import model_of

from hyperloom.boards.operations import operation_of
from hyperloom.hw import DESIGNS, BundleConfig, ClassifierConfig, CoreConfig, ItemMemoryConfig

SIZE = {"dim": 100, "width": 8}
SETTLED = 20  # cycles, for an item memory to come out of reset


def timed(config, inputs, output, beats_in, **fields):
    """With these inputs always offered: cycles from the first beat in to the first out, and between late results."""
    design, first_beats, ends = config.component(), [], []
    sources, sink = [getattr(design, name) for name in inputs], getattr(design, output)

    async def bench(sim):
        await sim.tick().repeat(SETTLED)
        sim.set(sink.ready, 1)
        taken = []
        for cycle in itertools.count():
            for source in sources:
                sim.set(source.valid, 1)
                sim.set(source.p, {"last": len(taken) % beats_in == beats_in - 1, **fields})
            *_, ready, valid, last = await sim.tick().sample(sources[0].ready, sink.valid, sink.p.last)
            taken += [cycle] * ready
            first_beats.extend([cycle - min(taken, default=0)] if valid else [])
            ends.extend([cycle] * (valid & last))
            if len(ends) == 4:
                return

    simulator = Simulator(design)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return first_beats[0], ends[-1] - ends[-2]


@pytest.mark.parametrize("design", ["bind", "permute", "similarity", "item-generator", "fault-injector", "bundle"])
def test_a_blocks_latency_and_throughput_are_those_of_its_simulation(design):
    config = BundleConfig(**SIZE, inputs=1) if design == "bundle" else DESIGNS[design](**SIZE)
    inputs = [port.name for port in config.ports if port.is_input and port.name != "s_axis_faults"]
    assert operation_of(config)[1:] == timed(config, inputs, "m_axis", config.beats)[::-1]


def test_a_search_is_as_frequent_as_stated_and_no_later():
    config = ItemMemoryConfig(**SIZE, items=6)
    latency, cycles = timed(config, ["s_axis_query"], "m_axis_result", config.beats, stop=6, k=1)
    assert operation_of(config).cycles == cycles
    assert latency <= operation_of(config).latency <= latency + config.top_k + 4


def test_a_model_is_rated_by_its_samples_and_the_core_by_a_search_of_its_rows():
    config = ClassifierConfig(model=model_of("record"), width=16)
    latency, cycles = timed(config, ["s_axis"], "m_axis", config.layout.row_beats)
    assert operation_of(config)[:2] == ("sample", cycles)
    assert latency <= operation_of(config).latency <= 1.5 * latency
    assert 0 < operation_of(CoreConfig(**SIZE, items=6)).cycles - 6 * 13 < 50
