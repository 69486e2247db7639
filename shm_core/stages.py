"""File names that hold a stage's number, such as "cycle_{cycles}/*.csv"."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from shm_core.settings import typed_path

PLACEHOLDER = re.compile(r"\{(?:stage|cycles)\}")
COUNTS_CYCLES = "{cycles}"
NAMING_FILES = ("twin", "sensor", "registration", "load_cases")  # the keys of an inspection file

_WILD = {"*": "[^/]*", "?": "[^/]"}


def patterns_in(tables: Mapping[str, Any]) -> list[str]:
    """Every text of an inspection file that could name a file."""
    return list(_texts([tables.get(key) for key in NAMING_FILES]))


def has_placeholder(tables: Mapping[str, Any]) -> bool:
    return any(map(PLACEHOLDER.search, patterns_in(tables)))


def files_by_stage(tables: Mapping[str, Any], folder: Path) -> dict[str, list[Path]]:
    """The files that are there, by their stage's number as it is spelt; under "" those that every stage shares."""
    found: dict[str, list[Path]] = defaultdict(list)
    for pattern in patterns_in(tables):
        with suppress(ValueError, OSError):  # not every text is a path
            for number, files in _matching(typed_path(pattern), folder).items():
                found[number] += files
    return found


def in_order(numbers: Iterable[str]) -> list[str]:
    return sorted(filter(None, numbers), key=lambda number: (int(number), number))


def _matching(pattern: Path, folder: Path) -> dict[str, list[Path]]:
    text, found = pattern.as_posix(), defaultdict(list)
    if (folder / pattern).is_file():
        return {"": [folder / pattern]}
    pieces = re.split(rf"({PLACEHOLDER.pattern}|\*|\?|\[[^]]+\])", text)
    expression = re.compile("".join(map(_expression, pieces)))
    for name in glob.glob(PLACEHOLDER.sub("[0-9]*", text), root_dir=folder):  # noqa: PTH207
        if (match := expression.fullmatch(Path(name).as_posix())) and len(numbers := set(match.groups())) < 2:
            found["".join(numbers)].append(folder / name)
    return found


def filled(tables: Mapping[str, Any], number: str) -> dict[str, Any]:
    """The inspection file's tables for one stage."""
    cycles = {"cycles": int(number)} if any(COUNTS_CYCLES in text for text in patterns_in(tables)) else {}
    return {key: _filled(value, number) if key in NAMING_FILES else value for key, value in tables.items()} | cycles


def _filled(value: Any, number: str) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, number) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, number) for item in value]
    return PLACEHOLDER.sub(number, value) if isinstance(value, str) else value


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _expression(piece: str) -> str:
    if PLACEHOLDER.fullmatch(piece):
        return r"(?<!\d)(\d+)(?!\d)"
    return "[^/]" if re.fullmatch(r"\[[^]]+\]", piece) else _WILD.get(piece, re.escape(piece))
