"""Cracks as two kinds of damage."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shm_core.damage import DamageKind, Hypothesis, Indication, KindScan, Wall, gap_between
from shm_core.errors import ShmError
from shm_core.geometry.cells import clusters
from shm_core.records import Array, Coverage, Crack, DamageMap, Defect, Finding, Outlook, Sites
from shm_core.twin import CrackedResponse, Twin, Unstable
from shm_cracks.draws import draw_crack
from shm_cracks.edges import squared, to_edges
from shm_cracks.growth import outlook
from shm_cracks.holes import Missed, missed_at_holes
from shm_cracks.hypothesis import POINTS, Flaw
from shm_cracks.probes import USUAL_DEPTH, CrackProbes, opening_volume
from shm_cracks.proposals import crack_in, unfitted
from shm_cracks.seams import seams
from shm_cracks.sizing import BACK

RIDGE = 0.3  # of its highest score: where a long crack's trace in the scan ends
ACROSS_THE_LOAD = 0.35  # a cosine. In a map of stress, a crack's shadow is a ridge along the load
UNRESOLVED = 4.5  # of the readings' reach: a map of stress shows only the tip of a shorter crack
SHORTER = (1.0, 0.8, 0.64, 0.5)
SHORT_OF_EDGE = 0.3  # of its length
SHARE_FOUND = 0.8  # of a probe's score, that a crack of the same opening gives
ALONG_THE_LOAD = (
    "A crack that the load hardly opens does not show: one along it, in compression or near a neutral axis."
)


class _Cracks(DamageKind):
    through: bool
    depths: tuple[float, float]  # of its probes, as shares of the wall

    def probes(self, wall: Wall) -> CrackProbes:
        return CrackProbes(wall, self.depths)

    def leads(self, scan: KindScan, site: int, probe: int) -> Iterator[Flaw]:
        """As long as the score says, across the tension; and along the ridge of high scores, if there is one."""
        sites, probes = scan.sites, _probes(scan)
        lengths = np.geomspace(0.3, 40, 50) * sites.spacing
        wanted = scan.scores[site, probe] / scan.sensitivity[site, probe] * probes.volumes[site, probe]
        length = np.interp(wanted, opening_volume(lengths, sites.thickness[site], self.through), lengths)
        if not self.through:  # it is more likely deep than long
            length = min(length, max(probes.sides[probe] * sites.spacing, 3 * sites.thickness[site]))
        lines = [sites.positions[site] + np.outer([-0.5, 0.5], length * probes.ways[site])]
        if self.through and (ridge := _ridge(scan, site)) is not None:
            lines = [ridge] if np.linalg.norm(ridge[1] - ridge[0]) > 2 * length else [*lines, ridge]
        for line in lines:
            yield from self._along(scan, line)
        twin = scan.comparison.twin
        for known in twin.known_cracks:
            if (
                known.is_through == self.through
                and gap_between(known, _around(scan, site)) < length + 3 * sites.spacing
            ):
                yield Flaw.of(twin, known)

    def _along(self, scan: KindScan, ends: Array, depth: float = 0.6) -> Iterator[Flaw]:
        """One between two points, from the edge if it points at one nearby. `depth` is a share of the wall."""
        twin = scan.comparison.twin
        try:
            crack = twin.crack(ends, None if self.through else depth * twin.surface.wall_under(_between(scan, ends)))
        except ShmError:
            return
        if twin.carries(crack):
            for own in list(to_edges(twin, crack, 2 * _reach(scan) + scan.sites.spacing)) or [crack]:
                if _is_unresolved(scan, own):
                    yield _from_its_tip(scan, own)
                else:
                    yield from (Flaw.of(twin, one) for one in squared(twin, own))

    def like(self, defect: Defect, scan: KindScan) -> Iterator[Flaw]:
        if isinstance(defect, Crack):
            yield from self._along(scan, defect.to_space(np.array(defect.path)[[0, -1]]), 0.75)
            return
        gaps = np.linalg.norm(scan.sites.positions - defect.place, axis=1)
        way = _probes(scan).ways[gaps.argmin()]
        if not defect.has_depth:  # lost points, which lie along it
            way = defect.axes[np.argmax(defect.size)] if max(defect.size) > 2 * min(defect.size) else way
        length = np.ptp(defect.footprint() @ way)
        yield from self._along(scan, defect.place + np.outer([-0.5, 0.5], length * way))

    def resume(self, defect: Defect, scan: KindScan) -> Flaw | None:
        if not isinstance(defect, Crack) or defect.is_through != self.through:
            return None
        twin = scan.comparison.twin
        try:
            crack = twin.crack(defect.to_space(np.array(defect.path)), None if self.through else defect.extent[2])
            crack = twin.laid(replace(crack, mouths=defect.mouths))
        except ShmError:
            return None
        return Flaw.of(twin, crack) if twin.carries(crack) else None

    def _smallest(self, scan: KindScan) -> Array:
        probes, sites = _probes(scan), scan.sites
        lengths, per_volume = probes.sides * sites.spacing, scan.sensitivity / (probes.volumes * probes.shares)
        openings = opening_volume(lengths, sites.thickness[:, None], self.through)
        # However long, one in the back face leaves a crease as sharp as the smallest probe's.
        return scan.smallest(openings * (SHARE_FOUND * per_volume if self.through else per_volume[:, :1]), lengths)

    def reference(self, wall: Wall, site: int, size: float, rng: np.random.Generator) -> list[Defect]:
        way, thickness = CrackProbes(wall, self.depths).ways[site], float(wall.sites.thickness[site])
        ends = wall.sites.positions[site] + np.outer([-0.5, 0.5], size * way)
        crack = wall.twin.crack(ends, None if self.through else min(USUAL_DEPTH * thickness, size / 2))
        return [crack if wall.twin.carries(crack) else replace(crack, mouths=(False, False))]

    def proposed(self, indication: Indication, scan: KindScan) -> Flaw | None:
        crack = crack_in(indication, scan.comparison.twin, _probes(scan).ways, self.through)
        return Flaw.of(scan.comparison.twin, crack) if crack else None

    def proposals(self, damage: DamageMap, scan: KindScan) -> Iterator[Hypothesis]:
        for own in super().proposals(damage, scan):
            assert isinstance(own, Flaw)
            yield _from_its_tip(scan, own.crack) if _is_unresolved(scan, own.crack) else own

    def unfitted(self, hypothesis: Flaw, scan: KindScan) -> Finding:
        return unfitted(hypothesis.crack, scan.comparison.twin)

    def draw(self, twin: Twin, sites: Sites, rng: np.random.Generator) -> list[Crack]:
        return draw_crack(twin, sites, rng, self.through)


class ThroughCracks(_Cracks):
    through, depths = True, (0.0, 1.0)

    def applies(self, twin: Twin) -> bool:
        return True

    def sightings(self, scan: KindScan) -> Iterator[list[Flaw]]:
        """Readings are often wild at a mouth, so a seam may stop well short of it."""
        twin = scan.comparison.twin
        for path in seams(scan.comparison, scan.whole.match, POINTS):
            if leads := list(self._along(scan, path)):
                crack = leads[0].crack
                yield [*(Flaw.of(twin, own) for own in to_edges(twin, crack, SHORT_OF_EDGE * crack.length)), *leads]

    def coverage(self, scan: KindScan) -> Coverage:
        smallest, at_holes, figures = self._smallest(scan), missed_at_holes(scan), dict[str, float]()
        for own in at_holes:
            figures[own.hole] = max(own.length, figures.get(own.hole, 0.0))
        comparison = scan.comparison
        is_sound = scan.whole.match.prediction.response is comparison.as_drawn.response
        return scan.coverage(
            smallest,
            "a crack through the wall, across the greatest tension",
            measure="length",
            limit=ALONG_THE_LOAD,
            figures=figures,
            excited=_probes(scan).excited,
            outlook=_worst_missed(scan, smallest, at_holes) if is_sound and comparison.twin.material.fatigue else None,
        )


class BackFaceCracks(_Cracks):
    family = BACK
    through, depths = False, (0.5, 1.0)

    def applies(self, twin: Twin) -> bool:
        return not twin.layup

    def coverage(self, scan: KindScan) -> Coverage:
        return scan.coverage(
            self._smallest(scan),
            "half an ellipse in the back face, two thirds of the wall deep, across the greatest tension",
            measure="length",
            limit=ALONG_THE_LOAD,
            excited=_probes(scan).excited,
        )


def _probes(scan: KindScan) -> CrackProbes:
    assert isinstance(scan.probes, CrackProbes)
    return scan.probes


def _reach(scan: KindScan) -> float:
    return max(view.observation.reach for view in scan.comparison.views)


def _is_unresolved(scan: KindScan, crack: Crack) -> bool:
    return crack.length < UNRESOLVED * _reach(scan) and all(view.reads_strain for view in scan.comparison.views)


def _from_its_tip(scan: KindScan, crack: Crack) -> Flaw:
    """Square to its edge, and at the best of a few lengths: a fit would not shorten one over the readings it spoils."""
    comparison, held = scan.comparison, scan.whole.match
    flaw = replace(Flaw.of(comparison.twin, squared(comparison.twin, crack)[0]), square=True)
    choices = [flaw.stretched(share) for share in SHORTER]
    try:
        signals = [comparison.readings_with(own.defects) - comparison.as_drawn.readings for own in choices]
    except Unstable:
        return flaw
    left = held.white - scan.whole.cleaned(np.array(signals))
    return choices[(left**2).sum(axis=1).argmin()]


def _around(scan: KindScan, site: int) -> Defect:
    return Defect.around(scan.sites.positions[[site]], scan.sites.normals[site], scan.sites.spacing)


def _between(scan: KindScan, ends: Array) -> Defect:
    return _around(scan, int(np.linalg.norm(scan.sites.positions - ends.mean(axis=0), axis=1).argmin()))


def _ridge(scan: KindScan, site: int) -> Array | None:
    """The two ends of the line of high scores through a site, if they do form one."""
    sites, scores = scan.sites, scan.scores[:, 0]
    near = np.flatnonzero(np.linalg.norm(sites.positions - sites.positions[site], axis=1) < 3 * sites.spacing)
    peak = near[scores[near].argmax()]
    high = np.flatnonzero(scores > RIDGE * scores[peak]) if scores[peak] > 0 else near[:0]
    members = next(
        (high[own] for own in clusters(sites.positions[high], 1.6 * sites.spacing) if peak in high[own]), near[:0]
    )
    if len(members) < 4:
        return None
    middle = np.average(sites.positions[members], axis=0, weights=scores[members])
    spreads, ways = np.linalg.eigh(np.cov(sites.positions[members].T, aweights=scores[members]))
    along = (sites.positions[members] - middle) @ ways[:, 2]
    is_line = spreads[2] > 3 * spreads[1] and abs(ways[:, 2] @ _probes(scan).ways[site]) > ACROSS_THE_LOAD
    return middle + np.outer([along.min(), along.max()], ways[:, 2]) if is_line else None


def _worst_missed(scan: KindScan, smallest: Array, at_holes: list[Missed]) -> Outlook | None:
    """The growth of the crack with the highest K of all that could have been missed in the inspected area."""
    twin, probes = scan.comparison.twin, _probes(scan)
    danger = np.where(
        probes.excited & np.isfinite(smallest), probes.tension * np.sqrt(np.nan_to_num(smallest, posinf=0)), 0
    )
    site = danger.argmax()
    lines = (
        [scan.sites.positions[site] + np.outer([-0.5, 0.5], smallest[site] * probes.ways[site])] if danger.any() else []
    )
    if any(np.isinf(own.length) for own in at_holes):
        return None
    if worst := max(at_holes, key=lambda own: own.tension * np.sqrt(own.length), default=None):
        lines.append(worst.mouth + np.outer([-0.01, worst.length], worst.way))
    grown = []
    for line in lines:
        try:
            crack = twin.crack(line)
            response = twin.respond([crack])
        except ShmError:
            return None
        assert isinstance(response, CrackedResponse)
        grown.append(outlook(twin, response, crack, scan.comparison.state(scan.comparison.intact)))
    return max(filter(None, grown), key=lambda own: own.peak_k[0], default=None)
