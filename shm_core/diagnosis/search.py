"""One loop that adds, swaps and prunes hypotheses of all kinds, on one likelihood."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from shm_core import criteria
from shm_core.comparison import Match
from shm_core.damage import Hypothesis, Scan, gap_between
from shm_core.damage.indications import is_denied, unlikely
from shm_core.damage.scan import Scores
from shm_core.diagnosis import glitch
from shm_core.diagnosis.contest import Contest, contest, polished
from shm_core.diagnosis.fit import Fit, fit, matched
from shm_core.diagnosis.leads import NEIGHBOURHOOD, leads_near, of_family, sites_over
from shm_core.records import Array, DamageMap, Defect

MAX_HELD, MAX_SEARCHES = 12, 16
MAX_FAILURES = 4  # leads in a row that come to nothing, after which the rest are noise or beyond any kind
LENIENCY = 8.0  # how far below the threshold a first fit may stay, as another form may yet gain that
OVERLAID = 2.5  # times the twin's usual error: another kind in the very same place can fit the worst of it
SAME = 0.3  # mm, by which a defect may move or grow and still be the one that was judged


class Search:
    def __init__(self, scan: Scan) -> None:
        self.comparison, self.first_scan, self._scan = scan.comparison, scan, scan
        self.best = Fit.of(self.comparison, scan.match)
        self.gains: list[float] = []  # the deviance that each hypothesis saves
        self.faint: list[Defect] = []  # too strong to dismiss and too weak to report
        self.contests: list[Contest] = []
        self.model_map: DamageMap | None = None  # it spares the fits of kinds that it rules out
        self._earned: tuple[Hypothesis, ...] = ()  # the last that all passed the test in full
        self._tried = np.zeros(len(scan.sites.areas), bool)
        self._amendments: set[tuple[tuple[Defect, ...], ...]] = set()  # those that were tried
        self._discounted: tuple[Fit, Scores] | None = None
        self._signal: tuple[Fit, float] | None = None
        self._error = self.comparison.signal_error
        # A laminate's plies or paint may be patchy all over. Each fit to a patch would make the next one seem surer.
        self._patchiness = scan.spread**2 if self.comparison.twin.layup else 1.0
        sites, patches = scan.sites, [patch for view in self.comparison.views for patch in view.gaps]
        normals = [sites.normals[np.linalg.norm(sites.positions - patch[0], axis=1).argmin()] for patch in patches]
        self.gaps = [Defect.around(patch, normal, sites.spacing) for patch, normal in zip(patches, normals)]

    @property
    def scan(self) -> Scan:
        """Of what the best fit leaves."""
        self._scan = self._scan.under(self.best.match)
        return self._scan

    def scan_under(self, match: Match) -> Scan:
        """Of what another fit leaves."""
        return self._scan.under(match)

    def run(self, leads: Sequence[Hypothesis]) -> None:
        doubted = [] if any(own.source == "history" for own in leads) else self._add_sightings()
        leads = [own for own in leads if self._is_clear(own.defects[0])]
        is_found = self._explain_side_forces() or (leads and self._add([leads], were_given=True))
        for choices in doubted:
            self._add_sighting(choices)
        if not is_found:
            self._look_further()  # a defect that spans the area is slow to fit, so a plain one goes first
        for gap in self.gaps:
            if self._is_clear(gap):
                kinds = self._scan.kinds.items()
                self._add(
                    [lead] for name, kind in kinds for lead in of_family(name, kind.like(gap, self.scan.of(name)))
                )
        self._explain_softness()
        failures = 0
        for _ in range(MAX_SEARCHES):
            before = self.best
            if failures == MAX_FAILURES or not self._look_further():
                break
            failures = failures + 1 if self.best is before else 0
        if len(self.damage) > 1:
            self._polish_together()
        # A lone faint defect may be made of the very noise that made the scores scatter, so the first scan counts too.
        spread = max(self.first_scan.spread, self.scan.spread) if len(self.damage) == 1 else self.scan.spread
        self._prune(doubt=max(spread * self.scan.spread / self._patchiness, 1))

    def _polish_together(self) -> None:
        """Each took its form with the later ones still in the way."""
        for index in range(len(self.best.hypotheses)):
            self.best = polished(self, self.best, index, crowded=True)

    def _is_clear(self, place: Defect) -> bool:
        return all(gap_between(place, own.defects[0]) > self._scan.sites.spacing for own in self.best.hypotheses)

    def _add_sightings(self) -> list[list[Hypothesis]]:
        """But for those that the model takes for another kind. They are returned, to wait for its own leads."""
        sites, doubted = self._scan.sites, []
        for name, kind in self._scan.kinds.items():
            for choices in list(kind.sightings(self.scan.of(name)))[:MAX_FAILURES]:
                near = sites_over(sites, choices[0].defects[0], sites.spacing)
                if self.model_map and name in unlikely(self.model_map, near, criteria.POSSIBLE):
                    doubted.append(of_family(name, choices))
                else:
                    self._add_sighting(of_family(name, choices))
        return doubted

    def _add_sighting(self, leads: Sequence[Hypothesis]) -> None:
        """One that leaves signs may be only a part of something larger, so the scan's own lead competes with it."""
        before, sites = (self.best, self.gains, self.contests[:]), self._scan.sites
        if not self._is_clear(leads[0].defects[0]) or not self._add([lead] for lead in leads):
            return
        if self.has_signs(sites_over(sites, leads[0].defects[0], NEIGHBOURHOOD * sites.spacing)):
            sighted = self.best, self.gains, self.contests
            self.best, self.gains, self.contests = before
            self._look_further()
            if sighted[0].score < self.best.score:
                self.best, self.gains, self.contests = sighted

    @property
    def damage(self) -> list[int]:
        """The places in the best fit of the hypotheses that are defects."""
        held = enumerate(self.best.hypotheses)
        return [index for index, own in held if own.family != glitch.FAMILY and not own.is_by_design(self.comparison)]

    def signal(self, fitted: Fit) -> float:
        """The χ² that the defects of a fit explain."""
        if not (self._signal and self._signal[0] is fitted):
            self._signal = fitted, self._explained_by(fitted)
        return self._signal[1]

    def _explained_by(self, fitted: Fit) -> float:
        if all(own.family == glitch.FAMILY for own in fitted.hypotheses):
            return 0.0
        drawn = replace(self.comparison.as_drawn, errors=fitted.match.prediction.errors)
        explained = self.comparison.match(drawn, fitted.match.noise).chi_square - fitted.match.chi_square
        # Errors that have the signal's own shape can stand in for most of it.
        alone = all(own.family != glitch.FAMILY for own in fitted.hypotheses)
        return max(explained, alone * (self.comparison.intact.deviance - fitted.deviance), 0.0)

    def threshold(self, hypothesis: Hypothesis) -> float:
        detection = self._scan.detection
        if hypothesis.family == glitch.FAMILY:
            return detection - criteria.SHAPE_ALLOWANCE - LENIENCY
        needed = {"scan": detection, "model": detection - criteria.MODEL_DISCOUNT, "history": criteria.KNOWN_DEFECT}
        return self._patchiness * needed[hypothesis.source]

    def scores(self) -> Scores:
        """The scan of what is left, discounted where the twin's error in the held defects could have caused it."""
        if not self._discounted or self._discounted[0] is not self.best:
            scan, match = self.scan, self.best.match
            allowed = np.ones((len(self._tried), 1))
            if any(own.family != glitch.FAMILY for own in self.best.hypotheses):
                drawn = self.comparison.match(
                    replace(self.comparison.as_drawn, errors=match.prediction.errors), match.noise
                )
                held = scan.scores(scan.cleaned((drawn.left - match.left)[None]))
                strongest = np.max([abs(own[0]).max(axis=1) for own in held.values()], axis=0)
                nearby = (scan.walls[0].window(NEIGHBOURHOOD).sign() * strongest).max(axis=1).toarray().reshape(-1, 1)
                allowed = np.hypot(allowed, 2 * self._error * nearby / np.sqrt(scan.detection))
            self._discounted = self.best, {family: own / allowed for family, own in scan.left.items()}
        return self._discounted[1]

    def _add(self, choices: Iterable[Sequence[Hypothesis]], were_given: bool = False) -> bool:
        """Fit each choice of new hypotheses with those held, take the best, and keep what then earns its place."""
        held, gains, found = self.best, self.gains, None
        for new in choices:
            least = min(
                self._patchiness * self._scan.detection - criteria.FAINT_MARGIN - LENIENCY, *map(self.threshold, new)
            )
            goal = min(held.deviance - least, found.deviance if found else np.inf)
            trial = fit(self.comparison, [*held.hypotheses, *new], held, goal)
            found = trial if trial and trial.deviance < goal else found
        if not found:
            return False
        self.best = found
        self._merge()
        self._prune(LENIENCY)
        for index, own in enumerate(self.best.hypotheses):
            if not any(_alike(own.defects[0], old.defects[0]) for old in held.hypotheses):
                self._contest(index, were_given)
        self._prune()
        if self.best.deviance >= held.deviance:
            self.best, self.gains, self._earned = held, gains, held.hypotheses
        return self.best is not held

    def _look_further(self) -> bool:
        """Try what the scan of the remaining residual suggests. False when it suggests nothing."""
        scores = {family: own * ~self._tried[:, None] for family, own in self.scores().items()}
        scan, held = self.scan, self.best.hypotheses
        for index in self.damage:
            own = held[index]
            amended = of_family(own.family, own.amended(scan.of(own.family, scores[own.family])))
            if amended and (shapes := tuple(new.defects for new in amended)) not in self._amendments:
                self._amendments.add(shapes)
                self._tried |= sites_over(scan.sites, own.defects[0], 2 * scan.sites.spacing)
                added = sum(len(new.values) for new in amended) > len(own.values)
                allowance = -(scan.detection + self._error**2 * self.signal(self.best)) if added else 0.0
                if self._try([*held[:index], *amended, *held[index + 1 :]], allowance):
                    self._prune()
                return True
        family = max(scores, key=lambda family: scores[family].max())
        site = int(scores[family].max(axis=1).argmax())
        if scores[family].max() < scan.of(family).worth_a_fit or len(held) >= MAX_HELD:
            return False
        near = np.linalg.norm(scan.sites.positions - scan.sites.positions[site], axis=1) < 3 * scan.sites.spacing
        self._tried |= near
        is_faint = scores[family].max() < scan.spread * (np.sqrt(scan.detection) - criteria.FAINT_LEAD)
        is_marginal = scores[family].max() < scan.spread * np.sqrt(scan.detection)
        if (is_faint or (is_marginal and self._is_plainly_damaged)) and self._is_denied(family, near):
            return True
        by_kind = leads_near(scan, scores, near, widening=True)
        for leads in islice(by_kind, 1 if is_faint else None):  # faint defects all look alike
            for lead in leads:
                self._tried |= sites_over(scan.sites, lead.defects[0], scan.sites.spacing)
            contests = len(self.contests)
            if self._add([lead] for lead in leads) or len(self.contests) > contests:  # the other kinds had their turn
                return True
        if len(held) - len(self.damage) < criteria.MOST_GLITCHES:
            self._add([own] for own in glitch.glitches(scan, site))
        return True

    @property
    def _is_plainly_damaged(self) -> bool:
        """Then no further lead can change the verdict."""
        return bool(self.damage) and self.signal(self.best) > criteria.PLAIN * self._patchiness * self._scan.detection

    def _is_denied(self, family: str, near: Array) -> bool:
        """Whether the model sees nothing at some sites (n,), but for the defects that are held."""
        sites = self._scan.sites
        for index in self.damage:
            near = near & ~sites_over(sites, self.best.hypotheses[index].defects[0], 1.5 * sites.spacing)
        return bool(self.model_map and is_denied(self.model_map, family, near))

    def _explain_softness(self) -> None:
        """A defect as long as the measured area looks like a low modulus, to which the scan is blind."""
        drawn, held = self.comparison.compliance(), self.best
        left = self.comparison.compliance(held.match) if held.hypotheses else drawn
        if min(drawn.value, abs(left.value)) < allowed_compliance(drawn.error):
            return
        for family, kind in self._scan.kinds.items():
            for lead in of_family(family, kind.spread_over(self.scan.of(family), drawn.value)):
                if held.hypotheses:
                    self._try([replace(lead, source=min(held.hypotheses, key=self.threshold).source)], 0.0)
                elif not self.best.hypotheses:
                    self._add([[lead]])
        if self.best is not held:
            self._prune()

    def _explain_side_forces(self) -> bool:
        """Forces that have swollen to stand in for a defect hide it from the scan, and a long one most of all."""
        first = self.best
        while len(self.best.hypotheses) < MAX_FAILURES and self.comparison.needs_side_forces(self.best.match):
            kinds, scan = self._scan.kinds.items(), self.scan
            if not self._add([own] for name, kind in kinds for own in of_family(name, kind.outlines(scan.of(name)))):
                break
        return self.best is not first

    def better(self, hypotheses: Sequence[Hypothesis], than: Fit, allowance: float) -> Fit | None:
        """Their fit, if with its odds it is no more than `allowance` worse than another."""
        goal = than.score + allowance
        trial = fit(self.comparison, hypotheses, than, goal - sum(own.odds for own in hypotheses))
        return trial if trial and trial.score < goal and len(trial.hypotheses) == len(hypotheses) else None

    def _try(self, hypotheses: Sequence[Hypothesis], allowance: float) -> bool:
        trial = self.better(hypotheses, self.best, allowance)
        self.best = trial or self.best
        return bool(trial)

    def _merge(self) -> None:
        for first, second in combinations(self.best.hypotheses, 2):
            if first.family == second.family and (union := first.merged(second)):
                rest = [other for other in self.best.hypotheses if other not in (first, second)]
                source = min(first, second, key=self.threshold).source
                allowance = self._error**2 * self.signal(self.best) + criteria.ONE_FEWER
                if self._try([*rest, replace(union, family=first.family, source=source)], allowance):
                    return self._merge()
        return None

    def _contest(self, index: int, was_given: bool) -> None:
        if self.best.hypotheses[index].family != glitch.FAMILY:
            self.best, outcome = contest(self, index, was_given)
            self.contests.append(outcome)

    def has_signs(self, sites: Array) -> bool:
        """Whether the best fit leaves anything at these sites, of either sign, that is worth a fit."""
        return any(abs(left[sites]).max() > self.scan.of(name).worth_a_fit for name, left in self.scores().items())

    def _prune(self, leniency: float = 0.0, doubt: float = 1.0) -> None:
        """Drop hypotheses, the smallest first, that the rest can do without. `doubt` scales every threshold."""
        held, detection = self.best.hypotheses, self._patchiness * self._scan.detection
        if held is self._earned and doubt == 1:
            return None
        gains, earned = {}, True
        for index in sorted(range(len(held)), key=lambda index: np.linalg.norm(held[index].defects[0].size)):
            own, others = held[index], [*held[:index], *held[index + 1 :]]
            most = doubt * detection + self._error**2 * self.signal(self.best)
            without = fit(self.comparison, others, self.best, self.best.deviance + most)
            if without is None:
                gains[index] = matched(self.comparison, others, self.best.match).deviance - self.best.match.deviance
                continue
            gains[index] = gain = without.deviance - self.best.deviance
            needed = doubt * self.threshold(own) + self._error_beside(own, without)
            earned &= gain >= needed
            if gain < needed - leniency:
                alone = own.family != glitch.FAMILY and len(self.damage) == 1
                searched = max(self.threshold(own), detection - criteria.MODEL_DISCOUNT)  # even for a known defect
                if alone and gain > doubt * (searched - criteria.FAINT_MARGIN):
                    self.faint.append(own.defects[0])
                self.best = without
                return self._prune(leniency, doubt)
        self.gains, self._earned = [gains[index] for index in range(len(held))], held if earned else ()
        return None

    def _error_beside(self, hypothesis: Hypothesis, others: Fit) -> float:
        """The deviance that it could gain from the twin's error in the other defects."""
        reach, error = NEIGHBOURHOOD * self._scan.sites.spacing, 0.0
        for other in others.hypotheses:
            gap = gap_between(hypothesis.defects[0], other.defects[0])
            if glitch.FAMILY not in (hypothesis.family, other.family) and gap < max(reach, *other.defects[0].size):
                error = max(error, self._error * (OVERLAID if gap <= 0 and hypothesis.family != other.family else 1))
        return error**2 * self.signal(others) if error else 0.0


def allowed_compliance(error: float) -> float:
    """For a compliance that the test fixes with this standard deviation."""
    return min(criteria.COMPLIANCE_LIMIT + 2 * error, max(criteria.CALIBRATION_LIMIT, error))


def _alike(first: Defect, second: Defect) -> bool:
    return gap_between(first, second) < SAME and np.allclose(first.extent, second.extent, rtol=0.15, atol=SAME)
