"""The whole job: read an inspection, diagnose it, set it beside the part's past, and write and store the result."""

import logging
import sys
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from shm_core import archive, defaults, pipeline, registry, tracking
from shm_core.errors import InputError, ShmError
from shm_core.history import History, Past, alone, readings_of
from shm_core.history.names import loose
from shm_core.inspection import Inspection, read_inspection
from shm_core.learning.locator import NO_MODEL, Subject, default_model
from shm_core.parallel.aside import helper
from shm_core.pipeline.trail import Trail
from shm_core.records import Defect, Result
from shm_core.twin.base import construction_of

DEFAULT_FILE = Path("inspection.toml")
UNREADABLE = (
    "The part's history could not be read, so it may hold damage that this test does not clear. "
    "Mend the database and use `shm history add`, or run with --no-history."
)

log = logging.getLogger(__name__)
_runs = count()


class NotRecorded(ShmError):
    """The inspection is complete and its files are written, but the store did not take it."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


def run(
    inspection: Path | str | None = None,
    *,
    sensors: Sequence[str] = (),
    model: str | None = None,
    graph: str | None = None,
    weights: Path | str | None = None,
    verify: bool = True,
    out: Path | str | None = None,
    store: str | History | None = defaults.STORE,
    baseline: Result | Path | str | None = None,
) -> Result:
    """Inspect a part, as `shm run` does.

    With no `inspection` it takes ./inspection.toml, or else a sensor's simulated example, which enters no history.
    Files are written only if `out` is given. `store` is a plugin's name, a store, or None to keep no history.
    `baseline` is an earlier result, its output folder, its id in the history, or "last". The default `model` is that of
    the `weights`, or else the one that ships weights for the first sensor.
    """
    path, simulated = _locate(inspection, sensor_names(sensors))
    planned = read_inspection(path, sensor_names(sensors))
    opened = open_store(None if simulated else store)
    job = Job(planned, Method(model, graph, weights, verify), opened, out, baseline, simulated)
    with _model_loading(str(job.method.model)):
        past = job.recall()
        result = job.diagnosis(past)()
    return job.conclude(result, past)


def _model_loading(model: str) -> AbstractContextManager[None]:
    """A network's libraries take as long to import as a test takes to read and solve, so both are done at once.

    A program that runs a second inspection will probably run more, and had better import them itself.
    """
    if model == NO_MODEL or "torch" in sys.modules or next(_runs):
        return nullcontext()
    return helper(partial(registry.load, "model", model))


@dataclass(frozen=True)
class Method:
    model: str | None
    graph: str | None
    weights: Path | str | None
    verify: bool

    def check(self, sensors: Sequence[str]) -> None:
        """So that a mistake that many inspections would share is reported once."""
        for kind, name in [("model", self.model), ("graph-builder", self.graph), *(("sensor", s) for s in sensors)]:
            if name and name != NO_MODEL:
                registry.find(kind, name)
        if self.weights and not Path(self.weights).is_file():
            raise InputError(self.weights, "there is no such file")


@dataclass(frozen=True)
class Diagnose:
    """The slow part of a job. It needs the input files but not the store, so another process may do it."""

    inspection: Inspection
    method: Method
    known: tuple[Defect, ...]
    baseline: Result | None
    simulated: bool
    readings: str

    @property
    def origin(self) -> dict[str, Any]:
        earlier = self.baseline and readings_of(self.baseline)
        return {"readings": self.readings, "baseline": earlier, "known_defects": len(self.known)}

    def __call__(self, trail: Trail | None = None) -> Result:
        context: dict[str, Any] = {"known": self.known, "baseline": self.baseline, "simulated": self.simulated}
        with threadpool_limits(1, "blas"):  # on matrices of this size, more threads only wait for each other
            result = pipeline.inspect(self.inspection, **vars(self.method), **context, trail=trail)
        return replace(result, provenance={**result.provenance, **self.origin})


class Job:
    """One inspection, from what its part's history knows to what it adds there."""

    def __init__(
        self,
        planned: Inspection,
        method: Method,
        store: Any,
        out: Path | str | None,
        baseline: Result | Path | str | None,
        simulated: bool = False,
    ) -> None:
        if out is not None:
            check_writable(Path(out))
        self.planned, self.store, self.out, self.baseline, self.simulated = planned, store, out, baseline, simulated
        self.subject = Subject(construction_of(planned.twin))
        model = method.model or default_model(planned.sources[0].sensor, method.weights, self.subject)
        self.method = replace(method, model=model)
        self.history: History | None = store if hasattr(store, "recall") else None

    def recall(self) -> Past:
        planned = self.planned
        if self.history is not None:
            readings = planned.fingerprint()
            try:
                return self.history.recall(planned.asset, readings, planned.occasion, planned.occasion.dated)
            except ShmError as error:
                log.warning("Going on without this part's history: %s", error)
                return Past(planned.occasion, doubts=(UNREADABLE,))
        return Past(planned.occasion)

    def diagnosis(self, past: Past) -> Diagnose:
        planned = replace(self.planned, occasion=past.occasion)
        readings = self.planned.fingerprint()
        choice = self.baseline
        earlier = None if choice is None else _baseline(choice, self.history, past, planned.asset, readings)
        return Diagnose(planned, self.method, _known(past, planned), earlier, self.simulated, readings)

    def beside(self, result: Result, past: Past) -> Result:
        if self.history is None:
            return result
        return tracking.conclude(result, past.previous, tracking.follow(past.previous, result), past.doubts)

    def conclude(self, result: Result, past: Past) -> Result:
        return self.keep(self.beside(result, past))

    def keep(self, result: Result) -> Result:
        if self.out is not None:
            archive.write_folder(result, self.out)
        return self.record(result)

    def record(self, result: Result) -> Result:
        if self.store is not None:
            try:
                self.store.save(result)
            except ShmError as error:
                out = self.out
                advice = "" if out is None else f". Its files are in {out}; add them later with `shm history add {out}`"
                raise NotRecorded(f"the inspection is not in the history: {error}{advice}", result) from error
        return result


def sensor_names(sensors: Sequence[str]) -> Sequence[str]:
    return [sensors] if isinstance(sensors, str) else sensors


def open_store(store: str | History | None) -> Any:
    return registry.load("store", store) if isinstance(store, str) else store


def inspection_file(path: Path | str) -> Path:
    """A folder stands for the inspection.toml in it."""
    return Path(path) / DEFAULT_FILE if Path(path).is_dir() else Path(path)


def _locate(inspection: Path | str | None, sensors: Sequence[str]) -> tuple[Path, bool]:
    """The inspection file, and whether it is a bundled example."""
    if inspection is not None:
        return inspection_file(inspection), False
    if DEFAULT_FILE.exists() or DEFAULT_FILE.is_symlink():
        return DEFAULT_FILE, False
    for name in sensors or registry.offers("sensor"):
        if example := registry.load("sensor", name).example:
            log.warning("There is no %s here, so this runs a bundled example. Its data are simulated.", DEFAULT_FILE)
            return example, True
    raise InputError(DEFAULT_FILE, "there is no such file here, and the sensor brings no example")


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written, without making it."""
    try:
        existing = next(path for path in (folder, *folder.parents) if path.exists() or path.is_symlink())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(folder, f"cannot be used as the output folder: {error.strerror}") from error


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
    if loose(earlier.asset) != loose(asset):
        raise ShmError(f"the baseline is an inspection of '{earlier.asset}', not of '{asset}'")
    if readings_of(earlier) == readings:
        raise ShmError("the baseline was made from these same measurement files, so it would hide any damage")
    if not earlier.diagnosis.verified:
        raise ShmError(
            "the baseline was run with --no-verify, so its damage was not sized, and would be subtracted from this "
            "test; run it again without that option"
        )
    return alone(earlier)


def _known(past: Past, inspection: Inspection) -> tuple[Defect, ...]:
    """Defects that were sized in another geometry may not fit in this one, so they are looked for afresh."""
    if past.previous is None or past.previous.twin["geometry"] != inspection.twin.geometry.model_dump(mode="json"):
        return ()
    return tracking.known_defects(past.previous, past.accepted)
