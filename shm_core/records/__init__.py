"""The frozen records that flow through the pipeline. Lengths are mm, forces N and stresses MPa."""

from shm_core.records.arrays import Z95, Array
from shm_core.records.damage import ANOMALY, DamageMap, Finding, Measure, Outlook, Sites, Tip
from shm_core.records.defects import Defect
from shm_core.records.learning import Graph, Layout, Residual
from shm_core.records.measuring import Channel, Figure, Measurement, Noise, Observation, Passage, Pose, Sampling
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
from shm_core.records.sheets import Crack, Split
from shm_core.records.thinning import Thinning

__all__ = [
    "ANOMALY",
    "Z95",
    "Adjustment",
    "Array",
    "Change",
    "Channel",
    "Coverage",
    "Crack",
    "DamageMap",
    "Defect",
    "Diagnosis",
    "Evidence",
    "Figure",
    "Finding",
    "Graph",
    "Layout",
    "Measure",
    "Measurement",
    "Noise",
    "Observation",
    "Occasion",
    "Outlook",
    "Part",
    "Passage",
    "Pose",
    "Residual",
    "Result",
    "Sampling",
    "Sites",
    "Split",
    "Survey",
    "Thinning",
    "Tip",
    "Verdict",
]
