"""The stages of one test as one job, each starting from the last: all at once, or as their files arrive."""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from shm_core import archive, defaults, registry
from shm_core.errors import InputError, ShmError, reading
from shm_core.history import History, Past, is_tracked, readings_of
from shm_core.inspection import Inspection, read_inspection
from shm_core.io.checksums import checksum, inspection_id
from shm_core.io.progress import silenced
from shm_core.parallel.cache import Cache, sharing
from shm_core.parallel.pool import or_error
from shm_core.pipeline.provenance import input_names
from shm_core.pipeline.trail import Trail
from shm_core.records import Occasion, Result
from shm_core.running import Job, Method, NotRecorded, check_writable, inspection_file, open_store, sensor_names
from shm_core.series import ledger, page
from shm_core.series.ledger import Entry
from shm_core.series.stages import Arrivals, Stage, stages_in
from shm_core.settings import files_of

POLL = 0.05  # seconds, at least, between two looks at the folder
IDLE_SHARE = 0.2  # of a processor, at most, that looking takes
MOMENT = timedelta(milliseconds=1)
NO_STAGE = "holds no stage: neither files that match an inspection file's {stage} or {cycles}, nor inspection files"

log = logging.getLogger(__name__)


def run_series(place: Path | str, **options: Any) -> list[Entry]:
    """Inspect the stages that are there, as `shm run --series` does. Those that `out` already holds are kept."""
    series = Series(place, **options)
    for _ in series.catch_up():
        pass
    return series.entries


def watch(
    place: Path | str, *, settle: float = defaults.SETTLE, idle: float | None = None, **options: Any
) -> Iterator[Entry]:
    """Yield each stage as soon as it is inspected, as `shm watch` does, until none has come for `idle` seconds."""
    return Series(place, **options).watch(settle, idle)


class Series:
    """`place` is an inspection file with {stage} or {cycles} in its names, its folder, or a folder of inspections."""

    def __init__(
        self,
        place: Path | str,
        *,
        out: Path | str = defaults.OUT,
        sensors: Sequence[str] = (),
        model: str | None = None,
        graph: str | None = None,
        weights: Path | str | None = None,
        verify: bool = True,
        store: str | History | None = defaults.STORE,
        baseline: Path | str | None = None,
        announce: Callable[[Entry], object] = lambda entry: None,
    ) -> None:
        """`announce` hears each verdict as soon as it is known, before the stage's files are written."""
        self._announce, self._watching = announce, False
        self.place, self.out, self._baseline = Path(os.path.abspath(place)), Path(out), baseline  # noqa: PTH100
        if not self.place.exists():
            raise InputError(place, "there is no such file or folder")
        self._sensors = sensor_names(sensors)
        self._method = Method(model, graph, weights, verify)
        self._method.check(self._sensors)
        check_writable(self.out)
        self._store = _EarlierStages(self._before) if store is None else open_store(store)
        trained = weights and checksum(Path(weights))
        method = [self._sensors, model, graph, trained, verify, str(baseline), store is None, version(registry.CORE)]
        self._method_stamp = hashlib.sha256(repr(method).encode()).hexdigest()[:8]
        self._stages: list[Stage] = []
        self._entries = ledger.read(self.out)
        self._tried: set[str] = set()  # a stage that failed before this job began gets another try
        self._cache: Cache = {}
        self._trail: tuple[object, Trail] = None, Trail()

    @property
    def entries(self) -> list[Entry]:
        """In the stages' order. The part's verdicts whose files have since been cleared away stay, and come first."""
        return self._ordered(self._entries)

    def _ordered(self, entries: dict[str, Entry]) -> list[Entry]:
        places = {stage.name: place for place, stage in enumerate(self._stages)}
        assets = {entry.asset for entry in entries.values() if entry.stage in places} - {None}
        shown = (e for e in entries.values() if e.stage in places or (e.verdict and (e.asset in assets or not assets)))
        return sorted(shown, key=lambda entry: places.get(entry.stage, -1))

    def catch_up(self) -> Iterator[Entry]:
        if not self._look():
            raise InputError(self.place, NO_STAGE)
        self._publish()
        while stage := self._next():
            if entry := self._inspect(stage):
                yield entry

    def watch(self, settle: float = defaults.SETTLE, idle: float | None = None) -> Iterator[Entry]:
        arrivals, busy, self._watching = Arrivals(settle), time.monotonic(), True
        if [(stage.path, stage.number) for stage in self._look()] == [(inspection_file(self.place), None)]:
            log.warning("The inspection's file names have no {stage} or {cycles}, so all its files are one stage.")
        self._publish()
        try:
            while idle is None or time.monotonic() - busy <= idle or self._next():
                started = time.process_time()
                arrivals.see(self._look())
                stage = self._next()
                if not (stage and arrivals.is_there(stage, self._whole_before(stage))):
                    time.sleep(max(POLL, (time.process_time() - started) / IDLE_SHARE))
                elif entry := self._inspect(stage):
                    yield entry
                busy = time.monotonic() if stage else busy
        finally:
            self._watching = False
            self._publish()

    def _look(self) -> list[Stage]:
        self._stages = stages_in(self.place)
        return self._stages

    def _next(self) -> Stage | None:
        return next((stage for stage in self._stages if not self._is_done(stage)), None)

    def _is_done(self, stage: Stage) -> bool:
        entry = self._entries.get(stage.name)
        if entry is None or entry.stamp != stage.stamp + self._method_stamp:
            return False
        return stage.name in self._tried or not entry.error

    def _whole_before(self, stage: Stage) -> Stage | None:
        earlier = reversed(self._stages[: self._stages.index(stage)])
        return next((own for own in earlier if self._entries[own.name].verdict), None)

    def _publish(self) -> None:
        with reading(self.out):
            self.out.mkdir(parents=True, exist_ok=True)
        ledger.write(self.out, entries := self.entries)
        page.write(self.out, entries, self._watching)

    def _inspect(self, stage: Stage) -> Entry | None:
        """None if its files changed meanwhile."""
        with sharing(self._cache), silenced():
            ended = or_error(partial(self._conclude, stage))
        if ended is None:
            return None
        folder, stamp = self.out / stage.name, stage.stamp + self._method_stamp
        if isinstance(ended, NotRecorded):
            entry = Entry.of(stage.name, folder, stamp, ended.result, error=str(ended))
        elif isinstance(ended, ShmError):
            entry = Entry(stage.name, folder, stamp, error=str(ended))
        else:
            entry = Entry.of(stage.name, folder, stamp, ended)
        self._entries[stage.name] = entry
        self._tried.add(stage.name)
        self._publish()
        return entry

    def _conclude(self, stage: Stage) -> Result | None:
        planned = self._in_order(read_inspection(stage.path, self._sensors, stage.number), stage)
        job = Job(planned, self._method, self._store, self.out / stage.name, self._baseline)
        _withdraw_fragment(job)
        work = job.diagnosis(past := job.recall())
        meshes = [planned.checksums[path] for path in files_of(planned.twin.geometry)]
        if self._trail[0] != (subject := (planned.asset, len(work.known), meshes)):
            self._trail = subject, Trail()
            self._cache.clear()
        result = work(self._trail[1])
        if stage not in self._look():
            return None
        sizes = {name: path.stat().st_size for path, name in input_names(planned).items()}
        result = job.beside(replace(result, provenance={**result.provenance, "input_sizes": sizes}), past)
        entry = Entry.of(stage.name, self.out / stage.name, "", result)
        page.write(self.out, self._ordered(self._entries | {stage.name: entry}), self._watching)
        self._announce(entry)
        return job.keep(result)

    def _in_order(self, planned: Inspection, stage: Stage) -> Inspection:
        """The history goes by time, and files that were copied do not keep theirs."""
        if planned.occasion.dated:
            return planned
        place, moment = self._stages.index(stage), planned.occasion.measured_at
        earlier, later = (self._moments(some) for some in (self._stages[:place], self._stages[place + 1 :]))
        if earlier and later and not earlier[-1] < moment < later[0]:
            moment = earlier[-1] + (later[0] - earlier[-1]) / 2
        elif earlier or later:
            moment = max(moment, earlier[-1] + MOMENT) if earlier else min(moment, later[0] - MOMENT)
        return replace(planned, occasion=replace(planned.occasion, measured_at=moment))

    def _moments(self, stages: Sequence[Stage]) -> list[datetime]:
        entries = (self._entries.get(stage.name) for stage in stages)
        return [datetime.fromisoformat(entry.measured_at) for entry in entries if entry and entry.measured_at]

    def _before(self, asset: str) -> Result | None:
        """The part's last stage before this one."""
        done = self.entries
        if stage := self._next():
            later = {own.name for own in self._stages[self._stages.index(stage) :]}
            done = [entry for entry in done if entry.stage not in later]
        last = next((entry.result() for entry in reversed(done) if entry.asset == asset), None)
        return last if last and is_tracked(last) else None


class _EarlierStages:
    """Stands in for a history, so that defects keep their labels from stage to stage."""

    def __init__(self, before: Callable[[str], Result | None]) -> None:
        self._before = before

    def recall(self, asset: str, readings: str, occasion: Occasion, dated: bool) -> Past:
        return Past(occasion, self._before(asset))

    def save(self, result: Result) -> str:
        return inspection_id(result)

    def open(self, identifier: str) -> Result:
        return archive.read(identifier)


def _withdraw_fragment(job: Job) -> None:
    """A stage that was inspected before all of it had arrived must not stay in the history beside the whole."""
    if not (job.out and hasattr(job.store, "delete") and Path(job.out, archive.FILE_NAME).exists()):
        return
    with suppress(ShmError):  # it may never have got there
        earlier = archive.read(job.out)
        paths = {name: path for path, name in input_names(job.planned).items()}
        sizes, sums = earlier.provenance.get("input_sizes"), earlier.provenance["inputs"]
        has_grown = sizes and all(
            name in paths and _checksum_of_start(paths[name], sizes[name]) == sums[name] for name in sums
        )
        if has_grown and readings_of(earlier) != job.planned.fingerprint():
            job.store.delete(inspection_id(earlier))


def _checksum_of_start(path: Path, size: int) -> str:
    digest = hashlib.sha256()
    with reading(path), path.open("rb") as stream:
        while block := stream.read(min(size - stream.tell(), 2**20)):
            digest.update(block)
    return digest.hexdigest()
