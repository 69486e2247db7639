"""Meshes that Gmsh and VTK wrote, the limits, and damaged files."""

import os
import re
import sys

import numpy as np
import pytest
import pyvista as pv
from hypothesis import given, settings
from hypothesis import strategies as st

from fe_files.models import ARCHIVE, ASSEMBLY, as_grid, assert_is_valid, counts, volume
from shm_core.errors import InputError
from shm_core.io.fe import mesh as meshes
from shm_core.io.fe import read_mesh, read_solution, sources
from shm_core.io.fe.exterior import values_on_exterior
from shm_core.io.fe.step import start_gmsh

FORMATS = ["2.2", "2.2-binary", "4.1", "4.1-binary", "newest", "newest-binary"]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("order", ["linear", "full", "serendipity"])
def test_every_shape_order_and_format_of_gmsh(gmsh_files, order, form):
    mesh = read_mesh(gmsh_files / f"{order}-{form}.msh")
    assert [cells.shape[1] for cells in sorted(mesh.cells.values(), key=lambda cells: cells.shape[1])] == (
        [4, 5, 6, 8] if order == "linear" else [10, 13, 15, 20]
    )
    assert volume(mesh) == pytest.approx(3)
    assert_is_valid(mesh)
    x = mesh.nodes[:, 0].round(6)
    for name, chosen in {"all": x < 9, "the bricks": (x >= 0) & (x <= 1), "surface7": x == 0}.items():
        assert mesh.sets[name].tolist() == np.flatnonzero(chosen).tolist()


@pytest.mark.parametrize(("name", "binary"), [("a.vtu", True), ("a.VTU", False), ("a.vtk", True), ("a.vtk", False)])
def test_a_vtk_grid_gives_its_cells_sets_and_displacements(gmsh_files, tmp_path, name, binary):
    mesh = read_mesh(gmsh_files / "serendipity-4.1.msh")
    grid = as_grid(mesh)
    grid.point_data["Displacement"], grid.point_data["fixed"] = 0.01 * mesh.nodes, (mesh.nodes[:, 2] == 0).astype(int)
    grid.cell_data["bricks"] = (grid.celltypes == 25).astype(int)
    grid.save(tmp_path / name.lower(), binary=binary)
    path = (tmp_path / name.lower()).rename(tmp_path / name)
    solution = read_solution(path)
    assert counts(solution.mesh) == counts(mesh)
    assert solution.displacements == pytest.approx(0.01 * solution.mesh.nodes)
    assert solution.mesh.sets["bricks"].tolist() == mesh.sets["the bricks"].tolist()
    assert not solution.mesh.nodes[solution.mesh.sets["fixed"], 2].any()
    for share in (0.1, 0.5, 0.9):
        (cut := tmp_path / f"cut{path.suffix}").write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
        with pytest.raises(InputError, match="cut short"):
            read_solution(cut)


def test_bodies_that_touch_are_joined_and_no_curved_element_is_folded(tmp_path):
    gmsh = pytest.importorskip("gmsh")
    start_gmsh(gmsh)
    try:
        gmsh.option.setNumber("General.Terminal", 0)
        shapes = gmsh.model.occ
        for start in (0, 10):
            shapes.cut(*([(3, shapes.addCylinder(0, 0, start, 0, 0, 10, radius))] for radius in (10, 9.7)))
        shapes.synchronize()
        gmsh.write(str(tmp_path / "tubes.step"))
    finally:
        gmsh.finalize()
    mesh = read_mesh(tmp_path / "tubes.step", element_size=8)
    assert as_grid(mesh).connectivity()["RegionId"].max() == 0
    # The Jacobian at a corner is the triple product of the tangents of the three edges that leave it.
    nodes = mesh.nodes[mesh.cells["tetra10"]]
    for corner, ends, middles in ((0, [1, 2, 3], [4, 6, 7]), (3, [0, 2, 1], [7, 9, 8])):
        assert np.linalg.det(4 * nodes[:, middles] - nodes[:, ends] - 3 * nodes[:, [corner]]).min() > 0


def test_voxels_are_bricks_and_a_surface_is_no_solid(tmp_path):
    pv.ImageData(dimensions=(3, 2, 2)).save(tmp_path / "voxels.vtk")
    assert volume(read_mesh(tmp_path / "voxels.vtk")) == pytest.approx(2)
    with pytest.raises(InputError, match="holds no displacements"):
        read_solution(tmp_path / "voxels.vtk")
    pv.Sphere().save(tmp_path / "shell.vtk")
    with pytest.raises(InputError, match="no solid elements"):
        read_mesh(tmp_path / "shell.vtk")


def test_a_quadratic_field_is_exact_anywhere_on_the_outside(gmsh_files):
    mesh = read_mesh(gmsh_files / "serendipity-4.1.msh")
    points = np.random.default_rng(0).uniform([-1, 0, 1], [2, 1, 1], (200, 3))
    found, gaps = values_on_exterior(mesh, mesh.nodes**2 + mesh.nodes * mesh.nodes[:, ::-1], points + [0, 0, 0.01])
    assert found == pytest.approx(points**2 + points * points[:, ::-1]) and gaps == pytest.approx(0.01)


def test_what_is_beyond_the_limits_or_needs_an_extra_is_refused(gmsh_files, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="order 1 or 2"):
        read_mesh(gmsh_files / "cubic-4.1.msh")
    with (huge := tmp_path / "huge.inp").open("wb") as file:
        file.truncate(sources.MAX_BYTES + 2**20)
    with pytest.raises(InputError, match="257 MiB, and the limit"):
        read_mesh(huge)
    monkeypatch.setitem(sys.modules, "gmsh", None)
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    (tmp_path / "part.stp").write_text("ISO-10303-21;")
    with pytest.raises(InputError, match=re.escape(f"{sys.executable} -m pip install 'shm-platform[step]==")):
        read_mesh(tmp_path / "part.stp")
    monkeypatch.setattr(meshes, "MAX_NODES", 20)
    with pytest.raises(InputError, match="the limit for a mesh is 20"):
        read_mesh(gmsh_files / "linear-4.1.msh")


PIECES = [
    b"",
    b",",
    b"\n",
    b"*",
    b"-",
    b"-1\n",
    b"0",
    b"e99",
    b"99999999999999999999",
    b"nan",
    b" ",
    b'"',
    b"$",
    b"\xff\x7f",
]


@settings(max_examples=250)
@given(
    name=st.sampled_from(["a.inp", "a.cdb", *FORMATS]),
    edits=st.lists(
        st.tuples(st.integers(0, 999), st.sampled_from([0, 1, 2, 9, 80]), st.sampled_from(PIECES)),
        min_size=1,
        max_size=3,
    ),
)
@pytest.mark.filterwarnings("error")
def test_a_damaged_file_gives_a_consistent_mesh_or_a_message(gmsh_files, name, edits):
    data = {"a.inp": ASSEMBLY.encode(), "a.cdb": ARCHIVE.encode()}.get(name)
    path, data = gmsh_files / (name if data else "a.msh"), data or (gmsh_files / f"linear-{name}.msh").read_bytes()
    for place, length, piece in edits:
        start = place * len(data) // 1000
        data = data[:start] + piece + data[start + length :]
    path.write_bytes(data)
    try:
        mesh = read_mesh(path)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
        return
    assert np.isfinite(mesh.nodes).all() and volume(mesh) >= 0
    assert np.unique(np.concatenate([c.ravel() for c in mesh.cells.values()])).tolist() == [*range(len(mesh.nodes))]
    assert all(((members >= 0) & (members < len(mesh.nodes))).all() for members in mesh.sets.values())


def test_a_closed_pipe_is_still_an_error_and_not_the_end_after_gmsh_has_run(gmsh_files):
    reader, writer = os.pipe()
    os.close(reader)
    with pytest.raises(BrokenPipeError), os.fdopen(writer, "wb", buffering=0) as pipe:
        pipe.write(b"x")
