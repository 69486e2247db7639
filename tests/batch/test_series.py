import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shm_core
from parts import POCKET, twin_of
from shm_core import archive, stages, surveys
from shm_core.diagnosis.search import Search
from shm_core.errors import InputError
from shm_core.series import Series
from shm_core.series.stages import Arrivals, stages_in
from shm_dic.synthetic import Camera, write_inspection
from shm_sql_store.store import SqlStore

DEEP = replace(POCKET, depth=(0.8, 3.0))
LIFE = {"900": (), "1000": [DEEP], "2000": [DEEP], "10000": [replace(DEEP, size=(5.0, 20.0))]}
TEMPLATE = """
asset = "strip"
twin = "900/twin.toml"
load = {force = 5000}
sensor.dic = {loaded = "{cycles}/loaded/*.csv", unloaded = "{cycles}/unloaded/*.csv", subset = 5.5}
registration.identity = {}
"""


@pytest.fixture(scope="module")
def fatigue(tmp_path_factory):
    """A folder for each stage, with an inspection file of its own. The latest stage has the oldest files."""
    folder, twin = tmp_path_factory.mktemp("fatigue"), twin_of(load={"force": 5000}, element_size=2.5)
    camera = Camera(twin, rng := np.random.default_rng(0), "baseline", 0.8, 1.1, 0.0)
    for name, defects in reversed(LIFE.items()):
        write_inspection(folder / name, twin, defects, rng, asset="strip", frames=(3, 3), departure=0, camera=camera)
    return folder


def rig(fatigue, folder, *names):
    for name in names:
        shutil.copytree(fatigue / name, folder / name)
    (folder / "inspection.toml").write_text(TEMPLATE)
    return folder


def counted(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **keys: calls.append(args) or function(*args, **keys))
    return calls


def test_each_stage_starts_from_the_last_and_agrees_with_a_run_of_its_own(fatigue, tmp_path, monkeypatch):
    place, out = rig(fatigue, tmp_path / "rig", *LIFE), tmp_path / "out"
    contests, twins = counted(monkeypatch, Search, "_contest"), counted(monkeypatch, surveys, "Twin")
    frames, seen = counted(monkeypatch, surveys, "_check_frame"), {}
    for entry in Series(place, out=out, model="none").catch_up():
        seen[entry.stage] = entry.verdict, [own["label"] for own in entry.findings], bool(contests)
        contests.clear()
    assert seen == {
        "900": ("intact", [], False),
        "1000": ("damaged", ["D1"], True),
        "2000": ("damaged", ["D1"], False),
        "10000": ("damaged", ["D1"], True),
    }
    assert len(twins) == len(frames) == 1
    assert [row["cycles"] for row in SqlStore().list()] == [10000, 2000, 1000, 900]

    [alone] = shm_core.run(fatigue / "2000", model="none", store=None).diagnosis.findings
    [followed] = archive.read(out / "2000").diagnosis.findings
    assert followed.kind == alone.kind and followed.volume == pytest.approx(alone.volume, abs=alone.volume_error)
    page = (out / "series.html").read_text()
    assert "Stage 10000: DAMAGED" in page and 'href="2000/report.html"' in page and "reload" not in page

    assert not list(Series(place, out=out, model="none").catch_up())
    shutil.rmtree(place / "1000")
    assert len(shm_core.run_series(place, out=out, model="none")) == 4


def test_a_defect_that_is_gone_is_not_carried_on(fatigue, tmp_path):
    for name, source in (("a1", "1000"), ("a2", "900")):
        shutil.copytree(fatigue / source, tmp_path / "rig" / name)
    first, second = shm_core.run_series(tmp_path / "rig", out=tmp_path / "out", model="none", store=None)
    assert first.verdict == "damaged" and not second.findings
    assert [change.label for change in second.result().changes] == ["D1"]


def test_a_stage_that_came_in_pieces_is_recorded_once(fatigue, tmp_path):
    place = rig(fatigue, tmp_path / "rig", "900")
    cut, late = place / "900/loaded/frame-4.csv", place / "900/loaded/frame-5.csv"
    whole = cut.read_bytes()
    cut.write_bytes(whole[: len(whole) // 2])
    late.rename(tmp_path / "late")
    watching = shm_core.watch(place, out=tmp_path / "out", model="none", settle=0.1, idle=20)
    assert "frame-4.csv" in next(watching).error and not SqlStore().list()
    assert "reload" in (tmp_path / "out/series.html").read_text()
    cut.write_bytes(whole)
    assert next(watching).verdict == "intact"
    (tmp_path / "late").rename(late)
    assert next(watching).result().surveys[0].measurement.quality["loaded_frames"] == 3
    watching.close()
    [row] = SqlStore().list(superseded=True)
    assert SqlStore().open(row["id"]).surveys[0].measurement.quality["loaded_frames"] == 3


def test_a_stage_that_is_short_of_data_is_waited_for(fatigue, tmp_path):
    place = rig(fatigue, tmp_path, "900", "1000", "2000")
    (place / "2000/loaded/frame-5.csv").unlink()
    arrivals, (first, whole, short) = Arrivals(60), stages_in(place)
    arrivals.see([first, whole, short])
    time.sleep(0.25)
    assert arrivals.is_there(whole, first) and not arrivals.is_there(short, whole)
    (place / "1000/loaded/frame-5.csv").touch()
    arrivals.see(now := stages_in(place))
    assert not arrivals.is_there(now[1], first)


def test_a_kill_loses_nothing(fatigue, tmp_path, shm):
    place, options = rig(fatigue, tmp_path, "900", "1000"), ["--no-model", "--settle", "0"]
    command = [Path(sys.executable).with_name("shm"), "watch", *options]
    with subprocess.Popen(command, cwd=place, stdout=subprocess.PIPE, text=True) as watcher:
        next(line for line in watcher.stdout if line.startswith("900: INTACT"))
        os.kill(watcher.pid, signal.SIGKILL)
    done = shm("run", "--no-model", cwd=place)
    assert done.returncode == 0 and "2 in all: 1 damaged, 1 intact" in done.stdout, done.stderr
    assert [row["stage"] for row in json.loads((place / "shm-out/series.json").read_text())["stages"]] == [
        "900",
        "1000",
    ]
    assert [row["cycles"] for row in SqlStore().list(superseded=True)] == [1000, 900]


def test_other_commands_take_the_latest_stage_and_an_empty_series_is_refused(fatigue, tmp_path):
    assert shm_core.read_inspection(rig(fatigue, tmp_path / "a", *LIFE) / "inspection.toml").occasion.cycles == 10000
    with pytest.raises(InputError, match="holds no stage"):
        shm_core.run_series(rig(fatigue, tmp_path), out=tmp_path / "out")


@settings(max_examples=8)
@given(numbers=st.sets(st.text("0123456789", min_size=1, max_size=7), min_size=1, max_size=5))
def test_a_stage_has_its_own_files_and_no_others(tmp_path_factory, numbers):
    folder = tmp_path_factory.mktemp("names")
    for name in [*(f"t7_{number}_{camera}.csv" for number in numbers for camera in (0, 1)), "t7_ref_0.csv"]:
        (folder / name).touch()
    tables = {"sensor": {"dic": {"loaded": "t*_{stage}_?.csv", "unloaded": "t7_ref_0.csv"}}}
    found = stages.files_by_stage(tables, folder)
    assert [int(number) for number in stages.in_order(found)] == sorted(map(int, numbers))
    for number in numbers:
        assert sorted(found[number]) == sorted(folder.glob(stages.filled(tables, number)["sensor"]["dic"]["loaded"]))
