"""Which of an inspection's findings are defects seen before, although the part may have been mounted differently."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from shm_core.records import ANOMALY, Array, Defect, Finding, Part, Result
from shm_core.records.arrays import transform
from shm_core.records.defects import Triple, as_triple

MARGIN = 0.5  # mm by which two footprints may miss each other and still be one defect
BREADTH = 2.0  # mm: the least that a footprint counts as, since a crack's has none and its place has an error


@dataclass(frozen=True)
class Mounting:
    """From an earlier inspection's frame to a later one's: a half turn about z, or none, and then a shift."""

    turned: bool = False
    shift: Triple = (0.0, 0.0, 0.0)

    def move(self, finding: Finding) -> Finding:
        if self == Mounting():
            return finding
        matrix = np.diag([-1.0, -1.0, 1.0, 1.0]) if self.turned else np.eye(4)
        matrix[:3, 3] = self.shift
        tips = tuple(replace(tip, place=as_triple(transform(matrix, np.array(tip.place)))) for tip in finding.tips)
        return replace(finding, defect=finding.defect.moved(matrix), tips=tips)


def overlap(one: Finding, other: Finding) -> bool:
    """Whether two footprints touch, under the same face."""
    first, second = one.defect, other.defect
    reach = (math.hypot(*first.size) + math.hypot(*second.size)) / 2 + 2 * (BREADTH + MARGIN)
    if math.dist(first.place, second.place) > reach or np.dot(first.normal, second.normal) <= 0:
        return False
    return _boxes_touch(first, second) and _boxes_touch(second, first)


def _boxes_touch(frame: Defect, other: Defect) -> bool:
    plans = [frame.local(defect.footprint())[:, :2] for defect in (frame, other)]
    middles = [(plan.min(axis=0) + plan.max(axis=0)) / 2 for plan in plans]
    sides = [np.maximum(np.ptp(plan, axis=0), BREADTH) for plan in plans]
    return bool((abs(middles[0] - middles[1]) <= (sides[0] + sides[1]) / 2 + MARGIN).all())


def distance(one: Finding, other: Finding) -> float:
    return math.dist(one.defect.center, other.defect.center)


def nearest(earlier: Finding, findings: Sequence[Finding]) -> int | None:
    """The index of the closest finding that overlaps the earlier one."""
    touching = [index for index, finding in enumerate(findings) if overlap(earlier, finding)]
    return min(touching, key=lambda index: distance(earlier, findings[index]), default=None)


def find_mounting(earlier: Sequence[Finding], findings: Sequence[Finding], may_shift: Array, part: Part) -> Mounting:
    """Of the mountings that registration cannot tell apart, the one under which most defects are found again.

    `may_shift` (3,) says along which axes the positions may have shifted.
    """

    def found_again(mounting: Mounting) -> int:
        pairs = [(old, nearest(mounting.move(old), findings)) for old in earlier]
        certain = mounting == Mounting()
        return len({i for old, i in pairs if i is not None and (certain or _could_become(old, findings[i]))})

    best, most = Mounting(), found_again(Mounting())
    for turned in (False, True):
        for mounting in _candidates(earlier, findings, may_shift, turned):
            if most == min(len(earlier), len(findings)):
                return best
            if (count := found_again(mounting)) > most:
                if turned and not _is_symmetric(part):
                    return best
                best, most = mounting, count
    return best


def _candidates(
    earlier: Sequence[Finding], findings: Sequence[Finding], may_shift: Array, turned: bool
) -> Iterator[Mounting]:
    """No shift, and then each that lays an earlier defect on a finding, the least first."""
    yield Mounting(turned)
    olds = [Mounting(turned).move(old) for old in earlier if may_shift.any()]
    shifts = {}
    for old, new in product(olds, findings):
        shift = as_triple(np.subtract(new.defect.place, old.defect.place) * may_shift)
        if _could_become(old, new) and overlap(Mounting(shift=shift).move(old), new):
            shifts[tuple(round(each / MARGIN) for each in shift)] = shift  # nearly equal ones are tried once
    for shift in sorted(shifts.values(), key=np.linalg.norm):
        yield Mounting(turned, shift)


def _could_become(old: Finding, new: Finding) -> bool:
    """Damage does not heal, so something half as large, in a place that merely could be its own, is another defect."""
    before, after = old.measures[0], new.measures[0]
    if ANOMALY in (old.kind, new.kind) or before.name != after.name:
        return 1 / 2 < max(new.defect.size) / max(*old.defect.size, MARGIN) < 3
    if before.worsens > 0:
        return after.value > before.value / 2
    return max(new.defect.size) > max(old.defect.size) / 2


def relative_axes(result: Result) -> Array:
    """Along which of x, y and z no measurement fixes the position."""
    return np.array([all(axis in survey.pose.relative_axes for survey in result.surveys) for axis in "xyz"])


def play_of(result: Result) -> Array:
    """How far along x, y and z the measured area may lie from where it was put, which is the middle."""
    geometry = result.twin["geometry"]
    if not (relative := relative_axes(result)).any():
        return np.zeros(3)
    if not result.is_of_whole_part:  # its frame is the sensor's, which may have been pointed anywhere
        return np.full(3, np.inf)
    measured = np.vstack([survey.measurement.positions[survey.measurement.valid] for survey in result.surveys])
    room = np.ptp(result.part.nodes, axis=0) - [0, 2 * geometry.get("grip_length", 0), 0]
    return relative * np.maximum(room - np.ptp(measured, axis=0), MARGIN) / 2


def _is_symmetric(part: Part) -> bool:
    """Whether the visible face covers itself after half a turn."""
    from shm_core.twin import Surface  # slow to import, and seldom needed

    surface = Surface(part, np.zeros(len(part.nodes), bool))
    where = surface.locate(surface.centres * [-1, -1, 1])
    return bool(max(where.outside.max(), abs(where.height).max()) < MARGIN)
