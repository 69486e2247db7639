from dataclasses import replace

import pytest

from history.made_up import inspection, statuses
from history.test_tracking import story
from report.panels import CURVED, panel_result
from shm_sql_store.store import SqlStore


def insert(ply, size=(75, 50), center=(80, 40)):
    return "soft", ((ply, 1.0),), center, size, "rectangle"


def panel(day, *inserts, **options):
    return panel_result(inspection(day), inserts, **options)


def test_the_same_place_in_the_other_skin_is_another_defect():
    assert story(panel(0, insert(14)), panel(1, insert(7), insert(15)), panel(2, insert(7, (100, 50)))) == [
        {"D1": "new"},
        {"D1": "stable", "D2": "new"},
        {"D1": "not found", "D2": "grown"},
    ]
    assert story(panel(0, insert(14)), panel(1, insert(7)))[-1] == {"D1": "not found", "D2": "new"}


@pytest.mark.parametrize("ply", range(12, 21))
def test_another_choice_of_ply_is_not_growth(ply):
    assert story(panel(0, insert(11)), panel(1, insert(ply, (75.1, 50))))[-1] == {"D1": "stable"}


@pytest.mark.parametrize(("ply", "status"), [(14, "not found"), (7, "not inspected")])
def test_with_one_face_a_small_insert_in_the_inner_skin_is_out_of_view(ply, status):
    assert story(panel(0, insert(ply, (30, 30))), panel(1, one_face=True))[-1] == {"D1": status}


def test_a_symmetric_panel_may_be_mounted_half_a_turn_round():
    plain = {"geometry": CURVED | {"holes": []}}
    turned = panel(1, insert(7, center=(-80, -40)), **plain)
    assert story(panel(0, insert(7), **plain), turned)[-1] == {"D1": "stable"}


def test_the_history_keeps_the_ply_and_redraws_the_report(shm, tmp_path):
    store, later = SqlStore(), panel(1, insert(14, (100, 50)))
    store.save(panel(0, insert(14)))
    identifier = store.save(replace(later, provenance={**later.provenance, "readings": "later"}))
    assert statuses(store.open(identifier).changes) == {"D1": "grown"}
    assert [row["kind"] for row in store.trend("panel-2")] == ["soft insert in ply 14"] * 2
    shown = shm("history", "show", identifier, "--out", tmp_path)
    assert "14 (> 0.99), in the outer skin" in shown.stdout, shown.stderr
    assert "The inner skin" in (tmp_path / "report.html").read_text()
