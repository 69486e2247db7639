"""Tests that look as if they decide something, and do not."""

from dataclasses import replace

import numpy as np
import pytest

from blocks import write_block
from diagnosis.simulated import COARSE, edit_frames, inspected, said, written
from parts import ALUMINIUM, POCKET, STRIP, twin_of
from shm_core import ShmError, pipeline, read_inspection
from shm_core.diagnosis.judge import judge, scan_of
from shm_core.learning.planning import plan
from shm_core.records import Defect, Measurement, Survey
from shm_core.simulation.bench import TYPICAL_POSE, damage_map_of
from shm_core.twin import Load, Twin, TwinSpec
from shm_core.validation.agreement import validate_twin
from shm_ir.channels import STRESS
from shm_ir.observation import reading_operator

CFRP = {"e1": 136_600, "e2": 9650, "g12": 5200, "g23": 3400, "nu12": 0.29, "nu23": 0.4}


def test_a_displacement_alone_is_said_to_show_no_even_loss_of_wall(tmp_path):
    moved = {"displacement": 0.07}
    thin = twin_of(STRIP | {"thickness": 1.8}, moved, **COARSE)
    diagnosis = inspected(written(tmp_path, twin=twin_of(load=moved, **COARSE), actual=thin)).diagnosis
    assert "does not show at all" in said(diagnosis) and "up to" not in said(diagnosis)


def test_with_the_force_as_well_that_loss_shows(tmp_path):
    thin = twin_of(STRIP | {"thickness": 1.8}, **COARSE)
    path = written(tmp_path, twin=twin_of(load={"force": 3500, "displacement": 0.12}, **COARSE), actual=thin)
    diagnosis = inspected(path).diagnosis
    assert diagnosis.verdict != "intact" and "more than the twin" in said(diagnosis)


def test_points_that_are_lost_only_under_load_rule_out_intact(tmp_path):
    path = written(tmp_path)

    def lose(table):
        table[(abs(table[:, 0]) < 4) & (abs(table[:, 1] - 8) < 2), :7] = [0, 0, 0, 0, 0, 0, -1]

    edit_frames(tmp_path, lose, "loaded/*.csv")
    diagnosis = inspected(path).diagnosis
    assert diagnosis.verdict == "inconclusive" and "lost under load" in said(diagnosis)
    assert [finding.kind for finding in diagnosis.findings] == ["anomaly"]
    assert diagnosis.findings[0].defect.place[:2] == pytest.approx((0, 8), abs=1)


@pytest.mark.slow
def test_a_baseline_that_did_not_size_its_damage_cannot_hide_it(tmp_path):
    first, second = (written(tmp_path / str(seed), [POCKET], seed=seed) for seed in (0, 1))
    unverified = inspected(first, verify=False)
    with pytest.raises(ShmError, match="not verified"):
        inspected(second, baseline=unverified)
    undecided = replace(unverified.diagnosis, verdict="inconclusive", verified=True, findings=())
    diagnosis = inspected(second, baseline=replace(unverified, diagnosis=undecided)).diagnosis
    assert diagnosis.verdict == "inconclusive" and "baseline was inconclusive" in said(diagnosis)


@pytest.mark.parametrize(("factor", "slip"), [(4.448, "lbf"), (9.807, "kgf"), (2, "amplitude")])
def test_a_force_in_another_unit_is_named_and_is_no_damage(tmp_path, factor, slip):
    typed = twin_of(load={"force": 3500 / factor}, **COARSE)
    path = written(tmp_path, twin=typed, actual=twin_of(**COARSE))
    diagnosis = inspected(path).diagnosis
    assert (diagnosis.verdict, diagnosis.findings) == ("inconclusive", ()) and slip in diagnosis.reasons[0]
    assert validate_twin(read_inspection(path)).faults == diagnosis.reasons[:1]


def test_a_corner_of_a_mesh_is_not_the_whole_of_it(tmp_path):
    path = written(tmp_path, share=0.25, departure=0)
    write_block(tmp_path / "strip.inp", (4, 16, 1), lambda grid: (grid - [0.5, 0.5, 1]) * [14, 60, 3])
    (tmp_path / "twin.toml").write_text("""
        [geometry]
        shape = "mesh"
        file = "strip.inp"
        supports = [{ set = "y0" }, { set = "y1", hold = "xz" }]
        load = { set = "y1", direction = "y", together = true }
        [material]
        youngs_modulus = 70000
        poissons_ratio = 0.33
    """)
    diagnosis = inspected(path).diagnosis
    assert diagnosis.verdict == "inconclusive" and "was measured" in said(diagnosis)


def stiffened(folder, size, depth, modulus=70_000):
    """The opposite of a void's effect, as a stiffer place gives."""
    actual = twin_of(material=ALUMINIUM | {"youngs_modulus": modulus}, **COARSE)
    effect = actual.respond([Defect("circle", (1, 6, 0), (size, size), depth)]).displacement
    actual.respond().displacement = 2 * actual.respond().displacement - effect
    return inspected(written(folder, actual=actual, departure=0)).diagnosis


@pytest.mark.parametrize("zone", [(5, (0.9, 2.1)), pytest.param((7, (0.6, 2.4), 67_000), marks=pytest.mark.slow)])
def test_a_fit_that_is_rejected_leaves_only_an_anomaly(tmp_path, zone):
    diagnosis = stiffened(tmp_path, *zone)
    assert diagnosis.verdict == "inconclusive" and np.isnan(diagnosis.stiffness_loss)
    assert {finding.kind for finding in diagnosis.findings} == {"anomaly"}
    assert min(np.linalg.norm(finding.defect.center - [1, 6, 0]) for finding in diagnosis.findings) < 4


@pytest.mark.slow
def test_a_stiff_place_that_passes_for_a_wrong_load_is_still_named(tmp_path):
    reasons = said(stiffened(tmp_path, 7, (0.6, 2.4)))
    assert "less than the twin" in reasons and "with an anomaly at" in reasons


@pytest.mark.slow
def test_the_peak_stress_at_a_sound_hole_is_the_handbooks(tmp_path):
    plate = STRIP | {"width": 20.0, "holes": [{"shape": "circle", "center": [0, 0], "size": [5, 5]}]}
    diagnosis = inspected(written(tmp_path, twin=twin_of(plate, {"force": 4500}, **COARSE))).diagnosis
    assert diagnosis.verdict == "intact" and diagnosis.peak_stress == pytest.approx(2.432 * 100, rel=0.04)


@pytest.mark.parametrize(("material", "force"), [({"yield_strength": 276}, 15e3), ({}, 40e3)])
def test_no_plan_is_made_for_a_load_that_would_yield_the_part(material, force):
    twin = twin_of(
        load={"force": force}, material={"youngs_modulus": 70e3, "poissons_ratio": 0.33} | material, **COARSE
    )
    with pytest.raises(ShmError, match="would yield"):
        plan(twin, "dic", "0.2 um", trials=20)


def test_the_really_measured_steel_coupon_is_intact(shared):
    diagnosis = inspected(shared / "real" / "parts" / "steel-open-hole" / "inspection.toml").diagnosis
    assert (diagnosis.verdict, diagnosis.findings) == ("intact", ())


def laminate(angles):
    geometry = {"shape": "panel", "length": 120, "width": 36}
    layers = [{"material": "cfrp", "thickness": 0.25, "angles": angles}]
    tables = {
        "geometry": geometry,
        "layers": layers,
        "materials": {"cfrp": CFRP, "ptfe": {"youngs_modulus": 500, "poissons_ratio": 0.4}},
    }
    tables |= {"defects": {"inserts": ["ptfe"]}, "analysis": {"element_size": 3, "stress_stiffening": False}}
    return Twin(TwinSpec.model_validate(tables), Load(force=8000))


def mapped(twin, truth, noise, gain=lambda points: 1):
    """The diagnosis of a map of the outer face's stress."""
    points = truth.part.nodes[truth.part.faces[: -truth.part.back]].mean(axis=1)
    values = gain(points) * (reading_operator(truth, points, STRESS, {}) @ truth.respond().displacement.ravel())
    values += np.random.default_rng(1).normal(0, noise * np.median(abs(values)), len(values))
    measurement = Measurement(points, (STRESS,), values[:, None], np.ones(len(points), bool))
    scan = scan_of(pipeline.compare(twin, [Survey("ir", {"force": 8000}, measurement, "identity", TYPICAL_POSE)]))
    return judge(scan, damage_map_of([], scan.sites))


@pytest.mark.parametrize(("noise", "verdict"), [(0.002, "intact"), (0.1, "inconclusive")])
def test_a_laminate_is_not_intact_if_only_an_insert_as_wide_as_it_would_show(noise, verdict):
    twin = laminate([0, 45, -45, 90, 90, -45, 45, 0])
    diagnosis = mapped(twin, twin, noise)
    assert diagnosis.verdict == verdict


def test_a_laminate_that_is_uneven_over_short_lengths_gives_no_finding():
    def mottled(points):
        rng = np.random.default_rng(3)
        waves, phases = rng.normal(0, 1 / 6, (2, 200)), rng.uniform(0, 2 * np.pi, 200)
        return 1 + 0.02 * np.sqrt(2) * np.cos(points[:, :2] @ waves + phases).sum(axis=1) / np.sqrt(200)

    twin = laminate([0, 45, -45, 90, 90, -45, 45, 0])
    assert not mapped(twin, twin, 0.002, mottled).findings


def test_a_ply_at_a_wrong_angle_is_not_a_wrong_calibration():
    diagnosis = mapped(laminate([0, 45, -45, 90, 90, -45, 45, 0]), laminate([0, 45, -45, 0, 90, -45, 45, 0]), 0.002)
    assert diagnosis.verdict == "inconclusive" and "another angle" in said(diagnosis)
