"""A model with its weights and graph builder: from a residual to a damage map."""

import sys
from itertools import chain
from pathlib import Path

from shm_core import registry
from shm_core.errors import InputError, ShmError
from shm_core.learning import naming
from shm_core.learning.adapting import Adapted
from shm_core.learning.weights import Weights
from shm_core.parallel.cache import shared
from shm_core.records import DamageMap, Graph, Residual, Sites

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


def default_model(sensor: str, weights: Path | str | None = None, solid: bool = True) -> str:
    """The model of the user's weights, or else one with weights/SENSOR.safetensors beside its hooks. None is loaded.

    Of several, it is one that has learnt from solid parts, or from laminates, as this part is.
    """
    if weights:
        return Weights.load(weights).manifest.model
    models = [offer for offer in registry.catalogue().offers if offer.kind == "model"]
    shipping = [offer for offer in models if _beside_hooks(offer, sensor).is_file()]
    own = [offer for offer in shipping if offer.distribution == registry.CORE]  # installing changes no default
    suited = (offer for offer in own if Weights.load(_beside_hooks(offer, sensor)).manifest.is_solid == solid)
    return next((offer.plugin.name for offer in chain(suited, own, shipping)), NO_MODEL)


def _beside_hooks(offer: registry.Offer, sensor: str) -> Path:
    return Path(str(sys.modules[offer.module].__file__)).parent / "weights" / f"{sensor}.safetensors"


def find_weights(
    sensor: str, model: str, graph: str | None = None, path: Path | str | None = None
) -> tuple[Path, Weights]:
    """The user's weights, or else the shipped ones, checked against what they are to be used with."""
    plugin = registry.load("model", model)
    if graph:
        registry.load("graph-builder", graph)
    options = f"--model {model}" + (f" --graph {graph}" if graph else "")
    advice = (
        f"make some with:\n  shm simulate cases --sensor {sensor}\n"
        f"  shm train cases {options} --out weights.safetensors\nand add --weights weights.safetensors"
    )
    chosen = Path(path) if path else plugin.shipped.get(sensor)
    if chosen is None:
        raise ShmError(f"no weights ship for {sensor} with {model}; {advice}")
    weights = shared("weights", chosen, lambda: Weights.load(chosen))
    manifest = weights.manifest
    trained = (manifest.sensor, manifest.model, manifest.graph_builder)
    if trained != (sensor, model, graph or manifest.graph_builder):
        cause = "is for the sensor {}, the model {} and the graph {}".format(*trained)
        raise InputError(chosen, f"{cause}; for others, {advice}")
    return chosen, weights


def weights_for(
    sensor: str, model: str, graph: str | None, path: Path | str | None, verify: bool
) -> tuple[Path, Weights] | tuple[None, None]:
    """As `find_weights`, or nothing for a run with no model."""
    if model != NO_MODEL:
        return find_weights(sensor, model, graph, path)
    if path or graph or not verify:
        raise ShmError("with no model the twin's scan searches alone: --weights, --graph and --no-verify do not apply")
    return None, None
