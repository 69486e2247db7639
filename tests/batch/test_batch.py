"""A batch's order, folders and failures. The diagnosis is scripted here; test_cluster.py runs the real one."""

import json
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from history.made_up import inspection, pocket, statuses
from shm_core import ShmError, archive, batch, pipeline, run_many
from shm_core.cli import app
from shm_core.learning.locator import Subject, default_model, find_weights
from shm_core.parallel.pool import Pool
from shm_core.pipeline.provenance import provenance
from shm_sql_store.store import SqlStore

TWIN = """
geometry = {shape = "plate", length = 100, width = 24, thickness = 3, grip_length = 20}
material = {youngs_modulus = 70000, poissons_ratio = 0.33}
"""


@pytest.fixture
def visit(tmp_path):
    """Write an inspection from a day of March 2025. The script below finds a pocket twice as wide as that number."""

    def write(name, day=1, asset=None):
        (folder := tmp_path / name).mkdir(parents=True)
        (folder / "frame.csv").write_text(name)
        (folder / "twin.toml").write_text(TWIN)
        header = f'asset = "{asset or name}"\nmeasured_at = 2025-03-0{day}\ntwin = "twin.toml"\n'
        (folder / "inspection.toml").write_text(header + 'load.force = 5000\nsensor.dic.loaded = "frame.csv"\n')
        return folder

    return write


@pytest.fixture
def calls(monkeypatch):
    made = []

    def inspect(planned, **options):
        made.append((planned.path.parent.name, options))
        if planned.asset == "crash":
            raise ZeroDivisionError("a bug")
        path, weights = find_weights("dic", options["model"])
        result = inspection(0, pocket(side=2 + 2 * planned.occasion.measured_at.day), verified=options["verify"])
        origin = provenance(planned, {"verify": options["verify"]}, path, weights.manifest)
        twin = planned.twin.model_dump(mode="json")
        return replace(result, asset=planned.asset, occasion=planned.occasion, twin=twin, provenance=origin)

    monkeypatch.setattr(pipeline, "inspect", inspect)
    return made


@pytest.fixture
def newest_first(monkeypatch):
    """Workers that take everything at once, and finish it in reverse."""
    monkeypatch.setattr(Pool, "has_room", True)
    monkeypatch.setattr(batch, "pool_of", lambda *_: nullcontext(Pool()))


def test_bad_inspections_stop_no_other(visit, calls, tmp_path):
    folders = [visit("crash"), visit("good"), tmp_path / "absent", visit("broken"), visit("also good")]
    (tmp_path / "broken/twin.toml").write_text("[geometry")
    done = CliRunner().invoke(app, ["run", *map(str, folders), "--out", str(tmp_path / "out"), "--workers", "1"])
    assert done.exit_code == 1 and "5 in all: 2 damaged, 3 failed" in done.stdout
    assert "twin.toml: is not valid TOML" in done.stderr and "ZeroDivisionError: a bug" in done.stderr
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["also good", "batch.json", "good"]
    rows = json.loads((tmp_path / "out/batch.json").read_text())
    assert [row["verdict"] for row in rows] == [None, "damaged", None, None, "damaged"]
    assert sorted(row["asset"] for row in SqlStore().list()) == ["also good", "good"]
    assert CliRunner().invoke(app, ["run", str(folders[1]), str(folders[4]), "--out", str(tmp_path)]).exit_code == 0


def test_a_mistake_that_all_would_share_is_raised_once(visit, calls):
    with pytest.raises(ShmError, match="no model plugin is named 'guess'"):
        run_many([visit("a"), visit("b")], model="guess")
    assert calls == []


def test_a_parts_history_is_in_order_whichever_finishes_first(visit, calls, newest_first, tmp_path):
    outcomes = run_many([visit(f"day{day}", day, "spar") for day in (2, 3, 1)], out=tmp_path / "out")
    assert [name for name, _ in calls] == ["day3", "day2", "day1"]
    changes = [archive.read(outcome.folder).changes for outcome in outcomes]
    assert [statuses(change) for change in changes] == [{"D1": "grown"}, {"D1": "grown"}, {"D1": "new"}]
    assert changes[1][0].earlier == outcomes[0].result.diagnosis.findings[0]


def test_a_diagnosis_that_needs_the_last_one_waits_for_it(visit, calls, newest_first):
    run_many([visit("day1", 1, "spar")])
    SqlStore().accept("spar")
    run_many([visit(f"day{day}", day, "spar") for day in (3, 2)])
    assert [options["known"] for _, options in calls[1:]] == [(pocket(side=side).defect,) for side in (4, 6)]


def test_resuming_repeats_only_what_is_missing_or_has_changed(visit, calls, tmp_path):
    folders, out = [visit(name) for name in "abcd"], tmp_path / "out"
    run_many(folders, out=out, store=None)
    (out / "b/result.shm").write_text("cut short")
    (folders[2] / "frame.csv").write_text("measured again")
    calls.clear()
    assert not any(outcome.error for outcome in run_many(folders, out=out, resume=True))
    assert sorted(name for name, _ in calls) == ["b", "c"] and len(SqlStore().list()) == 4
    run_many(folders[:1], out=out, resume=True, verify=False)
    assert calls[-1][0] == "a"


def test_a_change_to_an_included_mesh_is_another_analysis(visit, calls, tmp_path):
    folder, out = visit("a"), tmp_path / "out"
    (folder / "twin.toml").write_text(
        'geometry = {shape = "mesh", file = "deck.inp", supports = {set = "a"}, load = {set = "b", direction = "y"}}\n'
        + TWIN.split("\n")[2]
    )
    (folder / "deck.inp").write_text('** *INCLUDE, INPUT=frame.txt\n*Include,\n input = "the mesh.inp"\n')
    (folder / "the mesh.inp").write_text("*NODE, NSET=a, INPUT=nodes.txt\r\n")
    (folder / "frame.txt").touch()
    for nodes in ("1, 0, 0, 0", "1, 0, 0, 0", "1, 0, 0, 1"):
        (folder / "nodes.txt").write_text(nodes)
        [outcome] = run_many([folder], out=out, resume=True)
    assert len(calls) == 2 and [row["twin_version"] for row in SqlStore().list(superseded=True)] == [2, 1]
    assert "nodes.txt" in outcome.result.provenance["inputs"] and "frame.txt" not in outcome.result.provenance["inputs"]


def test_a_kept_result_is_judged_against_the_history_as_it_is_now(visit, calls, tmp_path):
    first, second, out = visit("day1", 1, "spar"), visit("day2", 2, "spar"), tmp_path / "out"
    run_many([second], out=out)
    run_many([first, second], out=out, resume=True)
    assert len(calls) == 2 and statuses(archive.read(out / "day2").changes) == {"D1": "grown"}


def test_a_later_batch_leaves_the_folder_of_another_inspection_alone(visit, calls, tmp_path):
    folders = [visit("x/test", 1, "wing"), visit("y/test", 1, "nose"), visit("z/test", 2, "wing")]
    for folder in folders * 2:
        run_many([folder], out=tmp_path / "out", resume=True)
    kept = {path.name: archive.read(path).asset for path in (tmp_path / "out").iterdir()}
    assert kept == {"test": "wing", "test_2": "nose", "test_3": "wing"} and len(calls) == 3


def test_files_that_differ_where_the_work_is_done_are_refused(visit, calls, monkeypatch):
    folder, scripted = visit("a"), pipeline.inspect

    def elsewhere(planned, **options):
        (folder / "frame.csv").write_text("another machine's")
        return scripted(planned, **options)

    monkeypatch.setattr(pipeline, "inspect", elsewhere)
    [outcome] = run_many([folder])
    assert "a worker sees others" in str(outcome.error) and not SqlStore().list()


def test_one_file_named_twice_is_inspected_once(visit, calls):
    folder = visit("a")
    assert len(run_many([folder, folder / "inspection.toml", folder / ".." / "a"])) == len(calls) == 1


NAMES = st.sampled_from(["a", "A", "a.", "batch.json", "...", "inspection", "é" * 100, "é" * 101])


@given(st.sets(st.tuples(NAMES, NAMES, NAMES), min_size=1))
def test_output_folders_never_collide(parts):
    paths = [Path("/nowhere", first, second, f"{stem}.toml") for first, second, stem in sorted(parts)]
    names = batch.folder_names(paths)
    assert len({name.casefold() for name in names} - {batch.SUMMARY_FILE}) == len(paths)
    assert all(name[0] != "." and len(name.encode()) < 256 for name in names)
    assert batch.folder_names(paths[::-1]) == names[::-1]


def test_the_default_model_follows_the_weights_and_the_sensor(tmp_path):
    subjects = Subject(), Subject("[0/90]s")
    assert [default_model("dic", subject=own) for own in subjects] == ["meshgraphnet", "meshgraphnet"]
    assert [default_model("ir", subject=own) for own in subjects] == ["meshgraphnet", "gat"]
    shipped = find_weights("dic", "meshgraphnet")[1]
    replace(shipped, manifest=replace(shipped.manifest, model="random-forest")).save(tmp_path / "own")
    assert default_model("dic", tmp_path / "own") == "random-forest"
