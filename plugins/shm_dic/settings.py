"""The [sensor.dic] table."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, model_validator

from shm_core.settings import Force, InputFile, InputFiles, Size, Table

MAX_FRAMES = 2000

Column = str | Annotated[StrictInt, Field(ge=1)]  # a name in the header, or a number counted from 1


class ColumnMap(Table):
    """Where a table of no known maker keeps each quantity."""

    x: Column
    y: Column
    z: Column | None = None
    u: Column | None = None
    v: Column | None = None
    w: Column | None = None
    id: Column | None = None
    sigma: Column | None = None  # the matching error; negative where a point failed
    valid: Column | None = None  # zero or negative where a point failed
    coordinates: Literal["reference", "deformed"] = "reference"

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        given = "".join(key for key in "zuvw" if getattr(self, key) is not None)
        if given not in ("uv", "zuvw") and not (given in ("", "z") and self.id and self.coordinates == "deformed"):
            raise ValueError('give x, y, u and v, with both z and w or neither; or id and coordinates = "deformed"')
        return self


class ExportSettings(Table):
    """What an export may leave unsaid."""

    scale: Size | None = None  # mm per pixel
    unit: Literal["mm", "cm", "m", "um", "in"] | None = None  # of calibrated columns that name none
    y_axis: Literal["up", "down"] | None = None  # in the image, where that differs from the maker's habit
    columns: ColumnMap | None = None


class DicSettings(ExportSettings):
    loaded: InputFiles
    unloaded: InputFiles = ()
    subset: Size | None = None
    markers: InputFile | None = None
    forces: tuple[Force, ...] | None = None  # of a load ramp, one for each loaded frame
    force_log: InputFile | None = None  # the same, from a table

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (count := len(self.loaded) + len(self.unloaded)) > MAX_FRAMES:
            raise ValueError(f"{count:,} frames are named, and the limit is {MAX_FRAMES:,}")
        if both := {path.resolve() for path in self.loaded} & {path.resolve() for path in self.unloaded}:
            raise ValueError(f"{min(both)} is in both 'loaded' and 'unloaded'")
        if self.forces is not None and self.force_log:
            raise ValueError("give 'forces' or 'force_log', not both")
        if self.forces is not None and len(self.forces) != len(self.loaded):
            raise ValueError(f"there are {len(self.forces)} 'forces' for {len(self.loaded)} loaded frames")
        return self
