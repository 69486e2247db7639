"""Models on laminates, and each sensor with the other's model."""

import numpy as np
import pytest
import tomli_w

from parts import POCKET, twin_of
from shm_core import ShmError, pipeline, read_inspection, registry
from shm_core.learning import planning, training
from shm_core.learning.dataset import Recipe, simulate
from shm_core.simulation import panels
from shm_core.twin import Load, Twin
from shm_dic import synthetic
from shm_ir.channels import STRESS
from shm_ir.observation import reading_operator

PANEL = {"shape": "curved-panel", "radius": 2500.0, "width": 400.0, "length": 350.0}


def write_map(folder, spec, inserts=()):

    twin = Twin(spec, Load(displacement=1.0))
    points = twin.part.nodes[twin.part.faces].mean(axis=1)
    response = twin.respond([twin.laminate.insert(*insert) for insert in inserts])
    values = reading_operator(twin, points, STRESS, {}) @ response.displacement.ravel()
    values += np.random.default_rng(0).normal(0, 0.002 * np.median(values), len(values))
    np.savetxt(
        folder / "map.csv", np.column_stack([points, values]), "%.6g", ",", header="x,y,z,stress_sum", comments=""
    )
    (folder / "twin.toml").write_text(tomli_w.dumps(spec.model_dump(mode="json", exclude_none=True)))
    tables = '[load]\ndisplacement = 1.0\n[sensor.ir]\nstress = "map.csv"\n'
    (folder / "inspection.toml").write_text(f'asset = "panel"\ntwin = "twin.toml"\n{tables}')
    return read_inspection(folder / "inspection.toml")


@pytest.mark.parametrize(("material", "ply"), [("stiff", 4), ("soft", 16)])
def test_the_shipped_network_alone_names_the_ply(tmp_path, material, ply):
    inspection = write_map(tmp_path, panels.sandwich(PANEL), [(material, ply, (25, -12.5), (100, 75))])
    [finding] = pipeline.inspect(inspection, model="gat", verify=False).diagnosis.findings
    assert finding.defect.ply == ply
    assert finding.defect.size == pytest.approx((100, 75), abs=14)


def test_a_lay_up_that_the_weights_never_saw_is_verified_or_inconclusive(tmp_path):
    options = {"model": "gat", "weights": registry.load("model", "gat").shipped["ir"]}
    spec = panels.sandwich(PANEL)
    plain = spec.layers[0].model_copy(update={"angles": (45, 0, -45, 90, 90, -45, 0, 45)})
    inspection = write_map(tmp_path, spec.model_copy(update={"layers": (plain,)}), [("soft", 7, (0, 0), (62.5, 62.5))])
    verified, alone = (pipeline.inspect(inspection, **options, verify=verify).diagnosis for verify in (True, False))
    assert (verified.verdict, [finding.defect.ply for finding in verified.findings]) == ("damaged", [7])
    assert (alone.verdict, [finding.kind for finding in alone.findings]) == ("inconclusive", ["anomaly"])
    assert all("never saw a laminate like this one" in " ".join(own.reasons) for own in (verified, alone))


def test_the_published_cases_are_77_places_in_18_plies():
    twin = panels.published_twin()
    cases = [case for [case] in panels.published_cases(twin.laminate, 0)]
    assert len({(case.ply, case.place) for case in cases}) == len(cases) == 1386
    assert {case.ply for case in cases} == set(range(2, 20))
    assert all(twin.laminate.taken_by(case).shares.sum() == pytest.approx(64) for case in cases[:200])


@pytest.mark.parametrize(("sensor", "model", "parts"), [("ir", "meshgraphnet", "panels"), ("dic", "gat", "coupons")])
@pytest.mark.slow
def test_each_sensor_trains_and_runs_with_the_other_s_model(tmp_path, sensor, model, parts):
    simulate(tmp_path / "cases", Recipe(sensor, 3, parts=parts), 28)
    weights = tmp_path / "weights.safetensors"
    training.train(tmp_path / "cases", weights, training.Options(model, epochs=1))
    if sensor == "ir":
        inspection = write_map(tmp_path, panels.sandwich(PANEL), [("stiff", 12, (0, 0), (50, 50))])
    else:
        inspection = read_inspection(
            synthetic.write_inspection(tmp_path, twin_of(), [POCKET], np.random.default_rng(0))
        )
    result = pipeline.inspect(inspection, model=model, weights=weights)
    assert result.diagnosis.verdict == "damaged", result.diagnosis.reasons
    assert 0 < result.damage_map.probability.max() < 1


def test_a_plan_for_a_panel_takes_the_noise_in_either_unit():
    twin = Twin(panels.sandwich(PANEL), Load(displacement=1.0))
    (quiet, _), (loud, curve) = (planning.plan(twin, "ir", noise, trials=20) for noise in ("0.5 mK", "3 MPa"))
    assert np.median(quiet.smallest) < np.median(loud.smallest)
    assert curve.hits.any()
    with pytest.raises(ShmError, match="K or MPa"):
        planning.plan(twin, "ir", 1.0)
