"""Whether one ply that is missing, or laid at another angle, explains a laminate's measurement."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import numpy as np

from shm_core import criteria
from shm_core.comparison import Comparison, Match
from shm_core.damage import Scan
from shm_core.diagnosis.doubts import Fault, wrong_scale
from shm_core.errors import ShmError
from shm_core.records import Array
from shm_core.twin import Twin, TwinSpec
from shm_core.twin.laminate.layup import Layup

FORESEEN, SOLVED = (0.4, 2.5), (0.85, 1.15)  # how strong a slip's signal may be: to first order, and in full
FORESIGHT = 0.1  # of what a wrong scale explains: by how much a slip may fit better than is foreseen
MOST_SOLVED = 6  # slips
MOST_APART = 16  # plies of a solid laminate, beyond which like ones are tried together


@dataclass(frozen=True)
class Slip:
    plies: tuple[int, ...]  # any one of them
    angle: float | None  # at which it really lies; None if it is missing

    def __str__(self) -> str:
        how = "were missing" if self.angle is None else f"lay at {self.angle:g}°"
        return f"ply {' or '.join(map(str, self.plies))} {how}"

    @property
    def _typical(self) -> int:
        return self.plies[len(self.plies) // 2]

    def made(self, spec: TwinSpec) -> TwinSpec:
        """The twin file as it would then be."""
        layers, numbers = [], count(1)
        for layer in spec.layers:
            laid = [self.angle if next(numbers) == self._typical else angle for angle in layer.angles or ()]
            if angles := tuple(angle for angle in laid if angle is not None):
                layers.append(layer.model_copy(update={"angles": angles}))
            elif not layer.angles:
                layers.append(layer)
        return spec.model_copy(update={"layers": tuple(layers)})

    def stiffnesses(self, spec: TwinSpec, drawn: Layup) -> list[Array]:
        """From the strains of the drawn twin's levels to the stresses that stand for it, where the wall is held."""
        before, after = drawn.level_stiffness, Layup.of(self.made(spec)).level_stiffness
        # With no core to hold it straight, it may be nearer to a wall that is free.
        return [after - before, *[(after - before) @ np.linalg.solve(after, before)] * (len(drawn.sections) == 1)]


def slips_of(layup: Layup) -> list[Slip]:
    """Each ply may be missing, or lie as any other does or as its own mirror image."""
    groups: dict[object, list[int]] = {}
    for ply, index in layup.plies.items():
        lamina = layup.laminae[index]
        half = sum(lamina.z) > -layup.thickness
        apart = len(layup.skins) == 1 and len(layup.plies) <= MOST_APART
        groups.setdefault(ply if apart else (half, lamina.material, lamina.angle), []).append(ply)
    angles = {sign * layup.laminae[index].angle for index in layup.plies.values() for sign in (1, -1)}
    others = sorted({90 - (90 - angle) % 180 for angle in {0, 90, *angles}})
    slips = []
    for plies in groups.values():
        laid, has_company = (
            layup.laminae[layup.plies[plies[0]]].angle,
            len(layup.plies_of(layup.section_of(plies[0]))) > 1,
        )
        slips += [Slip(tuple(plies), angle) for angle in others if (angle - laid) % 180]
        slips += [Slip(tuple(plies), None)] * has_company
    return slips


def _foreseen(comparison: Comparison, slips: Sequence[Slip]) -> Array:
    """(slips · ways, n): what each adds to the readings, to first order."""
    signals = []
    for case, twin in enumerate(comparison.twins):
        assert twin.splits
        shell = twin.splits.shell
        stresses = shell.intact @ np.array(
            [own.T for slip in slips for own in slip.stiffnesses(twin.spec, shell.layup)]
        )
        signals.append(comparison.read(shell.solved().solve(shell.forces(stresses)), case))
    return np.sum(signals, axis=0)


def _solved(comparison: Comparison, slip: Slip) -> Array:
    """(n,): the same in full, from a twin of that lay-up on the same cells."""
    signal = np.zeros(len(comparison.values))
    for case, twin in enumerate(comparison.twins):
        assert twin.splits
        analysis = twin.spec.analysis.model_copy(update={"element_size": twin.splits.shell.size})
        with suppress(ShmError):  # such a part would buckle, which this one did not
            other = Twin(slip.made(twin.spec).model_copy(update={"analysis": analysis}), twin.load)
            if other.part.nodes.shape == twin.part.nodes.shape:
                signal += comparison.read(
                    (other.respond().displacement - twin.respond().uncracked.displacement)[None], case
                )[0]
    return signal


def _costs(match: Match, signals: Array, count: int, strengths: tuple[float, float]) -> Array:
    """(count,): the χ² that each slip leaves, with the best mixture of its own signals that has such a strength."""
    white = match.noise.whiten(signals)
    white, cleaned = (own.reshape(count, -1, own.shape[1]) for own in (white, match.nuisance.clean(white)))
    along, between = white @ match.white, cleaned @ white.mT
    amounts = np.linalg.solve(between + np.eye(along.shape[1]), along[..., None])[..., 0]
    amounts += (amounts.sum(axis=1).clip(*strengths) - amounts.sum(axis=1))[:, None] / along.shape[1]
    return match.chi_square + np.einsum("si,sij,sj->s", amounts, between, amounts) - 2 * (amounts * along).sum(axis=1)


def layup_doubts(scan: Scan) -> list[Fault]:
    """A fault of the part, if a slip fits better than any load, grip or defect; one of scale, if as well as a load."""
    comparison, twin = scan.comparison, scan.comparison.twin
    if not (twin.layup and twin.knows_its_load):
        return []
    loose, slips = comparison.rematch(comparison.intact, loose=True), slips_of(twin.layup)
    match = comparison.match(comparison.as_drawn, loose.noise)
    # To beat a defect, a slip must explain more than any probe does, or most of all that there is.
    most = criteria.MOSTLY * max(loose.chi_square - len(loose.white), 0)
    plainly = scan.spread**2 * scan.detection + min(max(own.max() for own in scan.left.values()) ** 2, most)
    needed = -criteria.RIVAL_MARGIN if any(wrong_scale(twin, comparison.compliance())) else plainly
    costs = _costs(match, _foreseen(comparison, slips), len(slips), FORESEEN)
    if loose.chi_square - costs.min() < min(needed, needed / 2) - FORESIGHT * (match.chi_square - loose.chi_square):
        return []
    slips = [slips[index] for index in costs.argsort()[:MOST_SOLVED]]
    costs = _costs(match, np.array([_solved(comparison, slip) for slip in slips]), len(slips), SOLVED)
    gain = loose.chi_square - costs.min()
    close = costs < costs.min() + criteria.RIVAL_MARGIN + comparison.signal_error**2 * max(gain, 0)
    named = ", or if ".join(str(slips[index]) for index in costs.argsort() if close[index])
    reason = f"The lay-up is in doubt: the part deforms much as it would if {named}"
    if gain > plainly:
        step = "Check the lay-up on an offcut, and correct the twin."
        return [Fault("part", f"{reason}, and no error of the load fits as well. {step}")]
    return [Fault("scale", f"{reason}.")] if gain > needed else []
