"""Every board's bitstream, with its post-route figures. Usage: boards.py [--data DIR] [BOARD[/DESIGN]]...

With the folder that docs/performance.md describes, the models are trained on the public data sets. Without it they
are random ones of the same shapes, which need the same logic. The files go to build/boards.
"""

import argparse
import logging
from pathlib import Path

from hyperloom.boards import FrontEnd, TimingError, build
from hyperloom.files import read_training
from hyperloom.hw.classifier.layout import Generator, Scaling
from hyperloom.model import Classifier, train
from hyperloom.sim.stand_ins import ModelShape, stand_in

ROOT = Path(__file__).parents[1]


def shape(encoder: str, dim: int, features: int, top: int, **others: object) -> ModelShape:
    usual = {"n": 1, "window": 1, "hop": 1, "length": 1, "ties": "parity", "scaling": None, "generator": None}
    return ModelShape(encoder, dim, features, top, radius=dim, value_bits=8, **usual | others)


WINDOWS = {"n": 3, "window": 256, "hop": 256, "length": 256, "scaling": Scaling(False, 7, 1, 5, shared=False)}
# For each model: its data, its classes and its shape.
MODELS = {
    "languages": ("languages", 21, shape("ngram", 10_000, 1, 28, n=3, length=108)),
    "languages-2048": ("languages", 21, shape("ngram", 2048, 1, 28, n=3, length=108)),
    "isolet": ("isolet.npz", 26, shape("learned", 512, 617, 15)),
    "isolet-2048": ("isolet.npz", 26, shape("projection", 2048, 617, 15, generator=Generator(0, 8))),
    "emg": ("emg/subject5_windows.npz", 5, shape("signal", 1024, 4, 31, **WINDOWS)),
}
CONVERTER = {port: [f"pmod_0:{pin}"] for pin, port in enumerate(("cs_n", "copi", "cipo", "sck"), 1)}
BUILDS = [
    ("icebreaker", "core", {}),
    ("icebreaker", "languages-2048", {}),
    ("icebreaker", "isolet-2048", {}),
    ("icebreaker", "emg", {"learn_on_chip": True, "pins": CONVERTER}),
    ("ulx3s-25f", "languages", {}),
    ("ulx3s-25f", "isolet", {}),
    ("ulx3s-85f", "core", {"width": 256, "mhz": 120, "faults": False}),
    ("ecpix5", "core", {"width": 32, "faults": False}),
    ("tang-nano-9k", "languages-2048", {"width": 32, "faults": False}),
    ("arty-a7", "core", {"width": 256}),
]


def model_named(name: str, data: Path | None) -> Classifier:
    path, classes, sizes = MODELS[name]
    if data is None:
        return stand_in(sizes, classes)
    return train(*read_training(data / path), encoder=sizes.encoder, dim=sizes.dim).model


def row(board: str, name: str, options: dict, data: Path | None) -> str:
    design = name if name == "core" else model_named(name, data)
    front_end = FrontEnd.from_file(ROOT / "examples/emg/front_end.py") if "pins" in options else None
    built = build(design, board, ROOT / "build/boards" / board / name, front_end=front_end, **options)
    plan, used = built.plan, built.resources
    figures = ["not built here", "", "", ""]
    if used:
        memory = f"{used.brams}" + (f" + {used.sprams} SPRAM" if used.sprams else "")
        figures = [f"{built.fmax_mhz:.1f}", f"{used.logic_cells or used.luts:,}", f"{used.ffs:,}", memory]
    speed = "" if name == "core" else f"{plan.speed:,.0f}"
    return f"| {' | '.join([f'`{board}`', name, str(plan), *figures, speed])} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("only", nargs="*")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    print("| Board | Design | Built as | Fmax, MHz | LUTs | Flip-flops | Block RAMs | Samples a second |")
    print("|---|---|---|---|---|---|---|---|")
    misses = []
    for board, name, options in BUILDS:
        if not args.only or {board, f"{board}/{name}"} & set(args.only):
            try:
                print(row(board, name, options, args.data), flush=True)
            except TimingError as miss:
                misses.append(str(miss))
                print(f"| `{board}` | {name} | {miss.plan} | {miss.fmax_mhz:.1f}: misses timing | | | | |", flush=True)
    raise SystemExit("\n".join(misses) or None)
