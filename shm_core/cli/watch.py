"""`shm watch`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from shm_core import defaults
from shm_core.cli import run
from shm_core.report.wording import printable
from shm_core.series import Series, page


def watch(
    folder: Annotated[
        Path,
        Argument(help="It holds an inspection.toml with {stage} or {cycles} in its file names, or one for each stage."),
    ] = Path(),
    sensor: run.Sensors = None,
    model: run.Model = None,
    out: run.Out = Path(defaults.OUT),
    verify: run.Verify = True,
    no_model: run.NoModel = False,
    weights: run.Weights = None,
    graph: run.Graph = None,
    baseline: run.Baseline = None,
    store: run.Store = defaults.STORE,
    history: run.KeepsHistory = True,
    settle: Annotated[
        float, Option(metavar="SECONDS", min=0, help="How long to wait for more of a stage that seems short of data.")
    ] = defaults.SETTLE,
    idle: Annotated[
        float | None, Option(metavar="SECONDS", min=0, help="Stop when nothing has arrived for so long.")
    ] = None,
) -> None:
    """Inspect each stage as its files arrive, and keep a page up to date. Ctrl-C stops it; run it again to go on."""
    options = run.options_of(sensor, model, out, verify, no_model, weights, graph, baseline, store, history)
    series = Series(folder, **options, announce=run.tell_verdict)
    typer.echo(printable(f"Watching {folder}; open {out / page.FILE_NAME}"))
    with suppress(KeyboardInterrupt):
        run.tell_failures(series.watch(settle, idle))
    run.sum_up(series)
