"""The frozen records that flow through the pipeline. Lengths are mm, forces N and stresses MPa."""

from shm_core.records.arrays import Array
from shm_core.records.damage import DamageMap, Defect, Finding, Sites
from shm_core.records.learning import Graph, Layout, Residual
from shm_core.records.measuring import Channel, Measurement, Noise, Observation, Pose
from shm_core.records.results import (
    Adjustment,
    Change,
    Coverage,
    Diagnosis,
    Evidence,
    Occasion,
    Part,
    Result,
    Survey,
    Verdict,
)

__all__ = [
    "Adjustment",
    "Array",
    "Change",
    "Channel",
    "Coverage",
    "DamageMap",
    "Defect",
    "Diagnosis",
    "Evidence",
    "Finding",
    "Graph",
    "Layout",
    "Measurement",
    "Noise",
    "Observation",
    "Occasion",
    "Part",
    "Pose",
    "Residual",
    "Result",
    "Sites",
    "Survey",
    "Verdict",
]
