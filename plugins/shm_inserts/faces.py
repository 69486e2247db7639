"""Which faces of a panel were measured, and what a match says of each."""

import numpy as np

from shm_core.comparison import Comparison, Match
from shm_core.records import Array
from shm_core.records.cylinder import unroll
from shm_inserts.outlines import Guess

PLAINLY = 2.5  # times as much squared residual on one face as on the other


class Faces:
    def __init__(self, comparison: Comparison, match: Match) -> None:
        self._comparison, self._match, twin = comparison, match, comparison.twin
        located = [twin.surface.locate(view.observation.positions).triangles for view in comparison.views]
        backs = [triangles >= len(twin.front.triangles) for triangles in located]
        seen = {int(back) for back in np.unique(np.concatenate(backs))}
        self.both_seen = len(seen) == 2
        # The skin of a sandwich that shows only through the core.
        self.hidden_skin = 1 - min(seen) if twin.skins == 2 and not self.both_seen else None
        self._images = comparison.per_reading([2 * number + back[:, None] for number, back in enumerate(backs)])

    @property
    def gains(self) -> Array:
        """For each reading, how much stronger its face's whole signal is than the twin's."""
        match, drawn, count = self._match, self._comparison.as_drawn, len(self._comparison.priors)
        extra = np.where(np.isfinite(self._comparison.priors), match.amounts[:count], 0) @ drawn.modes
        extra, plain = match.nuisance.without_free_modes(np.array([extra, drawn.readings]))
        ratios = np.bincount(self._images, extra * plain) / (np.bincount(self._images, plain**2) + 1e-30)
        return (1 + ratios.clip(-0.5, 1))[self._images]

    def disturbed_skin(self, guess: Guess) -> list[int]:
        """The skin whose face is plainly the more disturbed there, if one is. The scan may point at an echo."""
        comparison, laminate = self._comparison, self._comparison.twin.laminate
        if laminate and self.both_seen and len(laminate.layup.skins) == 2:
            center, size = laminate.unrolled(guess.defect(laminate))
            offsets = abs(unroll(comparison.positions, laminate.lattice.curvature) - center)
            near = (offsets < size / 2 + 2 * laminate.lattice.size).all(axis=1)
            squares = (self._match.left / comparison.nominal) ** 2
            outer, inner = (squares[near & (self._images % 2 == side)].sum() for side in (0, 1))
            if max(outer, inner) > PLAINLY * min(outer, inner) > 0:
                return [int(inner > outer)]
        return []
