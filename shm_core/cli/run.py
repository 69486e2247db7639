"""`shm run`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from shm_core import running
from shm_core.records import Result
from shm_core.report import terminal_summary


def run(
    inspection: Annotated[
        Path | None,
        Argument(help="Default: ./inspection.toml, or else a bundled example of simulated data.", show_default=False),
    ] = None,
    sensor: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeat it for several. Default: all in the file.")
    ] = None,
    model: Annotated[str, Option(metavar="NAME", help="The model that proposes damage.")] = "meshgraphnet",
    out: Annotated[Path, Option(metavar="DIR", help="Where the results go.")] = Path("shm-out"),
    verify: Annotated[bool, Option(help="Fit the twin to each proposal, or report the model's word alone.")] = True,
    weights: Annotated[Path | None, Option(metavar="FILE", help="Default: those that the model ships with.")] = None,
    graph: Annotated[str | None, Option(metavar="NAME", help="Default: the one that the weights name.")] = None,
    baseline: Annotated[
        str | None,
        Option(metavar="ID", help="An earlier inspection to measure against: its id, its output folder, or 'last'."),
    ] = None,
    store: Annotated[str, Option(metavar="NAME", help="The store that keeps the history.")] = "sql",
    history: Annotated[bool, Option(help="Read the part's history, and add this inspection to it.")] = True,
) -> None:
    """Inspect a part: find, verify and report hidden damage. The exit status is 0 for any verdict."""
    try:
        result = running.run(
            inspection,
            sensors=sensor or (),
            model=model,
            graph=graph,
            weights=weights,
            verify=verify,
            out=out,
            store=store if history else None,
            baseline=baseline,
        )
    except running.NotRecorded as error:
        _show(error.result, out)
        raise
    _show(result, out)


def _show(result: Result, out: Path) -> None:
    typer.echo(terminal_summary(result))
    typer.echo(f"Report: {out / 'report.html'}")
