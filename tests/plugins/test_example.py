"""The strain-gauge plugin in examples/, which the core knows nothing of."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from shm_core import pipeline
from shm_core.inspection import read_inspection
from shm_core.records import Defect
from shm_core.twin import Load, Twin, read_twin
from shm_dic.synthetic import write_inspection

SOURCE = Path(__file__).parents[2] / "examples" / "shm-strain-gauge"


@pytest.fixture
def example(site, announce):
    """Its bundled inspection, with a coarser twin for speed."""
    folder = shutil.copytree(SOURCE / "shm_strain_gauge", site / "shm_strain_gauge") / "example"
    announce("shm-strain-gauge", "shm_strain_gauge")
    (folder / "twin.toml").write_text((folder / "twin.toml").read_text() + "[analysis]\nelement_size = 1.7\n")
    return folder


def test_it_installs_passes_its_own_tests_and_uninstalls(environment):
    before = environment.contents()
    environment.shm("plugins", "install", SOURCE)
    run = environment.module("pytest", "-q", "-p", "no:cacheprovider", SOURCE / "tests")
    assert run.returncode == 0, run.stdout
    environment.shm("plugins", "uninstall", SOURCE)
    assert environment.contents() == before


@pytest.mark.slow
def test_one_line_of_fibre_finds_a_large_void(example, command):
    inspection = example / "inspection.toml"
    command("simulate", "cases", "--sensor", "strain-gauge", "--inspection", inspection, "--cases", 28, "--workers", 1)
    command("train", "cases", "--epochs", 1)
    command("run", "--sensor", "strain-gauge", "--weights", "weights.safetensors")
    result = json.loads(Path("shm-out/result.json").read_text())
    [finding] = result["findings"]
    assert result["verdict"] == "damaged"
    assert np.all(abs(np.subtract(finding["center"], [0, 8, -2])) < [3, 1, 0.5])
    assert finding["volume"] == pytest.approx(12 * 12 * 2, rel=0.3)


def test_a_new_sensor_needs_no_weights(example, command):
    command("run", "--sensor", "strain-gauge", "--no-model")
    result = json.loads(Path("shm-out/result.json").read_text())
    assert (result["verdict"], result["provenance"]["weights"]) == ("damaged", {})
    assert result["findings"][0]["center"][1] == pytest.approx(8, abs=1)


def add_gauges(inspection, twin, defects, gain, noise):
    """Six gauges along the load, clear of the defects, logged ten times."""
    from shm_strain_gauge.observing import strain_operator
    from shm_strain_gauge.placing import gauges_at

    xy = np.array([(x, y) for x in (-5, 5) for y in (-24, -16, -8)], dtype=float)
    places = gauges_at(xy, np.full(6, 90))
    operator = strain_operator(twin.surface, places.positions, places.directions, 3.0)
    scatter = np.random.default_rng(0).normal(0, noise, (10, 6))
    scans = gain * operator @ twin.respond(defects).displacement.ravel() + scatter - scatter.mean(axis=0)
    rows = "".join(f"G{n},{x},{y},90\n" for n, (x, y) in enumerate(xy))
    inspection.with_name("gauges.csv").write_text(f"name,x,y,angle\n{rows}")
    np.savetxt(inspection.with_name("log.csv"), scans, "%.1f", ",", header="G0,G1,G2,G3,G4,G5", comments="")
    table = '[sensor.strain-gauge]\nloaded = "log.csv"\ngauges = "gauges.csv"\ngauge_length = 3\n'
    inspection.write_text(inspection.read_text().removesuffix(table) + table)


def test_each_sensor_counts_by_its_own_noise(example, tmp_path):
    twin = Twin(read_twin(example / "twin.toml"), Load(force=4000))
    inspection = write_inspection(tmp_path, twin, [], np.random.default_rng(0), frames=(0, 1), departure=0, step=1.0)

    def compliance(*sensors):
        return pipeline.compare(*pipeline.survey(read_inspection(inspection, sensors))).adjustments()[0]

    for noise in (3, 1000):
        add_gauges(inspection, twin, [], gain=1.04, noise=noise)
        alone, both = [compliance("dic"), compliance("strain-gauge")], compliance("dic", "strain-gauge")
        weights = [one.error**-2 for one in alone]
        assert (weights[1] / sum(weights) > 0.1) == (noise == 3)
        apart = np.average([one.value for one in alone], weights=weights)
        if noise == 3:  # DIC also fixes the bending, which the gauges alone cannot tell from softness
            assert apart < both.value < alone[1].value and both.error < sum(weights) ** -0.5
        else:
            assert both.value == pytest.approx(apart, abs=0.005)


def test_one_run_takes_both_sensors(example, tmp_path, command):
    twin, pocket = (
        Twin(read_twin(example / "twin.toml"), Load(force=4000)),
        Defect("rectangle", (1, 10, 0), (8, 8), (1.5, 3)),
    )
    inspection = write_inspection(
        tmp_path, twin, [pocket], np.random.default_rng(0), frames=(3, 3), departure=0, step=0.8
    )
    add_gauges(inspection, twin, [pocket], gain=1, noise=5)
    command("run", "--sensor", "dic", "--sensor", "strain-gauge")
    [finding] = json.loads(Path("shm-out/result.json").read_text())["findings"]
    np.testing.assert_allclose(finding["center"], pocket.center, atol=0.5)
    assert "strain-gauge" in Path("shm-out/report.html").read_text(encoding="utf-8")
