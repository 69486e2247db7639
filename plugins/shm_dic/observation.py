"""How the twin predicts a DIC measurement: points averaged over small cells, and blurred by the subset."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from shm_core.errors import ShmError
from shm_core.geometry.cells import cell_means
from shm_core.records import Array, Measurement, Observation, Sampling
from shm_core.twin import Surface, Twin
from shm_dic.averaging import deformation
from shm_dic.noise import NoiseEstimator

MAX_CELLS = 1000  # the noise model's cost grows with their cube
MIN_CELLS = 30
BLUR = 0.25  # the subset's weighting, as a standard deviation over its width
STRIP = 1.9  # of that: how far apart the points of the quadrature lie
DEFOCUS_STRAIN = 2e-4  # what one camera takes for strain when the part moves towards it


def observe(measurement: Measurement, twin: Twin) -> Observation:
    valid = measurement.valid
    surface = twin.surface
    count = len(measurement.channels)
    points = measurement.positions[valid]
    step = float(np.median(KDTree(points).query(points[:: len(points) // 2000 + 1], 2)[0][:, 1]))
    subset = measurement.footprint or 4.5 * step
    size = max(1.9 * step, 0.38 * subset, step * np.sqrt(len(points) / MAX_CELLS))
    mean, counts = cell_means(points, size)
    while len(counts) > 1.2 * MAX_CELLS:
        size *= 1.1
        mean, counts = cell_means(points, size)
    if len(counts) < MIN_CELLS:
        raise ShmError(f"the DIC points on the part cover only {len(counts)} cells of {size:.2g} mm; too few to judge")
    centres = mean @ points
    offsets = points - (mean.T @ (centres * counts[:, None]))
    covariances = (mean @ (offsets[:, :, None] * offsets[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    directions = np.eye(3)[None, :count] if measurement.directions is None else measurement.directions[valid]

    # One camera reads along the two axes of its image, wherever the face looks.
    axes = np.eye(3)[:count] if count == 3 or abs(directions[..., 2]).max() < 0.1 else directions[0]
    samples, summing = _blurring(surface, centres, covariances, np.maximum((BLUR * subset) ** 2 - surface.blur, 0))
    averaged = (summing @ surface.interpolation(surface.locate(samples))).tocsr()
    samples = _blurring(surface, centres, covariances, np.full(len(surface.areas), (BLUR * subset) ** 2))[0]

    def in_cells(values: Array) -> Array:
        return mean @ (values[valid][:, None] @ directions)[:, 0] @ axes.T

    values, shape = in_cells(measurement.values), centres
    if count == 3:
        values, swung = _swung_back(centres, values, averaged @ twin.respond().displacement)
        shape = averaged @ surface.points + swung  # small rigid motions are those of the loaded shape

    repeats = None if measurement.repeats is None else np.array([in_cells(draw) for draw in measurement.repeats])
    frames = [int(measurement.quality.get(f"{state}_frames", 0)) for state in ("loaded", "unloaded")]
    averaging = sum(1 / number for number in frames if number) or 1.0
    spreads = np.trace(covariances, axis1=1, axis2=2) / 2
    modes, priors = _camera_modes(shape, axes)
    return Observation(
        positions=centres,
        channels=measurement.channels,
        values=values,
        operator=sparse.kron(averaged, axes, format="csr"),
        per_strain=np.full(count, surface.wall),
        reach=max(size, 0.55 * subset),
        estimate_noise=NoiseEstimator(centres, spreads, counts, max(subset, 1.5 * size), repeats, averaging),
        modes=modes,
        mode_priors=priors,
        sampling=Sampling(samples, "displacement", sparse.kron(summing, axes, format="csr"), STRIP * BLUR * subset),
    )


def _blurring(surface: Surface, centres: Array, covariances: Array, blurs: Array) -> tuple[Array, sparse.csr_array]:
    """Gauss-Hermite points (s, 3) and their weights (cells, s), for each cell's mean. `blurs` are by triangle."""
    triangles = surface.locate(centres).triangles
    normals = surface.normals[triangles]
    flat = np.eye(3) - normals[:, :, None] * normals[:, None]
    variances, axes = np.linalg.eigh(flat @ covariances @ flat + blurs[triangles, None, None] * flat)
    steps, weights = np.polynomial.hermite_e.hermegauss(3)
    lattice = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    radii = axes[:, :, 1:] * np.sqrt(variances[:, None, 1:].clip(0))
    samples = centres[:, None] + lattice @ radii.transpose(0, 2, 1)
    summing = sparse.kron(
        sparse.eye_array(len(centres)), np.outer(weights, weights).reshape(1, -1) / weights.sum() ** 2
    )
    return samples.reshape(-1, 3), summing.tocsr()


def _swung_back(centres: Array, values: Array, predicted: Array) -> tuple[Array, Array]:
    """The values with the finite rotation that reading took out, and the prediction at the load that they show.

    A cantilever swings too far for small rotations to make up for that.
    """
    arms = centres - centres.mean(axis=0)
    everywhere = np.ones(len(centres), bool)
    seen, expected = (deformation(centres, field, everywhere) for field in (values, predicted))
    swing = Rotation.align_vectors(arms + predicted - predicted.mean(axis=0), arms)[0]
    share = np.clip(np.vdot(seen, expected) / np.vdot(expected, expected), 0, 1)  # of the twin's load
    return (swing**share).apply(arms + seen) - arms, share * predicted


def _camera_modes(centres: Array, axes: Array) -> tuple[Array, Array]:
    """Rigid motion, which is free, and for a single camera the magnification that it confuses with strain."""
    arms, count = (centres - centres.mean(axis=0)) @ axes.T, len(axes)
    shifts = [np.broadcast_to(axis, arms.shape) for axis in np.eye(count)]
    if count == 3:
        return np.array([*shifts, *(np.cross(axis, arms) for axis in np.eye(3))]), np.full(6, np.inf)
    return np.array([*shifts, arms[:, ::-1] * [-1, 1], arms]), np.array([*[np.inf] * 3, DEFOCUS_STRAIN])
