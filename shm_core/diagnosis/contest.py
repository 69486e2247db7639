"""Which kind of damage, in which of its forms, best explains one find."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from shm_core import criteria
from shm_core.damage import Hypothesis, Scan
from shm_core.damage.indications import ruled_out
from shm_core.diagnosis import glitch
from shm_core.diagnosis.fit import Fit, matched
from shm_core.diagnosis.leads import NEIGHBOURHOOD, leads_at_peak, leads_near, of_family, sites_over
from shm_core.records import Defect

if TYPE_CHECKING:
    from shm_core.diagnosis.search import Search

ERROR_MODES = 10  # about how many ways the twin's error in a signal has, which tempers the odds between kinds


@dataclass(frozen=True)
class Contest:
    """What else was fitted to one defect."""

    place: Defect
    probabilities: dict[str, float]  # by family


def contest(search: "Search", index: int, was_given: bool) -> tuple[Fit, Contest]:
    """Let every other kind, and wild readings, try to explain one hypothesis; give the winner in its best form.

    A start that `was_given` may have led its fit astray. If it loses or leaves signs, the scan's is tried too.
    """
    comparison, first = search.comparison, search.best
    own, error = first.hypotheses[index], comparison.signal_error
    # Where the noise swells to hold a signal, χ² counts far more of it than the deviance does.
    signal = min(search.signal(first), 2 * max(comparison.intact.deviance - first.deviance, 0))
    doubt = 1 + error**2 * signal / ERROR_MODES
    # A kind's plainest form may be a good way behind, and still win in its best.
    margin = criteria.RIVAL_MARGIN * doubt + (3 * error) ** 2 * signal
    others = [other for other in first.hypotheses if other is not own]
    scan = search.scan_under(matched(comparison, others, first.match) if others else comparison.intact)
    entrants = {own.family: first}

    def leader() -> Fit:
        return min(entrants.values(), key=lambda entrant: entrant.score)

    def enter(leads: Iterable[Hypothesis]) -> None:
        for lead in leads:
            kin = entrants.get(lead.family)
            to_beat = min(leader().score + margin, kin.score if kin else np.inf)
            if trial := search.better(_with(first, index, lead), first, to_beat - first.score):
                entrants[lead.family] = trial

    enter(_challengers(search, own, scan))
    around = sites_over(scan.sites, own.defects[0], NEIGHBOURHOOD * scan.sites.spacing)
    if was_given and around.any() and (leader() is not first or search.has_signs(around)):
        enter(leads_at_peak(scan, own.family, scan.left[own.family] * around[:, None]))
    most = leader().score + margin
    finalists = {name: polished(search, one, index) for name, one in entrants.items() if one.score <= most}
    winner = min(finalists.values(), key=lambda finalist: finalist.score)
    weights = {name: np.exp((winner.score - one.score) / doubt / 2) for name, one in finalists.items()}
    shares = {name: float(weight / sum(weights.values())) for name, weight in weights.items()}
    return winner, Contest(winner.hypotheses[index].defects[0], shares)


def polished(search: "Search", fitted: Fit, index: int, crowded: bool = False) -> Fit:
    """With one hypothesis in the best of its kind's forms."""
    own = fitted.hypotheses[index]
    tried = set(own.forms)
    while own.family != glitch.FAMILY:
        rivals = of_family(own.family, own.rivals(crowded))
        if not (rival := next((one for one in rivals if not tried.issuperset(one.forms)), None)):
            break
        tried.update(rival.forms)
        fitted = search.better(_with(fitted, index, rival), fitted, 0.0) or fitted
        own = fitted.hypotheses[index]
    return fitted


def _challengers(search: "Search", own: Hypothesis, scan: Scan) -> Iterable[Hypothesis]:
    """From the `scan` of what the other hypotheses leave."""
    defect, model_map = own.defects[0], search.model_map
    near = sites_over(scan.sites, defect, 2 * scan.sites.spacing)
    if not near.any():
        return
    spared = ruled_out(model_map, own.family, near) if model_map and not search.has_signs(near) else set()
    scored = {leads[0].family: leads for leads in leads_near(scan, scan.left, near)} if len(scan.kinds) > 1 else {}
    resembling = [name for name, kind in scan.kinds.items() if own.family in kind.resembles]
    for family in dict.fromkeys([*scored, *resembling]):
        if family != own.family and family not in spared:
            alike = of_family(family, scan.kinds[family].like(defect, scan.of(family)))
            yield from (replace(lead, source=own.source) for lead in alike or scored.get(family, []))
    if max(defect.size) < NEIGHBOURHOOD * scan.sites.spacing:
        yield from glitch.glitches(scan, int((near * scan.left[own.family].max(axis=1)).argmax()))


def _with(fitted: Fit, index: int, hypothesis: Hypothesis) -> list[Hypothesis]:
    return [*fitted.hypotheses[:index], hypothesis, *fitted.hypotheses[index + 1 :]]
