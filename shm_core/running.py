"""The whole job: read an inspection, diagnose it, set it beside the part's past, and write and store the result."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from shm_core import archive, pipeline, registry, tracking
from shm_core.errors import InputError, ShmError
from shm_core.history import History, Past, is_tracked, readings_of
from shm_core.inspection import Inspection, read_inspection
from shm_core.records import Defect, Result

DEFAULT_FILE = Path("inspection.toml")

log = logging.getLogger(__name__)


class NotRecorded(ShmError):
    """The inspection is complete and its files are written, but the store did not take it."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


def run(
    inspection: Path | str | None = None,
    *,
    sensors: Sequence[str] = (),
    model: str = "meshgraphnet",
    graph: str | None = None,
    weights: Path | str | None = None,
    verify: bool = True,
    out: Path | str | None = None,
    store: str | History | None = "sql",
    baseline: Result | Path | str | None = None,
) -> Result:
    """Inspect a part, as `shm run` does.

    With no `inspection` it takes ./inspection.toml, or else a sensor's simulated example. Files are written only if
    `out` is given. `store` is a plugin's name, a store, or None to keep no history. `baseline` is an earlier result,
    its output folder, its id in the history, or "last".
    """
    sensors = [sensors] if isinstance(sensors, str) else sensors
    path, simulated = _locate(inspection, sensors)
    planned = read_inspection(path, sensors)
    keeper: Any = registry.load("store", store) if isinstance(store, str) else store
    if out is not None:
        _check_writable(Path(out))
    readings = planned.fingerprint()
    history = keeper if hasattr(keeper, "recall") and not simulated else None
    past = _recall(history, planned, readings)
    planned = replace(planned, occasion=past.occasion)
    earlier = None if baseline is None else _baseline(baseline, history, past, planned.asset, readings)

    known = _known(past, planned)
    result = pipeline.inspect(
        planned,
        model=model,
        graph=graph,
        weights=weights,
        verify=verify,
        known=known,
        baseline=earlier,
        simulated=simulated,
    )
    origin = {"readings": readings, "baseline": earlier and readings_of(earlier), "known_defects": len(known)}
    result = replace(result, provenance={**result.provenance, **origin})
    if history is not None and is_tracked(result):
        result = _with_changes(result, past)

    if out is not None:
        archive.write_folder(result, out)
    if keeper is not None:
        _record(keeper, result, out)
    return result


def _locate(inspection: Path | str | None, sensors: Sequence[str]) -> tuple[Path, bool]:
    """The inspection file, and whether it is a bundled example."""
    if inspection is not None:
        path = Path(inspection)
        return (path / DEFAULT_FILE if path.is_dir() else path), False
    if DEFAULT_FILE.exists() or DEFAULT_FILE.is_symlink():
        return DEFAULT_FILE, False
    for name in sensors or registry.offers("sensor"):
        if example := registry.load("sensor", name).example:
            log.warning("There is no %s here, so this runs a bundled example. Its data are simulated.", DEFAULT_FILE)
            return example, True
    raise InputError(DEFAULT_FILE, "there is no such file here, and the sensor brings no example")


def _check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written, without making it."""
    try:
        existing = next(path for path in (folder, *folder.parents) if path.exists() or path.is_symlink())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(folder, f"cannot be used as the output folder: {error.strerror}") from error


def _recall(history: History | None, inspection: Inspection, readings: str) -> Past:
    if history is not None:
        try:
            return history.recall(inspection.asset, readings, inspection.occasion, inspection.dated)
        except ShmError as error:
            log.warning("Going on without this part's history: %s", error)
    return Past(inspection.occasion)


def _baseline(choice: Result | Path | str, history: History | None, past: Past, asset: str, readings: str) -> Result:
    if isinstance(choice, Result):
        earlier = choice
    elif choice == "last":
        if past.previous is None:
            raise ShmError(f"the history has no earlier verified inspection of '{asset}' to use as the baseline")
        earlier = past.previous
    elif history is None or isinstance(choice, Path) or Path(choice).exists():
        earlier = archive.read(choice)
    else:
        earlier = history.open(choice)
    if earlier.asset != asset:
        raise ShmError(f"the baseline is an inspection of '{earlier.asset}', not of '{asset}'")
    if readings_of(earlier) == readings:
        raise ShmError("the baseline was made from these same measurement files, so it would hide any damage")
    return earlier


def _known(past: Past, inspection: Inspection) -> tuple[Defect, ...]:
    """Defects that were sized in another geometry may not fit in this one, so they are looked for afresh."""
    if past.previous is None or past.previous.twin["geometry"] != inspection.twin.geometry.model_dump(mode="json"):
        return ()
    return tracking.known_defects(past.previous, past.accepted)


def _with_changes(result: Result, past: Past) -> Result:
    diagnosis, changes = result.diagnosis, tracking.follow(past.previous, result)
    unseen = [change.label for change in changes if change.status == "not inspected" and change.label in past.accepted]
    if unseen and diagnosis.verdict == "intact":
        reason = f"Nothing was found, but this test could not show the part's known damage ({', '.join(unseen)})."
        return _with_changes(
            replace(result, diagnosis=replace(diagnosis, verdict="inconclusive", reasons=(reason,))), past
        )
    remarks = tracking.remarks(past.previous, result) if past.previous else ()
    return replace(result, diagnosis=replace(diagnosis, reasons=(*diagnosis.reasons, *remarks)), changes=changes)


def _record(store: Any, result: Result, out: Path | str | None) -> None:
    try:
        store.save(result)
    except ShmError as error:
        advice = "" if out is None else f". Its files are in {out}; add them later with `shm history add {out}`"
        raise NotRecorded(f"the inspection is not in the history: {error}{advice}", result) from error
