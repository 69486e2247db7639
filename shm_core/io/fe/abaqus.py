"""Abaqus and CalculiX input decks, flat or with parts and instances. meshio misplaces instances without a word."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from shm_core.errors import InputError
from shm_core.io.fe.keywords import Card, Line, read_cards
from shm_core.io.fe.mesh import NO_NODE, RawMesh, cartesian, check_node_count
from shm_core.io.fe.shapes import BRICK, PYRAMID, TETRA, WEDGE, Shape
from shm_core.records.arrays import Array

_SOLID = re.compile(r"(?:D?C3D|DCC3D|SC|CSS)([0-9]{1,2})([A-Z]*)")
_BY_NODES = {4: TETRA, 10: TETRA, 5: PYRAMID, 6: WEDGE, 15: WEDGE, 8: BRICK, 20: BRICK, 27: BRICK}
_GENERATORS = ("ngen", "nfill", "ncopy", "nmap", "elgen", "elcopy")
_SECTIONS = {
    "shell": "shell(general)?section|membranesection",
    "beam": "beam(general)?section",
    "truss": "solidsection",
}
_REFERENCE_NODES = 10  # as many as a whole model may have outside its elements
_FULL_LINE = 16  # entries
_SPAN = 10**10  # ids are local to an instance, so each instance's are moved up by a multiple of this


@dataclass
class _Scope:
    """One instance, or the model around the instances. Keys of sets are in lower case."""

    prefix: str = ""
    offset: int = 0
    nodes: dict[int, Array] = field(default_factory=dict)
    axes: tuple[Array, Array] = field(default_factory=lambda: (np.zeros(3), np.eye(3)))  # of *SYSTEM


def read_inp(path: Path) -> RawMesh:
    deck = read_cards(path)
    parts, instances, outside = _split(path, deck)
    model = _Model()
    if not instances and len(parts) == 1:  # some preprocessors wrap a flat deck in a part that nothing places
        outside = [*next(iter(parts.values())), *outside]
    for number, (opening, cards) in enumerate(instances, start=1):
        name, part = opening.required("name"), opening.required("part")
        if part.lower() not in parts:
            raise opening.line.fault(f"places the part '{part}', which is not defined")
        scope = model.instances[name.lower()] = _Scope(f"{name}.", number * _SPAN)
        model.read(scope, [*parts[part.lower()], *cards])
        model.place(scope, opening.data)
    model.read(scope := _Scope(), outside)
    model.place(scope, [])
    if deck[-1].keyword in ("node", "element") and (unused := model.unused_nodes()) > _REFERENCE_NODES:
        raise InputError(path, f"ends within its mesh, with {unused:,} nodes in no element; it seems to be cut short")
    return model.raw()


def _split(path: Path, cards: list[Card]) -> tuple[dict[str, list[Card]], list[tuple[Card, list[Card]]], list[Card]]:
    parts: dict[str, list[Card]] = {}
    instances: list[tuple[Card, list[Card]]] = []
    outside: list[Card] = []
    current, opened = outside, list[Card]()
    for card in cards:
        if card.keyword in ("part", "instance", "assembly"):
            opened.append(card)
        if card.keyword == "part":
            current = parts[card.required("name").lower()] = []
        elif card.keyword == "instance":
            instances.append((card, current := []))
        elif opened and card.keyword == f"end{opened[-1].keyword}":
            current = outside
            opened.pop()
        else:
            current.append(card)
    if opened:
        raise opened[-1].line.fault(f"has no *END {opened[-1].keyword.upper()}; the file may be cut short")
    if not cards:
        raise InputError(path, "has no keyword lines, so it is not an Abaqus or CalculiX deck")
    return parts, instances, outside


class _Model:
    def __init__(self) -> None:
        self.instances: dict[str, _Scope] = {}
        self._nodes: dict[int, Array] = {}
        self._elements: dict[int, tuple[Shape | None, list[int]]] = {}
        self._sets: dict[str, dict[str, set[int]]] = {"elset": {}, "surface": {}, "nset": {}}
        self._spellings: dict[str, str] = {}
        self._sections: list[tuple[str, str]] = []  # the kind of element, and the key of its set

    def read(self, scope: _Scope, cards: list[Card]) -> None:
        for card in cards:
            if card.keyword in _GENERATORS:
                raise card.line.fault(f"uses *{card.keyword.upper()}; export the mesh with every node and element")
            if card.keyword == "system":
                scope.axes = _local_axes(card.data)
            elif card.keyword == "node":
                self._read_nodes(scope, card)
            elif card.keyword == "element":
                self._read_elements(scope, card)
            elif card.keyword in ("nset", "elset"):
                self._read_set(scope, card)
            elif card.keyword == "surface":
                self._read_surface(scope, card)
            for kind, keywords in _SECTIONS.items():
                if re.fullmatch(keywords, card.keyword):
                    self._sections.append((kind, (scope.prefix + card.options.get("elset", "")).lower()))

    def place(self, scope: _Scope, lines: list[Line]) -> None:
        """An instance is shifted first, and then turned about an axis through two points."""
        nodes = np.array(list(scope.nodes.values())).reshape(-1, 3) + (lines[0].reals(3) if lines else 0)
        if len(lines) > 1 and (turn := np.array(lines[1].reals(7)))[6]:
            axis = _unit(turn[3:6] - turn[:3], lines[1])
            nodes = Rotation.from_rotvec(turn[6] * axis, degrees=True).apply(nodes - turn[:3])
            nodes += turn[:3]
        self._nodes.update(zip(scope.nodes, nodes))

    def unused_nodes(self) -> int:
        return len(self._nodes.keys() - self._nodes_of(set(self._elements)))

    def raw(self) -> RawMesh:
        solids: dict[Shape, list[list[int]]] = {}
        for shape, nodes in self._elements.values():
            if shape:
                solids.setdefault(shape, []).append(nodes)
        # Where sets of different kinds share a name, it means the node set, as it does to *BOUNDARY.
        sets = {key: self._nodes_of(members) for key, members in self._sets["elset"].items()}
        sets |= self._sets["surface"] | self._sets["nset"]
        kinds = {element: kind for kind, key in self._sections for element in self._sets["elset"].get(key, ())}
        left_out = Counter(
            kinds[number] for number, (shape, _) in self._elements.items() if not shape and number in kinds
        )
        return RawMesh(
            np.array(list(self._nodes), dtype=int),
            np.array(list(self._nodes.values())),
            [(shape, np.array(rows)) for shape, rows in solids.items()],
            {self._spellings[key]: np.array(list(members), dtype=int) for key, members in sets.items()},
            left_out=left_out,
        )

    def _add(self, kind: str, scope: _Scope, name: str | None, members: set[int]) -> None:
        if name:
            key = (scope.prefix + name).lower()
            self._spellings.setdefault(key, scope.prefix + name)
            self._sets[kind].setdefault(key, set()).update(members)

    def _nodes_of(self, elements: set[int]) -> set[int]:
        return {node for element in elements & self._elements.keys() for node in self._elements[element][1]}

    def _read_nodes(self, scope: _Scope, card: Card) -> None:
        check_node_count(card.line.path, len(self._nodes) + len(scope.nodes) + len(card.data))
        for line in card.data:  # three more numbers may give a normal
            if len(cells := line.cells()) > 4 and (len(cells) != 7 or "." not in line.text):
                raise line.fault("gives a node too many numbers; decimal commas must be points")
        rows = np.array([line.reals(4) for line in card.data]).reshape(-1, 4)
        for row in np.flatnonzero(~((rows[:, 0] > 0) & (rows[:, 0] < _SPAN) & (rows[:, 0] == rows[:, 0].round()))):
            raise card.data[row].fault("does not start with a node's number")
        ids = (rows[:, 0].astype(int) + scope.offset).tolist()
        origin, axes = scope.axes
        scope.nodes.update(zip(ids, origin + cartesian(rows[:, 1:], card.options.get("system", "R").upper()) @ axes))
        self._add("nset", scope, card.options.get("nset"), set(ids))

    def _read_elements(self, scope: _Scope, card: Card) -> None:
        kind = _SOLID.fullmatch(card.required("type").upper())
        count = int(kind[1]) if kind else 0
        shape, ids = _BY_NODES.get(count), set()
        is_variable = count == 27 or bool(kind and count == 15 and kind[2].startswith("V"))
        for number, *nodes in _element_rows(card.data, count if shape else 0, is_variable):
            nodes = [node + scope.offset if node else NO_NODE for node in nodes]
            if shape:
                nodes = (nodes + [NO_NODE] * shape.slots)[: shape.slots]
            self._elements[number + scope.offset] = shape, nodes
            ids.add(number + scope.offset)
        self._add("elset", scope, card.options.get("elset"), ids)

    def _read_set(self, scope: _Scope, card: Card) -> None:
        kind, source, members = card.keyword, scope, set[int]()
        if instance := card.options.get("instance"):
            if instance.lower() not in self.instances:
                raise card.line.fault(f"names the instance '{instance}', which is not defined")
            source = self.instances[instance.lower()]
        if kind == "nset" and card.options.get("elset"):
            members = self._nodes_of(self._members("elset", source, card.options["elset"], card.line))
        for line in card.data:
            if "generate" in card.options:
                first, last, step, *_ = *line.integers(), 0, 0
                check_node_count(line.path, (last - first) / (step or 1) / 10)
                members.update(range(first + source.offset, max(first, last) + source.offset + 1, step or 1))
            else:
                members.update(*(self._members(kind, source, cell, line) for cell in line.cells() if cell))
        self._add(kind, scope, card.required(kind), members)

    def _members(self, kind: str, scope: _Scope, label: str, line: Line) -> set[int]:
        """What a number, or a set's name, stands for; either may follow an instance's name and a dot."""
        owner, _, number = label.lower().rpartition(".")
        if re.fullmatch("[0-9]{1,10}", number) and (not owner or owner in self.instances):
            return {int(number) + self.instances.get(owner, scope).offset}
        if (key := (scope.prefix + label).lower()) not in self._sets[kind]:
            raise line.fault(f"names the set {label[:80]!r}, which is not defined above it")
        return self._sets[kind][key]

    def _read_surface(self, scope: _Scope, card: Card) -> None:
        kind, nodes = card.options.get("type", "element").lower(), set[int]()
        if kind not in ("element", "node") or card.options.keys() & {"combine", "crop"}:
            return  # analytical and derived surfaces list no nodes
        for line in card.data:
            label, side, *_ = *line.cells(), ""
            if kind == "node":
                nodes |= self._members("nset", scope, label, line)
                continue
            elements = self._members("elset", scope, label, line) & self._elements.keys() if label else self._elements
            faces = [face for element in elements for face in self._faces(element, side.upper(), line)]
            if not side:  # the free faces
                uses = Counter(face for element in self._elements for face in self._faces(element, "", line))
                faces = [face for face in faces if uses[face] == 1]
            nodes.update(*faces)
        self._add("surface", scope, card.required("name"), nodes)

    def _faces(self, element: int, side: str, line: Line) -> list[frozenset[int]]:
        shape, nodes = self._elements[element]
        if not shape:
            return [frozenset(nodes)]
        faces = [face for face in range(len(shape.faces)) if side in ("", "INTERIOR", f"S{face + 1}")]
        if not faces:
            raise line.fault(f"names the face {side[:20]!r}, which a {shape.linear} does not have")
        return [frozenset(nodes[slot] for slot in shape.face_slots(face)) for face in faces]


def _element_rows(lines: list[Line], nodes: int, is_variable: bool) -> Iterator[list[int]]:
    """A solid's row runs on until it has its `nodes`; any other only after a full line that ends in a comma."""
    row: list[int] = []
    for line in lines:
        entries = line.integers()
        row += entries
        if nodes and not is_variable:
            if len(row) > nodes + 1:
                raise line.fault(f"gives an element {len(row) - 1} nodes, and its type has {nodes}")
            runs_on = len(row) <= nodes
        else:
            runs_on = len(entries) == _FULL_LINE and line.text.endswith(",")
        if not runs_on:
            yield row
            row = []
    if row:
        raise lines[-1].fault(f"leaves element {row[0]} short of nodes; the file may be cut short")


def _local_axes(lines: list[Line]) -> tuple[Array, Array]:
    """*SYSTEM gives an origin, then perhaps a point on the x axis, then perhaps one in the xy plane."""
    points = np.reshape(lines[0].reals(6), (2, 3)) if lines else np.zeros((2, 3))
    if not lines or len(lines[0].cells()) <= 3:
        return points[0], np.eye(3)
    if len(lines) == 1:
        x = _unit((points[1] - points[0]) * [1, 1, 0], lines[0])
        z = np.array([0.0, 0.0, 1.0])
    else:
        x = _unit(points[1] - points[0], lines[0])
        z = _unit(np.cross(x, lines[1].reals(3) - points[0]), lines[1])
    return points[0], np.array([x, np.cross(z, x), z])


def _unit(vector: Array, line: Line) -> Array:
    if not (length := np.linalg.norm(vector)):
        raise line.fault("gives points that define no direction")
    return vector / length
