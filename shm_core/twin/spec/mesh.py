"""The [geometry] table of a twin that is the user's own mesh."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    WrapSerializer,
    computed_field,
    field_validator,
    model_validator,
)

from shm_core.io.checksums import checksum
from shm_core.io.includes import included_files
from shm_core.settings import InputFile, Length, Size, Table, in_unit, sparse_field
from shm_core.twin.load import Load
from shm_core.twin.spec.shapes import Shape

Point = tuple[Length, Length, Length]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _unlisted(values: Any, as_usual: SerializerFunctionWrapHandler) -> Any:
    """One table is stored as it is typed, so that the twin keeps its checksum."""
    stored = as_usual(values)
    return stored[0] if len(stored) == 1 else stored


def _vector(value: Any) -> Any:
    if isinstance(value, str):
        if not (named := re.fullmatch(r"([-+]?)([xyz])", value.strip().lower())):
            raise ValueError('must be an axis such as "-y", or three numbers')
        return [int(named[1] + "1") * (axis == named[2]) for axis in "xyz"]
    return value


class Selection(Table):
    """The nodes of some named sets, those in a box between two opposite corners, or those that are both."""

    set: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    box: tuple[Point, Point] | None = None

    @model_validator(mode="after")
    def _somewhere(self) -> Self:
        if not self.set and not self.box:
            raise ValueError("give a set or a box")
        return self


class Support(Selection):
    hold: str = "xyz"

    @field_validator("hold")
    @classmethod
    def _axes(cls, hold: str) -> str:
        if not re.fullmatch(r"[xyz][xyz, ]*", hold.lower()):
            raise ValueError('names the directions that are held, such as "xyz" or "y"')
        return "".join(axis for axis in "xyz" if axis in hold.lower())


class Loading(Selection):
    direction: Annotated[tuple[float, float, float], BeforeValidator(_vector)]
    together: bool = False  # under a force, the nodes move as one along it, as in a grip
    share: Annotated[float, Field(gt=0)] | None = sparse_field(None)  # of the inspection's force

    @field_validator("direction")
    @classmethod
    def _some_way(cls, direction: tuple[float, float, float]) -> tuple[float, float, float]:
        if not any(direction):
            raise ValueError("is zero")
        return direction


class Mesh(Shape):
    """It is stored with the file's name and checksum, so that it is the same twin in any folder."""

    shape: Literal["mesh"]
    file: Annotated[InputFile, PlainSerializer(lambda path: Path(path).name, when_used="json")]
    unit: str | None = None  # of the file's coordinates; by default the one that it states, or else mm
    supports: Annotated[tuple[Support, ...], BeforeValidator(_listed)] = Field(min_length=1, max_length=12)
    load: Annotated[tuple[Loading, ...], BeforeValidator(_listed), WrapSerializer(_unlisted), Field(max_length=12)] = ()
    pressure: Selection | None = sparse_field(None)
    face: Selection | None = None
    contact: Size | None = None  # how far from the supports and the load the twin is not trusted

    holds_voids = False
    takes = (*Shape.takes, "pressure")

    def check_load(self, load: Load) -> None:
        super().check_load(load)
        if load.pressure and not self.pressure:
            raise ValueError("a pressure needs the sides that it acts on, as [geometry.pressure] in the twin")
        if (load.force or load.displacement) and not self.load:
            raise ValueError("a force or a displacement needs its place, as [geometry.load] in the twin")
        if load.displacement and (len(self.load) > 1 or self.load[0].share):
            raise ValueError("the twin shares out the force, so give that and no displacement")

    @model_validator(mode="after")
    def _loaded(self) -> Self:
        if not self.load and not self.pressure:
            raise ValueError("'load' is missing")
        if len(self.load) > 1 and not all(own.share for own in self.load):
            raise ValueError("with several loads, give each its `share` of the force, such as 0.5")
        return self

    @computed_field  # type: ignore[prop-decorator]
    @property
    def sha256(self) -> str:
        """The file's own, followed by those of the files that it includes."""
        return " ".join(map(checksum, [self.file, *included_files(self.file)]))

    @field_validator("unit")
    @classmethod
    def _a_length(cls, unit: str) -> str:
        try:
            in_unit("mm", f"1 {unit.strip().lower() or '?'}")
        except ValueError:
            raise ValueError(f'\'{unit}\' is no unit of length, such as "mm", "m" or "in"') from None
        return unit.strip().lower()
