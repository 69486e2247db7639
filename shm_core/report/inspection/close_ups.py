"""Each finding on its own: its tips, the wall that it leaves, and sections through it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from markupsafe import Markup

from shm_core.records import Array, Defect, Finding, Result
from shm_core.report import findings
from shm_core.report.draping import Draped
from shm_core.report.faces import Face
from shm_core.report.frame import HALF, legend, swatch, tag
from shm_core.report.geometry import QuadMesh
from shm_core.report.inspection import laminates
from shm_core.report.inspection.drawings import paint, sample
from shm_core.report.plots import FieldMaps
from shm_core.report.stack import Stack
from shm_core.report.views import View

TALLEST = 240  # pixels of a plan
OWN_AXES = ("distance from its centre", "distance from its centre", "height")


def close_ups(result: Result, exterior: QuadMesh, faces: Sequence[Face]) -> list[Markup]:
    """Drawings of each finding that has a depth; with none, the bare section or lay-up."""
    stack = Stack.of(result.part)
    named = {number: one for number, one in enumerate(result.diagnosis.findings, 1) if one.defect.has_depth}
    bodies = {number: QuadMesh.of_facets(Draped.on(result.part, one.defect).facets()) for number, one in named.items()}
    figures = []
    for number, finding in named.items():
        name = f"Finding {number}"
        face = next((face for face in faces if face.shows(finding.defect)), faces[0])
        if finding.tips:
            figures.append(_tips(finding, name, face, result))
        if wall_map := finding.defect.particulars().get("wall_map"):
            figures.append(_wall_map(wall_map, name, face))
        if stack:
            figures.append(laminates.section(finding, name, face, result, stack))
        else:
            solids = [bodies[other] for other, one in named.items() if one.defect.body == "volume"]
            sheet = bodies[number] if finding.defect.body == "sheet" else None
            figures += _sections_through(finding.defect, name, exterior, solids, sheet, findings.faces_z(result.part))
    if figures:
        return figures
    if stack:
        return [laminates.lay_up(faces[0], result, stack)]
    low, high = exterior.nodes.min(axis=0), exterior.nodes.max(axis=0)
    reach = 1.2 * max((high - low)[:2].min() / 2, (high - low)[2])
    return _sections("Section", exterior, [], None, (low + high) / 2, reach)


def _plan(face: Face, points: Array) -> View:
    """Of these points laid flat, turned as the drawings of the whole face are."""
    whole = face.view(HALF, TALLEST)
    signs = [np.sign(axis.end - axis.start) for axis in (whole.frame.across, whole.frame.up)]
    return View.around(points, whole.axes, signs, HALF, TALLEST, face.axis_names)


def _tips(finding: Finding, name: str, face: Face, result: Result) -> Markup:
    outline = face.around(finding.defect)
    reach = np.ptp(outline[:, :2], axis=0).max() + 2
    window = (outline.min(axis=0) + outline.max(axis=0)) / 2 + [[-reach], [reach]]
    view = _plan(face, window)
    meaning, style = paint(finding.defect, result.part)
    layers = [view.shape(face.outline, "face"), view.shape([outline], style), view.surround(face.outline)]
    labels, middle = [], view.pixels(outline).mean(axis=0)
    for label, tip in findings.named_tips(finding).items():
        x, y = view.pixels(face.flat(np.array([tip.place])))[0]
        rise = 18 if y > middle[1] + 1 or np.hypot(x - middle[0], y - middle[1]) < 5 else -9  # away from the crack
        text = tag("text", label, y=rise, class_="note")
        labels.append(view.frame.at(x, y, tag("circle", r=3, class_="badge"), text))
    key = legend([(sample(style), meaning), (swatch(class_="face"), "the part")])
    return view.frame.figure(f"{name}: in plan", layers, HALF, [key], labels)


def _wall_map(wall_map: Mapping[str, Array], name: str, face: Face) -> Markup:
    fine = np.dstack([wall_map["places"], wall_map["remaining_wall"]])
    while max(fine.shape[:2]) < 60:  # the map runs straight between its points
        fine = _doubled(_doubled(fine).swapaxes(0, 1)).swapaxes(0, 1)
    places, wall = fine[..., :3].reshape(-1, 3), fine[..., 3].ravel()
    flat = face.flat(places)
    view = _plan(face, flat)
    least = tag("circle", r=3, class_="pin") + tag("text", f"{wall.min():.2f} mm", y=-8, class_="note")
    label = view.frame.at(*view.pixels(flat[wall.argmin()]), least)
    limits = (float(min(wall.min(), 0.99 * wall.max())), float(wall.max()))
    return FieldMaps(places, face, width=HALF, view=view).draw(wall, f"{name}: remaining wall", "mm", limits, [label])


def _doubled(grid: Array) -> Array:
    """With a row halfway between each two."""
    rows = grid.repeat(2, axis=0)
    return (rows[:-1] + rows[1:]) / 2


def _sections_through(
    defect: Defect, name: str, exterior: QuadMesh, solids: Sequence[QuadMesh], sheet: QuadMesh | None, faces_z: bool
) -> list[Markup]:
    """Where it comes nearest to the face. They follow x and y if it does, and its own axes otherwise."""
    corners = defect.local(defect.facets().reshape(-1, 3))
    shallowest = np.unique(corners[corners[:, 2] > corners[:, 2].max() - 1e-6, :2].round(6), axis=0).mean(axis=0)
    title, size = f"{name}: section", max(defect.size)
    if faces_z and np.allclose(defect.axes, np.eye(3)) and findings.has_area(defect):
        reach = 1.2 * max(size, np.ptp(exterior.nodes[:, 2]))
        return _sections(title, exterior, solids, sheet, defect.center + [*shallowest, 0], reach)

    def turned(body: QuadMesh) -> QuadMesh:
        return replace(body, nodes=(body.nodes - defect.place) @ defect.axes.T)

    centre = np.array([*shallowest, 0])
    reach = 1.2 * max(size, defect.depth[1])
    ways = ("along it", "across it") if defect.size[0] >= defect.size[1] else ("across it", "along it")
    figures = _sections(
        title, turned(exterior), list(map(turned, solids)), sheet and turned(sheet), centre, reach, ways
    )
    return figures if findings.has_area(defect) else [figures[ways.index("along it")]]


def _sections(
    title: str,
    body: QuadMesh,
    solids: Sequence[QuadMesh],
    sheet: QuadMesh | None,
    centre: Array,
    reach: float,
    ways: Sequence[str] = (),
) -> list[Markup]:
    """Two, at right angles; `ways` names them where the axes are not the twin's. A sheet is drawn whole, side on."""
    figures = []
    for cut, across in ((1, 0), (0, 1)):
        material = body.section(cut, centre[cut])
        points = np.vstack([*material, centre])
        window = np.clip(centre + [[-reach], [reach]], points.min(axis=0), points.max(axis=0))
        view = View.around(window, (across, 2), (1, 1), HALF, 150, OWN_AXES if ways else "xyz")
        shapes = [view.shape(solid.section(cut, centre[cut]), "open") for solid in solids]
        if sheet:
            shapes.append(view.shape(sheet.nodes[sheet.quads], "sheet"))
        where = ways[across] if ways else f"at {'xyz'[cut]} = {centre[cut]:z.2f} mm"
        layers = [view.shape(material, "material"), *shapes, view.surround(material)]
        figures.append(view.frame.figure(f"{title} {where}", layers, HALF))
    return figures
