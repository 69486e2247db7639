"""What a kind of damage provides, and what the core gives it to work with."""

from shm_core.damage.extent import disturbed
from shm_core.damage.hypothesis import Estimate, Hypothesis, Source, gap_between
from shm_core.damage.indications import Indication
from shm_core.damage.kind import DamageKind
from shm_core.damage.probes import Probes, Wall
from shm_core.damage.scan import KindScan, Scan

__all__ = [
    "DamageKind",
    "Estimate",
    "Hypothesis",
    "Indication",
    "KindScan",
    "Probes",
    "Scan",
    "Source",
    "Wall",
    "disturbed",
    "gap_between",
]
