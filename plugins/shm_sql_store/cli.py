"""`shm history`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from shm_core import archive, report
from shm_core.errors import ShmError
from shm_core.history.sizing import sightings
from shm_core.life import blocks_of
from shm_core.report.wording import printable
from shm_sql_store import headings, life_text, output
from shm_sql_store.rows import describe
from shm_sql_store.store import SqlStore
from shm_sql_store.trend import columns_of

app = typer.Typer(add_completion=False)

PAGE = 50  # rows of a table, unless --limit says otherwise

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
AsCsv = Annotated[bool, Option("--csv", help="Print CSV.")]
Id = Annotated[str, Argument(help="An inspection's id, or its first few characters.")]


class Verdict(StrEnum):
    damaged = "damaged"
    intact = "intact"
    inconclusive = "inconclusive"


class Against(StrEnum):
    date = "date"
    cycles = "cycles"


@app.command("list")
@app.callback(invoke_without_command=True)
def list_inspections(
    context: typer.Context,
    asset: Annotated[str | None, Option(metavar="NAME")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Measured on or after it.")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="Measured on or before it.")] = None,
    verdict: Annotated[Verdict | None, Option(case_sensitive=False)] = None,
    sensor: Annotated[str | None, Option(metavar="NAME")] = None,
    model: Annotated[str | None, Option(metavar="NAME")] = None,
    tag: Annotated[list[str] | None, Option(metavar="NAME", help="Repeat it to require several.")] = None,
    min_size: Annotated[float | None, Option(metavar="MM", help="Of a finding's longer side on the face.")] = None,
    max_size: Annotated[float | None, Option(metavar="MM")] = None,
    superseded: Annotated[bool, Option("--superseded", help="Include analyses that a later one replaced.")] = False,
    limit: Annotated[int | None, Option(min=1, help=f"Default: {PAGE} in a table, all in JSON and CSV.")] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List past inspections, newest first."""
    if command := context.invoked_subcommand:
        # `shm history --asset A delete ...` must not seem to be narrowed by an option that it never sees.
        if any(context.params.values()):
            raise ShmError(f"options go after the command: shm history {command} --help")
        return
    paged = not (limit or as_json or as_csv)
    rows = SqlStore().list(
        PAGE + 1 if paged else limit,
        asset=asset,
        since=since,
        until=until,
        verdict=verdict and verdict.value,
        sensor=sensor,
        model=model,
        tags=tuple(tag or ()),
        min_size=min_size,
        max_size=max_size,
        superseded=superseded,
    )
    output.show(rows[:PAGE] if paged else rows, headings.LISTING, as_json, as_csv, "No inspections.")
    if paged and len(rows) > PAGE:
        typer.echo(f"These are the newest {PAGE}; --limit shows more.")


@app.command()
def show(
    inspection: Id,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write its report and other files again.")] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, Option("--csv", help="Print its findings as CSV.")] = False,
) -> None:
    """Reopen one inspection. It needs neither its inputs nor its output folder."""
    store = SqlStore()
    result, row = store.open(inspection), store.summary(inspection)
    if out is not None:
        archive.write_folder(result, out)
    if as_csv:
        found = [describe(finding) | columns_of(finding.measures) for finding in sightings(result)]
        output.show(found, {"kind": "", "size": "", "volume": ""}, as_json, as_csv, "")
    elif as_json:
        typer.echo(json.dumps({"id": row["id"], "standing": row["standing"], **report.as_json(result)}, indent=2))
    else:
        facts = {
            name: headings.LISTING.get(name, name.upper())
            for name in ("id", *headings.WHEN, "operator", "tags", "standing")
        }
        output.show([row], facts, False, False, "")
        typer.echo(f"\n{report.terminal_summary(result)}" + (f"\nReport: {out / 'report.html'}" if out else ""))


@app.command()
def diff(one: Id, other: Id, as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """Compare two inspections of one asset, defect by defect."""
    output.show(SqlStore().diff(one, other), headings.DIFF, as_json, as_csv, "Neither inspection found a defect.")


@app.command()
def trend(
    asset: str,
    plot: Annotated[Path | None, Option(metavar="FILE.html", help="Also plot it.")] = None,
    against: Annotated[Against, Option(help="The plot's horizontal axis.")] = Against.date,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Follow each of an asset's defects through its inspections."""
    store = SqlStore()
    rows = store.trend(asset)
    if plot is not None:
        from shm_sql_store.trend_page import write_trend  # the plots are slow to import

        write_trend(plot, asset, rows, by_cycles=against == Against.cycles, inspections=store.list(asset=asset))
    if not (as_json or as_csv):
        rows = [row | {"further": output.further_measures(row)} for row in rows]
    output.show(rows, headings.TREND, as_json, as_csv, "No verified inspection of it has found a defect.")


@app.command()
def life(
    asset: str,
    service: Annotated[
        list[str] | None,
        Option(
            metavar="LOAD",
            help="The load in service, past and future: '12 kN', '1.5x' the inspection's, or '12 kN R=0.1 n=500'. "
            "Repeat it for a spectrum. Default: from no load to the inspection's.",
        ),
    ] = None,
    future: Annotated[list[str] | None, Option(metavar="LOAD", help="From now on, if that differs.")] = None,
    least_wall: Annotated[float | None, Option(metavar="MM", help="Give the date on which it is reached.")] = None,
    rates: Annotated[bool, Option("--rates", help="Print da/dN against ΔK instead.")] = False,
    plot: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page.")] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Predict how many cycles an asset has left, and when to inspect it again."""
    loads = blocks_of(service or ()), blocks_of(future or ())
    lives = SqlStore().forecast(asset, *loads, least_wall)
    if plot is not None:
        from shm_sql_store.life_page import write_life  # the plots are slow to import

        write_life(plot, asset, lives, *loads)
    if rates:
        rows = [row for each in lives for row in each.rate_rows()]
        output.show(rows, headings.RATES, as_json, as_csv, "No crack has been sized twice with `cycles`.")
    elif as_json or as_csv:
        output.show([each.as_row() for each in lives], {}, as_json, as_csv, "")
    else:
        for each in lives:
            facts = [f"  {name:15} {text}" for name, text in life_text.facts(each).items()]
            lines = [life_text.title(each), *facts, *(f"  {note}" for note in each.notes)]
            typer.echo("\n".join(map(printable, lines)))


@app.command()
def fleet(as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """Every asset as it was last inspected, worst first."""
    output.show(SqlStore().fleet(), headings.FLEET, as_json, as_csv, "No inspections.")


@app.command()
def accept(
    asset: str,
    defects: Annotated[list[str] | None, Argument(help="Labels such as D1. Default: all.")] = None,
    undo: Annotated[bool, Option("--undo", help="Take them out of the twin again.")] = False,
) -> None:
    """Make defects part of an asset's twin. Later inspections size them afresh, and look for what is new."""
    accepted = SqlStore().accept(asset, defects or (), undo=undo)
    typer.echo(f"In the twin of {printable(asset)}: {', '.join(sorted(accepted)) or 'no defects'}.")


@app.command()
def add(folders: Annotated[list[Path], Argument(help="Output folders of `shm run`.")]) -> None:
    """Record inspections from their output folders, as after a run that could not reach the database."""
    store = SqlStore()
    for folder, result in [(folder, archive.read(folder)) for folder in folders]:
        row = store.summary(store.save(result))
        aside = " A later or a verified analysis of the same files stands in its place."
        typer.echo(f"Recorded {folder} as {row['id']}.{aside if row['standing'] == 'superseded' else ''}")


@app.command()
def rename(
    asset: str,
    name: Annotated[str, Argument(help="Its new name, which its inspection files must then give.")],
    merge: Annotated[bool, Option("--merge", help="NAME is another asset: join the two histories for good.")] = False,
) -> None:
    """Give an asset another name, or merge two that are one part."""
    typer.echo(f"Its inspections are now those of {printable(SqlStore().rename(asset, name, merge=merge))}.")


@app.command()
def delete(
    inspections: Annotated[list[str], Argument(help="Their ids.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Delete inspections for good, after asking."""
    store = SqlStore()
    rows = {row["id"]: row for row in map(store.summary, inspections)}
    output.show(list(rows.values()), headings.LISTING, False, False, "")
    if not yes:
        typer.confirm("Delete for good?", abort=True)
    store.delete(*rows)
    typer.echo(f"Inspections deleted: {len(rows)}.")


@app.command()
def export(file: Annotated[Path, Argument(help="A new ZIP file.")]) -> None:
    """Write the whole history to one file."""
    typer.echo(f"Inspections written to {file}: {SqlStore().export(file)}.")


@app.command("import")
def import_history(file: Annotated[Path, Argument(help="From `shm history export`.")]) -> None:
    """Add an exported history to this one. Inspections that are here already are passed over."""
    typer.echo(f"Inspections added: {SqlStore().import_from(file)}.")
