"""The sentences and numbers that the terminal and the pages share."""

import math
from collections.abc import Sequence
from datetime import datetime

from shm_core.records import Array, Change, Coverage, Finding, Part, Result, Sites
from shm_core.report.document import Z95, coverage_figures

SIMULATED = "The data are simulated: no real part was measured."
UNVERIFIED = "Not verified: this is the model's proposal alone, which was not checked by fitting the twin."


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
    return finding.kind + " (known before)" * finding.known


def finding_facts(finding: Finding, relative: Sequence[str]) -> dict[str, str]:
    defect, unknown = finding.defect, (None, None, None)
    centre = [
        f"{axis} {plus_minus(value, error)}" + " (relative)" * (axis in relative)
        for axis, value, error in zip("xy", defect.center, finding.center_error or unknown)
    ]
    sizes = [
        f"{name} {plus_minus(value, error)}"
        for name, value, error in zip(("width", "length", "height"), defect.extent, finding.size_error or unknown)
    ]
    return {
        "centre": f"{', '.join(centre)} mm",
        "size": f"{', '.join(sizes)} mm",
        "depth": f"{depth(finding)} mm below the measured face",
        "volume": f"{volume(finding)} mm³",
        "evidence": sureness(finding),
    }


def depth(finding: Finding) -> str:
    return "{:z.2f} to {:z.2f}".format(*finding.defect.depth)


def volume(finding: Finding) -> str:
    return plus_minus(finding.volume, finding.volume_error, 1 if finding.volume >= 10 else 2)


def probability(finding: Finding) -> str:
    return "> 0.99" if finding.probability > 0.99 else f"{finding.probability:.2f}"


def sureness(finding: Finding) -> str:
    if finding.significance is None:
        return f"probability {probability(finding)}"
    return f"probability {probability(finding)}, {finding.significance:.1f} standard deviations above the noise"


def change_sentence(change: Change) -> str:
    text = f"{change.label}: {change.status}"
    if change.earlier and change.earlier_at:
        text += f"; {number(change.earlier.volume)} mm³ on {change.earlier_at:%Y-%m-%d}"
    return text


def scope(result: Result) -> dict[str, str]:
    """What the verdict does and does not cover."""
    diagnosis = result.diagnosis
    return {
        "Looked for": ", ".join(diagnosis.looked_for),
        "Inspected": inspected(result.part, diagnosis.coverage),
        "Smallest detectable": detectability(diagnosis.coverage),
    }


def inspected(part: Part, coverage: Coverage) -> str:
    text = f"{percent(coverage.share)} of the face between the contact zones"
    return text if reaches_the_back(part, coverage.sites).all() else f"{text}; only the wall directly beneath it"


def reaches_the_back(part: Part, sites: Sites) -> Array:
    """Whether the wall under each site is the part's whole depth, as it is not over a tube's bore."""
    return sites.positions[:, 2] - part.nodes[:, 2].min() < 1.05 * sites.thickness


def detectability(coverage: Coverage) -> str:
    figures = coverage_figures(coverage)
    sizes = figures["smallest_detectable"]
    if sizes["worst_finite"] is None:
        return f"none, at any size ({coverage.reference})"
    text = f"{math.ceil(sizes['worst_finite'] * 10 - 1e-6) / 10:.1f} mm at worst"
    if sizes["median"] is not None:
        text += f", typically {sizes['median']:.1f} mm"
    if sizes["worst"] is None:
        text = f"none in {percent(figures['blind_share'])} of the inspected area; elsewhere {text}"
    return f"{text} ({coverage.reference})"
