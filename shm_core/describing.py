"""What a file is and what was understood of it, from whichever reader knows its kind."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from shm_core import registry
from shm_core.blame import blame
from shm_core.errors import InputError
from shm_core.records import Array
from shm_core.report import pages
from shm_core.report.wording import number


@dataclass(frozen=True)
class Description:
    """What a sensor's or a registration's optional `describe` returns."""

    path: Path
    format: str  # such as "VIC-3D"
    figures: Mapping[str, Any]  # for JSON
    facts: Mapping[str, str]  # for people: short names, each with a line of text
    draw: Callable[[], Sequence[str]]  # paragraphs and plots, as `render_page` takes them; called only for a page

    def all_figures(self) -> dict[str, Any]:
        return {"file": self.path, "format": self.format, **self.figures}

    def summary(self) -> str:
        return "\n".join(f"{name:<13} {text}" for name, text in self._all_facts().items())

    def page(self) -> str:
        sections = {"": [pages.table((), self._all_facts().items())], "Pictures": self.draw()}
        return pages.render_page(self.path.name, sections, self.format)

    def _all_facts(self) -> dict[str, str]:
        return {"file": str(self.path), "format": self.format, **self.facts}


def box_figures(points: Array) -> dict[str, Array]:
    return {"bounds_min": points.min(axis=0), "bounds_max": points.max(axis=0)}


def box_text(points: Array) -> str:
    spans = zip("xyz", points.min(axis=0), points.max(axis=0))
    return ", ".join(f"{axis} {number(low, 5)} to {number(high, 5)}" for axis, low, high in spans)


def describe(paths: Sequence[Path]) -> Description:
    """Of one file, or of the frames of one recording. The first reader that succeeds is taken."""
    refusals: dict[str, InputError] = {}
    for name, attempt in _readers():
        try:
            if found := attempt(paths):
                return found
        except InputError as error:
            if all(error.cause != other.cause for other in refusals.values()):
                refusals[name] = error
    if not refusals:
        raise InputError(paths[-1], "is no measurement, scan, mesh or result of a kind that can be read")
    (_, first), *others = refusals.items()
    raise InputError(first.path, "".join([first.cause, *(f". For '{name}', it {e.cause}" for name, e in others)]))


def describe_inspection(path: Path) -> Description:
    """Of the first measurement that an inspection names, read with the inspection's settings."""
    from shm_core.inspection import read_inspection

    for source in read_inspection(path).sources:
        if found := _ask("sensor", source.sensor, (), source.settings):
            return found
    raise InputError(path, "names no sensor that can describe its files")


def _readers() -> Iterator[tuple[str, Callable[[Sequence[Path]], Description | None]]]:
    from shm_core.fe_files.describing import describe_model

    yield "finite elements", describe_model
    for kind in ("sensor", "registration"):
        for name in registry.offers(kind):
            yield name, partial(_ask, kind, name)


def _ask(kind: str, name: str, paths: Sequence[Path], settings: Any = None) -> Description | None:
    method = getattr(registry.load(kind, name), "describe", None)
    with blame(registry.find(kind, name), "describe"):
        return method(paths, settings) if method else None
