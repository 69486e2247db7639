"""Data sets and weights that a released version wrote still open. formats/1 has a part and weights from 0.1.0."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from shm_core import inspect, read_inspection, registry
from shm_core.learning.dataset import Recipe, read_parts, read_recipe, save_part
from shm_core.learning.evaluation import mean_f1
from shm_core.learning.locator import Locator, find_weights
from shm_core.records import Crack, Defect, Graph, Split, Thinning

FIRST = Path(__file__).parent / "formats" / "1"


@pytest.mark.parametrize("path", [FIRST / "dic.safetensors", None], ids=["first", "shipped"])
def test_the_first_format_of_data_set_is_read_and_scored(path):
    parts, weights = read_parts(FIRST), find_weights("dic", "meshgraphnet", None, path)[1]
    assert read_recipe(FIRST) == Recipe("dic", 1)
    assert (len(parts[0].defects), parts[0].layout.construction) == (14, "solid")
    assert mean_f1(Locator(weights), parts, 0) > 0.2  # its voids are faint; the release scored 0.27


def test_the_first_weights_still_find_a_pocket_in_an_inspection():
    example = read_inspection(registry.load("sensor", "dic").example)
    [found] = inspect(example, weights=FIRST / "dic.safetensors", verify=False).diagnosis.findings
    assert found.kind == "back-face pocket"


@pytest.mark.parametrize(
    ("sensor", "model", "path"), [("dic", "meshgraphnet", FIRST / "dic.safetensors"), ("ir", "gat", None)]
)
def test_the_first_weights_answer_as_they_did_in_their_release(sensor, model, path):
    """answers.npz holds a random graph for each, and what the networks of 0.2.0, written in plain torch, made of it."""
    kept = np.load(FIRST / "answers.npz")
    nodes, edges = (kept[f"{model} {name}"].astype(np.float32) for name in ("nodes", "edges"))
    graph = Graph(nodes, kept[f"{model} edge_index"].astype(np.int64), edges, len(nodes))
    probability = Locator(find_weights(sensor, model, None, path)[1]).predict(graph)
    np.testing.assert_allclose(probability, kept[f"{model} probability"], rtol=1e-4)


def test_every_shape_of_damage_comes_back_as_itself(tmp_path):
    place = ("rectangle", (1.0, 2.0, 0.0), (3.0, 4.0), (1.0, 2.0))
    crack = Crack.through(np.array([[0.0, 0, 0], [3, 1, 0]]), 2.0)
    cases = [[Defect(*place), crack], [Thinning(*place, loss=((0.0, 0.5), (1.0, 0.2))), Split(*place, interface=3)]]
    save_part(tmp_path, replace(read_parts(FIRST)[0], defects=cases, families={crack: "through crack"}))
    assert read_parts(tmp_path)[0].defects == cases
    assert read_parts(tmp_path)[0].named(0) == {cases[0][0]: "void", crack: "through crack"}
