"""The fields, the coverage and the fitted departures that `shm compare` shows."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shm_core.alignment import measured_points, measured_vectors
from shm_core.comparison import Comparison, Prediction, split
from shm_core.diagnosis import doubts
from shm_core.errors import InputError
from shm_core.inspection import Inspection
from shm_core.io.fe import Solution
from shm_core.mapping import Method, NodeMapping, Status
from shm_core.records import Adjustment, Array, Evidence, Measurement, Part, Survey
from shm_core.report.faces import Face, faces_of
from shm_core.surveys import compare, survey
from shm_core.twin import COMPLIANCE, Twin
from shm_core.validation.flat import map_to_faces, surface_strains
from shm_core.validation.solutions import readings_of


@dataclass(frozen=True)
class Field:
    """One quantity at each reading. The prediction includes the fitted departures, and neither has rigid motion."""

    name: str
    unit: str
    measured: Array
    predicted: Array
    noise: float | None = None  # standard deviation of one reading

    @property
    def residual(self) -> Array:
        return self.measured - self.predicted


@dataclass(frozen=True)
class Agreement:
    """One sensor beside the twin."""

    survey: Survey
    positions: Array  # (m, 3) of the readings in `fields`
    fields: tuple[Field, ...]
    mapping: NodeMapping
    at_nodes: dict[str, Array]  # each channel as it was measured, along the twin's axes
    coverage: dict[str, float | int | None]
    response: float = np.nan  # the readings over the twin's as drawn, by least squares, with no departure fitted


@dataclass(frozen=True)
class Validation:
    asset: str
    part: Part
    method: Method
    agreements: tuple[Agreement, ...]
    adjustments: tuple[Adjustment, ...]  # the largest, for what is usual, first
    stated_modulus: float
    modulus: tuple[float, float] | None  # best fit and standard deviation; None where the test cannot show it
    solution: Path | None = None  # the user's own, where it stood in for the twin's
    faults: tuple[str, ...] = ()  # what `shm run` holds against the twin, in the same words


def validate_twin(
    inspection: Inspection, method: Method = "barycentric", solution: Solution | None = None
) -> Validation:
    """Fit the twin as drawn, or else another solver's `solution` of it, with any modulus, to the measurements."""
    if solution and not inspection.twin.geometry.has_outline:
        raise InputError(inspection.twin_path, "a patch has no place in a solver's model; give the part's own mesh")
    twin, surveys = survey(inspection)
    # Subtracting a baseline would hide the very errors of the twin that are looked for.
    comparison = compare(twin, [replace(s, measurement=replace(s.measurement, baseline=None)) for s in surveys])
    prediction = _in_place_of_twin(solution, comparison) if solution else comparison.as_drawn
    match = comparison.settle(prediction, loose=True)
    adjustments = comparison.adjustments(match if solution else None)  # the very figures of `shm run`
    deformations = split(
        match.nuisance.without_free_modes(np.array([comparison.values, prediction.readings])), comparison.shapes
    )
    responses = [float(np.vdot(seen, drawn) / (np.vdot(drawn, drawn) or np.nan)) for seen, drawn in deformations]
    agreements = [_agreement(*each, twin, method) for each in zip(surveys, comparison.evidence(match), responses)]
    stated = twin.material.youngs_modulus
    compliance = next((adjustment for adjustment in adjustments if adjustment.name == COMPLIANCE), None)
    modulus = None
    if compliance and not twin.structure.imposed.any() and (softness := 1 + compliance.value) > 3 * compliance.error:
        modulus = stated / softness, stated * compliance.error / softness**2
    faults = [fault.reason for fault in (*doubts.wrong_travel(twin), *doubts.departures(comparison, adjustments))]
    ranked = sorted(adjustments, key=lambda adjustment: -abs(adjustment.value) / adjustment.allowed)
    path = solution.path if solution else None
    faults += [*twin.faults(), *twin.remarks]
    return Validation(
        inspection.asset, twin.part, method, tuple(agreements), tuple(ranked), stated, modulus, path, tuple(faults)
    )


def _in_place_of_twin(solution: Solution, comparison: Comparison) -> Prediction:
    """The compliance scales the solution itself. The other departures keep the shapes that the twin gives them."""
    readings, drawn = readings_of(solution, comparison), comparison.as_drawn
    return replace(drawn, readings=readings, modes=np.vstack([readings, drawn.modes[1:]]))


def _agreement(survey: Survey, evidence: Evidence, response: float, twin: Twin, method: Method) -> Agreement:
    points, faces = measured_points(survey.measurement), faces_of(twin.part)
    mapping = map_to_faces(points, twin.surface, faces, method)
    at_nodes = {name: mapping(values) for name, values in _along_twin_axes(survey.measurement).items()}
    coverage = _coverage(mapping, twin.part.nodes[mapping.nodes], points)
    return Agreement(survey, evidence.positions, _fields(evidence, faces), mapping, at_nodes, coverage, response)


def _fields(evidence: Evidence, faces: list[Face]) -> tuple[Field, ...]:
    """The sensor's channels and, where they are displacements, the strains along the face."""
    # A displacement's mean says only where the twin is held.
    means = evidence.fitted.mean(axis=0) * [channel.axis is not None for channel in evidence.channels]
    measured, fitted = evidence.measured - means, evidence.fitted - means
    fields = [
        Field(channel.name, channel.unit, measured[:, k], fitted[:, k], float(evidence.noise[k]))
        for k, channel in enumerate(evidence.channels)
    ]
    axes = np.array([[c.unit == "mm" and c.axis == axis for axis in range(3)] for c in evidence.channels])
    if axes.any():
        strains = surface_strains(evidence.positions, np.array([measured, fitted]) @ axes, faces)
        fields += [Field(name, "µm/m", 1e6 * both[0], 1e6 * both[1]) for name, both in strains.items()]
    return tuple(fields)


def _along_twin_axes(measurement: Measurement) -> dict[str, Array]:
    values, vectors = measurement.values[measurement.valid], measured_vectors(measurement)
    return {
        channel.name: vectors[:, channel.axis] if channel.axis is not None and vectors.any() else values[:, k]
        for k, channel in enumerate(measurement.channels)
    }


def _coverage(mapping: NodeMapping, nodes: Array, points: Array) -> dict[str, float | int | None]:
    """The count of each status over the measured length of the face, edges included, and two shares."""
    along = int(np.ptp(nodes, axis=0).argmax())
    spanned = (nodes[:, along] >= points[:, along].min()) & (nodes[:, along] <= points[:, along].max())
    measured = mapping.status == Status.MEASURED
    counts = {status.name.lower(): int((mapping.status[spanned] == status).sum()) for status in Status}
    return counts | {
        f"interpolated_{name}": float(measured[among].mean()) if among.any() else None
        for name, among in (("inside_area", mapping.surrounded), ("with_edges", spanned))
    }
