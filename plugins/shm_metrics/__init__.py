"""Scores of a damage map against the truth."""

from shm_core.hookspecs import Plugin, hookimpl


@hookimpl
def register_metrics() -> list[Plugin]:
    return [
        Plugin(
            "classification",
            "Precision, recall and F1 per class, accuracy and Matthews correlation.",
            "shm_metrics.agreement:Classification",
        ),
        Plugin("confusion", "The confusion matrix, as shares of the volume.", "shm_metrics.agreement:Confusion"),
        Plugin("overlap", "Intersection over union, in volume and in plan.", "shm_metrics.agreement:Overlap"),
        Plugin("location", "Errors in the damage's position, depth, size and volume.", "shm_metrics.location:Location"),
        Plugin(
            "tdps", "Laminates: overlap in plan (R), nearness of the ply (P_gauss), TDPS.", "shm_metrics.plies:Tdps"
        ),
        Plugin("macro-f1", "Laminates: the mean F1 of the plies and of intact.", "shm_metrics.plies:MacroF1"),
        Plugin("ply-confusion", "Laminates: how often the right ply is named.", "shm_metrics.plies:PlyConfusion"),
    ]
