import math

import numpy as np
import pytest
from random_programs import check_random_program

from hyperloom.hw import CoreConfig, ItemMemoryConfig
from hyperloom.model import CoreError, Faults, HyperloomError, ModelBackend, RowStore, Vectors, bundle, load, random
from hyperloom.model.interpreter import Interpreter
from hyperloom.model.isa import INSTRUCTION, Flag, Job, Op, Source, Status
from hyperloom.sim import RtlBackend
from hyperloom.sim.beats import blank_beats
from hyperloom.sim.compiled import CompiledDesign
from hyperloom.tools.programs import ToolError

CONFIG = CoreConfig(dim=1001, width=16, banks=2, counter_bits=16, faults=True, lanes=16)
BEATS = math.ceil(1001 / 16)


@pytest.fixture
def rtl():
    return RtlBackend(CONFIG)


def job(*instructions, inputs=0):
    return Job(np.array([list(instructions)], INSTRUCTION), random(inputs, dim=CONFIG.dim)[None])


def test_random_expressions_give_what_plain_arithmetic_gives(rtl):
    for seed in range(60):
        check_random_program(rtl, seed)
    assert rtl.cycles > 60 * BEATS


def test_answers_come_from_the_design_and_not_from_the_interpreter(rtl, monkeypatch):
    vectors = random(3, dim=CONFIG.dim)
    majority = Vectors.from_bools(vectors.to_bools().sum(axis=0) >= 2)
    monkeypatch.delattr(Interpreter, "execute")
    monkeypatch.delattr("hyperloom.model.operations.majority")
    assert rtl.run(bundle(load(vectors))) == majority


def test_a_table_larger_than_the_item_memory_is_paged_and_flipped_as_in_the_model(rtl):
    rows = [(f"name {number}", f"group {number % 7}") for number in range(150)]
    on_rtl, on_model = (RowStore(("Name", "Group"), rows, each, ber=0.1) for each in (rtl, ModelBackend(CONFIG)))
    assert on_rtl.vectors == on_model.vectors
    assert on_rtl.query({"Group": "group 3"}, "Name") == [f"name {number}" for number in range(3, 150, 7)]
    assert on_rtl.query({"Group": "group 7"}, "Name") == []


def test_read_faults_are_fresh_on_every_read_and_match_the_model(rtl):
    stored = random(5, dim=CONFIG.dim)
    results = []
    for backend in (rtl, ModelBackend(CONFIG)):
        rows = backend.store(stored)
        backend.inject(Faults(ber=0.25, seed=4))
        results.append(backend.run(rows[[2, 2, 2]], rows.top(stored[2], 3)))
    (read, found), (expected_read, expected_found) = results
    assert read == expected_read
    assert np.array_equal(found, expected_found)
    assert read[0] != read[1]


def test_each_error_gets_its_status_and_the_core_carries_on(rtl):
    replies, outputs = rtl.execute(
        job(
            (0xFF, 0, 0, 0, 0, 0, 0),
            (Op.STORE, 0, Flag.INPUT, 0, 0, 0, CONFIG.items),
            (Op.EMIT, Source.ROW, 0, 0, 3, 0, 0),
            (Op.ADD, 0, Flag.FIRST, 0, 0, 0, 2**16 - 1),
            (Op.ADD, 0, Flag.FINAL, 0, 0, 0, 1),
            (Op.EMIT, 0, Flag.INPUT, 0, 0, 0, 0),
            inputs=2,
        )
    )
    expected = [(Status.ILLEGAL, 0), (Status.ADDRESS, 1), (Status.EMPTY, 2), (Status.OVERFLOW, 4)]
    assert replies[["status", "row"]].tolist() == expected
    assert outputs == random(2, dim=CONFIG.dim)[1:]


def test_using_a_match_that_was_not_found_raises_and_leaves_the_core_usable(rtl):
    stored = random(3, dim=CONFIG.dim)
    rows = rtl.store(stored[:2])
    with pytest.raises(CoreError, match="found no match"):
        rtl.run(rows.nearest(stored[2], radius=10).vector())
    assert rtl.run(rows.nearest(stored[1], radius=10).vector()) == stored[1]


@pytest.mark.parametrize(
    ("instruction", "vectors"),
    [
        ((Op.LOAD, Source.ROW, Flag.V, 0, 1, 999, 0), 1),
        ((Op.ADD, Source.ITEM, Flag.V | Flag.FIRST | Flag.FINAL, 0, 1, 5, 1), 1),
        ((Op.SEARCH, 0, Flag.REPORT, 4, 1, 2, 1001), 1),
        ((Op.SEARCH, 0, Flag.REPORT, 4, 0, 64, 1001), 32),  # two banks halve it
        ((Op.DELETE, 0, 0, 0, 0, 0, 5), 0),
    ],
)
def test_an_instruction_takes_little_more_than_a_cycle_a_beat(instruction, vectors, rtl):
    rtl.run(rtl.store(random(64, dim=CONFIG.dim)).nearest(random(1, dim=CONFIG.dim)))
    start = rtl.cycles
    replies = rtl.execute(job(*[instruction] * 100)).replies
    assert (replies["status"] <= Status.END).all()
    assert BEATS * vectors <= (rtl.cycles - start) / 100 <= BEATS * vectors + 32


def test_a_program_short_of_input_is_an_error_and_not_a_hang(rtl):
    with pytest.raises(HyperloomError, match="moved no beat"):
        rtl.execute(job((Op.LOAD, 0, Flag.INPUT, 0, 0, 0, 0)))


def test_a_cached_design_needs_no_compiler_and_a_new_one_names_it(rtl, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert RtlBackend(CONFIG).cycles == 0
    with pytest.raises(ToolError, match=r"`no-such-compiler` was not found.*install a C\+\+ compiler"):
        CompiledDesign(ItemMemoryConfig(dim=9, width=8, items=1))


@pytest.mark.parametrize(
    ("port", "beats_in", "fields", "output", "cycles_each"),
    [
        ("s_axis_write", 10, {}, None, 10),
        ("s_axis_read", 1, {}, "m_axis_read", 10),
        ("s_axis_query", 10, {"stop": 4, "k": 1, "radius": 80}, "m_axis_result", 10),
        ("s_axis_query", 10, {"stop": 12, "k": 1, "radius": 80}, "m_axis_result", 30),
    ],
)
def test_the_item_memory_sustains_a_beat_of_every_bank_in_each_cycle(port, beats_in, fields, output, cycles_each):
    design = CompiledDesign(ItemMemoryConfig(dim=80, width=8, items=12, banks=4))

    def cycles_for(operations):
        beats = blank_beats(design.ports[port], operations * beats_in)
        beats[:, :-1] = np.frombuffer(design.ports[port].pack(**fields).to_bytes(beats[0, :-1].nbytes, "little"), "u4")
        start = design.cycles
        design.exchange({port: beats}, lambda got: not output or (got[output][:, -1] & 1).sum() == operations, 100)
        return design.cycles - start

    cycles_for(1)
    assert cycles_for(150) - cycles_for(50) == 100 * cycles_each
