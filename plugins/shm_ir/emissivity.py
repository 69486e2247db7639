"""Patches of poor paint, tape or bare metal, which weaken the signal as damage would.

Such a patch reflects more of the surroundings, so it shows in the mean image of a part that is warmer than they are.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from shm_core.alignment.camera import lit
from shm_core.records import Array
from shm_ir.images import Image
from shm_ir.pixels import spread

OUTLYING = 5  # standard deviations
LEAST_SHARE = 0.4  # of the paint's emissivity, below which a patch is left out
LEAST_CONTRAST = 2.0  # kelvin between the part and its surroundings, for a patch to be corrected
CONTRAST_ERROR = 0.3  # kelvin
_AROUND = np.ones((3, 3), bool)


def evened(image: Image, mean: Array, noise: float, surroundings: float | None) -> Image:
    """Correct the patches if the `surroundings`' temperature is known, in kelvin like `mean`; else leave them out."""
    painted = ndimage.binary_erosion(lit(image.values.real), _AROUND, 2, border_value=1) & image.valid
    if painted.sum() < 100:
        return image
    smooth, scatter = _smooth(mean, painted)
    contrast = 0.0 if surroundings is None else float(np.median(smooth[painted])) - surroundings
    towards_surroundings = (smooth - mean) * (np.sign(contrast) or 1)
    least = max(OUTLYING * scatter, noise, 0.3 * np.median(abs(image.values[painted])))
    found = image.valid & (towards_surroundings > least)  # a cool background is among them, and is left out too
    patches = dropped = ndimage.binary_dilation(found, _AROUND)
    if surroundings is not None and abs(contrast) >= LEAST_CONTRAST:
        # A patch with a share ε of the paint's emissivity shows T⁴ = ε·T_part⁴ + (1 − ε)·T_surroundings⁴.
        share = np.ones_like(mean)
        share[patches] = (mean[patches] ** 4 - surroundings**4) / (smooth[patches] ** 4 - surroundings**4)
        dropped = ndimage.binary_dilation(found & ~(share >= LEAST_SHARE), _AROUND, 2)
        corrected = patches & ~dropped & (share >= LEAST_SHARE)
        image = image.scaled(np.divide(mean**3, share * smooth**3, out=np.ones_like(mean), where=corrected))
        errors = CONTRAST_ERROR / abs(contrast) * abs((1 - share) * image.values)
        image = _with_patch_errors(image, corrected, errors)
    counts = {
        "pixels_corrected_for_emissivity": int((patches & ~dropped & painted).sum()) * image.pitch**2,
        "pixels_dropped_for_emissivity": int((dropped & painted).sum()) * image.pitch**2,
    }
    return replace(image, valid=image.valid & ~dropped, quality={**image.quality, **counts})


def _with_patch_errors(image: Image, patches: Array, errors: Array) -> Image:
    """A whole patch shares the error of its correction, so its pixels get noise that would average out to that."""
    labels = ndimage.label(patches)[0]
    return image.with_errors(np.where(patches, errors * np.sqrt(np.bincount(labels.ravel()))[labels], 0))


def _smooth(mean: Array, painted: Array) -> tuple[Array, float]:
    """The quartic surface that most of the painted pixels follow, and their scatter about it."""
    pixels: Array = np.indices(mean.shape)
    rows, columns = ((axis - axis[painted].mean()) / (np.ptp(axis[painted]) + 1) for axis in pixels)
    terms = np.stack([rows**i * columns**j for i in range(5) for j in range(5 - i)], axis=-1)
    stride = painted.sum() // 5000 + 1
    design, values = terms[painted][::stride], mean[painted][::stride]
    left = values - np.median(values)
    for _ in range(8):
        kept = abs(left) <= 2.5 * spread(left)
        weights = np.linalg.lstsq(design[kept], values[kept])[0]
        left = values - design @ weights
    return terms @ weights, spread(left)
