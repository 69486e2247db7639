"""A panel that is clamped and pulled, pressed or bent, and the ways in which a real test departs from that."""

import numpy as np

from shm_core.records import Array, Part
from shm_core.records.quads import area_vectors
from shm_core.twin.fem import grid
from shm_core.twin.fem.structure import Structure, Variation
from shm_core.twin.laminate.lattice import Lattice
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.load import Load
from shm_core.twin.spec.panel import Panel

MISALIGNMENT = 0.1  # about the share of the load's strain that each motion of the grip may add


def build(shape: Panel, lattice: Lattice, layup: Layup, load: Load, modulus: float) -> Structure:
    """`modulus` is the whole wall's, along y."""
    part, levels = lattice.part(layup), len(layup.levels)
    y = part.nodes[:, 1]
    gripped = abs(y) > shape.free_length / 2 - 1e-6
    equations, force, imposed = _held_and_loaded(part, gripped, load)
    stretch = _typical_stretch(shape, layup, load, modulus)
    periodic = shape.sides == "periodic"
    if periodic:
        columns = equations.reshape(-1, levels, 3)
        columns[lattice.column[-1]] = columns[lattice.column[0]]
        equations[equations >= 0] = np.unique(equations[equations >= 0], return_inverse=True)[1]
    frames, moving = lattice.frames.repeat(levels, axis=0), gripped & (y > 0)
    motions = _ring_motions(frames, layup) if periodic else _rigid_motions(part.nodes, moving, shape)
    variations = [
        Variation(f"grip {name}", unit, MISALIGNMENT * abs(stretch) * scale, "offset", moving[:, None] * motion)
        for name, unit, scale, motion in motions
    ]
    if load.moment or load.shear:  # that end is free, so it is its load that may be off
        pushes = grid.unit_loads(part.nodes, moving)
        usual = MISALIGNMENT * abs(stretch) / shape.free_length * modulus * layup.thickness**2 * shape.width / 6
        arms = {"force along z": (2, shape.free_length), "moment about x": (3, 1), "moment about y": (4, 1)}
        variations = [
            Variation(f"stray {name}", "", 1.0, "force", usual / arm * pushes[k]) for name, (k, arm) in arms.items()
        ]
    variations += _stiffness_variations(shape, lattice, layup)
    contact = gripped & (shape.grip_length > 0)
    if load.moment or load.shear:
        contact |= y > shape.free_length / 2 - max(2 * lattice.size, layup.thickness)
    return Structure(part, equations, force, imposed, contact, tuple(variations), frames if periodic else None)


def _held_and_loaded(part: Part, gripped: Array, load: Load) -> tuple[Array, Array, Array]:
    upper = part.nodes[:, 1] > 0
    if load.moment or load.shear:
        equations = grid.number_equations(np.outer(gripped & ~upper, [True] * 3))
        imposed = np.zeros(part.nodes.shape)
        resultants = [0, load.force or 0, -(load.shear or 0), -(load.moment or 0), 0, 0]
        force = np.tensordot(resultants, grid.unit_loads(part.nodes, gripped & upper), 1)
    else:  # with only a pressure, both grips stay where they are
        pulled = Load(force=load.force) if load.force else Load(displacement=load.displacement)
        equations, force, imposed = grid.pull(gripped, upper, pulled)
    if load.pressure:
        inner = part.faces[-part.back :]
        np.add.at(force, inner, -load.pressure * area_vectors(part.nodes[inner])[:, None] / 4)
    return equations, force, imposed


def _typical_stretch(shape: Panel, layup: Layup, load: Load, modulus: float) -> float:
    """The greatest nominal strain, times the free length."""
    span = shape.free_length
    if not load.force and load.displacement:
        return load.displacement
    moment = abs(load.moment or 0) + abs(load.shear or 0) * span + abs(load.pressure or 0) * shape.width * span**2 / 12
    stress = (abs(load.force or 0) + 6 * moment / layup.thickness) / (shape.width * layup.thickness)
    return stress / modulus * span


def _rigid_motions(nodes: Array, moving: Array, shape: Panel) -> list[tuple[str, str, float, Array]]:
    arms = nodes - nodes[moving].mean(axis=0)
    x, y, z = np.eye(3)
    depth = float(np.ptp(nodes[:, 2]))
    return [
        ("shift along x", "mm", max(2, shape.free_length / (3 * shape.width)), x),
        ("shift along z", "mm", shape.free_length / (3 * depth), z),
        ("tilt about x", "rad", 1 / depth, np.cross(x, arms)),
        ("tilt about y", "rad", shape.free_length / (shape.width * depth), np.cross(y, arms)),
        ("tilt about z", "rad", 2 / shape.width, np.cross(z, arms)),
    ]


def _ring_motions(frames: Array, layup: Layup) -> list[tuple[str, str, float, Array]]:
    """With periodic sides, every sector of the grip moves alike."""
    heights = np.resize(layup.levels + layup.thickness / 2, len(frames))
    return [
        ("shift along the arc", "mm", 2.0, frames[:, 0]),
        ("shift outward", "mm", 1.0, frames[:, 2]),
        ("tilt", "rad", 1 / layup.thickness, heights[:, None] * frames[:, 1]),
    ]


def _stiffness_variations(shape: Panel, lattice: Lattice, layup: Layup) -> list[Variation]:
    sections, (arc, y) = len(layup.sections), lattice.centres.T
    patterns = [
        ("taper along the length", 0.01, np.tile(2 * y / shape.free_length, sections)),
        ("taper across the width", 0.01, np.tile(2 * arc / shape.width, sections)),
    ]
    if sections > 1:
        patterns.append(("difference between the skins", 0.02, np.repeat([-1.0, 0, 1], len(y))))
    rims = grid.rim_zones(np.tile(lattice.centres, (sections, 1)), shape.holes, lattice.size)
    patterns += [(f"edge of hole {n}", 0.1, zone) for n, zone in enumerate(rims, 1)]
    return [Variation(name, "", prior, "softening", pattern) for name, prior, pattern in patterns]
