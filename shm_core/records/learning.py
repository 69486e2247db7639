"""What a graph builder reads, and what it gives a model."""

from dataclasses import dataclass, replace

from shm_core.records.arrays import Array
from shm_core.records.damage import Sites
from shm_core.records.measuring import Channel

SOLID, ANY_LAYUP = "solid", "any lay-up"


@dataclass(frozen=True)
class Layout:
    """All that is known of a test before its readings are looked at."""

    sites: Sites
    positions: Array  # (m, 3) of the readings
    channels: tuple[Channel, ...]
    predicted: Array  # (m, c): the readings on the intact twin
    nominal: Array  # (c,): the typical reading that the nominal strain gives over one wall thickness
    noise: Array  # (k, m, c): draws of the noise that is left in a cleaned residual
    strain: Array  # (sites, 3): the intact twin's xx, yy and xy, as shares of the nominal strain
    nominal_strain: float
    thickness: float  # of the typical wall
    youngs_modulus: float
    poissons_ratio: float
    construction: str = SOLID  # or a lay-up, such as "[0/90/0] core [0/90/0]"
    # (plies, 3): the depth of each below its skin's face, as a share of that skin; its angle in degrees; and its
    # stiffness along the fibres times its thickness, over the skin's mean.
    plies: Array | None = None
    scored: tuple[str, ...] = ()  # the family of damage that each column of a residual's `scan` looks for
    # (sites, probes, 3), for a laminate's columns: the score that each probe itself would give; its side in site
    # spacings; and its depth, as a share of the skin.
    probes: Array | None = None


@dataclass(frozen=True)
class Residual:
    """Measured minus predicted. Every array is linear in the readings, so residuals and noise can be added."""

    layout: Layout
    raw: Array  # (m, c): only the free modes, such as rigid motion, are removed
    cleaned: Array  # (m, c): all nuisance is fitted and removed
    scan: Array  # (sites, probes): evidence for each kind of damage at a few sizes and depths, in standard deviations

    def first(self, count: int) -> "Residual":
        """With only so many channels, for a model that does not know of the rest."""
        own = self.layout
        arrays = {name: getattr(own, name)[..., :count] for name in ("predicted", "nominal", "noise")}
        layout = replace(own, channels=own.channels[:count], **arrays)
        return Residual(layout, self.raw[:, :count], self.cleaned[:, :count], self.scan)


@dataclass(frozen=True)
class Graph:
    """A model's input. Its first `outputs` nodes are decoded, and in order give the sites' depth bins."""

    nodes: Array  # (n, f) float32
    edge_index: Array  # (2, e) int64: senders, then receivers
    edges: Array  # (e, g) float32
    outputs: int
    node_mirror: Array | None = None  # (2, f): the sign that each feature takes when x, or y, is reversed
    edge_mirror: Array | None = None  # (2, g)
    columns: Array | None = None  # (outputs, bins): which of a network's outputs each bin takes; by default, in order
