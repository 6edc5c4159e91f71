"""A sweep's results as tables and sentences, for the terminal and the report alike."""

from typing import NamedTuple

from hyperloom.sim.sweeps.plan import Level, Plan
from hyperloom.sim.sweeps.results import NOT_REACHED, Curve, Limit, Point, Results

DISCLAIMER = "This is a model of faults, not a measurement: no supply was lowered on any device."
PARTS = {
    "memory": "stored records or classes",
    "items": "stored items and encoder weights",
    "input": "input stream",
    "query": "query buffer",
    "counters": "bundle counters",
    "distance": "distance accumulators",
    "all": "parts at every site",
}


class Table(NamedTuple):
    title: str
    heads: list[str]
    rows: list[list[str]]
    note: str
    is_finding: bool = True


def tables(results: Results) -> list[Table]:
    dims = [_smallest_dims(results)] if results.target is not None else []
    return [*(_accuracy(results, curves) for curves in results.by_task), _limits(results), *dims]


def notes(results: Results) -> list[str]:
    plan, compared = results.plan, results.compared
    lines = [f"Faults: {_fault_model(plan)}."]
    if results.baseline:
        lines.append(f"8-bit integers: {results.baseline.description}, with faults in its memory at the same rates.")
    if plan.voltage:
        lines.append(f"Voltages: {plan.voltage.source}. Only its own points are swept.")
    if results.points[0].volts is not None:
        parts = dict.fromkeys(PARTS[site] for curve in results.curves for site in curve.site.split("+"))
        lines.append(
            f"Energy: {energy_label(results)}. It covers only what runs from that supply: the {', '.join(parts)}."
        )
    backend = results.provenance["options"]["backend"]
    where = {"model": "were replayed on simulated RTL", "rtl": "ran on simulated RTL"}.get(backend, f"ran on {backend}")
    checked = f"{compared['trials']:,} trials {where}, and all their {compared['answers']:,} answers equal the model's."
    return [*lines, checked if compared["trials"] else "No trial ran on hardware in this run.", DISCLAIMER]


def energy_label(results: Results) -> str:
    curve = results.plan.voltage
    if curve and curve.energies:
        return "for each access, from the curve's own column"
    nominal = (curve and curve.nominal) or results.points[0].volts
    return f"assumed to go as V squared, relative to {nominal:g} {volt_unit(results)}"


def volt_unit(results: Results) -> str:
    return results.plan.voltage.unit if results.plan.voltage else "V"


def _fault_model(plan: Plan) -> str:
    chips = f"{plan.chips:,} chip" + "s" * (plan.chips > 1)
    if plan.fault_map:
        return f"{chips} from the map {plan.fault_map.source}; the rate is the share of cells that are faulty"
    kind = {0: "transient", 1: "persistent"}.get(plan.persistent, f"{plan.persistent:.0%} persistent")  # type: ignore[call-overload]
    details = [f"{plan.rising:.0%} from 0 to 1"] * (plan.rising != 0.5)
    details += [f"in bursts of {plan.burst:,} bits"] * (plan.burst > 1)
    details += [f"in whole columns of {plan.columns}-bit words"] * bool(plan.columns)
    return ", ".join([f"{chips} simulated from seed {plan.seed}", f"with {kind} flips", *details])


def _level_heads(results: Results) -> list[str]:
    return ["Error rate"] if results.points[0].volts is None else [volt_unit(results), "Energy", "Error rate"]


def _level_cells(point: Point) -> list[str]:
    return [f"{value:.3g}" for value in (point.volts, point.energy, point.ber) if value is not None]


def _accuracy(results: Results, curves: list[Curve]) -> Table:
    heads, columns = _level_heads(results), []
    for curve in [*curves, *filter(None, [results.baseline])]:
        heads.append(curve.label)
        columns.append(
            [
                f"{100 * each.accuracy:.2f} \u00b1{100 * max(each.high - each.accuracy, each.accuracy - each.low):5.2f}"
                for each in curve.points
            ]
        )
        if curve.points[0].predicted is not None:
            heads.append("(theory)")
            columns.append([f"{100 * (each.predicted or 0):.2f}" for each in curve.points])
    rows = [[*_level_cells(point), *cells] for point, *cells in zip(curves[0].points, *columns, strict=True)]
    note = f"{curves[0].description}; {curves[0].clean:.2%} without faults. Mean accuracy in %, with 95% confidence."
    return Table(curves[0].title, heads, rows, note, is_finding=False)


def _limits(results: Results) -> Table:
    def shown(limit: Limit) -> str:
        if limit.level is None:
            return limit.status
        return (
            f"{NOT_REACHED} at {_level(results, limit.level)}"
            if limit.status == NOT_REACHED
            else _level(results, limit.level)
        )

    is_several, has_volts = len(results.by_task) > 1, results.points[0].volts is not None
    rows = [
        [
            f"{curve.title}: " * (is_several and curve.dim is not None) + curve.label,
            shown(curve.median_chip),
            shown(curve.most_chips),
        ]
        for curve in [*sorted(results.curves, key=_weakest_first), *filter(None, [results.baseline])]
    ]
    loss = f"{results.plan.max_loss:g} point" + "s" * (results.plan.max_loss != 1)
    title = f"{'Lowest voltage' if has_volts else 'Highest error rate'} that loses at most {loss}"
    return Table(
        title, ["Site", "Median chip", "99% of chips"], rows, "The first to fail is first." * (len(results.curves) > 1)
    )


def _weakest_first(curve: Curve) -> tuple[float, float]:
    status, level = curve.median_chip
    return (level.ber + (status == NOT_REACHED) if level else -1), float(curve.accuracies.mean())


def _level(results: Results, level: Level) -> str:
    if level.volts is None:
        return f"{level.ber:.3g}"
    return f"{level.volts:g} {volt_unit(results)} (rate {level.ber:.2g}, energy {level.energy:.3g})"


def _smallest_dims(results: Results) -> Table:
    points, found = results.curves[0].points, results.smallest_dims
    rows = [
        [*_level_cells(point), *(f"{each.dim:,}" if each.dim else "none" for each in found[place :: len(points)])]
        for place, point in enumerate(points)
    ]
    heads = [*_level_heads(results), *(curves[0].label for curves in results.by_site)]
    return Table(f"Smallest D with a mean accuracy of {results.target:.2%}", heads, rows, "Of those that were swept.")
