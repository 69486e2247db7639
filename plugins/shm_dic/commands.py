"""`shm info` and `shm noise`."""

import json
from pathlib import Path
from typing import Annotated, Any, Protocol

import typer

from shm_core.errors import InputError
from shm_core.report.files import plain, staged, write_json
from shm_core.settings import InputFiles, validate
from shm_dic.describing import Description
from shm_dic.noise_floor import measure_noise_floor
from shm_dic.settings import ExportSettings

Files = Annotated[list[str], typer.Argument(help="DIC frames or patterns, or one inspection file.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and write no files without --out.")]


class _Named(ExportSettings):
    files: InputFiles


class _Findings(Protocol):
    def figures(self) -> dict[str, Any]: ...

    def summary(self) -> str: ...

    def page(self) -> str: ...


def info(
    files: Files,
    out: Annotated[Path | None, typer.Option(help="Folder for info.html and info.json (default: shm-out).")] = None,
    as_json: Json = False,
) -> None:
    """Say what a DIC file is and what was understood of it, and draw its fields."""
    _deliver("info", Description(*_frames(files, "loaded", {})), out, as_json)


def noise(
    files: Files,
    out: Annotated[Path | None, typer.Option(help="Folder for noise.html and noise.json (default: shm-out).")] = None,
    scale: Annotated[str | None, typer.Option(help="Size of a pixel in mm, for frames in pixels.")] = None,
    unit: Annotated[str | None, typer.Option(help="Unit of frames that name none: mm, cm, m, um or in.")] = None,
    as_json: Json = False,
) -> None:
    """Measure the spatial and temporal noise of unloaded DIC frames, and how it falls with averaging."""
    options = {name: value for name, value in {"scale": scale, "unit": unit}.items() if value}
    _deliver("noise", measure_noise_floor(*_frames(files, "unloaded", options)), out, as_json)


def _frames(files: list[str], group: str, options: dict[str, str]) -> tuple[tuple[Path, ...], ExportSettings]:
    """The frames that the command names, or one group of an inspection's, and how to read them."""
    if not files[0].lower().endswith(".toml"):
        named = validate(_Named, {"files": files, **options}, Path("command line"))
        return named.files, named
    from shm_core.inspection import read_inspection

    if files[1:] or options:
        raise InputError(files[0], "an inspection file names its own frames and units, so give it alone")
    settings: Any = read_inspection(files[0], ["dic"]).sources[0].settings
    if not getattr(settings, group):
        raise InputError(files[0], f"[sensor.dic] names no '{group}' frames")
    return getattr(settings, group), settings


def _deliver(name: str, findings: _Findings, out: Path | None, as_json: bool) -> None:
    typer.echo(json.dumps(plain(findings.figures()), indent=2) if as_json else findings.summary())
    if as_json and out is None:
        return
    out = out or Path("shm-out")
    with staged(out) as stage:
        write_json(stage / f"{name}.json", findings.figures())
        (stage / f"{name}.html").write_text(findings.page(), encoding="utf-8")
    if not as_json:
        typer.echo(f"\nPictures: {out / f'{name}.html'}")
