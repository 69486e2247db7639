import numpy as np
import pytest

from shm_core.errors import InputError
from shm_core.settings import validate
from shm_core.testing import assert_conforms
from shm_core.twin import Load, Twin, TwinSpec
from shm_strain_gauge.placing import along_route, gauges_at
from shm_strain_gauge.reading import averaged
from shm_strain_gauge.sensor import StrainGaugeSensor

GAUGES = "name,x,y,angle\nG1,0,5,90\nG2,2.5,-5,0\n"
LOG = "time,G2,G1\n0,-301,1002.5\n1,-299,997.5\n2,-300,1000\n"
FIBRE = "distance,scan 1,scan 2\n0,5,7\n2,900,902\n4,1000,1002\n6,1100,1102\n8,3,3\n"
ROUTE = {"route": [[0, 0], [0, 6]], "start": 1}


def twin_of(geometry, load):
    material, analysis = (
        {"youngs_modulus": 70e3, "poissons_ratio": 0.3},
        {"element_size": 2.5, "stress_stiffening": False},
    )
    return Twin(TwinSpec.model_validate({"geometry": geometry, "material": material, "analysis": analysis}), load)


def predicted(twin, places, gauge_length):
    measurement = averaged(places, gauge_length, np.zeros((1, len(places.positions))))
    observation = StrainGaugeSensor().observe(measurement, twin)
    return observation.positions, observation.operator @ twin.respond().displacement.ravel()


@pytest.fixture
def read(tmp_path):
    def read(loaded, unloaded=None, gauges=None, **table):
        for key, text in (("loaded", loaded), ("unloaded", unloaded), ("gauges", gauges)):
            if text:
                (tmp_path / f"{key}.csv").write_text(text, encoding="utf-8")
                table[key] = f"{key}.csv"
        sensor = StrainGaugeSensor()
        return sensor.read(validate(sensor.Settings, table | {"gauge_length": 1}, tmp_path / "inspection.toml"))

    return read


def test_it_conforms():
    assert_conforms("sensor", "strain-gauge")


def test_a_rosette_in_tension_follows_mohrs_circle():
    plate = {"shape": "plate", "length": 140, "width": 20, "thickness": 3, "grip_length": 20}
    angles = np.array([0, 45, 90, 120])
    _, strain = predicted(twin_of(plate, Load(force=4200)), gauges_at(np.tile([2.0, 1.0], (4, 1)), angles), 3.0)
    np.testing.assert_allclose(strain, 1000 * (1.3 * np.sin(np.radians(angles)) ** 2 - 0.3), atol=2)


def test_a_fibre_on_a_beam_follows_the_bending_moment():
    beam = twin_of({"shape": "beam", "length": 220, "height": 15, "thickness": 6}, Load(force=400, span=200))
    positions, strain = predicted(beam, along_route(np.array([[20, -5], [80, -5]]), np.arange(1, 60), 1.0), 1.0)
    moment = 200 * (100 - positions[:, 0])
    np.testing.assert_allclose(strain, 1e6 * moment * 5 / (70e3 * 6 * 15**3 / 12), rtol=0.02)


def test_repeats_have_the_error_of_the_mean():
    rng, places = np.random.default_rng(0), gauges_at(np.zeros((2000, 2)), np.zeros(2000))
    measurement = averaged(places, 1.0, rng.normal(0, 10, (40, 2000)), rng.normal(0, 10, (3, 2000)))
    assert measurement.repeats.std() == pytest.approx(10 * np.sqrt(1 / 40 + 1 / 3), rel=0.03)


@pytest.mark.parametrize(
    ("log", "options"),
    [
        (LOG, {}),
        ("\ufeffLogger 7\n\nTime;g2 [µε];G1 (µε)\n0;-301;1002,5\n1;-299;997,5\n2;-300;1000\n", {}),
        ("time,G2,G1\n10:00:01,-0.03,0.1\n10:00:02,-0.03,0.1\n", {"unit": "percent"}),
        ("G1,G2\n1050,-280\n1050,\n1050,-280\n", {"unloaded": "G2,G1\n20,50\n20,50\n"}),
    ],
)
def test_gauges_are_matched_by_name(read, log, options):
    measurement = read(log, gauges=GAUGES, **options)
    np.testing.assert_allclose(measurement.values[:, 0], [1000, -300])
    np.testing.assert_allclose(measurement.positions, [[0, 5, 0], [2.5, -5, 0]])
    np.testing.assert_allclose(measurement.directions[:, 0], [[0, 1, 0], [1, 0, 0]], atol=1e-12)


def test_a_dead_gauge_is_not_valid(read):
    assert read("G1,G2,G3\n1000,nan,1\n1000,nan,1\n1000,-300,1\n", gauges=GAUGES).valid.tolist() == [True, False]


def test_only_the_bonded_length_of_a_fibre_counts(read):
    measurement = read(FIBRE, **ROUTE)
    np.testing.assert_allclose(measurement.positions[measurement.valid], [[0, 1, 0], [0, 3, 0], [0, 5, 0]], atol=1e-12)
    np.testing.assert_allclose(measurement.values[measurement.valid, 0], [901, 1001, 1101])


def test_a_route_turns_corners():
    places = along_route(np.array([[0, 0], [0, 10], [-5, 10]]), np.array([4, 10.2, 13]), 1.0)
    np.testing.assert_allclose(places.positions[:, :2], [[0, 4], [np.nan, np.nan], [-3, 10]])
    np.testing.assert_allclose(places.directions[2], [-1, 0, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("log", "options", "cause"),
    [
        (LOG, {}, "give either 'gauges'"),
        (LOG.replace("G1", "G7"), {"gauges": GAUGES}, "loaded.csv: needs one column of numbers named 'G1'"),
        (LOG, {"gauges": GAUGES.replace("G2", "g1")}, "gauges.csv: names the gauge 'g1' twice"),
        (LOG, {"gauges": GAUGES.replace("-5,0", ",0")}, "lacks the x, y or angle of 'G2'"),
        (LOG, {"gauges": GAUGES.replace("x,y", "x [in],y [in]")}, r"'x \[in\]' must be in mm"),
        (LOG, {"gauges": GAUGES, "unit": "strain"}, "the unit is another"),
        (LOG, {"gauges": GAUGES, "unloaded": LOG}, "not under load"),
        (FIBRE, ROUTE | {"distance_unit": "m"}, "none of it on the route"),
        (FIBRE.replace("distance", "distance [m]"), ROUTE, r"'distance \[m\]' must be in mm"),
        (FIBRE, ROUTE | {"unloaded": FIBRE.replace("\n8,", "\n9,")}, "not have the same distances"),
        (FIBRE.replace("\n4,", "\n1,"), ROUTE, "rising"),
    ],
)
def test_a_mistake_is_named(read, log, options, cause):
    with pytest.raises(InputError, match=cause):
        read(log, **options)
