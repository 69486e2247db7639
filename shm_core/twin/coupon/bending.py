"""Bars and rectangular tubes in three-point bending."""

import numpy as np

from shm_core.records import Array, Part
from shm_core.twin.fem import grid
from shm_core.twin.fem.structure import Structure, Variation
from shm_core.twin.load import Load
from shm_core.twin.spec import TwinSpec
from shm_core.twin.spec.coupon import Beam

PLACEMENT = 1.0  # mm: how well a roller or the nose is usually set
CONTACT_RADIUS = 0.45  # of the height


def build(shape: Beam, spec: TwinSpec, load: Load) -> Structure:
    span = load.span or shape.length
    size = spec.analysis.element_size or max(shape.height / 12, np.sqrt(shape.height * span / 1500))
    part = _mesh(shape, span, size)
    x, y, z = part.nodes.T
    seats = {"nose": (0.0, shape.height / 2), "left roller": (-span / 2, -shape.height / 2)}
    seats["right roller"] = (span / 2, -shape.height / 2)
    gaps = {name: np.hypot(x - seat[0], y - seat[1]) for name, seat in seats.items()}
    lines = {name: gap < gap.min() + 1e-6 for name, gap in gaps.items()}
    held = np.zeros(part.nodes.shape, bool)
    held[lines["left roller"] | lines["right roller"], 1] = True
    for roller, axes in (("left roller", [0, 2]), ("right roller", [2])):
        held[np.where(lines[roller], abs(z + shape.thickness / 2), np.inf).argmin(), axes] = True
    pressed = np.outer(lines["nose"], [False, True, False])
    none = np.zeros(part.nodes.shape)
    if load.force:
        equations = grid.number_equations(held, pressed)
        force = -load.force * pressed / pressed.sum()
        imposed = none
        typical = load.force
    else:
        equations = grid.number_equations(held | pressed)
        force = none
        imposed = -load.amount * pressed
        typical = 48 * spec.solid.youngs_modulus * _second_moment(shape) * load.amount / span**3  # F = 48·E·I·δ/L³
    rims = grid.rim_zones(part.nodes[part.elements].mean(axis=1)[:, :2], shape.holes, size)
    variations = (
        *(v for name in seats for v in _seat_variations(part, shape, name, gaps[name], lines[name], typical)),
        *(Variation(f"edge of hole {n}", "", 0.2, "softening", zone) for n, zone in enumerate(rims, 1)),
    )
    contact = (np.min(list(gaps.values()), axis=0) < CONTACT_RADIUS * shape.height) | (abs(x) > span / 2)
    return Structure(part, equations, force, imposed, contact, variations)


def _second_moment(shape: Beam) -> float:
    bore = (shape.thickness - 2 * shape.wall) * (shape.height - 2 * shape.wall) ** 3 if shape.wall else 0
    return (shape.thickness * shape.height**3 - bore) / 12


def _mesh(shape: Beam, span: float, size: float) -> Part:
    wall, top = shape.wall, shape.height / 2
    holes = shape.openings
    blocks = grid.hole_blocks(holes, np.ones_like)
    x_breaks = [0, -span / 2, span / 2, -shape.length / 2, shape.length / 2]
    x = grid.refined_lines(x_breaks, lambda x: size * np.where(abs(x) > span / 2, 2.5, 1.2), holes, blocks, 0)
    if wall is None:
        y = grid.refined_lines([-top, top], lambda y: np.full_like(y, size), holes, blocks, 1)
        layers = int(np.clip(np.ceil(shape.thickness / size), 3, 5))
        return grid.extrude((x, y, np.linspace(-shape.thickness, 0, layers + 1)), np.ones_like, holes)

    def in_wall(at: Array, half: float) -> Array:
        return abs(at) > half - wall - 1e-6

    def bore(y: Array, z: Array) -> Array:
        return ~in_wall(y, top) & ~in_wall(z + shape.thickness / 2, shape.thickness / 2)

    thin = min(size, wall / 2)
    y_breaks = [-top, top, wall - top, top - wall]
    y = grid.refined_lines(y_breaks, lambda y: np.where(in_wall(y, top), thin, size), holes, blocks, 1)
    half = shape.thickness / 2
    z_breaks = [-half, half, wall - half, half - wall]
    z = grid.grid_lines(z_breaks, lambda z: np.where(in_wall(z, half), thin, 2 * size)) - half
    return grid.extrude((x, y, z), np.ones_like, holes, bore)


def _seat_variations(part: Part, shape: Beam, name: str, gap: Array, line: Array, force: float) -> list[Variation]:
    """A roller or the nose sits a little off its place, rubs, is tilted, and bears unevenly across the beam."""
    near = np.exp(-((gap / (0.15 * shape.height)) ** 2))
    near /= near.sum()
    offset = part.nodes[:, 0] - near @ part.nodes[:, 0]
    along_x, along_y, along_z = np.eye(3)
    across = 2 * part.nodes[:, 2] / shape.thickness + 1
    share = force if name == "nose" else force / 2
    couple = np.outer(near * offset / (near @ offset**2), along_y)
    return [
        Variation(f"{name} shift", "mm", PLACEMENT, "force", (-share if name == "nose" else share) * couple),
        Variation(f"{name} friction along x", "", 0.1, "force", share * np.outer(near, along_x)),
        Variation(f"{name} friction along z", "", 0.05, "force", share * np.outer(near, along_z)),
        Variation(f"{name} tilt", "rad", 2e-3, "offset", np.outer(line * across * shape.thickness / 2, along_y)),
        Variation(f"{name} crown", "mm", 0.02, "offset", np.outer(line * across**2, along_y)),
        Variation(f"{name} spreading", "", 0.1, "force", share * np.outer(near * across, along_z)),
    ]
