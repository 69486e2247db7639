"""Tell apart the poses that a shape leaves open, and notice a pose that cannot be right."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from shm_core.alignment.clouds import measured_points, measured_vectors, planar, thinned
from shm_core.records import Array, Measurement
from shm_core.records.arrays import transform
from shm_core.twin import Surface, Twin

CLOSE_MISFIT = 0.1  # damage can imitate a shift of the field, but not as closely as this
LEAST_ERROR = 0.3  # mm, along an axis that no edge fixes


class ResponseCheck:
    """Sets the measured displacement beside the twin's, in the plane of the face and whatever its size.

    The poses that it judges start from the frame that `levelled` takes the measurement to.
    """

    def __init__(self, measurement: Measurement, levelled: Array, twin: Twin) -> None:
        self._twin, self._levelled = twin, levelled
        measurement = measurement.moved(levelled)
        self.positions = measured_points(measurement)
        self.vectors = measured_vectors(measurement)
        self._rows = thinned(np.arange(len(self.positions)), 400)

    @property
    def unevenness(self) -> float:
        """The standard deviation of the points about their plane, and at least 0.01 mm."""
        return max(1.5 * float(np.median(abs(self.positions[:, 2]))), 0.01)

    @cached_property
    def _triangles(self) -> KDTree:
        return KDTree(self._twin.front.centres[:, :2])

    def predicted(self, points: Array) -> Array:
        """The twin's displacement at points in its frame, carried on linearly from the nearest triangle."""
        surface = self._twin.front
        near = self._triangles.query(points[:, :2])[1]
        weights = 1 / 3 + np.einsum("nij,nj->ni", surface.gradients[near], points - surface.centres[near])
        return np.einsum("ni,nij->nj", weights, self._twin.respond().displacement[surface.triangles[near]])

    def misfit(self, matrix: Array) -> float:
        """The share of the deformation that the twin's does not explain with this pose: from 0 to 1."""
        if not self.vectors.any():
            return 1.0
        points = transform(matrix, self.positions[self._rows])
        fields = np.array([self.vectors[self._rows] @ matrix[:3, :3].T, self.predicted(points)]) @ [1, 1j, 0]
        fields -= fields.mean(axis=1, keepdims=True)
        turning = (points - points.mean(axis=0)) @ [1j, -1, 0]
        fields -= np.outer((fields @ turning.conj()).real / (np.vdot(turning, turning).real + 1e-30), turning)
        cosine = np.vdot(*fields).real / (np.linalg.norm(fields, axis=1).prod() + 1e-30)
        return float(np.sqrt(1 - np.clip(cosine, 0, 1) ** 2))

    def _slide(self, matrix: Array, axis: int, play: Array) -> tuple[float, float] | None:
        """The shift along an axis, within `play`, that the field's shape calls for, and its standard deviation.

        None unless the twin explains the field closely, and at that place alone.
        """
        shifts = np.linspace(play[0], play[1], 25)

        def squared_misfits(shifts: Array) -> Array:
            return np.array([self.misfit(planar(0, shift * np.eye(2)[axis]) @ matrix) for shift in shifts]) ** 2

        coarse = squared_misfits(shifts)
        if coarse.min() > 9 * CLOSE_MISFIT**2 or np.ptp(shifts) == 0:
            return None
        near = np.linspace(-1, 1, 7) * (shifts[1] - shifts[0])
        best = shifts[coarse.argmin()]
        curvature, slope, least = np.polyfit(near, fine := squared_misfits(best + near), 2)
        if fine.min() > CLOSE_MISFIT**2 or abs(slope) >= 2 * curvature * near[-1]:
            return None
        # The misfit is no white noise, so allow for a further third of it that has a shift's shape.
        error = np.sqrt(max(least - slope**2 / (4 * curvature), 1e-3**2) / curvature) / 3
        best -= slope / (2 * curvature)
        alike = shifts[coarse < 1.5 * fine.min()]
        length = np.ptp(transform(matrix, self.positions[self._rows])[:, axis])
        if max(2 * error, abs(alike - best).max(initial=0)) > 0.05 * length:
            return None
        return float(best), float(error)

    def settle(self, matrix: Array, axis: int, play: Array) -> tuple[Array, float, bool]:
        """Place the area along an axis that no edge fixes: by the field if that can tell, or else centred.

        Returns the pose, its standard deviation along the axis, and whether the field decided.
        """
        if found := self._slide(matrix, axis, play):
            shift, error = found[0], max(found[1], LEAST_ERROR)
        else:
            shift = self.centring(matrix)[axis]
            centred = transform(planar(0, shift * np.eye(2)[axis]) @ matrix, self.positions[self._rows])
            # A ragged rim can favour one end by chance, so the middle stays possible while it lies on the face.
            if not self._twin.front.locate(centred).outside.any():
                play = np.array([min(play[0], shift), max(play[1], shift)])
            error = max(np.ptp(play) / np.sqrt(12), LEAST_ERROR)
            shift = shift if play[0] <= shift <= play[1] else play.mean()
        return planar(0, shift * np.eye(2)[axis]) @ matrix, float(error), found is not None

    def centring(self, matrix: Array) -> Array:
        """The further shift (2,) that centres the measured area on the face."""
        face = self._twin.front.points[self._twin.front.border[:, 0], :2]
        area = np.quantile(transform(matrix, self.positions)[:, :2], [0.002, 0.998], axis=0)
        return (face.min(axis=0) + face.max(axis=0) - area.sum(axis=0)) / 2

    def likeliest(self, matrices: Sequence[Array], scores: Sequence[float], tolerance: float) -> list[int]:
        """The poses that neither the field nor a score rules out; first the one that turns the sensor's axes least."""
        misfits = np.array([self.misfit(matrix) for matrix in matrices])
        loaded = np.flatnonzero(misfits <= 2 * misfits.min() + 0.01).tolist()
        best = max(scores[k] for k in loaded)
        left = [k for k in loaded if scores[k] >= best - tolerance]
        return sorted(left, key=lambda k: -np.trace(matrices[k] @ self._levelled))


def off_face_doubts(points: Array, surface: Surface, slack: float, share: float) -> tuple[str, ...]:
    """Why points in the twin's frame cannot be on its face, if all but a `share` are within `slack` of their place."""
    where = surface.locate(thinned(points, 3000))
    # A part is seldom straighter than a few thousandths of its length.
    height = slack + 0.005 * float(np.ptp(surface.centres, axis=0).max())
    for gaps, limit, place in (
        (abs(where.height), height, "above or below the twin's face"),
        (where.outside, slack, "beyond the twin's edges, or inside its holes"),
    ):
        if (found := np.mean(gaps > limit)) > share:
            return (f"{found:.1%} of the measured points lie more than {limit:.1f} mm {place}",)
    return ()
