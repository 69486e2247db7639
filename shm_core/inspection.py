"""The inspection file: which part, under what load, measured how."""

import hashlib
import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from shm_core import defaults, registry, stages
from shm_core.errors import InputError, ShmError
from shm_core.io.checksums import checksum
from shm_core.io.dates import read_moment
from shm_core.io.includes import included_files
from shm_core.records import Occasion
from shm_core.settings import InputFile, Table, files_of, read_toml, validate
from shm_core.twin.load import Load
from shm_core.twin.region import Region
from shm_core.twin.spec import TwinSpec, read_twin

MAX_CASES = 12

log = logging.getLogger(__name__)


def _one_line(text: str) -> str:
    if not text.strip() or re.search(r"[\x00-\x1f\x7f-\x9f]", text):
        raise ValueError("must be one line of text, not empty and with no control characters")
    return text.strip()


def _count(value: Any) -> Any:
    # 12.000 is twelve to some and twelve thousand to others, while 2e4 is plain.
    if not (str(value).strip().removeprefix("-").isdigit() or (isinstance(value, float) and value >= 1000)):
        raise ValueError("must be a whole number with no separator, such as 12000")
    return value


_Name = Annotated[str, Field(max_length=200, coerce_numbers_to_str=True), AfterValidator(_one_line)]


class _LoadCase(Table):
    """What was measured in one mounting."""

    load: Load = Load()
    sensor: dict[str, dict[str, Any]] = Field(default_factory=dict)
    registration: dict[str, dict[str, Any]] = Field(default_factory=dict, max_length=1)


class _InspectionFile(_LoadCase):
    asset: _Name
    measured_at: Annotated[datetime, BeforeValidator(read_moment)] | None = None
    operator: _Name | None = None
    cycles: Annotated[int, Field(ge=0, le=10**15), BeforeValidator(_count)] | None = None
    tags: Annotated[tuple[_Name, ...], BeforeValidator(lambda tags: [tags] if isinstance(tags, str) else tags)] = ()
    twin: InputFile
    region: Region | None = None
    load_cases: tuple[_LoadCase, ...] = Field(default=(), max_length=MAX_CASES)


@dataclass(frozen=True)
class Source:
    """Where one measurement comes from, its load, and how it is placed on the twin."""

    sensor: str
    settings: BaseModel
    load: Load
    registration: str
    registration_settings: BaseModel
    case: int = 0


@dataclass(frozen=True)
class Inspection:
    path: Path
    asset: str
    occasion: Occasion
    twin_path: Path
    twin: TwinSpec
    sources: tuple[Source, ...]
    region: Region | None = None

    @property
    def load(self) -> Load:
        """The largest load of the first load case: the twin is factored for it."""
        return max((source.load for source in self.sources if not source.case), key=lambda load: abs(load.amount))

    @property
    def files(self) -> list[Path]:
        tables = [table for source in self.sources for table in (source.settings, source.registration_settings)]
        tables.append(self.twin.geometry)
        named = [path for table in tables for path in files_of(table)]
        included = [path for deck in files_of(self.twin.geometry) for path in included_files(deck)]
        return list(dict.fromkeys([self.path, self.twin_path, *named, *included]))

    def fingerprint(self) -> str:
        """Names what was measured, wherever the files are copied and however they are analysed."""
        # A sensor that names no file has its readings in the inspection file.
        paths = [path for source in self.sources for path in files_of(source.settings) or [self.path]]
        return hashlib.sha256(b"".join(sorted(bytes.fromhex(self.checksums[path]) for path in paths))).hexdigest()

    @cached_property
    def checksums(self) -> dict[Path, str]:
        return {path: checksum(path) for path in self.files}


def located(path: Path) -> Path:
    """An absolute name. A link to another folder's file stays one: the paths in it start from where the link lies."""
    return Path(os.path.realpath(path.parent), path.name)


def read_inspection(path: Path | str, sensors: Sequence[str] = (), stage: str | None = None) -> Inspection:
    """Read and check an inspection and its twin. With no `sensors` named, all in the file are used.

    `stage` fills the {stage} or {cycles} in a series' file names. By default it is the latest.
    """
    path = Path(path)
    if stages.has_placeholder(tables := read_toml(path)):
        tables = stages.filled(tables, stage or _latest_stage(tables, path))
    file = validate(_InspectionFile, tables, path)
    twin, sources = read_twin(file.twin), _sources(file, sensors, path)
    for source in sources:
        try:
            twin.geometry.check_load(source.load)
        except ValueError as error:
            raise InputError(path, f"load: {error}") from error
    measured_at = file.measured_at or _last_written([p for s in sources for p in files_of(s.settings)] or [path])
    occasion = Occasion(
        measured_at, file.operator, file.cycles, tuple(dict.fromkeys(file.tags)), bool(file.measured_at)
    )
    return Inspection(path, file.asset, occasion, file.twin, twin, sources, file.region)


def _latest_stage(tables: dict[str, Any], path: Path) -> str:
    if not (numbers := stages.in_order(stages.files_by_stage(tables, path.parent))):
        raise InputError(path, "no file has a whole number where its names have {stage} or {cycles}")
    log.warning("%s is a series, of which this takes the latest stage, %s.", path, numbers[-1])
    return numbers[-1]


def _sources(file: _InspectionFile, sensors: Sequence[str], path: Path) -> tuple[Source, ...]:
    """The file's own tables are the first load case. Further cases are placed as it is, unless they say otherwise."""
    cases = [case for case in (file, *file.load_cases) if case.sensor]
    present = list(dict.fromkeys(name for case in cases for name in case.sensor))
    if not present or not all(case.sensor for case in file.load_cases):
        raise InputError(path, "'sensor' is missing")
    for name in sensors:
        if name not in present:
            registry.load("sensor", name)  # a misspelt name is the likelier cause
            raise InputError(path, f"has no [sensor.{name}] table, only {', '.join(present)}")
    sources: list[Source] = []
    for case in cases:
        number = sources[-1].case + 1 if sources else 0
        names = [name for name in dict.fromkeys(sensors or case.sensor) if name in case.sensor]
        own = [_source(name, case, case.registration or file.registration, number, path) for name in names]
        if any(source.load.share_of(own[0].load) is None for source in own):
            raise InputError(path, "the loads of one case may differ only in size; give the other under [[load_cases]]")
        sources += own
    return tuple(sources)


def _last_written(files: list[Path]) -> datetime:
    return datetime.fromtimestamp(max(path.stat().st_mtime for path in files), UTC)


def _source(sensor: str, case: _LoadCase, usual: dict[str, Any], number: int, path: Path) -> Source:
    """A sensor's table may hold a `load` and a `registration` of its own, in place of the file's."""
    table, header = dict(case.sensor[sensor]), f"sensor.{sensor}"
    load = validate(Load, table.pop("load"), path, f"{header}.load") if "load" in table else case.load
    chosen = table.pop("registration", usual)
    settings = _settings("sensor", sensor, table, path)
    default = getattr(settings, "registration", None) or _plugin("sensor", sensor, path).registration
    chosen = chosen or {default or defaults.OUTLINE_REGISTRATION: {}}
    if not isinstance(chosen, dict) or len(chosen) > 1:
        raise InputError(path, f"write [{header}.registration.NAME], with one name")
    [(registration, options)] = chosen.items()
    return Source(sensor, settings, load, registration, _settings("registration", registration, options, path), number)


def _settings(kind: str, name: str, values: Any, path: Path) -> BaseModel:
    return validate(_plugin(kind, name, path).Settings, values, path, f"{kind}.{name}")


def _plugin(kind: str, name: str, path: Path) -> Any:
    try:
        return registry.load(kind, name)
    except ShmError as error:
        raise InputError(path, str(error)) from error
