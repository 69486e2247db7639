"""A laminate through its thickness: which ply holds an insert, and how surely."""

import numpy as np
from markupsafe import Markup

from shm_core.records import Array, Finding, Result
from shm_core.report import wording
from shm_core.report.frame import HALF, LEFT, RIGHT, Axis, Frame, legend, swatch, tag
from shm_core.report.stack import Stack

ROW, TALLEST = 13, 420  # pixels
CORE_ROWS = 2
FAINTEST = 0.005  # a ply that is less likely than this is not marked


def ply_sections(result: Result, stack: Stack) -> list[Markup]:
    """A section through each finding, or the bare lay-up if there is none."""
    angles = [angle for layer in result.twin["layers"] for angle in layer["angles"] or ()]
    findings = result.diagnosis.findings
    if not findings:
        arcs = stack.flat(result.part.nodes)[:, 0]
        return [_Section(stack, angles, arcs.min(), arcs.max()).figure("The lay-up", [], [])]
    return [_through(finding, number, stack, angles) for number, finding in enumerate(findings, 1)]


def _through(finding: Finding, number: int, stack: Stack, angles: list[float]) -> Markup:
    insert = stack.flat_defect(finding.defect)
    (arc, y, _), half = insert.place, insert.size[0] / 2
    section, marks = _Section(stack, angles, arc - 2.2 * half, arc + 2.2 * half), []
    left, right = section.frame.across.share(np.array([arc - half, arc + half])) * section.frame.width
    for ply, share in finding.plies:
        if share >= FAINTEST:
            marks.append(section.band(ply, left, right, class_="insert", fill_opacity=f"{share:.2f}"))
            marks.append(section.note(ply, wording.chance(share), right + 6, "start odds"))
    key = [(swatch(class_="insert"), f"{finding.kind}, with the probability that this ply holds it")]
    return section.figure(f"Finding {number}: section at y = {y:z.1f} mm", marks, key)


class _Section:
    """One row for each ply, with the outer face at the top. The core is shortened."""

    def __init__(self, stack: Stack, angles: list[float], start: float, end: float) -> None:
        self.stack, self.angles, cored = stack, angles, len(stack.skins) > 1
        plies = np.arange(1, len(stack.depths) + 1)
        self.rows: Array = plies + CORE_ROWS * cored * np.isin(plies, next(iter(stack.skins.values())))
        self.height = float(min(ROW, TALLEST / self.rows[-1]))
        self.labelled = plies[:: int(np.ceil(ROW / self.height))].tolist()
        marks = {float(self.rows[ply - 1]): str(ply) for ply in self.labelled}
        up = Axis("ply, not to scale", 0.5, self.rows[-1] + 0.5, marks=marks)
        across = Axis(f"{stack.axis_names[0]} (mm)", start, end)
        self.frame = Frame(across, up, HALF - LEFT - RIGHT, self.height * self.rows[-1])

    def band(self, ply: int, left: float, right: float, **paint: str) -> Markup:
        return tag(
            "rect", x=left, y=self._middle(ply) - self.height / 2, width=right - left, height=self.height, **paint
        )

    def note(self, ply: int, text: str, x: float, style: str) -> Markup:
        return tag("text", text, x=x, y=self._middle(ply) + 4, class_=style)

    def _middle(self, ply: int) -> float:
        return float((1 - self.frame.up.share(self.rows[ply - 1])) * self.frame.height)

    def figure(self, title: str, marks: list[Markup], key: list[tuple[Markup, str]]) -> Markup:
        width, height, count = float(self.frame.width), float(self.frame.height), len(self.rows)
        ground = [tag("rect", width=width, height=height, class_="core")]
        ground += [self.band(ply, 0.0, width, class_="ply") for ply in range(1, count + 1)]
        ground += [self.note(ply, f"{self.angles[ply - 1]:g}°", 32.0, "end") for ply in self.labelled]
        ground += [self.note(count, "outer face", width - 4, "end"), self.note(1, "inner face", width - 4, "end")]
        if len(self.stack.skins) > 1:
            key = [*key, (swatch(class_="core"), "core")]
        return self.frame.figure(title, [*ground, *marks], HALF, [legend(key)])
