"""Every page at a phone's width."""

import pytest

from history.made_up import inspection, pocket
from registration.conftest import specimen  # noqa: F401
from registration.test_compare import simulate
from registration.test_markers_command import MARKERS
from report import kinds
from report.test_planning import CURVE, planned
from shm_core.inspection import read_inspection
from shm_core.report.evaluation import write_evaluation
from shm_core.report.planning import write_plan
from shm_core.series import page as series_page
from shm_core.series.ledger import Entry
from shm_core.validation import validate_twin, write_validation
from shm_dic.noise_floor import measure_noise_floor
from shm_dic.settings import ExportSettings
from shm_laser_scan.command import markers
from shm_sql_store.store import SqlStore
from shm_sql_store.trend_page import write_trend

WIDTH = 390
FAULTS = """() => {
    const shown = (selector) => [...document.querySelectorAll(selector)]
        .map((element) => ({ element, box: element.getBoundingClientRect() }))
        .filter(({ element, box }) => box.width && !element.closest(".sideways"));
    const named = (list) => list.map(({ element }) => element.textContent);
    const texts = shown("svg text");
    const ticks = texts.filter(({ element }) => element.previousSibling?.matches("path.axes"));
    const collide = (a, b) => a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
    const outside = ({ box }) => box.left < 0 || box.right > innerWidth;
    return {
        beyond: named(shown("td, th, p, svg text, figcaption").filter(outside)),
        tiny: named(texts.filter(({ element, box }) => !element.hasAttribute("transform") && box.height < 10)),
        crowded: named(ticks.filter((one, i) => i && collide(one.box, ticks[i - 1].box))),
    };
}"""


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": WIDTH, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
    assert page.evaluate(FAULTS) == {"beyond": [], "tiny": [], "crowded": []}


def test_the_report_names_every_figure_of_a_finding(show, result):
    page = show(kinds.holding(result, kinds.back_face_crack(), kinds.wall_loss()))
    assert_fits_a_phone(page)
    label = "cell => getComputedStyle(cell, '::before').content"
    cells = page.locator(".findings tbody tr").first.locator("td").all()
    assert [cell.evaluate(label) for cell in cells] == ['"Centre"', '"Size"', '"Depth"', '"Probability"']


def test_a_panels_report(show, make_panel_result):
    assert_fits_a_phone(show(make_panel_result()))


def test_the_plan(result, tmp_path, open_page):
    write_plan(tmp_path, planned(result, (result.diagnosis.coverage, CURVE)))
    assert_fits_a_phone(open_page(tmp_path / "plan.html"))


def test_the_evaluation(result, tmp_path, open_page):
    figures = {f"precision_of_range_{n}": 0.12345 for n in range(6)}
    write_evaluation(tmp_path, {"F1": {"model": figures}}, [("one", result.damage_map, result.damage_map)])
    assert_fits_a_phone(open_page(tmp_path / "evaluation.html"))


def test_the_trend(tmp_path, open_page):
    store = SqlStore()
    for day in (0, 40, 90):
        store.save(inspection(day, pocket(side=4 + day / 30), asset="spar"))
    write_trend(tmp_path / "trend.html", "spar", store.trend("spar"))
    assert_fits_a_phone(open_page(tmp_path / "trend.html"))


def test_a_series(result, tmp_path, open_page):
    cracked = kinds.holding(result, kinds.through_crack())
    entries = [Entry.of(stage, tmp_path / stage, "", cracked) for stage in ("1000", "2000")]
    series_page.write(tmp_path, entries, watching=False)
    assert_fits_a_phone(open_page(tmp_path / series_page.FILE_NAME))


def test_the_markers(specimen, tmp_path, open_page):  # noqa: F811
    files = specimen("strip").scan(tmp_path, MARKERS)
    markers(files["scan"], files["targets"], out=tmp_path)
    assert_fits_a_phone(open_page(tmp_path / "markers.html"))


@pytest.fixture(scope="module")
def strip(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("strip"))


def test_the_comparison(strip, tmp_path, open_page):
    write_validation(validate_twin(read_inspection(strip)), tmp_path)
    page = open_page(tmp_path / "compare.html")
    assert_fits_a_phone(page)
    assert page.get_by_text("u along x, v along y and w along z").is_visible()


def test_the_noise_floor(strip, tmp_path, open_page):
    floor = measure_noise_floor(sorted(strip.parent.glob("unloaded/*.csv")), ExportSettings())
    (tmp_path / "noise.html").write_text(floor.page(), encoding="utf-8")
    page = open_page(tmp_path / "noise.html")
    assert_fits_a_phone(page)
    assert page.get_by_text("u, v and w are the displacements").is_visible()
