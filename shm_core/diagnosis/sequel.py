"""A search that starts where another ended: that of the last stage of a test, or one with a coarser twin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shm_core import criteria
from shm_core.comparison import Comparison, Prediction
from shm_core.damage import Hypothesis, Scan, gap_between
from shm_core.diagnosis.contest import Contest
from shm_core.diagnosis.fit import Fit, fit
from shm_core.diagnosis.search import Search, allowed_compliance
from shm_core.records import Defect
from shm_core.twin import Response

SAME_SIZE, SAME_GAIN = 1.6, 2.0  # factors by which a defect and its evidence may change before it is contested anew


@dataclass(frozen=True)
class Ending:
    """The defects that a search held, and how they stood when the kinds and forms last competed for them."""

    hypotheses: tuple[Hypothesis, ...]
    prediction: Prediction
    drawn: Response  # tells whether a later twin is the same
    contested: tuple[tuple[Defect, float], ...]  # each with its gain
    contests: tuple[Contest, ...]


class Sequel(Search):
    """While the earlier defects stay much as they were, they are only sized afresh. Otherwise they are mere leads.

    Either way each must pass the usual threshold on this stage's data, and the whole face is scanned for more.
    """

    def __init__(self, scan: Scan, earlier: Ending | None) -> None:
        super().__init__(scan)
        self._earlier, self._leads_carried = earlier, list[Hypothesis]()
        self._carried: Sequence[Hypothesis] = ()
        if earlier and not self._carries_on(earlier):
            self.best, self.gains, self.faint = Fit.of(self.comparison, scan.match), [], []

    def _carries_on(self, earlier: Ending) -> bool:
        comparison, near = self.comparison, self.best
        same_twin = comparison.as_drawn.response is earlier.drawn
        self._leads_carried = leads = [
            lead for own in earlier.hypotheses if (lead := own if same_twin and own.signal is None else self._anew(own))
        ]
        if len(leads) < len(earlier.hypotheses):
            return False
        if same_twin and len(comparison.twins) == 1:  # the twin need not be solved again for them
            near = replace(near, match=replace(near.match, prediction=_read_by(comparison, earlier.prediction)))
        if not (found := fit(comparison, leads, near)):
            return False
        self.best = found
        self._prune()
        self._leads_carried = held = list(self.best.hypotheses)
        if len(held) < len(leads) or not all(map(_much_the_same, held, self.gains, earlier.contested)):
            return False
        softness = comparison.compliance(self.best.match)
        if abs(softness.value) > allowed_compliance(softness.error):
            return False
        if self._highest() > self.scan.spread * np.sqrt(self.scan.detection):
            return False
        self._carried, self.contests = self.best.hypotheses, list(earlier.contests)
        return True

    def _anew(self, own: Hypothesis) -> Hypothesis | None:
        resumed = self._scan.kinds[own.family].resume(own.defects[0], self._scan.of(own.family))
        return resumed and replace(resumed, family=own.family, source=own.source)

    @property
    def _is_unchanged(self) -> bool:
        return bool(self._carried) and self.best.hypotheses is self._carried

    def run(self, leads: Sequence[Hypothesis]) -> None:
        carried = [] if self._carried else self._leads_carried
        apart = [own for own in leads if all(gap_between(own.defects[0], old.defects[0]) > 0 for old in carried)]
        super().run([*carried, *apart])

    def _look_further(self) -> bool:
        """Noise offers a faint lead at most stages. The part is known to be damaged, so one can wait until it grows."""
        if self._is_unchanged and self._highest() < np.sqrt(self._scan.detection) - criteria.FAINT_LEAD:
            return False
        return super()._look_further()

    def _highest(self) -> float:
        return max(own.max() for own in self.scores().values())

    def _polish_together(self) -> None:
        if not self._is_unchanged:
            super()._polish_together()

    def ending(self) -> Ending | None:
        if not self.damage:
            return None
        held = tuple(self.best.hypotheses[index] for index in self.damage)
        contested = tuple((own.defects[0], self.gains[index]) for own, index in zip(held, self.damage))
        if self._earlier and self._is_unchanged:
            contested = self._earlier.contested
        return Ending(
            held, self.best.match.prediction, self.comparison.as_drawn.response, contested, tuple(self.contests)
        )


def _read_by(comparison: Comparison, earlier: Prediction) -> Prediction:
    """The first load case's response and variations, as a start from which other readings are predicted."""
    changes = earlier.variations[0][0]
    variations = ((changes, comparison.read(changes)),)
    return replace(comparison.as_drawn, responses=earlier.responses[:1], variations=variations)


def _much_the_same(own: Hypothesis, gain: float, contested: tuple[Defect, float]) -> bool:
    now, (then, gain_then) = own.defects[0], contested
    slack = 0.1 * then.extent.max()
    change = abs(np.log((now.extent + slack) / (then.extent + slack))).max()
    return bool(
        gap_between(now, then) < slack and change < np.log(SAME_SIZE) and 1 / SAME_GAIN < gain / gain_then < SAME_GAIN
    )
