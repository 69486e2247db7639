"""Train a model on a simulated data set, on folds that never share a part or a defect."""

import hashlib
import json
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from shm_core import defaults, registry
from shm_core.errors import InputError
from shm_core.interfaces import Model
from shm_core.io.progress import silenced
from shm_core.learning.adapting import Adapted, depth_bins, plies_in
from shm_core.learning.dataset import StoredParts, read_parts, read_recipe
from shm_core.learning.evaluation import mean_f1
from shm_core.learning.locator import NO_MODEL, Locator, Subject, default_model, find_weights
from shm_core.learning.task import BATCH, Device, Examples, Loss, TrainingTask, place_in_team
from shm_core.learning.weights import Manifest, Weights, traits
from shm_core.records.learning import ANY_LAYUP, SOLID, Layout
from shm_core.simulation.bench import DEPTH_BINS

MANY_LAYUPS = 30  # weights that learnt from so many stackings serve any
HELD_OUT = 20  # with one fold, one part in this many is kept for validation


@dataclass(frozen=True)
class Options:
    model: str | None = None  # by default that of the `start`, or else MeshGraphNet
    graph: str | None = None
    seed: int = 0
    epochs: int = 12
    minutes: float | None = None
    patience: int = 8
    folds: int = 1
    loss: Loss | None = None  # by default overlap for solids; for laminates ply, or focal if they hold only inserts
    noise: bool = True
    start: str | None = None  # weights to fine-tune: a file, or "shipped"
    batch: int = BATCH


def stratified_folds(parts: StoredParts, count: int, seed: int) -> list[StoredParts]:
    """Deal whole parts into folds, so that each gets its share of slight and of severe damage."""
    severity = [np.mean([part.truth(case).probability.mean() for case in range(len(part.defects))]) for part in parts]
    rng, order = np.random.default_rng(seed), np.argsort(severity)
    dealt = np.concatenate([rng.permutation(count) for _ in range(0, len(parts), count)])
    return [parts.only(parts.indices[at] for at, fold in zip(order, dealt) if fold == own) for own in range(count)]


def _model_and_start(sensor: str, options: Options, first: Layout) -> tuple[str, Weights | None]:
    if not options.start:
        return options.model or defaults.MODEL, None
    given, subject = None if options.start == "shipped" else options.start, Subject.of(first)
    model = options.model or default_model(sensor, given, subject)
    model = defaults.MODEL if model == NO_MODEL else model
    return model, find_weights(sensor, model, options.graph, given, subject)[1]


def _adapted(
    manifest: Manifest, start: Manifest | None, parts: StoredParts, model: Model, kinds: list[str]
) -> Manifest:
    """With the inputs of the `start`, and with the cases' plies and `kinds` of damage if the model learns those."""
    first = parts[0].layout
    inputs = (start.inputs or start.channels) if start else []
    if inputs[: len(manifest.channels)] == manifest.channels != inputs:
        manifest = replace(manifest, inputs=inputs)
    scored = list(first.scored) if manifest.is_solid else sorted({own for part in parts for own in part.layout.scored})
    manifest = replace(manifest, scored=start.scored if start else scored)
    graph = registry.load("graph-builder", manifest.graph_builder).prepare(first)(parts[0].residual(None, None))
    if graph.outputs > len(first.sites.areas):  # a node for each bin
        return manifest
    if not manifest.is_solid:
        if not getattr(model, "learns_plies", False):
            return manifest
        any_plies = depth_bins(DEPTH_BINS).tolist() if ANY_LAYUP in manifest.constructions else None
        manifest = replace(manifest, plies=any_plies or plies_in(part.layout for part in parts))
    kinds = list(dict.fromkeys([*(start.families if start else ()), *kinds]))
    return replace(manifest, families=kinds if len(kinds) > 1 and getattr(model, "learns_kinds", False) else [])


def _kinds_in(parts: StoredParts) -> list[str]:
    return list({own: 0 for part in parts for case in range(len(part.defects)) for own in part.named(case).values()})


def train(folder: Path | str, out: Path | str, options: Options, device: Device = "auto") -> Weights:
    """Write the weights of the fold that validates best. A run that was stopped goes on from its last epoch.

    Under torchrun every process calls this and gets the same weights, and the first writes them.
    """
    folder, out, leads = Path(folder), Path(out), place_in_team()[0] == 0
    recipe = read_recipe(folder)
    parts = read_parts(folder)
    name, start = _model_and_start(recipe.sensor, options, parts[0].layout)
    model, options = registry.load("model", name), replace(options, model=name)
    layouts = (part.layout for part in parts)
    made_of, seen, read = zip(*((own.construction, traits(own), own.channels) for own in layouts))
    constructions, kinds = sorted(set(made_of)) if len(set(made_of)) < MANY_LAYUPS else [ANY_LAYUP], _kinds_in(parts)
    solid = constructions == [SOLID]
    only_inserts = not solid and kinds == [defaults.LEADING_KINDS[1]]
    usual_graph = defaults.LAMINATE_GRAPH if only_inserts else model.graph_builder
    loss: Loss = options.loss or ("overlap" if solid else "focal" if only_inserts else "ply")
    if solid and loss in ("focal", "ply"):
        raise InputError(
            folder, f"holds voids, which fill several depth bins; the {loss} loss names one, such as a ply"
        )
    is_alike = start and solid == start.manifest.is_solid
    graph = start.manifest.graph_builder if start and is_alike else options.graph or usual_graph
    options = replace(options, loss=loss)
    if len(parts) < max(2, options.folds):
        raise InputError(folder, f"needs at least {max(2, options.folds)} simulated parts to hold one out; add cases")
    if leads and (not out.parent.is_dir() or out.is_dir()):
        raise InputError(out, "cannot be written: give a file in a folder that exists")
    folds = stratified_folds(parts, options.folds if options.folds > 1 else min(HELD_OUT, len(parts)), options.seed)
    ranges = {name: [min(t[name] for t in seen), max(t[name] for t in seen)] for name in seen[0]}
    data = {"data": asdict(recipe), "parts": parts.indices[-1] + 1}
    channels = [channel.name for channel in max(read, key=len)]
    manifest = Manifest(recipe.sensor, name, graph, channels, ranges, {"options": asdict(options)}, constructions)
    manifest = replace(manifest, fewest_channels=min(map(len, read)))
    manifest = _adapted(manifest, start.manifest if start and is_alike else None, parts, model, kinds)
    builder = Adapted(registry.load("graph-builder", graph), manifest)
    run = hashlib.sha256(json.dumps([data, len(parts), asdict(options)]).encode()).hexdigest()[:12]
    checkpoints = [out.with_name(f".{out.name}.{run}.fold{fold}") for fold in range(options.folds)]
    trained, scores = [], []
    for held, checkpoint in zip(folds, checkpoints):
        rest = parts.only(set(parts.indices) - set(held.indices))
        taught, tested = (Examples(own, builder, options.noise, manifest.families) for own in (rest, held))
        schedule = {name: getattr(options, name) for name in ("seed", "epochs", "minutes", "patience", "batch")}
        task = TrainingTask(
            taught,
            tested,
            **schedule,
            loss=loss,
            start=start,
            checkpoint=checkpoint,
            device=device,
            plies=manifest.plies,
        )
        with nullcontext() if leads else silenced():
            trained.append(Weights(manifest, model.fit(task)))
        scores.append(mean_f1(Locator(trained[-1]), held, options.seed))
    best = int(np.argmax(scores))
    data["held_out"] = folds[best].indices
    earlier = start.manifest.recipe.get("trained_on", []) if start else []
    record = {"options": asdict(options), "validation_f1": scores, "trained_on": [*earlier, data]}
    weights = replace(trained[best], manifest=replace(manifest, recipe=record))
    if leads:
        weights.save(out)
        for checkpoint in checkpoints:
            checkpoint.unlink(missing_ok=True)
    return weights
