"""The readings beside the twin's, before and after the findings are put into it."""

import numpy as np
from markupsafe import Markup

from shm_core.records import Array, Channel, Evidence, Result
from shm_core.report.frame import FULL, tag
from shm_core.report.pages import gallery, table
from shm_core.report.plots import FieldMaps, spread
from shm_core.report.views import View
from shm_core.report.wording import number, sureness

FEW = 40  # readings that are listed, since they make no map


def evidence_blocks(result: Result) -> list[str]:
    diagnosis, damage = result.diagnosis, result.damage_map
    defects = [finding.defect for finding in diagnosis.findings]
    fitted = diagnosis.verified and bool(defects)
    blocks = [
        "A residual is measured minus predicted, with rigid motion removed and the test's adjustments applied. "
        f"The root mean square of what is left is {diagnosis.misfit:.2f} times the estimated noise."
    ]
    if fitted:
        blocks.append(
            "A real defect shows in the first residual. It is gone once the twin holds the findings (dashed)."
        )
        blocks.append(table((), [(f"Finding {n}", sureness(f)) for n, f in enumerate(diagnosis.findings, 1)]))
    for evidence in diagnosis.evidence:
        readings = {"Measured": evidence.measured, "Predicted": evidence.intact}
        residuals = {"Residual": evidence.measured - evidence.intact}
        if fitted:
            readings["Predicted with the findings"] = evidence.fitted
            residuals["Residual with the findings"] = evidence.measured - evidence.fitted
        blocks.append(tag("h3", f"Sensor: {evidence.sensor}"))
        if len(evidence.positions) <= FEW:
            blocks.append(_listing(evidence, readings | residuals))
        else:
            maps = FieldMaps(evidence.positions, result.part, defects)
            blocks += _maps(maps, evidence, readings, residuals)
    maps = FieldMaps(damage.sites.positions, result.part, defects, FULL, View.facing(result.part.nodes, FULL, 200))
    title = "The model's probability of damage, at the likeliest depth"
    proposal = maps.draw(damage.probability.max(axis=1, initial=0), title, "probability", (0, 1))
    return [*blocks, tag("h3", f"What the model ({result.model}) proposed"), proposal]


def noise_sentence(evidence: Evidence) -> str:
    shown = [(channel.name, noise, *_display(channel)) for channel, noise in zip(evidence.channels, evidence.noise)]
    return ", ".join(f"{name} {number(noise * factor, 2)} {unit}".strip() for name, noise, factor, unit in shown)


def _display(channel: Channel) -> tuple[float, str]:
    """The factor to a unit in which the readings are easy to read, and that unit."""
    return (1000, "µm") if channel.unit == "mm" else (1, channel.unit)


def _maps(maps: FieldMaps, evidence: Evidence, readings: dict[str, Array], residuals: dict[str, Array]) -> list[Markup]:
    """A row for each field and a column for each channel. Fields that are to be compared share their colours."""
    columns = []
    for index, channel in enumerate(evidence.channels):
        factor, unit = _display(channel)
        reach = max(4 * evidence.noise[index], *np.abs(spread(residuals["Residual"][:, index]))) * factor
        groups = ((readings, spread(evidence.measured[:, index] * factor)), (residuals, (-reach, reach)))
        columns.append(
            [
                maps.draw(values[:, index] * factor, f"{name}: {channel.name}", unit, limits)
                for fields, limits in groups
                for name, values in fields.items()
            ]
        )
    return [gallery(row) for row in zip(*columns)]


def _listing(evidence: Evidence, fields: dict[str, Array]) -> Markup:
    rows = [
        [channel.name, x, y, *(values[point, index] * factor for values in fields.values()), unit]
        for point, (x, y, _) in enumerate(evidence.positions)
        for index, channel in enumerate(evidence.channels)
        for factor, unit in [_display(channel)]
    ]
    return table(["Reading", "x (mm)", "y (mm)", *fields, "Unit"], rows)
