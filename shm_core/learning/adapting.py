"""What lets one network's weights serve another lay-up, a camera with fewer channels, or other kinds of damage."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shm_core import defaults
from shm_core.interfaces import GraphBuilder
from shm_core.learning import naming
from shm_core.learning.pooling import COLUMNS, pooling
from shm_core.learning.weights import Manifest
from shm_core.records import Array, Channel, Graph, Layout, Residual

# Differences between plies that count alike: of depth as a share of the skin, of angle, and of log stiffness.
DEPTH, ANGLE, STIFFNESS = 0.15, 45.0, 0.7
UNREAD = 3.0  # times the first channel's noise: a channel that was not read is shown as zero, and as noisy


@dataclass(frozen=True)
class Adapted:
    """A graph builder, for weights that take other channels or scores than a test has, or that know `plies`."""

    builder: GraphBuilder
    manifest: Manifest

    def prepare(self, layout: Layout) -> Callable[[Residual], Graph]:
        manifest = self.manifest
        missing, plies = (manifest.inputs or manifest.channels)[len(layout.channels) :], manifest.plies
        scored, reading = _scores_for(manifest, layout)
        whole = replace(_with_channels(layout, missing) if missing else layout, scored=scored)
        build = self.builder.prepare(whole)
        columns = _columns(layout, np.array(plies), naming.outputs_for(manifest.families)) if plies else None

        def adapted(residual: Residual) -> Graph:
            raw, cleaned = (_extended(own, len(missing), 0.0) for own in (residual.raw, residual.cleaned))
            return replace(build(Residual(whole, raw, cleaned, reading(residual.scan))), columns=columns)

        return adapted


def _scores_for(manifest: Manifest, layout: Layout) -> tuple[tuple[str, ...], Callable[[Array], Array]]:
    """The family of each column that the weights read, and how those follow from a test's own."""
    if manifest.scored and layout.sites.plies is not None:
        return tuple(own for own in manifest.scored for _ in range(COLUMNS)), pooling(layout, manifest.scored)
    scored = manifest.scored or [family for family in layout.scored if family == defaults.LEADING_KINDS[0]]
    picking = (_numbered(layout.scored)[:, None] == _numbered(scored)).astype(np.float32)
    return tuple(scored), lambda scores: scores @ picking


def plies_in(layouts: Iterable[Layout]) -> list[list[float]]:
    """The distinct plies, each as its depth, angle and stiffness."""
    return np.unique(np.vstack([_plies_of(layout) for layout in layouts]).round(3), axis=0).tolist()


def outputs_of(manifest: Manifest, count: int) -> Array:
    """(count, 3): the ply that each output stands for. Without a list, they are the depth bins of the outer skin."""
    if manifest.plies:
        return np.array(manifest.plies)
    named = _named(manifest.constructions[0])[::-1][:count]
    return named if len(named) == count else depth_bins(count)


def depth_bins(count: int) -> Array:
    """Those of a solid wall, as plies."""
    return _even([0.0] * count)


def blend(wanted: Array, known: Array) -> Array:
    """(wanted, known): each wanted ply as a mixture of the known ones that are most like it."""
    weights = (_distances(wanted, known) + 1e-4) ** -2
    return weights / weights.sum(axis=1, keepdims=True)


def _numbered(families: Sequence[str]) -> Array:
    return np.array([f"{family} {families[:at].count(family)}" for at, family in enumerate(families)], str)


def _distances(first: Array, second: Array) -> Array:
    depth, angle = (first[:, None, :2] - second[:, :2]).transpose(2, 0, 1)
    stiffness = np.log(first[:, 2:] / second[:, 2])
    return (depth / DEPTH) ** 2 + (((angle + 90) % 180 - 90) / ANGLE) ** 2 + (stiffness / STIFFNESS) ** 2


def _columns(layout: Layout, plies: Array, further: int) -> Array | None:
    if layout.sites.plies is None:
        return None
    bins = _distances(_plies_of(layout), plies).argmin(axis=1)[layout.sites.plies.astype(int) - 1]
    return np.hstack([bins, np.tile(len(plies) + np.arange(further), (len(bins), 1))])


def _plies_of(layout: Layout) -> Array:
    return _named(layout.construction) if layout.plies is None else layout.plies.astype(float)


def _named(construction: str) -> Array:
    """Files from before version 0.3 keep only a lay-up's angles, so its plies are taken to be otherwise alike."""
    skins = [[float(angle) for angle in skin.split("/")] for skin in re.findall(r"\[(.*?)\]", construction)]
    outer = [_even(angles[::-1])[::-1] for angles in skins[-1:]]
    return np.vstack([np.zeros((0, 3)), *map(_even, skins[:-1]), *outer])


def _even(angles: Sequence[float]) -> Array:
    return np.column_stack([(np.arange(len(angles)) + 0.5) / len(angles), angles, np.ones(len(angles))])


def _with_channels(layout: Layout, names: Sequence[str]) -> Layout:
    first, count = layout.channels[0], len(layout.channels)
    added = (Channel(name, first.unit, None if first.axis is None else axis) for axis, name in enumerate(names, count))
    return replace(
        layout,
        channels=(*layout.channels, *added),
        predicted=_extended(layout.predicted, len(names), 0.0),
        nominal=_extended(layout.nominal, len(names), 1.0),
        noise=_extended(layout.noise, len(names), UNREAD),
    )


def _extended(values: Array, count: int, share: float) -> Array:
    """With further channels, each a share of the first."""
    return np.concatenate([values, share * values[..., :1].repeat(count, axis=-1)], axis=-1)
