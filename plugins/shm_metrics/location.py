"""How far the flagged volume is from the damaged one, in place and in size. Several defects count as one body."""

import numpy as np

from shm_core.records import DamageMap
from shm_metrics.cells import classified


class Location:
    def score(self, truth: DamageMap, predicted: DamageMap) -> dict[str, float]:
        damaged, flagged, volumes = classified(truth, predicted)
        if not damaged.any():
            return {}
        sites, bodies = truth.sites, (damaged, flagged)
        sides = [np.sqrt(sites.areas[body.any(axis=1)].sum()) for body in bodies]
        errors = {
            "size_error_mm": abs(sides[1] - sides[0]),
            "volume_error_share": abs(volumes[flagged].sum() / volumes[damaged].sum() - 1),
        }
        if flagged.any():
            bins = damaged.shape[1]
            depths = sites.thickness[:, None] * (np.arange(bins) + 0.5) / bins
            places = [np.average(sites.positions, axis=0, weights=(volumes * body).sum(axis=1)) for body in bodies]
            levels = [np.average(depths, weights=volumes * body) for body in bodies]
            errors["position_error_mm"] = np.linalg.norm(places[1] - places[0])
            errors["depth_error_mm"] = abs(levels[1] - levels[0])
        return {name: float(error) for name, error in errors.items()}
