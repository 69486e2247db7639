"""A plate with a hole, in closed form, saved as each maker's software would."""

import numpy as np
from scipy.spatial.transform import Rotation

from shm_dic.reading import read_measurement
from shm_dic.settings import DicSettings

STEP, RADIUS, PIXEL = 0.5, 2.5, 0.1
NOISE = np.array([0.4e-3, 0.6e-3, 1.2e-3])


def plate(half_width=6.0, half_length=12.0):
    x, y = np.meshgrid(
        np.arange(-half_width, half_width + 0.1, STEP), np.arange(half_length, -half_length - 0.1, -STEP)
    )
    points = np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel()])
    return points[np.linalg.norm(points, axis=1) > RADIUS]


def kirsch(points, strain=4e-3, poisson=0.3):
    """Tension along y, with a bow and a twist out of plane, so that no mirror image passes for it."""
    x, y = points[:, 0], points[:, 1]
    r, angle, kappa = np.hypot(x, y) / RADIUS, np.arctan2(x, y), (3 - poisson) / (1 + poisson)
    size = strain * (1 + poisson) * RADIUS / 4
    along = r * (kappa + 1) * np.cos(angle) + 2 / r * (kappa + 1) * np.cos(angle)
    across = r * (kappa - 3) * np.sin(angle) + 2 / r * (1 - kappa) * np.sin(angle)
    third = 2 / r - 2 / r**3
    along, across = along + third * np.cos(3 * angle), across + third * np.sin(3 * angle)
    return np.column_stack([size * across, size * along, 1e-4 * y**2 + 5e-5 * x * y + 4e-6 * y**3])


def moved(points, displacements, turn, shift):
    return Rotation.from_rotvec(turn).apply(points + displacements) + shift - points


def without_rigid_motion(points, displacements):
    before = points - points.mean(axis=0)
    after = before + displacements - displacements.mean(axis=0)
    return Rotation.align_vectors(before, after)[0].apply(after) - before


def save(path, header, columns, separator=","):
    np.savetxt(path, np.column_stack(columns), "%.10g", separator, header=header, comments="", encoding="latin-1")
    return path


def save_vic(path, points, displacements, failed=False, sigma=0.006):
    """Failed rows hold a false position, as in real exports."""
    pixels = [500, 500] + points[:, :2] * [1, -1] / PIXEL
    rows = np.column_stack([points, displacements, np.broadcast_to(sigma, len(points)), pixels])
    rows[np.broadcast_to(failed, len(points)), :7] = [44, 41, 483, 0, 0, 0, -1]
    return save(path, ' "X",  "Y",  "Z",  "U",  "V",  "W",  "sigma",  "x",  "y"', [rows])


def save_frames(folder, name, points, frames, failed=None):
    failed = [False] * len(frames) if failed is None else failed
    return [save_vic(folder / f"{name}{k}.csv", points, *frame) for k, frame in enumerate(zip(frames, failed))]


def read(loaded, unloaded=(), **settings):
    return read_measurement(DicSettings(loaded=loaded, **settings, **({"unloaded": unloaded} if unloaded else {})))


def error_of(measurement, field=kirsch):
    """What the valid points read, less the truth."""
    points, count = measurement.positions[measurement.valid], len(measurement.channels)
    truth = field(points) * [1, 1, count == 3]
    return measurement.values[measurement.valid] - without_rigid_motion(points, truth)[:, :count]
