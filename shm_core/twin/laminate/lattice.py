"""A panel's mesh: square cells on the unrolled outer face, bent around the holes and then to the radius."""

import numpy as np
from scipy import ndimage

from shm_core.errors import ShmError
from shm_core.records import Array, Part
from shm_core.records.cylinder import bend, frames
from shm_core.twin.fem import grid
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.spec.panel import Panel

CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
USUAL_SIZE = 12.5  # mm: the published mesh, which is halved or doubled to suit the panel
SMALL_PANEL_CELLS, USUAL_CELLS, MAX_CELLS = 2_500, 10_000, 40_000
CELLS_ACROSS_HOLE = 4


def usual_size(shape: Panel, layup: Layup) -> float:
    area = shape.width * shape.length
    size = USUAL_SIZE * 2 ** np.ceil(np.log2(np.sqrt(area / USUAL_CELLS) / USUAL_SIZE))
    smallest_hole = min((min(hole.size) for hole in shape.holes), default=np.inf)
    # Damage is no smaller on a small panel, and one insert or split may span only so many cells.
    finest = max(np.diff(layup.levels)[-1] / 2, min(np.sqrt(area / SMALL_PANEL_CELLS), USUAL_SIZE / 4))
    while size < finest and 2 * size * CELLS_ACROSS_HOLE <= min(smallest_hole, shape.width / 3):
        size *= 2
    return float(size / 2 if smallest_hole < CELLS_ACROSS_HOLE * size else size)


def _lines(extent: float, size: float) -> Array:
    count = int(max(extent / 2 / size - 0.5, 0))
    return np.array([-extent / 2, *size * np.arange(-count, count + 1), extent / 2])


class Lattice:
    """Cells and columns of nodes are numbered by their place (i, j), across and along the panel."""

    def __init__(self, shape: Panel, layup: Layup, size: float) -> None:
        self.size, self.levels = size, layup.levels
        self.curvature = 1 / shape.radius if shape.radius else 0.0
        if shape.width * shape.length / size**2 > MAX_CELLS:
            raise ShmError(f"the twin would need over {MAX_CELLS:,} cells on its face; raise [analysis] element_size")
        if any(min(hole.size) < 2.5 * size for hole in shape.holes):
            raise ShmError(f"a hole is too small for cells of {size:g} mm; lower [analysis] element_size")
        self.arcs = _lines(shape.width, size)
        self.ys = _lines(shape.length, size)
        for side in (-1, 1):
            self.ys[abs(self.ys - side * shape.free_length / 2).argmin()] = side * shape.free_length / 2
        self.plane = np.stack(np.meshgrid(self.arcs, self.ys, indexing="ij"), axis=-1)
        blocks = grid.hole_blocks(shape.holes, np.ones_like)
        self.solid = grid.cut_holes(self.plane, self.arcs, self.ys, shape.holes, blocks)
        self.cells = np.argwhere(self.solid)
        corners = tuple(np.moveaxis(self.cells[:, None] + CORNERS, -1, 0))
        used = np.zeros(self.plane.shape[:2], bool)
        used[corners] = True
        self.column = np.full(used.shape, -1)  # -1 inside a hole
        order = np.transpose if len(self.ys) > len(self.arcs) else np.asarray  # along the longer side: a narrow band
        order(self.column)[order(used)] = np.arange(used.sum())
        self.places = np.empty((used.sum(), 2))
        self.places[self.column[used]] = self.plane[used]
        self.cell_columns, self.footprints = self.column[corners], self.plane[corners]
        self.centres = self.footprints.mean(axis=1)
        self.sides = abs(self.footprints[:, [1, 2]] - self.footprints[:, [0, 1]]).diagonal(0, 1, 2)
        # Rings of cells, counted from 1 beside a hole or a free side.
        whole = np.pad(self.solid, 1, constant_values=((shape.sides == "periodic",) * 2, (True, True)))
        rings = ndimage.distance_transform_cdt(whole)[1:-1, 1:-1][self.solid]
        self.rings = np.where(rings < 0, len(rings), rings)
        self.frames = frames(self.places[:, 0], self.curvature)

    def elements(self, section: int) -> Array:
        """(cells, 8). Node `level` of column `c` is number `c * len(levels) + level`."""
        return np.hstack([len(self.levels) * self.cell_columns + section + level for level in (0, 1)])

    def part(self, layup: Layup) -> Part:
        sections = [self.elements(section) for section in range(len(self.levels) - 1)]
        return Part(
            nodes=bend(self.places[:, None], self.levels, self.curvature).reshape(-1, 3),
            elements=np.vstack(sections),
            faces=np.vstack([sections[-1][:, 4:], sections[0][:, 3::-1]]),
            back=len(self.cells),
            plies=layup.ply_depths,
        )

    def gridded(self, values: Array) -> Array:
        """Values (cells, …) on the whole lattice, with zeros in the holes."""
        grid = np.zeros((*self.solid.shape, *values.shape[1:]), values.dtype)
        grid[self.solid] = values
        return grid
