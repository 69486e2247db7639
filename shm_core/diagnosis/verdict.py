"""Decide between damaged, intact and inconclusive, and say why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shm_core import criteria
from shm_core.comparison import Comparison, Match
from shm_core.damage import gap_between
from shm_core.diagnosis import doubts, glitch
from shm_core.diagnosis.doubts import Fault
from shm_core.diagnosis.findings import anomalies, around_peak, fits_badly, kinds_at, without
from shm_core.diagnosis.search import Search, allowed_compliance
from shm_core.records import Defect, Finding, Verdict
from shm_core.twin import Twin

Lead = tuple[str, Defect | None]  # a reason for doubt, and the place that it points at


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reasons: Sequence[str]
    findings: Sequence[Finding]


def decide(search: Search, findings: Sequence[Finding], faults: Sequence[Fault], weaknesses: Sequence[str]) -> Decision:
    """`faults` of the twin or its registration undo any finding. `weaknesses` of the test only rule out intact."""
    if faults:
        local = anomalies((fault.place for fault in faults if fault.place), search.scan)
        return Decision("inconclusive", [*(fault.reason for fault in faults), *weaknesses], local)
    left = list(_left_over(search))
    lost = [lead for lead in _lost(search) if all(gap_between(lead[1], own.defect) > 0 for own in findings)]
    if findings:
        rests = {index: without(search, index) for index in search.damage}
        poor = [index for index, rest in rests.items() if fits_badly(search, rest)]
        against = [*_stiffer(search, bool(left)), *_against_findings(search, rests, poor)]
        against += left if _matters(search) else []
        if not against:
            unexplained = [search.best.hypotheses[index].defects[0] for index in poor]
            kept = [own for own in findings if all(gap_between(own.defect, at) > max(at.size) for at in unexplained)]
            odd = [*((doubts.badly_fitted(place.place), place) for place in unexplained), *lost]
            remarks = [*_remarks(search, bool(left)), *(reason for reason, _ in odd)]
            if kept:  # one beside a bad fit may only be making up for it
                odd += [("", own.defect) for own in findings if all(own is not one for one in kept)]
                return Decision("damaged", remarks, [*kept, *anomalies((place for _, place in odd), search.scan)])
            against = list(odd)
        leads = [*against, *(("", own.defect) for own in findings), *lost]
    else:
        leads = [*left, *lost, *_ambiguous(search), *((doubts.faint(own.place), own) for own in search.faint[:1])]
        leads += [(doubts.SIDE_FORCES, None)] if search.comparison.needs_side_forces(search.best.match) else []
        leads += [(weakness, None) for weakness in weaknesses]
    if not leads:
        return Decision("intact", [_even_loss(search.comparison), *_set_aside(search)], ())
    places = [place for _, place in leads if place]
    return Decision("inconclusive", [reason for reason, _ in leads if reason], anomalies(places, search.scan))


def twin_faults(search: Search, stiffness_loss: float) -> Iterator[Fault]:
    """The ways in which the twin, even with the findings, does not describe this test.

    The findings then fall, so the figures are those of the twin as drawn, which `shm compare` gives too.
    """
    comparison, best = search.comparison, search.best
    lost = max(stiffness_loss, 0.0) if np.isfinite(stiffness_loss) else 0.0
    for fault in doubts.departures(comparison, comparison.adjustments(best.match), lost):
        as_drawn = (own for own in doubts.departures(comparison, comparison.adjustments()) if own.cause == fault.cause)
        yield next(as_drawn, None) or _only_with_damage(search, fault)
        if fault.cause == "scale":
            return
    for index in search.damage:
        if (own := best.hypotheses[index]).source != "history" and (reason := own.twin_fault(comparison)):
            yield Fault("part", reason)


def _only_with_damage(search: Search, fault: Fault) -> Fault:
    """The twin as drawn has no such fault, so it may be the fit that is wrong. The departure itself is real."""
    scan = search.first_scan
    place = around_peak(scan, np.max([abs(own).max(axis=1) for own in scan.left.values()], axis=0))
    reason = f"With the damage that fits it best, {fault.reason[0].lower()}{fault.reason[1:]}"
    return Fault(fault.cause, f"{doubts.badly_fitted(place.place)} {reason}", place)


def _highest(search: Search) -> tuple[np.ndarray, float]:
    """At each site, the greatest size of any score of what is left; and the least that counts as unexplained."""
    scores = np.max([abs(own).max(axis=1) for own in search.scores().values()], axis=0)
    signal = search.comparison.signal_error**2 * search.signal(search.best)
    limit = float(np.sqrt(search.scan.spread**2 * search.scan.detection + signal))
    if limit < scores.max() < 2 * limit:
        shrunk = [abs(own) * search.scan.second_look[family] for family, own in search.scores().items()]
        scores = np.max([own.max(axis=1) for own in shrunk], axis=0)
    return scores, limit


def _left_over(search: Search) -> Iterator[Lead]:
    scores, limit = _highest(search)
    if scores.max() > limit:
        place = search.scan.sites.positions[scores.argmax()]
        yield doubts.unexplained(place, scores.max()), around_peak(search.scan, scores)
    elif search.best.match.misfit > criteria.UNEXPLAINED_MISFIT:
        yield doubts.noisy(search.best.match), None


def _matters(search: Search) -> bool:
    """Whether what is left is much, beside what the findings explain."""
    match = search.best.match
    excess = max((match.misfit**2 - 1) * len(match.white), _highest(search)[0].max() ** 2)
    return bool(excess > (1 - criteria.MOSTLY) * search.signal(search.best))


def _lost(search: Search) -> Iterator[tuple[str, Defect]]:
    for place in search.gaps:
        yield doubts.lost_points(place.place), place


def _stiffer(search: Search, left_over: bool) -> Iterator[Lead]:
    """A place that does the opposite of every kind is mimicked well by defects around it."""
    scan = search.first_scan
    longest = max(max(search.best.hypotheses[index].defects[0].size) for index in search.damage)
    lowest = np.max([-own.min(axis=1) for own in scan.left.values()], axis=0)
    gain = scan.match.deviance - search.best.deviance
    is_simpler = left_over and lowest.max() ** 2 > criteria.MOSTLY * gain
    if longest > criteria.LONG * np.ptp(scan.sites.positions, axis=0).max() and not is_simpler:
        return
    # A faint defect has lobes of the other sign. It stands if it leaves nothing, and explains more than a lobe does.
    share = max(1 - criteria.MOSTLY, 0 if left_over else criteria.MOSTLY / len(search.damage))
    outweighed = lowest.max() ** 2 < share * gain
    if lowest.max() > criteria.OPPOSITE * max(own.max() for own in scan.left.values()) and not outweighed:
        place = around_peak(scan, lowest)
        if all(gap_between(place, search.best.hypotheses[index].defects[0]) > 0 for index in search.damage):
            yield doubts.opposite(scan.sites.positions[lowest.argmax()]), place


def _against_findings(search: Search, rests: dict[int, Match], poor: Sequence[int]) -> Iterator[Lead]:
    """One defect at least must fit well, and beat both wild readings and a fixture that is far from its drawing."""
    comparison, match, sure, unsure = search.comparison, search.best.match, 0, []
    for index, rest in rests.items():
        own = search.best.hypotheses[index]
        place = own.defects[0].place
        freed = [comparison.match(one.prediction, one.noise, loose=True, freed=True).deviance for one in (rest, match)]
        if index in poor:
            unsure.append(doubts.badly_fitted(place))
        elif kinds_at(search, index).get(glitch.FAMILY, 0) > criteria.RIVAL:
            unsure.append(doubts.perhaps_wild(place))
        elif freed[0] - freed[1] < search.threshold(own) - criteria.FAINT_MARGIN:
            unsure.append(doubts.fixture_could_explain(place))
        else:
            sure += 1
    yield from ((reason, None) for reason in unsure if not sure)


def _ambiguous(search: Search) -> Iterator[Lead]:
    """Wild readings that won narrowly over a defect."""
    for contest in search.contests:
        if 0.5 < contest.probabilities.get(glitch.FAMILY, 0) < 1 - criteria.RIVAL:
            yield doubts.perhaps_wild(contest.place.place), contest.place


def _set_aside(search: Search) -> Iterator[str]:
    for own in search.best.hypotheses:
        if own.is_by_design(search.comparison):
            place = doubts.spelt(own.defects[0].place)
            yield f"The gap in the readings at {place} acts as a hole, and is taken for one."
    places = [own.defects[0].place for own in search.best.hypotheses if own.family == glitch.FAMILY]
    if places:
        yield f"Wild readings, which no defect could cause, were set aside at {'; '.join(map(doubts.spelt, places))}."


def _even_loss(comparison: Comparison) -> str:
    twin: Twin = comparison.twin
    if not twin.knows_its_load:
        return (
            "A patch cannot show a loss of wall that is even over the whole view, or that runs along the load through "
            "most of it; nor damage at the view's rim or inside a gap. Measure the wall, and let the views overlap."
        )
    if twin.structure.imposed.any():
        return (
            "With no force given, an even loss of wall over the whole measured area does not show at all, however "
            "deep. Give the force as well, or measure the wall."
        )
    allowed = allowed_compliance(comparison.compliance().error)
    if twin.layup:
        return f"A missing or turned ply that changes the whole area's stiffness by under {allowed:.0%} does not show."
    return (
        f"An even loss of up to {allowed:.0%} of the wall over the whole measured "
        "length cannot be told from a lower modulus; a thickness gauge settles that."
    )


def _remarks(search: Search, left_over: bool) -> Iterator[str]:
    if left_over:
        yield "The findings explain most of the measurement but not all, so their shapes are approximate."
    if search.comparison.needs_side_forces(search.best.match):
        yield doubts.SIDE_FORCES_LEFT
    twin, response = search.comparison.twin, search.best.match.prediction.response
    free = ~twin.structure.contact[twin.part.elements].any(axis=1)
    if response.voids and response.von_mises[free].max(initial=0) > (twin.material.yield_strength or np.inf):
        yield "The material beside the damage has probably yielded, which makes it look larger than it is."
    yield from _set_aside(search)
