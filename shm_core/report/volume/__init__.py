"""damage.vtu: the twin's elements, cut only where the damage needs it, and the sheets that run through them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shm_core.records import Array, Finding, Result
from shm_core.report import estimates
from shm_core.report.draping import Draped
from shm_core.report.stack import Stack
from shm_core.report.volume import maps, plies
from shm_core.report.volume.cutting import carve, holds
from shm_core.report.volume.grid import NO_SHEETS, merged, write_vtu


@dataclass(frozen=True)
class _Marked:
    number: int  # from 1
    finding: Finding
    body: Draped


def write_damage(result: Result, path: Path) -> None:
    """The whole part, with `damage_probability`: per cell for findings, and per point for a model's map of a solid."""
    stack = Stack.of(result.part)
    from_map = not result.diagnosis.verified and not stack
    marked = _marked(result, anomalies_only=from_map)
    cells = result.part.nodes[result.part.elements]
    if from_map:
        cells = maps.follow_map(cells, result.damage_map)
    if stack:
        cells = plies.follow_arc(cells, [one.body for one in marked], stack)
    solids = [one for one in marked if one.finding.defect.body == "volume"]
    for one in solids:
        if stack and one.finding.defect.ply:
            cells = plies.carve_plies(cells, one.body, stack)
        else:
            cells = carve(cells, one.body)
    sheets = [(one, one.body.facets()) for one in marked if one.finding.defect.body == "sheet"]
    facets = np.concatenate([NO_SHEETS, *(own for _, own in sheets)])
    centres = np.vstack([cells.mean(axis=1), facets.mean(axis=1)])

    cell_data = _labels(solids, centres, stack)
    start = len(cells)
    for one, own in sheets:
        rows = slice(start, start + len(own))
        cell_data["damage_probability"][rows] = one.finding.probability
        cell_data["finding"][rows] = one.number
        start = rows.stop
    if result.damage_map.sites.plies is not None and stack:
        cell_data["model_probability"] = maps.ply_probability(result.damage_map, centres, cell_data["ply"])
    else:
        cell_data["model_probability"] = maps.model_probability(result.damage_map, centres)
    cell_data |= maps.coverage_data(result.diagnosis, centres)

    grid = merged(cells, facets)
    if from_map:
        grid.point_data["damage_probability"] = maps.model_probability(result.damage_map, np.asarray(grid.points))
        del cell_data["damage_probability"], cell_data["finding"]
    for name, values in cell_data.items():
        grid.cell_data.set_array(values, name)
    grid.set_active_scalars("damage_probability")  # what a viewer shows first
    write_vtu(grid, path)


def _marked(result: Result, anomalies_only: bool) -> list[_Marked]:
    """The surest last. An anomaly has no depth, so it takes the whole wall."""
    marked = []
    for number, finding in enumerate(result.diagnosis.findings, 1):
        body = Draped.on(result.part, finding.defect)
        if not finding.defect.has_depth:
            wall = np.nan_to_num(estimates.wall_at(finding.defect, result.diagnosis.coverage.sites))
            body = plies.through(body, [-0.1 * wall, wall])
        elif anomalies_only:
            continue
        if finding.defect.body == "sheet" or body.defect.extent.all():
            marked.append(_Marked(number, finding, body))
    return sorted(marked, key=lambda one: np.nan_to_num(one.finding.probability))


def _labels(solids: Sequence[_Marked], centres: Array, stack: Stack | None) -> dict[str, Array]:
    probability = np.zeros(len(centres), "f4")
    wall = np.full(len(centres), np.nan, "f4")
    holder, anomaly, ply = np.zeros((3, len(centres)), "i4")
    for one in solids:
        defect = one.finding.defect
        if not defect.has_depth:
            anomaly[holds(one.body, centres)] = one.number
            continue
        if stack and defect.ply:
            own, shares = plies.ply_odds(one.finding, one.body, centres, stack)
            ply, inside = np.maximum(ply, own), own == defect.ply
        else:
            shares = inside = holds(one.body, centres)
        probability = np.maximum(probability, np.float32(one.finding.probability) * shares)
        holder[inside] = one.number
        if "wall_map" in defect.particulars():
            wall[inside] = defect.depth[1] - defect.height_at(one.body.local(centres[inside])[:, :2])
    labels = {"damage_probability": probability, "finding": holder, "anomaly": anomaly}
    if not np.isnan(wall).all():
        labels["remaining_wall"] = wall
    return labels | {"ply": ply} if stack else labels
