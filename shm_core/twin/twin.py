from shm_core.twin import bending, tension
from shm_core.twin.spec import Beam, Load, TwinSpec
from shm_core.twin.surface import Surface


class Twin:
    def __init__(self, spec: TwinSpec, load: Load) -> None:
        self.spec, self.load = spec, load
        shape = spec.geometry
        self.structure = (
            bending.build(shape, spec, load) if isinstance(shape, Beam) else tension.build(shape, spec, load)
        )
        self.part = self.structure.part
        self.surface = Surface(self.part, self.structure.contact)
