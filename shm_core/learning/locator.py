"""A model with its weights and graph builder: from a residual to a damage map."""

import sys
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from shm_core import registry
from shm_core.errors import InputError, ShmError
from shm_core.learning import naming
from shm_core.learning.adapting import Adapted
from shm_core.learning.weights import Weights
from shm_core.parallel.cache import shared
from shm_core.records import DamageMap, Graph, Layout, Residual, Sites
from shm_core.records.learning import SOLID

NO_MODEL = "none"  # the twin's scan searches alone


class Locator:
    def __init__(self, weights: Weights) -> None:
        self.manifest = weights.manifest
        self.builder = Adapted(registry.load("graph-builder", self.manifest.graph_builder), self.manifest)
        model = registry.load("model", self.manifest.model)
        # The weights are kept beside their id, so that it cannot pass to others.
        self.predict = shared("predictor", id(weights), lambda: (model.predictor(weights), weights))[0]

    def __call__(self, residual: Residual) -> DamageMap:
        return self.map_of(self.builder.prepare(residual.layout)(residual), residual.layout.sites)

    def map_of(self, graph: Graph, sites: Sites) -> DamageMap:
        return naming.read(self.predict(graph), sites, self.manifest.families)


def locate(weights: Weights, residual: Residual) -> DamageMap:
    return Locator(weights)(residual)


@dataclass(frozen=True)
class Subject:
    """What shipped weights are chosen for."""

    construction: str = SOLID
    is_scored: bool = True  # a large laminate's training cases have no scan

    @classmethod
    def of(cls, layout: Layout) -> "Subject":
        return cls(layout.construction, bool(layout.scored))

    def suits(self, path: Path) -> tuple[bool, ...]:
        """Greatest for weights that learnt this very lay-up; then any lay-up; then others of its sort."""
        manifest = _loaded(path).manifest
        is_served = self.is_scored or manifest.is_solid or not manifest.scored
        is_alike = manifest.is_solid == (self.construction == SOLID)
        return is_served, self.construction in manifest.constructions, manifest.knows(self.construction), is_alike


def default_model(sensor: str, weights: Path | str | None = None, subject: Subject = Subject()) -> str:
    """The model of the user's weights, or else the one whose weights/SENSOR*.safetensors suit best. None is loaded."""
    if weights:
        return Weights.load(weights).manifest.model
    models = [offer for offer in registry.catalogue().offers if offer.kind == "model"]
    shipping = [(offer, path) for offer in models for path in _beside_hooks(offer, sensor)]
    own = [(offer, path) for offer, path in shipping if offer.distribution == registry.CORE]
    own.sort(key=lambda pair: subject.suits(pair[1]), reverse=True)
    return next((offer.plugin.name for offer, _ in chain(own, shipping)), NO_MODEL)  # installing changes no default


def _beside_hooks(offer: registry.Offer, sensor: str) -> list[Path]:
    folder = Path(str(sys.modules[offer.module].__file__)).parent / "weights"
    return [path for path in sorted(folder.glob("*.safetensors")) if _sensor_of(path.stem) == sensor]


def _sensor_of(name: str) -> str:
    """Further weights for a sensor are named like "dic.laminates"."""
    return name.partition(".")[0]


def _loaded(path: Path) -> Weights:
    return shared(f"weights {path}", path, lambda: Weights.load(path))


def find_weights(
    sensor: str, model: str, graph: str | None = None, path: Path | str | None = None, subject: Subject = Subject()
) -> tuple[Path, Weights]:
    """The user's weights, or else the shipped ones that suit best, checked against what they are to be used with."""
    plugin = registry.load("model", model)
    if graph:
        registry.load("graph-builder", graph)
    options = f"--model {model}" + (f" --graph {graph}" if graph else "")
    advice = (
        f"make some with:\n  shm simulate cases --sensor {sensor}\n"
        f"  shm train cases {options} --out weights.safetensors\nand add --weights weights.safetensors"
    )
    shipped = [own for name, own in plugin.shipped.items() if _sensor_of(name) == sensor]
    chosen = Path(path) if path else max(shipped, key=subject.suits, default=None)
    if chosen is None:
        raise ShmError(f"no weights ship for {sensor} with {model}; {advice}")
    weights = _loaded(chosen)
    manifest = weights.manifest
    trained = (manifest.sensor, manifest.model, manifest.graph_builder)
    if trained != (sensor, model, graph or manifest.graph_builder):
        cause = "is for the sensor {}, the model {} and the graph {}".format(*trained)
        raise InputError(chosen, f"{cause}; for others, {advice}")
    return chosen, weights


def weights_for(
    sensor: str, model: str, graph: str | None, path: Path | str | None, verify: bool, subject: Subject
) -> tuple[Path, Weights] | tuple[None, None]:
    """As `find_weights`, or nothing for a run with no model."""
    if model != NO_MODEL:
        return find_weights(sensor, model, graph, path, subject)
    if path or graph or not verify:
        raise ShmError("with no model the twin's scan searches alone: --weights, --graph and --no-verify do not apply")
    return None, None
