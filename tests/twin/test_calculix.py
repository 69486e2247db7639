"""The twin against CalculiX's quadratic bricks, on meshes made here that follow the void's faces."""

import itertools
import os
import shutil
import subprocess

import numpy as np
import pytest

from parts import ALUMINIUM, on_face, twin_of
from shm_core.records import Defect

CORNERS = [(0, 0, 0), (2, 0, 0), (2, 2, 0), (0, 2, 0), (0, 0, 2), (2, 0, 2), (2, 2, 2), (0, 2, 2)]
EDGES = [(0, 1), (1, 2), (2, 3), (3, 0), (4, 5), (5, 6), (6, 7), (7, 4), (0, 4), (1, 5), (2, 6), (3, 7)]
BRICK = np.array(CORNERS + [np.add(CORNERS[a], CORNERS[b]) // 2 for a, b in EDGES])


@pytest.fixture(autouse=True)
def needs_calculix():
    if not shutil.which("ccx") and not os.environ.get("CI"):
        pytest.skip("CalculiX (ccx) is not installed")


def lines(breaks, size):
    pieces = [np.linspace(a, b, 2 * int(np.ceil((b - a) / size)) + 1)[1:] for a, b in itertools.pairwise(breaks)]
    return np.concatenate([breaks[:1], *pieces])


def calculix(folder, axes, is_void, held, tied, force):
    """Nodes and displacements. `held` gives (nodes, 3) flags; the `tied` nodes move as one along y."""
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    cells = np.array(list(itertools.product(*(range(0, len(axis) - 1, 2) for axis in axes))))
    cells = cells[~is_void(points[tuple((cells + 1).T)])]
    used, bricks = np.unique(np.ravel_multi_index((cells[:, None] + BRICK).T, points.shape[:3]).T, return_inverse=True)
    nodes = points.reshape(-1, 3)[used]
    first, *rest = np.flatnonzero(tied(nodes)) + 1
    deck = ["*NODE,NSET=ALL", *(f"{n},{x:.6f},{y:.6f},{z:.6f}" for n, (x, y, z) in enumerate(nodes, 1))]
    deck += ["*ELEMENT,TYPE=C3D20R,ELSET=PART"]
    for n, brick in enumerate(bricks + 1, 1):
        deck += [",".join(map(str, [n, *brick[:15]])) + ",", ",".join(map(str, brick[15:]))]
    deck += [
        "*MATERIAL,NAME=M",
        "*ELASTIC",
        "{},{}".format(*ALUMINIUM.values()),
        "*SOLID SECTION,ELSET=PART,MATERIAL=M",
    ]
    deck += ["*EQUATION", *(f"2\n{n},2,1.,{first},2,-1." for n in rest)]
    deck += ["*BOUNDARY", *(f"{n + 1},{axis + 1}" for n, axis in np.argwhere(held(nodes)))]
    deck += [
        "*STEP,NLGEOM",
        "*STATIC",
        "1.,1.",
        "*CLOAD",
        f"{first},2,{force:.1f}",
        "*NODE PRINT,NSET=ALL",
        "U",
        "*END STEP",
    ]
    (folder / "job.inp").write_text("\n".join(deck) + "\n")
    subprocess.run(["ccx", "job"], cwd=folder, check=True, capture_output=True)
    return nodes, np.loadtxt((folder / "job.dat").read_text().splitlines()[-len(nodes) :])[:, 1:]


@pytest.mark.parametrize("depth", [(0.85, 2.0), (0.5, 1.3)], ids=["pocket", "buried"])
def test_a_void_that_cuts_through_elements(tmp_path, depth):
    void = Defect("rectangle", (0.7, 3.1, 0.0), (4.3, 9.4), depth)
    plate = {"shape": "plate", "length": 70, "width": 10, "thickness": 2, "grip_length": 10}
    z = sorted({-2.0, -depth[1], -depth[0], 0.0})
    nodes, exact = calculix(
        tmp_path,
        [lines([-5, -1.45, 2.85, 5], 1.2), lines([-25, -8, -1.6, 7.8, 14, 25], 1.5), lines(z, 0.9)],
        lambda centres: void.occupancy(centres) > 0.5,
        lambda p: (abs(p[:, 1:2]) > 24.99) & np.where(p[:, 1:2] > 0, [True, False, True], True),
        lambda p: p[:, 1] > 24.99,
        2500,
    )
    face = (nodes[:, 2] > -1e-9) & (abs(nodes[:, 1]) < 20)

    def error(defects, **analysis):
        twin = twin_of(plate, {"force": 2500}, **analysis)
        found = on_face(twin, twin.respond(defects).displacement, nodes[face, :2])
        return np.sqrt(((found - exact[face]) ** 2).mean())

    assert error([void]) < 0.06 * error([])
    if depth[1] == 2:
        assert error([void]) < 0.3 * error([void], stress_stiffening=False)


def test_a_tube_in_three_point_bending(tmp_path):
    def held(p):
        roller = (abs(abs(p[:, 0]) - 40) < 1e-6) & (p[:, 1] < -5.99)
        middle = roller & (abs(p[:, 2] + 5) < 1e-6)
        return np.column_stack([middle & (p[:, 0] < 0), roller, middle])

    nodes, exact = calculix(
        tmp_path,
        [lines([-45, -40, 0, 40, 45], 2.5), lines([-6, -4, 4, 6], 2), lines([-10, -8, -2, 0], 2)],
        lambda centres: (abs(centres[:, 1]) < 4) & (abs(centres[:, 2] + 5) < 3),
        held,
        lambda p: (abs(p[:, 0]) < 1e-6) & (p[:, 1] > 5.99),
        -1000,
    )
    twin = twin_of(
        {"shape": "beam", "length": 90, "height": 12, "thickness": 10, "wall": 2}, {"force": 1000, "span": 80}
    )
    face = (nodes[:, 2] > -1e-9) & (abs(abs(nodes[:, 0]) - 20) < 14)
    difference = on_face(twin, twin.respond().displacement, nodes[face, :2]) - exact[face]
    # How far a line support sinks in depends on the mesh, and moves the beam as a whole.
    assert np.linalg.norm(difference.std(axis=0)) < 0.01 * np.linalg.norm(exact[face].std(axis=0))
