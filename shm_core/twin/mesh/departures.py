"""The ways in which a real fixture departs from the one that is typed for a mesh."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from shm_core.records import Array
from shm_core.records.arrays import tangent_axes
from shm_core.twin.coupon.bending import PLACEMENT
from shm_core.twin.coupon.tension import GRIP_SHIFT, GRIP_TILTS
from shm_core.twin.fem import grid
from shm_core.twin.fem.response import Response
from shm_core.twin.fem.structure import Variation
from shm_core.twin.mesh.exterior import Exterior
from shm_core.twin.mesh.fixture import Fixture, Grip, Pull

SIDE_FORCE = 0.03  # of the load
LOAD_ERROR = 0.03  # of one load, beside the others
GIVE = 0.3  # of the stiffness beside a support, which is never quite rigid
TAPER = 0.01

# A pin bears on a part of its bore, and a jaw bites unevenly.
UNEVEN_FORCE = 1.0  # of the mean traction
UNEVEN_HOLD = 0.3  # of the strain beside a grip, times the grip's size
SMOOTHNESS = 0.2  # of a region's size: the length over which either is alike
SHAPES, KNOTS = 12, 200  # smooth shapes of a region, found on about this many of its nodes
MOST_MIXTURES = 16
LEAST_EFFECT = 0.01  # of the face's strain over one wall: a mixture that moves the face less is left out


def departures(fixture: Fixture, intact: Response, face: Exterior) -> Iterator[Variation]:
    if fixture.is_driven:
        force = abs(intact.stiffness / fixture.load.amount)
    else:  # a pressure that is in balance puts none on the supports
        force = abs(fixture.load.force or float(np.linalg.norm(fixture.structure.force.sum(axis=0))))
    yield from _misplaced_grips(fixture)
    for grip in fixture.grips:
        beside = fixture.near(grip.nodes)[fixture.cells.elements]
        yield Variation(f"give at {grip.name}", "", GIVE, "softening", beside.mean(axis=1))
        yield from _reaching(_uneven_hold(fixture, grip, intact), intact, face)
    for support in fixture.supports:
        yield from _reaching(_uneven_force(fixture, support, force), intact, face)
    for pull in fixture.pulls:
        yield from _misplaced_load(fixture, pull, force * pull.share)
        yield from _reaching(_uneven_force(fixture, pull, force * pull.share), intact, face)
        if len(fixture.pulls) > 1 or fixture.load.pressure:
            yield Variation(f"size of {pull.name}", "", LOAD_ERROR, "force", force * pull.forces)
    nodes = fixture.cells.nodes
    centres = nodes[fixture.cells.elements].mean(axis=1)
    for name, along in zip("xyz", (2 * (centres - centres.mean(axis=0)) / np.ptp(nodes, axis=0)).T):
        yield Variation(f"taper along {name}", "", TAPER, "softening", along)


def _misplaced_grips(fixture: Fixture) -> Iterator[Variation]:
    nodes = fixture.cells.nodes
    # With all else free to move, the first support's own motion is that of the whole part.
    firm = fixture.loose_motion(fixture.grips[:1], np.ones(len(nodes), bool)) is None
    for grip in fixture.grips[1:] if firm else fixture.grips:
        motions = grid.rigid_motions(nodes, nodes[grip.nodes].mean(axis=0)) * grip.nodes[:, None]
        for axis, name in enumerate("xyz"):
            is_compliance = fixture.is_driven and abs(fixture.pulls[0].direction[axis]) >= 0.7
            if grip.directions[:, axis].any() and not is_compliance:
                yield Variation(f"shift of {grip.name} along {name}", "mm", GRIP_SHIFT, "offset", motions[axis])
            if abs(motions[3 + axis] @ grip.directions.T).max() > 0.01 * fixture.reach:
                tilt = motions[3 + axis]
                yield Variation(f"tilt of {grip.name} about {name}", "rad", max(GRIP_TILTS), "offset", tilt)


def _misplaced_load(fixture: Fixture, pull: Pull, force: float) -> Iterator[Variation]:
    nodes, elements = fixture.cells.nodes, fixture.cells.elements
    zone = fixture.near(pull.nodes)
    zone[elements[pull.nodes[elements].any(axis=1)]] = True
    pushes, couples = np.split(force * grid.unit_loads(nodes, zone, nodes[pull.nodes].mean(axis=0)), 2)
    with_which = f" with {pull.name}" if len(fixture.pulls) > 1 else ""
    for way in tangent_axes(pull.direction)[:2]:
        name = "xyz"[abs(way).argmax()]
        yield Variation(f"side force{with_which} along {name}", "", SIDE_FORCE, "force", np.tensordot(way, pushes, 1))
        couple = np.tensordot(np.cross(way, pull.direction), couples, 1)
        yield Variation(f"shift of {pull.name} along {name}", "mm", PLACEMENT, "force", couple)
    twist = np.tensordot(pull.direction, couples, 1)
    yield Variation(f"twist with {pull.name}", "mm", SIDE_FORCE * fixture.reach, "force", twist)


def _uneven_hold(fixture: Fixture, grip: Grip, intact: Response) -> list[Variation]:
    nodes = fixture.cells.nodes
    size = np.linalg.norm(np.ptp(nodes[grip.nodes], axis=0))
    amplitude = UNEVEN_HOLD * size * _strain(intact, fixture.near(grip.nodes))
    offsets = _balanced(nodes, grip.nodes, grip.directions, amplitude)
    return [Variation(f"unevenness of {grip.name}", "", 1.0, "offset", own) for own in offsets]


def _uneven_force(fixture: Fixture, place: Grip | Pull, force: float) -> list[Variation]:
    areas = fixture.bearing(place.nodes).nodal_areas()
    bears = areas != 0
    forces = _balanced(fixture.cells.nodes, bears, np.eye(3), UNEVEN_FORCE * force * areas[bears] / areas.sum())
    return [Variation(f"unevenness of {place.name}", "", 1.0, "force", own) for own in forces]


def _strain(intact: Response, nodes: Array) -> float:
    """The root mean square over some nodes."""
    gradient = intact.nodal_gradient[nodes]
    return float(np.sqrt(((gradient + gradient.mT) ** 2).sum(axis=(1, 2)).mean())) / 2


def _balanced(nodes: Array, chosen: Array, directions: Array, amplitudes: Array | float) -> Array:
    """(k, nodes, 3): smooth patterns on the `chosen` nodes: forces with no resultant, or motions with no rigid part."""
    points = nodes[chosen]
    if len(points) < 3:
        return np.zeros((0, *nodes.shape))
    shapes = _smooth_shapes(points) * amplitudes
    along = (shapes[:, None, :, None] * np.eye(len(directions))[:, None]).reshape(-1, len(points) * len(directions))
    rigid = (grid.rigid_motions(points, points.mean(axis=0)) @ directions.T).reshape(6, -1)
    along -= along @ np.linalg.pinv(rigid, rcond=1e-8) @ rigid
    patterns = np.zeros((len(along), *nodes.shape))
    patterns[:, chosen] = along.reshape(len(along), len(points), -1) @ directions
    return patterns


def _smooth_shapes(points: Array) -> Array:
    """(k, points): the leading terms of a Gaussian field of unit variance (Karhunen-Loève, by Nyström's method)."""
    knots = points[np.random.default_rng(0).permutation(len(points))[:KNOTS]]
    length = SMOOTHNESS * np.linalg.norm(np.ptp(points, axis=0))

    def kernel(others: Array) -> Array:
        return np.exp(-cdist(knots, others, "sqeuclidean") / (2 * length**2))

    variances, vectors = np.linalg.eigh(kernel(knots))
    leading = np.flatnonzero(variances > 1e-4 * variances[-1])[-SHAPES:]
    return (vectors[:, leading] / np.sqrt(variances[leading])).T @ kernel(points)


def _reaching(variations: list[Variation], intact: Response, face: Exterior) -> list[Variation]:
    """The few mixtures that move the free face. The rest die out in the contact zone, as Saint-Venant says."""
    if not variations:
        return []
    seen = np.zeros(len(face.points), bool)
    seen[face.triangles[face.free]] = True
    moved = intact.changes(variations)[:, seen].reshape(len(variations), -1)
    rigid = grid.rigid_motions(face.points[seen], face.points[seen].mean(axis=0)).reshape(6, -1)
    moved -= moved @ np.linalg.pinv(rigid) @ rigid
    squares, mixtures = np.linalg.eigh(moved @ moved.T / seen.sum())
    least = LEAST_EFFECT * face.wall * _strain(intact, seen)
    kept = mixtures.T[squares > least**2][::-1][:MOST_MIXTURES]
    patterns = np.tensordot(kept, [own.pattern for own in variations], 1)
    return [replace(variations[0], pattern=pattern) for pattern in patterns]
