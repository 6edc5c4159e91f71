"""A sweep's files: CSV, JSON, plots, and a report that holds them all in one page."""

import base64
import csv
import io
import json
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context

from hyperloom.sim.sweeps import plots, wording
from hyperloom.sim.sweeps.results import Point, Results
from hyperloom.tools.writing import write_files

IMAGES = [f"{name}.{kind}" for name in plots.NAMES for kind in ("png", "svg")]
FILES = ["report.html", "sweep.csv", "sweep.json", *IMAGES]


def write_results(results: Results, folder: str | Path) -> list[Path]:
    """The report comes first. Plots of an earlier sweep that this one lacks are removed."""
    images: dict[str, bytes] = {}
    # Users' names are not formulas, and the same results give the same bytes.
    with rc_context({"text.parse_math": False, "svg.hashsalt": "hyperloom", "svg.fonttype": "none"}):
        for name, figure in plots.figures(results):
            for kind, metadata in (("png", {}), ("svg", {"Date": None})):
                figure.savefig(image := io.BytesIO(), format=kind, metadata=metadata)
                images[f"{name}.{kind}"] = image.getvalue()
                figure.set_layout_engine("none")  # once is enough
    texts = _html(results, images), _csv(results), json.dumps(results.as_dict(), indent=1, default=str) + "\n"
    written = write_files(Path(folder), {**dict(zip(FILES, texts, strict=False)), **images})
    for stale in set(IMAGES) - set(images):
        Path(folder, stale).unlink(missing_ok=True)
    return written


def _csv(results: Results) -> str:
    points = results.points + (results.baseline.points if results.baseline else [])
    # A spreadsheet would run a name that starts like a formula.
    rows = [point._replace(task="'" * point.task.startswith(tuple("=+-@\t\r")) + point.task) for point in points]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([Point._fields, *rows])
    return text.getvalue()


def _html(results: Results, images: dict[str, bytes]) -> str:
    templates = Environment(
        loader=PackageLoader("hyperloom.sim"), undefined=StrictUndefined, autoescape=True, trim_blocks=True
    )
    return templates.get_template("report.html.jinja").render(
        name=", ".join(dict.fromkeys(curve.task for curve in results.curves)),
        tables=wording.tables(results),
        notes=wording.notes(results),
        plots={
            Path(name).stem: base64.b64encode(data).decode() for name, data in images.items() if name.endswith("svg")
        },
        provenance=json.dumps(results.provenance, indent=1, default=str, ensure_ascii=False),
    )
