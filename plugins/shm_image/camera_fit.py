"""Fit a camera to marked points and to edges, and say how well they fix it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from shm_core.alignment.camera import Camera
from shm_core.records import Array
from shm_core.records.arrays import tangent_axes
from shm_image.face import Face, facing
from shm_image.picture import Picture

# What is assumed of a camera until the data say more, as standard deviations. Lengths are in image diagonals.
USUAL_FOCAL_LENGTH, LOG_FOCAL_LENGTH, LOG_STATED_LENGTH = 2.0, 0.8, 0.03
OFF_CENTRE, DISTORTION, TILT = 0.05, 0.015, 0.4
EDGE_ERROR, EDGE_PIECES = 0.25, 25  # of a cell; and over how many pieces of the border such errors average out
GRIP_ERROR = 1.0  # mm, in where a grip ends
UNKNOWNS = 10


@dataclass(frozen=True)
class Matches:
    """Points of the face, each at a pixel as far as one direction in the image goes. A mark makes two."""

    points: Array
    pixels: Array
    directions: Array
    errors: Array

    @classmethod
    def of_marks(cls, points: Array, pixels: Array, error: float) -> "Matches":
        count = len(points)
        return cls(points.repeat(2, 0), pixels.repeat(2, 0), np.tile(np.eye(2), (count, 1)), np.full(2 * count, error))

    def misses(self, camera: Camera) -> Array:
        return ((camera.project(self.points) - self.pixels) * self.directions).sum(axis=1)


@dataclass(frozen=True)
class Fit:
    camera: Camera
    cost: float  # chi-squared, with what is assumed of a camera
    residual: float  # root-mean-square miss, in pixels
    varied: tuple[Camera, ...]  # each a hundredth of a standard deviation off, in independent ways
    edges: Matches | None = None

    def wander(self, points: Array) -> Array:
        """(k, n, 2): independent standard deviations of the pixels that show these points."""
        return 100 * (np.array([camera.project(points) for camera in self.varied]) - self.camera.project(points))

    def on_face(self, points: Array, normals: Array, moves: Array) -> Array:
        """Moves (…, n, 2) in the image, as mm across and along the face."""
        steps = self.camera.project(points[:, None] + 0.01 * tangent_axes(normals)[:, :2])
        slopes = (steps - self.camera.project(points)[:, None]) / 0.01
        return np.einsum("...ni,nij->...nj", moves, np.linalg.pinv(slopes))


@dataclass(frozen=True)
class Problem:
    picture: Picture
    face: Face
    focal_length: float | None

    def from_marks(self, points: Array, pixels: Array, error: float) -> list[Fit]:
        """A plane looks much the same tilted either way, so both are tried. None fits a mirror image."""
        axes, middle = self.face.axes_at(points), points.mean(axis=0)
        affine = np.linalg.lstsq((points - middle) @ axes[:2].T, (pixels - pixels.mean(axis=0)) * [1, -1])[0].T
        if np.linalg.det(affine) <= 0:
            return []
        left, (scale, least), right = np.linalg.svd(affine)
        tilt, fits = float(np.clip(np.arccos(least / scale), 0.15, 1.2)), []
        for lean in (np.sin(tilt), -np.sin(tilt)):
            rows = np.column_stack([left * [1, np.cos(tilt)] @ right, lean * left[:, 1]]) @ axes
            target = middle + (self.picture.centre - pixels.mean(axis=0)) * [1, -1] @ rows / scale
            distance = (self.focal_length or USUAL_FOCAL_LENGTH * self.picture.diagonal) / scale
            start = Camera(np.vstack([rows, np.cross(*rows)]), target, scale, distance, self.picture.centre)
            fits.append(self._fit(start, [Matches.of_marks(points, pixels, error)]))
        fits.sort(key=lambda fit: fit.cost)
        return fits[:1] if abs(fits[0].camera.axes - fits[1].camera.axes).max() < 0.03 else fits

    def with_edges(self, fit: Fit, marks: Matches) -> Fit:
        """Look for each edge as far off as the camera so far allows, and fit again."""
        border, pitch = self.face.border, self.picture.pitch
        for _ in range(3 if len(border.points) else 0):
            pixels, outward, walls = border.seen(fit.camera, self.face.skin)
            spread = np.linalg.norm((fit.wander(border.points) * outward).sum(axis=2), axis=0)
            grips = GRIP_ERROR * fit.camera.scale * border.gripped
            reaches = (1.5 * pitch + 3 * spread + walls + 2 * grips).clip(max=20 * pitch)
            offsets = self.picture.find_edges(pixels, outward, reaches)
            found = np.isfinite(offsets) & facing(fit.camera, border.points, border.normals)
            if not found.any():
                return fit
            # A side wall in view may have a signal or not, and a grip may be misplaced: neither averages out.
            variances = (EDGE_ERROR * pitch) ** 2 * max(found.sum() / EDGE_PIECES, 1)
            variances += walls**2 * (walls[found] > 0).sum() / 3 + grips**2 * border.gripped[found].sum() / 3
            seen = pixels + offsets[:, None] * outward
            edges = Matches(border.points[found], seen[found], outward[found], np.sqrt(variances[found]))
            fit = replace(self._fit(fit.camera, [marks, edges]), edges=edges)
        return fit

    def _fit(self, start: Camera, matches: list[Matches]) -> Fit:
        camera_of = self._steps_from(start)
        normal = self.face.axes_at(matches[0].points)[2]

        def residuals(step: Array) -> Array:
            camera = camera_of(step)
            return np.concatenate([self._oddness(camera, normal), *(m.misses(camera) / m.errors for m in matches)])

        found = least_squares(residuals, np.zeros(UNKNOWNS), method="lm", x_scale=1.0, ftol=1e-4, max_nfev=600)
        _, strengths, ways = np.linalg.svd(found.jac, full_matrices=False)
        varied = tuple(camera_of(found.x + 0.01 * way / max(strength, 0.1)) for strength, way in zip(strengths, ways))
        misses = np.concatenate([m.misses(camera_of(found.x)) for m in matches])
        return Fit(camera_of(found.x), 2 * found.cost, float(np.sqrt(np.mean(misses**2))), varied)

    def _steps_from(self, start: Camera) -> Callable[[Array], Camera]:
        diagonal = self.picture.diagonal

        def camera_of(step: Array) -> Camera:
            x, y, z = step[:3] / 2  # Cayley's form of a rotation is quick, and this runs thousands of times
            half = np.array([[1, -z, y], [z, 1, -x], [-y, x, 1]])
            axes = np.linalg.solve(half.T, half @ start.axes)
            zoom, farther = np.exp(step[5:7].clip(-8, 8))
            # Moving the centre alone would move the whole image, which the target already does.
            target = start.target + (step[3:5] + step[7:9] * [1, -1]) @ axes[:2] * diagonal / start.scale
            centre = start.centre + diagonal * step[7:9]
            barrel = start.barrel + step[9] / (diagonal / 2) ** 2
            return Camera(axes, target, start.scale * zoom, start.distance * farther, centre, barrel)

        return camera_of

    def _oddness(self, camera: Camera, normal: Array) -> Array:
        diagonal = self.picture.diagonal
        lens = np.log(camera.scale * camera.distance / (self.focal_length or USUAL_FOCAL_LENGTH * diagonal))
        return np.array(
            [
                lens / (LOG_STATED_LENGTH if self.focal_length else LOG_FOCAL_LENGTH),
                camera.barrel * (diagonal / 2) ** 2 / DISTORTION,
                *(camera.centre - self.picture.centre) / (OFF_CENTRE * diagonal),
                *(camera.axes[2] - normal) / TILT,
            ]
        )
