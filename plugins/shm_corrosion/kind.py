"""Wall loss as a kind of damage."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shm_core.damage import DamageKind, Indication, KindScan, Probes, Wall
from shm_core.records import Coverage, Crack, Defect, Finding, Measure, Sites, Thinning
from shm_core.twin import Twin
from shm_corrosion.draws import draw_loss
from shm_corrosion.hypothesis import VOLUME, Dishes

DEPTHS = (0.7, 1.0)  # of the probes, as shares of the wall
SIDES = (3.5, 8.5)  # in site spacings
RADIUS = 0.9  # of the dish that is most like a probe, over that one's side
USUAL_DEPTH = 0.5  # of the wall
HALF_DEEP = 2 * np.sqrt(1 - np.sqrt(0.5))  # radii: the width of a dish at half its depth
AT_FOOTPRINT = 2 * np.sqrt(1 - np.sqrt(Thinning.SHALLOWEST))  # and where its footprint is drawn
STRENGTH = 1.3  # by which lost wall outdoes the slight softening that a probe is


class WallLoss(DamageKind):
    def applies(self, twin: Twin) -> bool:
        return not twin.layup

    def looks_for(self, twin: Twin) -> tuple[str, ...]:
        return ("wall loss in the back face",)

    def probes(self, wall: Wall) -> Probes:
        return Probes(wall, [wall.softening(DEPTHS)], SIDES)

    def leads(self, scan: KindScan, site: int, probe: int) -> list[Dishes]:
        lost = scan.scores[site, probe] / scan.sensitivity[site, probe] * np.ptp(DEPTHS) / STRENGTH
        radius = RADIUS * SIDES[probe] * scan.sites.spacing
        return [_dish(scan.comparison.twin, scan.sites, site, radius, lost / (VOLUME * RADIUS**2))]

    def like(self, defect: Defect, scan: KindScan) -> Iterator[Dishes]:
        """With the volume of a pocket."""
        if not isinstance(defect, Crack) and defect.has_depth:
            twin = scan.comparison.twin
            radii = RADIUS * np.array(defect.size)
            yield Dishes.of(
                twin, defect, radii, defect.extent[2] / twin.surface.wall_under(defect) / (VOLUME * RADIUS**2)
            )

    def coverage(self, scan: KindScan) -> Coverage:
        strengths = STRENGTH * scan.sensitivity * USUAL_DEPTH * VOLUME * RADIUS**2 / np.ptp(DEPTHS)
        sizes = HALF_DEEP * RADIUS * np.multiply(SIDES, scan.sites.spacing)
        return scan.coverage(
            scan.smallest(strengths * scan.narrowing(sizes) / scan.probes.shares, sizes),
            "a smooth dish in the back face, half the wall deep, measured across at half its depth",
            measure="diameter",
        )

    def reference(self, wall: Wall, site: int, size: float, rng: np.random.Generator) -> list[Defect]:
        return [_dish(wall.twin, wall.sites, site, size / HALF_DEEP, USUAL_DEPTH).thinning]

    def resume(self, defect: Defect, scan: KindScan) -> Dishes | None:
        """One dish with the same volume and spread. The search adds any others again."""
        if not isinstance(defect, Thinning):
            return None
        middle, variances, volume = defect.moments()
        radii = np.sqrt(8 * variances)
        depth = volume / (VOLUME * radii.prod() * defect.depth[1])
        return Dishes.of(scan.comparison.twin, defect.shifted(middle), radii, depth)

    def spread_over(self, scan: KindScan, softness: float) -> Iterator[Dishes]:
        sites = scan.sites
        middle = sites.areas @ sites.positions / sites.areas.sum()
        extent = Defect.around(
            sites.positions, sites.normals[np.linalg.norm(sites.positions - middle, axis=1).argmin()]
        )
        yield Dishes.of(scan.comparison.twin, extent, 0.7 * np.array(extent.size), 2 * softness / (1 + softness))

    def proposed(self, indication: Indication, scan: KindScan) -> Dishes:
        """As deep as the model says, and as long, with the indication's own proportions."""
        (length, height), sides = indication.size, np.array(indication.box.size)
        radii = length / AT_FOOTPRINT * sides / sides.max()
        return Dishes.of(scan.comparison.twin, indication.box, radii, height / indication.wall)

    def unfitted(self, hypothesis: Dishes, scan: KindScan) -> Finding:
        thinning = hypothesis.thinning
        volume = thinning.moments()[2]
        measures = Measure("remaining_wall", thinning.depth[0], "mm", worsens=-1), Measure("volume", volume, "mm³")
        return Finding(thinning, scan.family, volume, np.nan, own_measures=measures)

    def draw(self, twin: Twin, sites: Sites, rng: np.random.Generator) -> list[Defect]:
        return [draw_loss(twin, sites, rng)]


def _dish(twin: Twin, sites: Sites, site: int, radius: float, depth: float) -> Dishes:
    place = replace(Defect.around(sites.positions[[site]], sites.normals[site]), size=(2 * radius, 2 * radius))
    return Dishes.of(twin, place, np.full(2, radius), depth)
