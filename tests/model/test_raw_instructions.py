import numpy as np
import pytest
import reference

from hyperloom.model import Machine, ModelBackend, Vectors
from hyperloom.model.isa import INSTRUCTION, Flag, Job, Op, Part, Source, Status

DIM = 65
pack = Vectors.from_bipolar
STORED, INPUTS = reference.random(np.random.default_rng(0), DIM, (2, 4))
WHOLE = Flag.FIRST | Flag.FINAL


def do(op, source=Source.NONE, flags=0, k=0, a=0, b=0, c=0):
    return op, source, flags, k, a, b, c % 2**32


def core(**options):
    """Rows 0 to 3 hold STORED, and rows 4 to 11 nothing."""
    backend = ModelBackend(Machine(dim=DIM, items=12, counter_bits=4, top_k=2, **options))
    backend.store(pack(STORED))
    return backend


def execute(backend, repetitions, inputs=None):
    """The replies as tuples, and the outputs as lists. Every INPUT of a repetition gets the same vector."""
    instructions = np.array(repetitions, INSTRUCTION)
    count = np.count_nonzero(instructions[0]["flags"] & Flag.INPUT)
    inputs = INPUTS[: len(repetitions)] if inputs is None else inputs
    replies, outputs = backend.execute(Job(instructions, pack(np.repeat(inputs[:, None], count, axis=1))))
    return replies.tolist(), outputs.to_bipolar().tolist()


LOAD_ROW = do(Op.LOAD, Source.ROW)
FAILURES = {
    "op zero": (Status.ILLEGAL, [do(0)]),
    "unknown op": (Status.ILLEGAL, [do(255)]),
    "unknown source": (Status.ILLEGAL, [do(Op.EMIT, 9)]),
    "unknown tie rule": (Status.ILLEGAL, [do(Op.ADD, flags=WHOLE, k=3, c=1)]),
    "row to row": (Status.ILLEGAL, [do(Op.STORE, Source.ROW, a=0, c=1)]),
    "flips without an injector": (Status.ILLEGAL, [do(Op.EMIT, Source.FLIPS)]),
    "faults without an injector": (Status.ILLEGAL, [do(Op.FAULTS)]),
    "k past top_k": (Status.ILLEGAL, [LOAD_ROW, do(Op.SEARCH, k=3, b=4)]),
    "input to a delete": (Status.ILLEGAL, [do(Op.DELETE, flags=Flag.INPUT, c=1)]),
    "read past the end": (Status.ADDRESS, [do(Op.EMIT, Source.ROW, a=12)]),
    "store past the end": (Status.ADDRESS, [do(Op.STORE, flags=Flag.INPUT, c=12)]),
    "delete past the end": (Status.ADDRESS, [do(Op.DELETE, c=-1)]),
    "rotation by the dim": (Status.ADDRESS, [do(Op.EMIT, Source.ROW, b=DIM)]),
    "place past top_k": (Status.ADDRESS, [do(Op.EMIT, Source.FOUND, a=2)]),
    "search past the end": (Status.ADDRESS, [LOAD_ROW, do(Op.SEARCH, k=1, b=13)]),
    "search backwards": (Status.ADDRESS, [LOAD_ROW, do(Op.SEARCH, k=1, a=3, b=2)]),
    "unwritten row": (Status.EMPTY, [do(Op.EMIT, Source.ROW, a=11)]),
    "deleted row": (Status.EMPTY, [do(Op.DELETE, c=0), do(Op.EMIT, Source.ROW)]),
    "unwritten V": (Status.EMPTY, [do(Op.STORE, flags=Flag.V, c=1)]),
    "unwritten M": (Status.EMPTY, [LOAD_ROW, do(Op.SEARCH, flags=Flag.M, k=1, b=4)]),
    "match before a search": (Status.EMPTY, [do(Op.EMIT, Source.FOUND)]),
    "second of one match": (Status.EMPTY, [LOAD_ROW, do(Op.SEARCH, k=2, b=4), do(Op.EMIT, Source.FOUND, a=1)]),
    "score before a search": (Status.EMPTY, [do(Op.ADD, flags=WHOLE | Flag.SCORED)]),
    "add outside a bundle": (Status.EMPTY, [do(Op.ADD, flags=WHOLE, c=1), do(Op.ADD, flags=Flag.FINAL, c=1)]),
    "most negative weight": (Status.OVERFLOW, [do(Op.ADD, flags=WHOLE, c=-(2**31))]),
    "weights add up": (Status.OVERFLOW, [do(Op.ADD, flags=Flag.FIRST, c=15), do(Op.ADD, c=-1)]),
}


@pytest.mark.parametrize(("status", "program"), FAILURES.values(), ids=FAILURES)
def test_a_bad_instruction_reports_its_status_and_place_and_the_core_carries_on(status, program):
    after = [do(Op.ADD, Source.ROW, WHOLE | Flag.INPUT, a=1, c=-15), do(Op.EMIT, flags=Flag.V)]
    replies, outputs = execute(core(), [program + after])
    assert replies == [(status, len(program) - 1, 0)]
    assert outputs == [(-STORED[1] * INPUTS[0]).tolist()]


def test_a_failed_instruction_still_takes_its_input():
    program = [do(Op.EMIT, Source.ROW, Flag.INPUT, a=99), do(Op.EMIT, flags=Flag.INPUT)]
    assert core().execute(Job(np.array([program], INSTRUCTION), pack(INPUTS[None, :2]))).outputs == pack(INPUTS[1:2])


def test_a_bundle_that_lost_an_input_never_finishes():
    adds = [do(Op.ADD, Source.ROW, flags, a=row, c=1) for flags, row in [(Flag.FIRST, 0), (0, 11), (Flag.FINAL, 1)]]
    replies, outputs = execute(core(), [[do(Op.LOAD, Source.ROW, a=3), *adds, do(Op.EMIT, flags=Flag.V)]])
    assert replies == [(Status.EMPTY, 2, 0), (Status.EMPTY, 3, 0)]
    assert outputs == [STORED[3].tolist()]


def test_places_count_from_the_last_sync():
    backend = core()
    replies, _ = execute(backend, [[LOAD_ROW, do(Op.SYNC), LOAD_ROW, do(0)]])
    assert replies == [(Status.SYNCED, 0, 0), (Status.ILLEGAL, 1, 0)]
    assert execute(backend, [[do(0)]])[0] == [(Status.ILLEGAL, 0, 0)]


def test_registers_and_an_open_bundle_outlive_their_job():
    backend = core()
    execute(backend, [[do(Op.MASK, Source.ROW, a=1), LOAD_ROW, do(Op.ADD, Source.ROW, Flag.FIRST, a=2, c=1)]])
    finish = do(Op.ADD, Source.ITEM, Flag.FINAL | Flag.V | Flag.M, a=6, b=64, c=1)
    _, outputs = execute(backend, [[finish, do(Op.EMIT, flags=Flag.V), do(Op.EMIT, flags=Flag.M)]])
    inputs = [STORED[2], reference.permute(reference.indexed(6, DIM), 64) * STORED[0] * STORED[1]]
    assert outputs == [reference.bundle(inputs).tolist(), np.where(reference.ternary(inputs), -1, 1).tolist()]


def test_a_faulty_search_sees_each_live_row_through_its_own_flips():
    faults = [do(Op.FAULTS, Part.FRESH, a=2**30, b=2**30), do(Op.FAULTS, Part.PATTERN, a=7, c=100, k=1)]
    search = do(Op.SEARCH, flags=Flag.REPORT, b=12, c=-1)
    replies, _ = execute(core(faults=True), [[*faults, do(Op.DELETE, c=1), do(Op.LOAD, flags=Flag.INPUT), search]])
    seen = STORED * reference.flips(0.25, range(4), DIM, seed=7, site=0, operation=102)
    expected = [(Status.MATCH, row, reference.hamming(INPUTS[0], seen[row])) for row in (0, 2, 3)]
    assert replies == [*expected, (Status.END, 0, 0)]


def search_and_bundle(row, index):
    return [
        do(Op.STORE, flags=Flag.INPUT, c=4),
        do(Op.MASK, Source.ITEM, a=index),
        do(Op.LOAD, Source.ROW, Flag.INPUT, a=row, b=3),
        do(Op.SEARCH, flags=Flag.M | Flag.REPORT, k=2, b=4, c=DIM),
        do(Op.ADD, Source.FOUND, Flag.FIRST, a=1, c=2),
        do(Op.ADD, Source.ROW, a=4, b=1, c=-1),
        do(Op.ADD, Source.ROW, Flag.FINAL, a=row, c=1),
        do(Op.STORE, flags=Flag.V, c=8 + index),
        do(Op.SEARCH, flags=Flag.REPORT, b=4, c=30),
        do(Op.EMIT, flags=Flag.V | Flag.M),
    ]


def search_own_scratch_row(row, index):
    store, query = do(Op.STORE, flags=Flag.INPUT, c=4), do(Op.LOAD, Source.ROW, a=row)
    return [store, query, do(Op.SEARCH, flags=Flag.REPORT, k=1, a=4, b=5, c=DIM), do(Op.EMIT, Source.FOUND)]


def update_own_row_in_place(row, index):
    update = [do(Op.LOAD, Source.ROW, a=index, b=1), do(Op.STORE, flags=Flag.V, c=index)]
    return [*update, do(Op.EMIT, Source.ROW, a=index if row < 4 else row)]


@pytest.mark.parametrize("program", [search_and_bundle, search_own_scratch_row, update_own_row_in_place])
@pytest.mark.parametrize("rows", [[2, 0, 2, 3], [2, 7, 99, 3]], ids=["all succeed", "some fail"])
@pytest.mark.parametrize("threshold", [0, 2**29], ids=["sound reads", "faulty reads"])
def test_a_batched_job_gives_what_its_repetitions_give_one_at_a_time(program, rows, threshold):
    together, apart = core(all_sites=True), core(all_sites=True)
    for backend in (together, apart):
        execute(backend, [[do(Op.FAULTS, Part.FRESH, a=threshold), do(Op.FAULTS, Part.PATTERN, a=3, c=-5, k=63)]])
    repetitions = [program(row, index) for index, row in enumerate(rows)]
    replies, outputs = [], []
    for index, repetition in enumerate(repetitions):
        own_replies, own_outputs = execute(apart, [repetition], INPUTS[index, None])
        start = index * len(repetition)
        replies += [(status, row + start * (status >= Status.ILLEGAL), rest) for status, row, rest in own_replies]
        outputs += own_outputs
    assert execute(together, repetitions) == (replies, outputs)

    state = [do(Op.EMIT, flags=Flag.V), do(Op.EMIT, flags=Flag.M), do(Op.EMIT, Source.FOUND)]
    state += [do(Op.EMIT, Source.ROW, a=row) for row in range(12)]
    assert execute(together, [state]) == execute(apart, [state])
