"""`shm evaluate`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

PICTURED = 6


def evaluate(
    folder: Annotated[Path, Argument(help="Cases from `shm simulate`. Parts used in training are left out.")],
    weights: Annotated[Path | None, Option(help="By default, those that ship with the model.")] = None,
    model: Annotated[str | None, Option(help="By default the weights' own, or meshgraphnet.")] = None,
    metric: Annotated[list[str] | None, Option(help="Repeatable; by default all that are installed.")] = None,
    verify: Annotated[bool, Option(help="Also score the result of verification: seconds for each case.")] = False,
    cases: Annotated[int, Option(min=1, help="About how many damaged cases to score.")] = 500,
    seed: Annotated[int, Option(min=0, help="Draws the noise.")] = 0,
    out: Annotated[Path, Option(help="The folder for evaluation.json and evaluation.html.")] = Path("shm-out"),
) -> None:
    """Score a model on simulated cases that it was not trained on."""
    from shm_core import registry
    from shm_core.learning import evaluation
    from shm_core.learning.dataset import read_recipe
    from shm_core.learning.locator import Locator, find_weights
    from shm_core.learning.weights import Weights
    from shm_core.report.evaluation import write_evaluation

    metrics = metric or sorted(registry.offers("metric"))
    for name in metrics:
        registry.load("metric", name)
    model = model or (Weights.load(weights).manifest.model if weights else "meshgraphnet")
    locator = Locator(find_weights(read_recipe(folder).sensor, model, None, weights)[1])
    results = evaluation.outcomes(locator, folder, cases, verify, seed)
    scores = evaluation.tabulate(results, metrics)
    method = evaluation.VERIFIED if verify else evaluation.MODEL
    damaged = [result for result in results if result.damage_range]
    pictured = [(f"{r.damage_range} lost, {r.condition}", r.truth, r.predictions[method]) for r in damaged[:PICTURED]]
    write_evaluation(out, scores, pictured)
    typer.echo(f"F1 of the damaged class on {len(damaged)} simulated cases:")
    for name, figures in scores["F1 by volume lost"].items():
        typer.echo(f"  {name:16} {figures['all']:.3f}")
    typer.echo(f"Report: {out / 'evaluation.html'}")
