"""Where the findings lie on the part, and what was inspected."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from shm_core.records import Array, Coverage, Defect, Part, Result, Sites
from shm_core.report import estimates, findings
from shm_core.report.faces import Face, site_faces
from shm_core.report.frame import FULL, HALF, legend, swatch, tag
from shm_core.report.pages import gallery, table
from shm_core.report.plots import FieldMaps, rgb
from shm_core.report.scope import further_sizes, reaches_the_back
from shm_core.report.stack import INNER
from shm_core.report.views import View

INSPECTED, BLIND = "#cfe3f2", "#8d8468"
HATCHING = (
    "Each map gives the smallest damage that this test would find nine times in ten; anything smaller could be missed. "
    "Hatched areas were not measured, or would show no such damage at any size: nothing can be said of them."
)


class WholeMaps:
    """Maps of the whole face, or of each side or skin, that fill the page's width between them.

    Finding the site under each pixel is the slow part, so maps of the same sites share it.
    """

    def __init__(self, part: Part) -> None:
        self.part, self.faces = part, site_faces(part)
        self._made: list[tuple[Sites, list[FieldMaps]]] = []

    def of(self, sites: Sites) -> list[tuple[Face, FieldMaps]]:
        maps = next((maps for known, maps in self._made if np.array_equal(known.positions, sites.positions)), None)
        if maps is None:
            width, tallest = (HALF, 190) if len(self.faces) > 1 else (FULL, 230)
            maps = [
                FieldMaps(sites.positions, face, width=width, view=face.view(width, tallest)) for face in self.faces
            ]
            self._made.append((sites, maps))
        return list(zip(self.faces, maps))

    def draw(
        self, sites: Sites, values: Array, title: str, unit: str, most: float, defects: Sequence[Defect]
    ) -> Markup:
        return gallery(
            maps.marking(filter(face.shows, defects)).draw(values, face.titled(title), unit, (0.0, most))
            for face, maps in self.of(sites)
        )


def locations(result: Result, whole: WholeMaps) -> Markup:
    """Where the findings lie."""
    return gallery(_face_view(result, face, maps) for face, maps in whole.of(result.diagnosis.coverage.sites))


def from_the_back(result: Result, whole: WholeMaps) -> list[Markup]:
    """Only a part with one flat face has such a view."""
    if result.part.plies is not None or not findings.faces_z(result.part):
        return []
    [face], sites = whole.faces, result.diagnosis.coverage.sites
    maps = FieldMaps(sites.positions, face, width=HALF, view=face.view(HALF, 190, back=True))
    return [_face_view(result, face, maps, back=True)]


def _face_view(result: Result, face: Face, maps: FieldMaps, back: bool = False) -> Markup:
    """The whole face, with the inspected area and the numbered findings."""
    part, sites, view = result.part, result.diagnosis.coverage.sites, maps.view
    blind = ~estimates.has_signal(result.diagnosis.coverages)
    unseen = back & ~reaches_the_back(part, sites)
    *ground, surround = maps.layers(np.where(unseen, 2, blind), rgb([INSPECTED, BLIND]))
    key = {"inspected": swatch(fill=INSPECTED), "not measured": swatch(class_="unmeasured")}
    if blind[face.holds(sites.positions)].any():
        key["measured, with too little signal"] = swatch(fill=BLIND)
    shapes, numbers = [], []
    for number, finding in enumerate(result.diagnosis.findings, 1):
        if face.shows(defect := finding.defect):
            meaning, style = paint(defect, part, back)
            key[meaning] = sample(style)
            shapes.append(view.shape([face.around(defect)], style))
            numbers.append(_badge(view, face.around(defect), number))
    title = "From the back" if back else f"The {face.name or 'measured face'}"
    if face.unrolled:
        title += ", unrolled"
    if face.name.startswith(INNER):
        title += ", as if seen through the outer one"
    return view.frame.figure(title, [*ground, *shapes, surround], maps.width, [legend(zip(key.values(), key))], numbers)


def paint(defect: Defect, part: Part, back: bool = False) -> tuple[str, str]:
    """What its footprint means in a legend, and its classes in the style sheet."""
    if not defect.has_depth:
        return "anomaly, at no known depth", "anomaly"
    gap = defect.place[2] - defect.depth[1] - part.nodes[:, 2].min() if back else defect.depth[0]
    meaning, style = ("open to this face", "open") if gap < estimates.FLUSH else ("hidden beneath this face", "hidden")
    return (meaning, style) if findings.has_area(defect) else (f"crack, {meaning}", f"{style} line")


def sample(style: str) -> Markup:
    return tag("path", d="M1,6h20", class_=style) if style.endswith("line") else swatch(class_=style)


def _badge(view: View, outline: Array, number: int) -> Markup:
    """Beside the outline, on the side that has room."""
    pixels = view.pixels(outline)
    to_the_right = pixels[:, 0].max() < 0.9 * view.frame.width
    x, shift = (pixels[:, 0].max(), 12) if to_the_right else (pixels[:, 0].min(), -12)
    marks = tag("circle", cx=shift, r=8, class_="badge"), tag("text", str(number), x=shift, y=4, class_="badge")
    return view.frame.at(x, np.clip(pixels[:, 1].mean(), 0, view.frame.height), *marks)


def detectability_map(whole: WholeMaps, coverage: Coverage, defects: Sequence[Defect] = ()) -> list[str]:
    """The smallest defect that would be found at each place of the whole face."""
    noun = estimates.family_of(coverage)
    seen = np.isfinite(coverage.smallest)
    if not seen.any():
        return [f"Nowhere would this test show {coverage.reference}, at any size. {coverage.limit}".strip()]
    sizes = np.where(seen, coverage.smallest, np.nan)
    title = f"{coverage.measure.capitalize()} of the smallest {noun} that would be found"
    return [
        f"The sizes are those of {coverage.reference}. {coverage.limit}".strip(),
        whole.draw(coverage.sites, sizes, title, "mm", float(np.nanmax(sizes)) or 1.0, defects),
        *([table((), further_sizes(coverage).items())] if coverage.figures else []),
    ]
