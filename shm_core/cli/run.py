"""`shm run`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from shm_core import batch, defaults, running
from shm_core.cli.learn import Scheduler, Workers
from shm_core.errors import ShmError
from shm_core.io.atomic import staged, write_json
from shm_core.learning.locator import NO_MODEL
from shm_core.records import Result
from shm_core.report import terminal_summary
from shm_core.report.wording import printable
from shm_core.series import Entry, Series, page
from shm_core.series.stages import is_series

Sensors = Annotated[list[str] | None, Option(metavar="NAME", help="Repeat it for several. Default: all in the file.")]
Model = Annotated[
    str | None, Option(metavar="NAME", help="Default: that of --weights, or the one that ships some for the sensor.")
]
Out = Annotated[Path, Option(metavar="DIR", help="Where the results go; in a batch or a series, to a folder each.")]
Verify = Annotated[bool, Option(help="Fit the twin to each proposal, or report the model's word alone.")]
NoModel = Annotated[bool, Option("--no-model", help="Let the twin's scan search alone.")]
Weights = Annotated[Path | None, Option(metavar="FILE", help="Default: those that the model ships with.")]
Graph = Annotated[str | None, Option(metavar="NAME", help="Default: the one that the weights name.")]
Baseline = Annotated[
    str | None,
    Option(metavar="ID", help="An earlier inspection to measure against: its id, its output folder, or 'last'."),
]
Store = Annotated[str, Option(metavar="NAME", help="The store that keeps the history.")]
KeepsHistory = Annotated[bool, Option(help="Read the part's history, and add this inspection to it.")]


def run(
    inspections: Annotated[
        list[Path] | None,
        Argument(
            help="Files, or their folders. Default: ./inspection.toml, or else a bundled example of simulated data.",
            show_default=False,
        ),
    ] = None,
    sensor: Sensors = None,
    model: Model = None,
    out: Out = Path(defaults.OUT),
    verify: Verify = True,
    no_model: NoModel = False,
    weights: Weights = None,
    graph: Graph = None,
    baseline: Baseline = None,
    store: Store = defaults.STORE,
    history: KeepsHistory = True,
    workers: Workers = None,
    scheduler: Scheduler = None,
    resume: Annotated[bool, Option("--resume", help="Keep what a stopped batch has finished.")] = False,
    series: Annotated[
        bool, Option("--series", help="Take the inspections in one folder as stages, each starting from the last.")
    ] = False,
) -> None:
    """Inspect a part, a batch or a series of stages: find, verify and report hidden damage.

    The exit status is 0 for any verdict, and 1 if any inspection fails.
    """
    options = options_of(sensor, model, out, verify, no_model, weights, graph, baseline, store, history)
    places = inspections or [Path()]
    if series or any(map(is_series, places)):
        if len(places) > 1 or scheduler or workers not in (None, 1):
            raise ShmError("a series is one file or folder, and its stages follow each other in one process")
        stages = Series(places[0], **options, announce=tell_verdict)
        tell_failures(stages.catch_up())
        sum_up(stages)
        return
    if inspections and (len(inspections) > 1 or scheduler or resume):
        _run_batch(inspections, options | {"workers": workers, "scheduler": scheduler, "resume": resume})
        return
    if scheduler or resume:
        raise ShmError("--scheduler and --resume are for a batch: name its inspections")
    try:
        result = running.run(inspections[0] if inspections else None, **options)
    except running.NotRecorded as error:
        _show(error.result, out)
        raise
    _show(result, out)


def options_of(
    sensors: list[str] | None,
    model: str | None,
    out: Path,
    verify: bool,
    no_model: bool,
    weights: Path | None,
    graph: str | None,
    baseline: str | None,
    store: str,
    history: bool,
) -> dict[str, Any]:
    """The command line's options, as Python's `run` takes them."""
    if no_model and model:
        raise ShmError("give either --model or --no-model")
    method = {"model": NO_MODEL if no_model else model, "graph": graph, "weights": weights, "verify": verify}
    return method | {"sensors": sensors or (), "out": out, "store": store if history else None, "baseline": baseline}


def tell_verdict(entry: Entry) -> None:
    typer.echo("\n  ".join(map(printable, [f"{entry.stage}: {page.outcome(entry)}", *page.notes(entry)])))


def tell_failures(entries: Iterable[Entry]) -> None:
    for entry in entries:
        if entry.error:
            _tell_failure(entry.stage, entry.error)


def _tell_failure(name: object, error: object) -> None:
    typer.echo("\n  ".join(map(printable, f"{name}: FAILED: {error}".split("\n"))), err=True)


def sum_up(series: Series) -> None:
    failed = _count("failed" if entry.error else str(entry.verdict) for entry in series.entries)
    typer.echo(printable(f"Page: {series.out / page.FILE_NAME}"))
    if failed:
        raise typer.Exit(1)


def _count(verdicts: Iterable[str]) -> int:
    """Print how many there are of each, and return how many failed."""
    counts = Counter(verdicts)
    each = ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
    typer.echo(f"\n{counts.total()} in all: {each}" if each else "\n0 in all")
    return counts["failed"]


def _show(result: Result, out: Path) -> None:
    typer.echo(terminal_summary(result))
    typer.echo(f"Report: {out / 'report.html'}")


def _run_batch(inspections: list[Path], options: dict[str, Any]) -> None:
    rows = []
    for outcome in batch.run_each(inspections, **options):
        result, error = outcome.result, outcome.error
        if result:
            typer.echo(printable(f"{outcome.folder}: {terminal_summary(result).splitlines()[0]}"))
        if error:
            _tell_failure(outcome.inspection, error)
        row: dict[str, Any] = {"inspection": outcome.inspection, "folder": outcome.folder and outcome.folder.name}
        row |= {"asset": result and result.asset, "verdict": result and result.diagnosis.verdict}
        rows.append(row | {"findings": result and len(result.diagnosis.findings), "error": error and str(error)})
    failed = _count("failed" if row["error"] else str(row["verdict"]) for row in rows)
    with staged(options["out"]) as stage:
        write_json(stage / batch.SUMMARY_FILE, sorted(rows, key=lambda row: str(row["inspection"])))
    typer.echo(f"Summary: {options['out'] / batch.SUMMARY_FILE}")
    if failed:
        raise typer.Exit(1)
