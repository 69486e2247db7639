"""Building blocks for the tables of the TOML files: quantities with units, input files, and clear refusals."""

import glob
import re
import tomllib
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from shm_core.errors import InputError


class Table(BaseModel):
    """A TOML table that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def sparse_field(default: Any) -> Any:
    """A field that is stored only when it is set, so that tables that do not use it keep their checksums."""
    return Field(default=default, exclude_if=lambda value: value == default)


AnyTable = TypeVar("AnyTable", bound=BaseModel)


@cache
def _units() -> Any:
    import pint  # slow to set up, and most files hold bare numbers

    return pint.UnitRegistry()


def in_unit(unit: str, value: Any) -> Any:
    """A bare number as it is; a string such as "1.28 kip" converted to `unit`."""
    if isinstance(value, bool):
        raise ValueError(f"must be a number in {unit}")
    if not isinstance(value, str):
        return value
    parts = re.fullmatch(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\W\d][^\d]*(?:\^-?\d)?)?", value)
    if not parts:
        raise ValueError(f"'{value}' is not a number and a unit, such as \"2.5 {unit}\" (use a decimal point)")
    if (parts[2] or unit).strip() == unit:
        return float(parts[1])
    try:
        return float(_units().Quantity(float(parts[1]), parts[2]).to(unit).magnitude)
    except Exception as error:  # pint's parser raises many kinds
        raise ValueError(f"'{value}' cannot be converted to {unit}") from error


Length = Annotated[float, BeforeValidator(partial(in_unit, "mm"))]
Size = Annotated[Length, Field(gt=0)]
Force = Annotated[float, BeforeValidator(partial(in_unit, "N"))]
Stress = Annotated[float, BeforeValidator(partial(in_unit, "MPa")), Field(gt=0)]


def _folder(info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path())


def _existing_file(name: Path, info: ValidationInfo) -> Path:
    path = _folder(info) / name.expanduser()
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return path


def numeric_order(path: Path) -> list[Any]:
    """A sort key that puts frame 2 before frame 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path)))]


def _matching_files(patterns: Any, info: ValidationInfo) -> list[Path]:
    folder, found = _folder(info), []
    for pattern in patterns if isinstance(patterns, list | tuple) else [patterns]:
        literal = Path(str(pattern)).expanduser()
        # glob.glob, unlike Path.glob, takes absolute patterns and passes over hidden files.
        names = [literal] if (folder / literal).is_file() else glob.glob(str(literal), root_dir=folder)  # noqa: PTH207
        files = sorted((folder / name for name in names if (folder / name).is_file()), key=numeric_order)
        if not files:
            raise ValueError(f"'{pattern}' matches no file in {folder.resolve()}")
        found += files
    return list(dict.fromkeys(found))


InputFile = Annotated[Path, AfterValidator(_existing_file)]
InputFiles = Annotated[tuple[Path, ...], BeforeValidator(_matching_files), Field(min_length=1)]


def files_of(table: BaseModel) -> list[Path]:
    """Every input file that a table names."""
    values = [item for _, value in table for item in (value if isinstance(value, tuple) else [value])]
    return [value for value in values if isinstance(value, Path)]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(path, error.strerror or "cannot be read") from error
    except UnicodeDecodeError as error:
        raise InputError(path, "is not UTF-8 text, which TOML requires; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(path, f"is not valid TOML: {error}") from error


def validate(table: type[AnyTable], values: Any, path: Path, header: str = "") -> AnyTable:
    """Check `values`, found under `header` in the file at `path`. Files are relative to that file."""
    try:
        return table.model_validate(values, context={"folder": path.parent})
    except ValidationError as error:
        raise InputError(path, "; ".join(_describe(problem, header) for problem in error.errors())) from error


def _describe(problem: Mapping[str, Any], header: str) -> str:
    key = ".".join(str(part) for part in (header, *problem["loc"]) if part != "")
    if problem["type"] == "extra_forbidden":
        return f"unknown key '{key}'"
    if problem["type"] == "missing":
        return f"'{key}' is missing"
    if problem["type"].startswith("union_tag"):
        choices = problem["ctx"].get("expected_tags")
        return f"{key}: {problem['ctx']['discriminator']} " + (f"must be one of {choices}" if choices else "is missing")
    cause = problem["msg"].removeprefix("Value error, ")
    return f"{key}: {cause}" if key else cause
