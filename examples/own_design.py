"""Hyperloom's blocks inside your own Amaranth design: was a watched event among each five that came?"""

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from hyperloom.hw import BundleConfig, ItemGeneratorConfig, SimilarityConfig

SIZE = {"dim": 1024, "width": 64}
RADIUS = 420  # a member of a bundle of five is about 320 bits from it, and a stranger about 512


class Watcher(wiring.Component):
    events: In(stream.Signature(16))
    watched: In(16)
    seen: Out(stream.Signature(1))

    def elaborate(self, platform):
        m = Module()
        m.submodules.items = items = ItemGeneratorConfig(**SIZE).component()
        m.submodules.probe = probe = ItemGeneratorConfig(**SIZE).component()
        m.submodules.bundle = bundle = BundleConfig(**SIZE, inputs=5).component()
        m.submodules.similarity = similarity = SimilarityConfig(**SIZE).component()

        wiring.connect(m, items.m_axis, bundle.s_axis)
        wiring.connect(m, bundle.m_axis, similarity.s_axis_a)
        wiring.connect(m, probe.m_axis, similarity.s_axis_b)
        m.d.comb += [
            items.s_axis.valid.eq(self.events.valid),
            items.s_axis.p.index.eq(self.events.p),
            self.events.ready.eq(items.s_axis.ready),
            probe.s_axis.valid.eq(1),
            probe.s_axis.p.index.eq(self.watched),
            self.seen.valid.eq(similarity.m_axis.valid),
            self.seen.p.eq(similarity.m_axis.p.distance < RADIUS),
            similarity.m_axis.ready.eq(self.seen.ready),
        ]
        return m


async def bench(sim):
    sim.set(watcher.seen.ready, 1)
    for events in ([3, 1, 42, 7, 9], [3, 1, 41, 7, 9]):
        sim.set(watcher.events.valid, 1)
        for event in events:
            sim.set(watcher.events.p, event)
            await sim.tick().until(watcher.events.ready)
        sim.set(watcher.events.valid, 0)
        (seen,) = await sim.tick().sample(watcher.seen.p).until(watcher.seen.valid)
        print(f"42 is in {events}: {bool(seen)}")


watcher, top = Watcher(), Module()
top.submodules.watcher = watcher
top.d.comb += watcher.watched.eq(42)
simulator = Simulator(top)
simulator.add_clock(1e-8)
simulator.add_testbench(bench)
simulator.run()
