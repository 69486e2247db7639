"""`shm simulate` and `shm train`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from shm_core import defaults

Workers = Annotated[int | None, Option(min=1, help="Local processes. Default: one for each core, if work allows.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask cluster, such as tcp://head:8786.")]


class Loss(StrEnum):
    OVERLAP = "overlap"
    WEIGHTED = "weighted"
    FOCAL = "focal"
    PLY = "ply"


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class Parts(StrEnum):
    COUPONS = "coupons"
    METALS = "metals"
    LAMINATES = "laminates"
    PANELS = "panels"
    PUBLISHED_PANEL = "published-panel"


def simulate(
    folder: Annotated[Path, Argument(help="Where the cases go. Run again to resume, or to add more.")],
    sensor: Annotated[str, Option(help="The sensor to simulate.")] = defaults.SENSOR,
    inspection: Annotated[
        Path | None, Option(help="Use this inspection's part, load, measured points and noise, not random ones.")
    ] = None,
    parts: Annotated[
        Parts,
        Option(help="Voids in coupons; every kind in metals or laminates; inserts in panels or the published one."),
    ] = Parts.COUPONS,
    cases: Annotated[int, Option(min=1, max=1_000_000, help="How many damaged cases.")] = 1000,
    seed: Annotated[int, Option(min=0)] = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Make training cases with the twin."""
    from shm_core.inspection import located
    from shm_core.learning import dataset

    recipe = dataset.Recipe(sensor, seed, str(located(inspection)) if inspection else None, parts.value)
    dataset.simulate(folder, recipe, cases, workers, scheduler)
    typer.echo(f"{folder} holds at least {cases} simulated cases.")


def train(
    folder: Annotated[Path, Argument(help="Cases from `shm simulate`.")],
    out: Annotated[Path, Option(help="The weights file to write.")] = Path("weights.safetensors"),
    model: Annotated[str | None, Option(help=f"Default: that of --start, or else {defaults.MODEL}.")] = None,
    graph: Annotated[str | None, Option(help="The graph builder; by default the model's own.")] = None,
    start: Annotated[str | None, Option(help="Fine-tune these weights: a file, or 'shipped'.")] = None,
    epochs: Annotated[int, Option(min=1)] = 12,
    minutes: Annotated[float | None, Option(min=0.001, help="End each fold after this much processor time.")] = None,
    patience: Annotated[int, Option(min=1, help="Stop after this many epochs with no better validation.")] = 8,
    folds: Annotated[int, Option(min=1, help="Train on this many stratified folds, and keep the best.")] = 1,
    loss: Annotated[Loss | None, Option(help="By default overlap; for laminates ply, or focal for inserts.")] = None,
    noise: Annotated[bool, Option(help="Add fresh noise in every epoch.")] = True,
    seed: Annotated[int, Option(min=0)] = 0,
    batch: Annotated[int, Option(min=1, help="Cases in each step, over all processes.")] = 6,
    device: Annotated[Device, Option(help="auto takes a GPU if there is one, with mixed precision.")] = Device.AUTO,
) -> None:
    """Train a model on simulated cases, alone or under torchrun. Run the same command again to resume."""
    from shm_core.learning import task, training

    schedule = (seed, epochs, minutes, patience, folds)
    options = training.Options(model, graph, *schedule, loss.value if loss else None, noise, start, batch)
    scores = training.train(folder, out, options, device.value).manifest.recipe["validation_f1"]
    if task.place_in_team()[0] == 0:
        typer.echo(f"Wrote {out}. F1 on held-out simulated parts: {', '.join(f'{score:.3f}' for score in scores)}.")
