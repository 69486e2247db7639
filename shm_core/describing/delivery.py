"""How a command that describes something hands over its figures and its page."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from shm_core import defaults
from shm_core.io.atomic import plain, staged, write_json

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and write no files without --out.")]


def deliver(
    name: str, figures: Mapping[str, Any], summary: str, page: Callable[[], str], out: Path | None, as_json: bool
) -> None:
    """Print the summary or the figures, and write NAME.json and NAME.html."""
    typer.echo(json.dumps(plain(figures), indent=2) if as_json else summary)
    if as_json and out is None:
        return
    out = out or Path(defaults.OUT)
    with staged(out) as stage:
        write_json(stage / f"{name}.json", figures)
        (stage / f"{name}.html").write_text(page(), encoding="utf-8")
    if not as_json:
        typer.echo(f"\nPictures: {out / f'{name}.html'}")
