"""From one film to the complex change of each point of the part over the load's range."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from shm_core.alignment.camera import lit
from shm_core.errors import InputError
from shm_core.records import Array
from shm_ir import motion, pixels, tones
from shm_ir.channels import common_phase
from shm_ir.emissivity import evened
from shm_ir.films import Film, open_film, open_image
from shm_ir.images import Image, pitch_for
from shm_ir.lock_in import LockIn, folded, lock_in
from shm_ir.reference import Reference, find_reference
from shm_ir.settings import IrSettings, Recording
from shm_ir.shutter import Shutter, find_shutter
from shm_ir.thermometry import thermometry
from shm_ir.timing import LoadSignal, dropped_frames, read_load, stored_times

MAX_SATURATED = 0.05  # of the part's pixels
MAX_LAG = np.pi / 4  # behind a recorded load, beyond which the two were not started together
_ONLY_FAULTY = "no load cycle found, except in faulty pixels"


def read_film(recording: Recording, settings: IrSettings) -> Image:
    """In kelvin, unless the film is in counts that only a gauge calibrates; `quality` then has no "ambient"."""
    film = _cut(open_film(recording.files, settings.variable, settings.time_axis), settings.frames)
    all_times, clock = stored_times(film, recording.times, settings.frame_rate)
    times = all_times[film.frames]
    rate = 1 / tones.period(times)
    log = read_load(recording.load_signal, settings.force_column, all_times) if recording.load_signal else None
    with np.errstate(invalid="ignore", over="ignore"):  # pixels may hold inf, and are left out
        reference = find_reference(film, times, settings.frequency, log)
        lock = lock_in(film, times, reference.wave, reference.frequency)
        raw = _sound_pixels(film, lock)
        image = _without_signal_in_draws(raw.binned(pitch_for(film.shape)))
        if not image.valid.any():
            raise InputError(film.path, _ONLY_FAULTY)
        shutter = find_shutter(_filled(image.values, image.valid), image.noise, reference.frequency, rate)
        if settings.time_constant is not None:
            shutter = replace(shutter, time_constant=settings.time_constant)
        response = 1 + 1j * shutter.lag
        image = image.scaled(response)
        image, mean, travel = _followed(film, times, reference, raw, image, lock.mean, shutter)
    image, lag = _in_phase(image, shutter)
    to_change = 2 if settings.load_is == "range" else 1
    emissivity = np.broadcast_to(_emissivity(recording.emissivity_map, settings, film.shape), film.shape)
    image = image.scaled(to_change / raw.bin_means(emissivity, image.pitch))
    if not (part := lit(image.values.real) & image.valid).any():
        raise InputError(film.path, _ONLY_FAULTY)
    level = float(np.median(mean[part]))
    gain, ambient = thermometry(film, level, settings)
    noise = gain * float(np.median(lock.scatter[raw.valid]))
    image = image.scaled(gain)
    if not recording.emissivity_map:
        image = evened(image, gain * (mean - level) + (ambient or 0), noise, ambient and settings.surroundings)

    quality = {
        "format": film.format,
        "frames": len(times),
        "dropped_frames": dropped_frames(times),
        "frames_per_second": rate,
        "timed_by": clock,
        "load_frequency": reference.frequency,
        "load_cycles": reference.frequency * tones.duration(times),
        "load_is": settings.load_is,
        "noise_of_a_pixel": gain * to_change * abs(response) * float(np.median(lock.error[raw.valid])),
        "motion_in_pixels": travel,
        "rolling_shutter_seconds": shutter.read_out,
        "time_constant": shutter.time_constant,
        **image.quality,
        **({"ambient": ambient} if ambient else {}),
        **(_load_facts(reference, log, lag, to_change) if log else {"sign_known": 0}),
    }
    return replace(image, quality=quality)


def _cut(film: Film, frames: tuple[int, int] | None) -> Film:
    if frames and frames[1] > film.stored_frames:
        raise InputError(film.path, f"holds {film.extent}, so 'frames' cannot end at {frames[1]:,}")
    return replace(film, kept=slice(frames[0] - 1, frames[1])) if frames else film


def _sound_pixels(film: Film, lock: LockIn) -> Image:
    clipped = pixels.saturated(lock, film.dtype.kind != "f")
    if np.isnan(lock.amplitude).all():
        raise InputError(film.path, "has no pixel with a number in every frame; choose a sound run of 'frames'")
    bad, amplitude = pixels.faulty(lock), np.nan_to_num(lock.amplitude)
    if clipped.any() and (share := clipped.sum() / (lit(abs(amplitude)) | clipped).sum()) > MAX_SATURATED:
        raise InputError(film.path, f"{share:.0%} of the part's pixels are saturated; shorten the exposure")
    counts = {"bad_pixels": int(bad.sum()), "saturated_pixels": int(clipped.sum())}
    return Image(film.path, amplitude, ~bad & ~clipped, np.nan_to_num(lock.draws), quality=counts)


def _without_signal_in_draws(image: Image) -> Image:
    """A load that wavers puts a copy of the signal into the lines beside its own."""
    assert image.draws is not None
    pattern = image.values * image.valid
    shares = np.tensordot(image.draws, pattern.conj(), 2) / ((abs(pattern) ** 2).sum() or 1)
    return replace(image, draws=image.draws - shares[:, None, None] * image.values)


def _filled(images: Array, valid: Array) -> Array:
    """Images (…, height, width), with each pixel that is not valid taken from its neighbours that are."""
    sums, shares = (ndimage.gaussian_filter(own, 0.7, axes=(-2, -1)) for own in (images * valid, valid * 1.0))
    return np.where(valid | (shares == 0), images, sums / np.where(shares, shares, 1))


def _followed(
    film: Film, times: Array, reference: Reference, raw: Image, image: Image, mean: Array, shutter: Shutter
) -> tuple[Image, Array, float]:
    """The binned `image` and the mean as a part that kept still would give them, and its travel in camera pixels."""

    def binned(images: Array) -> Array:
        return raw.bin_means(np.nan_to_num(images, posinf=0, neginf=0), image.pitch)

    mean, amplitude = binned(mean), _filled(image.values, image.valid)
    level, part = np.median(mean), motion.responding(amplitude, image.noise)
    if not motion.seems_to_move(amplitude, _filled(mean - level, image.valid), part):
        return image, mean, 0.0
    images, waves, counts = folded(film, times, reference.wave)
    cycle = motion.Cycle(_filled(binned(images) - level, image.valid), waves, counts)
    found = motion.follow(cycle.without_lag(shutter.lag), shutter.phasors, part)
    image = replace(image, values=amplitude + found.correction).with_errors(found.error)
    return image, level + found.mean, found.travel * image.pitch


def _in_phase(image: Image, shutter: Shutter) -> tuple[Image, float]:
    """With the phase that the part shares turned to zero, and that phase."""
    values = image.values / shutter.phasors
    usual = np.quantile(abs(values[image.valid]), 0.9) or 1
    phase = common_phase((values / np.hypot(usual, abs(values)))[image.valid])
    return replace(image, values=values * np.exp(-1j * phase)), phase


def _emissivity(path: Path | None, settings: IrSettings, shape: tuple[int, ...]) -> Array | float:
    if path is None:
        return settings.emissivity
    if (emissivity := open_image(path)[0]).shape != shape or not ((emissivity > 0) & (emissivity <= 1)).all():
        raise InputError(path, f"needs an emissivity above 0 and up to 1 for each of {shape[1]} × {shape[0]} pixels")
    return emissivity


def _load_facts(reference: Reference, log: LoadSignal, lag: float, to_change: int) -> dict[str, float | int | str]:
    """Machines differ on the sign of a compression, so only a load that reaches tension gives the sign or a force."""
    assert reference.extremes
    low, high = reference.extremes
    pulled = high > 0.8 * abs(low)
    facts: dict[str, float | int | str] = {"sign_known": int(pulled and abs(lag) < MAX_LAG)}
    facts["degrees_behind_the_load"] = -float(np.degrees(lag))
    if pulled and log.in_newtons:
        facts["force"] = round(float(high - low) * to_change / 2, 1)
    return facts
