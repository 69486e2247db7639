"""One face's pixels as an image, and the edges that it shows."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from shm_core.alignment import is_area, spacing_of
from shm_core.alignment.camera import LIT, brightness
from shm_core.errors import ShmError
from shm_core.records import Array

FAINTEST = 0.12
NOISE_PER_MEDIAN = 1.6  # of normal noise: its deviation, over its median distance from the local median
MAX_CELLS = 2048**2
STEP = 0.25  # of a cell, between the samples of a profile
BLUR, FLAT = 6, 6  # samples: on each side of an edge, and beyond those, where the levels are read


class Picture:
    """A grid of cells, `pitch` pixels apart from the pixel `first`. `cells` gives each point's row and column in it."""

    def __init__(self, pixels: Array, values: Array) -> None:
        if not is_area(np.pad(pixels, ((0, 0), (0, 1)))):
            raise ShmError("the image has too few pixels to be placed")
        self.pitch = spacing_of(KDTree(pixels))
        self.first = pixels.min(axis=0)
        last = pixels.max(axis=0)
        if np.prod(last - self.first) > MAX_CELLS * self.pitch**2:
            raise ShmError("the pixels do not lie on one image's grid")
        self.centre = (self.first + last) / 2
        self.diagonal = float(np.linalg.norm(last - self.first))
        self.cells = tuple(np.round((pixels - self.first) / self.pitch).astype(int).T[::-1])
        image = np.zeros([index.max() + 1 for index in self.cells])
        image[self.cells] = np.nan_to_num(values, posinf=0, neginf=0)
        self.shape, self.brightness = image.shape, brightness(image)
        self.lit = self.brightness > LIT
        if not self.lit.any():
            raise ShmError("the image is blank")
        sharp = ndimage.median_filter(image, 3)
        level = np.median(abs(sharp[self.lit])) or 1
        self._sharp = sharp / level
        noise = NOISE_PER_MEDIAN * np.median(abs(image - sharp)) / level
        self.faint = float(np.clip(3 * noise, FAINTEST, LIT))  # the least brightness that stands out from the noise

    def sample(self, image: Array, pixels: Array) -> Array:
        """Between its cells; nan beyond them."""
        return ndimage.map_coordinates(image, ((pixels - self.first) / self.pitch).T[::-1], order=1, cval=np.nan).T

    def find_edges(self, pixels: Array, outward: Array, reaches: Array) -> Array:
        """How far along `outward` (n, 2), within each reach, the signal falls sharply to nothing; or nan."""
        step = STEP * self.pitch
        half = int(reaches.max() / step) + BLUR + FLAT
        offsets = step * np.arange(-half, half + 1)
        profiles = self.sample(self._sharp, pixels[:, None] + offsets[:, None] * outward[:, None])
        windows = np.lib.stride_tricks.sliding_window_view(profiles, 2 * (BLUR + FLAT) + 1, axis=1)
        offsets = offsets[BLUR + FLAT : -BLUR - FLAT]
        inside = windows[..., :FLAT].mean(axis=2)
        outside = windows[..., -FLAT:].mean(axis=2)
        is_edge = (abs(inside) > 1.4 * self.faint) & (abs(outside) < 0.2 * abs(inside))
        is_edge &= np.ptp(windows[..., :FLAT], axis=2) < 0.4 * abs(inside)
        is_edge &= abs(offsets) <= reaches[:, None]
        # A pixel's signal grows with how much of it the part covers, so a profile's area places the edge.
        covered = (windows[..., FLAT:-FLAT].mean(axis=2) - outside) / np.where(is_edge, inside - outside, 1)
        shifts = np.where(is_edge, (covered - 0.5) * (2 * BLUR + 1) * step, np.inf)
        rows = np.arange(len(pixels))
        best = np.nan_to_num(abs(shifts), nan=np.inf).argmin(axis=1)
        return np.where(abs(shifts[rows, best]) < 2 * step, offsets[best] + shifts[rows, best], np.nan)
