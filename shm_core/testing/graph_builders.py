"""What a graph builder must do."""

import numpy as np

from shm_core.records import Graph
from shm_core.simulation.bench import DEPTH_BINS
from shm_core.testing import specimens
from shm_core.testing.trials import Trial, expect, expect_pure


def _graph(trial: Trial, part: int, case: int | None) -> Graph:
    cases = specimens.cases()[part]
    return trial.plugin.prepare(cases.layout)(cases.residual(case, None))


def suits_a_model(trial: Trial) -> None:
    """its graph has the types and outputs that models take"""
    graph = _graph(trial, 0, 0)
    sites = len(specimens.cases()[0].layout.sites.areas)
    expect(graph.nodes.dtype == graph.edges.dtype == np.float32, "nodes and edges must be float32")
    expect(graph.edge_index.dtype == np.int64, "edge_index must be int64")
    expect(DEPTH_BINS % (graph.outputs // sites) == 0, f"a site's output nodes must share its {DEPTH_BINS} depth bins")
    for signs in (graph.node_mirror, graph.edge_mirror):
        expect(signs is None or (abs(signs) == 1).all(), "mirror signs must be 1 or -1")
    expect(
        (graph.node_mirror is None) == (graph.edge_mirror is None), "give both node_mirror and edge_mirror, or neither"
    )


def carries_over(trial: Trial) -> None:
    """a plate and a beam give the same number of features"""
    widths = [(graph.nodes.shape[1], graph.edges.shape[1]) for graph in (_graph(trial, 0, 0), _graph(trial, 1, 0))]
    expect(widths[0] == widths[1], f"node and edge features number {widths[0]} and {widths[1]}")


def shows_damage(trial: Trial) -> None:
    """damage changes the graph"""
    sound, damaged = _graph(trial, 0, None), _graph(trial, 0, 0)
    same = np.array_equal(sound.nodes, damaged.nodes) and np.array_equal(sound.edges, damaged.edges)
    expect(not same, "a sound and a damaged part give the same features")


def is_repeatable(trial: Trial) -> None:
    """it gives the same graph twice, and changes no input"""
    cases = specimens.cases()[0]
    expect_pure(trial.plugin.prepare(cases.layout), cases.residual(0, np.random.default_rng(0)))


CHECKS = (suits_a_model, carries_over, shows_damage, is_repeatable)
