"""A validation as text, JSON, a page and a table of nodes."""

import csv
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from shm_core.io.atomic import plain, staged, write_json
from shm_core.mapping import Status
from shm_core.records import Adjustment, Array
from shm_core.report.faces import Face, faces_of
from shm_core.report.frame import legend, swatch
from shm_core.report.pages import gallery, render_page, table
from shm_core.report.plots import FULL, FieldMaps, rgb, spread
from shm_core.report.wording import meanings, number, plus_minus
from shm_core.validation.agreement import Agreement, Field, Validation

STATUS_COLOURS = {"measured": "#009e73", "filled": "#e69f00"}  # in the order of Status; the last has none
_FIELD_HEADER = ("field", "unit", "predicted (RMS)", "residual (RMS)", "mean difference", "worst difference")
_DEPARTURE_HEADER = ("departure", "fitted", "error", "usual size")


def figures(validation: Validation) -> dict[str, Any]:
    """The contents of compare.json."""
    fitted, error = validation.modulus or (None, None)
    sensors = [
        {
            "sensor": agreement.survey.sensor,
            "registration": {"method": agreement.survey.registration, **plain(agreement.survey.pose)},
            "response": agreement.response,
            "coverage": {"mapping": validation.method, **agreement.coverage},
            "fields": {field.name: _field_figures(field) for field in agreement.fields},
        }
        for agreement in validation.agreements
    ]
    modulus = {"stated": validation.stated_modulus, "best_fit": fitted, "error": error}
    return plain(
        {
            "asset": validation.asset,
            "solution": validation.solution,
            "youngs_modulus": modulus,
            "measurements": sensors,
            "adjustments": validation.adjustments,
            "faults": validation.faults,
        }
    )


def summary(validation: Validation) -> str:
    """Plain text for a terminal."""
    lines = [*_cautions(validation), *map(_response, validation.agreements), _modulus(validation)]
    for agreement in validation.agreements:
        lines += [
            "",
            f"{agreement.survey.sensor}: {_coverage(agreement)}",
            *_columns(_FIELD_HEADER, _field_rows(agreement)),
        ]
    shown = [a for k, a in enumerate(validation.adjustments) if k < 5 or a.name.startswith("grip")]
    return "\n".join([*lines, "", *_columns(_DEPARTURE_HEADER, [_departure_row(a) for a in shown])])


def write_validation(validation: Validation, folder: Path) -> None:
    """compare.html, compare.json and compare-nodes.csv."""
    sections: dict[str, list[str]] = {
        "": [*_cautions(validation), *map(_response, validation.agreements), _modulus(validation)]
    }
    for agreement in validation.agreements:
        sections[f"Fields: {agreement.survey.sensor}"] = _field_blocks(agreement, validation)
        maps = [_status_map(agreement, validation, face) for face in _measured_faces(agreement, validation)]
        sections[f"Coverage: {agreement.survey.sensor}"] = [_coverage(agreement), *maps]
    sections["Fitted departures from the twin"] = [
        "The largest, for what is usual, come first. The error and the usual size are standard deviations. "
        "One with no unit is a ratio: 0.03 is 3%.",
        table(_DEPARTURE_HEADER, map(_departure_row, validation.adjustments)),
    ]
    with staged(folder) as stage:
        page = render_page(f"{validation.asset} beside its twin", sections)
        (stage / "compare.html").write_text(page, encoding="utf-8")
        write_json(stage / "compare.json", figures(validation))
        _write_nodes(validation, stage / "compare-nodes.csv")


def _rms(values: Array) -> float:
    return float(np.sqrt(np.nanmean(values**2)))


def _field_figures(field: Field) -> dict[str, Any]:
    size = _rms(field.predicted)
    shares = abs(field.residual[np.isfinite(field.residual)]) / size if size else np.full(1, np.nan)
    return {
        "unit": field.unit,
        "predicted_rms": size,
        "residual_rms": _rms(field.residual),
        "noise": field.noise,
        "mean_difference": float(shares.mean()),
        "worst_difference": float(shares.max()),
    }


def _field_rows(agreement: Agreement) -> list[list[str]]:
    rows = []
    for field in agreement.fields:
        found = _field_figures(field)
        sizes = [number(found[key]) for key in ("predicted_rms", "residual_rms")]
        shares = [f"{number(100 * found[key])}%" for key in ("mean_difference", "worst_difference")]
        rows.append([field.name, field.unit, *sizes, *shares])
    return rows


def _field_blocks(agreement: Agreement, validation: Validation) -> list[str]:
    faces = [(face, FieldMaps(agreement.positions, face)) for face in _measured_faces(agreement, validation)]
    blocks: list[str] = [
        "Rigid motion is removed, and the prediction includes the fitted departures. Contact zones are left out. "
        "Differences are shares of the predicted field's root mean square (RMS).",
        meanings(agreement.survey.measurement.channels),
        table(_FIELD_HEADER, _field_rows(agreement)),
    ]
    for field, (face, maps) in product(agreement.fields, faces):
        limits = spread(field.measured, field.predicted)
        name = face.titled(field.name)
        pictures = [
            maps.draw(field.measured, f"{name}, measured", field.unit, limits),
            maps.draw(field.predicted, f"{name}, predicted", field.unit, limits),
            maps.draw(field.residual, f"{name}, residual", field.unit, spread(field.residual, -field.residual)),
        ]
        blocks.append(gallery(pictures))
    return blocks


def _measured_faces(agreement: Agreement, validation: Validation) -> list[Face]:
    return [face for face in faces_of(validation.part) if face.holds(agreement.positions).any()]


def _status_map(agreement: Agreement, validation: Validation, face: Face) -> Markup:
    maps = FieldMaps(validation.part.nodes[agreement.mapping.nodes], face, width=FULL)
    layers = maps.layers(agreement.mapping.status, rgb(STATUS_COLOURS.values()))
    entries = [(swatch(fill=colour), name) for name, colour in STATUS_COLOURS.items()]
    key = legend([*entries, (swatch(class_="unmeasured"), "not inspected")])
    return maps.view.frame.figure(face.titled(f"The face's nodes, by {validation.method} mapping"), layers, FULL, [key])


def _cautions(validation: Validation) -> list[str]:
    poses = [agreement.survey.pose for agreement in validation.agreements]
    notes = [f"The registration is in doubt: {doubt}." for pose in poses for doubt in pose.doubts]
    if validation.solution:
        notes.append(f"The prediction is the solution in {validation.solution.name}, not the twin's own.")
    if all(agreement.survey.registration == "none" for agreement in validation.agreements):
        notes.append("A patch takes its load from the measurement, so only what is left over says anything.")
    elif axes := sorted({axis for pose in poses for axis in pose.relative_axes}):
        notes.append(f"The measured area was centred along {' and '.join(axes)}, where its place is not known.")
    if validation.faults:
        notes += [*validation.faults, "Damage can look like that too, and only `shm run` looks for it."]
    return notes


def _response(agreement: Agreement) -> str:
    return f"With nothing fitted, {agreement.survey.sensor} reads {agreement.response:.3f} times what is predicted."


def _modulus(validation: Validation) -> str:
    if validation.modulus is None:
        return "This test does not show the modulus: that takes a known force, and a part that deforms with it."
    fitted, stated = validation.modulus[0], validation.stated_modulus
    return (
        f"Best-fit modulus: {plus_minus(*validation.modulus, decimals=0)} MPa (95%), {fitted / stated - 1:+.1%} from "
        f"the twin's {stated:.0f} MPa. An error in the force or the section shows here too."
    )


def _coverage(agreement: Agreement) -> str:
    found = agreement.coverage
    inside, with_edges = (found[f"interpolated_{name}"] or 0 for name in ("inside_area", "with_edges"))
    return (
        f"{inside:.1%} of the nodes inside the measured area are interpolated, and {with_edges:.1%} of those along its "
        f"length, edges included ({found['filled']} more are filled, and {found['not_inspected']} not inspected)."
    )


def _departure_row(adjustment: Adjustment) -> list[str]:
    amounts = (adjustment.value, adjustment.error, adjustment.allowed)
    return [adjustment.name, *(f"{number(amount, 2)} {adjustment.unit}".strip() for amount in amounts)]


def _columns(header: tuple[str, ...], rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)]


def _write_nodes(validation: Validation, path: Path) -> None:
    nodes = validation.part.nodes[validation.agreements[0].mapping.nodes]
    columns: dict[str, list[str]] = {axis: [f"{at:z.4f}" for at in nodes[:, k]] for k, axis in enumerate("xyz")}
    for agreement in validation.agreements:
        columns[f"{agreement.survey.sensor}_status"] = [Status(code).name.lower() for code in agreement.mapping.status]
        for name, values in agreement.at_nodes.items():
            columns[f"{agreement.survey.sensor}_{name}"] = [
                f"{value:.6g}" if np.isfinite(value) else "" for value in values
            ]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values())])
