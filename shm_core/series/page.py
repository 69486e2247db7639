"""The page of a series: the latest verdict, each defect's growth, and a link to every stage's report."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup

from shm_core.io.atomic import replace_file
from shm_core.records import Z95
from shm_core.report import wording
from shm_core.report.pages import gallery, lines, render_page, table
from shm_core.report.plots import Series, line_plot
from shm_core.series.ledger import Entry

FILE_NAME = "series.html"
RELOAD = Markup("<script>setTimeout(() => location.reload(), 1500)</script>")


def write(out: Path, entries: Sequence[Entry], watching: bool) -> None:
    asset = next((entry.asset for entry in reversed(entries) if entry.asset), "Series")
    sections: dict[str, Sequence[str]] = {"": ["No stage has arrived yet."]}
    if entries:
        last = entries[-1]
        sections = {f"Stage {last.stage}: {outcome(last)}": [*last.reasons, lines(_defects(last))]}
        if plots := _plots(entries):
            sections["Growth"] = [gallery(plots), "Bars span a 95% interval."]
        sections["Stages"] = [table(["stage", "cycles", "verdict", "findings"], map(_row, reversed(entries)))]
    if watching:
        sections[""] = [*sections.get("", ()), RELOAD]
    state = f"{'Watching for more' if watching else 'Not watching'}; last written {datetime.now(UTC):%F %T} UTC"
    page = render_page(asset, sections, f"{wording.counted(len(entries), 'stage')}. {state}.")
    replace_file(out / FILE_NAME, page.encode(errors="backslashreplace"))


def outcome(entry: Entry) -> str:
    verdict = [f"{entry.verdict.upper()} ({entry.headline})"] if entry.verdict else []
    return "; ".join([*verdict, f"FAILED: {entry.error}"] if entry.error else verdict)


def notes(entry: Entry) -> list[str]:
    """What was found, and the first reason if the test could not decide."""
    return [*_defects(entry), *(entry.reasons[:1] if entry.verdict == "inconclusive" else ())]


def _defects(entry: Entry) -> list[str]:
    return [
        f"{own['label']}: {own['kind']}, {own['size']}" + (f" ({own['status']})" if own["status"] else "")
        for own in entry.findings
    ]


def _row(entry: Entry) -> list[object]:
    link = Markup('<a href="{}/report.html">{}</a>').format(quote(bytes(Path(entry.folder.name))), entry.stage)
    texts = [*notes(entry), entry.error] if entry.error else notes(entry)
    return [link if entry.verdict else entry.stage, entry.cycles, entry.verdict or "failed", lines(texts)]


def _plots(entries: Sequence[Entry]) -> list[Markup]:
    """Each defect's leading measure, and K at its tips."""
    sized = [(place, entry) for place, entry in enumerate(entries, 1) if entry.verdict == "damaged"]
    counted = all(entry.cycles is not None for _, entry in sized)
    curves: dict[tuple[str, str], dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for place, entry in sized:
        at = entry.cycles if counted else place
        for own in entry.findings:
            name, value, unit, error = (own["measures"][0][key] for key in ("name", "value", "unit", "error"))
            if value is not None:
                curves[wording.spaced(name), unit][own["label"]].append((at, value, Z95 * (error or 0)))
            for tip, k in own["k"].items():
                if k is not None:
                    curves["K", "MPa√m"][f"{own['label']}, {tip}"].append((at, k, 0.0))
    return [
        line_plot(
            [Series(label, x, y, errors, "both") for label, points in plot.items() for x, y, errors in [zip(*points)]],
            name.capitalize(),
            "load cycles" if counted else "stage, counted from the first",
            unit,
        )
        for (name, unit), plot in curves.items()
    ]
