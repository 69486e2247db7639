"""The ways in which a sound test may depart from the twin: the part's, the fixture's and the sensors'."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from shm_core.comparison.views import View
from shm_core.records import Adjustment, Array, Figure
from shm_core.twin import Twin


@dataclass(frozen=True)
class Departure:
    """One nuisance mode. One with no name is of no interest to a reader."""

    name: str
    unit: str
    prior: float
    expected: float = 0.0
    of_fixture: bool = False
    figure: Figure | None = None
    band: Hashable = None  # modes of one band share a strength, which is fitted; the prior is then the most

    def fitted(self, amount: float, error: float) -> Adjustment:
        value, slope = (self.figure.value, self.figure.slope) if self.figure else (self.expected, 1.0)
        allowed = float(np.hypot(slope * self.prior, value))
        return Adjustment(self.name, self.unit, float(value + slope * amount), float(slope * error), allowed)


def of_twins(twins: Sequence[Twin], views: Sequence[View]) -> tuple[list[Departure], list[list[int]]]:
    """Those of all load cases, which share the part's named ones; and the place of each case's variations in them."""
    departures: list[Departure] = []
    places: list[list[int]] = []
    for case, twin in enumerate(twins):
        forms = {name: form for view in reversed(views) if view.twin is twin for name, form in view.forms.items()}
        earlier = {own.name: row for row, own in enumerate(departures) if own.name and not own.of_fixture}
        places.append([])
        for variation in twin.variations:
            if variation.is_of_the_part and variation.name in earlier:
                places[case].append(earlier[variation.name])
                continue
            expected, prior = forms.get(variation.name, (0.0, variation.prior))
            name, band = _in_case(variation.name, case), variation.band and (case, variation.band)
            places[case].append(len(departures))
            departures.append(Departure(name, variation.unit, prior, expected, not variation.is_of_the_part, band=band))
    return departures, places


def of_sensor(view: View, case: int) -> list[Departure]:
    seen = view.observation
    bands: list[Hashable] = [None] * (len(seen.mode_priors) - sum(seen.bands))
    bands += [(id(view), number) for number, size in enumerate(seen.bands) for _ in range(size)]
    figures, priors = seen.figures, seen.mode_priors
    named = [Departure(_in_case(own.name, case), own.unit, prior, figure=own) for own, prior in zip(figures, priors)]
    nameless = [Departure("", "", prior, band=band) for prior, band in zip(priors, bands)]
    return [*named, *nameless[len(named) :]]


def bands_of(departures: Sequence[Departure]) -> list[Array]:
    """The places of each band's modes."""
    bands = dict.fromkeys(own.band for own in departures if own.band)
    return [np.flatnonzero([own.band == band for own in departures]) for band in bands]


def _in_case(name: str, case: int) -> str:
    return f"{name} in load case {case + 1}" if case and name else name
