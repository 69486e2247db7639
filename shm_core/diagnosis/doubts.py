"""The reasons for which a test cannot decide. Each says what is wrong, and then what to do."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from shm_core import criteria
from shm_core.comparison import Comparison, Match
from shm_core.diagnosis.search import allowed_compliance
from shm_core.records import Adjustment, Array, Coverage, Defect, Sites
from shm_core.twin import COMPLIANCE, Twin

# By how much a part seems to deform more than its twin, after each of the usual slips.
SLIPS = {
    4.448: "the force were in lbf",
    9.807: "the force were in kgf, or typed ten times too low",
    1000.0: "the force were in kN",
    4448.0: "the force were in kip",
    2.0: "the load's amplitude had been typed for its range",
    0.5: "the load's range had been typed for its amplitude",
    0.1: "the load were typed ten times too high",
}
SLIP_TOLERANCE = 0.08
SIDE_FORCES = (
    "The measured strip deforms as if forces acted on its long sides. If those are free edges, that is a sign of "
    "damage: describe the whole part and its load. Otherwise widen the view."
)
SIDE_FORCES_LEFT = (
    "Even with the findings, the measured strip deforms as if forces acted on its long sides. If those are free edges, "
    "the damage is larger than was found: describe the whole part and its load."
)


class Fault(NamedTuple):
    """A way in which the twin does not describe the test."""

    cause: Literal["registration", "scale", "fixture", "part"]
    reason: str
    place: Defect | None = None  # of a local departure, where it is only the fit of that which needs the fault


def spelt(point: Sequence[float] | Array) -> str:
    names = "xyz" if abs(point[2]) > 0.05 else "xy"
    return ", ".join(f"{name} = {value:z.1f} mm" for name, value in zip(names, point))


def misplaced(comparison: Comparison) -> Iterator[Fault]:
    for doubt in dict.fromkeys(doubt for view in comparison.views for doubt in view.pose.doubts):
        yield Fault(
            "registration",
            f"{doubt[0].upper()}{doubt[1:].rstrip('.')}. Hold the twin's drawing from `shm check` against the part, "
            "and check the files' units and the registration.",
        )


def wrong_scale(twin: Twin, compliance: Adjustment, stiffness_loss: float = 0.0) -> Iterator[Fault]:
    """A large defect's size trades against the compliance, so the `stiffness_loss` leaves that less sure."""
    value = compliance.value
    if value < criteria.NO_DEFORMATION:
        reason = "The part shows no deformation, or the opposite of what this load gives."
        yield Fault("scale", f"{reason} Check the frames and the load.")
    elif abs(value) > allowed_compliance(compliance.error) + criteria.COMPLIANCE_TRADE * stiffness_loss:
        amount = f"{1 + value:.3g} times as much as" if value > 1 else f"{abs(value):.0%} {_more(value)} than"
        slips = [slip for factor, slip in SLIPS.items() if abs((1 + value) / factor - 1) < SLIP_TOLERANCE]
        hint = f", as it would if {slips[0]}" if slips and twin.load.force else ""
        if twin.layup:
            causes = "a ply is missing or lies at another angle, or the load, a modulus or the calibration is wrong"
            step = "Check the lay-up on an offcut, and then the files."
        else:
            causes = "the load, thickness, modulus or fixture in the files is wrong"
            causes += ", or the part has yielded or lost wall along its whole length" if value > 0 else ""
            step = "Check the load's unit, and measure the wall."
        yield Fault("scale", f"The part deforms {amount} the twin{hint}. Either {causes}. {step}")


def _more(value: float) -> str:
    return "more" if value > 0 else "less"


def wrong_travel(twin: Twin) -> Iterator[Fault]:
    """A crosshead's travel includes the machine's stretch, so it can be more than the part's, and never less."""
    if twin.knows_its_load and twin.load.force and twin.load.displacement:
        expected = (1 - twin.load.start) * twin.travel()
        if abs(twin.load.displacement) < (1 - criteria.CALIBRATION_LIMIT) * expected:
            yield Fault(
                "scale",
                f"Under this force the twin moves {expected:.3g} mm, but the displacement is given as "
                f"{twin.load.displacement:g} mm. Check both, and the modulus.",
            )


def wrong_fixture(
    comparison: Comparison, adjustments: Sequence[Adjustment], stiffness_loss: float = 0.0
) -> Iterator[Fault]:
    """The worst departure from the drawing besides the compliance, if it is beyond a fair test's."""
    others = (own for own in adjustments if own.name != COMPLIANCE)
    worst = max(others, key=lambda own: abs(own.value) / own.allowed, default=None)
    if worst and abs(worst.value) > (criteria.STRANGE + criteria.DEPARTURE_TRADE * stiffness_loss) * worst.allowed:
        size = f"the {worst.name} is {abs(worst.value) / worst.allowed:.0f} times its usual size"
        if comparison.is_of_fixture(worst):
            step = "Check that against the set-up, and correct the twin or mount the part again."
            yield Fault("fixture", f"The part is not held as the twin says: {size}. {step}")
        else:
            step = "Check that on the part, and correct the twin."
            yield Fault("part", f"The part is not made or placed as the twin says: {size}. {step}")


def departures(comparison: Comparison, adjustments: Sequence[Adjustment], stiffness_loss: float = 0.0) -> list[Fault]:
    """With a wrong scale, every other departure is out of scale too, and is not named."""
    compliances = [own for own in adjustments if own.name == COMPLIANCE]
    scale = [fault for own in compliances for fault in wrong_scale(comparison.twin, own, stiffness_loss)]
    return scale or list(wrong_fixture(comparison, adjustments, stiffness_loss))


def unexplained(place: Array, score: float) -> str:
    return (
        f"Near {spelt(place)} the measurement departs from the twin by {score:.0f} standard deviations, and no kind "
        "of damage explains it. Look at the paint and the part there, and check it by another method."
    )


def opposite(place: Array) -> str:
    return (
        f"Near {spelt(place)} the part does the opposite of every kind of damage that was looked for, as a doubler "
        "or a stiffer material would. Add to the twin what is there."
    )


def noisy(match: Match) -> str:
    return (
        f"The measurement departs from the twin by {match.misfit:.1f} times its noise, and no kind of damage explains "
        "it. Check the twin against a sound part with `shm compare`."
    )


def badly_fitted(place: Sequence[float]) -> str:
    return (
        f"Something is wrong near {spelt(place)}, but none of the kinds that were looked for explains it. "
        "Check that place by another method, such as ultrasound."
    )


def faint(place: Sequence[float]) -> str:
    return f"There is a faint sign of damage at {spelt(place)}. More load or more frames would settle it."


def perhaps_wild(place: Sequence[float]) -> str:
    return (
        f"At {spelt(place)}, a small defect and a few wild readings fit about equally well. "
        "Renew the paint there, and test again."
    )


def fixture_could_explain(place: Sequence[float]) -> str:
    return (
        f"What looks like damage at {spelt(place)} could also come from how the part is held. "
        "Mount it again, or measure farther from the fixture."
    )


def lost_points(place: Sequence[float]) -> str:
    return (
        f"A patch of points at {spelt(place)} correlates unloaded and is lost under load, as it would beside a crack. "
        "Look at the part there, and correlate again with a smaller subset."
    )


def too_little_seen(share: float, of_region: bool) -> Iterator[str]:
    if share < criteria.LEAST_INSPECTED:
        what = "the region of interest" if of_region else "the face between the supports"
        yield f"Only {share:.0%} of {what} was measured. Widen the view, or give a [region] that it covers."


def too_weak(coverages: Sequence[Coverage], judged: Array, size: float | None) -> Iterator[str]:
    """`judged` are the sites that count; `size` is what must be detectable, by default the area's narrower side."""
    limit = size or narrower_side(coverages[0].sites, judged)
    weak = []
    for coverage in coverages:
        counted = judged if coverage.excited is None else judged & coverage.excited
        areas = coverage.sites.areas[counted]
        if areas.sum() < criteria.LEAST_EXCITED * coverage.sites.areas[judged].sum():
            continue
        if areas[coverage.smallest[counted] <= limit].sum() < criteria.LEAST_SENSITIVE * areas.sum():
            weak.append(coverage)
    if plain := [coverage.family for coverage in weak if not coverage.remedy]:
        yield (
            f"The load is too small for this noise: over most of the area, no {' or '.join(plain)} under "
            f"{limit:.3g} mm would show. Raise the load, or average more frames."
        )
    for coverage in (coverage for coverage in weak if coverage.remedy):
        yield f"Over most of the area, no {coverage.family} under {limit:.3g} mm would show. {coverage.remedy}"


def narrower_side(sites: Sites, chosen: Array) -> float:
    points = sites.positions[chosen]
    if len(points) < 3:
        return sites.spacing
    centred = points - points.mean(axis=0)
    angles = np.radians(np.arange(180))  # a square has no axes of its own
    directions = np.linalg.eigh(centred.T @ centred)[1][:, 1:] @ [np.cos(angles), np.sin(angles)]
    return float(np.ptp(centred @ directions, axis=0).min() + sites.spacing)
