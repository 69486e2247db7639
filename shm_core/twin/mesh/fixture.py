"""How the user's mesh is held and loaded."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shm_core.errors import ShmError
from shm_core.records import Array
from shm_core.twin.fem import grid
from shm_core.twin.fem.structure import Structure
from shm_core.twin.load import Load
from shm_core.twin.mesh.cells import Cells
from shm_core.twin.mesh.exterior import Exterior
from shm_core.twin.spec.mesh import Loading, Mesh, Selection

BOX_TOLERANCE = 1e-5  # of the part's size: files round their coordinates
MOST_NAMES = 12  # of sets, in a message


def _spelt(point: Array) -> str:
    return "(" + ", ".join(f"{value:z.4g}" for value in point) + ")"


def nodes_of(selection: Selection, name: str, nodes: Array, sets: Mapping[str, Array]) -> Array:
    """(n,) bool. `sets` are of that form too."""
    chosen = np.full(len(nodes), not selection.set)
    for wanted in selection.set:
        found = [wanted] if wanted in sets else [own for own in sets if own.casefold() == wanted.casefold()]
        if not found:
            names = ", ".join(list(sets)[:MOST_NAMES]) + (", …" if len(sets) > MOST_NAMES else "")
            raise ShmError(f"{name}: the mesh has no set '{wanted}'; " + (f"it has {names}" if sets else "use a box"))
        if not sets[found[0]].any():
            raise ShmError(f"{name}: the set '{wanted}' holds no node of a solid element")
        chosen |= sets[found[0]]
    if selection.box:
        low, high = np.sort(selection.box, axis=0) + BOX_TOLERANCE * np.ptp(nodes, axis=0).max() * np.array([[-1], [1]])
        boxed = chosen & ((nodes >= low) & (nodes <= high)).all(axis=1)
        if not boxed.any():
            raise ShmError(
                f"{name}: the box holds no node; they lie from {_spelt(nodes[chosen].min(axis=0))} to "
                f"{_spelt(nodes[chosen].max(axis=0))} mm. Boxes are in mm, whatever the mesh's unit"
            )
        return boxed
    return chosen


@dataclass(frozen=True)
class Grip:
    """Nodes whose motion along some directions is dictated."""

    name: str
    nodes: Array  # (n,) bool
    directions: Array  # (k, 3)


@dataclass(frozen=True)
class Pull:
    """Nodes on which a share of the force acts, or which are moved by the displacement."""

    name: str
    nodes: Array  # (n,) bool
    direction: Array
    share: float
    forces: Array  # (n, 3), for one unit of the inspection's force
    together: bool


class Fixture:
    def __init__(
        self, shape: Mesh, load: Load, cells: Cells, exterior: Exterior, select: Callable[[Selection, str], Array]
    ) -> None:
        self.cells, self.load = cells, load
        self._exterior, self._select = exterior, select
        self.is_driven = bool(load.displacement and not load.force)
        self.supports = [
            Grip(f"support {n}", select(own, f"support {n}"), np.eye(3)[["xyz".index(axis) for axis in own.hold]])
            for n, own in enumerate(shape.supports, 1)
        ]
        loadings = shape.load if load.force or load.displacement else ()
        names = ["the load"] if len(loadings) == 1 else [f"load {n + 1}" for n in range(len(loadings))]
        self.pulls = [self._pull(name, loading) for name, loading in zip(names, loadings)]
        self.grips = self.supports + [
            Grip("loading grip" if len(names) == 1 else f"the grip of {own.name}", own.nodes, own.direction[None])
            for own in self.pulls
            if own.together
        ]
        self._check_held(self.grips if self.is_driven else self.supports)
        diagonal = float(np.linalg.norm(np.ptp(cells.nodes, axis=0)))
        self.reach = shape.contact or min(1.01 * exterior.wall, 0.1 * diagonal)
        self.structure = self._structure(shape)

    def _pull(self, name: str, loading: Loading) -> Pull:
        nodes = self._select(loading, name.removeprefix("the "))
        direction = np.array(loading.direction) / np.linalg.norm(loading.direction)
        sides = self._exterior.inside(nodes)
        areas = self._exterior.only(sides).nodal_areas() if sides.any() else nodes
        share = loading.share or 1.0
        forces = np.outer(share * areas / areas.sum(), direction)
        return Pull(name, nodes, direction, share, forces, loading.together or self.is_driven)

    def _structure(self, shape: Mesh) -> Structure:
        held = np.any([np.outer(own.nodes, own.directions.any(axis=0)) for own in self.supports], axis=0)
        force, imposed = np.zeros((2, *held.shape))
        frames = np.tile(np.eye(3), (len(held), 1, 1))
        tied: list[Array] = []
        for pull in self.pulls:
            if held[pull.nodes][:, pull.direction != 0].any(axis=1).mean() > (0 if pull.together else 0.5):
                key = pull.name.removeprefix("the ")
                raise ShmError(f"{key}: a support holds its nodes in the direction of the load")
            if pull.together:
                if any(other[pull.nodes].any() for other in tied):
                    raise ShmError(f"{pull.name}: it shares nodes with another load whose nodes move together")
                axis = int(abs(pull.direction).argmax())
                frames[pull.nodes] = _least_turn(axis, pull.direction)
                tied.append(np.outer(pull.nodes, np.arange(3) == axis))
            force += (self.load.force or 0) * pull.forces
        if self.load.pressure and shape.pressure:
            sides = self._exterior.inside(self._select(shape.pressure, "pressure"))
            if not sides.any():
                raise ShmError("pressure: it holds no whole outer side of an element")
            force -= self.load.pressure * self._exterior.only(sides).nodal_normals()
        if self.is_driven:
            equations = grid.number_equations(held | tied[0])
            imposed = np.outer(self.load.amount * self.pulls[0].nodes, self.pulls[0].direction)
        else:
            equations = grid.number_equations(held, *tied)
        # With the spread of force fitted, only half the reach is lost; but a point load spoils a whole element.
        untrusted = shape.contact or float(np.clip(self._exterior.element_size, self.reach / 2, self.reach))
        touched = np.any([own.nodes for own in self.supports] + [own.nodes for own in self.pulls], axis=0)
        contact = self.near(touched, untrusted)
        turned = None if (frames == np.eye(3)).all() else frames
        return Structure(self._exterior.part, equations, force, imposed, contact, (), turned)

    def near(self, chosen: Array, reach: float | None = None) -> Array:
        nodes = self.cells.nodes
        return KDTree(nodes[chosen]).query(nodes, distance_upper_bound=reach or self.reach)[0] < np.inf

    def bearing(self, chosen: Array) -> Exterior:
        """Where a pin or a jaw may really bear: on the sides of these nodes, and on those that continue them nearby."""
        own = self._exterior.inside(chosen)
        start = own if own.any() else chosen[self._exterior.rings].max(axis=1)
        return self._exterior.joining(start, self._exterior.inside(self.near(chosen)))

    def loose_motion(self, grips: list[Grip], body: Array) -> str | None:
        """A rigid motion of the nodes in `body` (n,) bool that the grips do not stop, in words."""
        nodes = self.cells.nodes
        centre = nodes[body].mean(axis=0)
        size = np.ptp(nodes[body], axis=0).max()
        stops = [grid.rigid_motions(nodes[g.nodes & body] / size, centre / size) @ g.directions.T for g in grips]
        stopped = np.hstack([stop.reshape(6, stop[0].size) for stop in stops])
        for count, verb in ((3, "slide along"), (6, "turn about")):
            firmness, motions = np.linalg.eigh(stopped[:count] @ stopped[:count].T)
            if firmness[0] <= 1e-9 * firmness[-1]:
                return f"{verb} {'xyz'[abs(motions[count - 3 :, 0]).argmax()]}"
        return None

    def _check_held(self, grips: list[Grip]) -> None:
        cells = self.cells
        sides = np.flatnonzero(cells.facing >= 0)
        touching = sparse.coo_array(
            (np.ones(len(sides)), (sides // 6, cells.facing[sides] // 6)), (len(cells.kinds),) * 2
        )
        count, labels = connected_components(touching, directed=False)
        for label in range(count):
            body = np.bincount(cells.elements[labels == label].ravel(), minlength=len(cells.nodes)) > 0
            if motion := self.loose_motion(grips, body):
                what = "the part" if count == 1 else f"the body at {_spelt(cells.nodes[body].mean(axis=0))} mm"
                why = f". The mesh is {count} bodies that share no side, and ties and contact are not read"
                raise ShmError(f"the supports do not hold {what}: it can {motion}{why if count > 1 else ''}")


def _least_turn(axis: int, direction: Array) -> Array:
    """Axes, as rows, with one along `direction`. Any axis across both, which a support may hold, stays as it is."""
    unit, signed = np.eye(3)[axis], direction * np.sign(direction[axis])
    return np.eye(3) - np.outer(unit + signed, unit + signed) / (1 + signed[axis]) + 2 * np.outer(unit, signed)
