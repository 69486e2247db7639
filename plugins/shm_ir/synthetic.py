"""A simulated film of a twin under a sine load, with the faults of a real one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from scipy import ndimage
from scipy.spatial.transform import Rotation

from shm_core.alignment.camera import Camera, exposed_triangles
from shm_core.records import Array, Defect
from shm_core.twin import CrackedResponse, Twin
from shm_ir.channels import TEMPERATURE, as_signal
from shm_ir.heat.face import Face
from shm_ir.heat.model import Model, mixing_of
from shm_ir.heat.plies import COAT
from shm_ir.observation import model_of

AMBIENT, SURROUNDINGS = 296.0, 291.0
KELVIN_PER_COUNT, AMBIENT_COUNTS = 0.01, 8000
PAINT, POOR_PAINT = 0.95, 0.7  # emissivities
SUBPIXELS, PHASES = 3, 48


@dataclass(frozen=True)
class Shoot:
    """How a part is filmed."""

    shape: tuple[int, int] = (192, 256)
    frames: int = 100
    frame_rate: float = 50.0
    frequency: float = 6.3
    turn: tuple[float, float, float] = (0.12, -0.2, 0.05)  # of the camera from straight on, as a rotation vector
    noise: float = 0.02  # kelvin, in one pixel of one frame
    recorded: Array | None = None  # (frames, height, width): a real camera's film of a still scene, for its noise
    drift: float = 0.3  # kelvin that the part warms by; the background's drift is larger
    patches: int = 2  # of poor paint
    bad_share: float = 0.002  # of the pixels
    grain: float = 0.0  # the standard deviation of the paint's emissivity, as a share of it
    coat: float = 0.03  # mm of resin and paint on a laminate
    travel: tuple[float, float] = (0.0, 0.0)  # pixels down and to the right, over the load's range
    time_constant: float = 0.0  # seconds
    read_out: float = 0.0  # of the time between frames, for a rolling shutter


def aimed(twin: Twin, shoot: Shoot, back: bool = False) -> Camera:
    """A camera with a lens of 32° across the diagonal, as near as shows the whole face."""
    points = twin.part.nodes[np.unique(twin.surface.triangles[exposed_triangles(twin, back)])]
    axes = Rotation.from_rotvec(shoot.turn).as_matrix() @ np.diag([-1, 1, -1] if back else [1, 1, 1])
    size = np.array(shoot.shape[::-1])
    target = (points.min(axis=0) + points.max(axis=0)) / 2
    focal_length = 1.75 * np.linalg.norm(size)
    seen = (points - target) @ axes.T
    distance = (focal_length * abs(seen[:, :2]) / (0.46 * size) + seen[:, 2:]).max()
    return Camera(axes, target, focal_length / distance, distance, (size - 1) / 2, 0.005 / (size @ size / 4))


def film(twin: Twin, defects: Sequence[Defect], shoot: Shoot, rng: np.random.Generator, back: bool = False) -> Array:
    """Counts (frames, height, width). The twin's load is the range of the cycle."""
    change, cover = _scene(twin, defects, shoot, back)
    cycle = _cycle(change, cover * _paint(cover, shoot, rng), shoot)
    pattern, start = rng.normal(0, shoot.noise, shoot.shape), rng.uniform()
    stuck, flickering = rng.random((2, *shoot.shape)) < shoot.bad_share / 2
    rows, warming = np.arange(shoot.shape[0]), 2 - _binned(cover)
    counts = np.empty((shoot.frames, *shoot.shape), np.uint16)
    for number, noise in enumerate(_noise(shoot, rng)):
        times = (number + shoot.read_out * rows / len(rows)) / shoot.frame_rate
        phases, between = np.divmod((start + shoot.frequency * times) * PHASES, 1)
        before, after = (cycle[(phases.astype(int) + step) % PHASES, rows] for step in (0, 1))
        seen = before + between[:, None] * (after - before) + pattern
        seen += warming * shoot.drift * (1 - np.exp(-2 * number / shoot.frames))
        seen += shoot.noise * noise * np.where(flickering, 30, 1)
        counts[number] = np.where(stuck, 0, np.round(AMBIENT_COUNTS + (seen - AMBIENT) / KELVIN_PER_COUNT))
    return counts


def _paint(cover: Array, shoot: Shoot, rng: np.random.Generator) -> Array:
    """The emissivity of each subpixel."""
    grain = ndimage.gaussian_filter(rng.normal(size=cover.shape), 1.5 * SUBPIXELS)
    emissivity = PAINT * (1 + shoot.grain * grain / grain.std())
    rows, columns = np.indices(cover.shape)
    radius = np.sqrt(cover.sum()) / 25
    room = np.argwhere(ndimage.distance_transform_edt(cover) > radius + 5 * SUBPIXELS)
    for row, column in rng.choice(room, shoot.patches):
        emissivity[np.hypot(rows - row, columns - column) < radius] = POOR_PAINT
    return emissivity


def _cycle(change: Array, emissivity: Array, shoot: Shoot) -> Array:
    """Kelvin (PHASES, height, width) that the camera shows through one cycle."""
    loads = np.exp(2j * np.pi * np.arange(PHASES) / PHASES) / 2
    level = (emissivity * AMBIENT**4 + (1 - emissivity) * SURROUNDINGS**4) ** 0.25
    swing = change * emissivity * (AMBIENT / level) ** 3
    if any(shoot.travel):
        shifts = np.outer(loads.real, shoot.travel) * SUBPIXELS
        scenes = (
            ndimage.shift(level + (swing * load).real, at, order=1, mode="nearest") for load, at in zip(loads, shifts)
        )
        cycle = np.array([_binned(scene) for scene in scenes])
    else:
        cycle = _binned(level) + np.multiply.outer(loads, _binned(swing)).real
    lagging = 1 + 2j * np.pi * shoot.frequency * shoot.time_constant * np.arange(PHASES // 2 + 1)
    return np.fft.irfft(np.fft.rfft(cycle, axis=0) / lagging[:, None, None], axis=0)


def _binned(fine: Array) -> Array:
    return fine.reshape(len(fine) // SUBPIXELS, SUBPIXELS, -1, SUBPIXELS).mean(axis=(1, 3))


def _noise(shoot: Shoot, rng: np.random.Generator) -> Iterator[Array]:
    """Frames with a deviation of one. A recording is tiled over the image, and each tile starts at another time."""
    if shoot.recorded is None:
        yield from (rng.normal(size=shoot.shape) for _ in range(shoot.frames))
        return
    noise = shoot.recorded - shoot.recorded.mean(axis=0)
    noise /= np.median(noise.std(axis=0))
    starts = rng.integers(len(noise), size=np.ceil(np.divide(shoot.shape, noise.shape[1:])).astype(int))
    for number in range(shoot.frames):
        yield np.block([list(row) for row in noise[(starts + number) % len(noise)]])[: shoot.shape[0], : shoot.shape[1]]


def _scene(twin: Twin, defects: Sequence[Defect], shoot: Shoot, back: bool) -> tuple[Array, Array]:
    """Each subpixel's complex change of temperature, and whether it shows the part."""
    corners = twin.surface.points[twin.surface.triangles[exposed_triangles(twin, back)]]
    fine = (SUBPIXELS * shoot.shape[0], SUBPIXELS * shoot.shape[1])
    points = aimed(twin, shoot, back).render(corners, fine, (1 / SUBPIXELS - 1) / 2, 1 / SUBPIXELS)
    hit, changes = np.isfinite(points[..., 0]), np.zeros(fine, complex)
    quality = {"ambient": AMBIENT, "load_frequency": shoot.frequency}
    model = model_of(Face.at(twin, points[hit]), TEMPERATURE, quality)
    unknowns = tuple(replace(own, value=shoot.coat) if COAT.name in own.name else own for own in model.unknowns)
    model, response = replace(model, unknowns=unknowns).holding(defects), twin.respond(defects)
    changes[hit] = model.signal(response.uncracked.displacement)
    if isinstance(response, CrackedResponse):
        openings = response.readings(_Reader(model))
        changes[hit] += as_signal(np.tensordot(response.amplitudes(response.uncracked.displacement), openings, 1))
    return changes, hit


class _Reader:
    """A crack's field is finer than the nodes, and its opening is no strain."""

    def __init__(self, model: Model) -> None:
        mixing = mixing_of([1, 1j], model.face.of_nodes.shape[0])
        self.sampling, self._operator = model.sampling(mixing), model.operator(mixing)

    def read(self, displacements: Array) -> Array:
        return (self._operator @ displacements.reshape(len(displacements), -1).T).T.reshape(len(displacements), -1, 2)


def write_inspection(folder: Path, twin: Twin, films: Sequence[Array], shoot: Shoot, asset: str = "simulated") -> Path:
    """An inspection of the outer face's film and maybe the inner's, placed by their outlines."""
    folder.mkdir(parents=True, exist_ok=True)
    sensor: dict[str, Any] = {}
    for key, name, counts in zip(("film", "inner_face"), ("outer.npz", "inner.npz"), films):
        np.savez_compressed(folder / name, frames=counts, time=np.arange(len(counts)) / shoot.frame_rate)
        sensor[key] = name
    sensor |= {
        "kelvin_per_count": KELVIN_PER_COUNT,
        "ambient": AMBIENT,
        "emissivity": PAINT,
        "surroundings": SURROUNDINGS,
    }
    load = twin.load.model_dump(exclude_none=True)
    tables = {
        "asset": asset,
        "twin": "twin.toml",
        "load": load,
        "sensor": {"ir": sensor},
        "registration": {"image": {}},
    }
    note = "# Simulated data. [load] is the range of the load cycle, peak to peak.\n"
    (folder / "inspection.toml").write_text(note + tomli_w.dumps(tables), "utf-8")
    (folder / "twin.toml").write_text(tomli_w.dumps(twin.spec.model_dump(mode="json", exclude_defaults=True)), "utf-8")
    return folder / "inspection.toml"
