"""A trained model's arrays, with a manifest of what they are good for."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from shm_core.criteria import FAMILIAR
from shm_core.errors import InputError
from shm_core.learning.tensors import load_tensors, save_tensors
from shm_core.records import Array, Layout
from shm_core.records.learning import ANY_LAYUP, SOLID

FORMAT = 4


@dataclass(frozen=True)
class Manifest:
    sensor: str
    model: str
    graph_builder: str
    channels: list[str]
    ranges: dict[str, list[float]]  # the least and greatest of each of `traits` in training
    recipe: dict[str, Any] = field(default_factory=dict)  # data, seed, options and validation scores
    constructions: list[str] = field(default_factory=lambda: [SOLID])  # what the parts were made of, such as lay-ups
    inputs: list[str] = field(default_factory=list)  # the channels that the network takes, if more than were read
    plies: list[list[float]] = field(default_factory=list)  # what each output stands for, if not a depth bin
    scored: list[str] = field(default_factory=list)  # the family of each score that it reads or, in a laminate, pools
    families: list[str] = field(default_factory=list)  # the kinds of damage that it names, if it tells any apart
    fewest_channels: int = 0  # that a test in training had, where some lacked the last of `channels`

    @property
    def is_solid(self) -> bool:
        return self.constructions == [SOLID]

    def knows(self, construction: str) -> bool:
        return construction in self.constructions or (construction != SOLID and ANY_LAYUP in self.constructions)

    def unfamiliar(self, layout: Layout) -> list[str]:
        """The ways in which a test lies far outside the training data."""
        return [
            f"its {name} is {value:.3g}, against {self.ranges[name][0]:.3g} to {self.ranges[name][1]:.3g} in training"
            for name, value in traits(layout).items()
            if name in self.ranges and not self.ranges[name][0] / FAMILIAR <= value <= self.ranges[name][1] * FAMILIAR
        ]


@dataclass(frozen=True)
class Weights:
    manifest: Manifest
    arrays: Mapping[str, Array]

    def save(self, path: Path | str) -> None:
        save_tensors(Path(path), self.arrays, {"format": FORMAT, "manifest": asdict(self.manifest)})

    @classmethod
    def load(cls, path: Path | str) -> "Weights":
        arrays, notes = load_tensors(Path(path), FORMAT)
        try:
            return cls(Manifest(**notes["manifest"]), arrays)
        except (KeyError, TypeError) as error:
            raise InputError(path, "holds no weights that `shm train` wrote") from error


def traits(layout: Layout) -> dict[str, float]:
    """What a model could fail to carry over to. Size alone is not among them: it sees lengths in wall thicknesses."""
    if layout.construction != SOLID:
        return {"site spacing in skin thicknesses": layout.sites.spacing / float(layout.sites.thickness.mean())}
    return {
        "site spacing in wall thicknesses": layout.sites.spacing / layout.thickness,
        "measured area in squared wall thicknesses": float(layout.sites.areas.sum()) / layout.thickness**2,
        "nominal strain": layout.nominal_strain,
    }
