"""Follow a part that moves in the image under its load.

To a lock-in, motion is a signal: the mean image's gradient times the travel, at every edge and fleck of paint. So the
images of one cycle are shifted back, by the travel that leaves them a smooth first harmonic and no higher one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np
from scipy import ndimage

from shm_core.records import Array
from shm_ir.pixels import spread

STILL = 0.15  # pixels of travel that are not worth following
SURE = 7.0  # χ² that a travel must explain; a featureless image leaves it to chance
BLURS = (6.0, 3.0, 1.8)  # pixels: a coarse look finds a long travel, and none sees the detector's fixed pattern
SMOOTHNESS = 1.5  # of a blur: the scale below which the true signal has little detail
USUAL_TRAVEL = (5.0, 2.0, 2.0)  # standard deviations of the amplitude, and of its change over half the image each way
MOST_STEPS, SETTLED = 12, 0.005  # the last is in blurs
RESPONDING = 1.0  # times a pixel's noise: the local mean signal that marks the part
HARMONICS = 6  # of the load, whose lag is undone
TRAVEL_ERROR = 0.05  # of the travel at an edge
BANDS = (0.8, 1.6)  # pixels of blur, between which the mean image's detail is split
EDGE = 4.0  # standard deviations of the mean image's fine detail, beyond which it is not the detector's


@dataclass(frozen=True)
class Cycle:
    """The mean image at each of b phases of the load."""

    images: Array  # (b, height, width), finite
    waves: Array  # (b,) complex: the load then
    counts: Array  # (b,) of frames

    @cached_property
    def _fitting(self) -> Array:
        root = np.sqrt(self.counts)
        return (
            np.linalg.pinv(root[:, None] * np.column_stack([np.ones_like(root), self.waves.real, -self.waves.imag]))
            * root
        )

    def harmonics(self, images: Array) -> tuple[Array, Array]:
        """The mean and the complex amplitude of images (b, …) at these phases."""
        mean, real, imaginary = np.tensordot(self._fitting.astype(images.dtype), images, 1)
        return mean, real + 1j * imaginary

    def swing(self, amplitude: Array) -> Array:
        """(b, …): what a complex amplitude adds at each phase."""
        return np.multiply.outer(self.waves.astype(np.result_type(amplitude, np.complex64)), amplitude).real

    def without_lag(self, lag: float) -> "Cycle":
        """As pixels would have shown it that do not lag by a time constant of so many radians."""
        orders = np.arange(min(HARMONICS, (len(self.waves) - 1) // 2) + 1)
        waves = np.exp(1j * np.outer(np.angle(self.waves), orders))
        terms = np.linalg.pinv(np.hstack([waves.real, waves.imag]), rcond=0.1)
        slopes = np.hstack([(1j * orders * waves).real, (1j * orders * waves).imag]) @ terms
        return replace(self, images=self.images + lag * np.tensordot(slopes, self.images, 1))

    def mean(self, images: Array) -> Array:
        return np.tensordot(self.counts / self.counts.sum(), images, 1)


@dataclass(frozen=True)
class Followed:
    """Images (height, width) of the part, where it lies in the middle of its travel."""

    correction: Array  # to add to the complex amplitude
    mean: Array
    error: Array  # standard deviation that following adds to the amplitude
    travel: float  # pixels from end to end, of what moves most


def responding(amplitude: Array, noise: float) -> Array:
    """Where the image shows the part. A background has no signal, whatever its texture."""
    return ndimage.gaussian_filter(abs(ndimage.gaussian_filter(amplitude, 1.5)), 2) > RESPONDING * noise


def seems_to_move(amplitude: Array, mean: Array, part: Array) -> bool:
    """By one linear step from the lock-in alone, which takes no second pass over the film."""
    waves = 1j ** np.arange(4)
    cycle = Cycle(mean + np.multiply.outer(waves, amplitude).real, waves, np.ones(4))
    for blur in BLURS[1:]:
        fit = _Fit(cycle, np.ones(mean.shape, np.float32), part, blur)
        step, evidence = fit.step(np.zeros((2, 3), complex))
        if evidence > SURE and _longest(fit.travel(step), fit.part) > STILL:
            return True
    return False


def follow(cycle: Cycle, shutter: Array, part: Array) -> Followed:
    """`shutter` (height, width) is each pixel's phasor, for the moment at which it is read."""
    terms = np.zeros((2, 3), complex)
    for blur in BLURS:
        terms = _Fit(cycle, shutter, part, blur).settled(terms)
    # The fixed pattern holds the fit back, and shows only once the fit is near.
    pattern = _fixed_pattern(cycle, _places(cycle, terms, shutter, part)[1], part)
    cycle = replace(cycle, images=cycle.images - pattern)
    travel, places = _places(cycle, _Fit(cycle, shutter, part, BLURS[-1]).settled(terms), shutter, part)
    shifted = _shifted(cycle.images, places)
    mean, amplitude = cycle.harmonics(shifted)
    higher = cycle.mean((shifted - mean - cycle.swing(amplitude)) ** 2)
    unexplained = (ndimage.uniform_filter(higher, 3) - 2 * np.median(higher[part])).clip(0)
    at_edges = TRAVEL_ERROR * ndimage.gaussian_filter(abs((travel * np.gradient(mean)).sum(axis=0)), 1.2)
    correction = amplitude - cycle.harmonics(cycle.images)[1]
    return Followed(correction, mean, np.sqrt(unexplained + at_edges**2), _longest(travel, part))


class _Fit:
    """Gauss-Newton steps on blurred images. The terms (2, 3) give the complex travel along the rows and the columns."""

    def __init__(self, cycle: Cycle, shutter: Array, part: Array, blur: float) -> None:
        self._cycle, self._blur, self._stride = cycle, blur, round(blur)
        self._images = ndimage.gaussian_filter(cycle.images.astype(np.float32), blur, axes=(1, 2))
        some = np.s_[..., :: self._stride, :: self._stride]
        self._pixels = np.indices(part.shape)[some]
        self._shutter = shutter[some]
        self.part = part[some]
        self._basis = _affine(self._pixels, part)

    def travel(self, terms: Array) -> Array:
        return np.tensordot(terms, self._basis, 1) * self._shutter

    def settled(self, terms: Array) -> Array:
        for _ in range(MOST_STEPS):
            terms = terms + (step := self.step(terms)[0])
            if _longest(self.travel(step), self.part) < 2 * SETTLED * self._blur:
                break
        return terms

    def _rough(self, images: Array) -> Array:
        """(b, points): what no smooth signal of a still part explains."""
        mean, amplitude = self._cycle.harmonics(images)
        smooth = ndimage.gaussian_filter(amplitude, SMOOTHNESS * self._blur / self._stride)
        return (images - mean - self._cycle.swing(smooth))[:, self.part]

    def step(self, terms: Array) -> tuple[Array, float]:
        """And the χ² that it promises to save."""
        cycle = self._cycle
        if min(self.part.shape) < 2 or not self.part.any():
            return np.zeros_like(terms), 0.0
        places = self._pixels + cycle.swing(self.travel(terms))
        shifted = _shifted(self._images, places, order=1)
        mean, amplitude = cycle.harmonics(shifted)
        gradients = np.gradient(mean + cycle.swing(amplitude), self._stride, axis=(1, 2))
        slopes = np.array(
            [self._rough(own * cycle.swing(unit * self._shutter)) for own in gradients for unit in (1, 1j)]
        )
        left = self._rough(shifted)
        weights = (cycle.counts / cycle.counts.sum()).astype(np.float32)
        # Cauchy's weights, so that a still thing in front of the part, or a true hot spot, has little say.
        squares = weights @ left**2
        trust = 1 / (4 * np.median(squares) + squares + 1e-30) / (self._blur / self._stride) ** 2
        basis = self._basis[:, self.part]
        products = np.einsum("ibn,jbn->ijn", slopes * weights[:, None], slopes) * trust
        normal = np.einsum("ijn,kln->ikjl", products, basis[:, None] * basis, optimize=True).reshape(12, 12)
        gradient = (np.einsum("ibn,bn->in", slopes, left * weights[:, None]) * trust) @ basis.T
        precisions = np.tile(USUAL_TRAVEL, 4) ** -2.0  # of the prior
        gradient = gradient.ravel() + precisions * np.stack([terms.real, terms.imag], axis=1).ravel()
        step = -np.linalg.solve(normal + np.diag(precisions), gradient)
        real, imaginary = step.reshape(2, 2, 3).swapaxes(0, 1)
        return real + 1j * imaginary, float(-step @ gradient)


def _affine(pixels: Array, part: Array) -> Array:
    """(3, …): one, and the row and the column from the part's middle, over half the image."""
    middle = ndimage.center_of_mass(part) if part.any() else (0, 0)
    return np.array([np.ones_like(pixels[0]), *(2 * (own - at) / max(part.shape) for own, at in zip(pixels, middle))])


def _longest(travel: Array, part: Array) -> float:
    return float(2 * np.quantile(np.linalg.norm(travel[:, part], axis=0), 0.95)) if part.any() else 0.0


def _places(cycle: Cycle, terms: Array, shutter: Array, part: Array) -> tuple[Array, Array]:
    """Each pixel's complex travel (2, height, width), and where it lies at each phase (b, 2, height, width)."""
    pixels = np.indices(part.shape)
    travel = np.tensordot(terms, _affine(pixels, part), 1) * shutter
    reached = ndimage.distance_transform_edt(~part) < abs(travel).max(axis=0) + 2  # what lies beyond keeps still
    return travel, pixels + cycle.swing(travel * reached)


def _shifted(images: Iterable[Array], places: Array, order: int = 3) -> Array:
    return np.array([ndimage.map_coordinates(own, at, order=order, mode="nearest") for own, at in zip(images, places)])


def _fixed_pattern(cycle: Cycle, places: Array, part: Array) -> Array:
    """The detector's own pattern, which keeps still, and so would be set moving by the shifts.

    It is taken to be that share of each band of the mean image's detail which leaves the amplitude smoothest.
    """
    mean = cycle.mean(cycle.images)
    bands = -np.diff([mean, *(ndimage.gaussian_filter(mean, blur) for blur in BANDS)], axis=0)
    bands *= ~ndimage.binary_dilation(abs(bands[1]) > EDGE * spread(bands[1][part]))
    moved = [_shifted(cycle.images, places), *(_shifted(repeat(band), places) for band in bands)]
    amplitudes = np.array([cycle.harmonics(images)[1] for images in moved])
    found, *expected = (amplitudes - ndimage.gaussian_filter(amplitudes, 2, axes=(1, 2)))[:, part]
    weighted = np.conj(expected) / np.hypot(3 * spread(abs(found)) + 1e-30, abs(found)) ** 2
    shares = np.linalg.lstsq((weighted @ np.transpose(expected)).real, (weighted @ found).real)[0]
    return np.tensordot(shares.clip(0, 2), bands, 1)
