"""Sheets under random loads, of which a camera sees only the middle: the truth for a simulated patch.

A sheet is a mesh of quadratic bricks with edges, supports and loads, so it shares none of a patch's assumptions.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from shm_core.records import Array
from shm_core.twin import Load, Twin, TwinSpec

CELLS, VIEWED = 22, 14  # along each side of the sheet, and of its middle that is measured
FASTENER_PLACES = [(8, 8), (8, 14), (14, 8), (14, 14), (11, 11)]  # nodes of the grid; each takes the four cells around
CORNERS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])


@dataclass(frozen=True)
class Sheet:
    view: float  # the side of what is measured
    wall: float
    modulus: float
    strain: float  # along y
    curvatures: tuple[float, float] = (0.0, 0.0)  # about y and about x
    pressure: float = 0.0  # the stress that it gives, as a share of that along y
    fasteners: int = 0

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Sheet":
        """Half are curved, half are under pressure, and a third have fasteners."""
        view = rng.uniform(30, 70)
        curvature = rng.choice([0, 1]) * rng.choice([-1, 1]) / (view * rng.uniform(1.5, 8))
        return cls(
            view=view,
            wall=view / rng.uniform(12, 30),
            modulus=rng.choice([70e3, 110e3, 205e3]),
            strain=rng.uniform(6e-4, 1.6e-3),
            curvatures=tuple(rng.permutation([curvature, curvature * rng.choice([0, 0, 1, -0.5])])),
            pressure=rng.choice([0, 1]) * rng.uniform(0.1, 0.8),
            fasteners=int(rng.choice([0, 0, 0, 0, 1, 3])),
        )

    @property
    def _material(self) -> dict[str, float]:
        return {"youngs_modulus": float(self.modulus), "poissons_ratio": 0.31}

    @property
    def _side(self) -> float:
        return self.view * CELLS / VIEWED

    def patch(self) -> Twin:
        """All that its inspection is told."""
        geometry = {"shape": "patch", "thickness": float(self.wall)}
        return Twin(TwinSpec.model_validate({"geometry": geometry, "material": self._material}))

    def twin(self, folder: Path, rng: np.random.Generator) -> Twin:
        """Clamped at −y, and pulled, sheared and bent along its other edges. Its mesh is written to `folder`."""
        holes = [FASTENER_PLACES[index] for index in rng.permutation(len(FASTENER_PLACES))[: self.fasteners]]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "sheet.inp").write_text(self._deck(holes), "utf-8")
        edges = {"y1": (0, 1), "x0": (-1, 0), "x1": (1, 0)}
        sideways, loads = rng.uniform(0, 0.8), []
        for name, outward in edges.items():
            pull = np.array(outward) * (1 if name == "y1" else sideways) + rng.normal(0, 0.07, 2)
            loads.append(_loading(name, pull))
            couple = np.array(outward) * rng.normal(0, 0.1)
            loads += [_loading(f"{name}-front", couple), _loading(f"{name}-back", -couple)]
        loads += [_loading(f"hole{number}", rng.normal(0, 0.015, 2)) for number in range(len(holes))]
        geometry = {"shape": "mesh", "file": folder / "sheet.inp", "load": loads, "face": {"set": "view"}}
        geometry["supports"] = [{"set": "y0"}, {"set": [f"{name}-back" for name in edges], "hold": "z"}]
        geometry |= {"pressure": {"set": "back"}, "contact": 0.01}
        # The part is never quite what its twin says.
        material = {"youngs_modulus": self.modulus * rng.normal(1, 0.02), "poissons_ratio": rng.normal(0.31, 0.01)}
        stress, slenderness = self.strain * self.modulus, self.wall / self._side
        # A square plate's bending stress is 0.29 p L²/t² (Timoshenko), and a shell's hoop stress is p R/t.
        pressure = self.pressure * stress * (slenderness**2 / 0.29 + self.wall * abs(sum(self.curvatures)) / 4)
        load = Load(force=stress * self._side * self.wall, pressure=pressure or None)
        return Twin(TwinSpec.model_validate({"geometry": geometry, "material": material}), load)

    def _deck(self, holes: list[tuple[int, int]]) -> str:
        """One layer of bricks, with a set for each edge, hole and face."""
        i, j, k = np.indices((CELLS + 1, CELLS + 1, 2)).reshape(3, -1)
        places = np.column_stack([i, j]).astype(float)
        solid = np.ones((CELLS, CELLS, 1), bool)
        in_view = np.maximum(abs(i - CELLS / 2), abs(j - CELLS / 2)) <= VIEWED / 2
        sets = {"back": k == 0, "view": in_view & (k == 1), "y0": j == 0}
        for name, edge in {"y1": j == CELLS, "x0": i == 0, "x1": i == CELLS}.items():
            sets |= {name: edge, f"{name}-back": edge & (k == 0), f"{name}-front": edge & (k == 1)}
        for number, (a, b) in enumerate(holes):
            solid[a - 1 : a + 1, b - 1 : b + 1] = False
            rim = sets[f"hole{number}"] = np.maximum(abs(i - a), abs(j - b)) == 1
            offsets = places[rim] - (a, b)
            places[rim] = (a, b) + offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
        plan = (places / CELLS - 0.5) * self._side
        normals = np.column_stack([plan * self.curvatures, np.ones(len(plan))])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        nodes = np.column_stack([plan, -(plan**2) @ self.curvatures / 2]) - self.wall * (1 - k[:, None]) * normals
        bricks = np.ravel_multi_index((np.argwhere(solid)[:, None] + CORNERS).T, (CELLS + 1, CELLS + 1, 2)).T + 1
        lines = ["*NODE", *(f"{n},{x:.9g},{y:.9g},{z:.9g}" for n, (x, y, z) in enumerate(nodes, 1))]
        lines += ["*ELEMENT,TYPE=C3D8", *(",".join(map(str, [n, *brick])) for n, brick in enumerate(bricks, 1))]
        for name, members in sets.items():
            lines += [f"*NSET,NSET={name}", *map(str, np.flatnonzero(members) + 1)]
        return "\n".join([*lines, ""])


def _loading(name: str, force: Array) -> dict[str, Any]:
    """`force` (2,) is in the sheet's plan, as a share of the whole."""
    return {"set": name, "direction": (*force.tolist(), 0.0), "share": float(np.linalg.norm(force))}
