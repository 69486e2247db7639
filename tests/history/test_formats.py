"""Histories that earlier releases wrote (see freeze_format.py) must stay usable."""

import shutil
from pathlib import Path

import pytest

from history.made_up import START, inspection, pocket, statuses
from shm_core import archive
from shm_sql_store.schema import REVISION
from shm_sql_store.store import SqlStore

FORMATS = Path(__file__).parent / "formats"
kept = pytest.mark.parametrize("name", sorted({REVISION, *(folder.name for folder in FORMATS.iterdir())}))


def check_and_continue(store):
    second, superseded, first = store.list(superseded=True)
    assert (first["measured_at"], first["operator"], first["tags"]) == (START, "day shift", ["batch-7"])
    assert (superseded["standing"], store.accepted("coupon")) == ("superseded", {"D1"})
    result = store.open(second["id"])
    assert [finding.volume for finding in result.diagnosis.findings] == [36, 16]
    assert statuses(result.changes) == {"D1": "grown", "D2": "new"}
    third = store.save(inspection(2, pocket(-5, -20, side=6), pocket(side=6)))
    assert statuses(store.open(third).changes) == {"D1": "stable", "D2": "grown"}
    return result


@kept
def test_a_kept_database(name, tmp_path):
    result = check_and_continue(SqlStore(f"sqlite:///{shutil.copy(FORMATS / name / 'history.db', tmp_path)}"))
    archive.write_folder(result, tmp_path / "out")
    assert "grown" in (tmp_path / "out/report.html").read_text("utf-8")


@kept
def test_a_kept_export(name, store):
    assert store.import_from(FORMATS / name / "export.zip") == 3
    check_and_continue(store)
