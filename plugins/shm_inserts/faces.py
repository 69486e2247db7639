"""Which faces of a panel were measured, and what a match says of each."""

import numpy as np

from shm_core.comparison import Comparison, Match
from shm_core.records import Array
from shm_core.records.cylinder import unroll
from shm_inserts.outlines import Guess
from shm_inserts.probes import on_back

PLAINLY = 2.5  # times as much squared residual on one face as on the other


class Faces:
    def __init__(self, comparison: Comparison, match: Match) -> None:
        self._comparison, self._match, twin = comparison, match, comparison.twin
        backs = [on_back(twin, view.observation.positions) for view in comparison.views]
        self.both_seen = len(set(np.concatenate(backs))) == 2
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
