"""Graph builders."""

from shm_core.hookspecs import Plugin, hookimpl


@hookimpl
def register_graph_builders() -> list[Plugin]:
    return [
        Plugin("residual", "Measured minus predicted, on a coarse surface graph.", "shm_graphs.residual:ResidualGraph"),
        Plugin(
            "two-face", "The residual on both faces of a laminate, cell by cell.", "shm_graphs.two_face:TwoFaceGraph"
        ),
        Plugin("nearest", "Published baseline: raw fields on volume and surface nodes.", "shm_graphs.raw:NearestGraph"),
        Plugin("neighbours", "Published baseline: raw fields, averaged, no edges.", "shm_graphs.raw:NeighbourMeans"),
        Plugin("stress-sum", "Published baseline: a laminate's raw field.", "shm_graphs.stress_sum:StressSumGraph"),
    ]
