"""Simulated tests: a part, a sensor's layout and noise, and defects solved by the twin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from shm_core import registry
from shm_core.comparison import Comparison, make_view
from shm_core.damage import Scan
from shm_core.diagnosis.judge import scan_of
from shm_core.records import Array, DamageMap, Defect, Measurement, Pose, Sites
from shm_core.twin import Twin
from shm_core.twin.fem.structure import Variation
from shm_core.twin.laminate.panel import Laminate

DEPTH_BINS = 8
UNEVEN_STIFFNESS = 0.004  # the standard deviation of smooth changes in stiffness that the twin does not know of
RINGING = 0.008  # of the nominal strain, over one cell
SHEET = 1.6  # cells: so thick, a sheet midway between two rows of sites takes well over half of each
MOST_SCORED = 1500  # sites of a laminate: its many probes take 30 kB for each, in every part of a data set
TYPICAL_POSE = Pose(np.eye(4), 0.0, (0.1, 0.1, 0.0), 1e-3)


@dataclass(frozen=True)
class Bench:
    """A test of a sound part, on which any defect can be tried."""

    comparison: Comparison
    rng: np.random.Generator
    condition: str

    @classmethod
    def simulated(cls, twin: Twin, sensor: str, rng: np.random.Generator) -> "Bench":
        """With a layout and noise that are typical of the sensor."""
        return cls.of(twin, sensor, registry.load("sensor", sensor).simulate(twin, rng), rng)

    @classmethod
    def of(cls, twin: Twin, sensor: str, measurement: Measurement, rng: np.random.Generator) -> "Bench":
        """With the layout and noise of a `measurement` under no load."""
        view = make_view(sensor, registry.load("sensor", sensor), measurement, TYPICAL_POSE, twin)
        values = view.observation.values + view.read(twin.respond().displacement[None])[0]
        view = replace(view, observation=replace(view.observation, values=values))
        return cls(Comparison([view]), rng, str(measurement.quality.get("condition", "typical")))

    @cached_property
    def scan(self) -> Scan:
        return scan_of(self.comparison, self.rng)

    @property
    def is_scored(self) -> bool:
        """Whether a data set keeps the scan of its cases, from which a network tells the kinds of damage apart."""
        return not self.comparison.twin.layup or len(self.scan.sites.areas) <= MOST_SCORED

    def signal(self, defects: Sequence[Defect]) -> Array:
        """What the defects add to the readings (n,)."""
        return self.comparison.readings_with(defects) - self.comparison.as_drawn.readings

    def modelling_errors(self, count: int) -> Array:
        """Readings (count, n) from stiffness that varies smoothly and at random."""
        twin = self.comparison.twin
        centres = twin.part.nodes[twin.part.elements].mean(axis=1)
        knots = centres[self.rng.choice(len(centres), 40)]
        bumps = np.exp(-np.minimum(cdist(knots, centres, "sqeuclidean") / (3 * twin.surface.wall) ** 2, 30))
        fields = self.rng.normal(size=(count, len(knots))) @ bumps
        fields *= UNEVEN_STIFFNESS / fields.std()
        changes = twin.respond().changes([Variation("", "", 1, "softening", f) for f in fields])
        return self.comparison.read(changes / 4 + self._ringing(twin.laminate, count) if twin.laminate else changes)

    def _ringing(self, laminate: Laminate, count: int) -> Array:
        """Displacements that alternate from cell to cell and fade from each edge, as a ply-by-ply solution's do."""
        lattice, ringing = (
            laminate.lattice,
            np.zeros((count, *laminate.lattice.column.shape, len(laminate.layup.levels), 3)),
        )
        edges = ndimage.binary_dilation(lattice.column < 0, np.ones((3, 3)))
        edges[:, [0, -1]] = True
        for axis in (0, 1):
            metric = np.where(np.arange(2) == axis, 1, 3)
            fading = np.exp(-ndimage.distance_transform_edt(~edges, metric) / self.rng.uniform(2, 8))
            amounts = ndimage.gaussian_filter(self.rng.normal(size=ringing.shape[:-1]), 4, axes=(1, 2))
            ringing[..., axis] = amounts / amounts.std() * (fading * (-1) ** np.indices(edges.shape)[axis])[..., None]
        columns = np.zeros((count, len(lattice.places) + 1, *ringing.shape[3:]))
        columns[:, lattice.column] = ringing * RINGING * self.comparison.views[0].nominal_strain * lattice.size
        return (columns[:, :-1] @ lattice.frames).reshape(count, -1, 3)

    def departure(self, defects: Sequence[Defect]) -> Array:
        """What the defects, and random nuisance and modelling error, add to the readings (n,)."""
        comparison = self.comparison
        truth = comparison.predict(defects)
        amounts = 0.5 * self.rng.normal(size=len(comparison.priors)) * np.nan_to_num(comparison.priors, posinf=0)
        nuisance = (comparison.expected + amounts) @ truth.modes
        return truth.readings - comparison.as_drawn.readings + nuisance + self.modelling_errors(1)[0]

    def trial(self, defects: Sequence[Defect]) -> Comparison:
        """A new test of the part with these defects, under fresh noise."""
        noise = self.comparison.intact.noise.sample(self.rng, 1)[0]
        return self.comparison.with_values(self.comparison.as_drawn.readings + self.departure(defects) + noise)


def damage_map_of(defects: Sequence[Defect], sites: Sites) -> DamageMap:
    """The share of each site's depth bins that the defects take."""
    bins = DEPTH_BINS if sites.plies is None else sites.plies.shape[1]
    cell = np.stack(np.broadcast_arrays(sites.spacing, sites.spacing, sites.thickness / bins), axis=1)
    shares, points = np.zeros((len(cell), bins)), sites.beneath(bins)
    for defect in defects:
        reach = np.linalg.norm(defect.extent) / 2 + sites.spacing + sites.thickness
        near = np.linalg.norm(sites.positions - defect.center, axis=1) < reach
        shares[near] += defect.occupancy(points[near], cell[near, None]) * (SHEET if defect.body == "sheet" else 1)
    return DamageMap(sites, np.minimum(shares, 1))
