"""What a model is given to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from shm_core.interfaces import GraphBuilder
from shm_core.learning.dataset import PartCases
from shm_core.learning.weights import Weights
from shm_core.records import Array, Graph, Residual

SOUND_PER_PART = 2
Loss = Literal["overlap", "weighted", "focal"]


class Examples:
    """Every case of some parts, and each part sound, as graphs with their truth."""

    def __init__(self, parts: Sequence[PartCases], builder: GraphBuilder, noisy: bool = True) -> None:
        self._builder, self._noisy = builder, noisy
        self._prepared: dict[int, Callable[[Residual], Graph]] = {}
        self.cases = [(part, case) for part in parts for case in [*range(len(part.defects)), *[None] * SOUND_PER_PART]]

    def __len__(self) -> int:
        return len(self.cases)

    def draw(self, index: int, rng: np.random.Generator, mirror: bool = False) -> tuple[Graph, Array]:
        """A graph with fresh noise, and the damaged share (outputs, bins) of its output nodes."""
        part, case = self.cases[index]
        if part.index not in self._prepared:
            self._prepared[part.index] = self._builder.prepare(part.layout)
        graph = self._prepared[part.index](part.residual(case, rng if self._noisy else None))
        truth = part.truth(case).probability.reshape(graph.outputs, -1).astype(np.float32)
        return mirrored(graph, rng.random(2) < 0.5) if mirror else graph, truth


def mirrored(graph: Graph, axes: Array) -> Graph:
    """The graph of the part's mirror image in x, y or both, as `axes` (2,) says; if the builder knows how."""
    if graph.node_mirror is None or graph.edge_mirror is None:
        return graph
    nodes, edges = graph.node_mirror[axes].prod(axis=0), graph.edge_mirror[axes].prod(axis=0)
    return replace(graph, nodes=graph.nodes * nodes, edges=graph.edges * edges)


@dataclass(frozen=True)
class TrainingTask:
    training: Examples
    validation: Examples
    seed: int = 0
    epochs: int = 30
    minutes: float | None = None  # of processor time; the schedule is compressed to end by then
    patience: int = 10  # epochs without a better validation loss before stopping
    loss: Loss = "overlap"
    start: Weights | None = None  # to fine-tune
    checkpoint: Path | None = None  # where to keep what is needed to resume
