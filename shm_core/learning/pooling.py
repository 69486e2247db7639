"""The scan of any lay-up, in the same few columns.

Each laminate has probes of its own: one for every ply's depth, angle and stiffness, and for every interface. A network
is told only how well the best of each kind and size fits, and how deep that lies. So one serves every stacking.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial import KDTree

from shm_core.records import Array, Layout

SIZES = 4  # of each kind's probes, from the narrowest to the widest
COLUMNS = 2 * SIZES + 7  # for each kind
STRONGEST = 4.0  # times the widest probe: a stronger signal is no defect of that kind and depth
NEIGHBOURS = 60  # sites, among which the kinds' best scores are compared


def pooling(layout: Layout, families: Sequence[str]) -> Callable[[Array], Array]:
    """From scores (sites, probes) to features (sites, families · COLUMNS), which are zero for a kind that has none."""
    sites, scored = layout.sites, np.array(layout.scored, str)
    assert sites.plies is not None
    count, skins = len(sites.areas), len(np.unique(sites.plies[:, 0]))
    places = sites.positions[: count // skins]  # a second skin has the same cells
    near = KDTree(places).query(places, range(1, min(NEIGHBOURS, len(places)) + 1))[1].T
    kinds = {
        row: _Kind(layout, np.flatnonzero(scored == family)) for row, family in enumerate(families) if family in scored
    }

    def pooled(scores: Array) -> Array:
        features = np.zeros((count, len(families), COLUMNS), np.float32)
        for row, kind in kinds.items():
            features[:, row, : SIZES + 4] = kind.summary(scores)
        best = features[..., :SIZES].max(axis=2)
        around = best.reshape(skins, len(places), -1)[:, near].max(axis=1)
        leader = np.tile(around.max(axis=(0, 2)), skins)[:, None, None]
        rivals = np.dstack([features[..., :SIZES], best, *(own.reshape(count, -1) for own in (around, around[::-1]))])
        features[..., SIZES + 4 :] = (leader - rivals) / (0.1 * leader + 0.5)  # kinds differ by a few percent
        return features.reshape(count, -1)

    return pooled


class _Kind:
    def __init__(self, layout: Layout, columns: Array) -> None:
        assert layout.probes is not None
        sensitivity, sides, depths = layout.probes[:, columns].transpose(2, 1, 0)
        count = len(np.unique(sides[:, 0]))
        self._columns, self._shape = columns, (count, len(columns) // count, len(layout.probes))
        self._most = STRONGEST * sensitivity.reshape(self._shape).max(axis=0)
        self._sizes = np.linspace(0, count - 1, SIZES).round().astype(int)
        self._traits = np.stack([4 * depths.clip(0, 1.5) - 2, np.log(sides)]).reshape(2, *self._shape)
        self._reach = np.log1p(self._most.max(axis=0))

    def summary(self, scores: Array) -> Array:
        """(sites, SIZES + 4): the best score of each size; the depth and the side of the best; the worst; the most."""
        own = scores.T[self._columns].reshape(self._shape)
        held = own.clip(0, self._most)
        plausible = np.sqrt(held * (2 * abs(own) - held))
        best = plausible.max(axis=(0, 1))
        weights = np.exp(((plausible - best) / (0.02 * best + 0.15)).clip(-20))
        traits = (self._traits * weights).sum(axis=(1, 2)) / weights.sum(axis=(0, 1))
        return np.vstack([plausible.max(axis=1)[self._sizes], traits, own.min(axis=(0, 1)), self._reach]).T
