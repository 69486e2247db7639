"""Splits and soft bands on concentric ellipses of one shape, and their stiffness in an endless laminate."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from shm_core.records import Array
from shm_core.twin.laminate.ellipses import AREAS, RADII, SLIDING, STRAINING, Shapes
from shm_core.twin.laminate.endless import Channels, Endless, Span
from shm_core.twin.laminate.layup import Layup

LONGEST, SHORTEST = 0.01, 4.0  # the table's wave numbers: times the wall, and times the thinnest ply
NUMBERS, DIRECTIONS = 30, 32  # of the table's waves; the directions are those of half a turn
_KNOTS = np.geomspace(RADII[0], RADII[-1], 24)  # ρ between which a stiffness is interpolated
_HATS = np.array([np.interp(np.log(RADII), np.log(_KNOTS), unit) for unit in np.eye(len(_KNOTS))])
_ANGLES = np.pi * (np.arange(12) + 0.5) / 12


@dataclass(frozen=True)
class Member:
    """A split, or a band of plies that keeps a share of its `stiffness`."""

    span: Span
    scale: float = 1.0  # of the nest's outline
    stiffness: float = 0.0
    resistance: float = 0.0  # a split's, to heat

    @property
    def is_split(self) -> bool:
        return self.span[0] == self.span[1]

    @property
    def shapes(self) -> Shapes:
        return SLIDING if self.is_split else STRAINING

    @property
    def channels(self) -> int:
        return 2 if self.is_split else 3


@dataclass(frozen=True, eq=False)
class Nest:
    """Its unknowns are each member's in turn: for each of its channels, the amount of each shape."""

    center: Array  # (2,) in plan
    outline: Array  # (2, 2), symmetric: maps the unit disc to its ellipse
    members: tuple[Member, ...]

    @property
    def spans(self) -> tuple[Span, ...]:
        return tuple(member.span for member in self.members)

    @property
    def area(self) -> float:
        return float(np.pi * np.linalg.det(self.outline))

    @cached_property
    def layout(self) -> list[tuple[Member, slice, slice]]:
        """Each member, with its channels and its unknowns among all."""
        found, channel, unknown = [], 0, 0
        for member in self.members:
            count = member.channels * len(member.shapes)
            found.append((member, slice(channel, channel + member.channels), slice(unknown, unknown + count)))
            channel, unknown = channel + member.channels, unknown + count
        return found


@lru_cache(maxsize=64)
def _pair_weights(first: Shapes, first_scale: float, second: Shapes, second_scale: float) -> Array:
    """(shapes · shapes, knots · angles): what the stiffness at each knot counts for, between each pair of shapes."""
    radial = [
        scale**2 * shapes.radial(scale * RADII) * RADII ** (shapes is SLIDING)
        for shapes, scale in ((first, first_scale), (second, second_scale))
    ]
    along = (radial[0][:, None] * radial[1] * RADII) @ _HATS.T * (RADII[1] - RADII[0])
    around = first.angular(_ANGLES).conj()[:, None] * second.angular(_ANGLES) / (2 * np.pi * len(_ANGLES))
    return (along[..., None] * around[:, :, None]).reshape(len(first) * len(second), -1)


class Stiffness:
    """By Parseval's theorem, from a table of the endless laminate's stiffness against each wave."""

    def __init__(self, layup: Layup) -> None:
        self._layup, self._tables = layup, dict[tuple[Span, ...], Array]()
        self._numbers = np.geomspace(LONGEST / layup.thickness, SHORTEST / np.diff(layup.planes).min(), NUMBERS)
        angles = np.pi * np.arange(DIRECTIONS) / DIRECTIONS
        waves = self._numbers[:, None, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        self._endless = Endless(layup, waves.reshape(-1, 2))

    def _table(self, nest: Nest, slides: Array) -> Array:
        """(numbers, directions of a whole turn, c, c), for slides of unit slope, with which it varies least."""
        if nest.spans not in self._tables:
            table = self._endless.respond(Channels.of(self._layup, nest.spans))[1]
            scales = self._numbers[:, None, None, None] ** (slides[:, None] + slides)
            table = table.reshape(NUMBERS, DIRECTIONS, *table.shape[1:]) / scales
            self._tables[nest.spans] = np.concatenate([table, table.conj(), table[:, :1]], axis=1)
        return self._tables[nest.spans]

    def _at_knots(self, nest: Nest) -> Array:
        """(knots · angles, c, c), for slides of unit slope on the unit disc."""
        slides = np.concatenate([[int(member.is_split)] * member.channels for member in nest.members])
        table = self._table(nest, slides)
        x, y = np.linalg.solve(nest.outline, [np.cos(_ANGLES), np.sin(_ANGLES)])
        column, turn = np.divmod(np.arctan2(y, x) % (2 * np.pi) / np.pi * DIRECTIONS, 1)
        column, turn = column.astype(int), turn[:, None, None]
        rays = (1 - turn) * table[:, column] + turn * table[:, column + 1]
        numbers = _KNOTS[:, None] * np.hypot(x, y)
        row, rise = np.divmod(np.interp(np.log(numbers), np.log(self._numbers), range(NUMBERS)), 1)
        row = row.astype(int)
        rise = rise[..., None, None]
        ray = np.arange(len(_ANGLES))
        found = (1 - rise) * rays[row, ray] + rise * rays[np.minimum(row + 1, NUMBERS - 1), ray]
        # Beyond the table a split lies in an endless solid, whose stiffness goes with the wave number.
        scales = (np.hypot(x, y) * np.sqrt(np.minimum(self._numbers[-1] / numbers, 1)))[..., None] ** slides
        return (found * scales[..., None] * scales[..., None, :]).reshape(-1, len(slides), len(slides))

    def compliance(self, nest: Nest) -> Array:
        """(c, c), of one member: from an even stress on it to the sum over its area of how far it slides or strains."""
        [member] = nest.members
        sums = member.scale**2 * np.linalg.det(nest.outline) * member.shapes.sampled[0] @ AREAS
        works = np.kron(np.eye(member.channels), sums)
        return works @ np.linalg.solve(self.of(nest), works.T)

    def of(self, nest: Nest) -> Array:
        """(unknowns, unknowns)."""
        at_knots, size = self._at_knots(nest), nest.layout[-1][2].stop
        matrix = np.zeros((size, size))
        for number, (first, channels, rows) in enumerate(nest.layout):
            for second, others, columns in nest.layout[number:]:
                weights = _pair_weights(first.shapes, first.scale, second.shapes, second.scale)
                block = (weights @ at_knots[:, channels, others].reshape(len(at_knots), -1)).real
                block = block.reshape(len(first.shapes), -1, first.channels, second.channels).transpose(2, 0, 3, 1)
                matrix[rows, columns] = block.reshape(rows.stop - rows.start, -1)
                matrix[columns, rows] = matrix[rows, columns].T
            if not first.is_split:
                # A band of stiffness A that keeps the share s strains further against a spring of A s/(1 − s).
                spring = self._layup.stretching(*first.span) * first.stiffness / (1 - first.stiffness)
                values = first.scale * first.shapes.sampled[0]
                matrix[rows, rows] += np.kron(spring, values * AREAS @ values.T)
        return matrix * np.linalg.det(nest.outline)
