"""MeshGraphNet (Pfaff et al., 2021): encode, pass messages with residual edge and node updates, decode."""

from pathlib import Path

from torch import Tensor, nn

from shm_core.learning.geometric import MessagePassing
from shm_core.learning.neural import NeuralModel

NODE_WIDTH, EDGE_WIDTH, STEPS = 96, 32, 8  # edges outnumber nodes nine to one, so they are kept narrow
SHIPPED = ("dic", "ir", "dic.laminates")


def _mlp(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width))


class Step(MessagePassing):
    """e ← e + MLP(e, sender, receiver), then x ← x + MLP(x, Σe)."""

    def __init__(self, node_width: int, edge_width: int) -> None:
        super().__init__(aggr="sum")
        self.norm = nn.LayerNorm(node_width)
        # The edge MLP's first layer is split, so that its node terms are worked out per node and not per edge.
        self.from_sender = nn.Linear(node_width, edge_width)
        self.from_receiver = nn.Linear(node_width, edge_width, bias=False)
        self.from_edge = nn.Linear(edge_width, edge_width, bias=False)
        self.to_edge = nn.Linear(edge_width, edge_width, bias=False)
        self.from_node = nn.Linear(node_width, node_width)
        self.from_messages = nn.Linear(edge_width, node_width, bias=False)
        self.to_node = nn.Sequential(nn.SiLU(), nn.Linear(node_width, node_width))

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> tuple[Tensor, Tensor]:
        nodes = self.norm(x)
        ends = self.from_sender(nodes), self.from_receiver(nodes)
        edge_attr = self.edge_updater(edge_index, ends=ends, edge_attr=edge_attr)
        arriving = self.propagate(edge_index, size=(len(x), len(x)), edge_attr=edge_attr)
        return x + self.to_node(self.from_node(nodes) + self.from_messages(arriving / 4)), edge_attr

    def edge_update(self, ends_j: Tensor, ends_i: Tensor, edge_attr: Tensor) -> Tensor:
        weight = self.from_edge.weight.T.to(ends_j.dtype)  # autocast skips addmm_
        return edge_attr.addmm(ends_j.add_(ends_i).addmm_(edge_attr, weight).relu_(), self.to_edge.weight.T)

    def message(self, edge_attr: Tensor) -> Tensor:
        return edge_attr


class MeshGraphNet(nn.Module):
    def __init__(
        self,
        node_features: int,
        edge_features: int,
        outputs: int,
        node_width: int = NODE_WIDTH,
        edge_width: int = EDGE_WIDTH,
        steps: int = STEPS,
    ) -> None:
        super().__init__()
        self.node_encoder, self.edge_encoder = _mlp(node_features, node_width), _mlp(edge_features, edge_width)
        self.steps = nn.ModuleList(Step(node_width, edge_width) for _ in range(steps))
        logits = nn.Linear(node_width, outputs)
        nn.init.constant_(logits.bias, -3)  # damage is rare
        self.decoder = nn.Sequential(nn.LayerNorm(node_width), nn.Linear(node_width, node_width), nn.SiLU(), logits)

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        x, edge_attr = self.node_encoder(x), self.edge_encoder(edge_attr)
        for step in self.steps:
            x, edge_attr = step(x, edge_index, edge_attr)
        return self.decoder(x)


class MeshGraphNetModel(NeuralModel):
    learns_plies = learns_kinds = True
    shipped = {name: Path(__file__).parent / "weights" / f"{name}.safetensors" for name in SHIPPED}

    def network(self, node_features: int, edge_features: int, outputs: int) -> nn.Module:
        return MeshGraphNet(node_features, edge_features, outputs)
