"""A model with its weights and graph builder: from a residual to a damage map."""

from pathlib import Path

from shm_core import registry
from shm_core.errors import InputError, ShmError
from shm_core.learning.weights import Weights
from shm_core.records import DamageMap, Residual


class Locator:
    def __init__(self, weights: Weights) -> None:
        self.manifest = weights.manifest
        self.builder = registry.load("graph-builder", self.manifest.graph_builder)
        self.predict = registry.load("model", self.manifest.model).predictor(weights)

    def __call__(self, residual: Residual) -> DamageMap:
        sites = residual.layout.sites
        graph = self.builder.prepare(residual.layout)(residual)
        return DamageMap(sites, self.predict(graph).reshape(len(sites.areas), -1))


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
    weights = Weights.load(chosen)
    manifest = weights.manifest
    trained = (manifest.sensor, manifest.model, manifest.graph_builder)
    if trained != (sensor, model, graph or manifest.graph_builder):
        cause = "is for the sensor {}, the model {} and the graph {}".format(*trained)
        raise InputError(chosen, f"{cause}; for others, {advice}")
    return chosen, weights
