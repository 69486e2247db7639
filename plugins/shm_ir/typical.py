"""A typical thermoelastic map of a part with no load on it, to simulate training cases with."""

import numpy as np

from shm_core.records import Measurement
from shm_core.twin import Twin
from shm_ir.channels import STRESS, TEMPERATURE, with_quadrature
from shm_ir.observation import reading_operator

AMBIENT = 296.0
# The noise in one cell, as a share of the typical signal, and how often each condition is drawn.
CONDITIONS = {"computed": (1e-4, 1e-3), "long film": (2e-3, 8e-3), "short film": (8e-3, 2.5e-2)}
CHANCES = (0.45, 0.3, 0.25)
IN_KELVIN = 0.45  # the chance that a map with no phase is of temperatures, where the twin allows that
ONE_FACE = 0.12  # the chance that a panel's inner face is not measured
WITH_PHASE, FREQUENCIES = 0.5, (2.0, 60.0)  # the chance that a map has a phase, and its load's range in Hz


def typical_measurement(twin: Twin, rng: np.random.Generator) -> Measurement:
    part = twin.front.part if rng.random() < ONE_FACE else twin.part
    points = part.nodes[part.faces].mean(axis=1)
    thermal = all(None not in own.expansions and own.density and own.specific_heat for own, *_ in twin.face_materials)
    conducts = not twin.layup or twin.layup.laminae[-1].material.conductivity is not None
    has_phase = thermal and conducts and rng.random() < WITH_PHASE
    channel = TEMPERATURE if has_phase or (thermal and rng.random() < IN_KELVIN) else STRESS
    condition = str(rng.choice(list(CONDITIONS), p=CHANCES))
    quality: dict[str, float | int | str] = {"ambient": AMBIENT, "condition": condition}
    signal = reading_operator(twin, points, channel, quality) @ twin.respond().displacement.ravel()
    level = np.median(abs(signal)) * np.exp(rng.uniform(*np.log(CONDITIONS[condition])))
    channels = with_quadrature(channel) if has_phase else (channel,)
    if has_phase:
        quality["load_frequency"] = float(np.exp(rng.uniform(*np.log(FREQUENCIES))))
    values = rng.normal(0, level, (len(points), len(channels)))
    return Measurement(points, channels, values, np.ones(len(points), bool), quality=quality)
