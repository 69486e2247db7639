"""`shm evaluate`."""

from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from shm_core import defaults
from shm_core.errors import ShmError

PICTURED = 6


def evaluate(
    folder: Annotated[Path, Argument(help="Cases from `shm simulate`. Parts used in training are left out.")],
    weights: Annotated[Path | None, Option(help="By default, those that ship with the model.")] = None,
    model: Annotated[
        str | None, Option(help="By default the weights' own, or the one that ships for the sensor.")
    ] = None,
    metric: Annotated[list[str] | None, Option(help="Repeatable; by default all that are installed.")] = None,
    verify: Annotated[bool, Option(help="Also score the result of verification: seconds for each case.")] = False,
    cases: Annotated[int, Option(min=1, help="About how many damaged cases to score.")] = 500,
    noise: Annotated[bool, Option(help="Add fresh noise to each case.")] = True,
    beside: Annotated[
        Path | None, Option(help="Leave out these weights' training parts too, to compare on the same cases.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Draws the noise.")] = 0,
    out: Annotated[Path, Option(help="The folder for evaluation.json and evaluation.html.")] = Path(defaults.OUT),
) -> None:
    """Score a model on simulated cases that it was not trained on."""
    from shm_core import registry
    from shm_core.learning import evaluation
    from shm_core.learning.dataset import read_parts, read_recipe
    from shm_core.learning.locator import Locator, Subject, default_model, find_weights
    from shm_core.learning.weights import Weights
    from shm_core.report.evaluation import write_evaluation
    from shm_core.report.ply_evaluation import HEADLINE, MEASURES, Example, write_ply_evaluation

    if verify and not noise:
        raise ShmError("--verify tests a finding against the noise, so it cannot go with --no-noise")
    metrics = metric or sorted(registry.offers("metric"))
    for name in metrics:
        registry.load("metric", name)
    recipe = read_recipe(folder)
    subject = Subject.of(read_parts(folder)[0].layout)
    model = model or default_model(recipe.sensor, weights, subject)
    locator = Locator(find_weights(recipe.sensor, model, None, weights, subject)[1])
    parts = evaluation.unseen_parts(folder, locator.manifest, *([Weights.load(beside).manifest] if beside else []))
    results = evaluation.outcomes(locator, parts, cases, seed, noise, recipe if verify else None)
    first = list(islice(results, 2 * PICTURED))  # the rest are not kept: a large panel's maps take megabytes
    scores = evaluation.tabulate(chain(first, results), metrics)
    method = evaluation.VERIFIED if verify else evaluation.MODEL
    damaged = [r for r in first if r.defects][:PICTURED]
    if HEADLINE in scores:
        write_ply_evaluation(out, scores, [Example(r.residual, r.truth, r.predictions[method]) for r in damaged])
        table, columns = scores[HEADLINE], {"macro_f1": "macro-F1", **MEASURES}
    else:
        pictured = [(f"{r.damage_range} lost, {r.condition}", r.truth, r.predictions[method]) for r in damaged]
        write_evaluation(out, scores, pictured)
        table, columns = scores["F1 by volume lost"], {"all": "F1"}
    typer.echo(f"On simulated cases:{''.join(f'{label:>10}' for label in columns.values())}")
    for name, figures in table.items():
        typer.echo(f"  {name:17}{''.join(f'{figures[column]:10.3f}' for column in columns)}")
    typer.echo(f"Report: {out / 'evaluation.html'}")
