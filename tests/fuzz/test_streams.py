"""Any instructions, and any bytes in either direction on a serial line, end in an answer or an error."""

import json
from contextlib import suppress
from itertools import chain, repeat

import numpy as np
import pytest
from fuzzing import damaged, fuzzed
from hypothesis import strategies as st
from small_models import ALL_KINDS, model_of

from hyperloom.boards import emulate
from hyperloom.hw import ClassifierConfig, CoreConfig
from hyperloom.hw.link import Reply
from hyperloom.model import HyperloomError, InputError, ModelBackend, load, random
from hyperloom.model.isa import INSTRUCTION, Flag, Job, Op
from hyperloom.sim import LinkError, RtlBackend, frames, open_backend
from hyperloom.sim.identity import Identity

# Other tests compile these two designs as well.
CORE = CoreConfig(dim=1001, width=16, banks=2, counter_bits=16, faults=True, lanes=16)
BOARD = {"dim": 2500, "items": 64, "width": 16, "counter_bits": 16}
VECTORS = random(3, dim=BOARD["dim"])

BYTES = st.integers(0, 5) | st.integers(0, 255)
NUMBERS = st.integers(0, 4) | st.sampled_from([63, 64, 65, 1000, 1001, 2**16, 2**31]) | st.integers(0, 2**32 - 1)
INSTRUCTIONS = st.tuples(st.sampled_from(Op) | BYTES, BYTES, st.integers(0, 255), BYTES, NUMBERS, NUMBERS, NUMBERS)


@fuzzed(40, 2000)
def test_any_instructions_get_the_same_replies_from_the_model_and_the_rtl(draw):
    program = [(Op.STORE, 0, Flag.INPUT, 0, 0, 0, row) for row in range(3)]
    program += [(op, 0, Flag.INPUT, 0, 0, 0, 0) for op in (Op.LOAD, Op.MASK)] * draw(st.booleans())
    program += draw(st.lists(INSTRUCTIONS, min_size=10, max_size=30))
    program += [(Op.EMIT, 0, flag, 0, 0, 0, 0) for flag in (Flag.V, Flag.M)]
    instructions = np.array([program], INSTRUCTION)
    job = Job(instructions, random(np.count_nonzero(instructions["flags"] & Flag.INPUT), dim=CORE.dim)[None])
    on_model, on_rtl = ModelBackend(CORE).execute(job), RtlBackend(CORE).execute(job)
    assert on_rtl.replies.tolist() == on_model.replies.tolist()
    assert on_rtl.outputs == on_model.outputs


def test_the_model_refuses_a_job_that_is_short_of_input():
    job = Job(np.array([[(Op.LOAD, 0, Flag.INPUT, 0, 0, 0, 0)]], INSTRUCTION), random(0, dim=CORE.dim)[None])
    with pytest.raises(InputError, match="needs 1 input vectors of 1,001 bits"):
        ModelBackend(CORE).execute(job)


@fuzzed(50, 2000)
def test_a_frame_gives_back_its_body_and_a_damaged_one_no_other(draw):
    body = draw(st.binary(min_size=1) | st.lists(st.sampled_from(b"\x7e\x7d\x5e\x5d"), min_size=1).map(bytes))
    assert [frames.unframed(part) for part in frames.framed(body).split(b"\x7e")] == [b"", body, b""]
    assert set(map(frames.unframed, draw(damaged(frames.framed(body))).split(b"\x7e"))) <= {b"", body}


@fuzzed(60, 3000)
def test_an_altered_identity_is_understood_or_refused(draw):
    kind = draw(st.sampled_from([None, *ALL_KINDS]))
    described = json.loads(Identity.of(ClassifierConfig(model=model_of(kind)) if kind else CORE, 512).to_bytes())
    owner = draw(st.sampled_from([described, *(part for part in described if isinstance(part, list))]))
    odd = [None, True, -1, 0, 1, 7, 2**40, 0.5, "", "x", [], [1], [1] * 6, {}]
    owner[draw(st.integers(0, len(owner) - 1))] = draw(st.sampled_from(odd))
    with suppress(InputError):
        assert Identity.from_bytes(json.dumps(described).encode()).link.request_bytes > 0


def look_up(core):
    rows = core.store(VECTORS[:2])
    bound, found = core.run(load(VECTORS[2]) ^ rows[0], rows.top(VECTORS[1], 2))
    return bound == VECTORS[2] ^ VECTORS[0] and found.rows.tolist() == [1, 0]


@pytest.fixture
def board():
    with emulate("core", "ulx3s-25f", **BOARD) as emulator:
        yield emulator


@fuzzed(6, 200)
def test_a_board_serves_the_next_host_whatever_it_was_sent(draw, board):
    with open_backend(board.backend) as core:
        for _ in range(draw(st.integers(1, 3))):
            rng = draw(st.randoms(use_true_random=True))
            noise = rng.randbytes(draw(st.sampled_from([0, 1, 17, 40, 300, 1030, 2100])))
            tags = bytes(byte & 0x3F for byte in noise)  # of ports that exist
            header = draw(st.sampled_from([0x40 | (core.line._number + 1) % 32] * 3 + [rng.randrange(256)]))
            frame = frames.framed(bytes([header]) + draw(st.sampled_from([noise, tags, tags + b"\xff"])))
            core.line._port.write(draw(st.sampled_from([frame, frame, noise, frame[:-3]])))
            core.line._number += 1
            with board.paused():
                board.run(5000)
    with open_backend(board.backend) as core:
        assert look_up(core)


@pytest.fixture(scope="module")
def replies():
    """What a sound board says in the course of `look_up`."""
    heard, ask = [], frames.Line.ask
    with emulate("core", "ulx3s-25f", **BOARD) as emulator, pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames.Line, "ask", lambda *request: heard.append(ask(*request)) or heard[-1])
        with open_backend(emulator.backend) as core:
            assert look_up(core)
    return heard


def look_up_on_a_board_that_says(replies, for_ever, monkeypatch):
    script = chain(replies, repeat(for_ever))
    line = {"name": "script", "ask": lambda *_: next(script), "close": lambda _: None}
    monkeypatch.setattr("hyperloom.sim.serial.Line", lambda _: type("Scripted", (), line)())
    with open_backend("serial:script") as core:
        return look_up(core)


@fuzzed(60, 3000)
def test_nonsense_under_a_good_checksum_is_an_error_or_a_wrong_answer(draw, replies, monkeypatch):
    place = draw(st.sampled_from([place for place, (_, body) in enumerate(replies) if place and body] * 4 + [1]))
    kind, body = replies[place]
    if draw(st.booleans()):  # the replies to a search come last
        body = body[:-40] + draw(damaged(body[-40:], [bytes([status]) for status in range(8)]))
    else:
        body = draw(st.sampled_from([body[3:], body[:-10], body + body[-30:], body + body[-10:], b""]))
    altered = [*replies[:place], (draw(st.sampled_from([kind] * 9 + list(Reply)[1:])), body), *replies[place + 1 :]]
    with suppress(HyperloomError):
        look_up_on_a_board_that_says(altered, (Reply.TAKEN, b""), monkeypatch)


@pytest.mark.parametrize(
    ("for_ever", "message"),
    [
        ((Reply.BUSY, b""), "more than it was asked for"),
        ((Reply.TAKEN, bytes(3 * 300)), "more than it was asked for"),
        ((Reply.STALLED, b""), "has moved no beat"),
        ((Reply.TAKEN, b"\xe0"), "a beat that its design does not have"),
    ],
)
def test_a_board_that_says_one_thing_for_ever_is_given_up(for_ever, message, replies, monkeypatch):
    assert look_up_on_a_board_that_says(replies, for_ever, monkeypatch)
    with pytest.raises(LinkError, match=message):
        look_up_on_a_board_that_says(replies[:1], for_ever, monkeypatch)
