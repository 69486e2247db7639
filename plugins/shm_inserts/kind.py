"""Inserts as a kind of damage."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shm_core.damage import DamageKind, Hypothesis, Indication, KindScan, Wall
from shm_core.records import Array, Coverage, DamageMap, Defect, Finding, Sites
from shm_core.records.cylinder import unroll
from shm_core.twin import Laminate, Twin
from shm_inserts.fit import SMALLEST_SIDE
from shm_inserts.hypothesis import Insert, lead_at, volume_of
from shm_inserts.outlines import Guess, guess_in
from shm_inserts.probes import SIDES, InsertProbes, groups_of

LEAST_CELLS = 4  # of an indication in a model's map


class Inserts(DamageKind):
    def applies(self, twin: Twin) -> bool:
        return twin.laminate is not None

    def looks_for(self, twin: Twin) -> tuple[str, ...]:
        return tuple(f"inserts of '{name}' in any ply" for name in twin.spec.insert_materials)

    def probes(self, wall: Wall) -> InsertProbes:
        return InsertProbes(wall)

    def leads(self, scan: KindScan, site: int, probe: int) -> list[Insert]:
        return [lead_at(scan, site, probe)]

    def coverage(self, scan: KindScan) -> Coverage:
        weakest = scan.sensitivity.reshape(len(scan.sites.areas), len(SIDES), -1).min(axis=2)
        smallest = np.maximum(scan.smallest(weakest, SIDES * scan.sites.spacing), SMALLEST_SIDE * scan.sites.spacing)
        return scan.coverage(
            smallest, "a square insert in one ply, of whichever material and in whichever ply shows least"
        )

    def reference(self, wall: Wall, site: int, size: float, rng: np.random.Generator) -> list[Defect]:
        laminate = wall.twin.laminate
        assert laminate
        groups = groups_of(laminate)
        group, center = (
            groups[rng.integers(len(groups))],
            unroll(wall.sites.positions[site], laminate.lattice.curvature),
        )
        return [laminate.insert(group.material, int(rng.choice(group.plies)), center, (size, size))]

    def resume(self, defect: Defect, scan: KindScan) -> Insert | None:
        """The twin's plies and materials may have changed since, so an earlier insert gives only a place to look."""
        probes = _probes(scan)
        if defect.ply not in probes.laminate.layup.plies:
            return None
        guess = replace(Guess.of(defect, probes.laminate), material=None)
        return Insert(probes=probes, guess=guess, cell=guess.middle)

    def proposed(self, indication: Indication, scan: KindScan) -> Insert | None:
        if len(indication.members) < LEAST_CELLS:
            return None
        guess = guess_in(indication, _probes(scan))
        gaps = {ply: -2 * np.log(probability) for ply, probability in indication.plies.items()}
        return Insert(probes=_probes(scan), guess=guess, cell=guess.middle, gaps=gaps)

    def proposals(self, damage: DamageMap, scan: KindScan) -> Iterator[Hypothesis]:
        """Through a core, a model takes an insert's edges for several inserts. There the scan is the better guide."""
        probes = _probes(scan)
        for own in super().proposals(damage, scan):
            if probes.laminate.layup.skin_of(own.defects[0].ply or 0) != probes.hidden_skin:
                yield own

    def unfitted(self, hypothesis: Insert, scan: KindScan) -> Finding:
        [defect] = hypothesis.defects
        return Finding(defect, "insert", volume_of(defect), np.nan, plies=hypothesis.plies())

    def draw(self, twin: Twin, sites: Sites, rng: np.random.Generator) -> list[Defect]:
        assert twin.laminate
        return draw_inserts(twin.laminate, rng)


def _probes(scan: KindScan) -> InsertProbes:
    assert isinstance(scan.probes, InsertProbes)
    return scan.probes


def draw_inserts(laminate: Laminate, rng: np.random.Generator) -> list[Defect]:
    """Up to six that keep apart, and off the holes. Most follow the cells, as the published ones do."""
    lattice, placed, inserts = laminate.lattice, list[tuple[Array, Array]](), []
    counts = np.array(lattice.solid.shape)
    for _ in range(rng.choice([4, 25, 60])):
        sides = np.minimum(rng.integers(3, 14, 2), counts - 4)
        low = rng.integers(1, counts - sides)
        ply = int(rng.choice(list(laminate.layup.plies)))
        clear = lattice.solid[low[0] - 1 : low[0] + sides[0] + 1, low[1] - 1 : low[1] + sides[1] + 1].all()
        if not clear or any((np.maximum(low - high, other - low - sides) < 3).all() for other, high in placed):
            continue
        placed.append((low, low + sides))
        edges = np.array([[lattice.arcs[i], lattice.ys[j]] for i, j in placed[-1]])
        edges += (rng.random() < 0.2) * rng.uniform(-0.5, 0.5, (2, 2)) * lattice.size
        material = str(rng.choice(list(laminate.spec.insert_materials)))
        inserts.append(laminate.insert(material, ply, edges.mean(axis=0), edges[1] - edges[0]))
    return inserts[:6] or draw_inserts(laminate, rng)
