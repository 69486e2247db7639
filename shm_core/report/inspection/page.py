"""report.html: the verdict first, then the evidence, then all that is needed to repeat the run."""

import math
import re
from collections.abc import Iterable

from markupsafe import Markup

from shm_core.io.checksums import inspection_id
from shm_core.records import Finding, Result
from shm_core.report import findings, wording
from shm_core.report.frame import tag
from shm_core.report.geometry import QuadMesh
from shm_core.report.inspection import drawings, record
from shm_core.report.inspection.close_ups import close_ups
from shm_core.report.inspection.evidence import evidence_blocks
from shm_core.report.inspection.turntable import turntable
from shm_core.report.pages import gallery, lines, render, render_page, table
from shm_core.report.scope import scope
from shm_core.report.wording import number, plus_minus

NO_PEAK = "none can be given: at a sharp corner, or a defect of unknown sharpness, the stress has no converged peak"
K_I, K_II = Markup("K<sub>I</sub>"), Markup("K<sub>II</sub>")
K_MEANING = Markup(
    "K is the stress intensity at this test's load: {0} opens the crack, {1} shears it, and K² = {0}² + {1}²."
).format(K_I, K_II)
NO_WHOLE_PART = "not known: it takes a twin of the whole part, held and loaded as in the test"


def inspection_page(result: Result) -> str:
    diagnosis = result.diagnosis
    exterior = QuadMesh.of_mesh(result.part.nodes, result.part.elements)
    defects = [finding.defect for finding in diagnosis.findings]
    whole = drawings.WholeMaps(result.part)
    views = [*close_ups(result, exterior, whole.faces), *drawings.from_the_back(result, whole)]
    pairs = [gallery(views[start : start + 2]) for start in range(0, len(views), 2)]
    missed = [drawings.detectability_map(whole, coverage, defects) for coverage in diagnosis.coverages]
    sections: dict[str, list[str]] = {
        "": first_screen(result, whole),
        "Views": [turntable(result, exterior), *pairs],
        "Evidence": evidence_blocks(result, whole),
        "What could have been missed": [drawings.HATCHING, *(block for blocks in missed for block in blocks)],
        "Stress and stiffness": _consequences(result),
        "Change since the last inspection": _changes(result),
        "Data quality": record.quality(result),
        "Registration": [record.registration(survey) for survey in result.surveys],
        "Adjustments to the twin": record.adjustments(result),
        "To repeat this run": record.provenance(result),
        "Sign-off": [*_statement(result), render("signatures.html", operator=result.occasion.operator or "")],
    }
    head = [result.asset, f"inspection {inspection_id(result)}", wording.timestamp(result.occasion.measured_at)]
    head.append(f"verdict: {diagnosis.verdict}" + (" (simulated data)" if result.simulated else ""))
    return render_page(f"Inspection of {result.asset}", sections, subtitle(result), " · ".join(head))


def subtitle(result: Result) -> str:
    occasion = result.occasion
    parts = [wording.timestamp(occasion.measured_at), *map(wording.survey_name, result.surveys)]
    if occasion.operator:
        parts.append(f"by {occasion.operator}")
    if occasion.cycles is not None:
        parts.append(f"after {occasion.cycles:,} cycles")
    return " · ".join([*parts, *occasion.tags, f"id\xa0{inspection_id(result)}"])


def _statement(result: Result) -> list[str]:
    """What is signed for. It may be printed on a sheet of its own."""
    diagnosis = result.diagnosis
    verdict = (
        f"Inspection {inspection_id(result)} of {result.asset}, measured on "
        f"{wording.timestamp(result.occasion.measured_at)}, has the verdict “{diagnosis.verdict}” "
        f"({wording.headline(result)}). It holds only within what the first page says was looked for and inspected."
    )
    found = [
        f"{number}. {findings.title(one)} at {findings.centre(one, result)}: {wording.leading_measure([one])}."
        for number, one in enumerate(diagnosis.findings, 1)
    ]
    return [verdict, *found, *diagnosis.reasons, *wording.cautions(result)]


def first_screen(result: Result, whole: drawings.WholeMaps) -> list[str]:
    diagnosis = result.diagnosis
    banner = render(
        "verdict.html",
        verdict=diagnosis.verdict,
        headline=wording.headline(result),
        cautions=wording.cautions(result),
        reasons=diagnosis.reasons,
    )
    listing = [tag("div", *_findings(result), class_="findings")] if diagnosis.findings else []
    return [banner, *listing, drawings.locations(result, whole), table((), scope(result).items())]


def _findings(result: Result) -> list[Markup]:
    found = result.diagnosis.findings
    rows = [_row(finding, index, result) for index, finding in enumerate(found)]
    header = list(dict.fromkeys(name for row in rows for name in row))
    blocks = [table(header, [[row.get(name) for name in header] for row in rows]), tag("p", _note(result))]
    tips = [
        [f"{number}. {name}", findings.tip_place(tip, result), findings.intensity(tip)]
        + [plus_minus(tip.k_i, tip.k_i_error), plus_minus(tip.k_ii, tip.k_ii_error)]
        for number, finding in enumerate(found, 1)
        for name, tip in findings.named_tips(finding).items()
    ]
    if tips:
        blocks.append(table(["Point of the crack", "Place", *(name + " (MPa√m)" for name in ("K", K_I, K_II))], tips))
        blocks.append(tag("p", K_MEANING))
    return blocks


def _row(finding: Finding, index: int, result: Result) -> dict[str, Markup]:
    statuses = [change.status for change in wording.changes_of(index, result)]
    about = [", ".join([f"{index + 1}. {findings.title(finding)}", *statuses])]
    about += [f"{name}: {text}" for name, text in findings.details(finding).items()]
    sizes = [text if name in ("size", "extent") else f"{name} {text}" for name, text in findings.sizes(finding).items()]
    coordinates = findings.centre(finding, result).replace(", ", " mm, ").split(", ")
    row = {"Finding": lines(about), "Centre": tag("span", lines(coordinates), class_="whole"), "Size": _figures(sizes)}
    if finding.defect.has_depth:
        row["Depth"] = _figures(filter(None, [findings.layer(finding, result), findings.depth(finding, result)]))
        rivals = [f"or else {others}"] if (others := findings.rivals(finding)) else []
        row["Probability"] = lines([wording.chance(finding.probability), *rivals])
    return row


def _figures(texts: Iterable[str]) -> Markup:
    """One to a line. No figure is parted from its name, its error or its unit."""
    return lines(re.sub(r" (?=[\d±]|mm)", "\xa0", text) for text in texts)


def _note(result: Result) -> str:
    found, names = result.diagnosis.findings, findings.coordinate_names(result.part)
    areas, sentences = [one.defect for one in found if findings.has_area(one.defect)], []
    if areas and len(names) == 2 and all(abs(defect.axes[1, 1]) > 0.999 for defect in areas):
        across = "x" if names[0] == "x" else "the outer face's arc"
        sentences.append(f"Width lies along {across}, and length along y.")
    elif areas:
        sentences.append("Width and length follow the face.")
    if not result.is_of_whole_part:
        sentences.append("Places are in the sensor's frame.")
    if any(one.plies or one.interfaces for one in found):
        sentences.append("Plies count from the inner face, with their probabilities in brackets.")
    if not all(one.defect.has_depth for one in found):
        sentences.append("An anomaly is a real departure from the twin that no kind of damage was shown to explain.")
    if result.diagnosis.verified and any(one.defect.has_depth for one in found):
        sentences.append("± spans a 95% interval.")
    return " ".join(sentences)


def _consequences(result: Result) -> list[str]:
    diagnosis = result.diagnosis
    peaks = {"Peak stress without the findings": diagnosis.intact_peak_stress}
    stiffness = {}
    if diagnosis.verified and any(finding.defect.has_depth for finding in diagnosis.findings):
        peaks["Peak stress with them"], loss = diagnosis.peak_stress, diagnosis.stiffness_loss
        name = "Stiffness gained" if loss < 0 else "Stiffness lost"
        stiffness[name] = f"{number(100 * abs(loss), 2)}%" if math.isfinite(loss) else NO_WHOLE_PART
    no_peak = NO_PEAK if result.is_of_whole_part else NO_WHOLE_PART
    facts = {name: f"{number(peak)} MPa" if math.isfinite(peak) else no_peak for name, peak in peaks.items()}
    source = "" if result.part.plies is None else ", from the mean over the plies"
    note = f"The elastic twin's von Mises stress at the test's load, outside the contact zones{source}."
    return [f"{note} It is no strength rating.", table((), (facts | stiffness).items())]


def _changes(result: Result) -> list[str]:
    if not result.changes:
        return ["No defect of this part was compared with an earlier inspection."]
    rows = []
    for change in result.changes:
        indices = [] if change.finding is None else [change.finding, *change.others]
        numbers = ", ".join(str(index + 1) for index in indices)
        now = wording.leading_measure(result.diagnosis.findings[index] for index in indices)
        before = change.earlier and wording.leading_measure([change.earlier, *change.earlier_others])
        when = change.earlier_at and wording.timestamp(change.earlier_at)
        rows.append([change.label, change.status, numbers or None, now or None, before, when])
    doubts = [f"{change.label}: {change.doubt}" for change in result.changes if change.doubt]
    return [table(["Defect", "Status", "Finding", "Now", "Before", "Measured before on"], rows), *doubts]
