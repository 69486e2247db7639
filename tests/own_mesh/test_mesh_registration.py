"""Rigid registration to a surface of any shape, with no first guess."""

from dataclasses import replace

import numpy as np
import pytest
import pyvista as pv
from scipy.spatial.transform import Rotation

from blocks import mesh_twin, tube, write_block
from shm_core.alignment.shapes import Target, placed
from shm_core.errors import ShmError
from shm_core.records import Channel, Measurement, Part
from shm_core.records.arrays import transform
from shm_core.twin import Surface
from shm_laser_scan.registration import LaserScan, LaserScanSettings
from shm_outline.registration import OutlineRegistration, OutlineSettings

CAMERA = np.eye(4)
CAMERA[:3, :3], CAMERA[:3, 3] = (
    Rotation.from_rotvec(np.radians(120) * np.array([2, -1, 2]) / 3).as_matrix(),
    (300, -40, 90),
)


def on_pipe(angle, z):
    return np.column_stack([12 * np.cos(angle), 12 * np.sin(angle), z])


def measured(twin, points):
    rng = np.random.default_rng(0)
    moved = twin.surface.interpolation(twin.surface.locate(points)) @ twin.respond().displacement
    channels = tuple(Channel(name, "mm", axis) for axis, name in enumerate("uvw"))
    values, positions = moved + rng.normal(0, 5e-4, points.shape), points + rng.normal(0, 5e-3, points.shape)
    directions = np.broadcast_to(np.eye(3), (len(points), 3, 3))
    return Measurement(positions, channels, values, np.ones(len(points), bool), directions, footprint=2.5)


def misplacement(pose, points):
    return np.linalg.norm(transform(pose.matrix @ CAMERA, points) - points, axis=1).max()


@pytest.fixture(scope="module")
def pipes(tmp_path_factory):
    path = write_block(tmp_path_factory.mktemp("pipe") / "pipe.inp", (1, 16, 12), lambda grid: tube(grid, length=70))
    return {
        way: mesh_twin(path, {"force": force}, supports=[{"set": "z0"}], pull={"set": "z1", "direction": way})
        for way, force in (("x", 1500), ("z", 15_000))
    }


PATCH = on_pipe(*np.reshape(np.meshgrid(np.linspace(-0.2, 1.5, 25), np.linspace(6, 46, 50)), (2, -1)))


def test_the_bending_places_a_patch_around_and_along_a_tube(pipes):
    pose = OutlineRegistration().register(OutlineSettings(), measured(pipes["x"], PATCH).moved(CAMERA), pipes["x"])
    assert misplacement(pose, PATCH) < min(2, max(pose.shift_error)) and not pose.doubts
    assert not {"x", "y"} & set(pose.relative_axes)


def test_an_even_pull_leaves_the_place_around_a_tube_open(pipes):
    pose = OutlineRegistration().register(OutlineSettings(), measured(pipes["z"], PATCH).moved(CAMERA), pipes["z"])
    assert {"x", "y"} <= set(pose.relative_axes) and pose.residual < 0.06 and not pose.doubts


def test_another_shape_is_doubted(pipes):
    flat = replace(measured(pipes["x"], PATCH), positions=PATCH[:, [1, 2, 0]] * [1.6, 1, 0])
    assert "does not fit" in OutlineRegistration().register(OutlineSettings(), flat, pipes["x"]).doubts[0]


@pytest.fixture(scope="module")
def scanned_bracket(tmp_path_factory):
    """An L under an even pull, so that only the scan, in metres and with a table, can place a small patch on it."""
    folder = tmp_path_factory.mktemp("bracket")
    path = write_block(folder / "l.inp", (15, 4, 6), lambda g: g * [60, 24, 24], keep=lambda c: c[2] == 0 or c[0] == 0)
    twin = mesh_twin(path, {"force": 6000})
    part = pv.PolyData.from_regular_faces(twin.part.nodes, twin.surface.triangles).clip("x", origin=(52, 0, 0))
    scan = part.triangulate() + pv.Plane(center=(30, 12, 0), i_size=110, j_size=80).triangulate()
    scanner, markers = np.linalg.inv(CAMERA), np.array([[12, 5, 4], [20, 19, 4], [41, 8, 4], [4, 14, 15.0]])
    scan.points = transform(scanner, scan.points) / 1000
    scan.save(folder / "scan.stl")
    np.savetxt(folder / "targets.txt", transform(scanner, np.vstack([[[-15, 3, 0], [70, 40, 0]], markers])) / 1000)
    patch = np.reshape(np.meshgrid(np.linspace(18, 38, 30), np.linspace(3, 15, 20), 4), (3, -1)).T
    return twin, LaserScanSettings(scan=folder / "scan.stl", targets=folder / "targets.txt"), patch, markers


def test_markers_and_a_scan_place_a_patch_on_a_bracket(scanned_bracket):
    twin, settings, patch, markers = scanned_bracket
    pose = LaserScan().register(settings, replace(measured(twin, patch), landmarks=markers[::-1]).moved(CAMERA), twin)
    assert misplacement(pose, patch) < 0.2 and pose.details["unit"] == "m" and not pose.doubts


def test_other_markers_are_refused(scanned_bracket):
    twin, settings, patch, markers = scanned_bracket
    with pytest.raises(ShmError, match="agree with the 4 markers"):
        LaserScan().register(settings, replace(measured(twin, patch), landmarks=markers * [1.1, 0.9, 1]), twin)


@pytest.mark.parametrize("name", ["turbineblade.ply", "simple.stl"])
def test_a_real_shape_turned_by_120_degrees_with_an_end_missing(shared, name):
    import trimesh

    mesh = trimesh.load(shared / "real" / "scan" / name, process=False)  # which keeps the triangles of no area
    points = trimesh.sample.sample_surface(mesh, 4000, seed=0)[0]
    along = points[:, mesh.extents.argmax()]
    points = points[along < along.min() + 0.8 * np.ptp(along)]
    part = Part(np.array(mesh.vertices), np.zeros((0, 8), int), np.array(mesh.faces)[:, [0, 1, 2, 2]])
    target, seen = Target(Surface(part, np.zeros(len(part.nodes), bool))), transform(CAMERA, points)
    poses = target.search(seen)
    best = poses[[np.isinf(target.nearest(placed(poses, seen[:200]), target.pitch)[0]).sum(axis=1).argmin()]]
    found = placed(target.refine(best, seen, np.full(5, 3 * target.pitch)), seen)[0]
    # The round sample is symmetric, so any pose that lays it on itself will do.
    errors = np.linalg.norm(found - points, axis=1) if "blade" in name else target.nearest(found)[0]
    assert errors.max() < (0.3 if "blade" in name else 1) * target.pitch
