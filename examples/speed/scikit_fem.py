"""A linear twin of about 100,000 unknowns, assembled and solved by shm and by scikit-fem on the same mesh."""

from pathlib import Path
from typing import Any

import numpy as np
import skfem
from inputs import DOGBONE, STEEL
from skfem.models.elasticity import lame_parameters, linear_elasticity
from timing import timed

from shm_core.records import Array
from shm_core.twin import Load, Twin, TwinSpec

ANALYSIS = {"element_size": 0.485, "stress_stiffening": False}
TO_SCIKIT_FEM = [6, 2, 5, 7, 1, 3, 4, 0]


def _own() -> Twin:
    twin = Twin(
        TwinSpec.model_validate({"geometry": DOGBONE, "material": STEEL, "analysis": ANALYSIS}), Load(displacement=0.1)
    )
    twin.respond()
    return twin


def _peer(twin: Twin) -> Array:
    """With its plain trilinear brick, and the fewest Gauss points that integrate it."""
    mesh = skfem.MeshHex(twin.part.nodes.T.copy(), twin.part.elements[:, TO_SCIKIT_FEM].T.copy())
    basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementHex1()), intorder=3)
    stiffness = linear_elasticity(*lame_parameters(*STEEL.values())).assemble(basis)
    held, imposed = np.flatnonzero(twin.structure.equations.ravel() < 0), twin.structure.imposed.ravel()
    return skfem.solve(*skfem.condense(stiffness, x=imposed.copy(), D=held)).reshape(-1, 3)


def measure(folder: Path) -> dict[str, Any]:
    twin, own = timed(_own, 2)
    displacement, peer = timed(lambda: _peer(twin))
    difference = abs(displacement - twin.respond().displacement).max() / abs(displacement).max()
    assert difference < 0.01, f"the two solutions differ by {difference:.1%}"
    return {"own": own, "peer": peer, "unknowns": int(twin.structure.equations.max() + 1)}
