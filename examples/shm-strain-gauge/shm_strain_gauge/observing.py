"""How the twin predicts a gauge, and how far a reading can be trusted."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from shm_core.diagnosis.noise import IndependentNoise
from shm_core.records import Array, Measurement, Observation
from shm_core.twin import Surface, Twin

MICRO = 1e6
RESOLUTION = 1.0  # µε: no logger is trusted below this
GAIN_ERROR = 0.01  # of each reading: its gauge factor, bond and alignment
ROUGHEST_BOND = 0.04  # of the typical reading
DRIFT = 10.0  # µε, common to all readings: about half a kelvin on aluminium, uncompensated
REACH = 2.0  # wall thicknesses to either side of a reading that count as measured
ELEMENTS_PER_READING = 2.2
DETAIL_ERROR = 0.2  # of a peak's height above its surroundings: what the twin's mesh may get wrong of it
PARALLEL = 0.999  # the cosine above which two readings are of the same strain
FEWEST_FOR_ROUGHNESS = 12


def observe(measurement: Measurement, twin: Twin) -> Observation:
    assert measurement.directions is not None and measurement.repeats is not None
    valid, surface = measurement.valid, twin.surface
    points, along = measurement.positions[valid], measurement.directions[valid, 0]
    each = strain_operator(surface, points, along, measurement.footprint)
    intact = each @ twin.respond().displacement.ravel()
    # A fibre resolves finer detail than the twin's elements, and the difference must not pass for damage.
    element = np.sqrt(2 * np.median(surface.areas[surface.locate(points).triangles]))
    span = max(ELEMENTS_PER_READING * element, measurement.footprint)
    mean, wider = _averaging(points, along, span)

    values = measurement.values[valid]
    scatter = np.sqrt(((mean @ measurement.repeats[:, valid, 0].T) ** 2).mean(axis=1))
    gain = GAIN_ERROR * np.sqrt(mean.power(2) @ intact**2)
    own = np.hypot(np.maximum(scatter, max(np.median(scatter), RESOLUTION)), gain)
    detail = DETAIL_ERROR * (mean - wider) @ values[:, 0]
    # Once the scans have shown the logger's noise, only the bond can be rough, and a large void must not pass for that.
    roughest = ROUGHEST_BOND * np.sqrt(np.mean(intact**2)) if scatter.any() else np.inf

    def estimate_noise(unexplained: Array, floor: Array) -> IndependentNoise:
        variance = np.maximum(own, min(_roughness(unexplained[:, 0]), roughest)) ** 2 + detail**2 + floor[0] ** 2
        return IndependentNoise(np.sqrt(variance)[:, None])

    return Observation(
        positions=mean @ points,
        channels=measurement.channels,
        values=mean @ values,
        operator=mean @ each,
        per_strain=np.array([MICRO]),
        reach=REACH * surface.wall,
        estimate_noise=estimate_noise,
        modes=np.ones((1, len(own), 1)),
        mode_priors=np.array([DRIFT]),
    )


def strain_operator(surface: Surface, points: Array, along: Array, length: float) -> sparse.csr_array:
    """(m, 3·nodes): the mean microstrain under each gauge, which is how far its ends move apart over its length."""
    ahead, behind = (surface.interpolation(surface.locate(points + side * length / 2 * along)) for side in (1, -1))
    return sparse.csr_array(sparse.block_diag(along[:, None]) @ sparse.kron(ahead - behind, np.eye(3)) * MICRO / length)


def _averaging(points: Array, along: Array, span: float) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Two means (m, n) of parallel readings around places `span` apart: one over that span, one over twice it."""
    tree = KDTree(points)
    pairs = tree.sparse_distance_matrix(tree, 2 * span, output_type="ndarray")
    pairs = pairs[abs((along[pairs["i"]] * along[pairs["j"]]).sum(axis=1)) > PARALLEL]

    def tent(width: float) -> sparse.csr_array:
        near = pairs[pairs["v"] < width]
        weights = 1 - near["v"] / width
        return sparse.csr_array((weights / np.bincount(near["i"], weights)[near["i"]], (near["i"], near["j"])))

    crowded, taken, centres = tent(0.95 * span), np.zeros(len(points), bool), []
    for index in range(len(points)):
        if not taken[index]:
            centres.append(index)
            taken[crowded.indices[crowded.indptr[index] : crowded.indptr[index + 1]]] = True
    return tent(span)[centres], tent(2 * span)[centres]


def _roughness(unexplained: Array) -> float:
    """The noise that shows from one reading to the next, which a single scan has no other way to give."""
    if len(unexplained) < FEWEST_FOR_ROUGHNESS:
        return 0.0
    return float(1.4826 * np.median(abs(np.diff(unexplained))) / np.sqrt(2))
