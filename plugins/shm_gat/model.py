"""A graph attention network (Veličković et al., 2018), with residual steps and attention that knows each edge."""

from pathlib import Path

from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from shm_core.learning.geometric import MessagePassing, softmax
from shm_core.learning.neural import NeuralModel

WIDTH, HEADS, HEAD_WIDTH, STEPS = 80, 4, 8, 4
SHARPEST = 12.0  # bounds the attention's logits
SHIPPED = ("ir", "ir.laminates")


class Attention(MessagePassing):
    """x ← x + MLP(x, Σ α·W·sender), with α a softmax over each node's edges."""

    def __init__(self, edge_features: int) -> None:
        super().__init__(aggr="sum")
        self.norm = nn.LayerNorm(WIDTH)
        self.project = nn.Linear(WIDTH, HEADS * (HEAD_WIDTH + 2))
        self.from_edge = nn.Linear(edge_features, HEADS, bias=False)
        nn.init.normal_(self.from_edge.weight, std=1.5)  # so that each head starts with a direction of its own
        self.from_node = nn.Linear(WIDTH, WIDTH)
        self.from_messages = nn.Linear(HEADS * HEAD_WIDTH, WIDTH, bias=False)
        self.to_node = nn.Sequential(nn.SiLU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        nodes = self.norm(x)
        values, sending, receiving = (
            part.contiguous() for part in self.project(nodes).split([HEADS * HEAD_WIDTH, HEADS, HEADS], dim=1)
        )
        alpha = self.edge_updater(edge_index, scores=(sending, receiving), edge_attr=edge_attr)
        attended = self.propagate(edge_index, values=values, alpha=alpha)
        return x + self.to_node(self.from_node(nodes) + self.from_messages(attended))

    def edge_update(self, scores_j: Tensor, scores_i: Tensor, edge_attr: Tensor, index: Tensor, size_i: int) -> Tensor:
        """Unlike GATConv's, an edge's own term lies outside the rectifier."""
        logits = leaky_relu(scores_j + scores_i, 0.2) + self.from_edge(edge_attr)
        return softmax(logits.clamp(-SHARPEST, SHARPEST), index, num_nodes=size_i)

    def message(self, values_j: Tensor, alpha: Tensor) -> Tensor:
        return (values_j.view(-1, HEADS, HEAD_WIDTH) * alpha[..., None]).flatten(1)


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
    learns_plies = learns_kinds = True
    shipped = {name: Path(__file__).parent / "weights" / f"{name}.safetensors" for name in SHIPPED}

    def network(self, node_features: int, edge_features: int, outputs: int) -> nn.Module:
        return GraphAttention(node_features, edge_features, outputs)
