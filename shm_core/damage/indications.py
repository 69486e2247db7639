"""The connected places that a model's map marks, each with the kind and the size that the model gives it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shm_core import criteria, defaults
from shm_core.geometry.cells import clusters
from shm_core.records import Array, DamageMap, Defect
from shm_core.records.arrays import tangent_axes
from shm_core.records.defects import as_triple

MOST_INDICATIONS = 8


@dataclass(frozen=True)
class Indication:
    damage: DamageMap
    members: Array  # of the sites

    @property
    def probability(self) -> float:
        return float(self.damage.at_any_depth[self.members].max())

    @property
    def wall(self) -> float:
        return float(np.median(self.damage.sites.thickness[self.members]))

    @cached_property
    def filled(self) -> Array:
        """(members, depth bins): the share of each that is damaged, if the defect is there at all."""
        own, whole = self.damage.probability[self.members], self.damage.at_any_depth[self.members, None]
        return np.clip(2 * own / own.max(axis=1, keepdims=True) * whole / self.probability - 0.5, 0, 1)

    @cached_property
    def weights(self) -> Array:
        """(members,): the damaged area at each."""
        return self.filled.max(axis=1) * self.damage.sites.areas[self.members]

    def mean(self, values: Array) -> Array:
        """Of values (sites, …), over the damaged area."""
        return np.average(values[self.members], axis=0, weights=self.weights)

    @cached_property
    def kinds(self) -> dict[str, float]:
        """The probability of each family. Weights that name none have learnt only the leading one."""
        named = {family: float(self.mean(own)) for family, own in self.damage.kinds.items()}
        return named or {_leading(self.damage): 1.0}

    @property
    def family(self) -> str:
        return max(self.kinds, key=self.kinds.__getitem__)

    @property
    def rivals(self) -> tuple[tuple[str, float], ...]:
        """As a finding gives them: the likely families, if there are several."""
        likely = sorted((own for own in self.kinds.items() if own[1] >= criteria.RIVAL), key=lambda own: -own[1])
        return tuple(likely) if len(likely) > 1 else ()

    @property
    def size(self) -> tuple[float, float]:
        """The defect's length in plan and its height, as the model tells them. They are finer than the sites."""
        assert self.damage.sizes is not None
        length, height = self.mean(self.damage.sizes).tolist()
        return length, height

    @property
    def plies(self) -> dict[int, float]:
        """In a laminate, the probability of each ply of its skin."""
        assert self.damage.sites.plies is not None
        shares = np.bincount(self.damage.sites.plies[self.members[0]], self.mean(self.damage.probability))
        return {ply: float(share / shares.sum()) for ply, share in enumerate(shares) if share}

    @cached_property
    def box(self) -> Defect:
        """The prism with the indication's centre, spread and depth profile."""
        sites = self.damage.sites
        place, normal = self.mean(sites.positions), self.mean(sites.normals)
        normal /= np.linalg.norm(normal)
        offsets = (sites.positions - place) @ tangent_axes(normal)[:2].T
        size = np.sqrt(12 * self.mean(offsets**2) + sites.spacing**2)
        size *= min(1, np.sqrt(self.weights.sum() / size.prod()) / 0.95)
        profile = self.weights @ self.filled
        profile = np.clip(1.25 * profile / profile.max(), 0, 1)
        middle = np.average((np.arange(len(profile)) + 0.5) / len(profile), weights=profile)
        top, bottom = self.wall * np.clip(middle + np.array([-1, 1]) * profile.mean() / 2, 0, 1)
        return Defect("rectangle", as_triple(place), tuple(size.tolist()), (top, bottom), as_triple(normal))


def indications(damage: DamageMap, threshold: float) -> list[Indication]:
    """Those whose probability exceeds `threshold`, the most certain first."""
    sites, flagged = damage.sites, np.flatnonzero(damage.at_any_depth > threshold)
    places = sites.positions + (sites.plies is not None) * sites.spacing * sites.normals  # keeps two skins apart
    found = (Indication(damage, flagged[members]) for members in clusters(places[flagged], 1.5 * sites.spacing))
    return sorted(found, key=lambda own: -own.probability)[:MOST_INDICATIONS]


def _at(damage: DamageMap, near: Array) -> list[Indication]:
    return [own for own in indications(damage, criteria.LIKELY) if near[own.members].any()]


def unlikely(damage: DamageMap, near: Array, chance: float) -> set[str]:
    """The kinds to which the model gives less than this chance at some sites (n,), if it sees damage there."""
    there = _at(damage, near)
    return {family for family in damage.kinds if there and all(own.kinds[family] < chance for own in there)}


def ruled_out(damage: DamageMap, family: str, near: Array) -> set[str]:
    """The kinds that the model is sure are not at some sites (n,), if it sees that very `family` there."""
    agrees = all(own.family == family for own in _at(damage, near))
    return unlikely(damage, near, criteria.RULED_OUT) if agrees else set()


def is_denied(damage: DamageMap, family: str, near: Array) -> bool:
    """Whether a model that has learnt this family sees no damage at some sites (n,)."""
    has_learnt = family in (damage.kinds or [_leading(damage)])
    return has_learnt and damage.at_any_depth[near].max(initial=0) < criteria.POSSIBLE


def _leading(damage: DamageMap) -> str:
    return defaults.LEADING_KINDS[damage.sites.plies is not None]
