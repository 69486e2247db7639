"""Whether a record is what its type promises. These run on every call to a plugin, so they stay cheap."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from shm_core.blame import Malformed
from shm_core.records import Array, Channel, Graph, Measurement, Observation, Pose

_CONTENTS = {"numbers": "fiu", "integers": "iu", "booleans": "b"}


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Malformed(fault)


def instance(name: str, value: object, expected: type) -> None:
    require(isinstance(value, expected), f"{name} is of type {type(value).__name__}, not {expected.__name__}")


def array(name: str, value: Any, *shape: int | str, of: str = "numbers") -> None:
    """A letter in `shape` stands for any length."""
    instance(name, value, np.ndarray)
    require(value.dtype.kind in _CONTENTS[of], f"{name} holds {value.dtype}, not {of}")
    fits = value.ndim == len(shape) and all(isinstance(n, str) or n == size for n, size in zip(shape, value.shape))
    require(fits, f"{name} has shape {value.shape}, not ({', '.join(map(str, shape))})")


def finite(name: str, value: Array, *shape: int | str) -> None:
    array(name, value, *shape)
    require(np.isfinite(value).all(), f"{name} holds nan or inf")


def _channels(channels: Any) -> int:
    instance("channels", channels, tuple)
    require(channels and all(isinstance(item, Channel) for item in channels), "channels must be Channel records")
    return len(channels)


def measurement(record: Measurement) -> None:
    instance("the result", record, Measurement)
    array("positions", record.positions, "n", 3)
    n, c = len(record.positions), _channels(record.channels)
    array("values", record.values, n, c)
    array("valid", record.valid, n, of="booleans")
    for name in ("positions", "values"):
        require(np.isfinite(getattr(record, name)[record.valid]).all(), f"{name} holds nan or inf at a valid point")
    if record.directions is not None:
        array("directions", record.directions, n, c, 3)
    if record.repeats is not None:
        array("repeats", record.repeats, "k", n, c)
    finite("landmarks", record.landmarks, "k", 3)
    if record.baseline is not None:
        measurement(record.baseline)
        alike = record.frame == "space" or np.array_equal(record.baseline.positions, record.positions, equal_nan=True)
        require(alike, f"in the frame '{record.frame}' the baseline must have the same positions")


def observation(record: Observation, nodes: int) -> None:
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator

    instance("the result", record, Observation)
    finite("positions", record.positions, "m", 3)
    m, c = len(record.positions), _channels(record.channels)
    finite("values", record.values, m, c)
    is_sparse = sparse.issparse(record.operator)
    require(is_sparse or isinstance(record.operator, LinearOperator), "operator is not a sparse array")
    shape = record.operator.shape
    require(shape == (m * c, 3 * nodes), f"operator has shape {shape}, not ({m * c}, {3 * nodes})")
    require(np.isfinite(record.operator @ np.ones(3 * nodes)).all(), "operator holds nan or inf")
    finite("per_strain", record.per_strain, c)
    require((record.per_strain > 0).all(), "per_strain must be positive")
    require(isinstance(record.reach, Real) and 0 < record.reach < math.inf, "reach must be a positive number")
    require(callable(record.estimate_noise), "estimate_noise is not a function")
    finite("modes", record.modes, "k", m, c)
    array("mode_priors", record.mode_priors, len(record.modes))
    require((record.mode_priors > 0).all(), "mode_priors must be positive")
    banded = record.mode_priors[::-1][: sum(record.bands)]
    require(len(banded) == sum(record.bands) and np.isfinite(banded).all(), "bands must be of modes with finite priors")


def pose(record: Pose) -> None:
    instance("the result", record, Pose)
    finite("matrix", record.matrix, 4, 4)
    turn = record.matrix[:3, :3]
    rigid = np.allclose(turn @ turn.T, np.eye(3), atol=1e-4) and np.allclose(record.matrix[3], [0, 0, 0, 1])
    require(rigid, "matrix is not a rigid motion")
    array("shift_error", np.asarray(record.shift_error), 3)
    require(np.all(np.array([record.residual, record.turn_error, *record.shift_error]) >= 0), "an error is not ≥ 0")
    require(set(record.relative_axes) <= set("xyz"), "relative_axes may hold only 'x', 'y' and 'z'")
    require(not isinstance(record.doubts, str), "doubts is one string, not a tuple of them")


def placing(record: Pose, measured: Measurement) -> None:
    pose(record)
    require(record.positions is not None or measured.frame == "space", f"the frame '{measured.frame}' needs positions")
    if record.positions is not None:
        array("positions", record.positions, len(measured.positions), 3)
        require(np.isfinite(record.positions).all(axis=1).sum() > 1, "positions places no points")


def graph(record: Graph, sites: int) -> None:
    instance("the result", record, Graph)
    finite("nodes", record.nodes, "n", "f")
    array("edge_index", record.edge_index, 2, "e", of="integers")
    finite("edges", record.edges, record.edge_index.shape[1], "g")
    n = len(record.nodes)
    inside = record.edge_index.min(initial=0) >= 0 and record.edge_index.max(initial=0) < n
    require(inside, f"edge_index names a node outside 0 to {n - 1}")
    whole = isinstance(record.outputs, Integral) and 0 < record.outputs <= n and record.outputs % sites == 0
    require(whole, f"outputs is {record.outputs}, not a multiple of the {sites} sites within the {n} nodes")
    for name, features in (("node_mirror", record.nodes), ("edge_mirror", record.edges)):
        if getattr(record, name) is not None:
            array(name, getattr(record, name), 2, features.shape[1])


def probabilities(values: Array, outputs: int) -> None:
    finite("the prediction", values, outputs, "bins")
    require(values.min() >= 0 and values.max() <= 1, "the prediction holds values outside 0 to 1")


def named(values: Any, expected: type) -> None:
    instance("the result", values, Mapping)
    for name, value in values.items():
        instance(f"the key {name!r}", name, str)
        instance(repr(name), value, expected)


def scores(values: Mapping[str, float]) -> None:
    named(values, Real)
    for name, value in values.items():
        require(math.isfinite(value), f"'{name}' is {value}; leave out a figure that is undefined")
