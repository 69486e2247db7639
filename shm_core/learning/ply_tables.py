"""What `shm evaluate` counts on laminates: sites pooled over the cases, and each insert's own scores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from shm_core.learning.ply_scores import confusion, depth_scores, macro_f1
from shm_core.records import Array, DamageMap, Defect, Sites
from shm_core.report.evaluation import Scores
from shm_core.report.ply_evaluation import CONFUSION, HEADLINE, INTACT, MEASURES, REGIONS


class PlyTables:
    def __init__(self) -> None:
        self._counts: dict[str, Array] = {}
        self._cases: dict[str, list[dict[str, float]]] = defaultdict(list)
        self._inserts: dict[str, list[tuple[int, str, dict[str, float]]]] = defaultdict(list)

    def add(self, method: str, truth: DamageMap, predicted: DamageMap, inserts: Sequence[Defect]) -> None:
        true, named, sites = truth.named_plies, predicted.named_plies, truth.sites
        assert sites.plies is not None
        earlier = self._counts.get(method, np.zeros((1, 1), int))
        plies = max(int(sites.plies.max()), len(earlier) - 1)  # the parts may have different lay-ups
        self._counts[method] = np.pad(earlier, (0, plies + 1 - len(earlier))) + confusion(true, named, plies)
        if true.any():
            self._cases[method].append(depth_scores(true, named, sites))
            self._inserts[method] += _insert_scores(true, named, sites, inserts)

    def scores(self, confused: Sequence[str]) -> Scores:
        """`confused` are the methods whose confusion matrix is wanted."""
        tables: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
        for method, cases in self._cases.items():
            means = {name: float(np.mean([case[name] for case in cases])) for name in MEASURES}
            worst = {f"{name}_worst": min(case[name] for case in cases) for name in MEASURES}
            tables[HEADLINE][method] = {"macro_f1": macro_f1(self._counts[method]), **means, **worst}
            inserts = self._inserts[method]
            for column, kind, order in (
                (0, "ply", sorted({ply for ply, *_ in inserts if ply})),
                (1, "region", REGIONS),
            ):
                groups = {str(key): [one[2] for one in inserts if one[column] == key] for key in order}
                for name, label in MEASURES.items():
                    row = {key: float(np.mean([one[name] for one in own])) for key, own in groups.items() if own}
                    tables[f"{label} by {kind}"][method] = row
            if method in confused:
                counts = self._counts[method]
                classes = {str(ply or INTACT): ply for ply in np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))}
                tables[f"{CONFUSION}: {method}"] = {
                    true: {named: int(counts[row, column]) for named, column in classes.items()}
                    for true, row in classes.items()
                }
        return tables


def _insert_scores(
    true: Array, named: Array, sites: Sites, inserts: Sequence[Defect]
) -> Iterator[tuple[int, str, dict[str, float]]]:
    """Each insert's ply, region and scores, on the sites of both skins that lie nearer to it than to another."""
    gaps = [(abs(insert.local(sites.positions)[:, :2]) - np.divide(insert.size, 2)).max(axis=1) for insert in inserts]
    owner, x = np.argmin(gaps, axis=0), sites.positions[:, 0]
    for index, insert in enumerate(inserts):
        third = np.digitize(insert.place[0], np.linspace(x.min(), x.max(), len(REGIONS) + 1)[1:-1])
        if scores := depth_scores(true * (owner == index), named * (owner == index), sites):
            yield insert.ply or 0, REGIONS[third], scores
