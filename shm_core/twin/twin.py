"""A part under a load: the one object that the rest of the pipeline talks to."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from shm_core.records import Defect
from shm_core.twin import bending, tension
from shm_core.twin.elements import isotropic
from shm_core.twin.response import Mechanics, Response
from shm_core.twin.spec import Beam, Load, TwinSpec
from shm_core.twin.structure import Variation
from shm_core.twin.surface import Surface

COMPLIANCE = "compliance"  # the name of the variation that a wrong modulus, thickness or load shows in


class Twin:
    """Meshed at once, and solved when it is first asked to respond."""

    def __init__(self, spec: TwinSpec, load: Load) -> None:
        self.spec, self.load = spec, load
        shape = spec.geometry
        self.structure = (
            bending.build(shape, spec, load) if isinstance(shape, Beam) else tension.build(shape, spec, load)
        )
        self.part = self.structure.part
        self.surface = Surface(self.part, self.structure.contact)

    @cached_property
    def variations(self) -> tuple[Variation, ...]:
        """The ways in which a fair test of a sound part may differ from the twin."""
        modulus, ratio = self.spec.material.youngs_modulus, self.spec.material.poissons_ratio
        if self.load.force:
            compliance = Variation(COMPLIANCE, "", 0.03, "softening", np.ones(len(self.part.elements)))
        else:
            compliance = Variation(COMPLIANCE, "", 0.03, "offset", self.structure.imposed)
        slope = (isotropic(modulus, ratio) - isotropic(modulus, ratio - 1e-4)) / 1e-4
        return (compliance, Variation("Poisson's ratio", "", 0.015, "elasticity", slope), *self.structure.variations)

    @cached_property
    def _as_drawn(self) -> Response:
        elasticity = isotropic(self.spec.material.youngs_modulus, self.spec.material.poissons_ratio)
        mechanics = Mechanics(self.structure, elasticity, self.spec.analysis.stress_stiffening)
        return Response(mechanics, [void.defect for void in self.spec.voids])

    def respond(self, defects: Sequence[Defect] = (), near: Response | None = None) -> Response:
        """The equilibrium with these defects, besides the twin's own voids. A `near` response speeds it up."""
        drawn = self._as_drawn
        return Response(drawn.mechanics, (*drawn.voids, *defects), near or drawn) if defects else drawn
