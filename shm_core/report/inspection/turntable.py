"""The part and its findings in three dimensions, as the page's script draws them."""

from typing import Any

import numpy as np
from markupsafe import Markup

from shm_core.records import Array, Finding, Part, Result
from shm_core.report import findings
from shm_core.report.draping import Draped
from shm_core.report.geometry import QuadMesh
from shm_core.report.pages import render


def turntable(result: Result, exterior: QuadMesh) -> Markup:
    scene = {
        "low": exterior.nodes.min(axis=0).tolist(),
        "high": exterior.nodes.max(axis=0).tolist(),
        "part": _body(exterior),
        "findings": [_finding(finding, result.part) for finding in result.diagnosis.findings],
    }
    return render("turntable.html", scene=scene, titles=list(map(findings.title, result.diagnosis.findings)))


def _finding(finding: Finding, part: Part) -> dict[str, Any]:
    defect, draped = finding.defect, Draped.on(part, finding.defect)
    body = _body(QuadMesh.of_facets(draped.facets()))
    if "wall_map" in defect.particulars():  # it is shaded by how much of the wall is gone
        middles = np.array([np.mean(facet["loops"][0], axis=0) for facet in body["facets"]]).reshape(-1, 3)
        losses = draped.local(middles)[:, 2] / defect.extent[2] + 0.5
        body["facets"] = [facet | {"loss": loss} for facet, loss in zip(body["facets"], losses.round(2).tolist())]
    return {
        "centre": defect.center.tolist(),
        "reach": float(defect.extent.max()),
        "style": defect.body if defect.has_depth else "anomaly",
        **body,
    }


def _body(exterior: QuadMesh) -> dict[str, list[dict[str, Any]]]:
    def listed(normal: Array, loops: list[Array]) -> dict[str, list]:
        return {"normal": normal.round(3).tolist(), "loops": [loop.round(3).tolist() for loop in loops]}

    ends, normals = (values.round(3).tolist() for values in exterior.creases())
    return {
        "facets": [listed(normal, loops) for normal, loops in exterior.facets()],
        "creases": [{"normal": normal, "loops": [edge]} for edge, normal in zip(ends, normals)],
    }
