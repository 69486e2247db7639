"""The sentences and numbers that the terminal and the pages share."""

import math
from datetime import datetime

import numpy as np

from shm_core.records import Array, Change, Coverage, Finding, Part, Result, Sites
from shm_core.report.document import Z95, coverage_figures, inner_skin_factor
from shm_core.report.stack import INNER, OUTER, Stack

SIMULATED = "The data are simulated: no real part was measured."
UNVERIFIED = "Not verified: this is the model's proposal alone, which was not checked by fitting the twin."
RIVAL = 0.05  # a ply that is at least this likely is named beside the likeliest


def number(value: float, digits: int = 3) -> str:
    """To `digits` significant digits, with an exponent only for what is very small or very large."""
    if not math.isfinite(value):
        return "–"
    if 10**digits <= abs(value) + 0.5 < 1e9:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def percent(share: float) -> str:
    """Never rounds a part to none or to all."""
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def plus_minus(value: float, error: float | None, decimals: int = 2) -> str:
    """A value with the half-width of its 95% interval, rounded up. `error` is a standard deviation."""
    text = f"{value:z.{decimals}f}"
    if not error:
        return text
    if not math.isfinite(error):
        return f"{text} (undetermined)"
    return f"{text} ± {math.ceil(Z95 * error * 10**decimals) / 10**decimals:.{decimals}f}"


def moment(when: datetime) -> str:
    return f"{when:%Y-%m-%d %H:%M} UTC"


def headline(result: Result) -> str:
    count = len(result.diagnosis.findings)
    found = f"{count} finding{'s' * (count != 1)}"
    if result.diagnosis.verdict == "intact":
        return "no damage found in the inspected area"
    if result.diagnosis.verdict == "inconclusive":
        return "this test cannot decide" + f"; {found}" * bool(count)
    return found


def cautions(result: Result) -> list[str]:
    """What a reader must know before trusting any figure."""
    notes = [SIMULATED] * result.simulated + [UNVERIFIED] * (not result.diagnosis.verified)
    if axes := relative_axes(result):
        notes.append(f"Positions along {' and '.join(axes)} are relative to the measured area, not to the part.")
    return notes


def relative_axes(result: Result) -> list[str]:
    return sorted({axis for survey in result.surveys for axis in survey.pose.relative_axes})


def finding_title(finding: Finding) -> str:
    plies = " or ".join(map(str, likely_plies(finding)))
    return finding.kind + f" in ply {plies}" * bool(plies) + " (known before)" * finding.known


def likely_plies(finding: Finding) -> dict[int, float]:
    """The likeliest ply, and those that the test cannot tell from it."""
    return {ply: share for rank, (ply, share) in enumerate(finding.plies) if share >= RIVAL or not rank}


def ply_odds(finding: Finding) -> str:
    return " or ".join(f"{ply} ({chance(share)})" for ply, share in likely_plies(finding).items())


def centre(finding: Finding, result: Result) -> dict[str, str]:
    """Its coordinates by name: on a panel, those of the unrolled outer face."""
    stack, defect, relative = Stack.of(result.part), finding.defect, relative_axes(result)
    names = stack.axis_names[:2] if stack else "xy" if faces_z(result.part) else "xyz"
    place = stack.flat(defect.center) if stack else defect.center
    return {
        name + ", relative" * (axis in relative): plus_minus(value, error, 1 if stack else 2)
        for name, axis, value, error in zip(names, "xyz", place, finding.center_error or (None,) * 3)
    }


def sides(finding: Finding) -> dict[str, str]:
    """An insert's height is its ply's, and is not measured."""
    names, decimals = (("width", "length"), 1) if finding.defect.ply else (("width", "length", "height"), 2)
    sizes = zip(names, finding.defect.extent, finding.size_error or (None,) * 3)
    return {name: plus_minus(value, error, decimals) for name, value, error in sizes}


def faces_z(part: Part) -> bool:
    """Whether the visible face is flat and looks along z, so that x and y alone give a place on it."""
    corners = part.nodes[part.faces[: -part.back or None]]
    return bool(np.ptp(corners[..., 2]) < 1e-3 and np.cross(*(corners[0, 1:3] - corners[0, 0]))[2] > 0)


def finding_facts(finding: Finding, result: Result) -> dict[str, str]:
    stack, facts, face = Stack.of(result.part), {}, "measured"
    if stack:
        face, tied = stack.skin_of(finding.defect), len(likely_plies(finding)) > 1
        skin = f", in the {face} skin" * (len(stack.skins) > 1)
        facts["ply"] = f"{ply_odds(finding)}{skin}" + "; this test cannot tell them apart" * tied
        facts["material"] = str(finding.defect.material)
    place = [
        f"{name.removesuffix(', relative')} {text}" + " (relative)" * name.endswith("relative")
        for name, text in centre(finding, result).items()
    ]
    return facts | {
        "centre": f"{', '.join(place)} mm",
        "size": f"{', '.join(map(' '.join, sides(finding).items()))} mm",
        "depth": f"{depth(finding)} mm below the {face} face",
        "volume": f"{volume(finding)} mm³",
        "evidence": sureness(finding),
    }


def depth(finding: Finding) -> str:
    return "{:z.2f} to {:z.2f}".format(*finding.defect.depth)


def volume(finding: Finding) -> str:
    return plus_minus(finding.volume, finding.volume_error, 1 if finding.volume >= 10 else 2)


def chance(probability: float) -> str:
    return "> 0.99" if probability > 0.99 else f"{probability:.2f}"


def sureness(finding: Finding) -> str:
    if finding.significance is None:
        return f"probability {chance(finding.probability)}"
    return f"probability {chance(finding.probability)}, {finding.significance:.1f} standard deviations above the noise"


def change_sentence(change: Change) -> str:
    text = f"{change.label}: {change.status}"
    if change.earlier and change.earlier_at:
        text += f"; {number(change.earlier.volume)} mm³ on {change.earlier_at:%Y-%m-%d}"
    return text


def scope(result: Result) -> dict[str, str]:
    """What the verdict does and does not cover."""
    diagnosis, stack = result.diagnosis, Stack.of(result.part)
    facts = {
        "Looked for": ", ".join(diagnosis.looked_for),
        "Inspected": inspected(result.part, diagnosis.coverage),
        "Smallest detectable": detectability(result.part, diagnosis.coverage),
    }
    if (geometry := result.twin["geometry"])["shape"] == "mesh" and not geometry.get("face"):
        # Its face is then only what lies around the readings, and a share of that would flatter the test.
        area = number(diagnosis.coverage.sites.areas.sum())
        facts["Inspected"] = f"{area} mm² of the surface and the wall directly beneath it; not the rest of the part"
    if stack and len(stack.skins) > 1 and len(faces := stack.measured_faces(diagnosis.evidence)) == 1:
        facts["One face only"] = _hidden_skin(faces[0], inner_skin_factor(diagnosis.coverage, stack))
    return facts


def _hidden_skin(face: str, inner_factor: float | None) -> str:
    hidden = INNER if face == OUTER else OUTER
    text = f"the {hidden} face was not measured, so the {hidden} skin shows only through the core: "
    if inner_factor is None:
        return text + "in most of it, no insert would be found"
    factor = inner_factor if hidden == INNER else 1 / inner_factor
    return text + f"an insert there must typically be {factor:.1f} times as wide as in the {face} skin to be found"


def inspected(part: Part, coverage: Coverage) -> str:
    if stack := Stack.of(part):
        return f"{percent(coverage.share)} of the panel between the grips" + "; not the core" * (len(stack.skins) > 1)
    text = f"{percent(coverage.share)} of the face between the contact zones"
    return text if reaches_the_back(part, coverage.sites).all() else f"{text}; only the wall directly beneath it"


def reaches_the_back(part: Part, sites: Sites) -> Array:
    """Whether the wall under each site is the part's whole depth, as it is not over a tube's bore."""
    return sites.positions[:, 2] - part.nodes[:, 2].min() < 1.05 * sites.thickness


def detectability(part: Part, coverage: Coverage) -> str:
    """The smallest defect that would be found: in a sandwich, for each skin."""
    stack = Stack.of(part)
    if not stack or len(stack.skins) == 1:
        return f"{_sizes(coverage)} ({coverage.reference})"
    skins = [f"in the {skin} skin, {_sizes(own)}" for skin, own in stack.coverages(coverage).items()]
    return f"{'; '.join(skins)} ({coverage.reference})"


def _sizes(coverage: Coverage) -> str:
    figures = coverage_figures(coverage)
    sizes = figures["smallest_detectable"]
    if sizes["worst_finite"] is None:
        return "none, at any size"
    text = f"{math.ceil(sizes['worst_finite'] * 10 - 1e-6) / 10:.1f} mm at worst"
    if sizes["median"] is not None:
        text += f", typically {sizes['median']:.1f} mm"
    if sizes["worst"] is None:
        text = f"none in {percent(figures['blind_share'])} of the inspected area; elsewhere {text}"
    return text
