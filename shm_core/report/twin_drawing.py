"""A drawing of the twin as it was understood, to hold against the real part."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps

from shm_core.records import Array
from shm_core.report import wording
from shm_core.report.flattening import AXES, Plane, nearest_axis
from shm_core.report.geometry import QuadMesh
from shm_core.report.plots import rgb
from shm_core.report.solids import SHARPNESS, shaded
from shm_core.report.views import View
from shm_core.twin import Twin

PANEL, TALLEST = (490, 300), 210  # in a page's pixels, of which the picture has SHARPNESS each way
INK = "#1b2129"
COLOURS = {
    "may be measured": "#a9cbe8",
    "out of view": "#e4e7eb",
    "gripped or in contact: not inspected": "#b5ad98",
    "held": "#1b2a49",
    "loaded": "#d55e00",
    "known defect": "#b0228c",
}
SEEN, UNSEEN, CONTACT, HELD, LOADED, KNOWN = COLOURS.values()
OBLIQUE = np.array([0.55, -0.5, 0.67])  # toward the reader, along the measured face's right, up and normal


def draw_twin(twin: Twin) -> Image.Image:
    """The measured face, a section, and the whole from two opposite sides."""
    plane = Plane.facing(AXES[nearest_axis(twin.front.areas @ twin.front.normals)])
    exterior = QuadMesh.of_mesh(twin.part.nodes, twin.part.elements)
    toward = OBLIQUE @ plane.axes / np.linalg.norm(OBLIQUE)
    panels = {
        f"From {nearest_axis(plane.axes[2])}, as the sensor sees it": face_view(twin, exterior, plane),
        "A section through its middle": section(exterior, plane),
        "From the front, with all held and loaded nodes": _oblique(twin, exterior, toward, plane.axes[2]),
        "From the back": _oblique(twin, exterior, -toward, -plane.axes[2]),
    }
    width, height = SHARPNESS * np.array(PANEL)
    picture = Image.new("RGB", (2 * width, 2 * height + 170), "white")
    pen = _pen(picture)
    for index, (title, (drawing, view)) in enumerate(panels.items()):
        middle, top = (index % 2 + 0.5) * width, index // 2 * height + 90
        corner = (int(middle - drawing.width / 2 + 30), int(top + 60 + (SHARPNESS * TALLEST - drawing.height) / 2))
        pen.text((middle, top + 10), title, INK, anchor="mm")
        picture.paste(drawing, corner)
        if view:
            _axes(pen, view, np.array(corner))
    pen.text((width, 40), _title(twin), INK, _font(30), anchor="mm")
    _legend(pen, picture.size, COLOURS if twin.spec.voids or twin.spec.cracks else dict(list(COLOURS.items())[:-1]))
    return picture


def _title(twin: Twin) -> str:
    size = " x ".join(f"{side:.4g}" for side in np.ptp(twin.part.nodes, axis=0))
    parts = [f"{twin.spec.geometry.shape}, {size} mm as meshed", f"E {twin.material.youngs_modulus:g} MPa"]
    parts.append(wording.load(dict(twin.load)) or "no load stated")
    return "; ".join(parts).replace("·", " ")  # the font has little beyond ASCII


def face_view(twin: Twin, exterior: QuadMesh, plane: Plane) -> tuple[Image.Image, View]:
    nodes = plane.flat(exterior.nodes)
    view = View.facing(nodes, PANEL[0], TALLEST, names=plane.axis_names)
    drawing = shaded(nodes[exterior.quads], _colours(twin, exterior), view, toward=2)
    for defect in (*(void.defect for void in twin.spec.voids), *twin.known_cracks):
        corners = (SHARPNESS * view.pixels(plane.flat(defect.footprint()))).tolist()
        _pen(drawing).line([*corners, corners[0]], KNOWN, 4)
    return drawing, view


def section(exterior: QuadMesh, plane: Plane) -> tuple[Image.Image, View]:
    """Through the middle, across the face's longer side, unless the other way shows a bend or a step."""
    body = replace(exterior, nodes=plane.flat(exterior.nodes))
    middle = (body.nodes.min(axis=0) + body.nodes.max(axis=0)) / 2
    sides = np.ptp(body.nodes, axis=0)
    cuts = {axis: body.section(axis, middle[axis]) for axis in np.argsort(-sides[:2])}
    cut = max(cuts, key=lambda axis: np.ptp(np.vstack([*cuts[axis], middle])[:, 2]).round(2))
    view = View.around(body.nodes, (1 - cut, 2), (1, 1), PANEL[0], TALLEST, plane.axis_names)
    loops = [(SHARPNESS * view.pixels(loop)).ravel().tolist() for loop in cuts[cut]]
    size = round(SHARPNESS * view.frame.width), round(SHARPNESS * view.frame.height)
    material = Image.new("1", size)
    for loop in loops:  # one loop inside another is a bore
        inside = Image.new("1", size)
        ImageDraw.Draw(inside).polygon(loop, 1)
        material = ImageChops.logical_xor(material, inside)
    drawing = Image.new("RGB", size, "white")
    drawing.paste(UNSEEN, mask=material)
    for loop in loops:
        _pen(drawing).polygon(loop, outline=INK)
    return drawing, view


def _colours(twin: Twin, exterior: QuadMesh) -> Array:
    seen = np.isin(exterior.quads, twin.surface.triangles).all(axis=1)
    in_contact = twin.surface.contact[exterior.quads].sum(axis=1) > 2
    return rgb([UNSEEN, SEEN, CONTACT])[np.where(in_contact, 2, seen)]


def _oblique(twin: Twin, exterior: QuadMesh, toward: Array, up: Array) -> tuple[Image.Image, None]:
    """The nodes show through the part, and an arrow gives the way that the load acts."""
    right = np.cross(up, toward) / np.linalg.norm(np.cross(up, toward))
    axes = np.array([right, np.cross(toward, right), toward])
    nodes, structure = exterior.nodes @ axes.T, twin.structure
    action = structure.force if structure.force.any() else structure.imposed
    acted_on = action.any(axis=1)
    unknowns = structure.equations[acted_on]
    loaded = acted_on | np.isin(structure.equations, unknowns[unknowns >= 0]).any(axis=1)  # a grip moves as one
    arrow, direction = np.empty((0, 3)), axes @ action.sum(axis=0)
    if np.linalg.norm(direction) > 0.1 * np.linalg.norm(action, axis=1).sum():
        step = direction / np.linalg.norm(direction) * np.ptp(exterior.nodes, axis=0).max() / 5
        arrow = nodes[loaded].mean(axis=0) + [0 * step, step]

    view = View.around(np.vstack([nodes, arrow]), (0, 1), (1, 1), PANEL[0] - 60, TALLEST)
    drawing = shaded(nodes[exterior.quads], _colours(twin, exterior), view, toward=2)
    pen = _pen(drawing)
    for chosen, colour in (((structure.equations < 0).any(axis=1), HELD), (loaded, LOADED)):
        for x, y in np.unique((SHARPNESS * view.pixels(nodes[chosen])).round(), axis=0).tolist():
            pen.ellipse((x - 2, y - 2, x + 2, y + 2), colour)
    if len(arrow):
        tail, head = SHARPNESS * view.pixels(arrow)
        _arrow(pen, tail, head, LOADED, 5)
    return _with_compass(drawing, axes), None


def _with_compass(drawing: Image.Image, axes: Array) -> Image.Image:
    drawing = ImageOps.expand(drawing, (130, 20, 0, 20), "white")
    pen, compass = _pen(drawing), np.array([65, drawing.height - 65])
    for name, way in zip("xyz", axes[:2].T * [1, -1]):
        _arrow(pen, compass, compass + 36 * way, INK, 2)
        pen.text((compass + 50 * way).tolist(), name, INK, anchor="mm")
    return drawing


def _arrow(pen: ImageDraw.ImageDraw, start: Array, end: Array, colour: str, width: int) -> None:
    back = 3 * width * (start - end) / max(np.linalg.norm(start - end), 1)
    aside = back[::-1] * [0.5, -0.5]
    pen.line([*start, *(end + back)], colour, width)
    pen.polygon([*end, *(end + back + aside), *(end + back - aside)], colour)


def _axes(pen: ImageDraw.ImageDraw, view: View, corner: Array) -> None:
    frame, (left, top) = view.frame, corner.tolist()
    width, height = SHARPNESS * frame.width, SHARPNESS * frame.height
    pen.rectangle((left, top, left + width, top + height), outline="#8a929c")
    for value, text in frame.across.ticks(frame.width / 50).items():
        x = left + float(frame.across.share(value)) * width
        pen.line((x, top + height, x, top + height + 8), INK)
        pen.text((x, top + height + 12), text, INK, anchor="mt")
    for value, text in frame.up.ticks(frame.height / 26).items():
        y = top + (1 - float(frame.up.share(value))) * height
        pen.line((left - 8, y, left, y), INK)
        pen.text((left - 12, y), text, INK, anchor="rm")
    pen.text((left + width / 2, top + height + 40), frame.across.label, INK, anchor="mt")
    pen.text((left - 12, top - 10), frame.up.label, INK, anchor="rb")


def _legend(pen: ImageDraw.ImageDraw, size: tuple[int, int], colours: dict[str, str]) -> None:
    starts = np.cumsum([0, *(pen.textlength(name) + 80 for name in colours)])
    starts = starts + (size[0] - starts[-1]) / 2
    for (name, colour), x in zip(colours.items(), starts.tolist()):
        pen.rectangle((x, size[1] - 56, x + 36, size[1] - 34), colour)
        pen.text((x + 46, size[1] - 45), name, INK, anchor="lm")


def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _pen(image: Image.Image) -> ImageDraw.ImageDraw:
    pen = ImageDraw.Draw(image)
    pen.font = _font(22)
    return pen
