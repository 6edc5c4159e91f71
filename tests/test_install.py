"""Hyperloom as users install it: in a new environment, away from the checkout, with the newest dependencies."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1].resolve()
UV = ROOT / "build/uv/bin/uv"  # `make setup` puts it there


def wheel(folder):
    subprocess.run([UV, "build", "--quiet", "--python", sys.executable, ROOT, "-o", folder], check=True)
    return next(folder.glob("*.whl"))


def git_url(_):
    return f"git+{ROOT.as_uri()}@{subprocess.check_output(['git', 'rev-parse', 'HEAD'], cwd=ROOT, text=True).strip()}"


@pytest.mark.long
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_goes_from_data_to_a_bitstream(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, "env"], check=True)
    subprocess.run([UV, "pip", "install", "--quiet", "--python", "env/bin/python", source(tmp_path)], check=True)
    labels = np.arange(60) % 2
    np.savez("data.npz", X=np.random.default_rng(0).integers(0, 10, (60, 3)) + 20 * labels[:, None], y=labels)

    def hyperloom(line):
        return json.loads(subprocess.check_output(["env/bin/hyperloom", *line.split(), "--json"]))

    assert hyperloom("demo --dim 2500 --width 32")["passed"]
    assert hyperloom("verify bind --dim 64 --width 8")["passed"]
    assert hyperloom("train data.npz --encoder record --dim 64 -o model.npz")["accuracy"] == 1
    assert hyperloom("sweep model.npz data.npz --ber 0,0.1 --trials 2 -o faults")["points"][0]["accuracy"] == 1
    built = hyperloom("build model.npz --board icebreaker --width 8 --no-faults")
    assert b"\x7e\xaa\x99\x7e" in Path(built["bitstream"]).read_bytes()[:16]  # an iCE40 bitstream's preamble
    with subprocess.Popen(
        ["env/bin/hyperloom", "emulate", "model.npz", "--board", "icebreaker", "--width", "8", "--no-faults"],
        stdout=subprocess.PIPE,
        text=True,
    ) as emulator:
        try:
            assert hyperloom(f"predict model.npz data.npz --backend {emulator.stdout.readline()}")["accuracy"] == 1
        finally:
            emulator.terminate()
