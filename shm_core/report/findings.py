"""A finding in words. It is asked for its measures, its footprint and its body, and never for its kind."""

import math
from collections.abc import Sequence

import numpy as np

from shm_core import criteria
from shm_core.records import Array, Defect, Finding, Measure, Part, Result, Tip
from shm_core.report import estimates
from shm_core.report.stack import OUTER, Stack
from shm_core.report.wording import amount, chance, plus_minus, relative_axes, spaced


def title(finding: Finding) -> str:
    text = finding.kind
    if finding.plies:
        text += " in ply " + " or ".join(map(str, likely(finding.plies)))
    return f"{text} (known before)" if finding.known else text


def facts(finding: Finding, result: Result) -> dict[str, str]:
    """All that is known of it, by name."""
    found = {"centre": centre(finding, result)} | sizes(finding)
    if not finding.defect.has_depth:
        return found
    if where := layer(finding, result):
        found = {"lies": where} | found
    found["reaches" if "depth" in found else "depth"] = depth(finding, result)  # a kind may have a depth of its own
    for name, tip in named_tips(finding).items():
        found[name] = f"{tip_place(tip, result)}; K {intensity(tip)} MPa√m ({modes(tip)})"
    found |= {name: text for name, text in details(finding).items() if name not in found}
    found["evidence"] = sureness(finding)
    if others := rivals(finding):
        found["or else"] = others
    return found


def likely(odds: Sequence[tuple[int, float]]) -> dict[int, float]:
    """The likeliest, and those that the test cannot tell from it."""
    return {ply: share for rank, (ply, share) in enumerate(odds) if share >= criteria.RIVAL or not rank}


def layer(finding: Finding, result: Result) -> str:
    """Where in a laminate it lies; empty if its depth says it all."""
    stack, defect = Stack.of(result.part), finding.defect
    if not stack:
        return ""
    odds = likely(finding.plies or finding.interfaces)
    names = {ply: str(ply) if finding.plies else interface_name(ply, stack, defect) for ply in odds}
    choices = " or ".join(f"{names[ply]} ({chance(share)})" for ply, share in odds.items())
    parts = [f"in ply {choices}" if finding.plies else choices] if odds else []
    if stack.has_core:
        parts.append(f"in the {stack.skin_of(defect)} skin")
    return ", ".join(parts) + ("; this test cannot tell them apart" if len(odds) > 1 else "")


def interface_name(ply: int, stack: Stack, defect: Defect) -> str:
    """`ply` is the one on its inner side."""
    if stack.has_core and ply + 1 == stack.skins[OUTER][0]:
        return f"between the core and ply {ply + 1 if stack.skin_of(defect) == OUTER else ply}"
    return f"between plies {ply} and {ply + 1}"


def faces_z(part: Part) -> bool:
    """Whether the visible face is flat and looks along z, so that x and y alone give a place on it."""
    corners = part.nodes[part.front_faces]
    return bool(np.ptp(corners[..., 2]) < 1e-3 and np.cross(*(corners[0, 1:3] - corners[0, 0]))[2] > 0)


def coordinate_names(part: Part) -> Sequence[str]:
    """Those that give a place: on a panel, on its unrolled outer face."""
    stack = Stack.of(part)
    if stack and stack.curvature is not None:
        return stack.axis_names[:2]
    return "xy" if faces_z(part) else "xyz"


def centre(finding: Finding, result: Result) -> str:
    errors = finding.center_error if finding.defect.has_depth else None
    return _place(finding.defect.center, errors or (None,) * 3, result)


def tip_place(tip: Tip, result: Result) -> str:
    return _place(np.array(tip.place), (tip.place_error,) * 3, result)


def _place(point: Array, errors: Sequence[float | None], result: Result) -> str:
    stack, texts = Stack.of(result.part), []
    relative = relative_axes(result) if result.is_of_whole_part else []  # otherwise a caution says it of them all
    values = stack.flat(point) if stack else point
    for name, axis, value, error in zip(coordinate_names(result.part), "xyz", values, errors):
        text = f"{name} {plus_minus(value, error, 1 if stack else 2)}"
        texts.append(f"{text} (relative)" if axis in relative else text)
    return f"{', '.join(texts)} mm"


def has_area(defect: Defect) -> bool:
    """In plan; the footprint of a crack is a line."""
    loop = defect.footprint() - defect.place
    return bool(np.linalg.norm(np.cross(loop, np.roll(loop, -1, axis=0)).sum(axis=0)) > 1e-6)


def sizes(finding: Finding) -> dict[str, str]:
    """Its measures, and its sides in plan where they tell more."""
    defect = finding.defect
    if not defect.has_depth:
        return {"extent": "width {:.1f}, length {:.1f} mm".format(*defect.size)}
    names = ("width", "length") if defect.ply or finding.own_measures else ("width", "length", "height")
    spans = np.ptp(defect.rim(), axis=0) if finding.own_measures and defect.body == "volume" else defect.size
    values = zip(names, (*spans, defect.extent[2]), finding.size_error or (None,) * 3)
    decimals = 1 if len(names) == 2 else 2
    sides = ", ".join(f"{name} {plus_minus(value, error, decimals)}" for name, value, error in values) + " mm"
    if not finding.own_measures:
        leading = finding.measures[0]
        return {"size": sides, leading.name: amount(leading)}
    measures = {spaced(measure.name): _bounded(measure) for measure in finding.measures}
    return measures | {"extent": sides} if has_area(defect) and not measures.keys() & names else measures


def _bounded(measure: Measure) -> str:
    if measure.bound is None or not math.isfinite(measure.bound):
        return amount(measure)
    decimals = 2 if abs(measure.bound) < 100 else 0
    scale = 10**decimals
    if measure.worsens < 0:
        bound = f"at least {math.floor(measure.bound * scale + 1e-9) / scale:.{decimals}f}"
    else:
        bound = f"at most {math.ceil(measure.bound * scale - 1e-9) / scale:.{decimals}f}"
    return f"{amount(measure)}; on the safe side, {bound} {measure.unit}"


def depth(finding: Finding, result: Result) -> str:
    defect, stack = finding.defect, Stack.of(result.part)
    wall = stack.thickness if stack else estimates.wall_at(defect, result.diagnosis.coverage.sites)
    if max(defect.depth[0], wall - defect.depth[1]) < estimates.FLUSH < wall:
        return "through the wall"
    errors = estimates.depth_errors(finding, result)
    ends = map(plus_minus, defect.depth, (None, None) if errors is None else errors)
    return f"{' to '.join(dict.fromkeys(ends))} mm below the {stack.face_of(defect) if stack else 'measured'} face"


def named_tips(finding: Finding) -> dict[str, Tip]:
    """Those that share a name are lettered."""
    names, named = [tip.name for tip in finding.tips], {}
    for index, tip in enumerate(finding.tips):
        letter = chr(ord("A") + names[:index].count(tip.name))
        named[f"{tip.name} {letter}" if names.count(tip.name) > 1 else tip.name] = tip
    return named


def intensity(tip: Tip) -> str:
    return plus_minus(tip.k, estimates.k_error(tip))


def modes(tip: Tip) -> str:
    return f"K_I {plus_minus(tip.k_i, tip.k_i_error)}, K_II {plus_minus(tip.k_ii, tip.k_ii_error)}"


def details(finding: Finding) -> dict[str, str]:
    """What fills it, and those of its `details` that are words. A bare number has no unit, and is left out."""
    values = {"material": finding.defect.material, **finding.details}
    return {spaced(key): value for key, value in values.items() if isinstance(value, str)}


def sureness(finding: Finding) -> str:
    if finding.significance is None:
        return f"probability {chance(finding.probability)}"
    return f"probability {chance(finding.probability)}, {finding.significance:.1f} standard deviations above the noise"


def rivals(finding: Finding) -> str:
    """Empty where no other kind fits about as well."""
    others = [f"{kind} (probability {chance(share)})" for kind, share in finding.rivals if kind != finding.kind]
    return f"{' or '.join(others)}, which fits the data about as well" if others else ""
