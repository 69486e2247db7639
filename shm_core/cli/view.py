"""`shm view`: a result's damage.vtu in an interactive window."""

import os
import sys
import warnings
from pathlib import Path
from typing import Annotated

import pyvista as pv
import typer

from shm_core import defaults
from shm_core.errors import InputError, ShmError

DAMAGE, ANOMALY = "#d55e00", "#8e6bbf"


def view(
    path: Annotated[Path, typer.Argument(help="An output folder of `shm run`, or its damage.vtu.")] = Path(
        defaults.OUT
    ),
    screenshot: Annotated[Path | None, typer.Option(help="Save a PNG in place of opening a window.")] = None,
) -> None:
    """Open a result in an interactive 3D window. Drag the plane's arrow to slice the part."""
    mesh = _read(path / "damage.vtu" if path.is_dir() else path)
    if screenshot and (screenshot.suffix.lower() != ".png" or not screenshot.parent.is_dir()):
        raise InputError(screenshot, "must be the name of a .png file in a folder that exists")
    if not screenshot and sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise ShmError("there is no display for a window; use --screenshot FILE.png, or open report.html")
    with pv.vtk_verbosity("error"):  # VTK warns of the missing display before it draws without one
        plotter = pv.Plotter(off_screen=bool(screenshot), title=f"shm: {path}")
        _compose(plotter, mesh)
        plotter.show(screenshot=screenshot or False)


def _compose(plotter: "pv.Plotter", mesh: pv.DataSet) -> None:
    solid, sheets = (mesh.extract_cells_by_type(kind) for kind in (pv.CellType.HEXAHEDRON, pv.CellType.QUAD))
    damaged = _damaged(solid)
    anomalies = solid.threshold(0.5, scalars="anomaly") if "anomaly" in solid.cell_data else pv.UnstructuredGrid()
    plotter.add_mesh(_outside(solid), color="lightsteelblue", opacity=0.25)
    if "remaining_wall" in damaged.cell_data:
        plotter.add_mesh(damaged, scalars="remaining_wall", cmap="inferno", nan_color=DAMAGE, show_scalar_bar=False)
        plotter.add_scalar_bar("remaining wall (mm)", vertical=True, position_x=0.85, title_font_size=16)
    elif damaged.n_cells:
        plotter.add_mesh(damaged, color=DAMAGE)
    if sheets.n_cells:  # with their edges, since a sheet that is seen edge on has nothing else
        plotter.add_mesh(sheets, color=DAMAGE)
        plotter.add_mesh(sheets.extract_feature_edges(), color=DAMAGE, line_width=3)
    if anomalies.n_cells:
        plotter.add_mesh(anomalies, color=ANOMALY)
        plotter.add_text("Purple marks an anomaly, whose depth is not known.", font_size=10)
    marked = [one for one in (damaged, sheets, anomalies) if one.n_cells]
    if not marked:
        plotter.add_text("No damage is marked. The verdict is in report.html.", font_size=10)
    titles = {"xtitle": "x (mm)", "ytitle": "y (mm)", "ztitle": " "}
    plotter.show_bounds(bounds=mesh.bounds, **titles, n_xlabels=3, show_zlabels=False, location="outer", font_size=12)
    plotter.add_axes()
    if not plotter.off_screen:
        cut = {"normal": "y", "origin": (marked[0] if marked else mesh).center}
        plotter.add_mesh_slice(mesh, **cut, scalars="damage_probability", clim=(0, 1), cmap="viridis")


def _read(path: Path) -> pv.DataSet:
    if not path.is_file():
        raise InputError(path, "there is no such file; `shm run` writes damage.vtu into its output folder")
    if path.suffix.lower() == ".vtu":
        with pv.vtk_verbosity("off"), warnings.catch_warnings(action="ignore"):
            mesh = pv.read(path)
        if "damage_probability" in mesh.array_names:
            return mesh
    raise InputError(path, "is not a damage.vtu: no damage_probability can be read from it")


def _damaged(mesh: pv.DataSet) -> pv.DataSet:
    if "damage_probability" in mesh.point_data:
        return mesh.clip_scalar(scalars="damage_probability", value=0.5, invert=False)
    # An insert whose ply is in doubt may be under 0.5 in every ply.
    return mesh.threshold(0.5, scalars="finding" if "finding" in mesh.cell_data else "damage_probability")


def _outside(mesh: pv.DataSet) -> pv.DataSet:
    """VTK takes every unshared face for surface, so those between a split cell and its neighbour must go."""
    faces = mesh.extract_surface(algorithm="dataset_surface")
    faces = faces.compute_normals(point_normals=False, consistent_normals=False)
    beyond = pv.PolyData(faces.cell_centers().points + 0.01 * faces["Normals"]).sample(mesh, tolerance=1e-6)
    return faces.extract_cells(beyond["vtkValidPointMask"] == 0)
