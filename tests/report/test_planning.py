import json
from dataclasses import replace

import numpy as np
import pytest

from shm_core.report.planning import DetectionCurve, write_plan

SIZES = np.geomspace(0.5, 8, 40)
CURVE = DetectionCurve(SIZES, SIZES > 1, intercept=0.0, slope=2.0, a90=3.0, a90_95=4.1)


def points(path):
    return np.array([pair.split(",") for pair in path.get_attribute("d")[1:].split()], float)


def test_the_drawn_curve_reaches_nine_in_ten_at_a90(result, tmp_path, open_page):
    write_plan(tmp_path, result.part, result.diagnosis.coverage, CURVE)
    plan = json.loads((tmp_path / "plan.json").read_text())
    assert (plan["a90"], plan["a90_95"], sum(plan["hits"])) == (3.0, 4.1, 30)
    assert max(plan["map"]["smallest_detectable"]) == plan["coverage"]["smallest_detectable"]["worst"] == 2.5
    page = open_page(tmp_path / "plan.html")
    assert "4.10 mm" in page.get_by_role("row", name="a90/95").inner_text()
    curve, a90 = map(points, page.locator("figure > svg .curve path[stroke-dasharray]").all()[:2])
    (x, never), (_, always) = a90
    assert (np.interp(x, *curve.T) - never) / (always - never) == pytest.approx(0.9, abs=0.005)


def test_a_test_that_finds_nothing_says_so(result, tmp_path, open_page):
    coverage = replace(result.diagnosis.coverage, smallest=result.diagnosis.coverage.smallest * np.inf)
    write_plan(tmp_path, result.part, coverage, DetectionCurve(SIZES, SIZES < 0, np.nan, np.nan, np.inf, np.inf))
    assert json.loads((tmp_path / "plan.json").read_text())["a90"] is None
    page = open_page(tmp_path / "plan.html")
    assert page.get_by_text("not reached in these trials").count() == 2
    assert page.get_by_text("none, at any size").is_visible()
