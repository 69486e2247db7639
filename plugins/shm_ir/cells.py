"""A map's points, gathered into the cells of the twin's face."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from shm_core.errors import ShmError
from shm_core.records import Array, Measurement
from shm_core.records.arrays import tangent_axes
from shm_core.twin import Surface, Twin
from shm_ir.heat.face import Face, cell_means
from shm_ir.heat.properties import diffusion_length

MIN_CELLS = 100
LEAST_COVER = 0.5  # of a cell, by pixels
# Shares of the signal at a grip and at a laminate's edge; the second fades over this share of the skin.
GRIP_ERROR, SLIDING_ERROR, SLIDING_REACH = 0.5, 1.0, 0.7
CLAMP_ERROR, CLAMP_FADING, CLAMP_ROWS = 0.05, 0.7, 8  # at most, of the signal in the first row; from row to row
MOST_EDGE_ERROR = 0.07  # cells with more are left out


@dataclass(frozen=True)
class Cells:
    """One reading for each of m cells: the mean of the pixels in it."""

    face: Face
    mean: sparse.csr_array  # (m, valid points)
    centres: Array
    normals: Array
    back: Array  # (m,) bool
    spacing: float
    grid: Array  # (m, 3): whole-numbered places
    rings: Array  # (m,): counted from a laminate's cut edge, where the plies slide; inf on other twins
    unevenness: Array  # (m,): each one's noise beside the typical one's
    edge_errors: Array  # (m,): the twin's own beside its edges, as a share of the signal

    @classmethod
    def of(cls, measurement: Measurement, twin: Twin) -> "Cells":
        surface, points = twin.surface, measurement.positions[measurement.valid]
        where = surface.locate(points)
        faces, cell, counts = np.unique(where.triangles // 2, return_inverse=True, return_counts=True)
        density = counts / surface.areas.reshape(-1, 2).sum(axis=1)[faces]
        places, rings = twin.face_cells(faces) or (None, np.full(len(faces), np.inf))
        mean = sparse.csr_array((1 / counts[cell], (cell, np.arange(len(points)))))
        errors = _edge_errors(twin, mean @ points, rings, measurement.quality.get("load_frequency"))
        covered = (density > LEAST_COVER * np.median(density)) | (np.median(counts) < 4)
        kept = np.flatnonzero(covered & (rings > 1) & (errors < MOST_EDGE_ERROR))
        if len(kept) < MIN_CELLS:
            raise ShmError(f"the infrared points cover only {len(kept)} cells of the twin's face; too few to judge")
        mean, faces, rings, errors = mean[kept], faces[kept], rings[kept], errors[kept]
        centres = mean @ points
        spacing = float(np.median(KDTree(centres).query(centres[:: len(centres) // 500 + 1], [3])[0]))
        spacing = max(spacing, float(np.sqrt(np.median(surface.areas.reshape(-1, 2).sum(axis=1)[faces]))))
        back = 2 * faces >= len(twin.front.triangles)
        if places is not None:
            grid = np.column_stack([places[kept], back * 2**20])
        else:
            grid = ((centres - centres.min(axis=0)) / spacing + 0.5).astype(int)
        seen = _footprints(surface, centres, faces, measurement.footprint) @ cell_means(surface)
        face = Face(twin, seen, mean @ surface.interpolation(where))
        unevenness = _unevenness(measurement, mean, counts[kept])
        return cls(face, mean, centres, surface.normals[2 * faces], back, spacing, grid, rings, unevenness, errors)

    @property
    def sides(self) -> list[Array]:
        """Which lie on each face that was seen."""
        return [own for own in (~self.back, self.back) if own.any()]

    @property
    def clamp_errors(self) -> list[tuple[float, Array]]:
        """For each row of cells beside a laminate's clamps, on each face: the twin's error there, and which they are.

        A skin bends there over less than a cell. So the error alternates from row to row, and is alike along each.
        """
        twin = self.face.twin
        if not (twin.layup and twin.knows_its_load):
            return []
        ends = _from_clamps(twin, self.centres) // twin.surface.element_size
        rows = ((row, side & (end == row)) for end in ends for side in self.sides for row in range(CLAMP_ROWS))
        return [(CLAMP_ERROR * CLAMP_FADING**row, own) for row, own in rows if own.any()]

    @cached_property
    def plan(self) -> Array:
        """(2, m): across and along, from about -1 to 1."""
        normal = self.normals[self.sides[0]].mean(axis=0)
        places = self.centres @ tangent_axes(normal / np.linalg.norm(normal))[:2].T
        return ((places - places.mean(axis=0)) / (2 * places.std(axis=0) + 1e-9)).T

    @cached_property
    def _near(self) -> Array:
        """(m, 5): each cell and its neighbours."""
        places = np.hstack([self.centres, self.spacing * self.normals])  # keeps a thin wall's two faces apart
        return KDTree(places).query(places, 5)[1]

    @cached_property
    def laplacian(self) -> sparse.csr_array:
        near, count = self._near, len(self.centres)
        squares = ((self.centres[near] - self.centres[:, None]) ** 2).sum(axis=(1, 2))
        weights = np.outer(4 / squares, [-4, 1, 1, 1, 1])
        return sparse.csr_array((weights.ravel(), near.ravel(), 5 * np.arange(count + 1)), (count, count))

    def slopes(self, signal: Array) -> tuple[Array, Array]:
        """A signal's slope across and along (2, m), and its largest step to a neighbour."""
        steps, offsets = signal[self._near] - signal[:, None], self.centres[self._near] - self.centres[:, None]
        slopes = np.linalg.pinv(offsets @ tangent_axes(self.normals)[:, :2].mT, rcond=0.05) @ steps[..., None]
        return slopes[..., 0].T, abs(steps).max(axis=1)


def _from_clamps(twin: Twin, centres: Array) -> Array:
    """(2, m): the distance from each end of a panel's free length."""
    along = twin.part.nodes[twin.surface.triangles[twin.surface.free], 1]
    return np.array([centres[:, 1] - along.min(), along.max() - centres[:, 1]]).clip(0)


def _edge_errors(twin: Twin, centres: Array, rings: Array, frequency: float | str | None) -> Array:
    surface = twin.surface
    if twin.layup:  # its plies slide on each other at a cut or a clamp, which one element through them cannot show
        gaps = np.minimum(_from_clamps(twin, centres).min(axis=0), (rings - 0.5) * surface.element_size)
        return SLIDING_ERROR * np.exp(-gaps / (SLIDING_REACH * np.diff(twin.layup.levels)[-1]))
    if not twin.structure.contact.any():
        return np.zeros(len(centres))
    # It knows neither the stress under a grip nor the heat that goes into one.
    gaps = KDTree(twin.part.nodes[twin.structure.contact]).query(centres)[0] + surface.wall / 2
    if frequency is None:
        return MOST_EDGE_ERROR * np.exp(-gaps / surface.wall)
    return GRIP_ERROR * np.exp(-gaps / diffusion_length(twin.material, float(frequency)))


def _footprints(surface: Surface, centres: Array, faces: Array, footprint: float) -> sparse.csr_array:
    """(readings, cells): each reading's own cell, or all that lie under a pixel that is larger than they are."""
    under = faces[:, None]
    if footprint > 1.3 * surface.element_size:
        steps = footprint * np.stack(np.meshgrid(*[(np.arange(4) - 1.5) / 4] * 2), axis=-1).reshape(-1, 2)
        samples = centres[:, None] + steps @ tangent_axes(surface.normals[2 * faces])[:, :2]
        under = surface.locate(samples.reshape(-1, 3)).triangles.reshape(len(faces), -1) // 2
    entries = (np.full(under.size, 1 / under.shape[1]), under.ravel(), under.shape[1] * np.arange(len(faces) + 1))
    return sparse.csr_array(entries, (len(faces), len(surface.triangles) // 2))


def _unevenness(measurement: Measurement, mean: sparse.csr_array, counts: Array) -> Array:
    variance = np.ones(len(counts))
    if measurement.repeats is not None:
        scatter = mean @ (measurement.repeats[:, measurement.valid] ** 2).mean(axis=(0, 2))
        samples = counts * measurement.repeats[:, 0].size
        variance = (samples * scatter / (np.median(scatter) or 1) + 20) / (samples + 20)  # few samples say little
    return np.sqrt(variance / counts / np.median(variance / counts))
