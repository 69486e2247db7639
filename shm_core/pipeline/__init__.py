"""The main job, step by step: measure, register, compare, locate, verify. Nothing here writes a file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from shm_core.comparison import baseline as baselines
from shm_core.damage import Scan
from shm_core.diagnosis.judge import examine, scan_of
from shm_core.diagnosis.residual import measured_residual
from shm_core.inspection import Inspection
from shm_core.io import memory
from shm_core.io.progress import working
from shm_core.learning.locator import Subject, default_model, locate, weights_for
from shm_core.learning.weights import Weights
from shm_core.parallel.aside import aside
from shm_core.pipeline.fallback import with_patch
from shm_core.pipeline.provenance import provenance
from shm_core.pipeline.trail import Trail
from shm_core.plugin_host.guards import blamed_on_kinds
from shm_core.records import DamageMap, Defect, Measurement, Result
from shm_core.records.learning import SOLID
from shm_core.simulation.bench import damage_map_of
from shm_core.surveys import blamed_on, compare, survey

__all__ = ["compare", "inspect", "survey"]


@memory.refused_if_short()
def inspect(
    inspection: Inspection,
    *,
    model: str | None = None,
    graph: str | None = None,
    weights: Path | str | None = None,
    verify: bool = True,
    known: Sequence[Defect] = (),
    baseline: Result | None = None,
    simulated: bool = False,
    trail: Trail | None = None,
) -> Result:
    """The whole diagnosis. The model reads the first sensor; the scan and the verification use them all.

    A `trail` brings what the last stage of a series left, and takes what this one leaves.
    """
    trail = trail or Trail()
    with working("Reading and registering"):
        twin, surveys = survey(inspection, place=trail.register)
    twin = trail.twin_like(twin, surveys)
    if any(own.registration == "none" for own in surveys):
        known = ()  # their places are in another visit's frame
    subject = Subject(twin.construction)
    model = model or default_model(surveys[0].sensor, weights, subject)
    with blamed_on(inspection), blamed_on_kinds(), working("Comparing with the twin"):
        scan = scan_of(compare(twin, surveys, baseline))
    with working("Loading the model"):
        weights_path, trained = aside(weights_for, surveys[0].sensor, model, graph, weights, verify, subject)
    with blamed_on(inspection), blamed_on_kinds():
        with working("Locating damage"):
            damage, remarks = _locate(scan, trained, verify)
        doubts = [] if verify else remarks
        if baseline and baseline.diagnosis.verdict == "inconclusive":
            doubts = [*doubts, baselines.UNDECIDED]
        with working("Verifying with the twin"):
            typed = examine(scan, damage, verify, known, doubts, inspection.region, trail.ending)
            diagnosis, against = typed.diagnosis, partial(compare, baseline=baseline)
            if verify:
                diagnosis = with_patch(typed, twin, surveys, against, known, doubts, inspection.region)
    trail.follow(typed)
    remarks = [*twin.remarks, *remarks]
    if baseline or any(s.measurement.baseline for s in surveys):
        remarks = [*remarks, baselines.REMARK]
    diagnosis = replace(diagnosis, reasons=tuple(dict.fromkeys([*diagnosis.reasons, *remarks])))
    settings = {"model": model, "graph": trained and trained.manifest.graph_builder, "verify": verify}
    return Result(
        asset=inspection.asset,
        occasion=inspection.occasion,
        twin=inspection.twin.model_dump(mode="json"),
        part=twin.part,
        surveys=tuple(replace(s, measurement=_kept(s.measurement)) for s in surveys),
        damage_map=damage or damage_map_of([], scan.sites),
        diagnosis=diagnosis,
        simulated=simulated,
        model=model,
        provenance=provenance(inspection, settings, weights_path, trained.manifest if trained else None),
    )


def _locate(scan: Scan, trained: Weights | None, verify: bool) -> tuple[DamageMap | None, list[str]]:
    """The model's map; or, for a test unlike those that it was trained on, nothing and why."""
    if trained is None:
        return None, []
    manifest = trained.manifest
    residual = measured_residual(scan, manifest.is_solid or bool(manifest.scored))
    layout = residual.layout
    names = [channel.name for channel in layout.channels]
    if len(names) < (manifest.fewest_channels or len(manifest.channels)):  # one camera has no w
        unseen = f"readings of {' and '.join(names)} alone"
    elif not manifest.knows(layout.construction):
        unseen = "a solid part" if layout.construction == SOLID else f"a laminate like this one, {layout.construction}"
    elif ways := manifest.unfamiliar(layout):
        unseen = f"a test like this one ({'; '.join(ways)})"
    else:
        return aside(locate, trained, residual.first(len(manifest.channels))), []
    if verify:
        return None, [f"The model never saw {unseen}, so the twin's own scan searched in its place."]
    return None, [f"The model never saw {unseen}. Let the twin verify, or train on this part."]


def _kept(measurement: Measurement) -> Measurement:
    return replace(measurement, repeats=None, baseline=None)
