"""Where the findings lie on the part, and what was inspected."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from shm_core.records import Coverage, Defect, Part, Result
from shm_core.report.frame import FULL, HALF, legend, swatch, tag
from shm_core.report.geometry import Skin, footprint
from shm_core.report.pages import render
from shm_core.report.plots import FieldMaps, rgb
from shm_core.report.views import View
from shm_core.report.wording import reaches_the_back

INSPECTED, BLIND = "#cfe3f2", "#8d8468"
FLUSH = 0.01  # mm: a defect this near to a face is open to it


def face_view(result: Result, width: int, back: bool = False) -> Markup:
    """The whole part from the front or the back, with the inspected area and the numbered findings."""
    part, coverage = result.part, result.diagnosis.coverage
    view = View.facing(part.nodes, width, 190, back)
    maps = FieldMaps(coverage.sites.positions, part, width=width, view=view)
    blind = ~np.isfinite(coverage.smallest)
    unseen = back & ~reaches_the_back(part, coverage.sites)
    *ground, surround = maps.layers(np.where(unseen, 2, blind), rgb([INSPECTED, BLIND]))
    key = {"inspected": swatch(fill=INSPECTED), "not inspected": swatch(class_="unmeasured")}
    if blind.any():
        key["measured, but too little signal"] = swatch(fill=BLIND)
    shapes, numbers = [], []
    for number, finding in enumerate(result.diagnosis.findings, 1):
        defect = finding.defect
        outline = footprint(defect, defect.depth[1])
        gap = outline[:, 2].min() - part.nodes[:, 2].min() if back else defect.depth[0]
        style, meaning = ("open", "open to this face") if gap < FLUSH else ("hidden", "hidden beneath this face")
        key[meaning] = swatch(class_=style)
        shapes.append(view.shape([outline], style))
        pixels = view.pixels(outline)
        x, y = pixels[:, 0].max() + 11, np.clip(pixels[:, 1].mean(), 9, view.frame.height - 9)
        numbers += [
            tag("circle", cx=x, cy=y, r=8, class_="badge"),
            tag("text", str(number), x=x, y=y + 4, class_="badge"),
        ]
    title = "From the back" if back else "From the front (the measured face)"
    return view.frame.figure(title, [*ground, *shapes, surround, *numbers], width, [legend(zip(key.values(), key))])


def sections(result: Result, skin: Skin) -> list[Markup]:
    """Two sections through each finding, or through the middle of the part if there is none."""
    defects = [finding.defect for finding in result.diagnosis.findings]
    bounds = np.array([skin.nodes.min(axis=0), skin.nodes.max(axis=0)])
    subjects = {f"Finding {n}: section": (d.center, max(d.size)) for n, d in enumerate(defects, 1)}
    subjects = subjects or {"Section": (bounds.mean(axis=0), np.ptp(bounds[:, :2], axis=0).min() / 2)}
    voids, figures = [Skin.of_defect(defect) for defect in defects], []
    for name, (centre, size) in subjects.items():
        reach = max(size, np.ptp(bounds[:, 2])) * 1.2
        window = np.clip(centre + [[-reach], [reach]], *bounds)
        for cut, across in ((1, 0), (0, 1)):
            view, material = View.around(window, (across, 2), (1, 1), HALF, 150), skin.section(cut, centre[cut])
            shapes = [view.shape(void.section(cut, centre[cut]), "open") for void in voids]
            title = f"{name} at {'xy'[cut]} = {centre[cut]:z.2f} mm"
            layers = [view.shape(material, "material"), *shapes, view.surround(material)]
            figures.append(view.frame.figure(title, layers, HALF))
    return figures


def turntable(result: Result, skin: Skin) -> Markup:
    """The part in three dimensions, to turn and slice."""
    defects = [finding.defect for finding in result.diagnosis.findings]
    low, high = skin.nodes.min(axis=0), skin.nodes.max(axis=0)
    scene = {
        "low": low.tolist(),
        "high": high.tolist(),
        "part": _facets(skin),
        "findings": [{"centre": d.center.tolist(), "facets": _facets(Skin.of_defect(d))} for d in defects],
    }
    return render("turntable.html", scene=scene)


def _facets(skin: Skin) -> list[dict[str, list]]:
    return [
        {"normal": normal.round(3).tolist(), "loops": [loop.round(3).tolist() for loop in loops]}
        for normal, loops in skin.facets()
    ]


def detectability_map(part: Part, coverage: Coverage, defects: Sequence[Defect] = ()) -> list[str]:
    """The smallest defect that would be found at each place of the whole face, and how to read that."""
    maps = FieldMaps(coverage.sites.positions, part, defects, FULL, View.facing(part.nodes, FULL, 320))
    sizes = np.where(np.isfinite(coverage.smallest), coverage.smallest, np.nan)
    limits = (0.0, float(np.nanmax(sizes, initial=0)) or 1.0)
    return [
        f"The reference defect is {coverage.reference}. Hatched areas are not inspected, or no such defect "
        "would be found there at any size: nothing can be said of them.",
        maps.draw(sizes, "Side of the smallest reference defect that would be found", "mm", limits),
    ]
