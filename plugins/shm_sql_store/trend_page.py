"""A page that plots each defect's measures against the date or the load cycles, and lists every inspection."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from shm_core.errors import InputError, ShmError
from shm_core.io.atomic import staged
from shm_core.records import ANOMALY, Z95
from shm_core.report.pages import gallery, render_page, table
from shm_core.report.plots import Series, line_plot
from shm_core.report.wording import number
from shm_sql_store.output import further_measures
from shm_sql_store.queries import Rows

VERDICTS = ("damaged", "inconclusive", "intact")


def write_trend(path: Path, asset: str, rows: Rows, by_cycles: bool = False, inspections: Rows | None = None) -> None:
    """`rows` are those of `SqlStore.trend`, and `inspections` those of `SqlStore.list` for the asset."""
    across, title = ("cycles", "load cycles") if by_cycles else ("measured_at", "date (UTC)")
    if uncounted := [row["id"] for row in rows if row["measures"] and row[across] is None]:
        raise ShmError(
            f"inspection {uncounted[0]} gives no `cycles`, so the trend can be plotted only against the date"
        )
    sections: dict[str, Sequence[str]] = {"": ["No verified inspection has found a defect."]}
    if rows:
        sections = {
            "Size": [gallery(_size_plots(rows, across, title)), "Bars span a 95% interval. An anomaly has none."],
            "Defects": [_defects(rows), "A rate is the mean since the defect was new or last grew; ± spans 95%."],
        }
    if inspections:
        listed = inspections[::-1]
        sections = {**sections, "Inspections": [_verdict_plot(listed, across, title), _inspections(listed)]}
    write_page(path, f"Trend of {asset}", sections)


def write_page(path: Path, title: str, sections: dict[str, Sequence[str]]) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(path, "the plot is a web page, so its name must end in .html")
    page = render_page(title, sections)
    with staged(path.parent) as stage:
        (stage / path.name).write_text(page, encoding="utf-8")


def wide_table(header: Sequence[str], cells: Sequence[Sequence[Any]]) -> Markup:
    """One that scrolls by itself on a narrow screen."""
    return Markup('<div style="overflow-x:auto;white-space:nowrap">{}</div>').format(table(header, cells))


def _size_plots(rows: Rows, across: str, title: str) -> list[Markup]:
    curves: dict[tuple[str, str], dict[str, list[tuple[Any, float, float]]]] = {}
    for row in rows:
        label = f"{row['label']}, as an anomaly" if row["kind"] == ANOMALY else row["label"]
        for measure in row["measures"]:
            plot = curves.setdefault((measure["name"], measure["unit"]), {})
            if measure["value"] is not None:
                plot.setdefault(label, []).append((row[across], measure["value"], Z95 * (measure["error"] or 0)))
            if measure["bound"] is not None:
                plot.setdefault(f"{label}, safe bound", []).append((row[across], measure["bound"], 0.0))
    return [
        line_plot([_series(*curve) for curve in plot.items()], name.replace("_", " ").capitalize(), title, unit)
        for (name, unit), plot in curves.items()
    ]


def _series(label: str, points: list[tuple[Any, float, float]]) -> Series:
    x, y, errors = zip(*sorted(points))
    return Series(label, x, y, errors, "both")


def _verdict_plot(inspections: Rows, across: str, title: str) -> Markup:
    series = []
    for verdict in VERDICTS:
        own = [row for row in inspections if row["verdict"] == verdict and row[across] is not None]
        if own:
            series.append(Series(verdict, [r[across] for r in own], [r["findings"] for r in own], style="points"))
    return line_plot(series, "Verdicts", title, "findings")


def _defects(rows: Rows) -> Markup:
    header = ["defect", "date (UTC)", "cycles", "status", "kind", "measure", "a day", "in 1000 cycles", "also"]
    cells = [
        [row["label"], f"{row['measured_at']:%Y-%m-%d}", row["cycles"], row["status"], row["kind"]]
        + [row["measure"] and f"{row['measure'].replace('_', ' ')} {_interval(row, 'value', 'error')}"]
        + [_interval(row, f"rate_per_{span}", f"rate_error_per_{span}") for span in ("day", "1000_cycles")]
        + [", ".join(further_measures(row))]
        for row in rows
    ]
    return wide_table(header, cells)


def _interval(row: dict[str, Any], value: str, error: str) -> str:
    if row[value] is None:
        return "–"
    spread = f" ± {number(Z95 * row[error], 2)}" if row[error] else ""
    return f"{number(row[value])}{spread} {row['unit']}"


def _inspections(inspections: Rows) -> Markup:
    columns = ("cycles", "verdict", "findings", "standing", "id")
    cells = [[f"{row['measured_at']:%Y-%m-%d %H:%M}", *(row[name] for name in columns)] for row in inspections]
    return wide_table(["date (UTC)", *columns], cells)
