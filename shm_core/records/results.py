"""The outcome of an inspection. A Result holds only plain values and arrays, so it can be stored and redrawn."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from shm_core.records.arrays import Array
from shm_core.records.damage import DamageMap, Finding, Outlook, Sites
from shm_core.records.measuring import Channel, Measurement, Pose

Verdict = Literal["damaged", "intact", "inconclusive"]


@dataclass(frozen=True)
class Adjustment:
    """One way in which the real test differs from the twin, as fitted: a modulus, a grip's tilt, a bow."""

    name: str
    unit: str
    value: float
    error: float  # standard deviation of the fit
    allowed: float  # standard deviation of the prior


@dataclass(frozen=True)
class Evidence:
    """One sensor's readings (m, c) beside the twin's, with rigid motion removed and the adjustments applied."""

    sensor: str
    positions: Array
    channels: tuple[Channel, ...]
    measured: Array
    intact: Array  # the twin without the findings
    fitted: Array  # the twin with them
    noise: Array  # (c,): standard deviation of one reading


@dataclass(frozen=True)
class Coverage:
    """What this test could have found of one kind of damage. The face outside `sites` was not inspected."""

    sites: Sites
    smallest: Array  # (n,): size of the smallest reference defect that would be found; inf where none would
    reference: str  # that defect, in words
    share: float  # of the face between the contact zones that was inspected
    family: str = ""  # the kind of damage, as `rule_out` names it; empty before version 0.3
    measure: str = "side"  # what `smallest` gives of the reference defect, such as "length" or "diameter"
    limit: str = ""  # a sentence on what no test of this sort could show
    remedy: str = ""  # what to do if it is too large, where more load or less noise is not the answer
    # Further figures by name, such as the longest crack that could have been missed at each hole; inf where any could.
    figures: Mapping[str, float] = field(default_factory=dict)
    excited: Array | None = None  # (n,) bool: False where this sort of load could never show it, as under compression
    outlook: Outlook | None = None  # of the most dangerous crack that could have been missed
    region: str = ""  # the region of interest in words, if `share` is of that


@dataclass(frozen=True)
class Diagnosis:
    verdict: Verdict
    reasons: tuple[str, ...]  # why it is inconclusive, or what qualifies the verdict
    findings: tuple[Finding, ...]
    verified: bool  # False when the findings are the model's alone
    looked_for: tuple[str, ...]
    coverage: Coverage  # of the first kind that was looked for
    adjustments: tuple[Adjustment, ...]
    evidence: tuple[Evidence, ...]
    misfit: float  # root-mean-square residual over the noise; above 1 only where noise cannot account for it
    peak_stress: float  # von Mises, with the findings, outside the contact zones; nan where it does not converge
    intact_peak_stress: float
    stiffness_loss: float  # share of the part's stiffness that the findings cost; nan where that is not known
    other_coverages: tuple[Coverage, ...] = ()  # of the other kinds
    rule_out: tuple[str, ...] = ()  # the kinds that `intact` speaks of
    not_looked_for: tuple[str, ...] = ()
    criteria: Mapping[str, float] = field(default_factory=dict)  # every threshold that the verdict rests on

    @property
    def coverages(self) -> tuple[Coverage, ...]:
        return self.coverage, *self.other_coverages

    def __repr__(self) -> str:
        return f"<Diagnosis: {self._brief}>"

    @property
    def _brief(self) -> str:
        found = (f"{one.kind} at ({', '.join(f'{x:z.1f}' for x in one.defect.center)}) mm" for one in self.findings)
        return "; ".join([self.verdict, *found])


@dataclass(frozen=True)
class Part:
    """The twin's mesh."""

    nodes: Array  # (n, 3)
    elements: Array  # (e, 8) hexahedra in VTK's order
    faces: Array  # (f, 4) quadrilaterals of the visible face, anticlockwise seen from outside
    back: int = 0  # this many of `faces`, the last, are of a back face that may be measured too
    plies: Array | None = None  # (p, 2): how far below the front face the top and bottom of ply 1, 2, … lie

    @property
    def front_faces(self) -> Array:
        return self.faces[: len(self.faces) - self.back]


@dataclass(frozen=True)
class Survey:
    """How one measurement was taken and placed."""

    sensor: str
    load: Mapping[str, float]
    measurement: Measurement  # in the twin's frame, without its repeats; it can be a later inspection's baseline
    registration: str
    pose: Pose
    case: int = 0  # surveys of one load case were taken in one mounting


@dataclass(frozen=True)
class Occasion:
    """When the part was measured, and by whom."""

    measured_at: datetime  # UTC
    operator: str | None = None
    cycles: int | None = None  # of load, in the part's life so far
    tags: tuple[str, ...] = ()
    dated: bool = True  # False when `measured_at` is only the time of the newest measurement file


@dataclass(frozen=True)
class Change:
    """What has become of one defect since the part's last inspection."""

    label: str  # the defect's name in the part's history
    status: str  # "new", "stable", "grown", "seen again", "not inspected" or "not found"
    finding: int | None  # its index in this inspection's findings
    earlier: Finding | None  # the sizing that it was compared with
    earlier_at: datetime | None
    others: tuple[int, ...] = ()  # further findings that are pieces of it
    earlier_others: tuple[Finding, ...] = ()  # and those of `earlier`
    # Where this inspection did not size it: its pieces as they were last sized, and when it was last seen.
    last: tuple[Finding, ...] = ()
    last_seen: Occasion | None = None
    play: tuple[float, float, float] = (0.0, 0.0, 0.0)  # how far along x, y and z it may lie from its stated place
    doubt: str = ""  # why it is "not inspected", and what to do


@dataclass(frozen=True)
class Result:
    asset: str
    occasion: Occasion
    twin: Mapping[str, Any]  # the twin file's values, in mm, N and MPa
    part: Part
    surveys: tuple[Survey, ...]
    damage_map: DamageMap  # the model's, before verification
    diagnosis: Diagnosis
    simulated: bool  # True for a bundled example
    model: str
    provenance: Mapping[str, Any]  # "inputs" (name to SHA-256), "settings", "weights" and "versions"
    changes: tuple[Change, ...] = ()
    # The verdict and reasons of this test by itself, where the part's history has changed them.
    unaided: tuple[Verdict, tuple[str, ...]] | None = None
    # The earliest and the latest time at which the analysis can have been made. None until it is first stored.
    analysed: tuple[datetime, datetime] | None = None

    @property
    def is_of_whole_part(self) -> bool:
        """Whether its twin has an outline and a frame of its own."""
        return self.twin["geometry"]["shape"] != "patch"

    def __repr__(self) -> str:
        return f"<Result of {self.asset!r}, {self.occasion.measured_at:%Y-%m-%d %H:%M} UTC: {self.diagnosis._brief}>"

    def _repr_html_(self) -> str:
        from shm_core.report.notebook import notebook_view  # only a notebook asks, and the records stay light

        return notebook_view(self)
