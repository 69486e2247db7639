"""`shm markers`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from markupsafe import Markup

from shm_core.errors import InputError, ShmError, reading
from shm_core.io.atomic import staged
from shm_core.records import Array
from shm_core.report.frame import FULL, tag, trace
from shm_core.report.pages import render_page, table
from shm_core.report.views import View
from shm_laser_scan.corners import MarkerPlan, plan_markers
from shm_laser_scan.face import Face, read_face
from shm_laser_scan.files import MILLIMETRES, Unit

SHORTEST_PART = 25.0  # mm: a face that seems shorter is taken to be in a larger unit
HEADER = "from,target,x,y,z"
TITLE = "Markers"


def markers(
    scan: Annotated[Path, typer.Argument(help="The mesh: STL, PLY or OBJ.")],
    targets: Annotated[Path, typer.Argument(help="The scanner's list of targets: x, y and z of each.")],
    unit: Annotated[
        str | None, typer.Option(help="Of both files: mm, cm, m or in. Default: from the part's size.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For markers.csv and markers.html.")] = Path("shm-out"),
) -> None:
    """Give each marker's position from the centre and from each corner of the scanned part, in mm."""
    if unit is not None and unit not in MILLIMETRES:
        raise ShmError(f"--unit is one of {', '.join(MILLIMETRES)}, not '{unit}'")
    face = read_face(scan, targets)
    _check_replaceable(out / "markers.csv", HEADER)
    _check_replaceable(out / "markers.html", f"<title>{TITLE}</title>")
    taken: Unit = unit or _likely_unit(face)
    face = face.scaled(MILLIMETRES[taken])
    plan = plan_markers(face)
    notes = _notes(face, plan, f"{taken}, as given" if unit else f"{taken}, judged from its size (--unit sets it)")
    offsets = {name: plan.markers - origin for name, origin in plan.origins.items()}
    tables = {
        f"From the {name}" if name == "centre" else f"From {name}": [
            (str(number), *(f"{value:z.3f}" for value in place)) for number, place in zip(face.numbers, places)
        ]
        for name, places in offsets.items()
    }
    header = ("target", "x (mm)", "y (mm)", "z (mm)")
    sections = {"": [*notes, _picture(plan, face.numbers)]} | {name: [table(header, r)] for name, r in tables.items()}
    lines = [",".join((name, *row)) for name, rows in zip(offsets, tables.values()) for row in rows]
    with staged(out) as stage:
        (stage / "markers.csv").write_text("\n".join([HEADER, *lines, ""]), encoding="utf-8")
        (stage / "markers.html").write_text(render_page(TITLE, sections, scan.name), encoding="utf-8")
    typer.echo("\n".join(notes))
    for name, rows in tables.items():
        typer.echo("\n".join([f"\n{name}", *("".join(f"{cell:>10}" for cell in row) for row in (header, *rows))]))
    typer.echo(f"\nTable: {out / 'markers.csv'}\nPicture: {out / 'markers.html'}")


def _check_replaceable(path: Path, own_line: str) -> None:
    """markers.csv is also what people call their own list of markers."""
    if path.is_file():
        with reading(path), path.open("rb") as file:
            if own_line.encode() not in file.read(1000).splitlines():
                raise InputError(path, "was not written by this command, and would be lost; choose another --out")


def _likely_unit(face: Face) -> Unit:
    length = face.size[1]
    if length >= SHORTEST_PART:
        return "mm"
    return "in" if length * MILLIMETRES["in"] >= 2 * SHORTEST_PART else "m"


def _notes(face: Face, plan: MarkerPlan, unit: str) -> list[str]:
    notes = [
        f"The face measures {plan.size[0]:.2f} × {plan.size[1]:.2f} mm. The scan's unit is {unit}.",
        f"{len(plan.markers)} targets lie on it, and {face.other_targets} elsewhere. Each has its number in the list.",
        "x runs across the face, y along it and z out of it. Corner A is at (-x, -y); B, C and D follow anticlockwise.",
    ]
    if not face.walled:
        notes.append("The scan lacks some of the side walls, so rounded edges may move the corners inward.")
    if len(plan.markers) < 3 or np.linalg.svd(plan.markers - plan.markers.mean(axis=0))[1][1] < 0.1 * plan.size[0]:
        notes.append("The markers lie nearly in a line, so they alone do not fix the tilt about that line.")
    return notes


def _picture(plan: MarkerPlan, numbers: Array) -> Markup:
    origins = np.array(list(plan.origins.values()))
    view = View.facing(1.12 * origins + np.sign(origins) * 0.02 * plan.size[1], FULL, 420)

    def dots(points: Array, colour: str, width: int) -> Markup:
        path = trace(view.pixels(points)[:, None], closed=True)
        return tag("path", d=path, stroke=colour, stroke_width=width, stroke_linecap="round")

    names = [*(name.removeprefix("corner ") for name in plan.origins), *map(str, numbers)]
    places = view.pixels(np.vstack([origins, plan.markers])).tolist()
    labels = [view.frame.at(x, y, tag("text", name, x=9, y=-8)) for name, (x, y) in zip(names, places)]
    marks = [dots(plan.rim, "#8a9099", 2), dots(origins, "#000000", 6), dots(plan.markers, "#d55e00", 11)]
    return view.frame.figure("The face seen from outside, with its targets", marks, FULL, labels=labels)
