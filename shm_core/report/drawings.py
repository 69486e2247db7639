"""Where the findings lie on the part, and what was inspected."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from markupsafe import Markup

from shm_core.records import Array, Coverage, Defect, Part, Result, Sites
from shm_core.report.faces import Face, site_faces
from shm_core.report.frame import FULL, HALF, legend, swatch, tag
from shm_core.report.geometry import Skin
from shm_core.report.laminates import ply_sections
from shm_core.report.pages import gallery, render
from shm_core.report.plots import FieldMaps, rgb
from shm_core.report.stack import INNER, Stack
from shm_core.report.views import View
from shm_core.report.wording import faces_z, reaches_the_back

INSPECTED, BLIND = "#cfe3f2", "#8d8468"
FLUSH = 0.01  # mm: a defect this near to a face is open to it
OWN_AXES = ("width", "length", "height")  # of a finding, on a face that is curved or angled


def locations(result: Result) -> list[Markup]:
    """Where the findings lie, across the page: on the whole part, or on each of its sides or skins."""
    faces = site_faces(result.part)
    return [_face_view(result, face, HALF if len(faces) > 1 else FULL) for face in faces]


def front_and_back(result: Result) -> list[Markup]:
    """Only a part with one flat face has them."""
    if result.part.plies is not None or not faces_z(result.part):
        return []
    return [_face_view(result, site_faces(result.part)[0], HALF, back) for back in (False, True)]


def _face_view(result: Result, face: Face, width: int, back: bool = False) -> Markup:
    """The whole face, with the inspected area and the numbered findings."""
    part, coverage, view = result.part, result.diagnosis.coverage, face.view(width, 190, back)
    maps = FieldMaps(coverage.sites.positions, face, width=width, view=view)
    blind = ~np.isfinite(coverage.smallest)
    unseen = back & ~reaches_the_back(part, coverage.sites)
    *ground, surround = maps.layers(np.where(unseen, 2, blind), rgb([INSPECTED, BLIND]))
    key = {"inspected": swatch(fill=INSPECTED), "not inspected": swatch(class_="unmeasured")}
    if blind[face.holds(coverage.sites.positions)].any():
        key["too little signal"] = swatch(fill=BLIND)
    shapes, numbers = [], []
    for number, finding in enumerate(result.diagnosis.findings, 1):
        if not face.shows(defect := finding.defect):
            continue
        gap = defect.place[2] - defect.depth[1] - part.nodes[:, 2].min() if back else defect.depth[0]
        style, meaning = ("open", "open to this face") if gap < FLUSH else ("hidden", "hidden beneath this face")
        key["insert" if defect.ply else meaning] = swatch(class_=style)
        shapes.append(view.shape([outline := face.around(defect)], style))
        pixels = view.pixels(outline)
        x = pixels[:, 0].max() + 11 if pixels[:, 0].max() < view.frame.width - 20 else pixels[:, 0].min() - 11
        y = np.clip(pixels[:, 1].mean(), 9, view.frame.height - 9)
        numbers += [
            tag("circle", cx=x, cy=y, r=8, class_="badge"),
            tag("text", str(number), x=x, y=y + 4, class_="badge"),
        ]
    title = "From the back" if back else f"The {face.name or 'measured face'}" + ", unrolled" * face.unrolled
    title += ", as if seen through the outer one" * face.name.startswith(INNER)
    return view.frame.figure(title, [*ground, *shapes, surround, *numbers], width, [legend(zip(key.values(), key))])


def sections(result: Result, skin: Skin) -> list[Markup]:
    """Two sections through each finding, or through the middle of the part if there is none."""
    if stack := Stack.of(result.part):
        return ply_sections(result, stack)
    defects = [finding.defect for finding in result.diagnosis.findings]
    voids, low, high = [Skin.of_defect(defect) for defect in defects], skin.nodes.min(axis=0), skin.nodes.max(axis=0)
    if not defects:
        return _sections("Section", skin, voids, (low + high) / 2, (high - low)[:2].min() / 2)
    figures = []
    for number, defect in enumerate(defects, 1):
        title, size = f"Finding {number}: section", max(defect.size)
        if faces_z(result.part):
            figures += _sections(title, skin, voids, defect.center, size)
        else:
            body, *own = (replace(one, nodes=(one.nodes - defect.place) @ defect.axes.T) for one in (skin, *voids))
            figures += _sections(title, body, own, np.zeros(3), max(size, defect.depth[1]), OWN_AXES)
    return figures


def _sections(
    title: str, body: Skin, voids: list[Skin], centre: Array, size: float, names: Sequence[str] = "xyz"
) -> list[Markup]:
    bounds, figures = np.array([body.nodes.min(axis=0), body.nodes.max(axis=0)]), []
    reach = 1.2 * (size if names == OWN_AXES else max(size, np.ptp(bounds[:, 2])))
    window = np.clip(centre + [[-reach], [reach]], *bounds)
    for cut, across in ((1, 0), (0, 1)):
        view, material = View.around(window, (across, 2), (1, 1), HALF, 150, names), body.section(cut, centre[cut])
        shapes = [view.shape(void.section(cut, centre[cut]), "open") for void in voids]
        where = f"through its {names[across]}" if names == OWN_AXES else f"at {names[cut]} = {centre[cut]:z.2f} mm"
        layers = [view.shape(material, "material"), *shapes, view.surround(material)]
        figures.append(view.frame.figure(f"{title} {where}", layers, HALF))
    return figures


def turntable(result: Result, skin: Skin) -> Markup:
    """The part in three dimensions, to turn and slice."""
    defects = [finding.defect for finding in result.diagnosis.findings]
    low, high = skin.nodes.min(axis=0), skin.nodes.max(axis=0)
    scene = {
        "low": low.tolist(),
        "high": high.tolist(),
        "part": _body(skin),
        "findings": [{"centre": d.center.tolist(), **_body(Skin.of_defect(d))} for d in defects],
    }
    return render("turntable.html", scene=scene)


def _body(skin: Skin) -> dict[str, list[dict[str, list]]]:
    def listed(normal: Array, loops: list[Array]) -> dict[str, list]:
        return {"normal": normal.round(3).tolist(), "loops": [loop.round(3).tolist() for loop in loops]}

    return {
        "facets": [listed(normal, loops) for normal, loops in skin.facets()],
        "creases": [listed(normal, [ends]) for normal, ends in skin.creases()],
    }


def site_maps(part: Part, sites: Sites, defects: Sequence[Defect]) -> list[tuple[Face, FieldMaps]]:
    """Maps that fill the page's width between them, of the whole face or of each side or skin."""
    faces = site_faces(part)
    width = HALF if len(faces) > 1 else FULL
    return [
        (face, FieldMaps(sites.positions, face, list(filter(face.shows, defects)), width, face.view(width, 260)))
        for face in faces
    ]


def detectability_map(part: Part, coverage: Coverage, defects: Sequence[Defect] = ()) -> list[str]:
    """The smallest defect that would be found at each place of the whole face, and how to read that."""
    sizes = np.where(np.isfinite(coverage.smallest), coverage.smallest, np.nan)
    limits = (0.0, float(np.nanmax(sizes, initial=0)) or 1.0)
    noun = "defect" if part.plies is None else "insert"
    title = f"Side of the smallest {noun} that would be found"
    maps = site_maps(part, coverage.sites, defects)
    return [
        f"The sizes are those of {coverage.reference}. Hatched areas are not inspected, or no such {noun} "
        "would be found there at any size: nothing can be said of them.",
        gallery(own.draw(sizes, face.titled(title), "mm", limits) for face, own in maps),
    ]
