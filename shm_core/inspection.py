"""The inspection file: which part, under what load, measured how."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from shm_core import registry
from shm_core.errors import InputError, ShmError
from shm_core.records import Occasion
from shm_core.settings import InputFile, Table, files_of, read_toml, validate
from shm_core.twin.spec import Load, TwinSpec, read_twin

DEFAULT_REGISTRATION = "outline"


class _InspectionFile(Table):
    asset: str = Field(min_length=1)
    twin: InputFile
    load: Load
    sensor: dict[str, dict[str, Any]] = Field(min_length=1)
    registration: dict[str, dict[str, Any]] = Field(default_factory=dict, max_length=1)


@dataclass(frozen=True)
class Source:
    """Where one measurement comes from, its load, and how it is placed on the twin."""

    sensor: str
    settings: BaseModel
    load: Load
    registration: str
    registration_settings: BaseModel


@dataclass(frozen=True)
class Inspection:
    path: Path
    asset: str
    occasion: Occasion
    twin_path: Path
    twin: TwinSpec
    sources: tuple[Source, ...]

    @property
    def load(self) -> Load:
        """The largest load of any measurement: the twin is factored for it."""
        return max((source.load for source in self.sources), key=lambda load: abs(load.amount))

    @property
    def files(self) -> list[Path]:
        tables = [table for source in self.sources for table in (source.settings, source.registration_settings)]
        return list(dict.fromkeys([self.path, self.twin_path, *(path for t in tables for path in files_of(t))]))


def read_inspection(path: Path | str, sensors: Sequence[str] = ()) -> Inspection:
    """Read and check an inspection and its twin. With no `sensors` named, all in the file are used."""
    path = Path(path)
    file = validate(_InspectionFile, read_toml(path), path)
    for name in sensors:
        if name not in file.sensor:
            registry.load("sensor", name)  # a misspelt name is the likelier cause
            raise InputError(path, f"has no [sensor.{name}] table, only {', '.join(file.sensor)}")
    sources = tuple(_source(name, file, path) for name in dict.fromkeys(sensors or file.sensor))
    if len({(source.load.force is None, source.load.span) for source in sources}) > 1:
        raise InputError(path, "the loads of its measurements may differ only in size")
    inspection = Inspection(path, file.asset, Occasion(datetime.now(UTC)), file.twin, read_twin(file.twin), sources)
    try:
        inspection.twin.geometry.check_load(inspection.load)
    except ValueError as error:
        raise InputError(path, f"load: {error}") from error
    return inspection


def _source(sensor: str, file: _InspectionFile, path: Path) -> Source:
    """A sensor's table may hold a `load` and a `registration` of its own, in place of the file's."""
    table, header = dict(file.sensor[sensor]), f"sensor.{sensor}"
    load = validate(Load, table.pop("load"), path, f"{header}.load") if "load" in table else file.load
    chosen = table.pop("registration", file.registration) or {DEFAULT_REGISTRATION: {}}
    if not isinstance(chosen, dict) or len(chosen) > 1:
        raise InputError(path, f"write [{header}.registration.NAME], with one name")
    [(registration, options)] = chosen.items()
    return Source(
        sensor,
        _settings("sensor", sensor, table, path),
        load,
        registration,
        _settings("registration", registration, options, path),
    )


def _settings(kind: str, name: str, values: Any, path: Path) -> BaseModel:
    try:
        plugin = registry.load(kind, name)
    except ShmError as error:
        raise InputError(path, str(error)) from error
    return validate(plugin.Settings, values, path, f"{kind}.{name}")
