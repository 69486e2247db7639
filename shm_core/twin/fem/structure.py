"""What a shape hands to the solver: a mesh, supports, loads, and the ways in which a real test departs from them."""

from dataclasses import dataclass
from typing import Literal

from shm_core.records import Array, Part

POISSON = "Poisson's ratio"  # the name of that variation


@dataclass(frozen=True)
class Variation:
    """One unit of a departure from the drawing, with the standard deviation that a fair test allows.

    `pattern` is per element for a `softening`; a tensor, or one per element, for a change of `elasticity`; and per
    node (n, 3) for an `offset` of the supports, an extra `force`, a change of `shape`, or a `displacement` as it is.
    """

    name: str
    unit: str
    prior: float
    kind: Literal["offset", "force", "softening", "elasticity", "shape", "displacement"]
    pattern: Array
    band: str = ""  # those of one band share a strength that is fitted to each test, and `prior` is then the most

    @property
    def is_of_the_part(self) -> bool:
        """Whether it stays the same when the part is mounted again, as the fixture's departures do not."""
        return self.kind in ("softening", "elasticity", "shape")


@dataclass(frozen=True)
class Structure:
    """Nodes are numbered along the part, which keeps the solver's band narrow."""

    part: Part
    equations: Array  # (n, 3): each displacement's unknown; -1 where it is held, and shared where nodes move as one
    force: Array  # (n, 3)
    imposed: Array  # (n, 3) displacements of held nodes
    contact: Array  # (n,) bool: under a grip or near a roller, where the twin cannot be trusted
    variations: tuple[Variation, ...]
    frames: Array | None = None  # (n, 3, 3): the directions, as rows, that `equations` refer to if not x, y and z
    springs: Array | None = None  # (n, 3, 3): from each node to the ground
