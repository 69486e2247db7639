"""The `ir` sensor."""

import numpy as np

from shm_core.records import Measurement, Observation
from shm_core.twin import Twin
from shm_ir.reading import read_measurement
from shm_ir.settings import IrSettings


class IrSensor:
    Settings = IrSettings
    example = None
    registration = "identity"

    def read(self, settings: IrSettings) -> Measurement:
        return read_measurement(settings)

    def observe(self, measurement: Measurement, twin: Twin) -> Observation:
        from shm_ir.observing import observe

        return observe(measurement, twin)

    def simulate(self, twin: Twin, rng: np.random.Generator) -> Measurement:
        from shm_ir.typical import typical_measurement

        return typical_measurement(twin, rng)
