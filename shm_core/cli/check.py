"""`shm check`: find the faults in an inspection's files before any analysis."""

from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from shm_core import defaults, registry
from shm_core.errors import InputError, ShmError
from shm_core.inspection import read_inspection
from shm_core.io.atomic import staged
from shm_core.report.twin_drawing import draw_twin
from shm_core.settings import InputFile, read_toml, validate
from shm_core.twin import Load, Twin, read_twin


class _TwinKeys(BaseModel):
    """The twin is drawn first, from these alone, so that it can be checked before the part has been measured."""

    twin: InputFile
    load: Load = Load()
    load_cases: list[dict[str, Any]] = []


def check(
    inspection: Annotated[Path, typer.Argument(help="The inspection file.")] = Path("inspection.toml"),
    out: Annotated[Path, typer.Option(help="The folder for twin.png.")] = Path(defaults.OUT),
) -> None:
    """Check an inspection, its twin and its data files, and draw the twin. Nothing is solved or recorded."""
    keys = validate(_TwinKeys, read_toml(inspection), inspection)
    spec, load = read_twin(keys.twin), keys.load
    if keys.load_cases and not load.amount:
        load = validate(Load, keys.load_cases[0].get("load", {}), inspection, "load_cases.0.load")
    try:
        spec.geometry.check_load(load)
    except ValueError as error:
        raise InputError(inspection, f"load: {error}") from error
    try:
        twin, picture = Twin(spec, load), out / "twin.png"
    except ShmError as error:
        raise InputError(keys.twin, str(error)) from error
    _draw(twin, picture)

    planned = read_inspection(inspection)
    measurements = [registry.load("sensor", source.sensor).read(source.settings) for source in planned.sources]
    for source, measurement in zip(planned.sources, measurements):
        if not measurement.valid.any():
            raise InputError(inspection, f"sensor.{source.sensor} has no valid points")
        channels = ", ".join(f"{channel.name} ({channel.unit})" for channel in measurement.channels)
        placing = f"; to be placed by {source.registration}" if spec.geometry.has_outline else ""
        typer.echo(
            f"{source.sensor}: {measurement.valid.sum():,} of {len(measurement.valid):,} points are valid,"
            f" with {channels}{placing}"
        )
    if not spec.geometry.has_outline:
        from shm_core import pipeline  # slow to import

        twin = pipeline.survey(planned, measurements)[0]
        _draw(twin, picture, " under the measured points")
        if fault := next(iter(twin.faults()), None):
            raise InputError(inspection, fault)
    typer.echo(f"The files are in order. Next:\n  shm run {inspection}")


def _draw(twin: Twin, picture: Path, where: str = "") -> None:
    with staged(picture.parent) as folder:
        draw_twin(twin).save(folder / picture.name)
    typer.echo(f"twin: a {twin.spec.geometry.shape} of {len(twin.part.elements):,} elements{where}, drawn in {picture}")
