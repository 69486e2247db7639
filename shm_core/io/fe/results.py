"""Displacements from other solvers: ANSYS .rst, CalculiX .frd and VTK files."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from shm_core.errors import InputError, read_as
from shm_core.io.fe.ansys import SOLID_TYPES
from shm_core.io.fe.mesh import NO_NODE, RawMesh
from shm_core.io.fe.shapes import Shape
from shm_core.io.fe.sources import optional_library
from shm_core.io.fe.vtk_files import raw_grid, read_grid
from shm_core.records.arrays import Array

_DISPLACEMENT = re.compile(r"(?i)u|(nodal.?|total.?)?(disp(l|lacements?)?|deformation)(.?vectors?)?")
_FRD_BLOCK = re.compile(rb"  100C.{6}(?P<time>.{12}).{32}(?P<kind>..)(?P<number>.{5}).{0,20}\n -4  (?P<name>\w+)")
_FRD_MODES = (2, 4)  # frequency and buckling
_RST_UNITS = {"SI": "m", "MKS": "m", "CSG": "cm", "MPA": "mm", "uMKS": "µm"}  # as the library spells them
_RST_UNITS |= {"U.S. Customary units (feet)": "ft", "U.S. Customary units (inches)": "in"}
_RST_MODES = (1, 2, 3, 7)  # analyses whose results are shapes: buckling, modal, harmonic and substructure


@dataclass(frozen=True)
class Frame:
    """One stored field: an increment of a step, or a mode."""

    index: int
    step: int
    time: float  # or frequency
    is_mode: bool = False


@dataclass(frozen=True)
class RawResult:
    mesh: RawMesh
    displacements: Array | None = None  # (nodes, 3) in the chosen frame; nan where a node has none
    frames: tuple[Frame, ...] = ()
    chosen: Frame | None = None


def read_vtk(path: Path, step: int | None) -> RawResult:
    grid = read_grid(path)
    names = [name for name, values in grid.point_data.items() if _DISPLACEMENT.fullmatch(name) and values.ndim == 2]
    names = [name for name in names if grid.point_data[name].shape[1] == 3]
    if not names:
        return RawResult(raw_grid(path, grid))
    frames = (Frame(0, 1, 1.0),)
    moved = np.asarray(grid.point_data[max(names, key=len)], dtype=float)
    return RawResult(raw_grid(path, grid), moved, frames, frames[_index(path, step, frames)])


def read_frd(path: Path, step: int | None) -> RawResult:
    library = optional_library(path, "pyvista_frd", "frd")
    with read_as(path, "a CalculiX result"), warnings.catch_warnings(action="error"):  # it warns of lost elements
        data = path.read_bytes()
        if not data.rstrip().endswith(b"9999"):
            raise InputError(path, "lacks the last line of a CalculiX result: it is cut short, or the job is running")
        mesh_end, found = _frd_frames(data)
        frames = tuple(found)
        chosen = frames[_index(path, step, frames)] if frames else None
        # The library merges results of one time, such as the ends of two steps, so it is shown only the chosen one.
        with TemporaryDirectory() as folder:
            (single := Path(folder, "one.frd")).write_bytes(data[:mesh_end] + (data[found[chosen]] if chosen else b""))
            grid = library.FRDReader(single).read()
    moved = np.asarray(grid.point_data["DISP"], dtype=float)[:, :3] if "DISP" in grid.point_data else None
    raw = raw_grid(path, grid)
    return RawResult(RawMesh(raw.ids, raw.nodes, raw.solids), moved, frames, chosen)


def _frd_frames(data: bytes) -> tuple[int, dict[Frame, slice]]:
    """Where the mesh ends, and the bytes of each block of displacements."""
    blocks = list(_FRD_BLOCK.finditer(data))
    starts = [*(block.start() for block in blocks), len(data)]
    frames: dict[Frame, slice] = {}
    for k, block in enumerate(blocks):
        above = data[max(starts[k] - 1000, starts[k - 1] if k else 0) : starts[k]]
        numbered = re.search(rb"1PSTEP +\d+ +\d+ +(\d+)", above)
        is_mode = int(block["kind"]) in _FRD_MODES or b"1PMODE" in above
        if block["name"] == b"DISP":
            frame = Frame(len(frames), int(numbered[1] if numbered else block["number"]), float(block["time"]), is_mode)
            frames[frame] = slice(starts[k], starts[k + 1])
    return starts[0], frames


def read_rst(path: Path, step: int | None) -> RawResult:
    library = optional_library(path, "ansys.mapdl.reader", "ansys")
    with read_as(path, "an ANSYS result"), warnings.catch_warnings(action="ignore"):
        start = np.fromfile(path, "<u4", 100).tolist()
        if start[0] == 100 and path.stat().st_size < (promised := 4 * (start[98] + 2**32 * start[99])):
            raise InputError(path, f"is cut short: its header promises {promised:,} bytes")  # the library would crash
        result = library.read_binary(path, flag_vtk_parse=False)
        header = result._resultheader  # the unit and the kind of analysis have no public name
        mesh = result.mesh
        times = result.time_values.tolist()
        is_modal = header["kan"] in _RST_MODES
        steps = np.ravel(header["ls_table"])[::3].tolist()  # each result's load step, substep and iteration
        frames = tuple(Frame(k, own, time, is_modal) for k, (own, time) in enumerate(zip(steps, times)))
        solids: dict[Shape, list[Array]] = {}
        elements = dict(zip(mesh.enum.tolist(), (row[10:] for row in mesh.elem)))
        for kind, nodes in zip(mesh.etype.tolist(), elements.values()):
            if shape := SOLID_TYPES.get(kind):
                solids.setdefault(shape, []).append(np.pad(nodes, (0, shape.slots))[: shape.slots])
        sets = {name: np.concatenate([elements[e] for e in ids]) for name, ids in mesh.element_components.items()}
        raw = RawMesh(
            mesh.nnum.astype(int),
            np.array(mesh.nodes, dtype=float),
            [(shape, np.where(np.array(rows) > 0, rows, NO_NODE).astype(int)) for shape, rows in solids.items()],
            sets | mesh.node_components,
            _RST_UNITS.get(header["units"]),
        )
        index = _index(path, step, frames)
        if result.result_dof(index)[:3] != ["UX", "UY", "UZ"]:
            return RawResult(raw, None, frames)
        ids, values = result.nodal_solution(index)
        row = dict(zip(ids.tolist(), values[:, :3].real))
        displacements = np.array([row.get(node, [np.nan] * 3) for node in raw.ids.tolist()])
    return RawResult(raw, displacements, frames, frames[index])


def _index(path: Path, step: int | None, frames: Sequence[Frame]) -> int:
    """Of the last frame of a `step`; by default, of the last step that is not of modes."""
    if step is None:
        return ([frame for frame in frames if not frame.is_mode] or frames)[-1].index
    if not (own := [frame for frame in frames if frame.step == step]):
        steps = ", ".join(map(str, sorted({frame.step for frame in frames})[:20]))
        raise InputError(path, f"has no step {step}: its steps with displacements are {steps}")
    return own[-1].index
