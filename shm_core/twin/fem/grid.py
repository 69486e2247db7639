"""Hexahedral meshes of prismatic parts: a graded grid, bent around the holes and extruded."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from shm_core.errors import ShmError
from shm_core.records import Array, Part
from shm_core.twin.load import Load
from shm_core.twin.spec.shapes import Cutout

MAX_ELEMENTS = 150_000
ELEMENTS_ACROSS_HOLE = (7, 5)  # a rectangular one: if that is no finer than half the usual size, and at least
ELEMENTS_ACROSS_CIRCLE = 8  # its peak stress is then 2 to 3% low
BESIDE_CIRCLE = 0.15  # of its block: the first element's size
GROWTH = 0.35  # of the element size, per unit of distance from a hole
SQUARE_IN_CIRCLE = 0.85  # the block of cells that becomes a round hole, as a share of its diameter


def grid_lines(breaks: Sequence[float], size_at: Callable[[Array], Array]) -> Array:
    """Lines through every break, spaced as `size_at` asks. Of breaks that nearly coincide, the first is kept."""
    kept: list[float] = []
    for line in breaks:
        if all(abs(line - other) > 0.25 * size_at(np.array([line]))[0] for other in kept):
            kept.append(line)
    kept.sort()
    lines = [np.array(kept[:1])]
    for start, end in zip(kept, kept[1:]):
        fine = np.linspace(start, end, 401)
        count = np.concatenate([[0], np.cumsum(np.diff(fine) / size_at((fine[1:] + fine[:-1]) / 2))])
        check_size(count[-1])
        lines.append(np.interp(np.linspace(0, count[-1], max(1, round(count[-1])) + 1)[1:], count, fine))
    return np.concatenate(lines)


def check_size(elements: float) -> None:
    if elements > MAX_ELEMENTS:
        raise ShmError(f"the twin would need over {MAX_ELEMENTS:,} elements; raise [analysis] element_size")


def hole_blocks(holes: Sequence[Cutout], stretch: Callable[[Array], Array]) -> Array:
    """The (low, high) corners (holes, 2, 2) of each hole's block on the grid, before x is stretched."""
    blocks = np.empty((len(holes), 2, 2))
    for block, hole in zip(blocks, holes):
        half = np.array(hole.size) / 2 * (SQUARE_IN_CIRCLE if hole.shape == "circle" else 1)
        block[:] = (hole.center + np.array([-half, half])) / [stretch(np.array([hole.center[1]]))[0], 1]
    return blocks


def refined_lines(
    breaks: Sequence[float], size_at: Callable[[Array], Array], holes: Sequence[Cutout], blocks: Array, axis: int
) -> Array:
    """Grid lines along one axis that follow the holes' blocks, and are closer together near their edges."""

    def size(at: Array) -> Array:
        wanted = size_at(at)
        for (low, high), hole in zip(blocks, holes):
            side, beyond = high - low, np.maximum(low[axis] - at, at - high[axis])
            if hole.shape == "circle":  # equal angles around the rim: x = tan θ
                across = 1 + 2 * np.minimum(beyond, 0) / side[axis]
                inside = side[axis] * np.pi / 4 / ELEMENTS_ACROSS_CIRCLE * (1 + across**2)
                own = np.where(beyond < 0, inside, BESIDE_CIRCLE * side[axis] + GROWTH * beyond)
            else:
                own = np.clip(wanted.min() / 2, *side.min() / ELEMENTS_ACROSS_HOLE) + GROWTH * abs(beyond)
            wanted = np.minimum(wanted, own)
        return wanted

    middles = [block[:, axis].mean() for block, hole in zip(blocks, holes) if hole.shape == "circle"]
    inner = [line for line in (*blocks[:, :, axis].ravel(), *middles) if min(breaks) < line < max(breaks)]
    return grid_lines([*breaks, *inner], size)


def extrude(
    lines: tuple[Array, Array, Array],
    stretch: Callable[[Array], Array],
    holes: Sequence[Cutout],
    hollow: Callable[[Array, Array], Array] | None = None,
) -> Part:
    """Mesh the grid of x, y and rising z `lines`, with x multiplied by `stretch(y)` and `hollow(y, z)` left out."""
    x, y, z = lines
    check_size(len(x) * len(y) * len(z))
    plane = np.stack(np.broadcast_arrays(x[:, None] * stretch(y), y), axis=-1)
    solid = cut_holes(plane, x, y, holes, hole_blocks(holes, stretch))[..., None].repeat(len(z) - 1, axis=2)
    if hollow:
        solid &= ~hollow((y[1:] + y[:-1])[:, None] / 2, (z[1:] + z[:-1]) / 2)
    nodes = np.concatenate(
        [plane[:, :, None].repeat(len(z), axis=2), np.broadcast_to(z[:, None], (*plane.shape[:2], len(z), 1))], axis=-1
    )
    number: Array = np.arange(nodes.size // 3).reshape(nodes.shape[:3])
    if len(y) > len(x):
        nodes = nodes.swapaxes(0, 1)
        number = number.reshape(len(y), len(x), -1).swapaxes(0, 1)
    i, j, k = np.nonzero(solid)
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    elements = np.stack([number[i + a, j + b, k + c] for c in (0, 1) for a, b in corners], axis=1)
    used, elements = np.unique(elements, return_inverse=True)
    return Part(nodes.reshape(-1, 3)[used], elements, elements[k == len(z) - 2, 4:])


def cut_holes(plane: Array, x: Array, y: Array, holes: Sequence[Cutout], blocks: Array) -> Array:
    """Move the grid's points onto the holes' outlines, in place, and return which cells are solid.

    A notch is a hole whose block has its middle on the grid's edge.
    """
    solid = np.ones((len(x) - 1, len(y) - 1), bool)
    shift = np.zeros_like(plane)
    free = np.zeros(plane.shape[:2], bool)
    pinned = np.zeros(plane.shape[:2], bool)
    stays = np.ones(plane.shape, bool)  # along which axes each point may not move
    stays[1:-1, 1:-1] = False
    for hole, block in zip(holes, blocks):
        ((i0, i1), across), ((j0, j1), along) = _span(x, block[:, 0]), _span(y, block[:, 1])
        solid[i0:i1, j0:j1] = False
        pinned[i0 : i1 + 1, j0 : j1 + 1] = True
        free[max(2 * i0 - i1, 0) : 2 * i1 - i0 + 1, max(2 * j0 - j1, 0) : 2 * j1 - j0 + 1] = True
        stays[np.array([0, -1])[across == 0], 1:-1, 1] = stays[1:-1, np.array([0, -1])[along == 0], 0] = False
        i, j = np.mgrid[i0 : i1 + 1, j0 : j1 + 1].reshape(2, -1)
        square = np.stack([np.interp(x[i], x[[i0, i1]], across), np.interp(y[j], y[[j0, j1]], along)], axis=1)
        on_rim = abs(square).max(axis=1) == 1
        shift[i[on_rim], j[on_rim]] = hole.rim(square[on_rim]) - plane[i[on_rim], j[on_rim]]
    # A long ellipse is meshed as a stretched circle, or the elements at its ends would fold.
    aspects = [hole.size[1] / hole.size[0] for hole in holes if hole.shape == "circle"]
    stretched = y / np.exp(np.log(aspects or [1.0]).mean())
    for axis, flat in enumerate(shift.reshape(-1, 2).T):
        if (loose := (free & ~pinned & ~stays[..., axis]).ravel()).any():
            laplacian = sparse.kronsum(_springs(stretched), _springs(x), format="csr")[loose]
            flat[loose] = splu(laplacian[:, loose].tocsc()).solve(-laplacian @ flat)
    plane += shift
    diagonal, bottom, left = (plane[at] - plane[:-1, :-1] for at in (np.s_[1:, 1:], np.s_[1:, :-1], np.s_[:-1, 1:]))
    halves = np.linalg.det([np.stack(sides, axis=-2) for sides in ((bottom, diagonal), (diagonal, left))])
    if (halves[:, solid] <= 0).any():
        raise ShmError("the holes are too slender or too close together for this mesher; give your own mesh")
    return solid


def _span(lines: Array, ends: Array) -> tuple[Array, Array]:
    """The lines at a block's two ends, and their places in it: −1 and 1, or 0 for an end that is the grid's edge."""
    inside = np.array([ends[0] >= lines[0], ends[1] <= lines[-1]])
    nearest = abs(lines[1:-1, None] - ends).argmin(axis=0) + 1
    return np.where(inside, nearest, [0, len(lines) - 1]), inside * [-1, 1]


def _springs(lines: Array) -> sparse.sparray:
    difference = sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(len(lines) - 1, len(lines)))
    return difference.T @ sparse.diags_array(1 / np.diff(lines)) @ difference


def rim_zones(centres: Array, holes: Sequence[Cutout], width: float) -> list[Array]:
    """For each hole, a weight at `centres` (e, 2) that falls from one at its edge to nothing within about `width`."""
    zones = []
    for hole in holes:
        offset, half = abs(centres - hole.center), np.array(hole.size) / 2
        # A rectangle's trouble sits in its corners.
        round_gap = (np.linalg.norm(offset / half, axis=1) - 1) * half.min()
        gap = round_gap if hole.shape == "circle" else np.linalg.norm(offset - half, axis=1)
        zones.append(np.exp(-((gap / width) ** 2)))
    return zones


def number_equations(held: Array, *groups: Array) -> Array:
    """Unknowns for all displacements (n, 3) that are not `held`; those marked in one of the `groups` share one."""
    label = np.arange(held.size).reshape(held.shape)
    for together in groups:
        if not together.any():
            raise ShmError("the mesh is too coarse to have a node where the load acts; lower [analysis] element_size")
        label[together] = label[together].min()
    equations = np.full(held.shape, -1)
    equations[~held] = np.unique(label[~held], return_inverse=True)[1]
    return equations


def pull(gripped: Array, upper: Array, load: Load) -> tuple[Array, Array, Array]:
    """The equations, forces and imposed displacements (n, 3) of `gripped` nodes, whose `upper` ones move along y."""
    pulled = np.outer(gripped & upper, [False, True, False])
    held = np.outer(gripped, [True] * 3)
    if load.force:
        return number_equations(held & ~pulled, pulled), load.force * pulled / pulled.sum(), np.zeros(held.shape)
    return number_equations(held), np.zeros(held.shape), load.amount * pulled


def rigid_motions(points: Array, centre: Array) -> Array:
    """(6, n, 3): shifts along x, y and z, then turns about them."""
    return np.array([*np.eye(3)[:, None].repeat(len(points), axis=1), *np.cross(np.eye(3)[:, None], points - centre)])


def unit_loads(nodes: Array, zone: Array, centre: Array | None = None) -> Array:
    """(6, n, 3): forces on the nodes of a `zone` that come to one unit of each force, and then of each moment."""
    motions = rigid_motions(nodes[zone], nodes[zone].mean(axis=0) if centre is None else centre).reshape(6, -1)
    loads = np.zeros((6, *nodes.shape))
    loads[:, zone] = np.linalg.pinv(motions).T.reshape(6, -1, 3)
    return loads
