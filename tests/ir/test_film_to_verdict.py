"""Simulated films, in perspective and with a camera's faults, from their frames to the verdict."""

import json

import numpy as np
import pytest

from parts import ALUMINIUM, POCKET, overlap, twin_of
from shm_core import pipeline
from shm_core.inspection import read_inspection
from shm_core.simulation.panels import sandwich
from shm_core.twin import Load, Twin
from shm_ir.films import open_film
from shm_ir.synthetic import Shoot, film, write_inspection

THERMAL = ALUMINIUM | {"alpha": 23e-6, "density": 2700, "specific_heat": 900}
CLOSE_UP = Shoot(shape=(160, 80), frames=150)


def diagnose(path):
    return pipeline.inspect(read_inspection(path), model="gat").diagnosis


def test_the_bare_command_finds_the_examples_insert(shm, tmp_path):
    run = shm("run", "--sensor", "ir", "--model", "gat", cwd=tmp_path)
    assert run.returncode == 0 and "simulated" in run.stdout.lower(), run.stderr
    result = json.loads((tmp_path / "shm-out" / "result.json").read_text())
    assert (result["verdict"], [finding["ply"] for finding in result["findings"]]) == ("damaged", [17])
    assert result["findings"][0]["center"][:2] == pytest.approx([100, 50], abs=5)
    assert (tmp_path / "shm-out" / "result.shm").stat().st_size < 2**21


def test_a_film_with_a_real_cameras_noise_gives_the_right_ply(shared, tmp_path):
    twin = Twin(
        sandwich({"shape": "curved-panel", "radius": 2000, "width": 400, "length": 300}), Load(displacement=2.5)
    )
    recorded = open_film([shared / "real" / "ir" / "PyradiSampleLWIR.ptw"]).whole()
    shoot = Shoot(shape=(136, 150), frame_rate=33.33, recorded=recorded, turn=(-0.2, 0.25, -0.1))
    insert = twin.laminate.insert("stiff", 14, (-50, 25), (100, 100))
    found = diagnose(write_inspection(tmp_path, twin, [film(twin, [insert], shoot, np.random.default_rng(0))], shoot))
    assert (found.verdict, [finding.defect.ply for finding in found.findings]) == ("damaged", [14])
    assert found.findings[0].defect.place[:2] == pytest.approx([-50, 25], abs=5)


@pytest.fixture(scope="module")
def actual():
    """The true coupon has a finer mesh than its twin."""
    return twin_of(material=THERMAL, element_size=0.8)


def coupon(folder, actual, defects, twin):
    return write_inspection(folder, twin, [film(actual, defects, CLOSE_UP, np.random.default_rng(0))], CLOSE_UP)


def test_a_pocket_in_a_metal_coupon_is_found(tmp_path, actual):
    path = coupon(tmp_path, actual, [POCKET], twin_of())
    path.write_text(path.read_text().replace("[sensor.ir]", '[sensor.ir]\nthermoelastic_constant = "aluminium"'))
    found = diagnose(path)
    assert found.verdict == "damaged" and overlap([finding.defect for finding in found.findings], [POCKET]) > 0.8


@pytest.mark.slow
def test_a_crack_is_found_in_a_film(tmp_path, actual):
    crack = actual.crack(np.array([[-2.5, 2, 0], [3.5, 2, 0]]))
    [finding] = diagnose(coupon(tmp_path, actual, [crack], twin_of(material=THERMAL))).findings
    assert finding.kind == "through crack" and finding.defect.length == pytest.approx(6, abs=0.5)


@pytest.mark.parametrize(("force", "verdict"), [(3500, "intact"), (1750, "inconclusive")], ids=["range", "amplitude"])
def test_a_sound_coupon_is_intact_unless_its_load_is_misstated(tmp_path, actual, force, verdict):
    assert diagnose(coupon(tmp_path, actual, [], twin_of(load={"force": force}, material=THERMAL))).verdict == verdict
