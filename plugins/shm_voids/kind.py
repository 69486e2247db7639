"""Voids as a kind of damage."""

from collections.abc import Iterator

import numpy as np

from shm_core.damage import DamageKind, Indication, KindScan, Probes, Wall
from shm_core.records import Coverage, Defect, Finding, Sites, Thinning
from shm_core.records.arrays import tangent_axes
from shm_core.twin import Twin
from shm_voids.boxes import best_box
from shm_voids.draws import draw_voids
from shm_voids.hypothesis import Void
from shm_voids.sizing import BACK, BURIED, FRONT, kind_of

DEPTHS = np.array([[0.0, 0.5], [0.25, 0.75], [0.5, 1.0]])  # of the probes, as shares of the wall
SIDES = (1.4, 3.5, 8.5)  # of the probes, in site spacings
STRENGTH = 1.3  # the least by which a void outdoes the slight softening that a probe is; usually 2
USUAL_SOFTNESS = 0.15  # that a void as long as the measured area causes


class Voids(DamageKind):
    def applies(self, twin: Twin) -> bool:
        return not twin.layup

    def looks_for(self, twin: Twin) -> tuple[str, ...]:
        return tuple(f"{kind}s" for kind in (BACK, BURIED, FRONT))

    def probes(self, wall: Wall) -> Probes:
        return Probes(wall, [wall.softening(depths) for depths in DEPTHS], SIDES)

    def leads(self, scan: KindScan, site: int, probe: int) -> list[Void]:
        size, depth = divmod(probe, len(DEPTHS))
        strength = np.clip(0.6 * scan.scores[site, probe] / scan.sensitivity[site, probe], 0.2, 1.3)
        side = SIDES[size] * scan.sites.spacing * float(np.sqrt(strength))
        return [Void.of(_square(scan.sites, site, side, depth), float(scan.sites.thickness[site]))]

    def coverage(self, scan: KindScan) -> Coverage:
        weakest = STRENGTH * scan.sensitivity.reshape(-1, len(SIDES), len(DEPTHS)).min(axis=2)
        sizes = np.multiply(SIDES, scan.sites.spacing)
        return scan.coverage(
            scan.smallest(weakest * scan.narrowing(sizes) / scan.probes.shares, sizes),
            "a square void half as high as the wall, at whichever depth shows least",
            limit="A void in the middle of a wall that is only bent does not show.",
        )

    def reference(self, wall: Wall, site: int, size: float, rng: np.random.Generator) -> list[Defect]:
        return [_square(wall.sites, site, size, int(rng.integers(len(DEPTHS))))]

    def like(self, defect: Defect, scan: KindScan) -> Iterator[Void]:
        """A pocket with the volume of some wall loss, and its spread less the blur that the wall adds to any shape."""
        if isinstance(defect, Thinning):
            middle, variances, volume = defect.moments()
            wall = defect.depth[1]
            size = np.sqrt(np.maximum(10 * variances - wall**2, 2 * variances))
            box = defect.shifted(middle)
            depth = (wall - min(volume / size.prod(), 0.9 * wall), wall)
            yield Void.of(Defect("rectangle", box.place, tuple(size), depth, box.normal, along=box.along), wall)

    def resume(self, defect: Defect, scan: KindScan) -> Void | None:
        twin = scan.comparison.twin
        is_void = type(defect) is Defect and not defect.stiffness and twin.carries(defect)
        return Void.of(defect, twin.surface.wall_under(defect)) if is_void else None

    def spread_over(self, scan: KindScan, softness: float) -> Iterator[Void]:
        """Nearly as long as the measured area, and large enough: open to the back, then buried."""
        sites = scan.sites
        place, wall = sites.areas @ sites.positions / sites.areas.sum(), float(np.median(sites.thickness))
        normal = sites.normals[np.linalg.norm(sites.positions - place, axis=1).argmin()]
        size = np.ptp(sites.positions @ tangent_axes(normal)[:2].T, axis=0) + sites.spacing
        share = np.sqrt(min(softness / (1 + softness), 0.5))
        size *= np.where(size == size.max(), 0.85, share)
        for top in (1 - share, (1 - share) / 2):
            void = Defect("rectangle", tuple(place), tuple(size), (top * wall, (top + share) * wall), tuple(normal))
            yield Void.of(void, wall)

    def outlines(self, scan: KindScan) -> Iterator[Void]:
        box = best_box(scan, DEPTHS, SIDES[0])
        yield Void.of(box, scan.comparison.twin.surface.wall_under(box))
        if scan.whole.match is scan.comparison.intact:  # or else it would run through what is found already
            yield next(self.spread_over(scan, USUAL_SOFTNESS))

    def proposed(self, indication: Indication, scan: KindScan) -> Void:
        return Void.of(indication.box, indication.wall)

    def unfitted(self, hypothesis: Void, scan: KindScan) -> Finding:
        box = hypothesis.origin
        return Finding(box, kind_of(box, hypothesis.wall), float(box.extent.prod()), np.nan)

    def draw(self, twin: Twin, sites: Sites, rng: np.random.Generator) -> list[Defect]:
        return [twin.seat(void) for void in draw_voids(sites, rng)]


def _square(sites: Sites, site: int, side: float, depth: int) -> Defect:
    top, bottom = (DEPTHS[depth] * sites.thickness[site]).tolist()
    return Defect("rectangle", tuple(sites.positions[site]), (side, side), (top, bottom), tuple(sites.normals[site]))
