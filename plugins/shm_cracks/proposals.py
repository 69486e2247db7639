"""An indication of a model's map as a crack."""

import numpy as np

from shm_core.damage import Indication
from shm_core.errors import ShmError
from shm_core.records import Array, Crack, Finding, Measure, Tip
from shm_core.records.defects import as_triple
from shm_core.twin import CrackedResponse, Twin, Unstable
from shm_cracks.edges import squared, to_edges
from shm_cracks.growth import intensities
from shm_cracks.hypothesis import DEPTHS
from shm_cracks.sizing import BACK, THROUGH

SHOWS_ITS_WAY = 2.5  # site spacings: the indication of a shorter crack is round
TO_AN_EDGE = 0.8  # site spacings, within which a tip is taken for a mouth


def crack_in(indication: Indication, twin: Twin, ways: Array, through: bool) -> Crack | None:
    """Along the indication if that is long enough to tell, and otherwise along the `ways` (sites, 3) that open most."""
    sites, middle, (length, height) = indication.damage.sites, np.array(indication.box.place), indication.size
    arrows = sites.positions - middle if length > SHOWS_ITS_WAY * sites.spacing else ways
    way = np.linalg.eigh(indication.mean(arrows[:, :, None] * arrows[:, None]))[1][:, -1]
    depth = None if through else indication.wall * float(np.clip(height / indication.wall, *DEPTHS))
    try:
        crack = twin.crack(middle + np.outer([-0.5, 0.5], length * way), depth)
    except ShmError:
        return None
    if not twin.carries(crack):
        return None
    if through and not any(crack.mouths):
        crack = next(to_edges(twin, crack, TO_AN_EDGE * sites.spacing), crack)
    if sum(crack.mouths) == 1:  # no site lies beyond the edge, so the indication's middle is too far in
        crack = squared(twin, crack)[0] if length < SHOWS_ITS_WAY * sites.spacing else crack
        start = 0 if crack.mouths[0] else crack.length - length
        crack = twin.laid(crack.following(crack.at(start + np.array([0, length]))))
    return crack if twin.carries(crack) else None


def unfitted(crack: Crack, twin: Twin) -> Finding:
    """With the stress intensities that the twin as drawn gives it, if that can carry the load."""
    try:
        response = twin.respond([crack])
    except Unstable:
        tips = []
    else:
        assert isinstance(response, CrackedResponse)
        points, rows = response.front(crack)
        amplitudes = response.amplitudes(response.uncracked.displacement)[rows]
        tips = [Tip(own.name, as_triple(own.place), *intensities(own.intensities @ amplitudes)) for own in points]
    length, depth = Measure("length", crack.length, "mm"), Measure("depth", float(crack.extent[2]), "mm")
    kind, measures = (THROUGH, (length,)) if crack.is_through else (BACK, (length, depth))
    return Finding(crack, kind, np.nan, np.nan, own_measures=measures, tips=tuple(tips))
