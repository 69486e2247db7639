"""Simulated DIC: a camera's grid of points and its noise, in memory or as the files of an inspection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from scipy import ndimage, sparse

from shm_core.errors import ShmError
from shm_core.records import Array, Channel, Defect, Measurement, Sampling
from shm_core.twin import CrackedResponse, Twin
from shm_dic.observation import BLUR

# Measured by Yehia, Segal, Zhang and Harris: standard deviation of u, v and w in µm, over the face and over time.
CONDITIONS = {
    "baseline": ((0.68, 1.0, 1.7), (0.43, 0.70, 1.1)),
    "low-light": ((0.53, 0.72, 1.3), (0.34, 0.43, 0.82)),
    "high-light": ((0.35, 0.48, 0.81), (0.24, 0.37, 0.60)),
    "glare": ((0.31, 0.44, 0.75), (0.21, 0.31, 0.52)),
    "angle": ((0.50, 0.68, 2.4), (0.27, 0.42, 1.4)),
    "out-of-focus": ((0.59, 0.78, 1.4), (0.40, 0.50, 0.95)),
    "sparse-speckle": ((0.91, 1.1, 2.1), (0.55, 0.67, 1.3)),
}
POINTS_PER_SUBSET = 5
MAX_POINTS = 20_000
STEEPEST = np.cos(np.radians(40))  # that a face may slope from the camera


class Camera:
    """Looks along -z at the middle `share` of the part's free length. `roughness` from 0 to 1 spoils its noise."""

    def __init__(
        self, twin: Twin, rng: np.random.Generator, condition: str, share: float, step: float, roughness: float
    ) -> None:
        self.rng, surface = rng, twin.surface
        low, high = surface.centres.min(axis=0), surface.centres.max(axis=0)
        aligned = surface.normals[:, 2].min() > STEEPEST and (abs(low + high) <= (high - low) / 5)[:2].all()
        if not (twin.drawn_flat or aligned):
            raise ShmError("DIC is simulated only on a [geometry.face] around the origin, which looks along +z")
        corners = surface.points[surface.triangles[surface.free]].reshape(-1, 3)[:, :2]
        half = np.ptp(corners, axis=0) / 2
        half[half.argmax()] *= share
        self.step = max(step, float(np.sqrt(4 * half.prod() / MAX_POINTS)))
        self.subset = POINTS_PER_SUBSET * self.step
        x, y = (np.arange(-side - 2 * self.step, side + 2 * self.step, self.step) for side in half)
        self.points = np.stack(np.broadcast_arrays(x, y[:, None], 0.0), axis=-1) + [*rng.uniform(0, self.step, 2), 0]
        self.where = surface.locate(self.points.reshape(-1, 3))
        for _ in range(0 if twin.drawn_flat else 3):  # each ray goes on along z until it meets the face
            drop = self.where.height / surface.normals[self.where.triangles, 2]
            self.points[..., 2] -= drop.reshape(self.points.shape[:2])
            self.where = surface.locate(self.points.reshape(-1, 3))
        on_face = (self.where.outside == 0).reshape(self.points.shape[:2])
        self.valid = ndimage.binary_erosion(on_face, np.ones((3, 3))) & (abs(self.points[..., :2]) < half).all(axis=-1)
        for _ in range(rng.integers(0, 4)):
            patch = rng.uniform(-half, half)
            self.valid &= np.linalg.norm(self.points[..., :2] - patch, axis=-1) > rng.uniform(1, 3) * self.step
        over_face, over_time = np.array(CONDITIONS[condition]) / 1000
        self.temporal, self.of_reference = over_time, np.sqrt(over_face**2 - over_time**2)
        self.bias = (0.25 + 0.4 * roughness) * over_time
        long_share = 0.15 + 0.45 * roughness
        white_share = 0.15 * roughness * rng.random()
        self._shares = np.sqrt([white_share, 1 - white_share - long_share, long_share])
        self._widths = (0.0, BLUR * POINTS_PER_SUBSET, rng.uniform(5, 11))
        ramp = self.points[..., :2] / half @ rng.normal(0, 0.2, 2)
        self._gain = np.exp(roughness * ramp)[..., None]
        mixing = np.eye(3) + roughness * rng.normal(0, 0.3, (3, 3))
        self._mixing = mixing / np.linalg.norm(mixing, axis=0)

    def noise(self, deviation: Array) -> Array:
        """One field (points, 3)."""
        field = np.zeros(self.points.shape)
        for share, width in zip(self._shares, self._widths):
            white = self.rng.normal(size=self.points.shape)
            smooth = ndimage.gaussian_filter(white, (width, width, 0), mode="wrap")
            field += share * smooth * max(1, 2 * np.sqrt(np.pi) * width)
        return (self._gain * field @ self._mixing * deviation).reshape(-1, 3)

    def see(self, twin: Twin, displacement: Array) -> Array:
        """The twin's displacements (nodes, 3) at the points, blurred by the subset."""
        sharp = twin.surface.interpolation(self.where) @ displacement
        return self._blurred(sharp, (BLUR * self.subset) ** 2 - twin.surface.element_size**2 / 6)

    def see_opening(self, twin: Twin, response: CrackedResponse, state: Array) -> Array:
        """What cracks add to that, if the part would be in this `state` without them. It is finer than the nodes."""
        points = self.points.reshape(-1, 3)
        sampling = Sampling(points, "displacement", sparse.eye_array(points.size, format="csr"), self.step)
        modes = response.readings(_Points(sampling, twin.surface.interpolation(self.where)))
        return self._blurred(np.tensordot(response.amplitudes(state), modes, 1), (BLUR * self.subset) ** 2)

    def _blurred(self, sharp: Array, variance: float) -> Array:
        width = np.sqrt(max(variance, 0)) / self.step
        blurred = ndimage.gaussian_filter(sharp.reshape(self.points.shape), (width, width, 0), mode="nearest")
        return blurred.reshape(-1, 3)


@dataclass(frozen=True)
class _Points:
    sampling: Sampling
    interpolation: sparse.csr_array

    def read(self, displacements: Array) -> Array:
        return np.array([self.interpolation @ own for own in displacements])


def typical_measurement(twin: Twin, rng: np.random.Generator) -> Measurement:
    """A random camera's layout and noise, as reading its frames would give them."""
    condition = str(rng.choice(list(CONDITIONS)))
    camera = Camera(twin, rng, condition, rng.uniform(0.62, 1.0), rng.uniform(0.42, 0.65), rng.random() ** 2)
    loaded, unloaded = (1, 0) if rng.random() < 0.3 else map(int, rng.integers(5, 30, 2))
    scatter = camera.temporal * np.sqrt(1 / loaded + (1 / unloaded if unloaded else 0))
    values = camera.noise(scatter) + camera.noise(camera.bias) + (0 if unloaded else camera.noise(camera.of_reference))
    return Measurement(
        positions=camera.points.reshape(-1, 3),
        channels=tuple(Channel(name, "mm", axis) for axis, name in enumerate("uvw")),
        values=values,
        valid=camera.valid.ravel(),
        directions=np.broadcast_to(np.eye(3), (len(values), 3, 3)),
        repeats=np.array([camera.noise(scatter) for _ in range(8)]) if unloaded else None,
        footprint=camera.subset,
        position_error=3e-3,
        quality={"loaded_frames": loaded, "unloaded_frames": unloaded, "condition": condition},
    )


def write_inspection(
    folder: Path,
    twin: Twin,
    defects: Sequence[Defect],
    rng: np.random.Generator,
    *,
    asset: str = "simulated-coupon",
    condition: str = "baseline",
    frames: tuple[int, int] = (8, 8),
    roughness: float = 0.0,
    share: float = 0.8,
    step: float = 0.55,
    departure: float = 0.3,
    actual: Twin | None = None,
    camera: Camera | None = None,
) -> Path:
    """Write (unloaded, loaded) VIC-3D `frames` of the twin with `defects`, and return the inspection file.

    The test departs from the twin at random, by `departure` times what is allowed. If the part is not what the
    twin file says, `actual` is the part. Stages of one test share a `camera`.
    """
    part = actual or twin
    camera = camera or Camera(part, rng, condition, share, step, roughness)
    response = part.respond(defects)
    displacement, form = response.uncracked.displacement, np.zeros(part.part.nodes.shape)
    for variation, change in zip(part.variations, response.uncracked.changes(part.variations)) if departure else ():
        amount = departure * rng.normal() * variation.prior
        displacement = displacement + amount * change
        form += amount * variation.pattern if variation.kind == "shape" else 0
    moved = camera.see(part, displacement)
    if isinstance(response, CrackedResponse):
        moved += camera.see_opening(part, response, displacement)
    write_frames(folder, camera, moved, frames, camera.see(part, form))
    sensor = {"loaded": "loaded/*.csv", "subset": round(camera.subset, 3)}
    sensor |= {"unloaded": "unloaded/*.csv"} if frames[0] else {}
    inspection = {"asset": asset, "twin": "twin.toml", "load": twin.load.model_dump(exclude_none=True)}
    inspection["sensor"] = {"dic": sensor}
    if twin.spec.geometry.has_outline:
        inspection["registration"] = {"identity": {}}
    (folder / "twin.toml").write_text(_toml(twin.spec.model_dump(mode="json", exclude_defaults=True)), "utf-8")
    (folder / "inspection.toml").write_text(_toml(inspection), "utf-8")
    return folder / "inspection.toml"


def write_frames(folder: Path, camera: Camera, moved: Array, frames: tuple[int, int], form: Array | float = 0) -> None:
    """As VIC-3D exports them. `moved` (points, 3) is what the camera sees of the load, and `form` of a bow."""
    of_reference = camera.noise(camera.of_reference)
    bias = camera.noise(camera.bias)
    points = camera.points.reshape(-1, 3) + form + of_reference * [0, 0, 2]
    valid = camera.valid.ravel()
    pixels = 6 * np.indices(camera.valid.shape).reshape(2, -1).T[:, ::-1] * [1, -1] + [100, 4000]
    for number, loaded in enumerate([False] * frames[0] + [True] * frames[1]):
        drift = camera.rng.normal(0, 3e-3, 3) + np.cross(camera.rng.normal(0, 2e-5, 3), points)
        values = loaded * (moved + bias) + of_reference + camera.noise(camera.temporal) + drift
        table = np.column_stack([np.hstack([points, values]) * valid[:, None], np.where(valid, 0.005, -1), pixels])
        path = folder / ("loaded" if loaded else "unloaded") / f"frame-{number}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        header = ",".join(f'"{name}"' for name in ["X", "Y", "Z", "U", "V", "W", "sigma", "x", "y"])
        np.savetxt(path, table, ["%.6g"] * 3 + ["%.5f"] * 3 + ["%g"] * 3, ",", header=header, comments="")


def _toml(values: Mapping[str, Any]) -> str:
    return "# Simulated data.\n" + tomli_w.dumps(values)
