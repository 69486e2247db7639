"""The `strain-gauge` sensor."""

from pathlib import Path

import numpy as np

from shm_core.records import Measurement, Observation
from shm_core.twin import Twin
from shm_strain_gauge import observing, reading
from shm_strain_gauge.placing import gauges_at
from shm_strain_gauge.settings import StrainGaugeSettings

SCANS = 8


class StrainGaugeSensor:
    Settings = StrainGaugeSettings
    example = Path(__file__).parent / "example" / "inspection.toml"
    registration = "identity"  # gauges are marked out on the part, so their places are given in the twin's frame

    def read(self, settings: StrainGaugeSettings) -> Measurement:
        return reading.read(settings)

    def observe(self, measurement: Measurement, twin: Twin) -> Observation:
        return observing.observe(measurement, twin)

    def simulate(self, twin: Twin, rng: np.random.Generator) -> Measurement:
        """One to three lines along the part: of a fibre, or less often of gauges a few millimetres apart."""
        half = twin.part.nodes.max(axis=0)[:2]
        long = int(half.argmax())
        centres = twin.surface.centres
        narrowest = abs(centres[abs(centres[:, long]) < 0.2 * half[long], 1 - long]).max()
        pitch = rng.uniform(1, 2.6) if rng.random() < 0.75 else rng.uniform(4, 8)
        lines = rng.choice([1, 2, 3], p=[0.5, 0.3, 0.2])
        across = narrowest * ((2 * np.arange(lines) + 1 + rng.uniform(-0.4, 0.4, lines)) / lines - 1)
        run = np.arange(-half[long], half[long], pitch) + rng.uniform(0, pitch)
        xy = np.array([(a, b) if long else (b, a) for a in across for b in run])
        scans = rng.normal(0, rng.uniform(2, 25), (2, SCANS, len(xy)))
        return reading.averaged(gauges_at(xy, np.full(len(xy), 90.0 * long)), min(pitch, 3.0), *scans)
