"""Designs that work without a host, in emulation."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from small_models import data_for, model_of

from hyperloom.boards import FrontEnd, build, emulate
from hyperloom.boards.bitstreams import EMULATED_SECOND_BITS
from hyperloom.boards.shell import TICK_BITS
from hyperloom.cli.main import main
from hyperloom.files import load_model, save_model
from hyperloom.hw.link import STOP, Request
from hyperloom.model import Dataset, InputError, adapt, train
from hyperloom.sim import open_classifier, read_classes, selftest
from hyperloom.sim.serial import Connection

pytestmark = pytest.mark.long

EXAMPLE = Path(__file__).parents[2] / "examples" / "emg" / "front_end.py"
WINDOW, SECOND = 4, 1 << EMULATED_SECOND_BITS
PERIOD = (SECOND >> TICK_BITS) // 4  # of conversions: the buttons are read once in each row
GESTURES = np.array([[2, 3, 2, 3], [18, 4, 16, 3], [3, 17, 4, 18], [18, 17, 3, 10]])
BY_HAND = """
module by_hand(input clk, input [7:0] value, input offered, output reg taken = 0,
               output [7:0] m_axis_tdata, output m_axis_tvalid, input m_axis_tready);
  assign m_axis_tdata = value, m_axis_tvalid = offered != taken;
  always @(posedge clk) if (m_axis_tready) taken <= offered;
endmodule
"""


def windows(gestures, seed):
    noise = np.random.default_rng(seed).integers(-2, 3, (len(gestures), WINDOW, 4))
    return (GESTURES[gestures][:, None] + noise).astype(np.uint8)


@pytest.fixture(scope="module")
def model():
    labels = np.arange(60) % 3
    names = np.array(["rest", "fist", "open"])[labels]
    return train(Dataset(windows(labels, 0), names), encoder="signal", dim=1024, bits=3, holdout=0).model


@pytest.fixture(scope="module")
def front_end():
    return FrontEnd.from_component(runpy.run_path(str(EXAMPLE))["FrontEnd"](period=PERIOD, half=2))


@pytest.fixture
def board(model, front_end):
    with emulate(model, "icebreaker", front_end=front_end, width=16, learn_on_chip=True) as board:
        yield board


class Wearer:
    """Plays an MCP3208, which reads its command as its clock rises and answers as it falls, and the buttons.

    It begins with a reset, and time passes only through it.
    """

    def __init__(self, board):
        self.board, board["reset"] = board, 1
        board.run(8)
        board["reset"] = 0

    def show(self, window):
        """The class pins, once this window has been converted and searched for."""
        for row in window.repeat(4, axis=0):
            self._convert(row)
        self.board.run(PERIOD - 200)
        return self.board["class"]

    def press_select(self):
        for level in (1, 0):
            self.board["select"] = level
            self.show(windows([0], 0)[0])

    def _convert(self, row):
        board, command, falls, before = self.board, [], 0, 0
        for _ in range(2 * PERIOD):
            if not board["cs_n"]:
                break
            board.run(1)
        for _ in range(19 * 4):
            if board["sck"] > before:
                command.append(board["copi"])
            if board["sck"] < before and 7 <= (falls := falls + 1) <= 18:
                assert command[:2] == [1, 1]
                reading = int((row[4 * command[2] + 2 * command[3] + command[4]] + 0.5) * 4096 / 21)
                board["cipo"] = reading >> (18 - falls) & 1
            before = board["sck"]
            board.run(1)
        board.run(4)
        assert board["cs_n"]


def test_it_boots_with_its_model_and_shows_each_windows_class(board, model):
    samples = windows([1, 2, 0, 2, 1], 1)
    with board.paused():
        wearer = Wearer(board)
        assert board["class"] == 0
        shown = [wearer.show(window) for window in samples]
    assert [model.labels[number - 1] for number in shown] == ["fist", "open", "rest", "open", "fist"]


def test_it_learns_a_new_gesture_on_its_buttons_and_a_host_saves_it(board, model, tmp_path, capsys):
    lessons, (trial,) = windows([3, 3, 3], 2), windows([3], 3)
    with board.paused():
        wearer = Wearer(board)
        for _ in range(3):
            wearer.press_select()
        assert board["shown"] == 4
        board["learn"] = 1
        for window in lessons:
            wearer.show(window)
        board["learn"] = 0
        assert wearer.show(trial) == 4

    save_model(model, tmp_path / "model.npz")
    assert main(f"save {tmp_path}/model.npz --backend {board.backend} -o {tmp_path}/adapted.npz".split()) == 0
    assert "Changed or new: 'row 3'" in capsys.readouterr().out
    saved = load_model(tmp_path / "adapted.npz")
    assert saved.classes == adapt(model, Dataset(lessons, ["new"] * 3)).classes
    assert saved.predict([trial]) == ["row 3"]
    assert main(f"save {tmp_path}/model.npz --backend {board.backend} -o {tmp_path}/model.npz".split()) == 2


def test_a_host_that_leaves_in_mid_read_neither_stops_it_nor_misleads_the_next(board, model):
    def abandon():
        with Connection(board.port) as host:
            host.line.ask(Request.BEATS, bytes([2, 2, 1, 2, STOP]))  # three rows, of which a reply holds part of one

    abandon()
    assert read_classes(board.port, model).classes == model.classes
    abandon()
    with board.paused():
        board["cipo"] = 1  # every channel at full scale
        before = board["class"]
        board.run(2 * SECOND + 40 * PERIOD)
        assert before != board["class"] == 1 + model.classify(np.full((1, WINDOW, 4), 20)).rows[0]
    assert selftest(board.port).passed
    with pytest.raises(InputError, match="takes samples only from its front end"):
        open_classifier(board.backend, model)


@pytest.mark.long
def test_a_verilog_front_end_feeds_a_design_that_takes_several_values_a_beat(tmp_path):
    model, rows = model_of("precoded"), data_for("precoded", 9).data
    (tmp_path / "mine.v").write_text(BY_HAND)
    with emulate(model, "ulx3s-25f", front_end=FrontEnd.from_file(tmp_path / "mine.v"), width=32) as board:
        layout, shown = board.shell.identity.config.layout, []
        assert layout.features % layout.input_lanes
        for row in model.samples(rows).rows[:, : layout.features].tolist():
            for value in row:
                board["value"] = value
                board["offered"] ^= 1
                board.run(4)
            board.run(200)
            shown.append(board["class"] - 1)
    assert shown == model.classify(rows).rows.tolist()
    assert len(set(shown)) > 2


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.v", "module a(input clk, output b); assign b = 1; endmodule", "needs an output named m_axis_tdata"),
        ("a.v", "module a(input clk; endmodule", "syntax error"),
        ("a.v", BY_HAND.replace("input offered", "inout offered"), "offered is both"),
        ("a.v", BY_HAND.replace("offered", "learn"), "the name learn is taken"),
        ("a.py", "x = 1", "no class named FrontEnd"),
        ("a.vhd", "", "a .v, .sv or .py file"),
    ],
)
def test_a_front_end_that_does_not_keep_the_contract_is_refused(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        FrontEnd.from_file(tmp_path / name)


PINS = {"cs_n": ["pmod_0:1"], "copi": ["pmod_0:2"], "cipo": ["pmod_0:3"], "sck": ["pmod_0:4"]}


@pytest.mark.parametrize(
    ("pins", "message"),
    [
        ({"sck": ["4"]}, "give cipo=PIN, cs_n=PIN, copi=PIN"),
        (PINS | {"miso": ["43"]}, "no port 'miso'"),
        (PINS | {"class": ["43"]}, "class needs 2 pins"),
        (PINS | {"sck": ["4\nset_io"]}, "sck needs 1 pins"),
        (PINS | {"sck": ["pmod_7:1"]}, "sck cannot have those pins"),
        (PINS | {"sck": ["6"]}, "already used by resource component uart"),
    ],
)
def test_pins_that_do_not_suit_are_refused(model, front_end, pins, message, tmp_path):
    with pytest.raises(InputError, match=message):
        build(model, "icebreaker", tmp_path, front_end=front_end, pins=pins, width=8)


def test_a_build_spares_the_file_of_its_front_end(model, front_end, tmp_path):
    (tmp_path / "mine.v").write_text(front_end.verilog)
    (tmp_path / "top.v").hardlink_to(tmp_path / "mine.v")
    with pytest.raises(InputError, match=r"top\.v is an input"):
        build(model, "icebreaker", tmp_path, front_end=FrontEnd.from_file(tmp_path / "mine.v"), pins=PINS, width=8)


def test_only_a_model_whose_values_the_front_end_gives_can_stand_alone(front_end):
    for design, message in (("core", "only a trained model"), (model_of("projection"), "of 16 bits, and the front")):
        with pytest.raises(InputError, match=message):
            emulate(design, "icebreaker", front_end=front_end)
