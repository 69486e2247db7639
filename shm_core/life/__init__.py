"""How long a part has left, from its stored inspections alone."""

from collections.abc import Sequence
from dataclasses import replace

from shm_core import tracking
from shm_core.errors import ShmError
from shm_core.history.sizing import measures_of, sized
from shm_core.life.cracks import Duty, crack_life
from shm_core.life.growth import Sizing, usable
from shm_core.life.records import Life, Rate
from shm_core.life.service import Block, read_block
from shm_core.life.walls import wall_life
from shm_core.records import Change, Finding, Outlook, Result

__all__ = ["Block", "Life", "Rate", "Service", "blocks_of", "forecast", "has_cracks"]

Service = Sequence[Block | str] | Block | str

# Standard deviations where a finding gives none, and the least that one is believed: of a length, and of ln K.
LENGTH_ERROR, LEAST_LENGTH_ERROR = 0.3, 0.02
K_ERROR, LEAST_K_ERROR = 0.05, 0.005

NO_OUTLOOK = "No law of growth applies to it, or the twin could not grow it. Follow it with `shm history trend`."
UNDECIDED = "The last inspection is inconclusive, so nothing bounds the damage. Repeat it as its reasons say."
NO_MISSED_CRACK = (
    "The last inspection does not say how large a crack it could have missed. Run it again, looking for cracks."
)


def forecast(
    results: Sequence[Result], service: Service = (), future: Service = (), least_wall: float | None = None
) -> list[Life]:
    """For each crack and each thinning wall, the shortest life first; for an intact part, the safe interval.

    `results` are a part's tracked inspections, oldest first. `service` is its load, and `future` another from now on.
    """
    if least_wall is not None and not 0 < least_wall < float("inf"):
        raise ShmError("the least wall must be above zero")
    latest = results[-1]
    duty = Duty(latest, blocks_of(service), blocks_of(future) or blocks_of(service))
    present = [change for change in latest.changes if change.status != "not found"]
    if not present:
        return [_missed_crack(latest, duty)]
    lives = [_defect(change, results, duty, least_wall) for change in present]
    others = [life for life in lives if life.missing == NO_OUTLOOK]
    if others and len(others) < len(lives):
        note = f"This says nothing of {', '.join(f'{life.label} ({life.kind})' for life in others)}."
        lives = [replace(life, notes=(*life.notes, note)) for life in lives if life.missing != NO_OUTLOOK]
    return sorted(lives, key=_urgency)


def has_cracks(result: Result) -> bool:
    """Whether any defect that the part still has can be grown."""
    present = [change for change in result.changes if change.status != "not found"]
    return any(_grows(piece.outlook) for change in present for piece in tracking.last_sized(change, result))


def blocks_of(service: Service) -> list[Block]:
    blocks = [service] if isinstance(service, str | Block) else service
    return [read_block(block) if isinstance(block, str) else block for block in blocks]


def _urgency(life: Life) -> tuple[bool, float]:
    return life.remaining_cycles is None, life.remaining_cycles or 0


def _missed_crack(latest: Result, duty: Duty) -> Life:
    life = Life(None, "crack that could have been missed")
    if latest.diagnosis.verdict != "intact":
        return replace(life, missing=UNDECIDED)
    outlooks = [coverage.outlook for coverage in latest.diagnosis.coverages if _grows(coverage.outlook)]
    sizings = [Sizing(latest, usable(outlook), LEAST_LENGTH_ERROR, K_ERROR) for outlook in outlooks if outlook]
    lives = [crack_life(life, [sizing], duty, latest.occasion.cycles) for sizing in sizings]
    return min(lives, key=_urgency, default=replace(life, missing=NO_MISSED_CRACK))


def _grows(outlook: Outlook | None) -> bool:
    return outlook is not None and outlook.k.size > 0


def _defect(change: Change, results: Sequence[Result], duty: Duty, least_wall: float | None) -> Life:
    life = Life(change.label, tracking.last_sized(change, results[-1])[0].kind)
    seen = [
        (result, own, pieces)
        for result in _in_order(results)
        for own in result.changes
        if own.label == change.label and (pieces := sized(tracking.pieces_of(own, result)))
    ]
    if not seen:
        return replace(life, missing=NO_OUTLOOK)
    last, last_change, pieces = seen[-1]
    if change.last:
        life = replace(life, notes=(f"It was last sized on {last.occasion.measured_at:%Y-%m-%d}. Size it again.",))
    if cracks := [piece for piece in pieces if _grows(piece.outlook)]:
        past = [_sizing(found[0], own, result) for result, own, found in seen[:-1] if _grows(found[0].outlook)]
        counts = [result.occasion.cycles for result in _in_order(results) if result.occasion.cycles is not None]
        cycles = counts[-1] if counts and last.occasion.cycles is not None else None
        lives = [crack_life(life, [*past, _sizing(crack, last_change, last)], duty, cycles) for crack in cracks]
        return min(lives, key=_urgency)
    lead = measures_of(pieces)[0]
    if lead.worsens < 0:
        leads = [(result.occasion, measures_of(found)[0]) for result, _, found in seen]
        return wall_life(life, [pair for pair in leads if pair[1].name == lead.name], least_wall)
    return replace(life, missing=NO_OUTLOOK)


def _in_order(results: Sequence[Result]) -> Sequence[Result]:
    """Where a date is only that of a file, the cycles are the better guide."""
    occasions = [result.occasion for result in results]
    if all(occasion.dated for occasion in occasions) or any(occasion.cycles is None for occasion in occasions):
        return results
    return sorted(results, key=lambda result: result.occasion.cycles or 0)


def _sizing(crack: Finding, change: Change, result: Result) -> Sizing:
    assert crack.outlook
    length = crack.measures[0]
    tip = max(crack.tips, key=lambda tip: tip.k, default=None)
    k_error = tip.k_i_error / tip.k if tip and tip.k_i_error and tip.k else None
    # With several pieces, which one grew is not known, so such a sizing has a form that equals no other.
    form = object()
    if len(sized(tracking.pieces_of(change, result))) == 1:
        form = crack.kind, crack.outlook.k.shape[1], sum(each.finding == change.finding for each in result.changes)
    length_error = _within(length.error or LENGTH_ERROR, LEAST_LENGTH_ERROR, length.value)
    return Sizing(result, usable(crack.outlook), length_error, _within(k_error or K_ERROR, LEAST_K_ERROR, 1.0), form)


def _within(error: float, least: float, most: float) -> float:
    """One that the fit could not determine is the `most`."""
    return max(error if error < most else most, least)
