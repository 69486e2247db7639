"""Score a model, two controls and the verified result on simulated cases that the model has not seen."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shm_core import registry
from shm_core.diagnosis.judge import judge, scan_of
from shm_core.diagnosis.residual import measured_residual
from shm_core.errors import InputError
from shm_core.interfaces import Metric
from shm_core.io.progress import track
from shm_core.learning.dataset import PartCases, Recipe, StoredParts, read_parts, read_recipe
from shm_core.learning.locator import Locator
from shm_core.learning.ply_tables import PlyTables
from shm_core.learning.weights import Manifest
from shm_core.records import Array, DamageMap, Defect, Residual
from shm_core.report.evaluation import Scores
from shm_core.simulation.bench import damage_map_of

RANGES = {"under 1%": 0.01, "1–5%": 0.05, "5–15%": 0.15, "15–30%": 0.3, "over 30%": np.inf}  # of the volume, lost
MODEL, VERIFIED, EVERYTHING, SHUFFLED = "model alone", "verified", "flag everything", "shuffled input"
MOST_SITES = 1_000_000  # in all the cases that score a fold, or large panels would take longer than its training


@dataclass(frozen=True)
class Outcome:
    truth: DamageMap
    condition: str
    predictions: dict[str, DamageMap]  # by method
    defects: Sequence[Defect]
    residual: Residual

    @property
    def damage_range(self) -> str | None:
        lost = self.truth.probability.mean()
        return next(name for name, limit in RANGES.items() if lost < limit) if lost else None


def f1(truth: Array, probability: Array) -> float:
    flagged = probability.ravel() > 0.5
    return float(2 * truth.ravel()[flagged].sum() / (truth.sum() + flagged.sum() + 1e-9))


def f1_of_maps(truth: DamageMap, found: DamageMap) -> float:
    """A laminate's is in plan: plies that look alike share the probability, and have tables of their own."""
    if truth.sites.plies is None:
        return f1(truth.probability, found.probability)
    return f1(truth.at_any_depth, found.at_any_depth)


def mean_f1(locator: Locator, parts: Sequence[PartCases], seed: int) -> float:
    """The damaged class's F1, averaged over the damaged cases with fresh noise."""
    rng, scores = np.random.default_rng(seed), []
    for part in parts:
        build = locator.builder.prepare(part.layout)
        for case in range(len(part.defects))[: MOST_SITES // (len(parts) * len(part.layout.sites.areas)) + 1]:
            found = locator.map_of(build(part.residual(case, rng)), part.layout.sites)
            scores.append(f1_of_maps(part.truth(case), found))
    return float(np.mean(scores))


def unseen_parts(folder: Path, *manifests: Manifest) -> StoredParts:
    """The parts in the folder that none of these weights were trained on."""
    recipe, seen = read_recipe(folder), set()
    for earlier in (one for manifest in manifests for one in manifest.recipe.get("trained_on", ())):
        if Recipe(**earlier["data"]) == recipe:
            seen |= set(range(earlier["parts"])) - set(earlier["held_out"])
    stored = read_parts(folder)
    if not (parts := stored.only(set(stored.indices) - seen)):
        raise InputError(folder, "the weights were trained on all of these parts; simulate some with another --seed")
    return parts


def outcomes(
    locator: Locator, parts: Sequence[PartCases], cases: int, seed: int, noise: bool, verify: Recipe | None
) -> Iterator[Outcome]:
    """About `cases` damaged cases, spread evenly over the parts, and each of those parts sound.

    To `verify` them too, give the recipe that made the parts.
    """
    each = -(-cases // len(parts[:cases]))
    for part in track(parts[:cases], "Evaluating"):
        rng, sites = np.random.default_rng([seed, part.index]), part.layout.sites
        build, bench = locator.builder.prepare(part.layout), verify and verify.bench(part.index)
        for case in [*range(len(part.defects))[:each], None]:
            residual, truth = part.residual(case, rng if noise else None), part.truth(case)
            graph, defects = build(residual), [] if case is None else part.defects[case]
            shuffled = replace(graph, nodes=rng.permutation(graph.nodes))
            maps = {MODEL: locator.map_of(graph, sites), SHUFFLED: locator.map_of(shuffled, sites)}
            maps[EVERYTHING] = DamageMap(sites, np.ones_like(truth.probability))
            if bench:
                scan = scan_of(bench.trial(defects))
                findings = judge(scan, locator(measured_residual(scan))).findings
                maps[VERIFIED] = damage_map_of([finding.defect for finding in findings], sites)
            yield Outcome(truth, part.condition if noise else "no noise", maps, defects, residual)


def tabulate(results: Iterable[Outcome], metrics: Sequence[str]) -> Scores:
    """By table, row and figure: means over the cases, and what a laminate's tables pool. Each result is read once."""
    plugins, plies = [registry.load("metric", name) for name in metrics], PlyTables()
    samples: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for outcome in results:
        for method, predicted in outcome.predictions.items():
            for table, figure, value in _figures(outcome, predicted, plugins):
                samples[table, method, figure].append(value)
            if outcome.truth.sites.plies is not None:
                plies.add(method, outcome.truth, predicted, outcome.defects)
    scores: dict[str, dict[str, dict[str, float]]] = {}
    rank = {name: index for index, name in enumerate(RANGES, 1)}
    for table, method, figure in sorted(samples, key=lambda key: rank.get(key[2], 0)):
        scores.setdefault(table, {}).setdefault(method, {})[figure] = float(np.mean(samples[table, method, figure]))
    return {**plies.scores([MODEL, VERIFIED]), **scores}


def _figures(outcome: Outcome, predicted: DamageMap, plugins: Sequence[Metric]) -> Iterator[tuple[str, str, float]]:
    """Each with its table and its name."""
    laminate = outcome.truth.sites.plies is not None
    if outcome.damage_range is None:
        flagged = predicted.named_plies > 0 if laminate else predicted.probability > 0.5
        yield "Sound parts", "sites flagged" if laminate else "volume flagged", flagged.mean()
        yield "Sound parts", "parts flagged", float(flagged.any())
        return
    for plugin in plugins:
        yield from (("Damaged parts", *figure) for figure in plugin.score(outcome.truth, predicted).items())
    score = f1_of_maps(outcome.truth, predicted)
    if not laminate:
        yield from (("F1 by volume lost", name, score) for name in ("all", outcome.damage_range))
    yield "F1 by noise condition", outcome.condition, score
