"""Splits and soft zones as `Defect`s in space, and as nests in a shell's plan."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shm_core.records import Array, Defect, Split
from shm_core.records.defects import as_triple
from shm_core.twin.laminate.endless import Span
from shm_core.twin.laminate.nests import Member, Nest
from shm_core.twin.laminate.shell import Shell

BANDS = 4  # into which a soft zone through a whole skin is cut, each to strain by its own amount
SOFTEST = 0.01


def defect_of(shell: Shell, nest: Nest, member: Member) -> Defect:
    """It lies under the outer face, or under the inner one if that is its own skin's and may be seen."""
    layup = shell.layup
    back = bool(shell.part.back) and len(layup.sections) > 1 and member.span[1] <= layup.sections[0].stop
    place, axes = shell.on_face(nest.center, back)
    halves, directions = np.linalg.eigh(member.scale * nest.outline)
    across, along = (0, 1) if abs(directions[0, 0]) >= abs(directions[0, 1]) else (1, 0)
    heights, sign = layup.planes[list(member.span)], -1 if back else 1
    top, bottom = sorted((heights + layup.thickness if back else 0.0 - heights).tolist())
    defect = Defect(
        outline="circle",
        place=as_triple(place),
        size=(2 * float(halves[across]), 2 * float(halves[along])),
        depth=(top, bottom),
        normal=as_triple(sign * axes[2]),
        curvature=sign * shell.curvature * float(directions[0, across]) ** 2,
        along=as_triple(np.sign(directions[1, along]) * directions[:, along] @ axes[:2]),
        stiffness=member.stiffness,
    )
    if not member.is_split:
        return defect
    return Split(**vars(defect), interface=layup.ply_under(member.span[0]), resistance=member.resistance)


def span_of(shell: Shell, defect: Defect) -> Span:
    """The planes that are nearest to its top and its bottom."""
    layup, depths = shell.layup, np.array(defect.depth)
    on_back = shell.on_face(shell.plan(np.array(defect.place)))[1][2] @ defect.normal < 0
    heights = depths - layup.thickness if on_back else -depths
    low, high = sorted(abs(layup.planes - heights[:, None]).argmin(axis=1).tolist())
    return low, high


def carries(shell: Shell, defect: Defect) -> bool:
    """A split between two laminae, or a zone of one skin's plies that keeps some of its stiffness."""
    if defect.material or defect.ply or min(defect.size) <= 0:
        return False
    (low, high), laminae = span_of(shell, defect), shell.layup.laminae
    if isinstance(defect, Split):
        return 0 < low < len(laminae)
    in_plies = low < high and all(lamina.ply for lamina in laminae[low:high])
    return type(defect) is Defect and in_plies and SOFTEST <= defect.stiffness < 1


def outline_of(shell: Shell, defect: Defect) -> tuple[Array, Array]:
    """Its centre in plan, and the matrix that maps the unit disc to it. A rectangle keeps its area."""
    center = shell.plan(np.array(defect.place))
    directions = defect.axes[:2] @ shell.on_face(center)[1][:2].T
    halves = np.divide(defect.size, 2 if defect.outline == "circle" else np.sqrt(np.pi))
    return center, directions.T * halves @ directions


def bands(low: int, high: int, count: int) -> list[Span]:
    planes = np.unique(np.linspace(low, high, count + 1).round().astype(int)).tolist()
    return list(zip(planes, planes[1:]))


def nests_of(shell: Shell, defects: Sequence[Defect]) -> list[Nest]:
    """Those that share a centre and a shape are solved as one."""
    nests: list[Nest] = []
    for defect in sorted(defects, key=lambda own: -np.prod(own.size)):
        center, outline = outline_of(shell, defect)
        low, high = span_of(shell, defect)
        skin = next(section for section in shell.layup.sections if low in section)
        spans = bands(low, high, max(BANDS * (high - low) // len(skin), 1)) or [(low, high)]
        for index, nest in enumerate(nests):
            scale = float(np.trace(outline) / np.trace(nest.outline))
            if np.allclose([center, *outline], [nest.center, *scale * nest.outline], atol=0.02 * np.trace(outline)):
                members = (Member(span, scale, defect.stiffness) for span in spans)
                nests[index] = replace(nest, members=(*nest.members, *members))
                break
        else:
            nests.append(Nest(center, outline, tuple(Member(span, 1.0, defect.stiffness) for span in spans)))
    return nests
