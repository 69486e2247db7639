import numpy as np
import pytest

from parts import ALUMINIUM, STRIP, on_face, twin_of

E, NU = ALUMINIUM.values()


def test_a_strip_stretches_and_narrows_by_hookes_law():
    twin = twin_of(stress_stiffening=False)
    strain = 3500 / (14 * 3 * E)
    left, right, low, high = on_face(twin, twin.respond().displacement, [(-5, 0), (5, 0), (0, -8), (0, 8)])
    assert (high - low)[1] / 16 == pytest.approx(strain, rel=1e-3)
    assert (right - left)[0] / 10 == pytest.approx(-NU * strain, rel=3e-3)


def test_an_imposed_displacement_gives_the_field_of_the_matching_force():
    pulled = twin_of(element_size=2).respond().displacement
    moved = twin_of(load={"displacement": pulled[:, 1].max()}, element_size=2).respond().displacement
    np.testing.assert_allclose(moved, pulled, atol=1e-6)


def test_a_hole_in_a_wide_plate_follows_kirsch():
    hole = {"shape": "circle", "center": [0, 0], "size": [8, 8]}
    plate = {"shape": "plate", "length": 200, "width": 100, "thickness": 0.5, "grip_length": 0, "holes": [hole]}
    twin = twin_of(plate, {"force": 5000}, stress_stiffening=False, element_size=2)
    radius, angle = (a.ravel() for a in np.meshgrid([4.0, 6.0, 9.0], np.linspace(0, np.pi / 2, 5)))
    outward = np.column_stack([np.sin(angle), np.cos(angle)])
    displacement = twin.respond().displacement
    across = [on_face(twin, displacement, sign * radius[:, None] * outward)[:, :2] for sign in (1, -1)]
    radial = ((across[0] - across[1]) * outward).sum(axis=1) / 2
    kappa, shear, ratio = (3 - NU) / (1 + NU), E / (2 + 2 * NU), (4 / radius) ** 2
    exact = (
        100
        * radius
        / (4 * shear)
        * ((kappa - 1) / 2 + ratio + (1 + (kappa + 1) * ratio - ratio**2) * np.cos(2 * angle))
    )
    np.testing.assert_allclose(radial, exact, atol=0.04 * exact.max())
    assert exact.max() > 1.4 * 100 * 9 / E  # the hole's own effect is far larger than the tolerance


@pytest.mark.parametrize("wall", [None, 2.0])
def test_a_beam_bends_as_beam_theory_says(wall):
    beam = {"shape": "beam", "length": 220, "height": 12, "thickness": 10, "wall": wall}
    twin = twin_of(beam, {"force": 300, "span": 200})
    second_moment = (10 * 12**3 - (6 * 8**3 if wall else 0)) / 12
    x = np.array([30.0, 50.0, 70.0])
    sag = on_face(twin, twin.respond().displacement, np.column_stack([x, 0 * x]))[:, 1]
    # Shear adds a straight line between the supports, which the second difference removes.
    assert np.diff(sag, 2)[0] / 20**2 == pytest.approx(300 * 50 / 2 / (E * second_moment), rel=0.01)


def test_tension_flattens_bending_as_a_beam_column():
    thin = STRIP | {"length": 130.0, "thickness": 1.0, "width": 8.0}
    material = {"youngs_modulus": E, "poissons_ratio": 0.0}
    twin = twin_of(thin, {"force": 400}, material, element_size=1)
    [shift] = twin.respond().changes([v for v in twin.variations if v.name == "grip shift along z"])
    y = np.linspace(-50, 50, 11)
    k = np.sqrt(400 / (E * 8 / 12))
    shape = k * y * np.cosh(50 * k) - np.sinh(k * y)
    found = on_face(twin, shift, np.column_stack([0 * y, y]))[:, 2]
    np.testing.assert_allclose(found, 0.5 + shape / (2 * shape[-1]), atol=2e-3)
    assert abs(found - (0.5 + 0.75 * y / 50 - 0.25 * (y / 50) ** 3)).max() > 0.02  # the cubic, with no stiffening
