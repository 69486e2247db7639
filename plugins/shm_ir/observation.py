"""A thermoelastic map as readings that the twin can predict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from shm_core.records import Array, Channel, Defect, Measurement, Observation
from shm_core.twin import Twin
from shm_core.twin.laminate.unevenness import smooth_fields
from shm_ir.advice import scale_doubt
from shm_ir.cells import Cells
from shm_ir.channels import as_signal, common_phase
from shm_ir.first_fit import camera_factors, first_fit
from shm_ir.heat.adiabatic import Adiabatic
from shm_ir.heat.face import Face
from shm_ir.heat.law import Quality, face_tensors, strain_rows
from shm_ir.heat.model import Model, mixing_of
from shm_ir.heat.plies import Plies
from shm_ir.heat.solid import Solid
from shm_ir.noise import NoiseEstimator

OFFSET, BALANCE = 0.02, 0.15  # standard deviations, as shares of the signal and of a ply's part of it across its fibres
MOST_WAVES = 130  # of a laminate's unevenness; a large part's shorter ones count as noise
MOTTLING, MOTTLE_LENGTH = 0.04, 5.0  # the most, as a share of a ply's signal; and its correlation in mm
DRIFT = 0.5  # pixels
STEEPNESS = 0.2  # of the step to the next cell: the twin's error where the stress changes fast, as at a hole
STRADDLING = 0.4  # of the step to the next cell, for a pixel as wide as a cell
# At a cut edge the plies slide on each other, which the twin does not show. The first ring of cells is left out, and
# from the second its error is this many times the usual.
EDGE_ERROR, EDGE_FADING = 20.0, 0.5


def reading_operator(twin: Twin, points: Array, channel: Channel, quality: Quality) -> sparse.csr_array:
    """(n, 3·nodes): the twin's displacements to the reading in the cell that holds each point, with no conduction."""
    return Face.at(twin, points).of_triangles @ strain_rows(twin, face_tensors(twin, channel, quality).sum(axis=0))


def model_of(face: Face, channel: Channel, quality: Quality) -> Model:
    """Heat conducts wherever the load's frequency is known."""
    if "load_frequency" not in quality:
        return Adiabatic.of(face, channel, quality)
    return (Plies if face.twin.layup else Solid).of(face, channel, quality, float(quality["load_frequency"]))


def observe(measurement: Measurement, twin: Twin) -> Observation:
    channel, quality, cells = measurement.channels[0], measurement.quality, Cells.of(measurement, twin)
    model, displacement = model_of(cells.face, channel, quality), twin.respond().displacement
    measured = as_signal(cells.mean @ measurement.values[measurement.valid])
    edges = cells.edge_errors * np.median(abs(measured))
    model, measured = first_fit(model, cells, measured, edges, bool(quality.get("sign_known", 1)))
    signal, has_phase = model.signal(displacement), np.iscomplexobj(measured)
    phasor = np.exp(1j * common_phase(signal))
    phasors = [1, 1j] if has_phase else [phasor]

    factors, priors = camera_factors(cells, has_phase)
    modes = list(zip(priors, factors * signal))
    level = np.median(abs(signal)) * phasor
    modes += [(OFFSET, own * level * along) for own in cells.sides for along in (1, 1j)[: len(phasors)]]
    if twin.layup:
        across = cells.face.of_triangles @ strain_rows(twin, face_tensors(twin, channel, quality)[1])
        modes += [(BALANCE, own * (across @ displacement.ravel())) for own in cells.sides]
    modes += [(1.0, own) for own in model.unevenness(displacement, MOST_WAVES)]
    straddling, (slopes, steps) = np.zeros(len(signal)), cells.slopes(signal)
    edges = np.hypot(edges, 0 if twin.layup else STEEPNESS * steps)
    if measurement.repeats is not None:  # a film, whose pixels and whose placing owe nothing to the twin's cells
        modes += [(DRIFT * measurement.footprint, drift) for drift in _drifts(cells, slopes)]
        straddling = STRADDLING * min(measurement.footprint / twin.surface.element_size, 1) * steps
    mottling = [(MOTTLING, own) for own in _mottling(cells, model.per_strain * np.exp(1j * np.angle(signal)))]
    at_clamps = [(error, row * signal) for error, row in cells.clamp_errors]
    modes += [*mottling, *at_clamps]

    passage = _Passage(model, cells, np.array(phasors), factors)
    distrust = EDGE_ERROR * EDGE_FADING ** (cells.rings - 2.0)
    return Observation(
        positions=cells.centres,
        channels=measurement.channels,
        values=np.column_stack([measured.real, measured.imag])[:, : len(phasors)],
        operator=model.operator(passage.mixing),
        per_strain=np.full(len(phasors), model.per_strain),
        reach=0.75 * cells.spacing,
        estimate_noise=NoiseEstimator(cells, distrust, edges, straddling, phasor if has_phase else None),
        modes=passage.in_channels(np.array([*model.slopes(displacement), *(mode for _, mode in modes)])),
        mode_priors=np.array([*(own.error for own in model.unknowns), *(prior for prior, _ in modes)]),
        sampling=model.sampling(passage.mixing),
        passage=passage if "load_frequency" in quality or model.unknowns else None,
        figures=tuple(own.figure for own in model.unknowns),
        scale_doubt=scale_doubt(twin, quality),
        bands=(len(mottling), len(at_clamps)),
    )


@dataclass(frozen=True)
class _Passage:
    model: Model
    cells: Cells
    phasors: Array  # of the channels
    factors: Array  # (k, m): the modes that follow the model's unknowns are these times the signal

    @cached_property
    def mixing(self) -> sparse.csr_array:
        return mixing_of(self.phasors, len(self.cells.centres))

    def in_channels(self, signals: Array) -> Array:
        """(k, m) complex to (k, m, c)."""
        return (self.mixing @ signals.T).real.T.reshape(*signals.shape, self.mixing.shape[0] // self.mixing.shape[1])

    def holding(self, observation: Observation, defects: Sequence[Defect], displacement: Array) -> Observation:
        model, modes = self.model.holding(defects), observation.modes.copy()
        own = np.vstack([model.slopes(displacement), self.factors * model.signal(displacement)])
        modes[: len(own)] = self.in_channels(own)
        return replace(
            observation, operator=model.operator(self.mixing), modes=modes, passage=replace(self, model=model)
        )

    def change(self, before: Sequence[Defect], after: Sequence[Defect], displacement: Array) -> Array:
        return self.in_channels(self.model.change(before, after, displacement)[None])[0]

    def acting_on(self, readings: Array) -> Array:
        signal = readings @ self.phasors
        return self.in_channels(np.vstack([self.model.spreading(signal, self.cells.laplacian), self.factors * signal]))

    def narrowing(self, displacement: Array) -> Array:
        return self.in_channels(self.model.narrowing(displacement)[None])[0]


def _mottling(cells: Cells, per_strain: Array) -> Array:
    """(k, m): a laminate's unevenness over shorter lengths than is usual, which a camera this keen would see."""
    twin = cells.face.twin
    if not twin.splits or twin.splits.shell.size > MOTTLE_LENGTH:
        return np.zeros((0, len(per_strain)))
    shell, gradient = twin.splits.shell, twin.respond().nodal_gradient
    strain = cells.face.of_nodes @ np.linalg.norm(gradient + gradient.mT, axis=(1, 2)) / 2
    fields = smooth_fields(shell, MOST_WAVES, [MOTTLE_LENGTH]).repeat(shell.levels, axis=1) @ cells.face.of_nodes.T
    return np.vstack([fields * side * strain * per_strain for side in cells.sides])


def _drifts(cells: Cells, slopes: Array) -> list[Array]:
    """Each face's image has a camera of its own, and may be shifted, stretched or turned a little."""
    x, y = cells.plan
    return [own * slope * shape for own in cells.sides for slope in slopes for shape in (1, x, y, x**2)]
