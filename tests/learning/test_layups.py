"""One network serves every lay-up, and names each kind of damage that a laminate can have."""

from dataclasses import replace

import numpy as np
import pytest

from shm_core.damage import gap_between
from shm_core.diagnosis.judge import judge, scan_of
from shm_core.diagnosis.residual import measured_residual
from shm_core.learning import naming, pooling
from shm_core.learning.locator import Locator, Subject, default_model, find_weights
from shm_core.learning.ply_tables import PlyTables
from shm_core.records import Split
from shm_core.report.ply_evaluation import CONFUSION
from shm_core.simulation import panels
from shm_core.simulation.bench import Bench, damage_map_of
from shm_core.twin import Load, Twin, TwinSpec

FAMILIES = ["insert", "delamination", "impact damage", "through crack"]
LAYUPS = {"eight": [0, 90, 0, 90, 90, 0, 90, 0], "twelve": [20, -20, 70, -70, 0, 90, 90, 0, -70, 70, -20, 20]}
WALL = 2.4


def twin_of(layup, geometry, load):
    plies = {"material": "cfrp", "thickness": WALL / len(LAYUPS[layup]), "angles": LAYUPS[layup]}
    analysis = {"element_size": 2.5, "stress_stiffening": False}
    return Twin(TwinSpec(geometry=geometry, layers=[plies], materials={"cfrp": panels.CFRP}, analysis=analysis), load)


@pytest.fixture(scope="module", params=LAYUPS)
def bent(request):
    twin = twin_of(request.param, {"shape": "patch", "size": (56, 56)}, Load(shear=300))
    return Bench.simulated(twin, "dic", np.random.default_rng(0))


SPLIT = Split("circle", (3.0, -4.0, 0.0), (22.0, 22.0), (WALL / 2, WALL / 2))


def scan_with(bench, defect):
    return scan_of(replace(bench, rng=np.random.default_rng(0)).trial([defect]))


def test_any_lay_up_s_scan_pools_to_the_same_columns_and_peaks_at_its_defect(bent):
    residual = measured_residual(scan_with(bent, SPLIT))
    sites = residual.layout.sites
    features = pooling.pooling(residual.layout, FAMILIES)(residual.scan).reshape(-1, len(FAMILIES), pooling.COLUMNS)
    best = features[..., : pooling.SIZES].max(axis=2)
    site, family = np.unravel_index(best.argmax(), best.shape)
    assert len(features) == len(sites.areas) and not best[:, 0].any()  # a patch has no inserts
    assert FAMILIES[family] == "delamination"
    assert sites.positions[site, :2] == pytest.approx(SPLIT.place[:2], abs=4)


def test_the_labels_of_a_delamination_give_it_back(bent):
    sites, oval = bent.scan.sites, replace(SPLIT, size=(16.0, 26.0))
    bins, labels = damage_map_of([oval], sites).probability, naming.labels({oval: "delamination"}, sites, FAMILIES)
    labels[:, naming.SIZES :] = np.equal(FAMILIES, "delamination")
    bins = bins / (bins.sum(axis=1, keepdims=True) + 1e-9) * bins.max(axis=1, keepdims=True)
    [found] = judge(bent.scan, naming.read(np.hstack([bins, labels]), sites, FAMILIES), verified=False).findings
    assert found.kind == "delamination"
    assert found.defect.center == pytest.approx(oval.center, abs=0.5)
    assert sorted(found.defect.size) == pytest.approx(oval.size, rel=0.15)


def named_alone(bench, sensor, defect):
    subject = Subject(bench.comparison.twin.construction)
    weights = find_weights(sensor, default_model(sensor, subject=subject), subject=subject)[1]
    scan = scan_with(bench, defect)
    [found] = judge(scan, Locator(weights)(measured_residual(scan)), verified=False).findings
    assert gap_between(found.defect, defect) < 1.5
    return found


def test_the_shipped_weights_alone_name_and_size_a_delamination(bent):
    found = named_alone(bent, "dic", SPLIT)
    assert found.kind == "delamination"
    assert found.defect.size == pytest.approx(SPLIT.size, rel=0.25)
    assert found.defect.depth == pytest.approx(SPLIT.depth, abs=0.25 * WALL)


@pytest.mark.parametrize("sensor", ["dic", "ir"])
def test_the_shipped_weights_alone_name_a_crack_in_a_laminate(sensor):
    twin = twin_of("twelve", {"shape": "panel", "width": 50.0, "length": 70.0}, Load(force=15_000))
    crack = twin.crack([(-4, 5, 0), (8, 6, 0)])
    found = named_alone(Bench.simulated(twin, sensor, np.random.default_rng(0)), sensor, crack)
    assert found.family == "through crack"
    assert found.defect.length == pytest.approx(crack.length, rel=0.35)


def test_weights_for_the_very_lay_up_come_before_those_for_any():
    own, other = panels.published_twin().construction, "[0/90/90/0]"
    names = [find_weights("ir", "gat", subject=Subject(construction))[0].name for construction in (own, other)]
    assert names == ["ir.safetensors", "ir.laminates.safetensors"]


def test_lay_ups_with_more_and_fewer_plies_share_one_table():
    tables = PlyTables()
    for layup, ply in (("eight", 7), ("twelve", 11), ("eight", 7)):
        twin = twin_of(layup, {"shape": "panel", "width": 30.0, "length": 40.0}, Load(force=1000))
        insert = twin.laminate.insert("soft", ply, (0, 0), (10, 10))
        truth = damage_map_of([insert], Bench.simulated(twin, "dic", np.random.default_rng(0)).scan.sites)
        tables.add("perfect", truth, truth, [insert])
    counts = tables.scores(["perfect"])[f"{CONFUSION}: perfect"]
    assert counts["7"]["7"] == 2 * counts["11"]["11"] > 0 and counts["7"]["11"] == 0
