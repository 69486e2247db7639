"""What a data set is made from: its parts, and the defects that are tried on each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from shm_core.damage import gap_between
from shm_core.inspection import read_inspection
from shm_core.parallel.cache import shared
from shm_core.records import Defect
from shm_core.simulation import laminates, metals, panels
from shm_core.simulation.bench import Bench
from shm_core.simulation.coupons import draw_part
from shm_core.surveys import compare, survey
from shm_core.twin import Twin

CASES_PER_PART = 14
LEAST_SHOWN = 5.0  # the score that the widest probes of a kind must usually reach, for a laminate to get cases of it
MIXED = 0.12  # of the cases, which get a second kind of damage if there is room
Parts = Literal["coupons", "metals", "laminates", "panels", "published-panel"]


@dataclass(frozen=True)
class Recipe:
    """All that a data set depends on. With no `inspection`, `parts` of that kind and noise are drawn at random."""

    sensor: str
    seed: int
    inspection: str | None = None
    parts: Parts = "coupons"

    def bench(self, index: int) -> Bench:
        rng = np.random.default_rng([self.seed, index])
        if self.inspection:
            inspection = read_inspection(self.inspection, [self.sensor])
            comparison = shared("comparison", self, lambda: compare(*survey(inspection)))
            return Bench(comparison, rng, "measured")
        if self.parts == "published-panel":
            return panels.published_bench(self.sensor, rng)
        if self.parts in ("metals", "laminates"):
            return (metals if self.parts == "metals" else laminates).draw_bench(self.sensor, rng)
        draw = panels.draw_panel if self.parts == "panels" else draw_part
        return Bench.simulated(Twin(*draw(rng)), self.sensor, rng)

    def cases(self, bench: Bench, index: int) -> Iterator[dict[Defect, str]]:
        """The defects to try on a part, each with its family; with some to spare for those that it cannot carry."""
        twin, sites, rng, kinds = bench.comparison.twin, bench.scan.sites, bench.rng, bench.scan.kinds
        leading, *others = _worth_learning(bench)
        if twin.laminate and self.parts == "published-panel":
            for inserts in panels.published_cases(twin.laminate, self.seed)[index * CASES_PER_PART :]:
                yield dict.fromkeys(inserts, leading)
        if self.parts == "coupons" and not self.inspection:
            others = []
        # Of a solid's kinds, the leading one takes the most forms.
        turns = [leading, *others] if twin.layup else [leading, *others[::2], leading, *others[1::2]]
        for turn in range(index, index + 5 * CASES_PER_PART * len(turns)):
            family = turns[turn % len(turns)]
            if not (case := dict.fromkeys(kinds[family].draw(twin, sites, rng), family)):
                continue
            if others and rng.random() < MIXED:
                family = others[rng.integers(len(others))]
                for new in kinds[family].draw(twin, sites, rng):
                    if all(gap_between(new, old) > 3 * sites.spacing for old in case):
                        case[new] = family
            yield case


def _worth_learning(bench: Bench) -> list[str]:
    """The families to draw. Most loads leave some of a laminate's kinds hidden, and those would teach nothing."""
    families = list(bench.scan.kinds)
    if not bench.comparison.twin.layup:
        return families
    if not bench.is_scored:
        return families[:1]
    shown = [own for own in families if np.median(bench.scan.sensitivity[own].max(axis=1)) > LEAST_SHOWN]
    return shown or families
