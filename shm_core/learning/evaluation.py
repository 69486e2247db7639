"""Score a model, two controls and the verified result on simulated cases that the model has not seen."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shm_core import registry
from shm_core.diagnosis.judge import judge, scan_of
from shm_core.diagnosis.residual import measured_residual
from shm_core.errors import InputError
from shm_core.learning.dataset import PartCases, Recipe, read_parts, read_recipe
from shm_core.learning.locator import Locator
from shm_core.learning.simulation import damage_map_of
from shm_core.learning.weights import Manifest
from shm_core.progress import track
from shm_core.records import Array, DamageMap

RANGES = {"under 1%": 0.01, "1–5%": 0.05, "5–15%": 0.15, "15–30%": 0.3, "over 30%": np.inf}  # of the volume, lost
MODEL, VERIFIED, EVERYTHING, SHUFFLED = "model alone", "verified", "flag everything", "shuffled input"
Scores = dict[str, dict[str, dict[str, float]]]  # by table, row and figure


@dataclass(frozen=True)
class Outcome:
    truth: DamageMap
    condition: str
    predictions: dict[str, DamageMap]  # by method

    @property
    def damage_range(self) -> str | None:
        lost = self.truth.probability.mean()
        return next(name for name, limit in RANGES.items() if lost < limit) if lost else None


def f1(truth: Array, probability: Array) -> float:
    flagged = probability.ravel() > 0.5
    return float(2 * truth.ravel()[flagged].sum() / (truth.sum() + flagged.sum() + 1e-9))


def mean_f1(locator: Locator, parts: Sequence[PartCases], seed: int) -> float:
    """The damaged class's F1, averaged over the damaged cases with fresh noise."""
    rng, scores = np.random.default_rng(seed), []
    for part in parts:
        build = locator.builder.prepare(part.layout)
        for case in range(len(part.defects)):
            scores.append(f1(part.truth(case).probability, locator.predict(build(part.residual(case, rng)))))
    return float(np.mean(scores))


def unseen_parts(folder: Path, manifest: Manifest) -> list[PartCases]:
    """The parts in the folder that the weights were not trained on."""
    recipe, seen = read_recipe(folder), set()
    for earlier in manifest.recipe.get("trained_on", ()):
        if Recipe(**earlier["data"]) == recipe:
            seen |= set(range(earlier["parts"])) - set(earlier["held_out"])
    parts = [part for part in read_parts(folder) if part.index not in seen]
    if not parts:
        raise InputError(folder, "the weights were trained on all of these parts; simulate some with another --seed")
    return parts


def outcomes(locator: Locator, folder: Path, cases: int, verify: bool, seed: int) -> list[Outcome]:
    """About `cases` damaged cases, spread evenly over the parts, and each of those parts sound."""
    recipe, parts = read_recipe(folder), unseen_parts(folder, locator.manifest)[:cases]
    each = -(-cases // len(parts))
    return [
        outcome
        for part in track(parts, "Evaluating")
        for outcome in _outcomes_of(locator, part, each, recipe if verify else None, seed)
    ]


def _outcomes_of(locator: Locator, part: PartCases, count: int, recipe: Recipe | None, seed: int) -> Iterator[Outcome]:
    rng, sites = np.random.default_rng([seed, part.index]), part.layout.sites
    build, bench = locator.builder.prepare(part.layout), recipe and recipe.bench(part.index)
    for case in [*range(len(part.defects))[:count], None]:
        graph, truth = build(part.residual(case, rng)), part.truth(case)
        shuffled = replace(graph, nodes=rng.permutation(graph.nodes))
        maps = {MODEL: locator.predict(graph), SHUFFLED: locator.predict(shuffled)}
        maps[EVERYTHING] = np.ones_like(truth.probability)
        if bench:
            scan = scan_of(bench.trial([] if case is None else part.defects[case]))
            findings = judge(scan, locator(measured_residual(scan))).findings
            maps[VERIFIED] = damage_map_of([finding.defect for finding in findings], sites).probability
        predictions = {name: DamageMap(sites, values.reshape(len(sites.areas), -1)) for name, values in maps.items()}
        yield Outcome(truth, part.condition, predictions)


def tabulate(results: Sequence[Outcome], metrics: Sequence[str]) -> Scores:
    """Means over the cases. Every table but the last is of damaged parts."""
    plugins = [registry.load("metric", name) for name in metrics]
    samples: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    order = [*RANGES, None]
    for outcome in sorted(results, key=lambda outcome: order.index(outcome.damage_range)):
        for method, predicted in outcome.predictions.items():
            if outcome.damage_range is None:
                flagged = predicted.probability > 0.5
                samples["Sound parts", method, "volume flagged"].append(flagged.mean())
                samples["Sound parts", method, "parts flagged"].append(float(flagged.any()))
                continue
            for plugin in plugins:
                for figure, value in plugin.score(outcome.truth, predicted).items():
                    samples["Damaged parts", method, figure].append(value)
            score = f1(outcome.truth.probability, predicted.probability)
            samples["F1 by volume lost", method, "all"].append(score)
            samples["F1 by volume lost", method, outcome.damage_range].append(score)
            samples["F1 by noise condition", method, outcome.condition].append(score)
    scores: Scores = {}
    for (table, method, figure), values in samples.items():
        scores.setdefault(table, {}).setdefault(method, {})[figure] = float(np.mean(values))
    return scores
