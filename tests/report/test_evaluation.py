import json

import numpy as np

from shm_core.records import DamageMap
from shm_core.report.evaluation import OUTCOMES, write_evaluation


def test_scores_are_tabled_and_each_outcome_is_drawn(result, tmp_path, open_page):
    truth = result.damage_map
    nothing = DamageMap(truth.sites, 0 * truth.probability)
    shallower = DamageMap(truth.sites, np.roll(truth.probability, -1, axis=1))
    scores = {"By <range>": {"low": {"f1": 0.25, "iou": np.nan}, "high": {"f1": 0.912345, "accuracy": 1.0}}}
    write_evaluation(tmp_path, scores, [("shallower", truth, shallower), ("missed", truth, nothing)])

    written = json.loads((tmp_path / "evaluation.json").read_text(), parse_constant=ValueError)
    assert written["By <range>"]["low"] == {"f1": 0.25, "iou": None}
    page = open_page(tmp_path / "evaluation.html")
    assert page.get_by_role("heading", name="By <range>").is_visible()
    assert page.get_by_role("row", name="high").inner_text().split() == ["high", "0.9123", "–", "1"]
    cells = [path.get_attribute("d").count("M") for path in page.locator("path.cells").all()]
    assert dict(zip(OUTCOMES, cells[:4])) == {"sound": 172, "false alarm": 5, "missed": 5, "found": 10}
    assert dict(zip(OUTCOMES, cells[4:])) == {"sound": 177, "false alarm": 0, "missed": 15, "found": 0}


def test_many_figures_run_down_the_page(tmp_path, open_page):
    write_evaluation(tmp_path, {"All": {"model": {f"figure_{n}": n / 20 for n in range(18)}}}, [])
    page = open_page(tmp_path / "evaluation.html")
    assert page.get_by_role("row", name="figure_17").inner_text().split() == ["figure_17", "0.85"]
