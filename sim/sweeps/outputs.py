"""A sweep's files: CSV, JSON, plots, and a report that holds them all in one page."""

import base64
import csv
import io
import json
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hyperloom.model import InputError
from hyperloom.sim.sweeps import wording
from hyperloom.sim.sweeps.journal import JOURNAL
from hyperloom.sim.sweeps.results import Point, Results
from hyperloom.tools.writing import require_writable, write_files

IMAGES = [f"{name}.{kind}" for name in ("sites", "dimensions", "voltage") for kind in ("png", "svg")]
REPORT = "report.html"
FILES = [REPORT, "sweep.csv", "sweep.json", *IMAGES]


def require_results_folder(folder: Path, overwrite: bool) -> None:
    """A sweep replaces only an earlier sweep's files, unless it is told to."""
    for path in (folder / name for name in [*FILES, JOURNAL]):
        require_writable(path)
        if path.exists() and not overwrite and not (folder / JOURNAL).exists():
            raise InputError(f"{path} exists, and is no sweep's: choose another folder, or give --overwrite")


def write_results(results: Results, folder: Path) -> None:
    """Plots of an earlier sweep that this one lacks are removed."""
    from hyperloom.sim.sweeps.plots import draw  # late, to spare every worker Matplotlib

    images = draw(results)
    texts = _html(results, images), _csv(results), json.dumps(results.as_dict(), indent=1, default=str) + "\n"
    write_files(folder, {**dict(zip(FILES, texts, strict=False)), **images})
    for stale in set(IMAGES) - set(images):
        (folder / stale).unlink(missing_ok=True)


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
