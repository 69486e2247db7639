"""What was understood of a mesh or a result, in its own unit."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from shm_core.describing import Description, box_figures, box_text
from shm_core.errors import InputError
from shm_core.io.fe.exterior import outer_faces
from shm_core.io.fe.mesh import FeMesh, assemble
from shm_core.io.fe.reading import FORMATS, kind_of, read_raw
from shm_core.io.fe.shapes import SHAPES
from shm_core.records import Array
from shm_core.report.solids import solid_views
from shm_core.report.wording import number

_SETS_SHOWN = 60
_EXAGGERATED = 0.1  # the largest displacement that is drawn, as a share of the model's size


def describe_model(paths: Sequence[Path]) -> Description | None:
    path = paths[-1]
    if not (kind := kind_of(path)):
        return None
    if paths[1:]:
        raise InputError(path, "is a mesh or a result, so give it alone")
    raw = read_raw(path)
    mesh, parents = assemble(path, raw.mesh)
    counts = {name: len(cells) for name, cells in mesh.cells.items()}
    volume = sum(SHAPES[name].volumes(mesh.nodes[cells]).sum() for name, cells in mesh.cells.items())
    listed = raw.mesh.nodes if raw.frames else mesh.nodes  # a result counts every node that it has values for
    figures = {
        "nodes": len(listed),
        "solid_nodes": len(mesh.nodes),
        "elements": sum(counts.values()),
        "shapes": counts,
        **box_figures(listed),
        "volume": volume,
        "length_unit": mesh.unit,
        "sets": {name: len(members) for name, members in mesh.sets.items()},
        "frames": len(raw.frames),
    }
    facts = {
        "nodes": f"{len(mesh.nodes):,} in solid elements, of {max(len(raw.mesh.ids), len(mesh.nodes)):,}",
        "elements": ", ".join(f"{count:,} {name}" for name, count in counts.items()),
        "unit": mesh.unit or "not stated",
        "extent": box_text(mesh.nodes),
        "volume": f"{number(volume, 5)}, with straight edges",
    }
    moved = None if raw.displacements is None else np.nan_to_num(raw.displacements[parents].mean(axis=1))
    if mesh.omission:
        figures["left_out"] = dict(raw.mesh.left_out)
        facts["warning"] = mesh.omission
    if raw.frames:
        figures["time_or_frequency"] = [frame.time for frame in raw.frames]
        ends = {frame.step: frame for frame in raw.frames}
        figures["steps"] = len(ends)
        shown = [f"{k} (modes)" if end.is_mode else f"{k} (to time {number(end.time, 5)})" for k, end in ends.items()]
        facts["steps"] = ", ".join(shown if len(shown) < 9 else [*shown[:4], "…", *shown[-4:]])
    if moved is not None and raw.chosen:
        figures["max_displacement"] = largest = np.linalg.norm(moved, axis=1).max()
        facts["displacement"] = f"up to {number(largest, 5)} at the end of step {raw.chosen.step}"
    for name, members in list(mesh.sets.items())[:_SETS_SHOWN]:
        where = f"{len(members):,} nodes; {box_text(mesh.nodes[members])}" if len(members) else "no node of a solid"
        facts[f"set {name!r}"] = where
    if len(mesh.sets) > _SETS_SHOWN:
        facts["more sets"] = f"{len(mesh.sets) - _SETS_SHOWN:,}, listed in info.json"
    return Description(path, FORMATS[kind], figures, facts, partial(_draw, mesh, moved))


def _draw(mesh: FeMesh, displacements: Array | None) -> list[str]:
    triangles, quadrilaterals = (faces[..., 0] for faces in outer_faces(mesh))
    faces = np.concatenate([triangles[:, [0, 1, 2, 2]], quadrilaterals])
    unit = mesh.unit or "the file's unit"
    blocks: list[str] = ["The outside of the solid elements.", solid_views(mesh.nodes[faces], unit)]
    if displacements is not None and displacements.any():
        factor = _EXAGGERATED * np.ptp(mesh.nodes, axis=0).max() / abs(displacements).max()
        deformed = mesh.nodes + factor * displacements
        blocks += [
            f"Deformed, {number(factor, 2)} times as much as in the result.",
            solid_views(deformed[faces], unit),
        ]
    return blocks
