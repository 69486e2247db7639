"""Training from disk, on two processes, and in mixed precision."""

import gc
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch

from shm_core import ShmError, registry
from shm_core.learning import task
from shm_core.learning.dataset import PartCases, read_parts
from shm_core.learning.task import Examples, TrainingTask
from shm_core.learning.trainer import Descent
from shm_core.learning.training import Options, train
from shm_core.learning.weights import Weights


def test_two_processes_under_torchrun_train_the_same_weights_as_one(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))  # loopback
    launcher = ["torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    options = ["--start=shipped", "--epochs=1", "--batch=7", "--device=cpu", f"--out={tmp_path / 'two'}"]
    command = ["-m", *launcher, "--local-addr=127.0.0.1", "-m", "--", "shm_core.cli", "train", lab / "cases", *options]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and done.stdout.count("Wrote") == 1, done.stderr
    one = train(lab / "cases", tmp_path / "one", Options(start="shipped", epochs=1, batch=7), "cpu")
    start = Weights.load(registry.load("model", "meshgraphnet").shipped["dic"])
    by_one, by_two = (
        np.concatenate(
            [(weights.arrays[name] - array).ravel() for name, array in start.arrays.items() if name in one.arrays]
        )
        for weights in (one, Weights.load(tmp_path / "two"))
    )
    assert np.linalg.norm(by_two - by_one) < 0.01 * np.linalg.norm(by_one)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["one", "two"]


def test_an_epoch_holds_a_window_of_parts_and_prepares_each_once(lab, monkeypatch):
    class Counting:
        calls, builder = 0, registry.load("graph-builder", "residual")

        def prepare(self, layout):
            self.calls += 1
            return self.builder.prepare(layout)

    def in_memory():
        return sum(type(thing) is PartCases for thing in gc.get_objects())

    monkeypatch.setattr(task, "WINDOW_BYTES", 1)
    monkeypatch.setattr(task, "SMALLEST_WINDOW", 2)
    before, counting, rng = in_memory(), Counting(), np.random.default_rng(0)
    examples = Examples(parts := read_parts(lab / "cases"), counting)
    order = examples.order(rng)
    truths = {index: examples.draw(index, rng)[1] for index in order}
    assert sorted(order) == list(range(5 * 16)) and counting.calls == 5 and in_memory() - before <= 2
    np.testing.assert_allclose(truths[3 * 16 + 13], parts[3].truth(13).probability, 1e-6)
    assert truths[3 * 16 + 13].any() and not truths[3 * 16 + 14].any()


@pytest.mark.parametrize("name", ["meshgraphnet", "gat"])
def test_mixed_precision_gives_nearly_the_same_gradient(lab, name):
    """The processor's bfloat16 stands in for a GPU's."""
    examples = Examples(read_parts(lab / "cases")[:1], registry.load("graph-builder", "residual"))
    graph, truth = examples.draw(0, np.random.default_rng(0))
    model, gradients = registry.load("model", name), []
    torch.manual_seed(0)
    network = model.network(graph.nodes.shape[1], graph.edges.shape[1], truth.shape[1])
    descent = Descent(network, TrainingTask(examples, examples, device="cpu"), model.loss("overlap"))
    for descent.team.mixed_precision in (False, True):
        descent._gradient(np.array([0]), 1)
        gradients.append(torch.cat([parameter.grad.ravel() for parameter in network.parameters()]))
    assert 1e-5 < (gradients[1] - gradients[0]).norm() / gradients[0].norm() < 0.1


def test_asking_for_a_gpu_that_is_not_there_is_refused(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(ShmError, match="no CUDA GPU"):
        train(lab / "cases", tmp_path / "weights", Options(), "cuda")
    assert not list(tmp_path.iterdir())
