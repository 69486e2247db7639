"""`shm plan`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from shm_core import defaults


def plan(
    twin: Annotated[Path, Argument(help="The twin file.")],
    noise: Annotated[
        str,
        Option(help="Of one reading after averaging: for DIC, u, as '0.2 um'; for IR, a cell, as '2 mK' or '3 MPa'."),
    ],
    force: Annotated[str | None, Option(help="In N, or with a unit.")] = None,
    displacement: Annotated[str | None, Option(help="In mm, or with a unit; in place of --force.")] = None,
    span: Annotated[str | None, Option(help="Between a beam's rollers.")] = None,
    stress: Annotated[str | None, Option(help="Along a patch, in MPa or with a unit.")] = None,
    moment: Annotated[str | None, Option(help="On a panel or a patch, in N mm.")] = None,
    shear: Annotated[str | None, Option(help="Across a panel or a patch, in N.")] = None,
    pressure: Annotated[str | None, Option(help="On a panel or your own mesh, in MPa.")] = None,
    sensor: Annotated[str, Option(help="The sensor to plan for.")] = defaults.SENSOR,
    trials: Annotated[int, Option(min=20, max=5000, help="Simulated defects behind the curve.")] = 120,
    seed: Annotated[int, Option(min=0)] = 0,
    out: Annotated[Path, Option(help="The folder for plan.json and plan.html.")] = Path(defaults.OUT),
) -> None:
    """Before a test, see what it could find."""
    from shm_core import registry
    from shm_core.errors import ShmError
    from shm_core.learning import planning
    from shm_core.report.planning import Plan, plan_summary, write_plan
    from shm_core.settings import validate
    from shm_core.twin import Load, Twin, read_twin

    spec = read_twin(twin)
    typed = {"force": force, "displacement": displacement, "span": span, "stress": stress, "moment": moment}
    load = validate(Load, typed | {"shear": shear, "pressure": pressure}, twin, "load")
    try:
        spec.geometry.check_load(load)
    except ValueError as error:
        raise ShmError(f"{twin}: {error}") from error
    part = Twin(spec, load)
    families = list(planning.plans(part, sensor, noise, trials, seed))
    plugin = registry.load("sensor", sensor)
    advice = plugin.advice(part) if hasattr(plugin, "advice") else {}
    planned = Plan(
        twin.name, spec.model_dump(mode="json"), part.part, load.model_dump(), sensor, noise, families, advice
    )
    write_plan(out, planned)
    typer.echo(plan_summary(planned))
    typer.echo(f"Report: {out / 'plan.html'}")
