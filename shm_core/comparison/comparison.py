"""The measurements of one inspection beside the twin of each of its load cases."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg

from shm_core import criteria
from shm_core.comparison.departures import Departure, bands_of, of_sensor, of_twins
from shm_core.comparison.match import Match, Nuisance, Prediction
from shm_core.comparison.noise import IndependentNoise, JointNoise, join, split
from shm_core.comparison.views import View
from shm_core.comparison.whitening import Whitener
from shm_core.records import Adjustment, Array, Crack, Defect, Evidence
from shm_core.twin import POISSON, CrackedResponse, Response, Twin

MANY_VARIATIONS = 60  # as on a patch; they are not solved again for each step of a fit
STRAIN_SIGNAL_ERROR = 0.1  # elements give strains less well than displacements
LOOSE_COMPLIANCE = 1.0  # a prior that leaves the compliance to the data


class Comparison:
    """Views that share a twin are one load case. The cases share the part's own departures, and not the fixture's."""

    def __init__(self, views: Sequence[View]) -> None:
        self.views = tuple(views)
        self.twins: tuple[Twin, ...] = tuple(dict.fromkeys(view.twin for view in views))
        self.shapes = [view.observation.values.shape for view in views]
        self.values = join([view.observation.values for view in views])
        self._departures, self._rows = of_twins(self.twins, views)
        self._varied = len(self._departures)
        misplaced = [view.misplacements() for view in views]
        self._departures += [Departure(name, unit, prior) for own in misplaced for name, unit, prior, _ in own]
        self._departures += [own for view in views for own in of_sensor(view, self.twins.index(view.twin))]
        self.bands = bands_of(self._departures)
        self.priors = np.array([departure.prior for departure in self._departures])
        self.expected = np.array([departure.expected for departure in self._departures])
        self._shifted = self._apart([[mode for *_, mode in own] for own in misplaced])
        self._whitener = Whitener(len(self.values))
        self._loosened: tuple[Match, Match] | None = None
        self.as_drawn = self._predicted(tuple(twin.respond() for twin in self.twins))

    @property
    def twin(self) -> Twin:
        """That of the first load case."""
        return self.twins[0]

    @cached_property
    def _is_strip(self) -> bool:
        return any(own.band for own in self._departures[: self._varied])

    def _seen_in(self, views: Sequence[View]) -> "Comparison":
        """The same test, through views that hold some defects."""
        if all(own is view for own, view in zip(self.views, views)):
            return self
        other = copy(self)
        other.views = tuple(views)
        return other

    def _apart(self, modes: Sequence[Sequence[Array] | Array]) -> Array:
        """Each sensor's own modes, as rows that are zero on the other sensors' readings."""
        blocks = [np.reshape(own, (len(own), np.prod(shape))) for own, shape in zip(modes, self.shapes)]
        return linalg.block_diag(*blocks)

    def per_reading(self, values: Sequence[Array | float]) -> Array:
        """(n,), from a value for each view that broadcasts to its readings (m, c)."""
        return join([np.broadcast_to(own, shape) for own, shape in zip(values, self.shapes)])

    def by_channel(self, rows: Array) -> Array:
        """Rows (j, n), once for each channel of each view that has a passage, and zero on the other readings."""
        channels = [np.eye(shape[1])[:, None] * np.ones(shape) for shape in self.shapes]
        masks = self._apart([own if view.observation.passage else [] for view, own in zip(self.views, channels)])
        return (masks[:, None] * rows).reshape(-1, len(self.values))

    @cached_property
    def positions(self) -> Array:
        """(n, 3): where each reading was taken."""
        return np.vstack(
            [v.observation.positions.repeat(shape[1], axis=0) for v, shape in zip(self.views, self.shapes)]
        )

    @cached_property
    def nominal(self) -> Array:
        """(n,): the typical reading that the nominal strain gives over one wall thickness."""
        return self.per_reading([view.nominal for view in self.views])

    @property
    def signal_error(self) -> float:
        """The twin's error in these readings of a defect, as a share of its signal."""
        return max(self.twin.signal_error, STRAIN_SIGNAL_ERROR * any(view.reads_strain for view in self.views))

    def read(self, changes: Array, case: int = 0) -> Array:
        """Small changes of displacement (k, nodes, 3) in one case's twin, to changes in the readings (k, n)."""
        return self._of_case(case, [view.read(changes) for view in self._views_of(case)])

    def _views_of(self, case: int) -> list[View]:
        return [view for view in self.views if view.twin is self.twins[case]]

    def _of_case(self, case: int, readings: Sequence[Array]) -> Array:
        """(k, n), from readings (k, m, c) under the twin's whole load for each of one case's views."""
        given = dict(zip(map(id, self._views_of(case)), readings))
        zeros = (np.zeros((len(readings[0]), *shape)) for shape in self.shapes)
        return join([view.span * given.get(id(view), zero) for view, zero in zip(self.views, zeros)])

    def openings(self, response: CrackedResponse, case: int = 0) -> Array:
        """(k, n): the readings of each mode in which the cracks open."""
        return self._of_case(case, [response.readings(view) for view in self._views_of(case)])

    def adjoints(self, weights: Array) -> list[Array]:
        """For each case, the displacements (k, nodes, 3) under weights on the readings (k, n), applied as forces.

        By reciprocity, the work of any forces on these is the weighted sum of the readings that they would cause.
        """
        parts, found = list(zip(self.views, split(weights, self.shapes))), []
        for twin, response in zip(self.twins, self.as_drawn.responses):
            forces = sum(view.loads(part) for view, part in parts if view.twin is twin)
            found.append(response.solve(np.reshape(forces, (len(weights), -1, 3))))
        return found

    @cached_property
    def unevenness(self) -> Array:
        """Which departures vary from place to place as a defect does: the part's nameless ones, and sensors' bands."""
        of_twin = [not (own.name or own.of_fixture) for own in self._departures[: self._varied]]
        return np.array([*of_twin, *(bool(own.band) for own in self._departures[self._varied :])], bool)

    def departures(self, amounts: Array, case: int = 0) -> Array:
        """The displacements (k, nodes, 3) from amounts (k, j) of the nuisance. Unevenness leaves the stress alone."""
        rows = self._rows[case]
        fitted = (self.expected[rows] + amounts[:, rows]) * ~self.unevenness[rows]
        return np.tensordot(fitted, self.as_drawn.variations[case][0], 1)

    def readings(self, responses: Sequence[Response]) -> Array:
        """(n,), from a response for each case."""
        readings = [view.under_load(responses[self.twins.index(view.twin)].uncracked) for view in self.views]
        return join(readings) + self._opened(responses)

    def readings_with(self, defects: Sequence[Defect]) -> Array:
        """(n,): those of `predict`, without the work of its nuisance."""
        responses = [twin.respond(defects) for twin in self.twins]
        return self._seen_in(self._holding(_without_cracks(defects), responses)).readings(responses)

    def _holding(self, defects: Sequence[Defect], responses: Sequence[Response]) -> tuple[View, ...]:
        return tuple(view.holding(defects, responses[self.twins.index(view.twin)].uncracked) for view in self.views)

    def _opened(self, responses: Sequence[Response]) -> Array:
        """(n,): what their cracks add to the readings."""
        readings = np.zeros(len(self.values))
        for case, response in enumerate(responses):
            if isinstance(response, CrackedResponse):
                readings += response.amplitudes(response.uncracked.displacement) @ self.openings(response, case)
        return readings

    def predict(self, defects: Sequence[Defect], near: Prediction | None = None, step: bool = False) -> Prediction:
        """With these defects in the twin. A `near` prediction speeds it up, the more so if it is one `step` away."""
        if not defects:
            return self.as_drawn
        starts = (near or self.as_drawn).responses
        responses = tuple(twin.respond(defects, start) for twin, start in zip(self.twins, starts))
        earlier, held = [self.as_drawn, near or self.as_drawn], _without_cracks(defects)
        views = next((own.views for own in earlier if own.defects == held), None) or self._holding(held, responses)
        keeps = (step and self._varied > MANY_VARIATIONS) or self._is_strip
        kept = (near or self.as_drawn).variations if keeps else ()
        return replace(self._seen_in(views)._predicted(responses, earlier, kept), defects=held)

    def _predicted(
        self,
        responses: tuple[Response, ...],
        earlier: Sequence[Prediction] = (),
        kept: Sequence[tuple[Array, Array]] = (),
    ) -> Prediction:
        modes, variations = np.zeros((self._varied, len(self.values))), []
        for case, response in enumerate(responses):
            alike = (own.variations[case] for own in earlier if own.responses[case].uncracked is response.uncracked)
            varied = next(alike, None) or self._varied_readings(response.uncracked, case, kept[case] if kept else None)
            variations.append(varied)
            modes[self._rows[case]] += varied[1]
            if isinstance(response, CrackedResponse):
                modes[self._rows[case]] += response.gains(varied[0]) @ self.openings(response, case)
        opened = split(self._opened(responses), self.shapes)
        sensors = self._apart([view.modes_with(own) for view, own in zip(self.views, opened)])
        modes, no_errors = np.vstack([modes, self._shifted, sensors]), np.zeros((0, len(self.values)))
        return Prediction(responses, self.readings(responses), modes, no_errors, tuple(variations), self.views)

    def _varied_readings(self, response: Response, case: int, kept: tuple[Array, Array] | None) -> tuple[Array, Array]:
        """What one unit of each of a case's variations adds to the displacements, and to the readings.

        Of any `kept` from another prediction, only a strip's end loads are solved again: they are its whole load.
        """
        twin = self.twins[case]
        variations = twin.variations
        if kept and not self._is_strip:
            return kept
        rows = [row for row, own in enumerate(variations) if not kept or (own.kind == "force" and not own.band)]
        is_intact = not kept and response is twin.respond().uncracked
        changes = twin.intact_changes if is_intact else response.changes([variations[row] for row in rows])
        readings = self.read(changes, case)
        if kept:
            merged = kept[0].copy(), kept[1].copy()
            merged[0][rows], merged[1][rows] = changes, readings
            return merged
        narrowing = self._of_case(case, [view.narrowing(response.displacement)[None] for view in self._views_of(case)])
        readings[[own.name == POISSON for own in variations]] += narrowing
        return changes, readings

    def state(self, match: Match, case: int = 0) -> Array:
        """(nodes, 3): the displacements of one case's twin without any cracks, but with the fitted departures."""
        prediction, rows = match.prediction, self._rows[case]
        fitted = np.tensordot(self.expected[rows] + match.amounts[rows], prediction.variations[case][0], 1)
        return prediction.responses[case].uncracked.displacement + fitted

    def state_draws(self, match: Match, rng: np.random.Generator, count: int) -> Array:
        """(count, nodes, 3): errors of the first case's `state`, such as the match leaves room for."""
        among = np.ix_(self._rows[0], self._rows[0])
        amounts = rng.multivariate_normal(0 * self.priors[self._rows[0]], match.nuisance.covariance[among], count)
        return np.tensordot(amounts, match.prediction.variations[0][0], 1)

    def slopes(self, match: Match, moves: Sequence[Sequence[tuple[Defect, Defect, Defect]]]) -> Array:
        """(p, n): what each move does to the readings. It lists defects as they are and nudged either way."""
        return self._seen_in(match.prediction.views)._slopes(match, moves)

    def through(self, before: Sequence[Defect], after: Sequence[Defect], displacements: Sequence[Array]) -> Array:
        """(n,): what other defects in the readings' way would add, with each case's displacements held."""
        cases = dict(zip(self.twins, displacements))
        return join([view.span * view.through(before, after, cases[view.twin]) for view in self.views])

    def _slopes(self, match: Match, moves: Sequence[Sequence[tuple[Defect, Defect, Defect]]]) -> Array:
        slopes, prediction = np.zeros((len(moves), len(self.values))), match.prediction
        of_cracks = {
            row: {now: more for now, _, more in move}
            for row, move in enumerate(moves)
            if any(isinstance(now, Crack) for now, _, _ in move)
        }
        of_volumes = {row: move for row, move in enumerate(moves) if move and row not in of_cracks}
        for row, move in of_volumes.items():
            swaps = [{own[0]: own[side] for own in move} for side in (1, 2)]
            less, more = ([swap.get(own, own) for own in prediction.defects] for swap in swaps)
            slopes[row] = self.through(less, more, [own.uncracked.displacement for own in prediction.responses])
        for case, response in enumerate(prediction.responses):
            if of_volumes:
                loaded = response.uncracked
                if not self.twin.knows_its_load:  # much of a patch's load is in its fitted departures
                    loaded = loaded.displaced(self.state(match, case))
                changes = loaded.moved(list(of_volumes.values()))
                slopes[list(of_volumes)] += self.read(changes, case)
                if isinstance(response, CrackedResponse):
                    slopes[list(of_volumes)] += response.gains(changes) @ self.openings(response, case)
            if of_cracks and isinstance(response, CrackedResponse):
                onward = response.regrown(list(of_cracks.values()), self.state(match, case), self._views_of(case))
                slopes[list(of_cracks)] += 2 * self._of_case(case, onward)
        return slopes

    def residual(self, prediction: Prediction) -> Array:
        """(n,): measured minus predicted, with each nuisance at its expected amount."""
        return self.values - prediction.readings - self.expected @ prediction.modes

    def match(self, prediction: Prediction, noise: JointNoise, loose: bool = False, freed: bool = False) -> Match:
        """Fit the nuisance under a given noise: with any compliance if `loose`, and a far worse fixture if `freed`."""
        priors = np.append(self.priors, np.ones(len(prediction.errors)))
        for band, strength in zip(self.bands, noise.strengths):
            priors[band] *= strength
        if freed:
            priors[np.flatnonzero([own.of_fixture for own in self._departures])] *= criteria.FREED_FIXTURE
        if loose:
            priors[0] = LOOSE_COMPLIANCE
        modes = np.vstack([prediction.modes, prediction.errors])
        residual = self.residual(prediction)
        white_rows = noise.whiten(np.vstack([residual, prediction.errors]))
        white, white_errors = white_rows[0], white_rows[1:]
        nuisance = Nuisance(modes, priors, np.vstack([self._whitener(prediction.modes, noise), white_errors]))
        amounts = nuisance.amounts(white)
        charged = np.concatenate([*self.bands, np.arange(len(self.priors), len(priors))])
        left, white_left = residual - amounts @ modes, white - amounts @ nuisance.white
        return Match(prediction, noise, nuisance, amounts, left, white_left, charged)

    def _noise_in(self, left: Array) -> JointNoise:
        noises = [
            view.observation.estimate_noise(part, view.twin.field_error * view.nominal)
            for view, part in zip(self.views, split(left, self.shapes))
        ]
        return JointNoise(noises, self.shapes)

    def rematch(self, match: Match, loose: bool = False) -> Match:
        """The same prediction, with the noise and the bands' strengths estimated afresh from what the match leaves."""
        full = self.match(match.prediction, self._noise_in(match.left), loose)
        if not self.bands:
            return full
        strengths = tuple(full.nuisance.likeliest_strength(band, full.amounts) for band in self.bands)
        return self.match(match.prediction, replace(full.noise, strengths=strengths), loose)

    def needs_side_forces(self, match: Match) -> bool:
        """Whether a band of the fixture has swollen, as it does both for real forces and to stand in for a defect."""
        strengths = zip(self.bands, match.noise.strengths)
        return any(own > criteria.SIDE_FORCES and self._departures[band[0]].of_fixture for band, own in strengths)

    def evenly(self, match: Match) -> Match:
        """The same prediction, with each reading of a channel weighed alike, so that the longest waves count most."""
        lefts = split(match.left, self.shapes)
        noises = [IndependentNoise(np.broadcast_to(left.std(axis=0) + 1e-12, left.shape)) for left in lefts]
        return self.match(match.prediction, replace(match.noise, noises=noises))

    def settle(self, prediction: Prediction, loose: bool = False) -> Match:
        """Estimate the nuisance and the noise in turn, from no guess at either."""
        first = self.match(prediction, self._noise_in(np.zeros_like(self.values)), loose)
        return self.rematch(self.rematch(first, loose), loose)

    @cached_property
    def intact(self) -> Match:
        """The match with the twin as drawn."""
        return self.settle(self.as_drawn)

    def with_values(self, values: Array) -> "Comparison":
        """The same test, with other readings (n,)."""
        other = copy(self)
        other.values = values
        vars(other).pop("intact", None)
        return other

    def scaled(self, factor: float) -> "Comparison":
        """The same readings, if every load was so many times what the files say."""
        if any(response.mechanics.is_large for response in self.as_drawn.responses):  # to first order, then
            return self.with_values(self.values - (factor - 1) * self.as_drawn.readings)
        twins = {twin: twin.under(twin.load.times(factor)) for twin in self.twins}
        return Comparison([replace(view, twin=twins[view.twin]) for view in self.views]).with_values(self.values)

    def roughly(self) -> "Comparison | None":
        """The same residual on coarser twins, if these are so fine that it pays."""
        rough = {twin: twin.rough for twin in self.twins}
        views = [
            replace(view, twin=twin, observation=view.observe(twin))
            for view in self.views
            if (twin := rough[view.twin]) and view.observe
        ]
        if len(views) < len(self.views):
            return None
        other = Comparison(views)
        if other.shapes != self.shapes:
            return other
        return other.with_values(self.values - self.as_drawn.readings + other.as_drawn.readings)

    def compliance(self, match: Match | None = None) -> Adjustment:
        """How much more the part deforms than the twin, from the data alone; by default with no defect."""
        return self._fitted(match)[0]

    def adjustments(self, match: Match | None = None) -> tuple[Adjustment, ...]:
        """The fitted nuisance that has a name, by default of the twin as drawn; of like-named modes, the largest."""
        largest: dict[str, Adjustment] = {}
        for own in (own for own in self._fitted(match) if own.name):
            largest[own.name] = max(largest.get(own.name, own), own, key=lambda one: abs(one.value) / one.allowed)
        return tuple(largest.values())

    def is_of_fixture(self, adjustment: Adjustment) -> bool:
        return any(own.of_fixture for own in self._departures if own.name == adjustment.name)

    def _fitted(self, match: Match | None) -> list[Adjustment]:
        match = match or self.intact
        if self.twin.knows_its_load:  # or else it has no compliance to loosen
            if not (self._loosened and self._loosened[0] is match):
                self._loosened = match, self.rematch(match, loose=True)
            match = self._loosened[1]
        errors = np.sqrt(match.nuisance.covariance.diagonal())
        return [own.fitted(amount, error) for own, amount, error in zip(self._departures, match.amounts, errors)]

    def evidence(self, match: Match | None = None) -> tuple[Evidence, ...]:
        """Each sensor's readings beside the twin's, as drawn and as in `match`."""
        match = match or self.intact
        intact = self.match(self.as_drawn, match.noise)
        measured = match.nuisance.without_free_modes(self.values)
        draws = split(match.noise.sample(np.random.default_rng(0), 8), self.shapes)
        fields = split(np.array([measured, measured - intact.left, measured - match.left]), self.shapes)
        return tuple(
            Evidence(view.sensor, view.observation.positions, view.observation.channels, seen, drawn, fitted, noise)
            for view, (seen, drawn, fitted), noise in zip(self.views, fields, (d.std(axis=(0, 1)) for d in draws))
        )


def _without_cracks(defects: Sequence[Defect]) -> tuple[Defect, ...]:
    return tuple(own for own in defects if not isinstance(own, Crack))
