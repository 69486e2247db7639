"""`shm view`: a result's damage.vtu in an interactive window."""

import os
import sys
from pathlib import Path
from typing import Annotated

import pyvista as pv
import typer

from shm_core.errors import InputError, ShmError

DAMAGE = "#d55e00"


def view(
    path: Annotated[Path, typer.Argument(help="An output folder of `shm run`, or its damage.vtu.")] = Path("shm-out"),
    screenshot: Annotated[Path | None, typer.Option(help="Save a PNG in place of opening a window.")] = None,
) -> None:
    """Open a result in an interactive 3D window. Drag the plane's arrow to slice the part."""
    mesh = _read(path / "damage.vtu" if path.is_dir() else path)
    if screenshot and (screenshot.suffix.lower() != ".png" or not screenshot.parent.is_dir()):
        raise InputError(screenshot, "must be the name of a .png file in a folder that exists")
    if not screenshot and sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise ShmError("there is no display for a window; use --screenshot FILE.png, or open report.html")
    plotter = pv.Plotter(off_screen=bool(screenshot), title=f"shm: {path}")
    plotter.add_mesh(mesh, color="lightsteelblue", opacity=0.25)
    damaged = _damaged(mesh)
    if damaged.n_cells:
        plotter.add_mesh(damaged, color=DAMAGE)
    else:
        plotter.add_text("No damage is marked. The verdict is in report.html.", font_size=10)
    plotter.show_bounds(xtitle="x (mm)", ytitle="y (mm)", ztitle="z (mm)", n_zlabels=2, location="outer")
    if not screenshot:
        origin = (damaged if damaged.n_cells else mesh).center
        plotter.add_mesh_slice(mesh, normal="y", origin=origin, scalars="damage_probability", clim=(0, 1))
    plotter.show(screenshot=screenshot or False)


def _read(path: Path) -> pv.DataSet:
    if not path.is_file():
        raise InputError(path, "there is no such file; `shm run` writes damage.vtu into its output folder")
    if path.suffix.lower() == ".vtu":
        with pv.vtk_verbosity("off"):
            mesh = pv.read(path)
        if "damage_probability" in mesh.array_names:
            return mesh
    raise InputError(path, "is not a damage.vtu: no damage_probability can be read from it")


def _damaged(mesh: pv.DataSet) -> pv.DataSet:
    if "damage_probability" in mesh.point_data:
        return mesh.clip_scalar(scalars="damage_probability", value=0.5, invert=False)
    return mesh.threshold(0.5, scalars="damage_probability")
