"""Keep the inserts that the twin bears out, name each one's ply, and look for more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from shm_core.diagnosis.candidates import Source
from shm_core.diagnosis.compare import Match
from shm_core.diagnosis.fit import Fit
from shm_core.diagnosis.noise import join
from shm_core.diagnosis.plies.fit import Fitted, Fitter
from shm_core.diagnosis.plies.outlines import Edges, Guess, best_rectangle, ranked
from shm_core.diagnosis.plies.scan import SIDES, PlyScan
from shm_core.diagnosis.verify import Verification
from shm_core.records import Array, Defect

# In deviance. A panel has far more places than a coupon, so noise alone gains more.
DETECTION, FAINT = 38.0, 33.0
NEEDED: dict[Source, float] = {"scan": DETECTION, "model": 30.0, "history": 9.0}
WORTH_A_FIT = 4.4  # the scan's standard score
MODEL_ERROR = 0.08  # of an insert's signal: what the twin may get wrong near it, and so no sign of another
SHAPE_ERROR, ERROR_MODES = 0.015, 20  # the least error of a signal's shape, and about how many ways it can err
RIVALS, RIVAL_GAP = 3, 30.0  # how many other plies get an outline of their own, and from how far behind
ODDS_AGAINST_ROUND = 6.0
MAX_INSERTS, MAX_SEARCHES = 12, 16


@dataclass(frozen=True)
class Lead:
    """A place worth a look: a skin, and one or more outlines to start from."""

    skin: int
    outlines: tuple[Edges, ...]
    source: Source = "scan"


@dataclass(frozen=True)
class Insert:
    fitted: Fitted
    plies: tuple[tuple[int, float], ...]
    gain: float  # the deviance that it saves
    source: Source
    signal: Array  # (n,)


class Search:
    def __init__(self, scan: PlyScan) -> None:
        self.scan, self.comparison, self.laminate = scan, scan.comparison, scan.laminate
        self.match, self.inserts, self.faint = scan.match, list[Insert](), list[Defect]()
        self.tried = np.zeros((len(self.laminate.layup.skins), *scan.seen.shape), bool)
        drawn, twin = self.comparison.as_drawn, self.comparison.twin
        self.residual = self.comparison.values - drawn.readings - self.comparison.expected @ drawn.modes
        observations = [view.observation for view in self.comparison.views]
        backs = [twin.surface.locate(own.positions).triangles >= len(twin.front.triangles) for own in observations]
        self.both_faces = len(set(np.concatenate(backs))) == 2
        self.groups = join(
            [
                np.broadcast_to(2 * n + back[:, None], own.values.shape)
                for n, (back, own) in enumerate(zip(backs, observations))
            ]
        )

    def run(self, leads: Sequence[Lead]) -> None:
        for lead in leads:
            if not self.tried[lead.skin][Guess(None, 0, lead.outlines[0]).around(0)].all():
                self._add(lead)
        for _ in range(MAX_SEARCHES):
            if len(self.inserts) >= MAX_INSERTS or not (lead_found := self._next_lead()):
                break
            self._add(lead_found)
        if len(self.inserts) > 1:  # the first were fitted beside the signal of the later ones
            for insert in list(self.inserts):
                self._hold([other for other in self.inserts if other is not insert])
                self._add(Lead(self._skin(insert.fitted.guess), (insert.fitted.guess.edges,), insert.source))

    def outcome(self) -> Verification:
        scores = self.scan.per_site(self._scores()[0])
        response = self.comparison.twin.respond([insert.fitted.guess.defect(self.laminate) for insert in self.inserts])
        match = replace(self.match, prediction=replace(self.match.prediction, response=response))
        signal = self.comparison.match(self.comparison.as_drawn, match.noise).chi_square - match.chi_square
        fit = Fit((), match, match.deviance, np.zeros((0, 0)))
        gains = tuple(insert.gain for insert in self.inserts)
        return Verification(fit, gains, tuple(self.faint), self.scan, scores.reshape(len(scores), -1), max(signal, 0))

    def _skin(self, guess: Guess) -> int:
        return self.laminate.layup.skin_of(guess.ply)

    def _signal(self) -> Array:
        return sum((insert.signal for insert in self.inserts), np.zeros(len(self.residual)))

    def _hold(self, inserts: list[Insert]) -> None:
        self.inserts = inserts
        self.match = self._matched(self._signal())

    def _matched(self, signal: Array) -> Match:
        comparison, drawn = self.comparison, self.comparison.as_drawn
        return comparison.rematch(comparison.match(replace(drawn, readings=drawn.readings + signal), self.match.noise))

    def _gains(self) -> Array:
        """For each reading, how much stronger its face's whole signal is than the twin's."""
        match, drawn = self.match, self.comparison.as_drawn
        extra = np.where(np.isfinite(match.nuisance.priors), match.amounts, 0) @ drawn.modes
        extra, plain = match.nuisance.without_free_modes(np.array([extra, drawn.readings]))
        ratios = np.bincount(self.groups, extra * plain) / (np.bincount(self.groups, plain**2) + 1e-30)
        return (1 + ratios.clip(-0.5, 1))[self.groups]

    def _scores(self) -> tuple[Array, Array]:
        """The scan (sizes, kinds, i, j) of what is left, and its correlations (kinds, i, j)."""
        if self.scan.match is not self.match:
            self.scan = PlyScan(self.comparison, self.match, self.laminate, np.random.default_rng(0))
        scan, signal = self.scan, self._signal()
        left, held = scan.white_correlations(self.match.noise.whiten(np.array([self.residual - signal, signal])))
        echo = ndimage.maximum_filter(abs(scan.standard_scores(held)).max(axis=1), 7, axes=(1, 2))[:, None]
        return scan.standard_scores(left) / np.hypot(1, MODEL_ERROR * echo / WORTH_A_FIT * 2), left

    def _next_lead(self) -> Lead | None:
        scores, correlations = self._scores()
        scores = scores * ~self.tried[[kind.skin for kind in self.scan.kinds]]
        if scores.max() < WORTH_A_FIT:
            return None
        size, kind, i, j = map(int, np.unravel_index(scores.argmax(), scores.shape))
        skin, half = self.scan.kinds[kind].skin, SIDES[size] // 2
        self.tried[skin][Guess(None, 0, (i, i + 1, j, j + 1)).around(half + 1)] = True
        # Weighted evenly, a strong signal shows its outline better than under a noise that it has itself inflated.
        plain = self.scan.correlations(self.match.left[None])[0]
        return Lead(skin, tuple({best_rectangle(field[kind], (i, j)): 0 for field in (plain, correlations)}))

    def _add(self, lead: Lead) -> None:
        held, before = self._signal(), self.match
        fitter = Fitter(self.comparison, self.laminate, before, self.residual - held, self._gains())
        kinds = [kind for kind in self.scan.kinds if kind.skin == lead.skin or not self.both_faces]
        outlines = [fitter.allowed(np.round(edges)) for edges in lead.outlines]
        starts = [Guess(kind.material, kind.plies[len(kind.plies) // 2], outlines[0]) for kind in kinds]
        start = starts[fitter.deviances(starts, 0.3).argmin()]
        starts = [replace(start, edges=edges) for edges in outlines]
        start = starts[fitter.deviances(starts, 0.3).argmin()]
        self.tried[lead.skin][start.around(0)] = True
        if -fitter.deviances([start], 0.3)[0] < NEEDED[lead.source] / 2:
            return
        fitter.echo_from(start)
        fits = [fitter.refine(start)]
        rivals = [(kind.material, ply) for kind in kinds for ply in kind.plies]
        for _ in range(3):
            signal = fitter.signals([fits[0].guess])[0]
            fitter.weigh_by(after := self._matched(held + signal))
            fitter.temper = self._temper(fitter, fits[0].guess)
            best, fits = fits[0].guess, self._contest(fitter, fits[0].guess, rivals)
            rivals = [(fitted.guess.material or "", fitted.guess.ply) for fitted in fits]
            if fits[0].guess.ply == best.ply and np.allclose(fits[0].guess.edges, best.edges, atol=0.3):
                break
        signal, temper = fitter.signals([fits[0].guess])[0], fitter.temper
        after, fitter.temper = self._matched(held + signal), 1.0
        fitter.weigh_by(before)
        gain = -float(fitter.deviances([fits[0].guess])[0])
        self.tried[self._skin(fits[0].guess)][fits[0].guess.around(1)] = True
        if gain > NEEDED[lead.source]:
            plies: dict[int, float] = {}
            for fitted in fits:
                weight = np.exp((fits[0].evidence - fitted.evidence) / 2)
                plies[fitted.guess.ply] = max(plies.get(fitted.guess.ply, 0), float(weight))
            self.inserts.append(Insert(fits[0], ranked(plies), gain, lead.source, signal))
            self.match = after
        elif gain > FAINT:
            self.faint.append(fits[0].guess.defect(self.laminate))

    def _temper(self, fitter: Fitter, guess: Guess) -> float:
        """How far χ² overstates a difference between two guesses, given that the twin is not exact."""
        white = fitter.match.noise.whiten(fitter.signals([guess]))[0]
        near = white**2 > 1
        excess = (fitter.match.white[near] ** 2).sum() - near.sum() - 2 * np.sqrt(2 * near.sum())
        return float(1 + max(excess, SHAPE_ERROR**2 * (white**2).sum()) / ERROR_MODES)

    def _contest(self, fitter: Fitter, best: Guess, rivals: Sequence[tuple[str, int]]) -> list[Fitted]:
        """Every rival at the best outline, and the closest with their own; the likeliest first."""
        edges = fitter.allowed(np.round(best.edges)) if best.outline == "rectangle" else best.edges
        # An insert that would have to be of a negative size is no rival.
        guesses = [Guess(material, ply, edges, best.outline) for material, ply in rivals]
        deviances = fitter.deviances(guesses, 0.06)
        order = [n for n in deviances.argsort() if deviances[n] < deviances.min() + RIVAL_GAP][: 1 + RIVALS]
        chosen = dict.fromkeys([*(guesses[n] for n in order), replace(best, edges=edges)])
        fits = sorted(map(fitter.refine, chosen), key=lambda fitted: fitted.evidence)
        if best.outline == "rectangle":
            middle, half = np.reshape(fits[0].guess.edges, (2, 2)).mean(axis=1), np.diff(fits[0].guess.edges)[::2] / 2
            bounds = middle[:, None] + np.outer(half, [-1, 1]) * np.sqrt(4 / np.pi)
            rounded = replace(fits[0].guess, edges=tuple(bounds.ravel().tolist()), outline="circle")
            if half.prod() < 120 and fitter.deviances([rounded])[0] + ODDS_AGAINST_ROUND < fits[0].deviance:
                return self._contest(fitter, fitter.refine(rounded).guess, rivals)
        return fits
