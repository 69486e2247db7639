"""How often the ply is named rightly when the twin is not exact: python examples/ply_trials.py [CASES] [NOISE] [FACES]

The truth is solved on cells a quarter as wide as the twin's, and the inserts lie anywhere between the twin's lines.
With FACES 1, only the outer face is seen, and every insert lies in the inner skin.
"""

import sys

import numpy as np

from shm_core import pipeline
from shm_core.diagnosis.judge import judge, scan_of
from shm_core.records import Measurement, Survey
from shm_core.simulation.bench import TYPICAL_POSE, damage_map_of
from shm_core.simulation.panels import CELL, sandwich
from shm_core.twin import Load, Twin
from shm_ir.channels import STRESS
from shm_ir.observation import reading_operator

FINER = 4
PANEL = {"shape": "curved-panel", "radius": 2000.0, "width": 350.0, "length": 300.0, "sides": "periodic"}


def main(cases: int = 40, noise: float = 0.005, faces: int = 2) -> None:
    spec, load, rng = sandwich(PANEL), Load(displacement=1.0), np.random.default_rng(0)
    twin = Twin(spec, load)
    truth = Twin(
        spec.model_copy(update={"analysis": spec.analysis.model_copy(update={"element_size": CELL / FINER})}), load
    )
    assert truth.laminate
    points = truth.part.nodes[truth.part.faces].mean(axis=1)
    if faces == 1:
        points = truth.front.centres
    read = reading_operator(truth, points, STRESS, {})
    tally = dict.fromkeys(["found", "named first", "listed", "in the wrong skin", "more than one finding"], 0)
    confidences = []
    for _ in range(cases):
        material, ply = str(rng.choice(["soft", "stiff"])), int(rng.integers(2, 20 if faces == 2 else 11))
        insert = truth.laminate.insert(material, ply, rng.uniform(-50, 50, 2), rng.uniform(45, 62, 2))
        values = read @ truth.respond([insert]).displacement.ravel()
        values += rng.normal(0, FINER * noise * np.median(abs(values)), len(values))
        measurement = Measurement(points, (STRESS,), values[:, None], np.ones(len(points), bool))
        survey = Survey("ir", load.model_dump(exclude_none=True), measurement, "identity", TYPICAL_POSE)
        scan = scan_of(pipeline.compare(twin, [survey]))
        diagnosis = judge(scan, damage_map_of([], scan.sites))
        named = [{ply: round(share, 2) for ply, share in finding.plies} for finding in diagnosis.findings]
        print(f"{material} in ply {ply}: {diagnosis.verdict}", *named, flush=True)
        if named:
            first = next(iter(named[0]))
            outcomes = [True, first == ply, ply in named[0], (first > 10) != (ply > 10), len(named) > 1]
            tally = {name: count + outcome for (name, count), outcome in zip(tally.items(), outcomes)}
            confidences.append(named[0][first])
    print(f"Of {cases}: {tally}; the first ply's mean probability is {np.mean(confidences):.2f}")


if __name__ == "__main__":
    main(*(kind(text) for kind, text in zip((int, float, int), sys.argv[1:])))
