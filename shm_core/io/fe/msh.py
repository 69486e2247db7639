"""Gmsh meshes of version 2.2, 4.1 and 4.2, as text or binary. meshio fails on quadratic wedges, and misorders more."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from shm_core.errors import InputError, read_as
from shm_core.io.fe.mesh import RawMesh, check_node_count
from shm_core.io.fe.shapes import BRICK, PYRAMID, TETRA, WEDGE, Shape
from shm_core.records.arrays import Array

# By Gmsh's element type: the dimension and the number of nodes.
_TYPES = {15: (0, 1), 1: (1, 2), 8: (1, 3), 2: (2, 3), 3: (2, 4), 9: (2, 6), 10: (2, 9), 16: (2, 8)}
_TYPES |= {kind: (3, count) for kind, count in {4: 4, 5: 8, 6: 6, 7: 5, 11: 10, 12: 27, 13: 18, 14: 14}.items()}
_TYPES |= {17: (3, 20), 18: (3, 15), 19: (3, 13)}
_SHAPES = {4: TETRA, 11: TETRA, 5: BRICK, 12: BRICK, 17: BRICK, 6: WEDGE, 13: WEDGE, 18: WEDGE}
_SHAPES |= {7: PYRAMID, 14: PYRAMID, 19: PYRAMID}
_INT, _SIZE, _REAL = np.dtype("<i4"), np.dtype("<u8"), np.dtype("<f8")

Block = tuple[int, list[int], Array]  # an element type, its physical groups, and rows of nodes


def in_vtk_order(shape: Shape, rows: Array) -> Array:
    """Gmsh takes the edges in sorted order, but for a tetrahedron's. Nodes on faces and inside come last."""
    if rows.shape[1] == shape.corners:
        return rows
    edges = [sorted(edge) for edge in shape.edges]
    theirs = [*edges[:4], edges[5], edges[4]] if shape is TETRA else sorted(edges)
    return rows[:, [*range(shape.corners), *(shape.corners + theirs.index(edge) for edge in edges)]]


def read_msh(path: Path) -> RawMesh:
    with read_as(path, "a Gmsh mesh"):
        sections = dict(_sections(path, path.read_bytes()))
        if missing := [name for name in ("MeshFormat", "Nodes", "Elements") if name not in sections]:
            raise InputError(path, f"has no ${missing[0]} section, so it is cut short or is not a Gmsh mesh")
        version, mode, *_ = sections["MeshFormat"].split()
        if version not in (b"4.1", b"4.2") and not version.startswith(b"2"):
            raise InputError(path, f"is of version {float(version):g}; save it from Gmsh as version 4.1 or 2.2")
        ids, nodes, blocks = (_version_4 if version.startswith(b"4") else _version_2)(path, sections, mode == b"1")
        listed = sections.get("PhysicalNames", b"").decode(errors="replace")
        names = {(int(d), int(tag)): name for d, tag, name in re.findall(r'(\d)\s+(\d+)\s+"(.*)"', listed)}
    sets: dict[str, list[Array]] = {}
    for kind, groups, rows in blocks:
        dimension = _TYPES[kind][0]
        for tag in map(abs, groups):
            unnamed = f"{('point', 'curve', 'surface', 'volume')[dimension]}{tag}"
            sets.setdefault(names.get((dimension, tag), unnamed), []).append(rows.ravel())
    solids = [(_SHAPES[kind], in_vtk_order(_SHAPES[kind], rows)) for kind, _, rows in blocks if kind in _SHAPES]
    return RawMesh(ids, nodes, solids, {name: np.concatenate(parts) for name, parts in sets.items()})


def _sections(path: Path, data: bytes) -> Iterator[tuple[str, bytes]]:
    opening, end = re.compile(rb"\$(?!End)(\w+)[ \t\r]*\n"), 0
    while found := opening.search(data, end):
        end = data.find(b"$End" + found[1], found.end())
        if end < 0:
            raise InputError(path, f"is cut short: its ${found[1].decode()} section has no end")
        yield found[1].decode(), data[found.end() : end]


class _Numbers:
    """A section's numbers, one after another."""

    def __init__(self, section: bytes, is_binary: bool) -> None:
        self._bytes, self._at = section, 0
        self._text = None if is_binary else np.array(section.split(), dtype=float)

    def take(self, kind: np.dtype, count: int) -> Array:
        if self._text is None:
            values = np.frombuffer(self._bytes, kind, count, self._at)
            self._at += values.nbytes
        else:
            values = self._text[self._at : self._at + count]
            self._at += count
        if len(values) != count:
            raise ValueError("a section holds fewer numbers than it promises")
        if kind.kind in "iu" and not (abs(values) < 2**53).all():
            raise ValueError("a count or an id is out of range")
        return values.astype(int) if kind.kind in "iu" else values

    def counted(self) -> list[int]:
        return self.take(_INT, self.take(_SIZE, 1)[0]).tolist()


def _width(path: Path, kind: int) -> int:
    if kind not in _TYPES:
        raise InputError(path, f"has elements of Gmsh's type {kind}; mesh it with elements of order 1 or 2")
    return _TYPES[kind][1]


def _version_4(path: Path, sections: dict[str, bytes], is_binary: bool) -> tuple[Array, Array, list[Block]]:
    groups, lists_embedded = {}, sections["MeshFormat"].split()[0] == b"4.2"
    if "Entities" in sections:
        numbers = _Numbers(sections["Entities"], is_binary)
        for dimension, count in enumerate(numbers.take(_SIZE, 4)):
            for _ in range(count):
                [tag] = numbers.take(_INT, 1)
                numbers.take(_REAL, 6 if dimension else 3)  # its box, or a point's place
                groups[dimension, tag] = numbers.counted()
                if dimension:
                    numbers.counted()  # the entities that bound it
                if dimension and lists_embedded:  # each with its dimension and its tag
                    numbers.take(_INT, 2 * numbers.take(_SIZE, 1)[0])
    numbers, ids, nodes = _Numbers(sections["Nodes"], is_binary), [], []
    block_count, total, *_ = numbers.take(_SIZE, 4).tolist()
    check_node_count(path, total)
    for _ in range(block_count):
        dimension, _, is_parametric = numbers.take(_INT, 3).tolist()
        [count] = numbers.take(_SIZE, 1).tolist()
        width = 3 + dimension * is_parametric
        ids.append(numbers.take(_SIZE, count))
        nodes.append(numbers.take(_REAL, count * width).reshape(count, width)[:, :3])
    numbers, blocks = _Numbers(sections["Elements"], is_binary), []
    for _ in range(numbers.take(_SIZE, 4)[0]):
        dimension, tag, kind = numbers.take(_INT, 3).tolist()
        [count] = numbers.take(_SIZE, 1).tolist()
        width = 1 + _width(path, kind)
        rows = numbers.take(_SIZE, count * width).reshape(count, width)[:, 1:]
        blocks.append((kind, groups.get((dimension, tag), []), rows))
    return np.concatenate(ids), np.concatenate(nodes).reshape(-1, 3), blocks


def _version_2(path: Path, sections: dict[str, bytes], is_binary: bool) -> tuple[Array, Array, list[Block]]:
    count, _, body = sections["Nodes"].lstrip().partition(b"\n")
    check_node_count(path, int(count))
    if is_binary:
        table = np.frombuffer(body, [("id", _INT), ("place", _REAL, 3)], int(count))
        ids, nodes = table["id"].astype(int), table["place"]
    else:
        table = _Numbers(body, False).take(_REAL, 4 * int(count)).reshape(-1, 4)
        ids, nodes = np.nan_to_num(table[:, 0]).clip(0, 2**53).astype(int), table[:, 1:]
    count, _, body = sections["Elements"].lstrip().partition(b"\n")
    entries = (np.frombuffer(body, _INT, len(body) // 4) if is_binary else np.array(body.split(), dtype=int)).tolist()
    rows: dict[tuple[int, int], list[list[int]]] = {}
    at, left = 0, 0
    for _ in range(int(count)):
        if not is_binary:
            kind, tags, at = entries[at + 1], entries[at + 2], at + 2
        elif not left:  # a header for the elements that follow
            kind = entries[at]
            left = entries[at + 1]
            tags = entries[at + 2]
            at = at + 3
        first = at + 1 + abs(tags)
        group = entries[at + 1] if tags else 0
        left = left - 1
        at = first + _width(path, kind)
        if at > len(entries):
            raise ValueError("it holds fewer elements than it promises")
        rows.setdefault((kind, group), []).append(entries[first:at])
    return ids, nodes, [(kind, [group] if group else [], np.array(found)) for (kind, group), found in rows.items()]
