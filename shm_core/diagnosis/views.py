"""One registered measurement, made ready to be set against the twin."""

from dataclasses import dataclass, replace

import numpy as np

from shm_core.errors import ShmError
from shm_core.interfaces import Sensor
from shm_core.records import Array, Measurement, Observation, Pose
from shm_core.twin import Skin, Twin

EDGE_TOLERANCE = 0.15  # of the wall: how far beyond the face's edge a point may seem to lie
MAX_SHIFT_PRIOR = 1.5  # mm: a first-order shift means nothing beyond this
SHAPE_TRUST = 0.15  # of a measured bow, and of the prior: what gripping and calibration leave unknown


@dataclass(frozen=True)
class View:
    sensor: str
    observation: Observation
    share: float  # of the twin's load
    pose: Pose
    forms: dict[str, tuple[float, float]]  # the mean and deviation of each shape variation, as measured

    def read(self, displacements: Array) -> Array:
        """(k, nodes, 3) to readings (k, m, c)."""
        readings = self.observation.operator @ displacements.reshape(len(displacements), -1).T
        return readings.T.reshape(-1, *self.observation.values.shape)

    def misplacements(self, twin: Twin) -> list[tuple[str, str, float, Array]]:
        """Name, unit, prior and readings (m, c) for each way in which the registration may be off."""
        intact = twin.respond()
        face, centre = twin.front, self.observation.positions.mean(axis=0)
        if isinstance(face, Skin):  # it may look any way, and be curved
            turns, shifts, normals = (
                {f"turn about {name}": axis for name, axis in zip("xyz", np.eye(3))},
                "xyz",
                face.node_normals,
            )
        else:
            normal = face.normals.mean(axis=0)
            turns, shifts, normals = {"turn": normal / np.linalg.norm(normal)}, "xy", np.zeros(face.points.shape)

        def slid(motion: Array) -> Array:
            along_face = motion - normals * (normals * motion).sum(axis=1, keepdims=True)
            return (intact.nodal_gradient @ along_face[..., None])[..., 0]

        found = [
            (
                name,
                "rad",
                self.pose.turn_error,
                slid(np.cross(axis, face.points - centre)) - np.cross(axis, intact.displacement),
            )
            for name, axis in turns.items()
        ]
        for name, axis, error in zip(shifts, np.eye(3), self.pose.shift_error):
            found.append((f"shift along {name}", "mm", min(error, MAX_SHIFT_PRIOR), slid(axis)))
        return [
            (f"{self.sensor} registration {name}", unit, prior, self.share * self.read(field[None])[0])
            for name, unit, prior, field in found
            if prior > 0
        ]


def trusted_triangles(twin: Twin) -> Array:
    """Which triangles of the face lie outside the contact zones and, as far as is known, stay elastic."""
    strength, surface = twin.material.yield_strength, twin.surface
    if strength is None:
        return surface.free
    yielded = np.zeros(len(twin.part.nodes), bool)
    yielded[twin.part.elements[twin.respond().von_mises > strength]] = True
    return surface.free & ~yielded[surface.triangles].any(axis=1)


def make_view(name: str, sensor: Sensor, measurement: Measurement, pose: Pose, twin: Twin, share: float = 1.0) -> View:
    """Keep the points of a measurement, in the twin's frame, that lie where the twin can be trusted."""
    surface, valid = twin.surface, measurement.valid.copy()
    where = surface.locate(measurement.positions[valid])
    on_face = (where.outside < EDGE_TOLERANCE * surface.wall) & surface.free[where.triangles]
    if not on_face.any():
        raise ShmError(f"no point of the {name} measurement lies on the twin's face; check its units and registration")
    elastic = on_face & trusted_triangles(twin)[where.triangles]
    # With most of the part yielded the verdict is inconclusive anyway, and the comparison shows why.
    valid[valid] = kept = elastic if elastic.sum() > on_face.sum() / 2 else on_face
    observation = sensor.observe(replace(measurement, valid=valid), twin)
    shapes = [variation for variation in twin.variations if variation.kind == "shape"]
    forms = {}
    if shapes and measurement.position_error is not None:
        interpolation, normals = surface.interpolation(where)[kept], surface.normals[where.triangles[kept]]
        heights = [(interpolation @ shape.pattern * normals).sum(axis=1) for shape in shapes]
        design = np.column_stack([*heights, np.ones(kept.sum()), measurement.positions[valid][:, :2]])
        inverse = np.linalg.pinv(design)
        # Errors of shape are smooth, so they average out over tens of patches, not thousands of points.
        errors = measurement.position_error * np.linalg.norm(inverse, axis=1) * np.sqrt(kept.sum() / 30)
        for shape, value, error in zip(shapes, inverse @ where.height[kept], errors):
            if error < shape.prior:
                forms[shape.name] = (value, float(np.hypot(error, SHAPE_TRUST * np.hypot(value, shape.prior))))
    return View(name, observation, share, pose, forms)
