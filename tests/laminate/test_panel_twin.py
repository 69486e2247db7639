"""Laminates in the twin, against lamination theory and against another solver's ply-by-ply panels."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from shm_core import ShmError
from shm_core.records.cylinder import bend, unroll
from shm_core.simulation.panels import CFRP, published_twin, sandwich
from shm_core.twin import Load, Twin, TwinSpec
from shm_ir.channels import STRESS, TEMPERATURE
from shm_ir.observation import reading_operator

FLAT = {"shape": "panel", "width": 150.0, "length": 200.0}
FOAM = {"youngs_modulus": 180.0, "poissons_ratio": 0.286}


def laminate(angles, geometry=FLAT, core=None, load=None, size=12.5, **more):
    skin = {"material": "cfrp", "thickness": 0.3, "angles": angles}
    layers = [skin, {"material": "foam", "thickness": core}, skin] if core else [skin]
    values = {"geometry": geometry, "layers": layers, "materials": {"cfrp": CFRP, "foam": FOAM}}
    spec = TwinSpec.model_validate(values | {"analysis": {"stress_stiffening": False, "element_size": size}} | more)
    return Twin(spec, Load(**(load or {"displacement": 0.2})))


def ply_stiffness(degrees):
    """The textbook's transformed reduced stiffness, in x and y, for fibres turned anticlockwise from y."""
    compliance = np.diag([1 / CFRP["e1"], 1 / CFRP["e2"], 1 / CFRP["g12"]])
    compliance[0, 1] = compliance[1, 0] = -CFRP["nu12"] / CFRP["e1"]
    c, s = np.cos(np.radians(90 + degrees)), np.sin(np.radians(90 + degrees))
    turn = np.array([[c * c, s * s, c * s], [s * s, c * c, -c * s], [-2 * c * s, 2 * c * s, c * c - s * s]])
    return turn.T @ np.linalg.inv(compliance) @ turn, np.linalg.inv(compliance) @ turn


@pytest.mark.parametrize("angles", [[0, 45, 90, -45, -45, 90, 45, 0], [30, -30, -30, 30], [90, 0, 90]])
def test_the_middle_of_a_long_strip_follows_lamination_theory(angles):
    twin = laminate(angles, {"shape": "panel", "width": 50.0, "length": 500.0}, load={"force": 2000.0})
    z = 0.3 * (np.arange(len(angles) + 1) - len(angles) / 2)
    stretching = sum(ply_stiffness(angle)[0] * step for angle, step in zip(angles, np.diff(z)))
    strain = np.linalg.solve(stretching, [0, 2000 / 50, 0])
    stresses = (ply_stiffness(angles[-1])[1] @ strain)[:2]
    place, displacement = np.array([[6.0, 6.0, 0.0]]), twin.respond().displacement.ravel()
    assert reading_operator(twin, place, STRESS, {}) @ displacement == pytest.approx(stresses.sum(), rel=2e-3)
    cooling = -296 * 1e6 * stresses @ [CFRP["alpha1"], CFRP["alpha2"]] / (1570 * 1000)
    assert reading_operator(twin, place, TEMPERATURE, {"ambient": 296}) @ displacement == pytest.approx(
        cooling, rel=0.01
    )
    assert twin.material.youngs_modulus == pytest.approx(2000 / (50 * np.ptp(z)) / strain[1], rel=1e-3)


def test_an_unsymmetric_strip_curls_across_its_width_as_lamination_theory_says():
    twin = laminate([0, 90], {"shape": "panel", "width": 50.0, "length": 1000.0}, load={"force": 500.0})
    plies = [(ply_stiffness(0)[0], -0.3, 0.0), (ply_stiffness(90)[0], 0.0, 0.3)]
    a, b, d = (sum(q * (top**n - bottom**n) / n for q, bottom, top in plies) for n in (1, 2, 3))
    free = np.ix_([0, 1, 3], [0, 1, 3])  # the grips keep it straight along y
    curvature = np.linalg.solve(np.block([[a, b], [b, d]])[free], [0, 500 / 50, 0])[2]
    across = (abs(twin.part.nodes[:, 1:]) < 1e-6).all(axis=1)
    bent = np.polyfit(twin.part.nodes[across, 0], twin.respond().displacement[across, 2], 2)[0]
    assert -2 * bent == pytest.approx(curvature, rel=0.03)


def by_calculix(folder, twin, insert):
    """The faces' displacements, with one incompatible-mode brick through each ply of each cell."""
    lattice, laminae = twin.laminate.lattice, twin.laminate.layup.laminae
    z, patch = np.array([laminae[0].z[0], *(lamina.z[1] for lamina in laminae)]), twin.laminate.taken_by(insert)
    nodes = bend(lattice.places[:, None], z, 0.0).reshape(-1, 3)
    deck = ["*NODE,NSET=ALL", *(f"{n},{x:.6f},{y:.6f},{h:.6f}" for n, (x, y, h) in enumerate(nodes, 1))]
    e1, e2, g12, g23, nu12, nu23 = (CFRP[key] for key in ("e1", "e2", "g12", "g23", "nu12", "nu23"))
    deck += ["*MATERIAL,NAME=CFRP", "*ELASTIC,TYPE=ENGINEERING CONSTANTS"]
    deck += [f"{e1},{e2},{e2},{nu12},{nu12},{nu23},{g12},{g12}", f"{g23}"]
    own = twin.spec.insert_materials[insert.material]
    for name, (modulus, ratio) in {"FOAM": FOAM.values(), "INSERT": (own.youngs_modulus, own.poissons_ratio)}.items():
        deck += [f"*MATERIAL,NAME={name}", "*ELASTIC", f"{modulus},{ratio}"]
    for level, lamina in enumerate(laminae):
        bricks = np.hstack([len(z) * lattice.cell_columns + level + side + 1 for side in (0, 1)])
        replaced = np.isin(np.arange(len(bricks)), patch.cells) & (lamina.ply == insert.ply)
        sine, cosine = np.sin(np.radians(lamina.angle)), np.cos(np.radians(lamina.angle))
        deck += [f"*ORIENTATION,NAME=O{level}", f"{-sine:.8f},{cosine:.8f},0,{-cosine:.8f},{-sine:.8f},0"]
        for name, chosen in (("CFRP" if lamina.ply else "FOAM", ~replaced), ("INSERT", replaced)):
            rows = [",".join(map(str, [level * len(bricks) + n + 1, *bricks[n]])) for n in np.flatnonzero(chosen)]
            section = f"*SOLID SECTION,ELSET={name}{level},MATERIAL={name},ORIENTATION=O{level}"
            deck += [f"*ELEMENT,TYPE=C3D8I,ELSET={name}{level}", *rows, section] * bool(rows)
    deck += ["*STEP", "*STATIC", "*BOUNDARY"]
    for n in np.flatnonzero(abs(nodes[:, 1]) > twin.spec.geometry.length / 2 - 1e-6):
        deck += [f"{n + 1},1,3", f"{n + 1},2,2,{0.2 * (nodes[n, 1] > 0)}"]
    (folder / "job.inp").write_text("\n".join([*deck, "*NODE PRINT,NSET=ALL", "U", "*END STEP", ""]))
    subprocess.run(["ccx", "job"], cwd=folder, check=True, capture_output=True)
    solved = np.loadtxt((folder / "job.dat").read_text().splitlines()[3:], max_rows=len(nodes))[:, 1:]
    levels = [*(section[0] for section in twin.laminate.layup.sections), len(laminae)]
    return solved.reshape(-1, len(z), 3)[:, levels].ravel()


@pytest.mark.skipif(not shutil.which("ccx") and not os.environ.get("CI"), reason="CalculiX (ccx) is not installed")
@pytest.mark.parametrize(("material", "ply", "core"), [("stiff", 7, 10.0), ("soft", 2, 10.0), ("soft", 1, None)])
def test_an_insert_against_calculix(tmp_path, material, ply, core):
    twin = laminate([0, 45, -45, 0], {"shape": "panel", "width": 200.0, "length": 225.0}, core)
    insert, nothing = (twin.laminate.insert(material, ply, (12.5, -12.5), (side, side)) for side in (50.0, 0.0))
    middles = twin.part.nodes[twin.part.faces].mean(axis=1)
    read = reading_operator(twin, middles[(abs(middles[:, :2]) < 70).all(axis=1)], STRESS, {})
    exact = read @ (by_calculix(tmp_path, twin, insert) - by_calculix(tmp_path, twin, nothing))

    def error(defect):
        ours = read @ (twin.respond([defect]).displacement - twin.respond().displacement).ravel()
        return np.linalg.norm(ours - exact) / np.linalg.norm(exact)

    assert error(insert) < 0.06
    assert error(twin.laminate.insert(material, ply + 1, (12.5, -12.5), (50.0, 50.0))) > 0.15


def test_the_published_panel_against_another_solver_s_intact_field(shared):
    with np.load(shared / "benchmark" / "panels.npz") as stored:
        flat, exact = np.stack(np.meshgrid(stored["s"], stored["y"]), axis=-1), stored["intact"].sum(axis=-1)
    twin, solid = published_twin(), np.isfinite(exact[0])
    points = np.vstack([bend(flat[solid], z, 1 / 2000) for z in (-22.0, 0.0)])
    errors = reading_operator(twin, points, STRESS, {}) @ twin.respond().displacement.ravel() - exact[:, solid].ravel()
    assert np.median(abs(errors)) < 1e-3 * np.nanmedian(exact)
    assert errors.std() < 5e-3 * np.nanmedian(exact)


def test_a_force_and_the_displacement_that_it_gives_agree():
    pulled = laminate([0, 45, -45, 0], core=10.0, load={"force": 30_000.0}).respond().displacement
    moved = laminate([0, 45, -45, 0], core=10.0, load={"displacement": pulled[:, 1].max()}).respond().displacement
    assert moved == pytest.approx(pulled, abs=1e-7)


def test_tension_flattens_the_bending_that_an_insert_causes():
    def bulge(stiffening):
        twin = laminate([0, 90, 90, 0], analysis={"stress_stiffening": stiffening, "element_size": 12.5})
        insert = twin.laminate.insert("soft", 1, (0, 0), (50, 50))
        return np.ptp((twin.respond([insert]).displacement - twin.respond().displacement)[:, 2])

    assert bulge(True) < 0.7 * bulge(False)


@pytest.fixture(scope="module")
def curved():
    geometry = {"shape": "curved-panel", "radius": 400.0, "width": 300.0, "length": 200.0}
    return Twin(
        sandwich(geometry | {"holes": [{"shape": "circle", "center": [90, 0], "size": [50, 50]}]}), Load(force=1e4)
    )


@given(st.integers(1, 20), st.floats(-100, 30), st.floats(-50, 50), st.floats(15, 60))
def test_an_insert_follows_its_ply_around_the_curve(curved, ply, arc, y, side):
    panel = curved.laminate
    insert, (low, high) = (
        panel.insert("soft", ply, (arc, y), (side, side)),
        panel.layup.laminae[panel.layup.plies[ply]].z,
    )
    corner = np.array([arc, y]) + 0.48 * side
    inside, above, beside = bend(
        np.array([corner, corner, corner + [0.04 * side, 0]]), np.array([low, high, low]) + 0.15, 1 / 400
    )
    assert insert.occupancy(np.array([inside, above, beside])) == pytest.approx([1, 0, 0], abs=1e-4)
    assert np.concatenate(panel.unrolled(insert)) == pytest.approx([arc, y, side, side], abs=1e-6)
    assert unroll(inside, 1 / 400) == pytest.approx(corner)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"layers": [{"material": "glass", "thickness": 0.3, "angles": [0]}]}, r"no \[materials.glass\]"),
        ({"layers": [{"material": "foam", "thickness": 5.0}]}, "must be plies"),
        ({"defects": {"inserts": ["air"]}}, r"no \[materials.air\]"),
        ({"materials": {"cfrp": CFRP | {"nu12": 5.0}}}, "no material has"),
        ({"materials": {"cfrp": CFRP | {"density": 1.57}}}, "density"),
        ({"material": FOAM}, r"no \[material\]"),
    ],
)
def test_a_lay_up_that_cannot_be_is_refused(change, cause):
    with pytest.raises(ValidationError, match=cause):
        laminate([0, 90], **change)


def test_limits_and_wrong_defects_are_refused(curved):
    with pytest.raises(ShmError, match="cells on its face"):
        laminate([0], size=0.1)
    with pytest.raises(ShmError, match="no ply 21"):
        curved.laminate.insert("soft", 21, (0, 0), (30, 30))
    with pytest.raises(ShmError, match="one of the materials soft, stiff"):
        curved.respond([curved.laminate.insert("air", 2, (0, 0), (30, 30))])
