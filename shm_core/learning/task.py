"""What a model is given to learn from."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from shm_core.interfaces import GraphBuilder
from shm_core.learning import naming
from shm_core.learning.dataset import PartCases
from shm_core.learning.weights import Weights
from shm_core.records import Array, Graph

SOUND_PER_PART = 2
BATCH = 6
WINDOW_BYTES, SMALLEST_WINDOW = 2**28, 8  # the parts that are in memory at once: their arrays, and their least number
Loss = Literal["overlap", "weighted", "focal", "ply"]
Device = Literal["auto", "cpu", "cuda"]


class Examples:
    """Every case of some parts, and each part sound, as graphs with their truth.

    Only a window of the parts is in memory, so drawing is quick in `order` or in rising order, and slow at random.
    """

    def __init__(
        self, parts: Sequence[PartCases], builder: GraphBuilder, noisy: bool = True, families: Sequence[str] = ()
    ) -> None:
        self._noisy, self.families = noisy, families
        counts, sizes = zip(*((len(part.defects) + SOUND_PER_PART, part.size) for part in parts))
        self._starts = np.cumsum([0, *counts])
        self._window = max(SMALLEST_WINDOW, WINDOW_BYTES * len(sizes) // sum(sizes))
        self._part = read = lru_cache(self._window)(lambda place: parts[place])
        self._prepared = lru_cache(self._window)(lambda place: builder.prepare(read(place).layout))

    def __len__(self) -> int:
        return int(self._starts[-1])

    def order(self, rng: np.random.Generator) -> Array:
        """Every index once: the parts are dealt into windows, and each window's cases are shuffled."""
        starts, count = self._starts, len(self._starts) - 1
        windows = np.array_split(rng.permutation(count), -(-count // self._window))
        cases = (np.concatenate([np.arange(starts[place], starts[place + 1]) for place in own]) for own in windows)
        return np.concatenate([rng.permutation(own) for own in cases])

    def truth(self, index: int) -> Array:
        """The damaged share (sites, bins)."""
        place, case = self._find(index)
        return self._part(place).truth(case).probability

    def draw(self, index: int, rng: np.random.Generator, mirror: bool = False) -> tuple[Graph, Array]:
        """A graph with fresh noise, and the damaged share (outputs, bins) of its output nodes.

        With `families`, the labels that name and size the damage follow the bins.
        """
        place, case = self._find(index)
        part = self._part(place)
        graph = self._prepared(place)(part.residual(case, rng if self._noisy else None))
        truth = np.hstack([self.truth(index), naming.labels(part.named(case), part.layout.sites, self.families)])
        truth = truth.reshape(graph.outputs, -1).astype(np.float32)
        return mirrored(graph, rng.random(2) < 0.5) if mirror else graph, truth

    def _find(self, index: int) -> tuple[int, int | None]:
        """A part's place, and its case or None for sound."""
        place = int(np.searchsorted(self._starts, index, "right")) - 1
        sound = index >= self._starts[place + 1] - SOUND_PER_PART
        return place, None if sound else int(index - self._starts[place])


def place_in_team() -> tuple[int, int]:
    """This process's rank among those that torchrun started, and their number."""
    started = "TORCHELASTIC_RUN_ID" in os.environ
    return (int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])) if started else (0, 1)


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
    batch: int = BATCH  # cases in each step, over all processes
    device: Device = "auto"
    plies: Sequence[Sequence[float]] = ()  # what a network's outputs stand for, where the graphs have `columns`
