"""Random tests of laminates: any stacking, with a core or none, as patches and as whole coupons."""

from typing import Any

import numpy as np

from shm_core import registry
from shm_core.simulation import log_uniform
from shm_core.simulation.bench import Bench
from shm_core.simulation.metals import ONE_CAMERA, in_plane
from shm_core.simulation.panels import CFRP
from shm_core.twin import Load, Twin, TwinSpec
from shm_core.twin.laminate.layup import Layup

ANGLES = ((0, 90), (0, 45, -45, 90), (0, 45, -45, 90), (0, 0, 45, -45), (0, 60, -60), (0, 30, -30, 90))
GFRP = CFRP | {"e1": 42_000.0, "e2": 11_000.0, "g12": 4500.0, "alpha1": 7e-6, "density": 1950.0}
CONDUCTIVITY = 0.7  # W/mK, through the plies
# Shares of the tests. A patch takes its load from the displacements, so only DIC has any.
SANDWICHES, GLASS, UNSYMMETRIC, PATCHES = 0.35, 0.2, 0.15, 0.6


def draw_bench(sensor: str, rng: np.random.Generator) -> Bench:
    tables = _draw_layup(rng)
    twin = _draw_coupon(tables, rng)
    noise = registry.load("sensor", sensor).simulate(twin, rng)
    if [channel.axis for channel in noise.channels] != [0, 1, 2]:
        return Bench.of(twin, sensor, noise, rng)
    if rng.random() < PATCHES:
        return Bench.simulated(_draw_patch(tables, rng), sensor, rng)
    return Bench.of(twin, sensor, in_plane(noise) if rng.random() < 2 * ONE_CAMERA else noise, rng)


def _draw_layup(rng: np.random.Generator) -> dict[str, Any]:
    """The layers and the materials of a twin file."""
    has_core, choices = rng.random() < SANDWICHES, ANGLES[rng.integers(len(ANGLES))]
    count = rng.integers(3, 11) if has_core else rng.integers(2, 9)
    first, second = (np.resize(rng.permutation(choices), count).tolist() for _ in range(2))
    skin = {"material": "ply", "thickness": rng.uniform(0.13, 0.32)}
    layers = [skin | {"angles": own} for own in (first, second if rng.random() < UNSYMMETRIC else first[::-1])]
    if has_core:
        layers.insert(1, {"material": "foam", "thickness": log_uniform(rng, 5, 18)})
    usual = GFRP if rng.random() < GLASS else CFRP
    ply = {name: value * float(np.exp(rng.normal(0, 0.08))) for name, value in usual.items()}
    foam = {"youngs_modulus": log_uniform(rng, 80, 400), "poissons_ratio": 0.29}
    return {"layers": layers, "materials": {"ply": ply | {"conductivity": CONDUCTIVITY}, "foam": foam}}


def _draw_coupon(tables: dict[str, Any], rng: np.random.Generator) -> Twin:
    """Mostly pulled, and sometimes with a hole."""
    has_core = len(tables["layers"]) > 2
    cell = log_uniform(rng, 3, 13) if has_core else log_uniform(rng, 2, 6)
    width, length = cell * (rng.integers((16, 20), (21, 26)) if has_core else rng.integers((18, 24), (27, 34)))
    geometry: dict[str, Any] = {"shape": "panel", "width": width, "length": length}
    if rng.random() < 0.25:
        center = rng.uniform(-0.15, 0.15, 2) * width
        geometry["holes"] = [{"shape": "circle", "center": list(center), "size": [cell * rng.uniform(4.2, 6)] * 2}]
    analysis = {"element_size": cell, "stress_stiffening": False}
    spec = TwinSpec.model_validate(tables | {"geometry": geometry, "analysis": analysis})
    return Twin(spec, _draw_load(spec, width, length, rng.random() < 0.25, rng))


def _draw_patch(tables: dict[str, Any], rng: np.random.Generator) -> Twin:
    """Mostly bent by a shear, which alone makes a split slide."""
    size = log_uniform(rng, 35, 90) * rng.uniform(0.85, 1.15, 2)
    analysis = {"element_size": float(np.sqrt(size.prod()) / rng.uniform(20, 27)), "stress_stiffening": False}
    spec = TwinSpec.model_validate(tables | {"geometry": {"shape": "patch", "size": tuple(size)}, "analysis": analysis})
    load = _draw_load(spec, size[0], size[1], rng.random() < 0.8, rng)
    return Twin(spec, Load(stress=load.force / size[0] / Layup.of(spec).thickness) if load.force else load)


def _draw_load(spec: TwinSpec, width: float, length: float, is_bent: bool, rng: np.random.Generator) -> Load:
    twin, strain = Twin(spec, Load(force=1)), log_uniform(rng, 1e-3, 4.5e-3)
    assert twin.layup
    if is_bent:
        return Load(shear=strain / abs(twin.layup.under_unit_moment[-2]) * width / length)
    return Load(force=strain * twin.material.youngs_modulus * width * twin.layup.thickness)
