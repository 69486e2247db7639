"""From a comparison to a diagnosis: scan, search with every kind of damage, decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shm_core import criteria, defaults, registry
from shm_core.comparison import Comparison
from shm_core.damage import DamageKind, Hypothesis, Scan, gap_between
from shm_core.diagnosis import doubts
from shm_core.diagnosis.doubts import Fault
from shm_core.diagnosis.findings import findings_of
from shm_core.diagnosis.fit import Fit, fit
from shm_core.diagnosis.layup import layup_doubts
from shm_core.diagnosis.search import Search
from shm_core.diagnosis.sequel import Ending, Sequel
from shm_core.diagnosis.verdict import Decision, decide, twin_faults
from shm_core.errors import ShmError
from shm_core.records import Coverage, DamageMap, Defect, Diagnosis, Finding
from shm_core.twin import Response, Twin, Unstable
from shm_core.twin.fem.peak_stress import peak_stress
from shm_core.twin.region import Region

# What a part of one material, and a laminate, may also suffer from. A kind of that name takes it off the list.
NOT_MODELLED = {
    False: ("through crack", "back-face crack", "wall loss", "porosity", "loose fastener", "residual stress"),
    True: ("through crack", "delamination", "debond", "impact damage", "insert", "porosity", "wrinkle", "crushed core"),
}


@dataclass(frozen=True)
class Examination:
    diagnosis: Diagnosis
    faults: Sequence[Fault]  # of the twin; any of them kept the test from deciding
    suspects: Sequence[Defect]  # what the search held, whether or not it stands
    ending: Ending | None


def kinds_for(twin: Twin) -> dict[str, DamageKind]:
    """Every installed kind of damage that the part can have, by the name of its family."""
    names = sorted(registry.offers("damage-kind"), key=lambda name: name not in defaults.LEADING_KINDS)
    loaded = {name.replace("-", " "): registry.load("damage-kind", name) for name in names}
    kinds = {kind.family or name: kind for name, kind in loaded.items() if kind.applies(twin)}
    if not kinds:
        raise ShmError("no installed kind of damage applies to this twin; `shm plugins list` shows them")
    for family in rule_out(twin, kinds):
        if family not in kinds:
            raise ShmError(f"[defects] rule_out: this twin cannot look for '{family}', only for {', '.join(kinds)}")
    return kinds


def rule_out(twin: Twin, kinds: dict[str, DamageKind]) -> tuple[str, ...]:
    spelt = {family.replace("-", " "): family for family in kinds}
    return tuple(spelt.get(name, name) for name in (twin.spec.defects and twin.spec.defects.asked_for) or kinds)


def scan_of(comparison: Comparison, rng: np.random.Generator | None = None) -> Scan:
    return Scan(comparison, kinds_for(comparison.twin), rng or np.random.default_rng(0))


def coverages_of(scan: Scan, region: Region | None = None) -> list[Coverage]:
    """What each kind's test could have found, with the share of the face, or of the `region`, that was inspected."""
    twin, sites = scan.comparison.twin, scan.sites
    face = twin.inspectable
    whole, seen = face.areas * face.free, sites.areas
    if region:
        whole, seen = whole * region.holds(face.centres), seen * region.holds(sites.positions)
        if not whole.any():
            raise ShmError(f"[region]: nothing {region} lies on the twin's face, outside its contact zones")
    share = min(1.0, float(seen.sum() / whole.sum() / twin.skins))
    coverages = (kind.coverage(scan.of(family)) for family, kind in scan.kinds.items())
    return [replace(own, share=share, region=str(region or "")) for own in coverages]


def judge(
    scan: Scan,
    damage: DamageMap | None = None,
    verified: bool = True,
    known: Sequence[Defect] = (),
    doubts: Sequence[str] = (),
    region: Region | None = None,
) -> Diagnosis:
    """`damage` is a model's map, if there is one. `known` defects are sized afresh. `doubts` rule out intact."""
    return examine(scan, damage, verified, known, doubts, region).diagnosis


def examine(
    scan: Scan,
    damage: DamageMap | None,
    verified: bool,
    known: Sequence[Defect],
    weaknesses: Sequence[str],
    region: Region | None,
    earlier: Ending | None = None,
) -> Examination:
    """As `judge`, with what lies behind the diagnosis. It starts from an `earlier` stage's ending, if there is one."""
    comparison, twin = scan.comparison, scan.comparison.twin
    faults = [*doubts.misplaced(comparison), *doubts.wrong_travel(twin)]
    faults += [Fault("part", reason) for case in comparison.twins for reason in case.faults()]
    mislaid = layup_doubts(scan) if verified and not faults else []
    faults += [fault for fault in mislaid if fault.cause == "part"]
    searches = verified and not faults
    search = Sequel(scan, (earlier or _rehearsal(scan, damage, known)) if searches else None)
    if searches:
        faults = _search(search, damage, known)
    coverages, match = coverages_of(search.scan, region), search.best.match
    damaged = _with_findings(search)
    stiffness_loss = 1 - damaged.stiffness / twin.respond().stiffness
    findings = findings_of(search, coverages) if verified else _unverified(scan, damage)
    if verified or not findings:
        faults = faults or list(twin_faults(search, stiffness_loss))
    if any(fault.cause == "scale" for fault in faults):
        faults = [*(fault for fault in mislaid if fault.cause == "scale"), *faults]
        faults += [Fault("scale", own) for own in {view.observation.scale_doubt: 0 for view in comparison.views} if own]
    asked = rule_out(twin, dict(scan.kinds))
    weaknesses = [*_too_little([own for own in coverages if own.family in asked], twin, region), *weaknesses]
    if findings and not verified:
        reasons = [fault.reason for fault in faults]
        decision = Decision("inconclusive", reasons, ()) if faults else Decision("damaged", (), findings)
    else:
        decision = decide(search, findings, faults, weaknesses)
    stands, intact_peak = (
        decision.verdict != "inconclusive",
        peak_stress(twin.respond()) if twin.knows_its_load else np.nan,
    )
    scope = [f"The verdict is about the region {region}."] if region and decision.verdict == "intact" else []
    diagnosis = Diagnosis(
        verdict=decision.verdict,
        reasons=(*decision.reasons, *scope),
        findings=tuple(decision.findings),
        verified=verified,
        looked_for=tuple(
            name for family, kind in scan.kinds.items() for name in kind.looks_for(twin) or [f"{family}s"]
        ),
        coverage=coverages[0],
        adjustments=comparison.adjustments(match if stands else None),
        evidence=comparison.evidence(match if stands else None),
        misfit=match.misfit if stands else comparison.intact.misfit,
        peak_stress=np.nan if decision.findings else intact_peak,  # at a sharp defect, stress has no limit
        intact_peak_stress=intact_peak,
        stiffness_loss=stiffness_loss if stands and twin.knows_its_load else np.nan,
        other_coverages=tuple(coverages[1:]),
        rule_out=asked,
        not_looked_for=tuple(name for name in NOT_MODELLED[bool(twin.layup)] if name not in scan.kinds),
        criteria=criteria.recorded(scan.detection)
        | {"field_error": twin.field_error, "signal_error": comparison.signal_error},
    )
    suspects = [defect for index in search.damage for defect in search.best.hypotheses[index].defects]
    return Examination(diagnosis, faults, suspects, search.ending())


def _rehearsal(scan: Scan, damage: DamageMap | None, known: Sequence[Defect]) -> Ending | None:
    """On a coarser twin the kinds and forms compete cheaply, so that a fine one has only to size the winners."""
    if not (rough := scan.comparison.roughly()):
        return None
    search = Sequel(Scan(rough, scan.kinds, np.random.default_rng(0)), None)
    return None if _search(search, damage, known) else search.ending()


def _leads(scan: Scan, damage: DamageMap | None, known: Sequence[Defect]) -> list[Hypothesis]:
    """The part's known defects, and then what the model proposes elsewhere."""
    leads = []
    for family, kind in scan.kinds.items():
        resumed = (kind.resume(defect, scan.of(family)) for defect in known)
        leads += [replace(own, family=family, source="history") for own in resumed if own]
    for family, kind in scan.kinds.items():
        for own in kind.proposals(damage, scan.of(family)) if damage else ():
            if all(gap_between(own.defects[0], defect) > 0 for defect in known):
                # What is no damage, such as a wild reading or a force on a patch, looks most like a crack or lies
                # where no load is known. A network has not seen that, so there its word earns no discount.
                trusted = scan.comparison.twin.knows_its_load and own.defects[0].body == "volume"
                leads.append(replace(own, family=family, source=own.source if trusted else "scan"))
    return leads


def _search(search: Search, damage: DamageMap | None, known: Sequence[Defect]) -> list[Fault]:
    """Run it, unless a plain error of scale explains the data as well. Then that is the reason returned."""
    comparison = search.comparison
    compliance = comparison.compliance(search.best.match)
    wrong = list(doubts.wrong_scale(comparison.twin, compliance))
    if wrong and compliance.value < -criteria.CALIBRATION_LIMIT:
        return wrong  # no defect makes a whole part this much stiffer
    try:
        scaled = comparison.scaled(1 + compliance.value) if wrong else None
    except Unstable:
        scaled = None
    # Only its ends tell a long void from a wrong scale, and the scan hardly sees those.
    if (
        scaled
        and compliance.value > criteria.SOFTEST_VOID
        and _is_quiet(Scan(scaled, search.scan.kinds, np.random.default_rng(0)))
    ):
        return wrong
    search.model_map = damage
    search.run(_leads(search.first_scan, damage, known))
    if scaled and search.damage and not _beats(search, scaled):
        search.best = Fit.of(comparison, comparison.intact)
        return wrong
    return []


def _is_quiet(scan: Scan) -> bool:
    return max(own.max() for own in scan.left.values()) < np.sqrt(scan.detection - criteria.SHAPE_ALLOWANCE)


def _beats(search: Search, scaled: Comparison) -> bool:
    """Whether the longest defect explains the data better than loads of another size do, beside the other defects."""
    held = search.best.hypotheses
    longest = max((held[index] for index in search.damage), key=lambda own: max(own.defects[0].size))
    goal = search.best.deviance + search.threshold(longest)
    rest = fit(scaled, [own for own in held if own is not longest], Fit.of(scaled, scaled.intact), goal)
    return rest is None or rest.deviance > goal


def _with_findings(search: Search) -> Response:
    """The twin's response with every defect, those that gave their own signal too."""
    held = [search.best.hypotheses[index] for index in search.damage]
    response = search.best.match.prediction.response
    if all(own.signal is None for own in held):
        return response
    return search.comparison.twin.respond([defect for own in held for defect in own.defects], response)


def _unverified(scan: Scan, damage: DamageMap | None) -> list[Finding]:
    kinds = scan.kinds.items() if damage else ()
    return [replace(own, family=family) for family, kind in kinds for own in kind.unverified(damage, scan.of(family))]


def _too_little(coverages: Sequence[Coverage], twin: Twin, region: Region | None) -> list[str]:
    sites = coverages[0].sites
    judged = region.holds(sites.positions) if region else np.ones(len(sites.areas), bool)
    size = twin.spec.defects.down_to if twin.spec.defects else None
    return [*doubts.too_little_seen(coverages[0].share, bool(region)), *doubts.too_weak(coverages, judged, size)]
