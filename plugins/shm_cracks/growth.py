"""A crack grown in the twin: straight on from each tip, and each part of its front as fast as Paris's law says."""

from dataclasses import replace

import numpy as np

from shm_core.records import Array, Crack, Outlook
from shm_core.twin import CrackedResponse, Twin, Unstable
from shm_cracks.edges import within

ROOT_METRE = np.sqrt(1000)  # MPa√mm in one MPa√m
EXPONENT = 3.0  # of Paris's law, as for most metals; it only shapes the crack
STRIDE, OF_LIGAMENT = 0.35, 0.5  # of its length in one step, and at most this of what is left ahead of a tip
AT_SURFACE = 0.9  # of K: closure slows the ends of a surface crack (Newman and Raju, 1981)
BREAKING = 0.85  # of the wall: the depth from which it is taken to be through
MOST_STEPS = 20


def intensities(parts: Array) -> tuple[float, float]:
    """K_I and K_II in MPa√m. With bending, K_I is the root mean square through the wall."""
    opening, sliding, bending = parts / ROOT_METRE
    return float(np.hypot(max(opening, 0), bending / np.sqrt(3))), float(sliding)


def outlook(twin: Twin, response: CrackedResponse, crack: Crack, state: Array) -> Outlook | None:
    """The other cracks stay as they are. `state` is the uncracked twin's displacement."""
    others, plate, steps = [own for own in response.cracks if own != crack], twin.plate_of(crack), []
    mouths, (width, stress) = crack.mouths, _section(twin, crack)
    if all(mouths):
        return None
    for _ in range(MOST_STEPS):
        points, rows = response.front(crack)
        parts = np.array([point.intensities for point in points]) @ response.amplitudes(state)[rows]
        k = np.array([np.hypot(*intensities(own)) for own in parts])
        peak = np.hypot(parts[:, 0].clip(0) + abs(parts[:, 2]), parts[:, 1]).max() / ROOT_METRE
        lost = crack.length * (1 if crack.is_through else np.pi / 4 * crack.extent[2] / crack.depth[1])
        ends = [row for row, point in enumerate(points) if point.end is not None]
        k[ends] *= 1 if crack.is_through else AT_SURFACE
        steps.append((crack.length, k[ends], peak, stress * width / max(width - lost, 1e-3 * width)))

        rates = (k / (k.max() or np.inf)) ** EXPONENT
        path, tips = np.array(crack.path), [-(points[row].end or 0) for row in ends]
        ways = np.array([path[tip] - path[-2 if tip else 1] for tip in tips])
        ways /= np.linalg.norm(ways, axis=1, keepdims=True)
        rays = (plate.plan(crack.to_space(path[tip] + np.outer([0, 1], way))) for tip, way in zip(tips, ways))
        edges = (plate.crossings(ray[0] + np.outer([0, 1e6], ray[1] - ray[0]))[0] for ray in rays)
        ahead = np.array([min(distances, default=0.0) for distances in edges])
        if ahead.min() < plate.element_size or not rates[ends].any():
            break
        stride = min(STRIDE * crack.length / rates[ends].sum(), (OF_LIGAMENT * ahead / (rates[ends] + 1e-9)).min())
        if not crack.is_through:
            stride = min(stride, STRIDE * crack.extent[2] / (rates[0] + 1e-9))
            top = crack.depth[0] - stride * rates[0]
            broken = top < (1 - BREAKING) * crack.depth[1]
            crack = replace(
                crack, outline="rectangle" if broken else "circle", depth=(0.0 if broken else top, crack.depth[1])
            )
        path[tips] += stride * rates[ends, None] * ways
        grown = within(twin, crack.following(path))
        if not grown or grown.mouths != mouths:
            break
        crack = grown
        try:
            response = CrackedResponse(response.uncracked, [*others, crack], twin.plate_of)
        except Unstable:
            break
    lengths, at_ends, peaks, net_stresses = map(np.array, zip(*steps))
    edge = "the part's edge" if twin.knows_its_load else "the edge of the view"
    return Outlook(
        lengths, at_ends, peaks, net_stresses, edge if len(steps) < MOST_STEPS else "as far as it was followed"
    )


def _section(twin: Twin, crack: Crack) -> tuple[float, float]:
    """The width of the material in line with a crack, and the mean stress across that without it."""
    if not twin.knows_its_load:
        return 1.0, np.nan
    plate, intact = twin.plate_of(crack), twin.respond().uncracked
    first, last = plate.plan(crack.to_space(np.array(crack.path)[[0, -1]]))
    way, far = (last - first) / np.linalg.norm(last - first), 1e5
    stretches = (plate.crossings(first + np.outer([-far, far], way))[0] - far).reshape(-1, 2)
    widths = np.diff(stretches).repeat(16)
    distances = (stretches[:, :1] + np.diff(stretches) * (np.arange(16) + 0.5) / 16).ravel()
    points = plate.frame.to_space(first + np.outer(distances, way), plate.section.wall / 2)
    along, across = np.array([way, way[::-1] * [-1, 1]]) @ plate.frame.axes[:2]
    traction = np.average(intact.stress[intact.mechanics.hexahedra.tree.query(points)[1]] @ across, 0, widths)
    return float(np.diff(stretches).sum()), float(np.hypot(traction @ across, np.sqrt(3) * traction @ along))
