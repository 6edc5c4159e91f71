"""The serial back end, against emulated boards behind pseudo-terminals."""

import itertools
import json
import random as randomness
import shlex
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from random_programs import check_random_program
from serial_lines import DAMAGE, Damage, cable
from small_models import ALL_KINDS, data_for, model_of

from hyperloom.boards import emulate
from hyperloom.cli.main import main
from hyperloom.files import save_model
from hyperloom.hw import ClassifierConfig, CoreConfig
from hyperloom.model import Dataset, Faults, InputError, Machine, ModelBackend, adapt, bundle, load, random
from hyperloom.model.isa import INSTRUCTION, Flag, Job, Op
from hyperloom.sim import LinkError, frames, open_backend, open_classifier, read_classes, selftest
from hyperloom.sim.identity import Identity
from hyperloom.sim.stand_ins import random_samples

PEOPLE = Path(__file__).parents[2] / "examples" / "people.csv"
CORE = {"dim": 2500, "items": 64, "width": 16, "counter_bits": 16}
LEARNER = {"width": 16, "learn_on_chip": True}


@pytest.fixture(scope="module")
def core():
    with emulate("core", "ulx3s-25f", **CORE) as board:
        yield board


@pytest.fixture(scope="module")
def learner():
    """This board's line runs at its real rate, so its logic is just what `build` would synthesise."""
    with emulate(model_of("projection"), "icebreaker", baud=1_000_000, faults=True, **LEARNER) as board:
        yield board


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(frames, "SHORTEST_WAIT", 0.01)


def command(capsys, line):
    status = main(shlex.split(line))
    return status, *capsys.readouterr()


def test_a_frame_has_the_published_crc_32_and_no_flag_inside():
    assert frames.framed(b"123456789") == b"\x7e123456789" + (0xCBF43926).to_bytes(4, "little") + b"\x7e"
    assert frames.framed(b"\x7e\x7d\x5e").startswith(b"\x7e\x7d\x5e\x7d\x5d\x5e")
    assert frames.unframed(frames.framed(b"\x7e\x7d\x5e\x7d\x5d")[1:-1]) == b"\x7e\x7d\x5e\x7d\x5d"


def test_random_expressions_give_what_plain_arithmetic_gives(core):
    with open_backend(core.backend) as backend:
        assert backend.machine == CoreConfig(**CORE, faults=True)
        for seed in range(12):
            check_random_program(backend, seed)


def test_the_command_line_queries_and_tests_an_emulated_board_and_survives_its_reset(core):
    def hyperloom(line):
        return [sys.executable, "-c", "import sys, hyperloom.cli.main as cli; sys.exit(cli.main())", *line.split()]

    def run(line):
        return subprocess.run(hyperloom(line), capture_output=True, text=True, check=True, timeout=200).stdout

    options = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in CORE.items())
    with subprocess.Popen(hyperloom(f"emulate core --board ulx3s-25f {options}"), stdout=subprocess.PIPE) as board:
        try:
            backend = board.stdout.readline().decode().strip()
            query = f"query {PEOPLE} --where Name=Chandler --get Occupation --ber 0.1 --backend {backend}"
            assert run(query) == "Transponster\n"
            with open_backend(backend) as held:
                rows = held.store(random(2, dim=CORE["dim"]))
                board.send_signal(signal.SIGUSR1)
                with pytest.raises(LinkError, match="was reset"):
                    [held.run(rows[0]) for _ in range(10_000)]
            result = json.loads(run(f"selftest --backend {backend} --json"))
            assert (result["passed"], len(result["checks"])) == (True, 8)
        finally:
            board.terminate()
    assert board.returncode == 0


def test_predict_gives_the_models_answers(learner, tmp_path, capsys):
    data = data_for("projection")
    save_model(model_of("projection"), tmp_path / "model.npz")
    np.savez(tmp_path / "data.npz", X=data.data, y=data.labels)
    line = f"predict {tmp_path}/model.npz {tmp_path}/data.npz --json --backend "
    on_board, on_model = (json.loads(command(capsys, line + name)[1]) for name in (learner.backend, "model"))
    assert on_board == on_model | {"backend": learner.backend}


def test_the_injector_on_the_board_flips_what_the_model_flips(core):
    stored, results = random(5, dim=CORE["dim"]), []
    with open_backend(core.backend) as board:
        for backend in (board, ModelBackend(board.machine)):
            rows = backend.store(stored)
            backend.inject(Faults(ber=0.25, seed=4))
            results.append(backend.run(rows[[2, 2]]))
    assert results[0] == results[1]
    assert results[0][0] != stored[2]


def test_selftest_passes_a_classifier_without_its_model_and_leaves_it_usable(learner):
    assert list(selftest(learner.port).checks.values()) == [True] * 4
    model, data = model_of("projection"), data_for("projection", 9).data
    with open_classifier(learner.backend, model) as board:
        assert np.array_equal(board.classify(data), model.classify(data))


def test_selftest_fails_a_board_whose_answers_are_wrong(core, capsys):
    rest = b""

    def spoil(data):
        """Invert a bit of each long reply, under a good checksum."""
        nonlocal rest
        *whole, rest = (rest + data).split(b"\x7e")
        bodies = [bytearray(frames.unframed(frame)) for frame in whole if frame]
        for body in bodies:
            if len(body) > 200 and body[1] >> 5 == 0:
                body[2] ^= 1
        return b"".join(frames.framed(bytes(body)) for body in bodies)

    with cable(core.port, to_host=spoil) as backend:
        status, printed, _ = command(capsys, f"selftest --backend {backend}")
    assert status == 1
    assert "FAILED  binding" in printed


@pytest.mark.parametrize("kind", ALL_KINDS)
def test_an_identity_gives_a_stand_in_that_needs_the_same_hardware(kind):
    config = ClassifierConfig(model=model_of(kind), width=32, learn_on_chip=True)
    found = Identity.from_bytes(Identity.of(config, 512).to_bytes()).config
    assert found.layout == config.layout
    assert len(set(found.model.classify(random_samples(found.model, 20)).distances)) > 1


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("direction", ["to_board", "to_host"])
@pytest.mark.parametrize("kind", DAMAGE)
@pytest.mark.parametrize("step", [31, pytest.param(1, marks=pytest.mark.long)])
def test_a_damaged_byte_anywhere_in_an_exchange_neither_loses_nor_repeats_a_lesson(learner, step, kind, direction):
    model, data, damage = model_of("projection"), data_for("projection", 6), Damage(DAMAGE[kind])
    lessons = Dataset(data.data[:3], [1, 2, 0])
    assert adapt(model, lessons).classes != adapt(model, lessons[[0, 0, 1, 2]]).classes
    with cable(learner.port, **{direction: damage}) as backend, open_classifier(backend, model) as board:
        damage.aim([])
        board.learn(lessons)
        for place in [0, *range(1, damage.passed - 20, step)]:
            board.write_classes(model.classes)
            damage.aim([place])
            assert board.learn(lessons).classes == adapt(model, lessons).classes
            assert damage.struck == 1
        assert board.line.resends


@pytest.mark.usefixtures("impatient")
@pytest.mark.long
def test_a_noisy_line_changes_no_answer(core):
    rng = randomness.Random(1)

    def noise(data):
        changes = list(DAMAGE.values())
        return b"".join(rng.choice(changes)(byte) if rng.random() < 5e-4 else bytes([byte]) for byte in data)

    vectors = random(31, dim=CORE["dim"])
    with cable(core.port, noise, noise) as backend, open_backend(backend) as board:
        assert board.run(bundle(load(vectors))) == bundle(vectors)
        assert board.run(load(vectors).permute(3)) == vectors.permute(3)
        assert board.line.resends > 5


def test_frames_that_all_arrive_twice_take_effect_once(learner):
    model, data = model_of("projection"), data_for("projection", 3)
    lessons = Dataset(data.data, [1, 2, 0])
    idle = b"\x7e" * 30  # long enough for the board to answer the first, and so to hear the second
    with cable(learner.port, lambda data: data + 4 * idle + data + 4 * idle) as backend:
        with open_classifier(backend, model) as board:
            assert board.learn(lessons).classes == adapt(model, lessons).classes


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("direction", ["to_board", "to_host"])
@pytest.mark.parametrize("frame", [3, 4, 7])
def test_a_reset_in_mid_run_is_reported_and_the_next_run_works(core, direction, frame):
    vectors, flags = random(12, dim=CORE["dim"]), itertools.count()

    def press_reset(data):
        if 2 * frame in [next(flags) for byte in data if byte == 0x7E]:
            core.reset()
        return data

    with cable(core.port, **{direction: press_reset}) as backend:
        with open_backend(backend) as board:
            with pytest.raises(LinkError, match="was reset, and has lost its state"):
                board.run(~load(vectors))
            with pytest.raises(LinkError, match="open it again"):
                board.run(~load(vectors))
        with open_backend(backend) as board:
            assert board.run(~load(vectors)) == ~vectors


def test_a_design_that_is_stuck_is_reported_and_the_next_host_finds_it_fresh(core):
    starved = np.array([[(Op.LOAD, 0, Flag.INPUT, 0, 0, 0, 0)]], INSTRUCTION)
    with open_backend(core.backend) as board, pytest.raises(LinkError, match="has moved no beat"):
        board.execute(Job(starved, random(0, dim=CORE["dim"])[None]))
    assert selftest(core.port).passed


@pytest.mark.parametrize(("answer", "heard"), [(b"", "nothing came"), (b"login: ~", "bytes came, but no whole")])
def test_a_board_that_does_not_answer_is_given_up(core, answer, heard, monkeypatch, capsys):
    monkeypatch.setattr(frames, "GIVE_UP_SECONDS", 0.7)
    with cable(core.port, to_host=lambda data: answer) as backend:
        status, _, error = command(capsys, f"selftest --backend {backend}")
    assert status == 2
    assert heard in error


def test_a_board_that_is_unplugged_is_reported():
    with emulate("core", "ulx3s-25f", **CORE) as board, open_backend(board.backend) as backend:
        board.close()
        with pytest.raises(LinkError, match="has stopped working"):
            backend.store(random(1, dim=CORE["dim"]))


def test_a_port_has_one_host_at_a_time(core):
    with open_backend(core.backend), pytest.raises(LinkError, match="exclusively lock"):
        open_backend(core.backend)


@pytest.mark.parametrize(
    ("name", "message"),
    [("serial:", "serial:PORT@BAUD"), ("serial:x@fast", "serial:PORT@BAUD"), ("serial:absent", "cannot open absent")],
)
def test_a_bad_port_is_named(name, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, error = command(capsys, f"query {PEOPLE} --get Name --backend {name}")
    assert (status, message in error) == (2, True)


def test_a_mismatch_is_refused_with_its_reason(core, learner):
    model = model_of("projection")
    other = replace(model, encoder=replace(model.encoder, thresholds=model.encoder.thresholds + 1))
    refusals = {
        "with dim = 2500, and this needs dim = 10000": lambda: open_backend(core.backend, Machine()),
        "this needs width = 64": lambda: open_backend(core.backend, width=64),
        "this needs all_sites = True": lambda: open_backend(core.backend, all_sites=True),
        "and not a classifier": lambda: open_classifier(core.backend, model),
        "it is not stand-alone": lambda: read_classes(learner.port, model),
        "and not the core": lambda: open_backend(learner.backend),
        "another model than this ngram": lambda: open_classifier(learner.backend, model_of("ngram")),
        "another model than this projection": lambda: open_classifier(learner.backend, other),
    }
    for reason, attempt in refusals.items():
        with pytest.raises(InputError, match=reason):
            attempt()


@pytest.mark.parametrize("change", [(b"[1,", b"[2,"), (b"2500", b"2501"), (b"]]", b",0]]"), (b"[", b"\xff")])
def test_an_identity_from_another_version_is_refused(change):
    with pytest.raises(InputError, match="another version"):
        Identity.from_bytes(Identity.of(CoreConfig(**CORE), 512).to_bytes().replace(*change))


def test_a_model_adapted_from_the_built_one_runs_on_it(learner):
    model, data = model_of("projection"), data_for("projection", 12)
    adapted = adapt(model, Dataset(data.data, [7, 1, 0] * 4))
    with open_classifier(learner.backend, adapted) as board:
        assert board.predict(data.data) == adapted.predict(data.data)


def test_an_emulator_that_is_left_open_stops_before_python_frees_it(core):
    script = (
        "import atexit, threading; atexit.register(lambda: print(threading.active_count())); "
        f"from hyperloom.boards import emulate; emulate('core', 'ulx3s-25f', **{CORE})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
