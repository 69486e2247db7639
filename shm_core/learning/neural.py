"""Training and prediction for any torch network. A plugin subclasses NeuralModel and builds the network."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from shm_core import defaults
from shm_core.errors import ShmError
from shm_core.learning import adapting, naming
from shm_core.learning.losses import LOSSES, class_logarithms, in_any_ply, with_naming
from shm_core.learning.task import TrainingTask, mirrored
from shm_core.learning.trainer import Descent, binned, tensors_of
from shm_core.learning.weights import Weights
from shm_core.records import Array, Graph

# Arrays with this prefix are a second network, which learnt only the first family and so draws it more sharply. Its map
# stands wherever that family is the likeliest.
EXPERT = "expert."
MIRRORS = np.array([[False, False], [True, False], [False, True], [True, True]])

log = logging.getLogger(__name__)


class NeuralModel:
    graph_builder = defaults.SOLID_GRAPH
    shipped: Mapping[str, Path] = {}
    learns_plies = False  # whether a laminate's outputs stand for plies of a depth, angle and stiffness, not for bins
    learns_kinds = False  # whether it gets further outputs to name and size damage, where the cases hold several kinds

    def network(self, node_features: int, edge_features: int, outputs: int) -> nn.Module:
        """A module from (x, edge_index, edge_attr), named as in torch-geometric, to logits (nodes, outputs)."""
        raise NotImplementedError

    def loss(self, name: str) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
        """The loss of one case, from its logits, its truth and the odds against damage in the training data."""
        return LOSSES[name]

    def probabilities(self, logits: Tensor, loss: str) -> Tensor:
        """From the network's output for a graph's output nodes, to the probability of damage in each bin."""
        if loss == "ply":
            return in_any_ply(logits).sigmoid() * logits.softmax(dim=1)
        return class_logarithms(logits)[:, 1:].exp() if loss == "focal" else logits.sigmoid()

    def predictor(self, weights: Weights) -> Callable[[Graph], Array]:
        sizes = [int(size) for size in weights.arrays.get("sizes", ())]
        network = self._restored(sizes, weights.arrays).eval()
        loss = weights.manifest.recipe.get("options", {}).get("loss", "overlap")
        further = naming.outputs_for(weights.manifest.families)
        kept = {name.removeprefix(EXPERT): array for name, array in weights.arrays.items() if name.startswith(EXPERT)}
        expert = self._restored([*sizes[:2], sizes[2] - further], kept).eval() if kept else None

        def outputs(graph: Graph) -> Tensor:
            logits = binned(network(*tensors_of(graph)), graph)
            if not further:
                return self.probabilities(logits, loss)
            bins, lengths, kinds = logits.tensor_split([-further, naming.SIZES - further], dim=1)
            bins, kinds = self.probabilities(bins, loss), kinds.softmax(dim=1)
            if expert:
                trust = kinds[:, :1] / kinds.amax(dim=1, keepdim=True)
                bins = bins.lerp(self.probabilities(binned(expert(*tensors_of(graph)), graph), loss), trust)
            return torch.cat([bins, lengths.sigmoid(), kinds], dim=1)

        def predict(graph: Graph) -> Array:
            if [graph.nodes.shape[1], graph.edges.shape[1]] != sizes[:2]:
                raise ShmError("the weights were trained on graphs with other features; train them again")
            images = [graph] if graph.node_mirror is None else [mirrored(graph, axes) for axes in MIRRORS]
            with torch.inference_mode():
                return torch.stack([outputs(image) for image in images]).mean(dim=0).numpy()

        return predict

    def _restored(self, sizes: Sequence[int], arrays: Mapping[str, Array]) -> nn.Module:
        try:
            network = self.network(*sizes)
            network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
        except (KeyError, RuntimeError, TypeError) as error:
            raise ShmError("the weights do not fit this model's network") from error
        return network

    def _carried_over(self, sizes: Sequence[int], start: Weights, task: TrainingTask) -> nn.Module:
        """Each output starts from those for the most similar plies. A layer whose inputs differ starts afresh."""
        before = [int(size) for size in start.arrays.get("sizes", ())]
        old, network = self._restored(before, start.arrays).state_dict(), self.network(*sizes)
        bins = sizes[2] - naming.outputs_for(task.training.families)
        wanted = np.array(task.plies) if task.plies else adapting.depth_bins(bins)
        known = adapting.outputs_of(start.manifest, before[2] - naming.outputs_for(start.manifest.families))
        same_bins = not task.plies and not start.manifest.plies and bins == len(known)
        mixture = torch.tensor(np.eye(bins) if same_bins else adapting.blend(wanted, known), dtype=torch.float32)
        wider, state = self.network(sizes[0], sizes[1], sizes[2] + 1).state_dict(), network.state_dict()
        for name, fresh in state.items():
            if wider[name].shape[:1] != fresh.shape[:1] and len(old[name]) == before[2]:
                of_bins, of_kinds = old[name].tensor_split([len(known)])
                kept = torch.cat([torch.tensordot(mixture, of_bins, 1), of_kinds])[: len(fresh)]
                old[name] = torch.cat([kept, fresh[len(kept) :]])
        afresh = [name for name, fresh in state.items() if old[name].shape != fresh.shape]
        if afresh:
            log.warning("These cases have other features than the weights know, so %s start afresh.", ", ".join(afresh))
        network.load_state_dict(state | {name: old[name] for name in state.keys() - afresh})
        return network

    def fit(self, task: TrainingTask) -> Mapping[str, Array]:
        graph, truth = task.training.draw(0, np.random.default_rng(0))
        further = naming.outputs_for(task.training.families)
        sizes = [
            graph.nodes.shape[1],
            graph.edges.shape[1],
            len(task.plies) + further if task.plies else truth.shape[1],
        ]
        torch.manual_seed(task.seed)
        network = self._carried_over(sizes, task.start, task) if task.start else self.network(*sizes)
        loss = with_naming(self.loss(task.loss), further)
        return {**Descent(network, task, loss).run(), "sizes": np.array(sizes)}
