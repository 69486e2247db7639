"""From a panel's readings to the ply, by the twin's scan and fit."""

import numpy as np
import pytest
from scipy import ndimage

from shm_core import pipeline
from shm_core.diagnosis.judge import judge, scan_of
from shm_core.records import Measurement, Survey
from shm_core.simulation.bench import TYPICAL_POSE, Bench, damage_map_of
from shm_core.simulation.panels import sandwich
from shm_core.twin import Load, Twin
from shm_ir.channels import STRESS, TEMPERATURE
from shm_ir.observation import reading_operator

PANEL = {"shape": "curved-panel", "radius": 1500.0, "width": 450.0, "length": 350.0, "sides": "periodic"}
LOAD = Load(displacement=1.0)


@pytest.fixture(scope="module")
def twin():
    return Twin(sandwich(PANEL), LOAD)


def diagnose(twin, inserts=(), noise=0.003, channel=STRESS, truth=None, faces=None, gain=1.0, known=()):
    truth = truth or twin
    points = truth.part.nodes[truth.part.faces[:faces]].mean(axis=1)
    defects, quality = [truth.laminate.insert(*insert) for insert in inserts], {"ambient": 296.0}
    values = gain * (reading_operator(truth, points, channel, quality) @ truth.respond(defects).displacement.ravel())
    values += np.random.default_rng(1).normal(0, noise * np.median(abs(values)), len(values))
    measurement = Measurement(points, (channel,), values[:, None], np.ones(len(points), bool), quality=quality)
    scan = scan_of(pipeline.compare(twin, [Survey("ir", {"displacement": 1.0}, measurement, "identity", TYPICAL_POSE)]))
    return judge(scan, damage_map_of([], scan.sites), known=known)


@pytest.mark.parametrize(
    ("material", "ply", "channel", "gain"),
    [("stiff", 15, STRESS, 1.0), ("soft", 4, TEMPERATURE, 1.0), ("soft", 16, STRESS, 1.1)],
)
def test_the_ply_and_outline_are_named(twin, material, ply, channel, gain):
    diagnosis = diagnose(twin, [(material, ply, (31, -17), (83, 66))], channel=channel, gain=gain)
    [finding] = diagnosis.findings
    center, size = twin.laminate.unrolled(finding.defect)
    assert (diagnosis.verdict, finding.kind, finding.defect.ply) == ("damaged", f"{material} insert", ply)
    assert (abs(center - [31, -17]) < 2 * np.array(finding.center_error[:2])).all()
    assert (abs(size - [83, 66]) < 2 * np.array(finding.size_error[:2])).all()
    assert max(finding.size_error) < 6


def test_a_truth_from_a_finer_mesh_and_a_round_insert():
    spec = sandwich(PANEL | {"width": 300.0, "length": 250.0})
    fine = Twin(spec.model_copy(update={"analysis": spec.analysis.model_copy(update={"element_size": 6.25})}), LOAD)
    [finding] = diagnose(Twin(spec, LOAD), [("stiff", 8, (4, 9), (80, 80), "circle")], truth=fine).findings
    assert (finding.defect.ply, finding.defect.outline) == (8, "circle")


@pytest.mark.slow
def test_two_inserts_in_different_skins(twin):
    inserts = [("stiff", 3, (-110, 40), (50, 62)), ("soft", 15, (90, -30), (75, 50))]
    assert {finding.defect.ply for finding in diagnose(twin, inserts).findings} == {3, 15}


@pytest.mark.slow
def test_two_inserts_side_by_side_are_both_named(twin):
    inserts = [("stiff", 15, (-62.5, 0), (75, 75)), ("soft", 16, (50, 0), (50, 50))]
    assert {finding.defect.ply for finding in diagnose(twin, inserts).findings} == {15, 16}


def test_plies_that_the_noise_hides_from_each_other_are_both_given(twin):
    [finding] = diagnose(twin, [("soft", 15, (0, 0), (50, 50))], noise=0.065).findings
    plies = dict(finding.plies)
    assert {15, 16} <= set(plies)
    assert max(plies.values()) < 0.98
    assert sum(plies.values()) == pytest.approx(1, abs=0.05)


def test_one_face_names_its_own_skin_and_sees_less_of_the_other(twin):
    diagnosis = diagnose(twin, [("stiff", 17, (0, 0), (75, 75))], faces=len(twin.front.part.faces))
    outer, inner = np.split(diagnosis.coverage.smallest, 2)
    assert [finding.defect.ply for finding in diagnosis.findings] == [17]
    assert np.median(inner) > 1.3 * np.median(outer)


@pytest.mark.parametrize(
    "insert",
    [("soft", 16, (-10, -57), (71, 87)), ("stiff", 20, (2, 67), (55, 86)), ("soft", 11, (52, -36), (89, 79))],
    ids=["whose edge mimics a stiff one", "between the lattice's lines", "at the bottom of its skin"],
)
def test_one_face_is_not_misled_by_an_insert(twin, insert):
    [finding] = diagnose(twin, [insert], faces=len(twin.front.part.faces)).findings
    assert (finding.kind, finding.defect.ply) == (f"{insert[0]} insert", insert[1])


@pytest.mark.parametrize("ply", [2, 6, 9])
def test_through_the_core_plies_of_one_angle_are_told_apart_but_never_for_certain(twin, ply):
    insert, front = ("soft", ply, (20, -10), (100, 90)), len(twin.front.part.faces)
    [finding] = diagnose(twin, [insert], noise=0.001, faces=front).findings
    likeliest, probability = finding.plies[0]
    assert likeliest == ply and 0.5 < probability < 0.9
    assert twin.laminate.unrolled(finding.defect)[1] == pytest.approx([100, 90], abs=12)


def test_a_sound_panel_is_intact_only_if_the_test_could_tell(twin):
    assert diagnose(twin).verdict == "intact"
    assert "too small for this noise" in " ".join(diagnose(twin, noise=0.2).reasons)
    assert diagnose(twin, gain=0.5).verdict == "inconclusive"


@pytest.mark.slow
def test_an_insert_of_a_kind_that_is_not_looked_for_is_never_intact(twin):
    values = twin.spec.model_dump(exclude_none=True)
    values["materials"]["film"] = {"youngs_modulus": 500.0, "poissons_ratio": 0.4}
    only_soft = Twin(type(twin.spec).model_validate(values | {"defects": {"inserts": ["film"]}}), LOAD)
    assert diagnose(only_soft, [("stiff", 13, (0, 0), (75, 75))], truth=twin).verdict == "inconclusive"


def test_a_known_insert_is_sized_afresh(twin):
    insert = ("soft", 6, (0, 0), (50, 50))
    [finding] = diagnose(twin, [insert], known=[twin.laminate.insert("soft", 6, (0, 0), (37, 37))]).findings
    assert finding.known
    assert finding.defect.size == pytest.approx((50, 50), abs=4)


def test_dic_finds_an_insert_too(twin):
    bench = Bench.simulated(Twin(twin.spec, Load(displacement=3.0)), "dic", np.random.default_rng(0))
    insert = bench.comparison.twin.laminate.insert("stiff", 18, (0, 0), (100, 100))
    scan = scan_of(bench.trial([insert]))
    findings = judge(scan, damage_map_of([], scan.sites)).findings
    assert findings[0].defect.ply > 10
    assert abs(insert.local(findings[0].defect.center)[:2]).max() < 15


@pytest.mark.slow
@pytest.mark.parametrize("width", [1.0, 2.5])
def test_a_patchy_coating_is_not_taken_for_inserts_and_does_not_hide_a_plain_one(twin, width):
    patches = ndimage.gaussian_filter(
        np.random.default_rng(2).normal(size=(2, *twin.laminate.lattice.solid.shape)), (0, width, width)
    )
    gain = 1 + 0.015 * patches.ravel() / patches.std()
    assert {finding.kind for finding in diagnose(twin, gain=gain).findings} <= {"anomaly"}
    [finding] = diagnose(twin, [("stiff", 12, (0, 0), (75, 75))], gain=gain).findings
    assert dict(finding.plies)[12] > 0.2


def test_an_error_that_alternates_from_row_to_row_at_a_clamp_gives_no_finding(twin):
    rows = (175 - abs(twin.part.nodes[twin.part.faces].mean(axis=1)[:, 1])) // twin.surface.element_size
    assert diagnose(twin, noise=0.005, gain=1 + 0.02 * (-0.7) ** rows).verdict == "intact"
