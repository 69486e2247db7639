"""A suspected insert. Its edges lie between the lattice's lines, so it has an optimiser of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from shm_core.comparison import Comparison, Match, split
from shm_core.damage import Estimate, Hypothesis, KindScan, disturbed
from shm_core.records import Array, Defect, Finding
from shm_inserts import ply_contest
from shm_inserts.faces import Faces
from shm_inserts.fit import Fitted, Fitter
from shm_inserts.outlines import REACH, Edges, Guess, best_rectangle, correlations, ranked, rectangle_norms
from shm_inserts.probes import SIDES, InsertProbes

EDGE_ERROR = 0.15  # of a cell: the twin's own error in an edge's place
HEAT_ERROR = 0.5  # of what its own heat adds to the readings
OF_DISTURBANCE = (0.3, 0.42, 0.6)  # an insert's side, over the diameter of what it disturbs
NEIGHBOURHOOD = 6  # cells
OUTSIDE = 4  # cells from an insert, at which the scan may peak: its edge looks like one of the other material beyond it
CLEAR = 400.0  # an insert that saves this much has plain edges
HOPELESS, SHORTFALL = 15.0, 0.3  # a first guess must save so much, and this share of what is wanted, to be refined
LEAST_STRENGTH = 0.2  # and the readings must hold this share of its signal: less is a wave of the twin's error
ASTRAY = 0.15  # the most that 22 trials leave for the chance that a fit through a core ends at a wrong ply's outline
WIDE, MOST_WIDE = 100, 12  # guesses of more cells are slow to solve, so only those that correlate best are tried
SLIVER = 1.5  # cells: beside another insert, one this narrow is just what an edge that is a little off looks like


@dataclass(frozen=True, eq=False, kw_only=True)
class Insert(Hypothesis):
    probes: InsertProbes
    guess: Guess
    cell: tuple[int, int]  # that its outline must hold
    earlier: "Insert | None" = None  # if it is fitted afresh: itself as it was
    reaching: Guess | None = None  # and what it may then take in
    fitted: Fitted | None = None
    gaps: dict[int, float] = field(default_factory=dict)  # how far each ply lies behind the best, in deviance
    gain: float = 0.0

    @cached_property
    def defects(self) -> tuple[Defect, ...]:
        return (self.guess.defect(self.probes.laminate),)

    @property
    def forms(self) -> tuple[str]:
        return ("leapt" if self.earlier else "first",)

    def errors(self, comparison: Comparison, match: Match) -> Array:
        """How much heat an insert makes and passes on is only a guess."""
        step = comparison.through((), self.defects, [own.displacement for own in comparison.as_drawn.responses])
        sizes = [np.linalg.norm(own, axis=1, keepdims=True) for own in split(step, comparison.shapes)]
        return comparison.by_channel(HEAT_ERROR * comparison.per_reading(sizes)[None])

    def _afresh(self, reaching: Guess | None = None) -> "Insert":
        return replace(self, cell=self.guess.middle, earlier=self, reaching=reaching, signal=None)

    def rivals(self, crowded: bool) -> list["Insert"]:
        """A faint insert's outline is unsure, and one of several was fitted with the others' signals in the way."""
        return [self._afresh()] if self.gain < CLEAR or crowded else []

    def amended(self, scan: KindScan) -> list["Insert"]:
        """What is left beside it may be more of it."""
        site, probe = map(int, np.unravel_index(scan.scores.argmax(), scan.scores.shape))
        if scan.scores[site, probe] < scan.worth_a_fit:
            return []
        extra = lead_at(scan, site, probe).guess
        return [self._afresh(extra)] if _touch(self.guess, extra) else []

    def settled(
        self, comparison: Comparison, held: Match, others: Sequence[Hypothesis], wanted: float
    ) -> "Insert | None":
        faces = Faces(comparison, held)
        fitter = Fitter(comparison, held, faces.gains)
        neighbours = [own for own in others if isinstance(own, Insert)]
        start = ply_contest.first_guess(fitter, self._guesses(fitter, faces, bool(neighbours)))
        if self.earlier and start.around(0) == self.guess.around(0) and (self.reaching or not neighbours):
            return None
        sliver = min(np.diff(start.edges)[::2]) < SLIVER and any(_touch(own.guess, start) for own in neighbours)
        is_weak = -fitter.deviances([start], ply_contest.ROUGH)[0] < max(HOPELESS, SHORTFALL * wanted)
        if sliver or is_weak or fitter.strength(start) < LEAST_STRENGTH:
            return None

        def noise_with(signal: Array) -> Match:
            prediction = replace(held.prediction, readings=held.prediction.readings + signal)
            return comparison.rematch(comparison.match(prediction, held.noise))

        skin = self.probes.laminate.layup.skin_of(start.ply)
        groups = [group for group in self.probes.groups if group.skin == skin or not faces.both_seen]
        best, gaps = ply_contest.settle(
            fitter, start, [(g.material, ply) for g in groups for ply in g.plies], noise_with
        )
        fitter.weigh_by(held)
        gain, signal = -float(fitter.deviances([best.guess])[0]), fitter.signals([best.guess])[0]
        outcome = replace(self, guess=best.guess, fitted=best, gaps=gaps, gain=gain, signal=signal)
        return replace(outcome, earlier=None, reaching=None)

    def _guesses(self, fitter: Fitter, faces: Faces, crowded: bool) -> list[Guess]:
        if not self.earlier:
            return self._of_each_group(fitter, faces)
        guesses = [self.guess, *fitter.leaps(self.guess)] if self.reaching or self.gain < CLEAR else [self.guess]
        if self.reaching:
            bounds = np.array([self.guess.edges, self.reaching.edges])
            union = np.where([1, 0, 1, 0], bounds.min(axis=0), bounds.max(axis=0))
            return [*guesses, replace(self.guess, edges=tuple(union))]
        return guesses + self._of_each_group(fitter, faces) if crowded else guesses

    def _of_each_group(self, fitter: Fitter, faces: Faces) -> list[Guess]:
        """The guess, and each group of plies at its outline and at their own best."""
        comparison, lead, by_scan = fitter.comparison, self.guess, self.source == "scan" or bool(self.earlier)
        probes = self.probes.by_depth if by_scan else self.probes
        own_skin = probes.laminate.layup.skin_of(lead.ply)
        skins = faces.disturbed_skin(lead) or ([0, 1] if by_scan else [own_skin])
        groups = [index for index, group in enumerate(probes.groups) if group.skin in skins]
        if new := [index for index in groups if index not in probes.norms]:
            probes.norms.update(zip(new, rectangle_norms(probes, comparison, new)))
        # Weighted evenly, a strong signal shows its outline better than under a noise that it has itself inflated.
        plain = correlations(probes, comparison, fitter.match.left[None])[0]
        materials = [lead.material] if lead.material else probes.laminate.spec.insert_materials
        guesses = [replace(lead, material=material) for material in materials if own_skin in skins]
        squares, promise = self._over_disturbance(fitter), dict[Guess, float]()
        for index in groups:
            group, best = probes.groups[index], best_rectangle(plain[index], self.cell, probes.norms[index])
            outlines = [best, *squares]
            if by_scan:
                outlines += [lead.edges, best_rectangle(plain[index], self.cell, probes.norms[index], OUTSIDE)]
            if group.skin == probes.hidden_skin:  # its edges show most, and the best rectangle may follow just one
                outlines += _squares(np.add(self.cell, 0.5), SIDES[1:3] / 2)
            for guess in (Guess(group.material, group.middle, edges) for edges in outlines):
                within = plain[index][guess.around(0)]
                sides = np.minimum(within.shape, 2 * REACH)
                promise[guess] = within.sum() / np.sqrt(probes.norms[index][*sides]) if within.size > WIDE else np.inf
        hopeful = sorted((own for own in promise if np.isfinite(promise[own])), key=promise.__getitem__)[-MOST_WIDE:]
        return guesses + [own for own in promise if own in hopeful or np.isinf(promise[own])]

    def _over_disturbance(self, fitter: Fitter) -> list[Edges]:
        """The probes know nothing of an insert's own heat, so where that conducts they may point at one side of it."""
        comparison, shell = fitter.comparison, self.probes.laminate.shell
        if not any(view.observation.passage for view in comparison.views):
            return []
        if not (
            extent := disturbed(comparison, fitter.match, shell, shell.origin + shell.size * np.add(self.cell, 0.5))
        ):
            return []
        return _squares((extent[0] - shell.origin) / shell.size, extent[1] / shell.size / 2 * np.array(OF_DISTURBANCE))

    def plies(self, doubt: float = 1.0) -> tuple[tuple[int, float], ...]:
        """The likely ones, with their probabilities. `doubt` divides the gaps."""
        return ranked({ply: float(np.exp(-gap / doubt / 2)) for ply, gap in self.gaps.items()})

    def finding(self, estimate: Estimate) -> Finding:
        assert self.fitted
        laminate, layup, doubt = self.probes.laminate, self.probes.laminate.layup, estimate.spread**2
        [defect] = self.defects
        plies = self.plies(doubt)
        if self.probes.hidden_skin == layup.skin_of(self.guess.ply):
            every, near = layup.plies_of(layup.section_of(self.guess.ply)), dict(plies)
            plies = ranked({ply: (1 - ASTRAY) * near.get(ply, 0) + ASTRAY / len(every) for ply in {*every, *near}})
        covariance = (doubt * self.fitted.covariance + EDGE_ERROR**2 * np.eye(4)) * laminate.lattice.size**2
        middles, sides = (np.kron(np.eye(2), pair) for pair in ([0.5, 0.5], [-1, 1]))
        relative = (sides / np.array(defect.size)[:, None]).sum(axis=0, keepdims=True)
        middle, side, area = (np.sqrt((rows @ covariance * rows).sum(axis=1)) for rows in (middles, sides, relative))
        heights = np.array([np.mean(layup.laminae[layup.plies[ply]].z) for ply, _ in plies])
        depth = np.sqrt((heights - heights[0]) ** 2 @ [probability for _, probability in plies])
        stiffness = laminate.spec.insert_materials[defect.material or ""].plane_stiffness.trace()
        skin = laminate.elasticities[layup.section_of(self.guess.ply)]
        return Finding(
            defect=defect,
            kind="soft insert" if stiffness < skin[0, 0, 0, 0] + skin[1, 1, 1, 1] else "stiff insert",
            volume=volume_of(defect),
            probability=np.nan,
            center_error=tuple(np.hypot([*middle, depth], [*estimate.placing[:2], 0]).tolist()),
            size_error=(float(side[0]), float(side[1]), 0.0),
            volume_error=volume_of(defect) * float(area[0]),
            plies=plies,
        )


def lead_at(scan: KindScan, site: int, probe: int) -> Insert:
    probes, match = scan.probes, scan.whole.match
    assert isinstance(probes, InsertProbes)
    index, cell = probes.place_of(site, probe)
    left = correlations(probes, scan.comparison, match.noise.weigh(match.white[None]))[0, index]
    group = probes.groups[index]
    return Insert(probes=probes, guess=Guess(group.material, group.middle, best_rectangle(left, cell)), cell=cell)


def volume_of(defect: Defect) -> float:
    return float(defect.extent.prod() * (1 if defect.outline == "rectangle" else np.pi / 4))


def _squares(middle: Array, halves: Array) -> list[Edges]:
    i, j = middle
    return [(i - half, i + half, j - half, j + half) for half in halves]


def _touch(first: Guess, second: Guess) -> bool:
    """Whether they lie within a few cells of each other, in either skin."""
    spans = zip(first.around(NEIGHBOURHOOD), second.around(0))
    return all(one.start < other.stop and other.start < one.stop for one, other in spans)
