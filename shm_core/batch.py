"""Many inspections in one go. Workers diagnose; this process alone writes the files and talks to the store."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from shm_core import archive, defaults, tracking
from shm_core.errors import InputError, ShmError
from shm_core.history import History, readings_of
from shm_core.history.names import loose
from shm_core.inspection import Inspection, located, read_inspection
from shm_core.learning.locator import weights_for
from shm_core.parallel.choice import pool_of
from shm_core.parallel.pool import Pool, or_error
from shm_core.pipeline.provenance import provenance
from shm_core.records import Result
from shm_core.running import (
    DEFAULT_FILE,
    Diagnose,
    Job,
    Method,
    NotRecorded,
    check_writable,
    inspection_file,
    open_store,
    sensor_names,
)

SUMMARY_FILE = "batch.json"
WORTH_A_WORKER = 2  # inspections: a worker takes as long to start as one takes


@dataclass(frozen=True)
class Outcome:
    """What became of one inspection. One that the store refused has both a `result` and an `error`."""

    inspection: Path
    folder: Path | None
    result: Result | None
    error: ShmError | None


def run_many(inspections: Iterable[Path | str], **options: Any) -> list[Outcome]:
    """All the outcomes of `run_each`, in the order of the inspections."""
    paths = _distinct(inspections)
    outcomes = {outcome.inspection: outcome for outcome in run_each(paths, **options)}
    return [outcomes[path] for path in paths]


def run_each(
    inspections: Iterable[Path | str],
    *,
    sensors: Sequence[str] = (),
    model: str | None = None,
    graph: str | None = None,
    weights: Path | str | None = None,
    verify: bool = True,
    out: Path | str | None = None,
    store: str | History | None = defaults.STORE,
    baseline: Result | Path | str | None = None,
    workers: int | None = 1,
    scheduler: str | None = None,
    resume: bool = False,
) -> Iterator[Outcome]:
    """Inspect each as `run` does, into a folder of its own under `out`, and yield the outcomes as they come.

    `workers` are local processes; None means one for each core, if there is enough to do. With `resume`, a folder
    that already holds this analysis of these files is kept.
    """
    paths = _distinct(inspections)
    sensors = sensor_names(sensors)
    opened = open_store(store)
    method = Method(model, graph, weights and Path(weights).absolute(), verify)
    method.check(sensors)
    if out is not None:
        check_writable(Path(out))

    names = folder_names(paths)
    reserved = {name.casefold() for name in names}

    def plan(path: Path, name: str) -> Job:
        planned = read_inspection(path.absolute(), sensors)
        folder = None if out is None else _free_folder(Path(out, name), planned, reserved)
        return Job(planned, method, opened, folder, baseline)

    jobs = {}
    for path, name in zip(paths, names):
        job = or_error(partial(plan, path, name))
        if isinstance(job, Job):
            jobs[job] = path
        else:
            yield Outcome(path, None, None, job)
    most = len(jobs) // (1 if workers else WORTH_A_WORKER)
    with pool_of(workers, scheduler, most) as pool:
        for job, ended in _Schedule(list(jobs), pool, resume):
            folder = Path(job.out) if job.out else None
            if isinstance(ended, Result):
                yield Outcome(jobs[job], folder, ended, None)
            elif isinstance(ended, NotRecorded):
                yield Outcome(jobs[job], folder, ended.result, ended)
            else:
                yield Outcome(jobs[job], None, None, ended)


def _distinct(inspections: Iterable[Path | str]) -> list[Path]:
    """The inspection files, each once however it is spelt."""
    files: dict[Path, Path] = {}
    for path in map(inspection_file, [inspections] if isinstance(inspections, str | Path) else inspections):
        files.setdefault(located(path), path)
    return list(files.values())


def folder_names(paths: Sequence[Path]) -> list[str]:
    """Each file's stem, or for an inspection.toml its folder's name. Namesakes are told apart by their whole paths."""
    places = [located(path) for path in paths]
    names = [(p.parent.name if p.name == DEFAULT_FILE.name else p.stem).strip(". ")[:60] for p in places]
    marks = [hashlib.sha256(bytes(place)).hexdigest()[:8] for place in places]
    while True:
        uses = Counter(name.casefold() for name in [*names, SUMMARY_FILE, ""])
        if max(uses.values()) == 1:
            return names
        names = [name if uses[name.casefold()] == 1 else f"{name}_{mark}" for name, mark in zip(names, marks)]


def _free_folder(folder: Path, planned: Inspection, reserved: set[str]) -> Path:
    """`folder`, or the first numbered one after it that an earlier batch did not fill with another inspection."""
    chosen, numbers = folder, count(2)
    while _holds_another(chosen, planned) or (chosen != folder and chosen.name.casefold() in reserved):
        chosen = folder.with_name(f"{folder.name}_{next(numbers)}")
    reserved.add(chosen.name.casefold())
    return chosen


def _holds_another(folder: Path, planned: Inspection) -> bool:
    try:
        kept = archive.read(folder / archive.FILE_NAME)
    except InputError:
        return False
    same_test = kept.occasion.measured_at == planned.occasion.measured_at or readings_of(kept) == planned.fingerprint()
    return not same_test or loose(kept.asset) != loose(planned.asset)


class _Schedule:
    """Each part's inspections are concluded oldest first, whichever is diagnosed first."""

    def __init__(self, jobs: Sequence[Job], pool: Pool, resume: bool) -> None:
        self.pool, self.resume = pool, resume
        parts: dict[object, list[Job]] = defaultdict(list)
        for job in sorted(jobs, key=lambda job: (job.planned.occasion.measured_at, job.planned.occasion.cycles or 0)):
            parts[loose(job.planned.asset) if job.history is not None else job].append(job)
        # Parts with the same twin and load follow each other, so that they share it.
        self.queues = sorted(parts.values(), key=lambda queue: repr((queue[0].planned.twin, queue[0].planned.load)))
        self.ready: dict[Job, Any] = {}  # the function that concludes a job, or its error
        self.held: set[Job] = set()  # until their part's earlier inspections are in the history

    def __iter__(self) -> Iterator[tuple[Job, Result | ShmError]]:
        while self.queues:
            for job, first in ((job, job is queue[0]) for queue in self.queues for job in queue):
                if not self.pool.has_room or self.queues[0][0] in self.ready:
                    break
                started = job in self.pool.pending or job in self.ready
                if not started and (first or job not in self.held):
                    self._start(job, first)
            if not any(queue[0] in self.ready for queue in self.queues):
                job, outcome = self.pool.collect()
                self.ready[job] = outcome if isinstance(outcome, ShmError) else partial(_conclude, job, outcome)
            for queue in self.queues:
                while queue and queue[0] in self.ready:
                    step = self.ready.pop(job := queue.pop(0))
                    yield job, step if isinstance(step, ShmError) else or_error(step)
            self.queues = [queue for queue in self.queues if queue]

    def _start(self, job: Job, first: bool) -> None:
        work = or_error(partial(_diagnosis_of, job, first))
        if work is None:
            self.held.add(job)
        elif isinstance(work, ShmError):
            self.ready[job] = work
        elif self.resume and isinstance(kept := or_error(partial(_finished, job, work)), Result):
            self.ready[job] = partial(_keep, job, kept)
        else:
            self.pool.submit(job, work)


def _diagnosis_of(job: Job, first: bool) -> Diagnose | None:
    """None if it must wait: a diagnosis depends on the last one through accepted defects, or as its baseline."""
    past = job.recall()
    return job.diagnosis(past) if first or not (past.accepted or job.baseline == "last") else None


def _conclude(job: Job, result: Result) -> Result:
    if set(result.provenance["inputs"].values()) != set(job.planned.checksums.values()):
        raise InputError(job.planned.path, "its files changed during the run, or a worker sees others at their paths")
    return job.conclude(result, job.recall())


def _keep(job: Job, kept: Result) -> Result:
    """The stop may have come between the files and the store, and the part's past may have changed since."""
    past = job.recall()
    return job.record(kept) if tracking.agree(kept, job.beside(kept, past)) else job.conclude(kept, past)


def _finished(job: Job, work: Diagnose) -> Result | None:
    """The result in the job's folder, if the work would only repeat it."""
    if job.out is None:
        return None
    kept, method = archive.read(job.out), work.method
    path, weights = weights_for(
        job.planned.sources[0].sensor, str(method.model), method.graph, method.weights, method.verify, job.subject
    )
    manifest = weights.manifest if weights else None
    wanted = provenance(job.planned, {"verify": method.verify}, path, manifest) | work.origin
    same = wanted.pop("settings").items() <= kept.provenance["settings"].items()
    return kept if same and wanted.items() <= kept.provenance.items() else None
