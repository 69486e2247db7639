"""The stages that a folder holds now, and whether their files have stopped arriving."""

import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from shm_core import stages as numbered
from shm_core.errors import InputError
from shm_core.running import DEFAULT_FILE, inspection_file
from shm_core.settings import numeric_order, read_toml

BRIEFLY = 0.2  # seconds without a change, for a stage that has as much as the one before it
AS_MUCH = 0.98  # of that one's bytes

Stamps = dict[Path, tuple[int, int]]  # each file's size, and when it was last written


@dataclass(frozen=True)
class Stage:
    name: str
    path: Path  # its inspection file
    number: str | None  # what fills that file's placeholders
    files: Stamps
    own: tuple[int, ...]  # the sizes of the files that no other stage shares

    @property
    def stamp(self) -> str:
        return hashlib.sha256(repr(sorted((p.name, *own) for p, own in self.files.items())).encode()).hexdigest()[:16]

    def has_as_much_as(self, other: "Stage") -> bool:
        return len(self.own) >= len(other.own) and sum(self.own) >= AS_MUCH * sum(other.own)


def is_series(place: Path) -> bool:
    """Whether an inspection file, or a folder's, has a placeholder in its file names."""
    return numbered.has_placeholder(_tables(inspection_file(place)))


def stages_in(place: Path) -> list[Stage]:
    """In their order: those of an inspection file with a placeholder, or else each inspection file of a folder."""
    if is_series(main := inspection_file(place)):
        files = numbered.files_by_stage(_tables(main), main.parent)
        shared = _stamps([main, *files.pop("", ())])
        owns = {number: _stamps(files[number]) for number in numbered.in_order(files)}
        return [Stage(number, main, number, shared | own, _sizes(own)) for number, own in owns.items()]
    found = []
    for path in [*place.glob("*.toml"), *place.glob(f"*/{DEFAULT_FILE}")] if place.is_dir() else [place]:
        tables, in_folder = _tables(path), path.name == DEFAULT_FILE.name
        if not path.name.startswith(".") and (in_folder or "asset" in tables):
            name = path.parent.name if in_folder else path.stem
            own = _stamps([path, *numbered.files_by_stage(tables, path.parent).get("", ())])
            cycles = tables["cycles"] if isinstance(tables.get("cycles"), int | float) else 0
            found.append(((cycles, numeric_order(Path(name))), Stage(name, path, None, own, _sizes(own))))
    stages = [stage for _, stage in sorted(found, key=lambda pair: pair[0])]
    if len(names := {stage.name.casefold(): stage for stage in stages}) < len(stages):
        twice = next(stage for stage in stages if names[stage.name.casefold()] is not stage)
        raise InputError(twice.path, f"and {names[twice.name.casefold()].path} would both be the stage '{twice.name}'")
    return stages


class Arrivals:
    """Nothing says that a file is whole, so a stage counts as there when it has not changed for a while."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._since: dict[str, tuple[Stamps, float]] = {}

    def see(self, stages: Sequence[Stage]) -> None:
        for stage in stages:
            if stage.name not in self._since or self._since[stage.name][0] != stage.files:
                self._since[stage.name] = stage.files, time.monotonic()

    def is_there(self, stage: Stage, before: Stage | None) -> bool:
        wait = min(BRIEFLY, self._patience) if before and stage.has_as_much_as(before) else self._patience
        return time.monotonic() - self._since[stage.name][1] >= wait


def _tables(path: Path) -> Mapping[str, Any]:
    """None of them for a file that is missing or faulty, which reading it as an inspection then reports."""
    return _parsed(path, *stamp) if (stamp := _stamps([path]).get(path)) else {}


@lru_cache(maxsize=4096)
def _parsed(path: Path, size: int, written: int) -> Mapping[str, Any]:
    try:
        return read_toml(path)
    except InputError:
        return {}


def _stamps(paths: Iterable[Path]) -> Stamps:
    stamps = {}
    for path in paths:
        with suppress(OSError):  # a program may rename what it has just written
            status = path.stat()
            stamps[path] = status.st_size, status.st_mtime_ns
    return stamps


def _sizes(stamps: Stamps) -> tuple[int, ...]:
    return tuple(size for size, _ in stamps.values())
