"""Proofs at small sizes. `make formal` runs them all."""

import operator

import pytest
from amaranth import Array, Cat, Const, Mux
from proofs import Proof, StreamProof

from hyperloom import hw
from hyperloom.hw.compressor import popcount_latency, popcounts, totals
from hyperloom.hw.ranking import Ranking
from hyperloom.hw.streams import delay, fired
from hyperloom.model import indexed
from hyperloom.model.isa import Status

long = pytest.mark.long
DIM = 10  # two beats, the second mostly padding
SEARCH_CYCLES = 30  # the prover finds no invariant for a whole search, so that proof is bounded
SIZE = {"dim": DIM, "width": 8}


def vector(beats):
    return Cat(beats)[:DIM]


def bind():
    proof = StreamProof(hw.BindConfig(**SIZE))
    proof.claim_results(["s_axis_a", "s_axis_b"], 2, 2, lambda a, b: vector(a) ^ vector(b))
    return proof


def permute():
    proof = StreamProof(hw.PermuteConfig(**SIZE, shift=3))
    proof.claim_results(["s_axis"], 2, 2, lambda beats: vector(beats).rotate_left(3))
    return proof


def bundle():
    def majority(beats):
        a, b, c = (vector(beats[start:]) for start in (0, 2, 4))
        return (a & b) | (b & c) | (a & c)

    proof = StreamProof(hw.BundleConfig(**SIZE, inputs=3), asic=False, free_data=0b10000001)
    proof.claim_results(["s_axis"], 6, 2, majority)
    return proof


def similarity():
    proof = StreamProof(hw.SimilarityConfig(**SIZE), asic=False, free_data=0b10000001)
    proof.claim_results(["s_axis_a", "s_axis_b"], 2, 1, lambda a, b: sum(vector(a) ^ vector(b)))
    return proof


def item_generator():
    """For the first four items."""
    items = Array(Const(int(indexed(index, dim=DIM).words[0]), DIM) for index in range(4))
    proof = StreamProof(hw.ItemGeneratorConfig(**SIZE), asic=False)
    proof.m.d.comb += proof.ports.s_axis.p.index[2:].eq(0)
    proof.claim_results(["s_axis"], 1, 2, lambda beats: items[beats[0][:2]])
    return proof


def fault_injector():
    """While it is off."""
    proof = StreamProof(hw.FaultInjectorConfig(**SIZE, lanes=2))
    proof.m.d.comb += proof.ports.s_axis_faults.valid.eq(0)
    proof.claim_results(["s_axis"], 2, 2, vector)
    return proof


def claim_minimum(proof, rows, is_better, is_due, is_match, match, step):
    """The only match, if any is live, is the nearest of `rows`, which are pairs of liveness and distance."""
    found, nearest, least = Const(0), Const(0), Const(0)
    for row, (is_live, distance) in enumerate(rows):
        wins = is_live & (~found | is_better(distance, least))
        found, nearest, least = found | is_live, Mux(wins, row, nearest), Mux(wins, distance, least)
    proof.claim(is_match == (found & ~proof.register(is_match, step)), when=is_due)
    proof.claim((match.row == nearest) & (match.distance == least), when=is_due & is_match)


def search(is_better, items=3):
    """Among writes, deletions and reads, a search gives the nearest live row, and the lowest of equals."""
    everywhere = {"first": 0, "stop": items, "k": 1, "radius": 8, "ignore": 0}
    proof = StreamProof(
        hw.ItemMemoryConfig(dim=8, width=8, items=items, top_k=1),
        asic=False,
        free_data=0b10010001,
        s_axis_query=everywhere,
    )
    write, query, result = proof.ports.s_axis_write, proof.ports.s_axis_query, proof.ports.m_axis_result
    picks, is_due = proof.follow_one(fired(query), 1, result, result.p.last, patience=31)
    rows = []
    for row in range(items):
        writing = fired(write) & (write.p.row == row)
        is_live, stored = proof.register(~write.p.delete, writing), proof.register(write.p.data, writing)
        rows.append((proof.register(is_live, picks), proof.register(sum(stored ^ query.p.data)[:4], picks)))
    claim_minimum(proof, rows, is_better, is_due, result.p.status == Status.MATCH, result.p, fired(result))
    return proof


def ranking(is_better, items=3):
    """The same of the part that picks the minimum, for any distances."""
    proof = Proof()
    proof.m.submodules.dut = dut = Ranking(hw.ItemMemoryConfig(dim=8, width=8, items=items, top_k=1))
    command, goal = dut.command.p, dut.command.p.goal
    proof.m.d.comb += [dut.command.valid.eq(1), command.stop.eq(items), goal.k.eq(1), goal.radius.eq(15)]
    proof.m.d.comb += goal.status.eq(Status.END)
    proof.feed(dut.i)
    proof.drain(dut.o)
    step, is_match = fired(dut.i), dut.o.p.status == Status.MATCH
    row = proof.count(step, items)
    picks, is_due = proof.follow_one(step & (row == 0), row == 0, dut.o, ~is_match, patience=15)
    rows = proof.keep([dut.i.p.live, dut.i.p.counts[0]], picks, step, row, items)
    claim_minimum(proof, zip(*rows, strict=True), is_better, is_due, is_match, dut.o.p.matches[0], fired(dut.o))
    return proof


BLOCKS = [permute, bundle, similarity, item_generator, fault_injector]


@pytest.mark.parametrize("block", [bind, *(pytest.param(block, marks=long) for block in BLOCKS)])
def test_a_block_gives_each_result_once_in_order_and_in_time(block, tmp_path):
    assert block().verdict(tmp_path, simplify=True) == "proved"


@long
@pytest.mark.parametrize(("part", "cycles"), [(ranking, None), (search, SEARCH_CYCLES)])
def test_a_search_returns_the_true_minimum(part, cycles, tmp_path):
    assert part(operator.lt).verdict(tmp_path, simplify=True, cycles=cycles) == "proved"
    # To let the highest of equals win is wrong, and the bound is enough to show it.
    assert part(operator.le).verdict(tmp_path, simplify=True, cycles=cycles) == "refuted"


@long
@pytest.mark.parametrize(
    "config",
    [
        hw.BundleConfig(**SIZE, counter_bits=2, ternary=True),
        hw.ItemGeneratorConfig(**SIZE),
        hw.FaultInjectorConfig(**SIZE, lanes=2),
        hw.ItemMemoryConfig(**SIZE, items=3, banks=2, top_k=2),
        hw.CoreConfig(**SIZE, items=2, top_k=1, counter_bits=2),
    ],
    ids=lambda config: config.design,
)
def test_a_design_keeps_the_stream_rules_whatever_it_is_sent(config, tmp_path):
    assert StreamProof(config).verdict(tmp_path) == "proved"


@long
@pytest.mark.parametrize(("width", "keep", "levels", "lanes"), [(8, 8, 1, 1), (16, 16, 2, 2), (16, 5, 1, 1)])
def test_the_popcount_equals_a_plain_sum(width, keep, levels, lanes, tmp_path):
    proof = Proof()
    words, last = [proof.anything(width) for _ in range(lanes)], proof.anything(1)
    for bits, (number, spare) in zip(words, popcounts(proof.m, words, levels, keep=keep, last=last), strict=True):
        plain = sum(bits[:keep]) + Mux(last, 0, sum(bits[keep:]))
        proof.claim(number + spare == delay(proof.m, plain, "plain", cycles=popcount_latency(width, levels)))
    assert proof.verdict(tmp_path) == "proved"


@long
@pytest.mark.parametrize(("heights", "levels"), [((7, 0, 0), 1), ((12, 0, 0, 0), 2), ((4, 4, 4, 0, 0), 2)])
def test_the_compressor_tree_equals_a_plain_sum(heights, levels, tmp_path):
    proof = Proof()
    heap = [proof.anything(height) if height else Cat() for height in heights]
    (total,), latency = totals(proof.m, heap, levels)
    plain = sum(bit << weight for weight, column in enumerate(heap) for bit in column)
    proof.claim(total == delay(proof.m, plain, "plain", cycles=latency))
    assert proof.verdict(tmp_path) == "proved"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [(" ^ ", " | "), ("if (rst)", "if (0)"), ("| m_axis_tready", "| 1'b1")],
    ids=["data", "reset", "stall"],
)
def test_a_broken_block_is_refuted(right, wrong, tmp_path):
    proof = bind()
    assert right in proof.verilog
    proof.verilog = proof.verilog.replace(right, wrong)
    assert proof.verdict(tmp_path) == "refuted"
