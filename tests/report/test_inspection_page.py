import re
from dataclasses import replace

import numpy as np
import pytest

from shm_core.diagnosis import doubts
from shm_core.records import Change, Channel, DamageMap, Evidence, Sites

HOSTILE = "</script><img src=//localhost/x onerror=alert(1)><b>\"'&amp;{{7*7}}"
BOX = "path => { const { x, y, width, height } = path.getBBox(); return { x, y, width, height }; }"
COUNT_COLOURS = """() => {
    const canvas = document.querySelector("canvas");
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
    let [part, damage] = [0, 0];
    for (let i = 0; i < data.length; i += 4) {
        part += data[i + 3] > 0;
        damage += data[i] > data[i + 2] + 60;
    }
    return { part, damage };
}"""


def test_the_first_screen_gives_the_verdict_the_finding_and_its_place(show, result):
    page = show(result)
    texts = ("Damaged", "5.10 ± 0.20", "1.87 ± 0.10 to 3.00", "2.5 mm at worst")
    for element in (*(page.locator("main").get_by_text(text).first for text in texts), page.locator("figure").first):
        box = element.bounding_box()
        assert box["y"] + box["height"] <= 720
    face, pocket = (page.locator(f"figure path.{style}").first.evaluate(BOX) for style in ("edge", "hidden"))
    per_mm = face["width"] / 120
    assert [pocket["width"] / per_mm, pocket["height"] / per_mm] == pytest.approx([7.3, 5.1], abs=0.05)
    corner = [(pocket["x"] - face["x"]) / per_mm, (pocket["y"] - face["y"]) / per_mm]
    assert corner == pytest.approx([60 + 6.4 - 7.3 / 2, 12 + 2.13 - 5.1 / 2], abs=0.05)
    assert page.locator("figure", has_text="From the back").locator("path.open").count() == 1
    assert page.get_by_text("Residual with the findings: w").count() == 1


def test_the_part_can_be_turned_sliced_zoomed_and_reset(show, result):
    page = show(result)
    start = page.evaluate(COUNT_COLOURS)
    assert start["part"] > start["damage"] > 500
    page.select_option("[name=axis]", label="y")
    halved = page.evaluate(COUNT_COLOURS)
    assert page.locator("output").inner_text() == "6.40 mm"
    assert halved["part"] < 0.7 * start["part"]
    assert 0 < halved["damage"] < 0.8 * start["damage"]
    page.locator("[name=at]").press("End")
    assert page.evaluate(COUNT_COLOURS)["damage"] == 0
    page.get_by_role("button", name="Reset").click()
    assert page.evaluate(COUNT_COLOURS) == pytest.approx(start, rel=0.02)
    page.locator("[name=zoom]").fill("1")
    assert page.evaluate(COUNT_COLOURS)["damage"] == pytest.approx(4 * start["damage"], rel=0.2)
    page.get_by_role("button", name="Reset").click()
    page.locator("canvas").drag_to(page.locator("canvas"), target_position={"x": 500, "y": 300})
    dragged = page.evaluate(COUNT_COLOURS)
    assert dragged["part"] > 1.15 * start["part"]
    for _ in range(5):
        page.locator("canvas").press("ArrowUp")
    assert page.evaluate(COUNT_COLOURS)["part"] < 0.97 * dragged["part"]


def test_users_text_stays_text(show, result):
    [survey], [evidence], [finding] = result.surveys, result.diagnosis.evidence, result.diagnosis.findings
    diagnosis = replace(
        result.diagnosis,
        reasons=(HOSTILE,),
        findings=(replace(finding, kind=HOSTILE),),
        evidence=(replace(evidence, channels=(Channel(HOSTILE, HOSTILE),) * 3),),
    )
    page = show(
        replace(
            result,
            asset=HOSTILE,
            occasion=replace(result.occasion, operator=HOSTILE, tags=(HOSTILE,)),
            surveys=(replace(survey, measurement=replace(survey.measurement, quality={HOSTILE: HOSTILE})),),
            diagnosis=diagnosis,
            changes=(Change(HOSTILE, "new", 0, None, None),),
            provenance={"inputs": {HOSTILE: "00", "Tr\udce4ger.csv": "01"}, "settings": {HOSTILE: [HOSTILE]}},
        )
    )
    assert page.title() == page.locator("h1").inner_text() == f"Inspection of {HOSTILE}"
    assert page.locator(".verdict li").inner_text() == HOSTILE
    assert page.locator("img, b").count() == 0


def test_a_test_that_saw_nothing_still_gets_a_report(show, make_result):
    sound, nothing = make_result(defects=()), np.empty((0, 3))
    sites = Sites(nothing, nothing, np.empty(0), np.empty(0), 1.0)
    coverage = replace(sound.diagnosis.coverage, sites=sites, smallest=np.empty(0), share=0.0)
    diagnosis = replace(sound.diagnosis, verdict="inconclusive", coverage=coverage, evidence=(), misfit=np.nan)
    page = show(replace(sound, diagnosis=diagnosis, damage_map=DamageMap(sites, np.empty((0, 8)))))
    assert "this test cannot decide" in page.locator(".verdict").inner_text()
    assert page.get_by_text("none, at any size").is_visible()


def test_an_inconclusive_report_opens_with_its_cause_and_the_next_step(show, make_result):
    sound, [reason] = make_result(defects=()), doubts.too_little_seen(0.14, False)
    page = show(replace(sound, diagnosis=replace(sound.diagnosis, verdict="inconclusive", reasons=(reason,))))
    banner = page.locator(".verdict")
    assert "14%" in banner.inner_text() and "Widen the view" in banner.inner_text()
    assert banner.bounding_box()["y"] + banner.bounding_box()["height"] <= 720


def test_a_few_point_readings_are_listed(show, result):
    readings = [np.array([[value]]) for value in (1020.0, 1000.0, 1018.0)]
    gauge = Evidence("gauges", np.array([[1.0, 2.0, 0.0]]), (Channel("strain", "µε"),), *readings, np.array([3.0]))
    page = show(replace(result, diagnosis=replace(result.diagnosis, evidence=(gauge,))))
    assert page.get_by_role("row", name="strain").inner_text().split() == [
        "strain",
        "1",
        "2",
        "1020",
        "1000",
        "1018",
        "20",
        "2",
        "µε",
    ]


def test_a_real_inspection(show, damaged_result):
    page = show(damaged_result)
    assert page.locator(".verdict strong").inner_text() == "Damaged"
    assert page.evaluate(COUNT_COLOURS)["damage"] > 0
    assert not re.search(r"\b(nan|None|inf)\b", page.locator("main").inner_text())
