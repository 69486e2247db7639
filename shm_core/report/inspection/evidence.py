"""The readings beside the twin's, before and after the findings are put into it."""

import numpy as np
from markupsafe import Markup

from shm_core.records import Array, Channel, Defect, Evidence, Result
from shm_core.report.estimates import survey_numbers
from shm_core.report.faces import Face, faces_of
from shm_core.report.findings import sureness
from shm_core.report.frame import HALF, THIRD
from shm_core.report.inspection.drawings import WholeMaps
from shm_core.report.inspection.profiles import profiles
from shm_core.report.pages import gallery, heading, table
from shm_core.report.plots import FieldMaps, spread
from shm_core.report.wording import QUADRATURE, meanings, number, survey_name

FEW = 40  # readings that are listed, since they make no map
CURVES = ("measured", "intact twin", "twin with the findings")


def evidence_blocks(result: Result, whole: WholeMaps) -> list[str]:
    diagnosis = result.diagnosis
    named = {number: finding for number, finding in enumerate(diagnosis.findings, 1) if finding.defect.has_depth}
    fitted = diagnosis.verified and bool(named)
    blocks = [
        "A residual is measured minus predicted, with the test's adjustments applied and any rigid motion removed."
    ]
    if np.isfinite(diagnosis.misfit):
        blocks[0] += f" The root mean square of what is left is {diagnosis.misfit:.2f} times the estimated noise."
    if fitted:
        blocks.append(
            "A real defect shows in the first residual. It is gone once the twin holds the findings (dashed)."
        )
        blocks.append(table((), [(f"Finding {number}", sureness(finding)) for number, finding in named.items()]))
    for evidence, survey in survey_numbers(result):
        name = evidence.sensor if survey is None else survey_name(result.surveys[survey])
        blocks += [heading(f"Readings: {name}"), meanings(evidence.channels), *_readings(result, evidence, fitted)]
    return blocks + _proposal(result, whole)


def _readings(result: Result, evidence: Evidence, fitted: bool) -> list[str]:
    defects = [finding.defect for finding in result.diagnosis.findings]
    faces = faces_of(result.part)
    readings = {"Measured": evidence.measured, "Predicted": evidence.intact}
    residuals = {"Residual": evidence.measured - evidence.intact}
    if fitted:
        readings["Predicted with the findings"] = evidence.fitted
        residuals["Residual with the findings"] = evidence.measured - evidence.fitted
    if len(evidence.positions) <= FEW:
        return [_listing(evidence, readings | residuals)]
    counts = [face.holds(evidence.positions).sum() for face in faces]
    measured = [face for face, count in zip(faces, counts) if count >= min(FEW, max(counts))]
    # A finding shows best on its own skin's face, if that was measured.
    best = [next((face for face in measured if face.shows(defect)), measured[0]) for defect in defects]
    marked = [(face, [defect for defect, own in zip(defects, best) if own is face]) for face in measured]
    blocks: list[str] = [*_maps(marked, evidence, readings, residuals)]
    has_phase = evidence.channels[-1].name.endswith(QUADRATURE)
    if has_phase:
        blocks += [_amplitude_and_phase(face, own, evidence) for face, own in marked]
    if defects and len(evidence.channels) == 1 + has_phase:
        blocks += [heading("Through each finding"), *_profiles(list(zip(best, defects)), evidence, readings)]
    return blocks


def _proposal(result: Result, whole: WholeMaps) -> list[str]:
    damage = result.damage_map
    defects = [finding.defect for finding in result.diagnosis.findings]
    if not damage.probability.any():
        return []
    title = f"Probability of damage {'at the likeliest depth' if damage.sites.plies is None else 'in any ply'}"
    proposal = whole.draw(damage.sites, damage.at_any_depth, title, "probability", 1.0, defects)
    return [heading(f"What the model ({result.model}) proposed"), proposal]


def noise_sentence(evidence: Evidence) -> str:
    shown = [(channel.name, noise, *_display(channel)) for channel, noise in zip(evidence.channels, evidence.noise)]
    return ", ".join(f"{name} {number(noise * factor, 2)} {unit}".strip() for name, noise, factor, unit in shown)


def _display(channel: Channel) -> tuple[float, str]:
    """The factor to a unit in which the readings are easy to read, and that unit."""
    return {"mm": (1000, "µm"), "K": (1000, "mK")}.get(channel.unit, (1, channel.unit))


def _maps(
    faces: list[tuple[Face, list[Defect]]], evidence: Evidence, readings: dict[str, Array], residuals: dict[str, Array]
) -> list[Markup]:
    """A row for each field, and a column for each face and channel. Fields to be compared share their colours."""
    columns, width = [], THIRD if len(evidence.channels) > 2 else HALF
    # With findings, their own signal sets the residuals' colours: a misfit at a hole's rim could drown it.
    signal = (evidence.fitted if len(residuals) > 1 else evidence.measured) - evidence.intact
    for face, defects in faces:
        maps = FieldMaps(evidence.positions, face, defects, width)
        for index, channel in enumerate(evidence.channels):
            factor, unit = _display(channel)
            reach = max(4 * evidence.noise[index], *np.abs(spread(signal[:, index]))) * factor
            groups = ((readings, spread(evidence.measured[:, index] * factor)), (residuals, (-reach, reach)))
            columns.append(
                [
                    maps.draw(values[:, index] * factor, face.titled(f"{name}: {channel.name}"), unit, limits)
                    for fields, limits in groups
                    for name, values in fields.items()
                ]
            )
    if len(columns) == 1:  # fields without and with the findings then pair up
        measured, *others = columns[0]
        return [gallery([measured]), gallery(others)]
    return [gallery(row) for row in zip(*columns)]


def _amplitude_and_phase(face: Face, defects: list[Defect], evidence: Evidence) -> Markup:
    maps = FieldMaps(evidence.positions, face, defects, HALF)
    factor, unit = _display(evidence.channels[0])
    measured, intact = (own @ [1, 1j] for own in (evidence.measured, evidence.intact))
    fields = [
        (factor * abs(measured), "Measured amplitude", unit),
        (np.angle(measured * intact.conj(), deg=True), "Phase ahead of the intact twin's", "degrees"),
    ]
    return gallery([maps.draw(values, face.titled(title), unit, spread(values)) for values, title, unit in fields])


def _profiles(findings: list[tuple[Face, Defect]], evidence: Evidence, readings: dict[str, Array]) -> list[Markup]:
    factor, unit = _display(channel := evidence.channels[0])
    fields = {name: values[:, 0] * factor for name, values in zip(CURVES, readings.values())}
    return [
        gallery(profiles(face, evidence.positions, fields, defect, f"Finding {number}", f"{channel.name} ({unit})"))
        for number, (face, defect) in enumerate(findings, 1)
    ]


def _listing(evidence: Evidence, fields: dict[str, Array]) -> Markup:
    rows = [
        [channel.name, x, y, *(values[point, index] * factor for values in fields.values()), unit]
        for point, (x, y, _) in enumerate(evidence.positions)
        for index, channel in enumerate(evidence.channels)
        for factor, unit in [_display(channel)]
    ]
    return table(["Reading", "x (mm)", "y (mm)", *fields, "Unit"], rows)
