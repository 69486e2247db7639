"""The class that a kind of damage derives from."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shm_core import criteria
from shm_core.damage.hypothesis import Hypothesis
from shm_core.damage.indications import Indication, indications
from shm_core.damage.probes import Probes, Wall
from shm_core.damage.scan import KindScan
from shm_core.records import Coverage, DamageMap, Defect, Finding, Sites
from shm_core.twin import Twin


class DamageKind:
    """A subclass gives the first five methods. The rest is optional."""

    def applies(self, twin: Twin) -> bool:
        """Whether the part can have it, and the twin can carry it."""
        raise NotImplementedError

    def probes(self, wall: Wall) -> Probes:
        """Its matched filters under one load case."""
        raise NotImplementedError

    def leads(self, scan: KindScan, site: int, probe: int) -> Iterable[Hypothesis]:
        """What may lie where a probe scores highly. Each is fitted, and the best is kept."""
        raise NotImplementedError

    def coverage(self, scan: KindScan) -> Coverage:
        """The smallest that would have been found at each site."""
        raise NotImplementedError

    def reference(self, wall: Wall, site: int, size: float, rng: np.random.Generator) -> Sequence[Defect]:
        """A defect of the sort that `coverage` speaks of, for `shm plan` to try."""
        raise NotImplementedError

    def looks_for(self, twin: Twin) -> tuple[str, ...]:
        """In the plural, for the report; by default from the plugin's name."""
        return ()

    def sightings(self, scan: KindScan) -> Iterable[Sequence[Hypothesis]]:
        """What the readings show outright, which is fitted before anything else: the choices for each defect."""
        return ()

    def like(self, defect: Defect, scan: KindScan) -> Iterable[Hypothesis]:
        """Its own accounts of what another kind has fitted, or of a patch of lost points."""
        return ()

    def resume(self, defect: Defect, scan: KindScan) -> Hypothesis | None:
        """A defect from the part's history to size afresh, if it is of this kind."""
        return None

    def spread_over(self, scan: KindScan, softness: float) -> Iterable[Hypothesis]:
        """What would make the whole measured area this much more compliant, to which a scan is blind."""
        return ()

    def outlines(self, scan: KindScan) -> Iterable[Hypothesis]:
        """The best match of any size, from a search too slow to repeat, where its probes alone would miss it."""
        return ()

    def proposed(self, indication: Indication, scan: KindScan) -> Hypothesis | None:
        """Its starting shape, in an indication of a model's map that the model takes for this kind."""
        return None

    def unfitted(self, hypothesis: Any, scan: KindScan) -> Finding:
        """What `proposed` gave, as it stands, with no errors."""
        return Finding(hypothesis.defects[0], scan.family, np.nan, np.nan)

    def proposals(self, damage: DamageMap, scan: KindScan) -> Iterable[Hypothesis]:
        """What a model's map suggests. Real noise has long waves that a model has not met, and that a large defect
        fits; so unless the model is all but certain, the scan must show something there too.
        """
        for indication in indications(damage, max(criteria.POSSIBLE, 0.4 * float(damage.at_any_depth.max()))):
            if indication.family != scan.family:
                continue
            score = max(own[indication.members].max() for own in scan.whole.left.values())
            is_backed = indication.probability > criteria.CERTAIN or score > scan.worth_a_fit
            if is_backed and (own := self.proposed(indication, scan)):
                yield replace(own, source="model" if indication.probability > criteria.LIKELY else "scan")

    def unverified(self, damage: DamageMap, scan: KindScan) -> Iterable[Finding]:
        """What a model's map alone says."""
        for indication in indications(damage, criteria.LIKELY):
            if indication.family == scan.family and (own := self.proposed(indication, scan)):
                yield replace(self.unfitted(own, scan), probability=indication.probability, rivals=indication.rivals)

    def draw(self, twin: Twin, sites: Sites, rng: np.random.Generator) -> Sequence[Defect]:
        """Random defects for one training case; none if the networks do not learn this kind."""
        return ()

    family = ""  # its name in results and in `rule_out`, if not the plugin's with spaces for hyphens
    resembles: tuple[str, ...] = ()  # families whose defects `like` is asked about, whatever its own probes say
