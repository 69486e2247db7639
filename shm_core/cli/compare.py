"""`shm compare`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from shm_core import defaults
from shm_core.errors import ShmError
from shm_core.inspection import read_inspection
from shm_core.io.fe import read_solution
from shm_core.validation import summary, validate_twin, write_validation


def compare(
    inspection: Annotated[Path, Argument(help="Of a sound part.")] = Path("inspection.toml"),
    sensor: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeat it for several. Default: all in the file.")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="For compare.html, .json and -nodes.csv.")] = Path(defaults.OUT),
    three_nearest: Annotated[
        bool, Option("--three-nearest", help="Map to the nodes by the published method, not by a triangulation.")
    ] = False,
    solution: Annotated[
        Path | None, Option(metavar="FILE", help="Your solver's .rst, .frd or .vtu, in place of the twin's solution.")
    ] = None,
    step: Annotated[int | None, Option(min=1, help="Of the solution, counted from 1. Default: its last.")] = None,
) -> None:
    """Set a measurement beside its twin: fields, residuals, coverage, best-fit modulus and grip misalignment."""
    if step and not solution:
        raise ShmError("--step chooses among the steps of a --solution")
    chosen = read_inspection(inspection, sensor or ())
    own = read_solution(solution, step) if solution else None
    validation = validate_twin(chosen, "three-nearest" if three_nearest else "barycentric", own)
    write_validation(validation, out)
    typer.echo(f"{summary(validation)}\n\nPictures: {out / 'compare.html'}")
