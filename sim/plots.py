"""The demonstration's plots."""

import io
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hyperloom.model.chance import distance_probabilities
from hyperloom.sim.demo import CANDIDATES, TRIALS, Demo, expected_recall
from hyperloom.tools.writing import write_files

MEASURED, EXPECTED = "#2a6fb0", "#555555"


def write_plots(demo: Demo, source: str, folder: Path) -> list[Path]:
    """Write `recall.png` and `distances.png`. `source` names the back end in their legends."""
    images = {}
    for name, draw in (("recall.png", _recall), ("distances.png", _distances)):
        figure = Figure(figsize=(6.4, 3.6), dpi=130, layout="constrained")
        axes = figure.subplots()
        draw(axes, demo, source)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        figure.savefig(image := io.BytesIO(), format="png")
        images[name] = image.getvalue()
    return write_files(folder, images)


def _recall(axes: Axes, demo: Demo, source: str) -> None:
    rates = 0.5 - 0.5 * np.linspace(1, 0, 60) ** 3  # closest together where the curve falls
    axes.plot(rates, [expected_recall(demo.dim, ber) for ber in rates], color=EXPECTED, label="expected")
    bers, recalls, _ = zip(*demo.recall, strict=True)
    axes.plot(bers, recalls, "o", color=MEASURED, label=f"{source}, {TRIALS} trials a point")
    axes.set(xlabel="Stored bits flipped", ylabel="Recall", ylim=(0, 1.05))
    axes.set_title(f"Recalling a record's field among {CANDIDATES} values, D = {demo.dim:,}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def _distances(axes: Axes, demo: Demo, source: str) -> None:
    low, high = int(demo.distances.min()), int(demo.distances.max())
    step = max(1, (high - low) // 30)
    edges, span = np.arange(low, high + step + 1, step) - 0.5, np.arange(low, high + 1)
    axes.hist(demo.distances / demo.dim, list(edges / demo.dim), color=MEASURED, rwidth=0.9, label=source)
    expected = len(demo.distances) * step * distance_probabilities(demo.dim, 0)[span]
    axes.plot(span / demo.dim, expected, color=EXPECTED, label="expected")
    axes.set(xlabel="Hamming distance / D", ylabel="Pairs")
    axes.set_title(f"Distances of {len(demo.distances):,} random pairs, D = {demo.dim:,}")
