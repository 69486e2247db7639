"""A suspected split or impact. Its outline is fitted at each depth that it may have, and those then compete."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from shm_core.comparison import Comparison, Match
from shm_core.damage import Estimate, Hypothesis
from shm_core.records import Array, Defect, Finding, Measure
from shm_core.records.defects import as_triple
from shm_core.twin.laminate.bodies import defect_of
from shm_core.twin.laminate.shell import Shell
from shm_delaminations.barriers import FILM, drawn_by_heat, in_the_way, patchy, ragged
from shm_delaminations.fit import Fitted, Fitter
from shm_delaminations.forms import (
    CENTER,
    CORE,
    CORE_SPREAD,
    LOG_DIAMETER,
    OVALITY,
    USUAL_OVALITY,
    Form,
    Impact,
    OneSplit,
)

HOPELESS = 8.0  # a first guess that saves less than this is not worth refining
FIRST_STEPS = 4  # of the first fit, which may fall short by a share of what is wanted beyond a marginal defect's saving
SHORTFALL, MARGINAL = 0.25, 30.0
OUT_OF_REACH = 14.0  # a form that lies this far behind the best is a thousandth as likely
SHAPE_ERROR, ERROR_MODES = 0.04, 10  # the least error of a signal's shape, and about how many ways it can err
OUTLINE_ERROR = 0.04  # of its diameter: no real outline is an ellipse
MOST_FORMS, MOST_RIVALS = 24, 3  # that are foreseen, the rest being interpolated; and that are fitted in each round
FORESIGHT = 0.05  # of the leader's saving: how much better than foreseen a form may fit
IMPACT_ODDS = 3.0  # in deviance: with so many ways to bend, it is not the account to prefer
SAFE_SIDE = 0.5  # standard deviations by which an impact's footprint is given too large


@dataclass(frozen=True, eq=False, kw_only=True)
class Suspect(Hypothesis):
    shell: Shell
    choices: tuple[Form, ...]  # in order of depth
    form: Form
    guess: Array
    fitted: Fitted | None = None
    gaps: dict[Form, float] = field(default_factory=dict)  # how far each choice lies behind the best, in deviance
    afresh: bool = False
    is_plain: bool = False  # whether the readings themselves showed its place and size

    @cached_property
    def defects(self) -> tuple[Defect, ...]:
        nest = self.form.nest(self.guess)
        return tuple(defect_of(self.shell, nest, member) for member in nest.members)

    @property
    def odds(self) -> float:
        return float(((self.guess[OVALITY] / USUAL_OVALITY) ** 2).sum()) + IMPACT_ODDS * isinstance(self.form, Impact)

    @property
    def forms(self) -> tuple[bool]:
        return (self.afresh,)

    def rivals(self, crowded: bool) -> list["Suspect"]:
        return [replace(self, signal=None, afresh=True)] if crowded else []

    def errors(self, comparison: Comparison, match: Match) -> Array:
        if not (fitted := self.fitted):
            return super().errors(comparison, match)
        if not in_the_way(comparison):
            return fitted.errors
        if isinstance(self.form, Impact):
            # Its splits hardly show in tension, but may reach as far as is usual for its cracked plies.
            usual = replace(fitted.nest, outline=max(fitted.nest.members[-1].scale / CORE, 1) * fitted.nest.outline)
            return np.vstack([fitted.errors, patchy(comparison, self.shell, usual, fitted.readings)])
        return np.vstack([fitted.errors, ragged(comparison, self.shell, fitted.nest)])

    def settled(
        self, comparison: Comparison, held: Match, others: Sequence[Hypothesis], wanted: float
    ) -> "Suspect | None":
        if isinstance(self.form, OneSplit) and not self.form.insulates and in_the_way(comparison):
            form, *choices = (replace(own, insulates=True) for own in (self.form, *self.choices))  # type: ignore[call-arg]
            lead = replace(self, form=form, choices=tuple(choices), guess=np.append(self.guess, np.log(FILM)))
            return lead.settled(comparison, held, others, wanted)
        fitter = Fitter(comparison, held, self.guess[CENTER], float(np.exp(self.guess[LOG_DIAMETER])))
        if self.is_plain:
            start, gain = fitter.best_scaled(self.form, self.guess), np.inf
        else:
            [start], [gain] = fitter.resized([self.form], self.guess[None])
        needed = wanted - SHORTFALL * max(wanted - MARGINAL, 0)
        if gain < HOPELESS:
            return None
        goal = -np.clip(needed, HOPELESS, MARGINAL) + HOPELESS / 2
        first = fitter.fit(self.form, start, goal, FIRST_STEPS * (1 + self.is_plain))
        fitter.adapt(first, noise=True)
        if fitter.saving(first, held) < max(needed, HOPELESS):
            return None
        best, gaps = _contest(fitter, self.choices, first)
        fitter.adapt(best, noise=False)
        best = fitter.fit(best.form, best.values)
        return replace(
            self, form=best.form, guess=best.values, fitted=best, gaps=gaps, signal=best.signal, afresh=False
        )

    def finding(self, estimate: Estimate) -> Finding:
        assert self.fitted
        covariance = self.fitted.covariance * estimate.spread**2 * _doubt(self.fitted)
        relative = float(np.hypot(np.sqrt(covariance[LOG_DIAMETER, LOG_DIAMETER]), OUTLINE_ERROR))
        weights = np.exp(-np.array(list(self.gaps.values())) / estimate.spread**2 / 2)
        odds = dict(zip(self.gaps, (weights / weights.sum()).tolist()))
        found = self._impact(relative) if isinstance(self.form, Impact) else self._split(odds, estimate)
        size, area = np.array(found.defect.size), np.pi / 4 * float(np.prod(found.defect.size))
        sides = size * np.hypot(relative, np.sqrt(covariance[OVALITY, OVALITY].trace() / 2))
        placing = np.sqrt(covariance[CENTER, CENTER].diagonal() + (OUTLINE_ERROR / 2) ** 2 * size.prod())
        bound = float(area * np.exp(4 * relative)) if isinstance(self.form, Impact) else None
        length, width = (float(own) for own in sorted(size, reverse=True))
        depth = self._depth_error(odds)
        return replace(
            found,
            center_error=as_triple(np.append(np.hypot(placing, estimate.placing[:2]), depth)),
            size_error=as_triple(np.append(sides, 0)),
            own_measures=(
                Measure("area", area, "mm²", 2 * relative * area, bound=bound),
                Measure("length", length, "mm", float(sides.max())),
                Measure("width", width, "mm", float(sides.min())),
            ),
        )

    def unfitted(self, family: str) -> Finding:
        """As it stands, with no errors."""
        found = self._impact(0.0) if isinstance(self.form, Impact) else Finding(self.defects[0], "", np.nan, np.nan)
        width, length = sorted(found.defect.size)
        sizes = ("area", np.pi / 4 * width * length, "mm²"), ("length", length, "mm"), ("width", width, "mm")
        return replace(found, kind=family, own_measures=tuple(Measure(*own) for own in sizes), details={})

    def _depth_error(self, odds: dict[Form, float]) -> float:
        if not isinstance(self.form, OneSplit):
            return 0.0
        heights = self.shell.layup.planes - self.shell.layup.planes[self.form.plane]
        return float(np.sqrt(sum(odds[own] * heights[own.plane] ** 2 for own in odds if isinstance(own, OneSplit))))

    def _split(self, odds: dict[Form, float], estimate: Estimate) -> Finding:
        """A sandwich's two bonds have the same ply under them, so that number stands for the likelier one."""
        layup, details = self.shell.layup, dict[str, object]()
        planes = {form.plane: share for form, share in odds.items() if isinstance(form, OneSplit)}
        interfaces = {layup.ply_under(plane): planes[plane] for plane in sorted(planes, key=planes.__getitem__)}
        if len(layup.skins) > 1:
            inner = sum(share for plane, share in planes.items() if plane <= layup.sections[0].stop)
            details["skins"] = [{"skin": "outer", "probability": 1 - inner}, {"skin": "inner", "probability": inner}]
        nest = self.form.nest(self.guess)
        if resistance := nest.members[0].resistance:
            details["thermal_resistance"], nest = resistance, drawn_by_heat(estimate, self.shell, nest)
        likely = [pair for pair in sorted(interfaces.items(), key=lambda pair: -pair[1]) if pair[1] > 0.01]
        return Finding(
            defect_of(self.shell, nest, nest.members[0]),
            self.family,
            np.nan,
            np.nan,
            interfaces=tuple(likely),
            details=details,
        )

    def _impact(self, relative: float) -> Finding:
        """One prism through the skin, which has lost as much stiffness as the cracked plies have."""
        assert isinstance(self.form, Impact)
        nest, skin = (
            self.form.nest(self.guess),
            (min(self.form.struck, self.form.far), max(self.form.struck, self.form.far)),
        )
        cracked = [member for member in nest.members if not member.is_split]
        left = float(np.average([own.stiffness for own in cracked], weights=[np.ptp(own.span) for own in cracked]))
        # Splits that the load does not shear hardly show, so they reach at least as far as is usual for such cracks.
        core = cracked[0].scale
        scale = float(max(np.exp(SAFE_SIDE * relative), core / CORE * np.exp(SAFE_SIDE * CORE_SPREAD)))
        whole = replace(cracked[0], span=skin, scale=scale, stiffness=1 - (1 - left) * (core / scale) ** 2)
        prism = defect_of(self.shell, nest, whole)
        details = {"cracked_diameter": core * float(np.exp(self.guess[LOG_DIAMETER])), "stiffness_left": left}
        volume = np.pi / 4 * float(prism.extent.prod())
        return Finding(prism, self.family, volume, np.nan, details=details)


def _doubt(fitted: Fitted) -> float:
    """What the twin's own error divides a difference of deviance by."""
    return 1 + SHAPE_ERROR**2 * max(-fitted.deviance, 0) / ERROR_MODES


def _contest(fitter: Fitter, choices: Sequence[Form], first: Fitted) -> tuple[Fitted, dict[Form, float]]:
    """The best fit, and how far each choice lies behind it. All are foreseen, and the closest are fitted."""
    fits = {first.form: (best := fitter.fit(first.form, first.values))}
    tried = np.unique(np.linspace(0, len(choices) - 1, MOST_FORMS).round().astype(int))
    for _ in range(2):
        leader, foreseen = best, fitter.foresee(best, [choices[index] for index in tried])
        for form in sorted(foreseen.keys() - fits.keys(), key=lambda form: foreseen[form][0])[:MOST_RIVALS]:
            reach = best.deviance + OUT_OF_REACH * _doubt(best)
            if foreseen[form][0] < reach - FORESIGHT * best.deviance:
                fits[form] = fitter.fit(form, foreseen[form][1], reach)
                best = min(best, fits[form], key=lambda fitted: fitted.deviance)
        if best.deviance > leader.deviance - OUT_OF_REACH:
            break
    deviances = {form: own[0] for form, own in foreseen.items()} | {form: own.deviance for form, own in fits.items()}
    known = [index for index, form in enumerate(choices) if form in deviances]
    behind = np.interp(range(len(choices)), known, [deviances[choices[index]] for index in known]) - best.deviance
    return best, dict(zip(choices, (behind.clip(0) / _doubt(best)).tolist()))
