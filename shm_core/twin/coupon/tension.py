"""Plates and dogbones, clamped in two grips and pulled along y."""

import numpy as np

from shm_core.records import Array, Part
from shm_core.twin.fem import grid
from shm_core.twin.fem.structure import Structure, Variation
from shm_core.twin.load import Load
from shm_core.twin.spec import TwinSpec
from shm_core.twin.spec.coupon import Dogbone, Plate

# Each of these strains a usual coupon by about 30% of what its load does.
GRIP_SHIFT = 0.05  # mm
GRIP_TILTS = (1e-3, 3e-3, 1e-3)  # radians about x, y and z


def build(shape: Plate | Dogbone, spec: TwinSpec, load: Load) -> Structure:
    usual = min(max(shape.thickness / 3, np.sqrt(shape.width * shape.free_length / 1500)), shape.width / 11)
    size = spec.analysis.element_size or usual
    part = _mesh(shape, size)
    y = part.nodes[:, 1]
    gripped = abs(y) > shape.free_length / 2 - 1e-6
    equations, force, imposed = grid.pull(gripped, y > 0, load)
    per_strain = shape.width * shape.thickness * spec.solid.youngs_modulus if load.force else shape.free_length
    strain = load.amount / per_strain
    rims = grid.rim_zones(part.nodes[part.elements].mean(axis=1)[:, :2], shape.holes, size)
    variations = (
        *_grip_variations(part, shape, gripped, abs(strain)),
        *_form_variations(part, shape),
        *(Variation(f"edge of hole {n}", "", 0.2, "softening", zone) for n, zone in enumerate(rims, 1)),
    )
    contact = abs(y) > shape.free_length / 2 - min(shape.thickness, shape.free_length / 10) - 1e-6
    return Structure(part, equations, force, imposed, contact, variations)


def _mesh(shape: Plate | Dogbone, size: float) -> Part:
    def stretch(y: Array) -> Array:
        return shape.half_width(y) / (shape.width / 2)

    def size_along(y: Array) -> Array:
        return size * np.where(abs(y) > shape.free_length / 2, 3, stretch(y))

    ends = [shape.free_length / 2, shape.length / 2]
    if isinstance(shape, Dogbone):
        ends += [shape.gauge_length / 2, shape.gauge_length / 2 + shape.fillet_length]
    holes = shape.openings
    blocks = grid.hole_blocks(holes, stretch)
    x = grid.refined_lines([-shape.width / 2, shape.width / 2], lambda x: np.full_like(x, size), holes, blocks, 0)
    y = grid.refined_lines([sign * end for end in ends for sign in (-1, 1)], size_along, holes, blocks, 1)
    layers = int(np.clip(np.ceil(1.1 * shape.thickness / size), 3, 5))
    return grid.extrude((x, y, np.linspace(-shape.thickness, 0, layers + 1)), stretch, holes)


def _grip_variations(part: Part, shape: Plate | Dogbone, gripped: Array, strain: float) -> list[Variation]:
    """One grip moves as a body. In both, the part may give a little, as jaws hold only its faces."""
    arm = part.nodes - [0, shape.free_length / 2, -shape.thickness / 2]
    moving = (gripped & (part.nodes[:, 1] > 0))[:, None]
    along_x, along_y, along_z = np.eye(3)
    variations = [
        Variation("grip shift along x", "mm", GRIP_SHIFT, "offset", moving * along_x),
        Variation("grip shift along z", "mm", GRIP_SHIFT, "offset", moving * along_z),
        *(
            Variation(f"grip tilt about {name}", "rad", prior, "offset", moving * np.cross(axis, arm))
            for name, axis, prior in zip("xyz", np.eye(3), GRIP_TILTS)
        ),
    ]
    x, z = arm[:, :1], arm[:, 2:]
    half = abs(x[gripped]).max()
    slips = {"narrowing": x * along_x, "dishing": (x**2 / half) * along_y, "thinning": z * along_z}
    for end, side in (("upper", 1), ("lower", -1)):
        grip = (gripped & (side * part.nodes[:, 1] > 0))[:, None]
        variations += [
            Variation(f"{name} in the {end} grip", "", 0.3 * strain, "offset", grip * slip)
            for name, slip in slips.items()
        ]
    return variations


def _form_variations(part: Part, shape: Plate | Dogbone) -> list[Variation]:
    centres = part.nodes[part.elements].mean(axis=1)
    along = (2 * part.nodes[:, 1:2] / shape.length) * [0, 0, 1]
    return [
        Variation("taper along the length", "", 0.01, "softening", 2 * centres[:, 1] / shape.free_length),
        Variation("taper across the width", "", 0.003, "softening", 2 * centres[:, 0] / shape.width),
        Variation("bow", "mm", 0.2, "shape", -(along**2)),
        Variation("S-shaped bow", "mm", 0.05, "shape", along**3),
    ]
