"""Random tests of metal parts of every sort: coupons, wide plates and patches, by two cameras or one."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from shm_core import registry
from shm_core.records import Measurement
from shm_core.simulation import log_uniform
from shm_core.simulation.bench import Bench
from shm_core.simulation.coupons import draw_part
from shm_core.twin import Load, Twin, TwinSpec
from shm_core.twin.spec.patch import Patch

SHARES = {"coupon": 0.55, "plate": 0.25, "patch": 0.2}
ONE_CAMERA = 0.15  # of the tests
# Aluminium's, in SI units. A metal that conducts less looks the same at a lower frequency.
THERMAL = {"alpha": 23e-6, "density": 2750.0, "specific_heat": 880.0, "conductivity": 150.0}


def draw_bench(sensor: str, rng: np.random.Generator) -> Bench:
    sort = rng.choice(list(SHARES), p=list(SHARES.values()))
    spec, load = draw_part(rng) if sort == "coupon" else _draw_plate(rng, square=sort == "patch")
    assert spec.material
    twin = Twin(spec.model_copy(update={"material": spec.material.model_copy(update=THERMAL)}), load)
    noise = registry.load("sensor", sensor).simulate(twin, rng)
    if [channel.axis for channel in noise.channels] != [0, 1, 2]:
        return Bench.of(twin, sensor, noise, rng)
    if rng.random() < ONE_CAMERA:
        noise = in_plane(noise)
    if sort == "patch":
        twin, noise = _as_patch(twin, noise, rng)
    return Bench.of(twin, sensor, noise, rng)


def _draw_plate(rng: np.random.Generator, square: bool) -> tuple[TwinSpec, Load]:
    """Wide enough for a crack to grow in, and often with a fastener's hole."""
    modulus, thickness = log_uniform(rng, 45e3, 220e3), log_uniform(rng, 1.5, 5)
    width, grip = float(np.clip(thickness * rng.uniform(7, 18), 20, 60)), rng.uniform(20, 30)
    gauge = width * (rng.uniform(1.1, 1.5) if square else rng.uniform(1.6, 3))
    geometry = {"shape": "plate", "length": gauge + 2 * grip, "width": width, "thickness": thickness}
    if rng.random() < (0.3 if square else 0.55):
        center = rng.choice([0, 1]) * rng.uniform(-0.2, 0.2, 2) * width
        geometry["holes"] = [{"shape": "circle", "center": list(center), "size": [width * rng.uniform(0.1, 0.3)] * 2}]
    material = {"youngs_modulus": modulus, "poissons_ratio": rng.uniform(0.26, 0.36)}
    spec = TwinSpec.model_validate({"geometry": geometry | {"grip_length": grip}, "material": material})
    return spec, Load(force=modulus * log_uniform(rng, 4e-4, 2.2e-3) * width * thickness)


def in_plane(stereo: Measurement) -> Measurement:
    """As one camera sees it."""
    return replace(
        stereo,
        channels=stereo.channels[:2],
        values=stereo.values[:, :2],
        directions=None if stereo.directions is None else stereo.directions[:, :2],
        repeats=None if stereo.repeats is None else stereo.repeats[..., :2],
        position_error=None,
    )


def _as_patch(plate: Twin, noise: Measurement, rng: np.random.Generator) -> tuple[Twin, Measurement]:
    """The plate's face, also pulled across, sheared and bent, in the frame of cameras that stand askew."""
    surface, stereo = plate.surface, len(noise.channels) == 3
    moved = surface.interpolation(surface.locate(noise.positions)) @ plate.respond().displacement
    strain, (x, y, _) = np.polyfit(noise.positions[noise.valid, 1], moved[noise.valid, 1], 1)[0], noise.positions.T
    across, shear, bend = strain * rng.normal(0, [0.3, 0.5, 0.15]) * (rng.random(3) < 0.6)
    curvature = 2 * bend / surface.wall
    moved += np.column_stack([across * x + shear * y, bend * y + shear * x, -curvature * y**2 / 2])
    moved[:, 1] -= curvature**2 * y**3 / 6  # foreshortening
    frame = np.eye(4)
    angles = [rng.uniform(0, np.pi) * (rng.random() < 0.7), *rng.normal(0, 0.12 * stereo, 2)]
    frame[:3, :3] = Rotation.from_euler("zxy", angles).as_matrix()
    loaded = replace(noise, values=noise.values + moved[:, : len(noise.channels)])
    patch = Twin(plate.spec.model_copy(update={"geometry": Patch(shape="patch", thickness=surface.wall)}))
    return patch.seen_at([loaded.moved(frame)]), noise.moved(frame)
