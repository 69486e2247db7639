"""What an inspection finds, and where it looked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from shm_core.records.arrays import Array
from shm_core.records.defects import Defect, Triple

ANOMALY = "anomaly"  # the kind of a finding that is real, and that no kind of damage explains


@dataclass(frozen=True)
class Measure:
    """One figure by which a defect is reported and followed."""

    name: str  # its key in result.json, such as "length" or "remaining_wall"
    value: float
    unit: str
    error: float | None = None  # standard deviation
    worsens: Literal[1, 0, -1] = 1  # the way that it goes as the damage grows; 0 if it says nothing of growth
    bound: float | None = None  # on the safe side, where the test cannot resolve the worst place


@dataclass(frozen=True)
class Tip:
    """A point of a crack's front, with its stress intensities in MPa√m at the inspection's load."""

    name: str  # "tip" through the wall; "deepest point" or "end" of a crack in the back face
    place: Triple
    k_i: float
    k_ii: float
    place_error: float | None = None  # standard deviations, as are the next two
    k_i_error: float | None = None
    k_ii_error: float | None = None

    @property
    def k(self) -> float:
        return float(np.hypot(self.k_i, self.k_ii))


@dataclass(frozen=True)
class Outlook:
    """The crack grown in the twin under the inspection's load, step by step, as Paris's law would shape it."""

    lengths: Array  # (n,) rising, from its present one
    k: Array  # (n, tips): in MPa√m, at each end that makes it longer
    peak_k: Array  # (n,): the greatest anywhere on its front
    net_stress: Array  # (n,): the mean stress on the section that is left; nan where the twin does not know it
    ends_at: str  # why it goes no further, such as "the part's edge" or "the edge of the view"


@dataclass(frozen=True)
class Finding:
    """A defect that an inspection reports. Errors are standard deviations, and None unless it was verified."""

    defect: Defect
    kind: str  # such as "back-face pocket", "soft insert", "through crack" or "anomaly"
    volume: float  # of the material that is missing or replaced; nan for a sheet or an anomaly
    probability: float
    significance: float | None = None  # how much better than noise it explains the data, in standard deviations
    center_error: Triple | None = None
    size_error: Triple | None = None  # of `defect.extent`
    volume_error: float | None = None
    known: bool = False  # it was in the twin before this inspection, which sized it afresh
    plies: tuple[tuple[int, float], ...] = ()  # each ply that may hold it, with its probability; the likeliest first
    family: str = ""  # the plugin that found it, as `rule_out` names it; empty for an anomaly, or before version 0.3
    own_measures: tuple[Measure, ...] = ()  # where a volume and three sides do not describe it
    tips: tuple[Tip, ...] = ()
    outlook: Outlook | None = None
    interfaces: tuple[tuple[int, float], ...] = ()  # like `plies`, for a split between them
    rivals: tuple[tuple[str, float], ...] = ()  # where other kinds fit about as well: each with its probability
    details: Mapping[str, Any] = field(default_factory=dict)  # further keys of result.json, as plain values

    @property
    def measures(self) -> tuple[Measure, ...]:
        """The first is the one that leads: it is plotted, and its rate is given."""
        if self.own_measures:
            return self.own_measures
        sides = zip(("width", "length", "height"), self.defect.extent.tolist(), self.size_error or (None,) * 3)
        width, length, height = (Measure(name, value, "mm", error) for name, value, error in sides)
        if not self.defect.has_depth:
            return (length, width) if length.value >= width.value else (width, length)
        if self.defect.ply is None:
            return Measure("volume", self.volume, "mm³", self.volume_error), width, length, height
        # An insert is as high as its ply, so naming another ply is no growth.
        error = self.volume_error and self.volume_error / height.value
        return Measure("area", self.volume / height.value, "mm²", error), width, length


@dataclass(frozen=True)
class Sites:
    """Evenly spread places on the measured part of the face."""

    positions: Array  # (n, 3)
    normals: Array  # (n, 3)
    thickness: Array  # (n,): of the wall beneath, or of a sandwich's skin
    areas: Array  # (n,)
    spacing: float
    plies: Array | None = None  # (n, depth bins): in a laminate, the number of the ply in each bin

    def beneath(self, bins: int) -> Array:
        """The centres (n, bins, 3) of equal depth bins, from the visible face to the back."""
        depths = self.thickness[:, None] * (np.arange(bins) + 0.5) / bins
        return self.positions[:, None] - depths[..., None] * self.normals[:, None]


@dataclass(frozen=True)
class DamageMap:
    sites: Sites
    probability: Array  # (sites, depth bins)
    # Where a model names damage, at each site: the probability of each family, given that there is a defect; and that
    # defect's length in plan and height (sites, 2).
    kinds: Mapping[str, Array] = field(default_factory=dict)
    sizes: Array | None = None

    @property
    def at_any_depth(self) -> Array:
        """(sites,): the probability of a defect under each. A laminate's plies share it, and a solid's bins do not."""
        return self.probability.max(axis=1) if self.sites.plies is None else self.probability.sum(axis=1).clip(max=1)

    @property
    def named_plies(self) -> Array:
        """For each site of a laminate, its skin's likeliest ply where the bins sum to over 0.5, and otherwise 0."""
        plies = self.sites.plies
        assert plies is not None
        likeliest = plies[np.arange(len(plies)), self.probability.argmax(axis=1)]
        return np.where(self.probability.sum(axis=1) > 0.5, likeliest, 0).astype(int)
