"""Before a test: what it could find, and with what probability (hit or miss, as in MIL-HDBK-1823A)."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy import optimize, special

from shm_core import criteria, registry
from shm_core.diagnosis.judge import coverages_of
from shm_core.errors import ShmError
from shm_core.io.progress import track
from shm_core.records import Array, Coverage, Measurement
from shm_core.report.planning import DetectionCurve
from shm_core.settings import in_unit
from shm_core.simulation.bench import Bench
from shm_core.twin import Twin
from shm_core.twin.fem.solver import Unstable

LAYOUTS, MAX_DRAWS = 4, 24  # the fullest of these is the one planned for
SIZE_RANGE = (0.2, 1.5)  # of the trials, as multiples of the typical smallest size
ONE_SIDED_95 = 2.706  # χ² with one degree of freedom
LEAST_METAL, HIGHEST_YIELD_STRAIN = 40e3, 0.01  # MPa, below magnesium; and about that of spring steel
STEEPEST = 40.0  # keeps the slope finite when hits and misses do not overlap


def plan(
    twin: Twin, sensor: str, noise: float | str, trials: int = 120, seed: int = 0
) -> tuple[Coverage, DetectionCurve]:
    """For the first kind of damage that the part can have: voids, or in a laminate inserts."""
    return next(plans(twin, sensor, noise, trials, seed))


def plans(
    twin: Twin, sensor: str, noise: float | str, trials: int = 120, seed: int = 0
) -> Iterator[tuple[Coverage, DetectionCurve]]:
    """For each kind in turn. `noise` is the standard deviation of one reading of the first channel, after averaging."""
    _check_elastic(twin)
    rng, plugin = np.random.default_rng(seed), registry.load("sensor", sensor)
    if not twin.knows_its_load:
        _check_patch(twin, plugin.simulate(twin, np.random.default_rng(seed)))
    typical, level = _layout((plugin.simulate(twin, rng) for _ in range(MAX_DRAWS)), noise)
    if not level > 0:
        raise ShmError("the noise must be above zero")
    scale = level / typical.values[typical.valid, 0].std()
    repeats = None if typical.repeats is None else scale * typical.repeats
    bench = Bench.of(twin, sensor, replace(typical, values=scale * typical.values, repeats=repeats), rng)
    coverages = coverages_of(bench.scan)
    if not any(np.isfinite(_usual(coverage)) for coverage in coverages):
        raise ShmError("at this load and noise even a large defect would not show; raise the load or lower the noise")
    for coverage in coverages:
        yield coverage, _curve(bench, coverage, trials)


def _check_patch(twin: Twin, typical: Measurement) -> None:
    load = twin.load
    if load.force or load.displacement or load.pressure or not load.amount:
        raise ShmError("a patch has no ends to load, so plan for it with a stress, a moment or a shear")
    if typical.directions is None:
        raise ShmError("a patch takes its load from measured displacements, so plan for DIC; or describe the part")


def _check_elastic(twin: Twin) -> None:
    """A higher load always seems to show more, until the part yields and the test shows nothing."""
    surface, material = twin.surface, twin.material
    at_nodes = np.zeros(len(twin.part.nodes))
    np.maximum.at(at_nodes, twin.part.elements, twin.respond().von_mises[:, None])
    stresses, areas = at_nodes[surface.triangles[surface.free]].max(axis=1), surface.areas[surface.free]
    stress = np.quantile(stresses, 1 - criteria.MOST_YIELDED, weights=areas, method="inverted_cdf")
    is_metal = not twin.layup and material.youngs_modulus > LEAST_METAL
    strength = material.yield_strength or (HIGHEST_YIELD_STRAIN * material.youngs_modulus if is_metal else np.inf)
    if stress > strength:
        limit = "its yield strength" if material.yield_strength else "what any structural metal bears"
        raise ShmError(
            f"this load would yield the part: a tenth of its face is above {stress:.0f} MPa, beyond {limit}. "
            f"Plan for at most {strength / stress:.0%} of it"
        )


def _usual(coverage: Coverage) -> float:
    sizes = coverage.smallest if coverage.excited is None else coverage.smallest[coverage.excited]
    return float(np.median(sizes)) if len(sizes) else np.inf


def _curve(bench: Bench, coverage: Coverage, trials: int) -> DetectionCurve:
    scan, rng, usual = bench.scan, bench.rng, _usual(coverage)
    if not np.isfinite(usual):
        return DetectionCurve(np.zeros(0), np.zeros(0, bool), np.nan, np.nan, np.inf, np.inf)
    sites = np.arange(len(scan.sites.areas)) if coverage.excited is None else np.flatnonzero(coverage.excited)
    sizes, hits = usual * np.geomspace(*SIZE_RANGE, trials), []
    for size in track(sizes, f"Trying each {coverage.family}"):
        defects = scan.kinds[coverage.family].reference(scan.walls[0], int(rng.choice(sites)), float(size), rng)
        try:
            signal = scan.match.noise.whiten(bench.signal(defects)[None])[0]
        except Unstable:  # the part would fold, which nobody would miss
            hits.append(True)
            continue
        # The score of a filter matched to this very defect is its signal-to-noise ratio, plus unit noise.
        hits.append(np.sqrt(signal @ scan.match.nuisance.clean(signal)) + rng.normal() > np.sqrt(scan.detection))
    return detection_curve(sizes, np.array(hits))


def _layout(drawn: Iterable[Measurement], noise: float | str) -> tuple[Measurement, float]:
    """The fullest of a few layouts that are in the noise's unit, as a sensor may have several; and the noise in it."""
    suitable, refusal = [], None
    for layout in drawn:
        if "load_frequency" in layout.quality:  # drawn at random, which a plan must not rest on
            continue
        try:
            suitable.append((layout, in_unit(layout.channels[0].unit, noise)))
        except ValueError as error:
            refusal = error
        if len(suitable) == LAYOUTS:
            break
    if not suitable:
        raise ShmError(f"the noise {refusal}")
    if len(units := sorted({layout.channels[0].unit for layout, _ in suitable})) > 1:
        raise ShmError(f"this sensor reads in {' or '.join(units)}, so give the noise with its unit")
    return max(suitable, key=lambda pair: _covered_length(pair[0]))


def _covered_length(measurement: Measurement) -> tuple[float, int]:
    """And then the number of points, which tells two faces from one."""
    return round(np.ptp(measurement.positions[measurement.valid], axis=0).max(), 6), measurement.valid.sum()


def detection_curve(sizes: Array, hits: Array) -> DetectionCurve:
    """Logistic regression on log size; a90/95 is a90's upper bound by profile likelihood, or inf."""
    logs, nine_in_ten = np.log(sizes), special.logit(0.9)

    def best_slope(log_a90: float) -> optimize.OptimizeResult:
        def deviance(slope: float) -> float:
            return float(-2 * special.log_expit(np.where(hits, 1, -1) * (nine_in_ten + slope * (logs - log_a90))).sum())

        return optimize.minimize_scalar(deviance, bounds=(0, STEEPEST), method="bounded")

    farthest = logs.max() + 2
    best = optimize.minimize_scalar(lambda at: best_slope(at).fun, bounds=(logs.min(), farthest), method="bounded")

    def beyond(log_a90: float) -> float:
        return float(best_slope(log_a90).fun - best.fun - ONE_SIDED_95)

    bound = optimize.brentq(beyond, best.x, farthest) if beyond(farthest) > 0 else np.inf
    slope = float(best_slope(best.x).x)
    return DetectionCurve(sizes, hits, nine_in_ten - slope * best.x, slope, float(np.exp(best.x)), float(np.exp(bound)))
