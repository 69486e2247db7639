"""The published baseline (Nishioka et al., 2025): three attention layers, and one class for each ply or none."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from shm_core.errors import ShmError
from shm_core.learning.geometric import GATConv
from shm_core.learning.losses import FOCUS
from shm_core.learning.neural import NeuralModel

WIDTHS, HEADS = (64, 256, 256), 4
PRIOR = 4.0  # the intact class's head start, so that training begins with no node flagged (Lin et al., 2017)


class PublishedGat(NeuralModel):
    graph_builder = "stress-sum"

    def network(self, node_features: int, edge_features: int, outputs: int) -> nn.Module:
        if edge_features:
            raise ShmError(f"gat-published reads only its own graph; give --graph {self.graph_builder}")
        return _Network(node_features - 1, outputs)  # the last only says which skin a node is on

    def loss(self, name: str) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
        """Any but the focal loss is the same cross-entropy with no focus."""
        return partial(_focal, focus=FOCUS if name == "focal" else 0)

    def probabilities(self, logits: Tensor, loss: str) -> Tensor:
        """Of the node's own skin. The ply on the face has no class."""
        own = logits.softmax(dim=1)[:, : logits.shape[1] // 2 + 1]
        return nn.functional.pad(own[:, 1:], (1, 0))


class _Network(nn.Module):
    """Its classes are intact, then ply 2, 3, … up to the last but one: 19 for ten plies in each skin."""

    def __init__(self, features: int, bins: int) -> None:
        super().__init__()
        sizes = zip((features, *WIDTHS), WIDTHS)
        self.layers = nn.ModuleList(GATConv(before, width // HEADS, HEADS) for before, width in sizes)
        self.classify = nn.Linear(WIDTHS[-1], 2 * bins - 1)
        nn.init.constant_(self.classify.bias[:1], PRIOR)

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        """Logits for intact, and then for the plies as they lie beneath each node's own face."""
        hidden, outer = x[:, :-1], x[:, -1:] > 0
        for layer in self.layers:
            hidden = layer(hidden, edge_index).relu()
        intact, plies = self.classify(hidden).tensor_split([1], dim=1)
        return torch.cat([intact, torch.where(outer, plies.flip(1), plies)], dim=1)


def _focal(logits: Tensor, truth: Tensor, rarity: Tensor, focus: float) -> Tensor:
    """Softmax focal loss. The paper gives no class weights: inserts and intact nodes count alike in all."""
    own = truth[:, 1:] / truth.sum(dim=1, keepdim=True).clamp(min=1)
    weight = (rarity + 1) / truth.shape[1]
    weighted = torch.cat([1 - truth.sum(dim=1, keepdim=True).clamp(max=1), weight * own], dim=1)
    logs = logits.log_softmax(dim=1)[:, : truth.shape[1]]
    return -(weighted * (1 - logs.exp()) ** focus * logs).sum(dim=1).mean()
