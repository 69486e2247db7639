"""Training and prediction for any torch network. A plugin subclasses NeuralModel and builds the network."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shm_core.errors import ShmError
from shm_core.learning.losses import LOSSES
from shm_core.learning.optimiser import Orthogonal
from shm_core.learning.task import Examples, TrainingTask, mirrored
from shm_core.learning.tensors import load_tensors, save_tensors
from shm_core.learning.weights import FORMAT, Weights
from shm_core.progress import track
from shm_core.records import Array, Graph

BATCH = 6
LEARNING_RATE, FINE_TUNING_RATE = 3e-3, 1e-3
WARM_UP, COOL_DOWN = 0.02, 0.6  # shares of the schedule
MAX_VALIDATION = 400
MIRRORS = np.array([[False, False], [True, False], [False, True], [True, True]])


class NeuralModel:
    graph_builder = "residual"
    shipped: Mapping[str, Path] = {}

    def network(self, node_features: int, edge_features: int, outputs: int) -> nn.Module:
        """A module from (x, edge_index, edge_attr), named as in torch-geometric, to logits (nodes, outputs)."""
        raise NotImplementedError

    def loss(self, name: str) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
        """The loss of one case, from its logits, its truth and the odds against damage in the training data."""
        return LOSSES[name]

    def predictor(self, weights: Weights) -> Callable[[Graph], Array]:
        sizes = [int(size) for size in weights.arrays.get("sizes", ())]
        network = self._restored(sizes, weights.arrays).eval()

        def predict(graph: Graph) -> Array:
            if [graph.nodes.shape[1], graph.edges.shape[1]] != sizes[:2]:
                raise ShmError("the weights were trained on graphs with other features; train them again")
            images = [graph] if graph.node_mirror is None else [mirrored(graph, axes) for axes in MIRRORS]
            with torch.inference_mode():
                logits = [network(*_tensors(image))[: graph.outputs] for image in images]
                return torch.stack(logits).sigmoid().mean(dim=0).numpy()

        return predict

    def _restored(self, sizes: Sequence[int], arrays: Mapping[str, Array]) -> nn.Module:
        try:
            network = self.network(*sizes)
            network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
        except (KeyError, RuntimeError, TypeError) as error:
            raise ShmError("the weights do not fit this model's network") from error
        return network

    def fit(self, task: TrainingTask) -> Mapping[str, Array]:
        graph, truth = task.training.draw(0, np.random.default_rng(0))
        sizes = [graph.nodes.shape[1], graph.edges.shape[1], truth.shape[1]]
        torch.manual_seed(task.seed)
        network = self._restored(sizes, task.start.arrays) if task.start else self.network(*sizes)
        return {**_Training(network, task, self.loss(task.loss)).run(), "sizes": np.array(sizes)}


def _tensors(graph: Graph) -> tuple[Tensor, ...]:
    return tuple(torch.from_numpy(array) for array in (graph.nodes, graph.edge_index, graph.edges))


class _Training:
    def __init__(self, network: nn.Module, task: TrainingTask, case_loss: Callable[..., Tensor]) -> None:
        self.network, self.task, self.case_loss = network, task, case_loss
        self.optimiser = Orthogonal(list(network.parameters()))
        self.best = self._snapshot()
        self.state: dict[str, Any] = {"epoch": 0, "seconds": 0.0, "best_loss": math.inf, "best_epoch": 0}
        truths = [part.truth(case).probability.mean() for part, case in task.training.cases[:500]]
        self.rarity = torch.tensor(float(1 / np.mean(truths) - 1))

    def run(self) -> dict[str, Array]:
        task, state = self.task, self.state
        if task.checkpoint and task.checkpoint.exists():
            self._resume(task.checkpoint)
        while self._progress(0, state["seconds"]) < 1 and state["epoch"] - state["best_epoch"] < task.patience:
            self._epoch()
            loss = self._validate()
            state["epoch"] += 1
            if loss < state["best_loss"]:
                self.best = self._snapshot()
                state.update(best_loss=loss, best_epoch=state["epoch"])
            if task.checkpoint:
                self._keep(task.checkpoint)
        return self.best

    def _progress(self, epoch_share: float, seconds: float) -> float:
        task = self.task
        return max((self.state["epoch"] + epoch_share) / task.epochs, seconds / (60 * (task.minutes or math.inf)))

    def _epoch(self) -> None:
        task, state, started = self.task, self.state, time.process_time()
        rng = np.random.default_rng([task.seed, state["epoch"]])
        batches = np.array_split(rng.permutation(len(task.training)), math.ceil(len(task.training) / BATCH))
        self.network.train()
        for step, batch in enumerate(track(batches, f"Epoch {state['epoch'] + 1}")):
            progress = self._progress((step + 0.5) / len(batches), state["seconds"] + time.process_time() - started)
            if progress >= 1:
                break
            self.network.zero_grad()
            # Two graphs at a time stay in the processor's cache.
            for pair in np.array_split(batch, math.ceil(len(batch) / 2)):
                self._loss(task.training, pair, rng, mirror=True).backward()
            nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            peak = FINE_TUNING_RATE if task.start else LEARNING_RATE
            self.optimiser.step(peak * min(1, progress / WARM_UP, (1 - progress) / COOL_DOWN))
        state["seconds"] += time.process_time() - started

    def _validate(self) -> float:
        examples, rng = self.task.validation, np.random.default_rng(self.task.seed)
        chosen = rng.permutation(len(examples))[:MAX_VALIDATION]
        self.network.eval()
        with torch.inference_mode():
            return float(np.mean([self._loss(examples, [index], rng, mirror=False) for index in chosen]))

    def _loss(
        self, examples: Examples, indices: Sequence[int] | Array, rng: np.random.Generator, mirror: bool
    ) -> Tensor:
        from torch_geometric.data import Batch, Data  # takes seconds to import, which prediction is spared

        drawn = [examples.draw(index, rng, mirror) for index in indices]
        batch = Batch.from_data_list([Data(*_tensors(graph)) for graph, _ in drawn])
        logits = self.network(batch.x, batch.edge_index, batch.edge_attr)
        pairs = [(logits[start : start + len(t)], torch.from_numpy(t)) for start, (_, t) in zip(batch.ptr, drawn)]
        return torch.stack([self.case_loss(*pair, self.rarity) for pair in pairs]).mean()

    def _snapshot(self) -> dict[str, Array]:
        return {name: tensor.numpy().copy() for name, tensor in self.network.state_dict().items()}

    def _live(self) -> dict[str, Tensor]:
        return self.network.state_dict() | {f"moment.{n}": moment for n, moment in enumerate(self.optimiser.moments)}

    def _keep(self, path: Path) -> None:
        arrays = {name: tensor.numpy() for name, tensor in self._live().items()}
        save_tensors(path, arrays | {f"best.{n}": a for n, a in self.best.items()}, self.state | {"format": FORMAT})

    def _resume(self, path: Path) -> None:
        arrays, notes = load_tensors(path, FORMAT)
        self.state.update({name: notes[name] for name in self.state})
        self.best = {name: arrays[f"best.{name}"] for name in self.best}
        for name, tensor in self._live().items():
            tensor.copy_(torch.tensor(arrays[name]))
