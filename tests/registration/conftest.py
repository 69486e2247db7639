"""A small laboratory: parts, what a camera measures of them, and what a scanner sees, each in a frame of its own."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
import pyvista as pv
from scipy.spatial.transform import Rotation

from shm_core.records import Channel, Measurement
from shm_core.records.arrays import transform
from shm_core.twin import Load, Twin, TwinSpec

STRIP = {"shape": "plate", "length": 140, "width": 24, "thickness": 3, "grip_length": 25}
DOGBONE = STRIP | {"shape": "dogbone", "width": 13, "gauge_length": 50, "grip_width": 26, "fillet_radius": 20}
SHAPES = {
    "strip": STRIP,
    "narrow strip": STRIP | {"width": 20},
    "thick strip": STRIP | {"thickness": 6},
    "holed": STRIP | {"holes": [{"shape": "circle", "center": [0, 0], "size": [6, 6]}]},
    "lopsided": STRIP | {"holes": [{"shape": "circle", "center": [4, 12], "size": [5, 5]}]},
    "slotted": STRIP | {"holes": [{"shape": "rectangle", "center": [0, 0], "size": [0.3, 12]}]},
    "sheet": STRIP | {"width": 70},
    "holed sheet": STRIP | {"width": 70, "holes": [{"shape": "circle", "center": [0, 0], "size": [8, 8]}]},
    "dogbone": DOGBONE,
    "beam": {"shape": "beam", "length": 150, "height": 20, "thickness": 10},
}


def rigid(degrees=(0, 0, 0), shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("zyx", degrees, degrees=True).as_matrix(), shift
    return matrix


@dataclass(frozen=True)
class Specimen:
    twin: Twin

    def inside(self, x, y):
        """About the distance to the nearest edge, from the drawing alone."""
        shape = self.twin.spec.geometry
        if shape.shape == "beam":
            return np.minimum(shape.length / 2 - abs(x), shape.height / 2 - abs(y))
        slope = (shape.half_width(y + 1e-3) - shape.half_width(y)) / 1e-3
        depth = np.minimum((shape.half_width(y) - abs(x)) / np.hypot(1, slope), shape.length / 2 - abs(y))
        for hole in shape.holes:
            dx, dy, half = abs(x - hole.center[0]), abs(y - hole.center[1]), np.array(hole.size) / 2
            round_ = hole.shape == "circle"
            depth = np.minimum(depth, np.hypot(dx, dy) - half[0] if round_ else np.maximum(dx - half[0], dy - half[1]))
        return depth

    def grid(self, area, margin=0.8, step=0.55, roll=1.3):
        """Points (n, 3) of a slightly turned grid that lie in `area(x, y)` and `margin` inside the edges."""
        lattice = (np.indices((300, 300, 1)).reshape(3, -1).T - [149.3, 149.6, 0]) * step
        points = transform(rigid((roll, 0, 0)), lattice)
        x, y, _ = points.T
        return points[area(x, y) & (self.inside(x, y) > margin)]

    def measure(self, area, camera=None, markers=(), bow=0.0, scalar=False, **grid):
        """What a camera reads, in the frame that `camera` takes the twin's to."""
        rng, points, surface = np.random.default_rng(1), self.grid(area, **grid), self.twin.surface
        moved = surface.interpolation(surface.locate(points)) @ self.twin.respond().displacement
        moved += np.cross([2e-4, -3e-4, 5e-4], points) + [0.05, -0.2, 0.1] + rng.normal(0, 3e-4, points.shape)
        markers = np.pad(np.reshape(markers, (-1, 2)), ((0, 0), (0, 1))) + rng.normal(0, 0.015, (len(markers), 3))
        points, markers = (self.bowed(each, bow) for each in (points, rng.permutation(markers)))
        valid = rng.random(len(points)) > 0.003
        positions = np.where(valid[:, None], points + rng.normal(0, 0.003, points.shape), np.nan)
        directions = None if scalar else np.broadcast_to(np.eye(3), (len(points), 3, 3))
        values = moved[:, :1] if scalar else moved
        channels = (Channel("T", "K"),) if scalar else tuple(Channel(name, "mm", k) for k, name in enumerate("UVW"))
        measurement = Measurement(positions, channels, values, valid, directions, footprint=2.5, landmarks=markers)
        return measurement if camera is None else measurement.moved(camera)

    def bowed(self, points, bow):
        return points - np.outer(bow * (2 * points[:, 1] / self.twin.spec.geometry.length) ** 2, [0, 0, 1])

    def scan(self, folder, markers, *, table=True, walls=True, keep=None, unit=1.0, suffix="stl", step=0.5, bow=0.0):
        """Write a noisy range image with rounded edges and stray patches, and its targets, in an arbitrary frame."""
        rng, thickness = np.random.default_rng(2), self.twin.spec.geometry.thickness
        half = abs(self.twin.part.nodes[:, :2]).max(axis=0) + 18
        counts = (2 * half / step).astype(int)
        mesh = pv.ImageData(dimensions=(*counts, 1), spacing=(step,) * 3, origin=(*-half, 0))
        mesh = mesh.extract_surface(algorithm="dataset_surface").triangulate().rotate_z(2.3)
        x, y, _ = mesh.points.T
        depth, radius = self.inside(x, y), 0.5
        rounding = radius - np.sqrt(radius**2 - (radius - depth.clip(0, radius)) ** 2)
        mesh.points[:, 2] = np.where(depth > 0, -rounding, -thickness)
        wanted = np.full(len(x), True) if keep is None else keep(x, y)
        corners = (depth > 0)[mesh.regular_faces]
        on_part = corners.any(axis=1) if walls else corners.all(axis=1)
        mesh = pv.PolyData.from_regular_faces(
            mesh.points, mesh.regular_faces[wanted[mesh.regular_faces].all(axis=1) & (on_part | table)]
        )
        strays = [pv.Plane(center=(half[0] - 8, y, z), i_size=5, j_size=7) for y, z in ((-15, 0), (20, 6))]
        mesh = pv.merge([mesh, *(stray.triangulate() for stray in strays)], merge_points=False)
        on_table = [(side * (half[0] - 9), y, -thickness) for side in (-1, 1) for y in rng.uniform(-1, 1, 4) * half[1]]
        targets = np.vstack([np.pad(np.reshape(markers, (-1, 2)), ((0, 0), (0, 1))), on_table])
        scanner = rigid((120, -50, 160), (300, -120, 40))
        points, targets = (self.bowed(each, bow) + rng.normal(0, 0.02, each.shape) for each in (mesh.points, targets))
        mesh.points = transform(scanner, points) / unit
        mesh.clear_data()
        mesh.save(folder / f"scan.{suffix}")
        np.savetxt(folder / "targets.txt", transform(scanner, targets) / unit, "%.7f")
        return {"scan": folder / f"scan.{suffix}", "targets": folder / "targets.txt"}


@pytest.fixture(scope="session")
def specimen():
    @cache
    def build(name):
        spec = {"geometry": SHAPES[name], "material": {"youngs_modulus": 70_000, "poissons_ratio": 0.33}}
        size = 4 if "sheet" in name else 2.5
        spec = TwinSpec.model_validate(spec | {"analysis": {"element_size": size, "stress_stiffening": False}})
        return Specimen(Twin(spec, Load(force=2000, span=120) if name == "beam" else Load(force=5000)))

    return build


@pytest.fixture(scope="session")
def frame():
    """A rigid motion from angles about z, y and x in degrees, and a shift."""
    return rigid


@pytest.fixture(scope="session")
def misplacement():
    """The farthest that a pose puts a measured point from where it truly is."""

    def farthest(pose, camera, measurement):
        points = measurement.positions[measurement.valid]
        return np.linalg.norm(transform(pose.matrix, points) - transform(np.linalg.inv(camera), points), axis=1).max()

    return farthest
