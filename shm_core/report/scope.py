"""What a verdict does and does not cover, in words."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shm_core import criteria
from shm_core.records import Array, Coverage, Part, Result, Sites
from shm_core.records.quads import area_vectors
from shm_core.report import estimates
from shm_core.report.stack import INNER, OUTER, Stack
from shm_core.report.wording import listed, number, percent, spaced

MOST_FIGURES = 2  # of a coverage that are spelt out in its sentence


def scope(result: Result) -> dict[str, str]:
    diagnosis, stack = result.diagnosis, Stack.of(result.part)
    facts = {
        "Looked for": ", ".join(diagnosis.looked_for),
        "Not looked for": listed([*diagnosis.not_looked_for, "any other kind of damage"], "or"),
    }
    if diagnosis.rule_out and diagnosis.verdict != "damaged":
        name = "Ruled out" if diagnosis.verdict == "intact" else "Asked to rule out"
        beyond = {own.family for own in diagnosis.coverages if estimates.excited_share(own) < criteria.LEAST_EXCITED}
        if asked := [family for family in diagnosis.rule_out if family not in beyond]:
            facts[name] = f"{listed(asked)}, in the inspected area and down to the sizes below"
    facts["Inspected"] = _inspected(result)
    if stack and stack.has_core and len(faces := stack.measured_faces(diagnosis.evidence)) == 1:
        facts = {"One face only": _hidden_skin(faces[0], diagnosis.coverage, stack)} | facts
    for coverage in diagnosis.coverages:
        facts[f"Smallest detectable {coverage.family}".strip()] = detectability(result.part, coverage)
    return facts | limits(diagnosis.coverages, diagnosis.reasons)


def limits(coverages: Sequence[Coverage], said: Sequence[str] = ()) -> dict[str, str]:
    """What no such test can show, and what other test would. Kinds share these, and a reason may have `said` one."""
    facts = {"Beyond this test": " ".join(dict.fromkeys(own.limit for own in coverages if own.limit))}
    for own in coverages:
        mostly_blind = estimates.coverage_figures(own)["blind_share"] > 1 - criteria.LEAST_SENSITIVE
        if mostly_blind and not any(own.remedy in reason for reason in said):
            facts[f"To show {own.family}"] = own.remedy
    return {name: text for name, text in facts.items() if text}


def _inspected(result: Result) -> str:
    geometry = result.twin["geometry"]
    # Such a face is only what lies around the readings, and a share of that would flatter the test.
    as_measured = not result.is_of_whole_part or geometry.get("face", "drawn") is None
    return inspected(result.part, result.diagnosis.coverages, as_measured)


def inspected(part: Part, coverages: Sequence[Coverage], as_area: bool = False) -> str:
    """Where no damage of any kind would be found, nothing was inspected."""
    coverage, has_signal = coverages[0], estimates.has_signal(coverages)
    areas, stack = coverage.sites.areas, Stack.of(part)
    seen, blind = areas[has_signal].sum(), areas[~has_signal].sum()
    if coverage.region:
        text = f"{percent(coverage.share)} of the region {coverage.region}, and {number(seen)} mm² in all"
        rest = f"{number(blind)} mm²"
    elif as_area:
        text = f"{number(seen)} mm² of the surface and the wall directly beneath it; not the rest of the part"
        rest = f"{number(blind)} mm²"
    else:
        per_area = coverage.share / (areas.sum() or 1)
        free = "the panel between the grips" if stack else "the face between the contact zones"
        text = f"{percent(seen * per_area)} of {free}"
        whole = seen / _face_area(part) / (len(stack.skins) if stack else 1)
        if seen * per_area - whole > 0.05:
            text += f", which is {percent(whole)} of the whole face"
        if not stack and not reaches_the_back(part, coverage.sites).all():
            text += "; only the wall directly beneath it"
        rest = percent(blind * per_area)
    if stack and stack.has_core:
        text += "; not the core"
    return f"{text}. A further {rest} was measured, but has too little signal to show damage" if blind else text


def _face_area(part: Part) -> float:
    return float(np.linalg.norm(area_vectors(part.nodes[part.front_faces]), axis=1).sum())


def reaches_the_back(part: Part, sites: Sites) -> Array:
    """Whether the wall under each site is the part's whole depth, as it is not over a tube's bore."""
    return sites.positions[:, 2] - part.nodes[:, 2].min() < 1.05 * sites.thickness


def _hidden_skin(face: str, coverage: Coverage, stack: Stack) -> str:
    hidden = INNER if face == OUTER else OUTER
    text = f"the {hidden} face was not measured, so the {hidden} skin shows only through the core: "
    if len(stack.coverages(coverage)) == 1:
        return text + "its debonds do, and little else"
    if (inner_factor := estimates.inner_skin_factor(coverage, stack)) is None:
        return text + "in most of it, no damage would be found"
    factor = inner_factor if hidden == INNER else 1 / inner_factor
    return text + f"damage there must typically be {factor:.1f} times as wide as in the {face} skin to be found"


def detectability(part: Part, coverage: Coverage) -> str:
    """The smallest defect that would be found (in a sandwich, for each skin), and where the load excites none."""
    stack = Stack.of(part)
    if stack and len(skins := stack.coverages(coverage)) > 1:
        sizes = "; ".join(f"in the {skin} skin, {_sizes(own)}" for skin, own in skins.items())
    else:
        sizes = _sizes(coverage)
    sentences = [f"{sizes} (the {coverage.measure} of {coverage.reference})"]
    if len(coverage.figures) > MOST_FIGURES:  # the rest stand beside the map
        coverage = replace(coverage, figures=dict([max(coverage.figures.items(), key=lambda pair: pair[1])]))
        sentences += [f"{name}: {size}, which is the worst" for name, size in further_sizes(coverage).items()]
    else:
        sentences += [f"{name}: {size}" for name, size in further_sizes(coverage).items()]
    if (unexcited := 1 - estimates.excited_share(coverage)) >= 0.01:
        sentences.append(f"This load does not excite one in {percent(unexcited)} of the measured area")
    return ". ".join(sentences)


def further_sizes(coverage: Coverage) -> dict[str, str]:
    """Such as the longest crack that could be missed at each hole."""
    return {
        spaced(name[:1].upper() + name[1:]): _rounded_up(size) if math.isfinite(size) else "any size"
        for name, size in coverage.figures.items()
    }


def _sizes(coverage: Coverage) -> str:
    figures = estimates.coverage_figures(coverage)
    sizes = figures["smallest_detectable"]
    if sizes["worst_finite"] is None:
        return "none, at any size"
    text = f"{_rounded_up(sizes['worst_finite'])} at worst"
    if sizes["median"] is not None:
        text += f", typically {sizes['median']:.1f} mm"
    if sizes["worst"] is None:
        text = f"none in {percent(figures['blind_share'])} of the measured area; elsewhere {text}"
    return text


def _rounded_up(size: float) -> str:
    return f"{math.ceil(size * 10 - 1e-6) / 10:.1f} mm"
