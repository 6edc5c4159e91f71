"""A sweep's plots: sites side by side, dimensions side by side, and accuracy and energy against voltage."""

import io
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator, PercentFormatter

from hyperloom.sim.sweeps.results import REACHED, Curve, Results
from hyperloom.sim.sweeps.wording import energy_label, volt_unit

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c564b")
GREY = "#555555"


def draw(results: Results) -> dict[str, bytes]:
    """Each plot as PNG and SVG, by its file's name."""
    images: dict[str, bytes] = {}
    # Users' names are not formulas, and the same results give the same bytes.
    with rc_context({"text.parse_math": False, "svg.hashsalt": "hyperloom", "svg.fonttype": "none"}):
        for name, figure in _figures(results):
            for kind, metadata in (("png", {}), ("svg", {"Date": None})):
                figure.savefig(image := io.BytesIO(), format=kind, metadata=metadata)
                images[f"{name}.{kind}"] = image.getvalue()
                figure.set_layout_engine("none")  # once is enough
    return images


def _figures(results: Results) -> Iterator[tuple[str, Figure]]:
    if len(results.by_site) > 1 or len(results.by_task) == 1:
        figure, panels = _panels(len(results.by_task))
        for axes, curves in zip(panels, results.by_task, strict=True):
            _accuracies(axes, results, curves, [curve.label for curve in curves], curves[0].title)
        yield "sites", figure

    if len(results.by_task) > 1:
        figure, panels = _panels(len(results.by_site))
        for axes, curves in zip(panels, results.by_site, strict=True):
            if results.target is not None:
                axes.axhline(results.target, color=GREY, linewidth=0.8, label="target")
            _accuracies(axes, results, curves, [curve.title for curve in curves], f"Faults in: {curves[0].label}")
        yield "dimensions", figure

    if results.points[0].volts is not None:
        figure, (above, below) = _panels(2)
        labels = [f"{curve.title}: " * (len(results.by_task) > 1) + curve.label for curve in results.curves]
        _accuracies(above, results, results.curves, labels, "Accuracy against supply (a model)", "volts")
        points = results.curves[0].points
        below.plot(
            [point.volts or 0 for point in points],
            [point.energy or 0 for point in points],
            "o-",
            color=GREY,
            markersize=4,
        )
        below.set(xlabel=above.get_xlabel(), ylabel="Energy", ylim=(0, None), xlim=above.get_xlim())
        below.set_title(f"Energy, {energy_label(results)}", loc="left", fontsize=10)
        yield "voltage", figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(8.6, 3.5 * count), dpi=110, layout="constrained")
    panels = list(figure.subplots(count, squeeze=False).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6e6e6")
    return figure, panels


def _accuracies(
    axes: Axes, results: Results, curves: list[Curve], labels: list[str], title: str, x: str = "ber"
) -> None:
    # A hardened curve shares the colour of its plain twin.
    families = list(dict.fromkeys((curve.title, curve.site) for curve in curves))
    for curve, label in zip(curves, labels, strict=True):
        colour = COLOURS[families.index((curve.title, curve.site)) % len(COLOURS)]
        _draw(axes, curve, x, label, colour, "s--" if curve.hardened else "o-")
    if results.baseline:
        _draw(axes, results.baseline, x, results.baseline.label, GREY, "^-")
    if any(curve.points[0].predicted is not None for curve in curves):
        axes.plot([], [], "x:", color="black", label="closed form")
    axes.plot([], [], "o", color="black", fillstyle="none", markersize=10, label="median chip's limit")
    axes.set(
        xlabel="Bit-error rate" if x == "ber" else f"Supply, {volt_unit(results)}", ylabel="Accuracy", ylim=(0, 1.04)
    )
    axes.set_title(title, loc="left", fontsize=10)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False, fontsize=8.5, loc="upper left", bbox_to_anchor=(1, 1))
    rates = np.array([point.ber for point in curves[0].points if point.ber])
    if x == "ber" and len(rates) and rates.max() > 200 * rates.min():
        _spread_out(axes, rates)


def _spread_out(axes: Axes, rates: np.ndarray) -> None:
    """Logarithmic where integers fail and linear where hypervectors do, with room for 0."""
    axes.set_xscale("function", functions=_scale(10 ** np.floor(np.log10(rates.min())) / 4))
    decades = 10.0 ** np.arange(np.floor(np.log10(rates.min())), 0)
    ticks = [0, *decades[:: -max(1, len(decades) // 5)], 0.2, 0.3, 0.4, 0.5]
    axes.set_xticks([tick for tick in ticks if tick <= rates.max()])
    axes.set_xlim(0, rates.max() * 1.03)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_locator(NullLocator())


def _scale(least: float) -> tuple[Callable, Callable]:
    def forward(rates: np.ndarray) -> np.ndarray:
        return np.arcsinh(rates / least) + 20 * rates

    known = np.sinh(np.linspace(-1, 1, 4001) * np.arcsinh(2 / least)) * least
    return forward, lambda places: np.interp(places, forward(known), known)


def _draw(axes: Axes, curve: Curve, x: str, label: str, colour: str, style: str) -> None:
    xs, mean, low, high, predicted = np.array(
        [[getattr(point, name) for name in (x, "accuracy", "low", "high", "predicted")] for point in curve.points],
        float,
    ).T
    axes.fill_between(xs, low, high, color=colour, alpha=0.18, linewidth=0)
    # A label that starts with _ would be left out of the legend.
    axes.plot(
        xs, mean, style, color=colour, markersize=4, linewidth=1.4, label=f" {label}" if label[:1] == "_" else label
    )
    axes.plot(xs, predicted, "x:", color="black", markersize=5, linewidth=0.8)
    status, level = curve.median_chip
    if status == REACHED and level:
        axes.plot(at := getattr(level, x), mean[xs == at][0], "o", color=colour, fillstyle="none", markersize=10)
