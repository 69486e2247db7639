"""What a kind of damage must do."""

from functools import cache

import numpy as np

from shm_core.damage import Scan, gap_between
from shm_core.diagnosis.judge import judge
from shm_core.records import Defect, Diagnosis
from shm_core.simulation.bench import Bench
from shm_core.testing import specimens
from shm_core.testing.trials import Trial, Untried, expect

OVERSIZE = 2.0  # times the size that it says is detectable


def _bench(trial: Trial) -> Bench:
    for part in (specimens.plate, specimens.panel):
        if trial.plugin.applies(part()):
            return specimens.bench(part())
    raise Untried("it applies to neither a metal plate nor a laminate")


def _scan(trial: Trial, defects: list[Defect]) -> Scan:
    """Of a test with these defects, by this kind alone."""
    bench = _bench(trial)
    comparison = bench.comparison.with_values(bench.comparison.values + bench.signal(defects))
    return Scan(comparison, {trial.offer.plugin.name: trial.plugin}, np.random.default_rng(0))


@cache
def _damaged(trial: Trial) -> tuple[Defect, Diagnosis]:
    """Its reference defect where the test is most sensitive, away from the edges; and the diagnosis of that."""
    scan = _scan(trial, [])
    smallest = trial.plugin.coverage(scan.of(trial.offer.plugin.name)).smallest
    points = scan.sites.positions
    inner = (abs(points - points.mean(axis=0)) <= np.ptp(points, axis=0) / 4 + 1)[:, :2].all(axis=1)
    site = int(np.where(inner, smallest, np.inf).argmin())
    expect(np.isfinite(smallest[site]), "its coverage says that no size would show anywhere")
    size = max(OVERSIZE * smallest[site], 4 * scan.sites.spacing)
    defects = list(trial.plugin.reference(scan.walls[0], site, size, np.random.default_rng(0)))
    return defects[0], judge(_scan(trial, defects))


def passes_a_sound_part(trial: Trial) -> None:
    """it finds nothing in a sound part"""
    findings = judge(_scan(trial, [])).findings
    expect(not findings, f"it reports {', '.join(finding.kind for finding in findings)}")


def finds_its_reference(trial: Trial) -> None:
    """it finds its reference defect at twice the size that it says is detectable"""
    truth, diagnosis = _damaged(trial)
    expect(diagnosis.verdict == "damaged", f"the verdict is {diagnosis.verdict}. {' '.join(diagnosis.reasons)}")
    expect(gap_between(truth, diagnosis.findings[0].defect) < min(max(truth.size) / 2, 2), "it lies elsewhere")


def gives_errors(trial: Trial) -> None:
    """a finding's leading measure is finite, and has an error"""
    for finding in _damaged(trial)[1].findings:
        leading = finding.measures[0]
        expect(np.isfinite(leading.value) and (leading.error or 0) > 0, f"it gives {leading}")


CHECKS = (passes_a_sound_part, finds_its_reference, gives_errors)
