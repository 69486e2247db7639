"""Hexahedra in VTK's XML format.

VTK's own writer is not used: loading it takes as long as making all the outputs, and it aborts the whole process
when the disk refuses a write.
"""

import base64
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np

from shm_core.records import Array

HEXAHEDRON = 12


@dataclass(frozen=True)
class HexMesh:
    """Each array holds one value for each point, or for each cell. A viewer shows the first of either kind."""

    points: Array  # (n, 3)
    cells: Array  # (c, 8)
    point_data: Mapping[str, Array]
    cell_data: Mapping[str, Array]

    def save(self, path: Path) -> None:
        kind, count = "UnstructuredGrid", len(self.cells)
        root = Element("VTKFile", type=kind, version="0.1", byte_order="LittleEndian")
        root.set("compressor", "vtkZLibDataCompressor")
        sizes = {"NumberOfPoints": str(len(self.points)), "NumberOfCells": str(count)}
        piece = SubElement(SubElement(root, kind), "Piece", sizes)
        topology = {
            "connectivity": self.cells.ravel().astype("i4"),
            "offsets": 8 * np.arange(1, count + 1, dtype="i4"),
            "types": np.full(count, HEXAHEDRON, "u1"),
        }
        groups = {"PointData": self.point_data, "CellData": self.cell_data}
        for name, arrays in (groups | {"Points": {"Points": self.points}, "Cells": topology}).items():
            shown = {"Scalars": next(iter(arrays))} if name in groups and arrays else {}
            SubElement(piece, name, shown).extend(_data_array(*entry) for entry in arrays.items())
        ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _data_array(name: str, values: Array) -> Element:
    kind = {"f": "Float", "i": "Int", "u": "UInt"}[values.dtype.kind] + str(8 * values.itemsize)
    element = Element("DataArray", type=kind, Name=name, format="binary")
    if values.ndim > 1:
        element.set("NumberOfComponents", str(values.shape[1]))
    packed = zlib.compress(values.astype(values.dtype.newbyteorder("<")).tobytes(), 1)
    # One block: the count of blocks, their size, the size of a last partial one, and each one's packed size.
    header = np.array([1, values.nbytes, 0, len(packed)], "<u4")
    element.text = (base64.b64encode(header.tobytes()) + base64.b64encode(packed)).decode()
    return element
