"""What the columns of a DIC table mean, however their writer spells them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from shm_core.errors import InputError, Unrecognised
from shm_core.tables import NumberTable
from shm_core.tables.units import split_unit

USE_A_MAP = "name the columns in [sensor.dic.columns]"
PIXELS, UNSTATED, CALIBRATED = range(3)

# A position or a displacement is named by an axis and any of these words. One more word makes it something else.
_WORDS = {
    "moved": "displacements?|displ?|dis|delta|deformation|verschiebung|verformung|przemieszczenie",
    "reference": "reference|ref|undeformed|unde?f|initial|original|0",
    "deformed": "deformed|def|current|cur|target|tar",
    "image": "image|img|pic|pixel",
    "calibrated": "model|world|global|c$",
    "place": "coordinates?|coords?|coor|koordinate|position|pos|location|loc|node|point|subset|cent(?:re|er)",
    "direction": "horizontal|vertical|outofplane|direction|dir|in",
}
_WORD = re.compile("|".join(f"(?P<{sense}>{words})" for sense, words in _WORDS.items()))
_ANY_WORDS = f"((?:{'|'.join(_WORDS.values())})*?)"
_AXES = {axis: k % 3 for k, axis in enumerate([*"xyzuvw123", "horizontal", "vertical", "outofplane"])}
_NAME = re.compile(f"{_ANY_WORDS}(?:([duv]?)([xyz])|()([uvw])|(u)([123])){_ANY_WORDS}")
_DIRECTION = re.compile(f"{_ANY_WORDS}()(horizontal|vertical|outofplane){_ANY_WORDS}")

_STRAIN = r"(.*[ .:])?e_?{0}|eps(ilon)?_?{1}|(vsg_|strains/)?strain[_ ]?{0}"
_OTHERS = {
    "id": "id",
    "sigma": "sigma",
    "match": "match",
    "valid": r"(is.?)?valid|(coordinates|displacements)/mask",
    "zncc": r"(.*[ _.])?z?ncc",
    "znssd": r"(.*[ _.])?znssd",
    "correlation": r"(.*\.)?corr(elation)?([ _.]?coef+(icient)?)?(: r)?",
    "force": r"(ext\.)?force",
    "exx": _STRAIN.format("xx", "xx?"),
    "eyy": _STRAIN.format("yy", "yy?"),
    "exy": _STRAIN.format("xy", "xy"),
}


@dataclass(frozen=True)
class Vector:
    """Columns that belong together as the axes of a position, or of a displacement."""

    columns: tuple[int, ...]
    senses: frozenset[str]  # keys of `_WORDS`
    grade: int  # PIXELS, UNSTATED or CALIBRATED
    is_repeated: bool


def length_unit(written: str | None) -> str | None:
    """One spelling for each unit."""
    return written and ("pixel" if written.lower() in ("pixel", "pixels", "px", "pix") else written.lower())


def other_columns(names: Sequence[str]) -> dict[str, list[int]]:
    """By role, those that are neither a position nor a displacement."""
    bare = [split_unit(name)[0] for name in names]
    found = {role: [k for k, n in enumerate(bare) if re.fullmatch(name, n, re.I)] for role, name in _OTHERS.items()}
    return {role: columns for role, columns in found.items() if columns}


def vectors(names: Sequence[str]) -> list[Vector]:
    families = defaultdict[Any, list[list[int]]](lambda: [[], [], []])
    for column, name in enumerate(names):
        bare, unit = split_unit(name)
        compact = re.sub(r"[\W_]", "", bare.lower())
        if len(compact) > 60 or not (parts := _NAME.fullmatch(compact) or _DIRECTION.fullmatch(compact)):
            continue
        before, prefix, axis, after = (part for part in parts.groups() if part is not None)
        senses = {word.lastgroup for text in (before, after) for word in _WORD.finditer(text)} - {"direction"}
        senses |= {"moved"} if prefix or axis in "uvw" else set()
        if length_unit(unit) == "pixel" or (not unit and "image" in senses):
            grade = PIXELS
        else:
            grade = CALIBRATED if unit or "calibrated" in senses else UNSTATED
        # In VIC only the letter case tells mm from pixels.
        families[frozenset(senses), grade, prefix, bare.isupper() and len(bare) == 1][_AXES[axis]].append(column)
    return [
        Vector(tuple(axis[0] for axis in axes if axis), senses, grade, any(len(axis) > 1 for axis in axes))
        for (senses, grade, *_), axes in families.items()
        if axes[0] and axes[1]
    ]


def field_columns(table: NumberTable) -> tuple[Vector, Vector | None]:
    """The position and the displacement. A table of numbered points in space may hold positions alone."""
    if not table.names:
        raise Unrecognised(table.path, f"has no header that names each of its columns; {USE_A_MAP}")
    found = vectors(table.names)
    moves = [vector for vector in found if "moved" in vector.senses]
    places = [vector for vector in found if "moved" not in vector.senses]
    is_numbered = "id" in other_columns(table.names) and any(len(place.columns) == 3 for place in places)
    if not places or not (moves or is_numbered):
        shown = ", ".join(repr(name[:30]) for name in table.names[:12])
        shown += f" ({next(iter(table.texts))!r} holds text)" if table.texts else ""
        raise Unrecognised(
            table.path, f"is no DIC export that is known: its columns of numbers are {shown}; {USE_A_MAP}"
        )
    move = _best(table, moves, lambda v: (len(v.columns), v.grade, "reference" not in v.senses)) if moves else None

    def suitability(place: Vector) -> tuple[Any, ...]:
        is_alike = move is not None and place.grade == move.grade
        state = ("reference" in place.senses) - ("deformed" in place.senses)
        return len(place.columns), is_alike, place.grade, state

    place = _best(table, places, suitability)
    if move and (len(move.columns) != len(place.columns) or _mixes_vic_cases(table, place, move)):
        raise _unclear(table, found)
    return place, move


def pixel_columns(names: Sequence[str], position: Sequence[int]) -> tuple[int, ...] | None:
    """Those that give each point's column and row in the image, beside a calibrated `position`."""
    found = vectors(names)
    is_calibrated = len(position) == 3 or any(v.columns == tuple(position) and v.grade == CALIBRATED for v in found)
    for vector in found:
        is_bare = is_calibrated and vector.grade == UNSTATED and vector.senses <= {"place"}
        is_other = len(vector.columns) == 2 and vector.columns[0] != position[0] and "moved" not in vector.senses
        if is_other and (vector.grade == PIXELS or is_bare):
            return vector.columns
    return None


def _best(table: NumberTable, candidates: list[Vector], merit: Callable[[Vector], Any]) -> Vector:
    best = max(candidates, key=merit)
    if best.is_repeated or sum(merit(other) == merit(best) for other in candidates) > 1:
        raise _unclear(table, vectors(table.names))
    return best


def _mixes_vic_cases(table: NumberTable, place: Vector, move: Vector) -> bool:
    names = {table.names[place.columns[0]], table.names[move.columns[0]]}
    return "sigma" in table.names and names in ({"X", "u"}, {"x", "U"})


def _unclear(table: NumberTable, found: Sequence[Vector]) -> InputError:
    names = ", ".join(table.names[k] for vector in found for k in vector.columns)
    vic = "A VIC-3D export needs X, Y, Z, U, V, W and sigma, in that letter case" if "sigma" in table.names else ""
    return InputError(
        table.path,
        f"has the columns {names}, which are not one set of positions and displacements; {USE_A_MAP}"
        + (f". {vic}" if vic else ""),
    )
