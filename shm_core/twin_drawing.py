"""A drawing of the twin as it was understood, to hold against the real part."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Patch, Rectangle

from shm_core.records import Array
from shm_core.twin import Twin
from shm_core.twin.surface import HEX_FACES

_PART, _MESH, _CONTACT, _VOID = "#dbe7f3", "#8fa6bc", "#b0b0b0", "#d1495b"


def draw_twin(twin: Twin) -> Figure:
    """The measured face, and the section across the part's middle."""
    nodes, surface = twin.part.nodes, twin.surface
    extent = np.ptp(nodes, axis=0)
    long = int(extent[1] > extent[0])
    figure = Figure(figsize=(10, 6), layout="constrained")
    face, section = figure.subplots(1, 2) if long else figure.subplots(2, 1)

    in_contact = surface.contact[twin.part.faces].sum(axis=1) > 2
    _cells(face, nodes[twin.part.faces][..., :2], np.where(in_contact, _CONTACT, _PART), "xy")
    face.add_collection(LineCollection(list(nodes[surface.border][..., :2]), colors="black", linewidths=1))
    face.set_title("The measured face, as the sensor sees it")
    for void in twin.spec.voids:
        corner = (void.center[0] - void.size[0] / 2, void.center[1] - void.size[1] / 2)
        outline = Ellipse(void.center, *void.size) if void.shape == "circle" else Rectangle(corner, *void.size)
        outline.set(fill=False, edgecolor=_VOID, linestyle="--", linewidth=1.5, zorder=3)
        face.add_patch(outline)

    _cells(section, _section(twin, long)[..., [1 - long, 2]], [_PART], "xy"[1 - long] + "z")
    section.set_title(f"The section at {'xy'[long]} = 0")

    keys = [Patch(color=_CONTACT, label="gripped or in contact: not inspected")]
    keys += [Patch(fill=False, edgecolor=_VOID, linestyle="--", label="known void")] * bool(twin.spec.voids)
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False)
    load = ", ".join(f"{key} {value:g} {'N' if key == 'force' else 'mm'}" for key, value in twin.load if value)
    size = " × ".join(f"{side:.4g}" for side in extent)
    figure.suptitle(f"{twin.spec.geometry.shape}, {size} mm as meshed; E {twin.material.youngs_modulus:g} MPa; {load}")
    return figure


def _section(twin: Twin, axis: int) -> Array:
    """For each element that the middle plane cuts, the corners (e, 4, 3) of its side that faces most along `axis`."""
    corners = twin.part.nodes[twin.part.elements]
    cut = corners[(corners[..., axis].min(axis=1) <= 0) & (corners[..., axis].max(axis=1) > 0)]
    sides = cut[:, HEX_FACES]
    return sides[np.arange(len(cut)), sides[..., axis].mean(axis=2).argmin(axis=1)]


def _cells(axes: Axes, polygons: Array, colours: Array | list[str], names: str) -> None:
    axes.add_collection(PolyCollection(list(polygons), facecolors=list(colours), edgecolors=_MESH, linewidths=0.25))
    axes.autoscale()
    axes.set(aspect="equal", xlabel=f"{names[0]} (mm)", ylabel=f"{names[1]} (mm)")
