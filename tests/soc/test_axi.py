import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from small_models import model_of

from hyperloom.hw import ClassifierConfig, CoreConfig, ItemMemoryConfig, SimilarityConfig
from hyperloom.hw.axi_map import RegisterMap
from hyperloom.sim import generate

HERE = Path(__file__).parent
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]


def passes_on_the_bus(config, tests, folder, monkeypatch, *, asic=False, kind=""):
    """Run the bench's tests that match, and give how many there were."""
    generate(config, folder, name="top", axi=True, asic=asic)
    options = ["-std=c99", *STRICT, "-shared", "-fPIC", "-I.", *["-DBLANK"] * bool(asic and kind)]
    subprocess.run(["cc", *options, "-o", "driver.so", HERE / "driver.c"], cwd=folder, check=True)
    monkeypatch.syspath_prepend(HERE)
    runner, shared = get_runner("icarus"), {"hdl_toplevel": "top_axi", "build_dir": folder}
    runner.build(sources=[folder / "top.v", folder / "top_axi.v"], timescale=("1ns", "1ns"), **shared)
    settings = {
        "DESIGN": str(folder),
        "KIND": kind,
        "COCOTB_LOG_LEVEL": "WARNING",
        "PYTHONWARNINGS": "ignore::DeprecationWarning",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
    }
    count, failures = get_results(runner.test("axi_bench", test_filter=tests, extra_env=settings, **shared))
    assert not failures
    return count


def test_a_block_streams_through_the_wrapper(tmp_path, monkeypatch):
    assert passes_on_the_bus(SimilarityConfig(dim=64, width=16), r"\.(any|similarity)", tmp_path, monkeypatch) == 4


@pytest.mark.parametrize(
    ("dim", "width", "asic"),
    [(75, 8, True), (140, 128, False)],  # the beats end short of the last word, or well past it
)
def test_the_c_driver_manages_an_item_memory(dim, width, asic, tmp_path, monkeypatch):
    config = ItemMemoryConfig(dim=dim, width=width, items=5, faults=True)
    assert passes_on_the_bus(config, r"\.memory", tmp_path, monkeypatch, asic=asic) == 4


@pytest.mark.parametrize(
    ("kind", "asic"),
    [
        ("projection", True),
        ("ngram", False),
        *(pytest.param(kind, True, marks=pytest.mark.long) for kind in ("ngram", "record", "learned", "precoded")),
    ],
)
def test_the_c_driver_loads_and_changes_a_classifier(kind, asic, tmp_path, monkeypatch):
    config = ClassifierConfig(model=model_of(kind), width=16, items=6, learn_on_chip=not asic, faults=not asic)
    assert passes_on_the_bus(config, r"\.classifier", tmp_path, monkeypatch, asic=asic, kind=kind) == 1


def test_the_identity_tells_apart_configurations_and_models():
    model = model_of("projection")
    configs = [
        CoreConfig(),
        CoreConfig(items=32),
        ClassifierConfig(model=model),
        ClassifierConfig(model=replace(model, classes=~model.classes)),
    ]
    assert len({RegisterMap(config).identity for config in configs}) == len(configs)


def test_labels_stay_text_in_the_header_as_c_and_as_cpp(tmp_path):
    labels = ['*/ "; endmodule \\', "what??/\n#error", "caf\u00e91"]
    model = replace(model_of("projection"), labels=np.array(labels))
    generate(ClassifierConfig(model=model, width=16, items=6), tmp_path, name="top", axi=True, asic=True)
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "top_axi.h"
        int main(void) { for (uint32_t row = 0; top_label(row); row++) printf("%s|", top_label(row)); }
    """)
    for compiler in (["cc", "-std=c99"], ["c++", "-x", "c++", "-std=c++11"]):
        subprocess.run([*compiler, *STRICT, "main.c"], cwd=tmp_path, check=True)
        assert subprocess.check_output(["./a.out"], cwd=tmp_path).decode().split("|")[:-1] == labels


def test_fusesoc_runs_the_testbench_and_gives_the_wrapper_to_a_core_that_depends_on_it(tmp_path, monkeypatch):
    generate(SimilarityConfig(dim=64, width=16), tmp_path / "ip", name="no", axi=True, asic=True)
    (tmp_path / "chip.v").write_text('module chip; no_axi ip(); initial $display("LINKED"); endmodule\n')
    (tmp_path / "chip.core").write_text("""CAPI=2:
name: ::chip:1
filesets: {rtl: {files: [chip.v], file_type: verilogSource, depend: ["hyperloom:generated:no"]}}
targets: {sim: {filesets: [rtl], toplevel: chip, flow: sim, flow_options: {tool: icarus}}}
""")
    for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    for core, expected in (("hyperloom:generated:no", "PASS: no matches"), ("::chip", "LINKED")):
        command = [Path(sys.executable).with_name("fusesoc"), "--cores-root=.", "run", "--target=sim", core]
        assert expected in subprocess.check_output(command, cwd=tmp_path, text=True)
