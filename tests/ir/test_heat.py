"""Conduction against closed forms, and what the phase, the motion and the frequency are used for."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg

from ir.scenes import read
from parts import ALUMINIUM, twin_of
from shm_core import pipeline
from shm_core.comparison import make_view
from shm_core.diagnosis.judge import scan_of
from shm_core.errors import InputError, ShmError
from shm_core.inspection import read_inspection
from shm_core.records import Measurement, Split
from shm_core.simulation.bench import TYPICAL_POSE
from shm_core.twin import Load, Twin, TwinSpec
from shm_delaminations.sightings import sightings
from shm_ir.advice import frequency_advice
from shm_ir.channels import STRESS
from shm_ir.heat.face import Face
from shm_ir.heat.plies import Layer, reaching_the_face
from shm_ir.observation import model_of
from shm_ir.sensor import IrSensor
from shm_ir.synthetic import Shoot, film, write_inspection

METAL = ALUMINIUM | {"alpha": 23e-6, "density": 2700, "specific_heat": 900, "conductivity": 150}
PLY = {"e1": 140e3, "e2": 9e3, "g12": 4.6e3, "g23": 3e3, "nu12": 0.31, "nu23": 0.45}
PLY |= {"alpha1": -0.5e-6, "alpha2": 30e-6, "density": 1550, "specific_heat": 950}
DIFFUSIVITY = 1e6 * 150 / 2700 / 900  # mm²/s
PLATE = {"shape": "plate", "length": 80, "width": 24, "thickness": 3, "grip_length": 15}
RELEASE_FILM = Split("circle", (-8, 10, 0), (22, 22), (0.2, 0.2), interface=7, resistance=3e-4)


@pytest.fixture(scope="module")
def plate():
    return twin_of(PLATE, {"force": 7000.0}, METAL, stress_stiffening=False)


@pytest.fixture(scope="module")
def laminate():
    layers = [{"material": "ply", "thickness": 0.2, "angles": [0, 90, 45, -45, -45, 45, 90, 0]}]
    geometry = {"shape": "panel", "width": 70, "length": 100, "grip_length": 0}
    return Twin(TwinSpec(geometry=geometry, layers=layers, materials={"ply": PLY}), Load(force=18e3))


@pytest.mark.parametrize("frequency", [1.0, 5.0, 20.0, 80.0])
def test_a_bent_plate_agrees_with_the_closed_form(plate, frequency):
    """With a stress that is linear through the wall, the face keeps 1 − tanh(x)/x of its signal."""
    x, y, z = (plate.part.nodes - plate.part.nodes.mean(axis=0)).T
    bent = 1e-4 * np.column_stack([-0.33 * x * z, y * z, -(y**2 + 0.33 * (z**2 - x**2)) / 2])
    middle = np.array([[0.3, 0.3, 0.0]])
    face = Face.at(plate, plate.part.nodes[plate.part.faces].mean(axis=1))
    conducted = model_of(face, STRESS, {"load_frequency": frequency}).signal(bent)
    [kept] = conducted[plate.surface.locate(middle).triangles // 2] / (1e-4 * 1.5 * METAL["youngs_modulus"])
    half = 1.5 * np.sqrt(2j * np.pi * frequency / DIFFUSIVITY)
    assert abs(kept / (1 - np.tanh(half) / half) - 1) < 0.02


def test_layers_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    for _ in range(5):
        heights, conductivities, sources = rng.uniform([[0.02], [0.2], [-1]], [[0.3], [1], [1]], (3, 5))
        layers = [Layer(*own, 1.5e6, np.eye(2)) for own in zip(heights, conductivities)]
        step, conductivity, source = (own.repeat(200) for own in (heights / 200, conductivities, sources))
        between = 1 / np.convolve(step / conductivity / 2, [1, 1], "valid")
        stored = 2j * np.pi * 6 * 1.5 * step
        bands = [np.r_[0, -between], stored + np.r_[0, between] + np.r_[between, 0], np.r_[-between, 0]]
        expected = linalg.solve_banded((1, 1), bands, stored * source)[0]
        assert reaching_the_face(layers, 6.0).sum(axis=1) @ sources == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("travel", [1.0, 12.0])
def test_motion_is_measured_and_taken_out(tmp_path, plate, travel):
    still = Shoot(shape=(128, 80), frames=120, patches=0, grain=0.03, bad_share=0, noise=0.01)
    found = []
    for shoot in (still, replace(still, travel=(0.8 * travel, 0.6 * travel))):
        np.save(tmp_path / "film.npy", film(plate, [], shoot, np.random.default_rng(0)))
        found.append(read(tmp_path, film="film.npy", frame_rate=50, kelvin_per_count=0.01, ambient=296))
    assert found[0].quality["motion_in_pixels"] < 0.3
    assert found[1].quality["motion_in_pixels"] == pytest.approx(travel, rel=0.15)
    before, after = (abs(own.values @ [1, 1j]).reshape(still.shape)[35:93, 28:52] for own in found)
    assert (after - before).std() < 0.06 * before.mean()  # left in, the paint's grain gives 0.25 to 0.65


@pytest.mark.slow
def test_a_crack_gets_its_k_from_maps_of_amplitude_and_phase_at_two_frequencies(tmp_path, plate):
    path = write_inspection(tmp_path, plate, [], Shoot())
    points = plate.front.part.nodes[plate.front.part.faces].mean(axis=1)
    response, tables = plate.respond([plate.crack(np.array([[-3.0, 2, 0], [4, 2, 0]]))]), ""
    for frequency, table in ((6, ""), (25, "load_cases.")):
        blank = Measurement(points, (STRESS,) * 2, np.ones((len(points), 2)), np.ones(len(points), bool))
        blank = replace(blank, quality={"load_frequency": frequency})
        view = make_view("ir", IrSensor(), blank, TYPICAL_POSE, plate)
        opened = np.tensordot(response.amplitudes(response.uncracked.displacement), response.readings(view), 1)
        signal = (view.under_load(response.uncracked) + opened + np.random.default_rng(0).normal(size=opened.shape)) @ [
            1,
            1j,
        ]
        columns = [view.observation.positions[:, :2], abs(signal), 40 - np.angle(signal, deg=True)]
        np.savetxt(
            tmp_path / f"{frequency}.csv",
            np.column_stack(columns),
            "%.5g",
            ",",
            header="x,y,amplitude,phase",
            comments="",
        )
        tables += "[[load_cases]]\n" * bool(table) + f"[{table}load]\nforce = 7000\n[{table}sensor.ir]\n"
        tables += f'stress = "{frequency}.csv"\nfrequency = {frequency}\nphase_is = "lag"\n'
    path.write_text('asset = "a"\ntwin = "twin.toml"\n' + tables)
    [finding] = pipeline.inspect(read_inspection(path), model="none").diagnosis.findings
    handbook = 7000 / 72 * np.sqrt(np.pi * 3.5e-3 / np.cos(np.pi * 3.5 / 24))
    assert finding.kind == "through crack" and finding.defect.length == pytest.approx(7, abs=0.4)
    assert [tip.k_i for tip in finding.tips] == pytest.approx([handbook] * 2, rel=0.06)


def test_a_film_under_a_ply_shows_in_plain_tension(tmp_path, laminate):
    shoot = Shoot(shape=(140, 110), noise=0.008, patches=0, frames=150)
    path = write_inspection(
        tmp_path, laminate, [film(laminate, [RELEASE_FILM], shoot, np.random.default_rng(0))], shoot
    )
    diagnosis = pipeline.inspect(read_inspection(path), model="none").diagnosis
    [finding] = diagnosis.findings
    assert (diagnosis.verdict, finding.kind, finding.defect.interface) == ("damaged", "delamination", 7)
    assert finding.defect.size == pytest.approx([22, 22], rel=0.15)


def test_an_outline_is_sighted_before_any_fit_and_noise_has_none(tmp_path, laminate):
    shoot, found = Shoot(shape=(140, 110), noise=0.008, patches=0, frames=150), []
    for defects in ([RELEASE_FILM], []):
        path = write_inspection(tmp_path, laminate, [film(laminate, defects, shoot, np.random.default_rng(1))], shoot)
        twin, surveys = pipeline.survey(read_inspection(path))
        scan, shell = scan_of(pipeline.compare(twin, surveys)), twin.splits.shell
        found.append(list(sightings(scan.of("delamination"), shell, range(1, 8))))
    assert found[0][0].center == pytest.approx(RELEASE_FILM.center[:2], abs=shell.size)
    assert found[0][0].diameter == pytest.approx(22, rel=0.15)
    assert not found[1]


def test_images_of_amplitude_and_phase_are_joined(tmp_path):
    degrees = np.tile(np.linspace(-20, 20, 30), (20, 1))
    np.save(tmp_path / "amplitude", np.full(degrees.shape, 50.0))
    np.save(tmp_path / "phase", degrees + 70)
    keys = {"stress": "amplitude.npy", "phase": "phase.npy", "frequency": 5}
    found = read(tmp_path, **keys, phase_is="lag")
    assert found.values @ [1, 1j] == pytest.approx(50 * np.exp(-1j * np.radians(degrees.ravel())), abs=1e-4)
    assert (found.quality["load_frequency"], found.quality["sign_known"]) == (5, 0)
    with pytest.raises(ShmError, match="phase_is"):
        read(tmp_path, **keys)
    np.save(tmp_path / "phase", degrees[1:])
    with pytest.raises(InputError, match="phase.npy: .* same size"):
        read(tmp_path, **keys, phase_is="lag")


def test_the_advised_frequency_keeps_heat_within_half_the_wall(plate):
    assert frequency_advice(plate).startswith(f"about {DIFFUSIVITY / np.pi / 1.5**2:.2g} Hz, filmed")
