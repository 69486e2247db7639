"""Random splits and impacts to learn from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shm_core.records import Defect, Sites
from shm_core.simulation import log_uniform
from shm_core.twin.laminate.shell import Shell
from shm_core.twin.laminate.splits import WIDEST
from shm_delaminations.barriers import defects_of
from shm_delaminations.forms import OVALITY, STRENGTH, USUAL_OVALITY, Form, OneSplit
from shm_delaminations.probes import FEWEST_CELLS, MOST_OF_VIEW

OVERHANG = 0.25  # of its diameter, by which it may reach beyond the sites


def draw_nest(shell: Shell, sites: Sites, choices: Sequence[Form], rng: np.random.Generator) -> list[Defect]:
    """In any of the forms that lies under some sites, with every further value as its prior has it."""
    places = shell.plan(sites.positions)
    low, high = places.min(axis=0), places.max(axis=0)
    widest = min(MOST_OF_VIEW * (high - low).min(), 0.7 * WIDEST * shell.size)
    diameter = log_uniform(rng, min(FEWEST_CELLS * shell.size, widest), widest)
    margin = (0.5 - OVERHANG) * diameter
    center = places[np.linalg.norm(places - rng.uniform(low + margin, high - margin), axis=1).argmin()]
    for index in rng.permutation(len(choices)):
        form = replace(own, insulates=True) if isinstance(own := choices[index], OneSplit) else own
        values = form.start(center + rng.uniform(-0.5, 0.5, 2) * shell.size, diameter)
        values[OVALITY] = rng.normal(0, 0.6 * USUAL_OVALITY, 2)
        values[STRENGTH + 1 :] += [rng.normal(0, 0.7 * spread) for _, spread in form.further]
        defects = defects_of(shell, form.nest(values))
        if any(_lies_under(defect, sites) for defect in defects):
            return defects
    return []


def _lies_under(defect: Defect, sites: Sites) -> bool:
    site = np.linalg.norm(sites.positions - defect.center, axis=1).argmin()
    return bool((sites.positions[site] - defect.center) @ sites.normals[site] < 1.05 * sites.thickness[site])
