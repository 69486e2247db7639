"""How much of the volume was classed rightly.

A class that the truth lacks gets no scores. Otherwise a sound part would count against the mean
when it has one false alarm, and never for it.
"""

import math

from shm_core.records import Array, DamageMap
from shm_metrics.cells import classified


def _confusion(damaged: Array, flagged: Array, weights: Array) -> tuple[float, float, float, float]:
    """The weight of true positives, false negatives, false positives and true negatives."""
    tp, fn, fp, tn = (float(weights[a & b].sum()) for a in (damaged, ~damaged) for b in (flagged, ~flagged))
    return tp, fn, fp, tn


class Classification:
    def score(self, truth: DamageMap, predicted: DamageMap) -> dict[str, float]:
        tp, fn, fp, tn = _confusion(*classified(truth, predicted))
        scores = {}
        for name, right, missed, wrong in (("damaged", tp, fn, fp), ("intact", tn, fp, fn)):
            if right + missed:
                if right + wrong:
                    scores[f"precision_{name}"] = right / (right + wrong)
                scores[f"recall_{name}"] = right / (right + missed)
                scores[f"f1_{name}"] = 2 * right / (2 * right + missed + wrong)
        scores["accuracy"] = (tp + tn) / (tp + fn + fp + tn)
        if tp + fn and tn + fp:
            # A prediction of one class everywhere has no correlation with anything.
            scores["matthews"] = (tp * tn - fp * fn) / (math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) or 1)
        return scores


class Confusion:
    def score(self, truth: DamageMap, predicted: DamageMap) -> dict[str, float]:
        volumes = _confusion(*classified(truth, predicted))
        names = ("true_positive", "false_negative", "false_positive", "true_negative")
        return {name: volume / sum(volumes) for name, volume in zip(names, volumes)}


class Overlap:
    def score(self, truth: DamageMap, predicted: DamageMap) -> dict[str, float]:
        damaged, flagged, volumes = classified(truth, predicted)
        if not damaged.any():
            return {}
        counts = {
            "iou": _confusion(damaged, flagged, volumes),
            "iou_in_plan": _confusion(damaged.max(axis=1), flagged.max(axis=1), truth.sites.areas),
        }
        return {name: tp / (tp + fn + fp) for name, (tp, fn, fp, _) in counts.items()}
