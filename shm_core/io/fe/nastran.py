"""Nastran bulk data, in small, large or free fields, after the Quick Reference Guide."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shm_core.errors import InputError
from shm_core.io.fe.keywords import Line
from shm_core.io.fe.mesh import MAX_NODES, MAX_NUMBER, NO_NODE, RawMesh, cartesian, check_node_count
from shm_core.io.fe.shapes import BRICK, PYRAMID, TETRA, WEDGE, Shape
from shm_core.io.fe.sources import checked_size, deck_lines
from shm_core.records.arrays import Array

# Nastran lists the midside nodes of the upright edges before those of the top face.
_SOLIDS = {
    "CTETRA": (TETRA, [*range(10)]),
    "CPYRAM": (PYRAMID, [*range(13)]),
    "CPYRA": (PYRAMID, [*range(13)]),
    "CPENTA": (WEDGE, [*range(9), 12, 13, 14, 9, 10, 11]),
    "CHEXA": (BRICK, [*range(12), 16, 17, 18, 19, 12, 13, 14, 15]),
}
_OTHERS = {"shell": "CQUAD[48R]?|CTRIA[36R]|CSHEAR", "beam": "CBAR|CBEAM|CROD|CONROD|CTUBE", "rigid link": "RBE2|RBAR"}
_EXPONENT = re.compile(r"(?<=[\d.])[DE]?([-+])|D")  # 1.5-3 and 1.5D-3 are 1.5E-3
_MAX_FILES, _MAX_DEPTH = 1000, 20


@dataclass(frozen=True)
class _Entry:
    line: Line
    name: str
    fields: list[str]

    def integer(self, index: int, default: int = 0) -> int:
        text = self._field(index)
        if text and not re.fullmatch(r"\+?[0-9]{1,10}", text):
            raise self.line.fault(f"has {text[:20]!r} where {self.name} needs a whole number")
        return int(text) if text else default

    def point(self, index: int) -> list[float]:
        try:
            values = [float(_EXPONENT.sub(r"E\1", self._field(k)) or 0) for k in range(index, index + 3)]
        except ValueError as error:
            raise self.line.fault(f"does not give {self.name} three numbers in its fields") from error
        if not all(abs(value) < MAX_NUMBER for value in values):
            raise self.line.fault("holds a number that is out of range")
        return values

    def listed(self, start: int) -> Iterator[range]:
        """The numbers from a field on, where "1 THRU 9" is a run."""
        for index in range(start, len(self.fields)):
            if self.fields[index] == "THRU":
                yield range(self.integer(index - 1), self.integer(index + 1))
            elif self.fields[index] not in ("", "SKIN"):
                yield range(self.integer(index), self.integer(index) + 1)

    def _field(self, index: int) -> str:
        return self.fields[index] if index < len(self.fields) else ""


def read_bdf(path: Path) -> RawMesh:
    entries = defaultdict[str, list[_Entry]](list)
    for entry in _entries(_bulk_lines(path)):
        entries[entry.name].append(entry)
    if not entries["GRID"]:
        raise InputError(path, "has no GRID entries, so it is not Nastran bulk data")
    check_node_count(path, len(entries["GRID"]))
    solids: list[tuple[Shape, Array]] = []
    sets = _sets(entries)
    for name, (shape, order) in _SOLIDS.items():
        rows = [[entry.integer(2 + slot) or NO_NODE for slot in order] for entry in entries[name]]
        solids += [(shape, np.array(rows))] if rows else []
        for entry, row in zip(entries[name], rows):
            sets[f"property{entry.integer(1)}"] += row
    left_out = Counter[str]()
    for kind, pattern in _OTHERS.items():
        left_out[kind] = sum(len(found) for name, found in entries.items() if re.fullmatch(pattern, name))
    ids = np.array([entry.integer(0) for entry in entries["GRID"]])
    members = {name: np.array(nodes, dtype=int) for name, nodes in sets.items()}
    return RawMesh(ids, _positions(entries), solids, members, left_out=+left_out)


def _sets(entries: defaultdict[str, list[_Entry]]) -> defaultdict[str, list[int]]:
    sets, total = defaultdict[str, list[int]](list), 0
    for name, label, start in (("SPC1", "spc", 2), ("SET1", "set", 1)):
        for entry in entries[name]:
            for run in entry.listed(start):
                if (total := total + len(run)) > 10 * MAX_NODES:
                    raise entry.line.fault(f"brings the sets to more than {10 * MAX_NODES:,} members")
                sets[f"{label}{entry.integer(0)}"] += run
    for entry in entries["SPC"]:
        sets[f"spc{entry.integer(0)}"] += [entry.integer(1), entry.integer(4, NO_NODE)]
    for entry in entries["FORCE"]:
        sets[f"force{entry.integer(0)}"].append(entry.integer(1))
    return sets


def _positions(entries: defaultdict[str, list[_Entry]]) -> Array:
    """In the basic frame. A grid may be given in a frame of its own, and that frame in another."""
    grids = entries["GRID"]
    frames = {e.integer(0): e for kind in "RCS" for e in entries[f"CORD2{kind}"]}
    usual = entries["GRDSET"][0].integer(1) if entries["GRDSET"] else 0

    def basic(points: Array, number: int, user: _Entry, depth: int = 0) -> Array:
        if not number:
            return points
        if number not in frames or depth > _MAX_DEPTH:
            raise user.line.fault(f"uses the frame {number}, which no CORD2R, CORD2C or CORD2S defines")
        frame = frames[number]
        origin, on_z, in_xz = basic(np.array([frame.point(k) for k in (2, 5, 8)]), frame.integer(1), frame, depth + 1)
        z = on_z - origin
        y = np.cross(z, in_xz - origin)
        axes = np.array([np.cross(y, z), y, z])
        if not (lengths := np.linalg.norm(axes, axis=1)).all() or abs(axes).max() > MAX_NUMBER**3:
            raise frame.line.fault("gives points that define no direction")
        if frame.name == "CORD2S":  # the angle from the pole comes first
            points = np.column_stack([points[:, 0], points[:, 2], 90 - points[:, 1]])
        return origin + cartesian(points, frame.name[-1]) @ (axes / lengths[:, None])

    positions = np.array([grid.point(2) for grid in grids])
    rows = defaultdict(list)
    for row, grid in enumerate(grids):
        rows[grid.integer(1, usual)].append(row)
    for number, own in rows.items():
        positions[own] = basic(positions[own], number, grids[own[0]])
    return positions


def _entries(lines: list[Line]) -> Iterator[_Entry]:
    """A line whose first field is blank, or starts with + or *, continues the entry above."""
    entry = None
    for line in lines:
        text = line.text.upper().expandtabs(8)
        is_free = "," in text
        first = (text.partition(",")[0] if is_free else text[:8]).strip()
        count, width = (4, 16) if "*" in first else (8, 8)
        if is_free:
            fields = [cell.strip() for cell in text.split(",")[1:]]
            is_marked = len(fields) == count + 1 and not fields[-1][:1].isdigit()  # for its continuation
            fields = fields[:count] if is_marked else fields + [""] * (-len(fields) % count)
        else:
            fields = [text[start : start + width].strip() for start in range(8, 72, width)]
        if first.startswith("=") or "=" in fields or "==" in fields:
            raise line.fault("replicates entries; export the mesh with every node and element")
        if first[:1] not in ("", "+", "*"):
            if entry:
                yield entry
            entry = _Entry(line, first.rstrip("* "), fields)
        elif entry:
            entry.fields.extend(fields)
    if entry:
        yield entry


def _bulk_lines(path: Path) -> list[Line]:
    lines = list(_Deck(path.parent).lines(path, 0))
    marks = [re.match(r"(?i)\s*(begin\s+bulk|enddata)", line.text) for line in lines]
    begins, ends = ([k for k, mark in enumerate(marks) if mark and mark[1][0].lower() == letter] for letter in "be")
    if begins and not ends:
        raise InputError(path, "has no ENDDATA after its BEGIN BULK; the file may be cut short")
    return lines[begins[0] + 1 if begins else 0 : ends[-1] if ends else None]


class _Deck:
    def __init__(self, folder: Path) -> None:
        self._folder, self._bytes, self._files = folder, 0, 0

    def lines(self, path: Path, depth: int) -> Iterator[Line]:
        """Without comments and blanks, and with those of included files in their place."""
        self._bytes = checked_size(path, self._bytes)
        self._files += 1
        for number, text in enumerate(deck_lines(path), start=1):
            line = Line(path, number, text.partition("$")[0].rstrip())
            if named := re.match(r"(?i)\s*include\s+['\"]?([^'\"]{1,255})", line.text):
                if self._files >= _MAX_FILES or depth > _MAX_DEPTH:
                    raise line.fault(f"goes beyond the limit of {_MAX_FILES:,} included files, {_MAX_DEPTH} deep")
                yield from self.lines(self._folder / named[1].replace("\\", "/"), depth + 1)
            elif line.text:
                yield line
