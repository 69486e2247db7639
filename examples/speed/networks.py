"""MeshGraphNet's training step and inference. As a script it times one library, in that library's environment."""

import json
import sys
import types
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock, patch

import numpy as np
import torch
from peers import python_with
from timing import command, timed

WIDTH, STEPS, OUTPUTS, REPEATS = 128, 15, 8, 3  # the paper's size, and PhysicsNeMo's default
PEER = "nvidia-physicsnemo==2.3.0"
# What it needs, but for timm, whose torchvision does not load beside torch's CPU build.
PEER_NEEDS = "cftime einops fsspec gitpython h5py hydra-core importlib-metadata jaxtyping numpy nvtx omegaconf"
PEER_NEEDS += " packaging psutil requests s3fs tensordict<0.16 termcolor torch-geometric tqdm treelib warp-lang"
TIMM = ("timm", "timm.layers", "timm.layers.attention", "timm.models", "timm.models.swin_transformer")
MLPS = ("node_processor", "edge_processor", "node_encoder", "edge_encoder", "node_decoder")
SHALLOW = {f"num_layers_{name}": 1 for name in MLPS}  # one hidden layer in each MLP, as ours has
PEER_FORMS: dict[str, dict[str, Any]] = {
    "default": {},
    "shallow": SHALLOW,
    "split": SHALLOW | {"do_concat_trick": True},
}

Forward = Callable[[], torch.Tensor]


def _own(nodes: torch.Tensor, edge_index: torch.Tensor, edges: torch.Tensor) -> dict[str, tuple[Any, Forward]]:
    from shm_meshgraphnet.model import MeshGraphNet

    network = MeshGraphNet(nodes.shape[1], edges.shape[1], OUTPUTS, WIDTH, WIDTH, STEPS)
    return {"own": (network, lambda: network(nodes, edge_index, edges))}


def _peer(nodes: torch.Tensor, edge_index: torch.Tensor, edges: torch.Tensor) -> dict[str, tuple[Any, Forward]]:
    from torch_geometric.data import Data

    def scatter(source: torch.Tensor, index: torch.Tensor, dim: int, dim_size: int, reduce: str) -> torch.Tensor:
        return source.new_zeros(dim_size, source.shape[1]).index_add_(dim, index, source)

    # torch_scatter has no wheel, so it gets the very sum that ours uses. MeshGraphNet uses nothing of timm.
    sys.modules["torch_scatter"] = types.ModuleType("torch_scatter")
    vars(sys.modules["torch_scatter"])["scatter"] = scatter
    sys.modules.update({name: MagicMock() for name in (*TIMM, "timm.models.vision_transformer")})
    installed = metadata.version
    with patch.object(metadata, "version", lambda name: "2.1.2" if name == "torch_scatter" else installed(name)):
        from physicsnemo.models.meshgraphnet import MeshGraphNet

    def form(options: dict[str, Any]) -> tuple[Any, Forward]:
        widths = {f"hidden_dim_{name}": WIDTH for name in ("processor", *MLPS[2:])}
        network = MeshGraphNet(nodes.shape[1], edges.shape[1], OUTPUTS, STEPS, **widths, **options)
        return network, lambda: network(nodes, edges, graph)

    graph = Data(edge_index=edge_index, num_nodes=len(nodes))
    return {name: form(options) for name, options in PEER_FORMS.items()}


def _costs(network: torch.nn.Module, forward: Forward) -> dict[str, Any]:
    optimiser = torch.optim.Adam(network.parameters(), 1e-4)

    def step() -> None:
        optimiser.zero_grad()
        logits = forward()
        torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.zeros_like(logits)).backward()
        optimiser.step()

    with torch.inference_mode():
        forward()
        inference = timed(forward, REPEATS)[1]
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return {"inference": inference, "training": timed(step, REPEATS)[1], "parameters": parameters}


def measure(folder: Path) -> dict[str, Any]:
    from inputs import coupon

    from shm_core import pipeline, read_inspection, registry
    from shm_core.diagnosis.judge import scan_of
    from shm_core.diagnosis.residual import measured_residual

    residual = measured_residual(
        scan_of(pipeline.compare(*pipeline.survey(read_inspection(coupon(folder) / "inspection.toml"))))
    )
    graph = registry.load("graph-builder", "residual").prepare(residual.layout)(residual)
    np.savez(folder / "graph.npz", graph.nodes, graph.edge_index, graph.edges)
    figures: dict[str, Any] = {"nodes": len(graph.nodes), "edges": len(graph.edges)}
    for library, python in (
        ("shm", sys.executable),
        ("physicsnemo", python_with(folder / "physicsnemo", PEER, PEER_NEEDS)),
    ):
        figures |= json.loads(command(python, __file__, library, "graph.npz", cwd=folder)[0].splitlines()[-1])
    return figures


if __name__ == "__main__":
    tensors = map(torch.from_numpy, np.load(sys.argv[2]).values())
    forms = (_own if sys.argv[1] == "shm" else _peer)(*tensors)
    print(json.dumps({name: _costs(*form) for name, form in forms.items()}))
