"""A graph attention network (Veličković et al., 2018), with residual steps and attention that knows each edge."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from shm_core.learning.neural import NeuralModel

WIDTH, HEADS, HEAD_WIDTH, STEPS = 80, 4, 8, 4
SHARPEST = 12.0  # bounds the attention's logits, so that they need no shift before exp


class Attention(nn.Module):
    """x ← x + MLP(x, Σ α·W·sender), with α a softmax over each node's edges."""

    def __init__(self, edge_features: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.project = nn.Linear(WIDTH, HEADS * (HEAD_WIDTH + 2))
        self.from_edge = nn.Linear(edge_features, HEADS, bias=False)
        nn.init.normal_(self.from_edge.weight, std=1.5)  # so that each head starts with a direction of its own
        self.from_node = nn.Linear(WIDTH, WIDTH)
        self.from_messages = nn.Linear(HEADS * HEAD_WIDTH, WIDTH, bias=False)
        self.to_node = nn.Sequential(nn.SiLU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        senders, receivers = edge_index
        nodes = self.norm(x)
        values, sending, receiving = (
            part.contiguous() for part in self.project(nodes).split([HEADS * HEAD_WIDTH, HEADS, HEADS], dim=1)
        )
        logits = leaky_relu(sending.index_select(0, senders) + receiving.index_select(0, receivers), 0.2)
        weights = (logits + self.from_edge(edge_attr)).clamp(-SHARPEST, SHARPEST).exp()
        totals = weights.new_zeros(len(x), HEADS).index_add_(0, receivers, weights) + 1e-9
        messages = values.index_select(0, senders).view(-1, HEADS, HEAD_WIDTH) * weights[..., None]
        summed = messages.new_zeros(len(x), HEADS * HEAD_WIDTH).index_add_(0, receivers, messages.flatten(1))
        attended = torch.flatten(summed.view(-1, HEADS, HEAD_WIDTH) / totals[..., None], 1)
        return x + self.to_node(self.from_node(nodes) + self.from_messages(attended))


class GraphAttention(nn.Module):
    def __init__(self, node_features: int, edge_features: int, outputs: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(node_features, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH))
        self.steps = nn.ModuleList(Attention(edge_features) for _ in range(STEPS))
        logits = nn.Linear(WIDTH, outputs)
        nn.init.constant_(logits.bias, -3)  # damage is rare
        self.decoder = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.SiLU(), logits)

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        x = self.encoder(x)
        for step in self.steps:
            x = step(x, edge_index, edge_attr)
        return self.decoder(x)


class GatModel(NeuralModel):
    shipped = {"ir": Path(__file__).parent / "weights" / "ir.safetensors"}

    def network(self, node_features: int, edge_features: int, outputs: int) -> nn.Module:
        return GraphAttention(node_features, edge_features, outputs)
