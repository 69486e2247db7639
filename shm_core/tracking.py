"""Follow a part's defects through its inspections: which are new, which have grown and which were not seen.

A result's `changes` list every defect that the part has had, in that result's frame, so the next inspection needs only
the one before it. A stable defect keeps as `earlier` the sizing from when it was new or last grew: growth too slow to
show between two inspections then adds up until it does.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count

import numpy as np

from shm_core.errors import ShmError
from shm_core.history import alone, clearing
from shm_core.history.matching import Match, match
from shm_core.history.mounting import Mounting, find_mounting, play_of
from shm_core.history.sizing import compare, sightings, sized
from shm_core.io.atomic import plain
from shm_core.records import ANOMALY, Array, Change, Defect, Finding, Occasion, Result
from shm_core.records.defects import as_triple

AS_BUILT = ("geometry", "material", "layers", "materials")  # what a twin file says of the part itself


@dataclass(frozen=True)
class _Known:
    """A defect as an inspection leaves it."""

    label: str
    gone: bool
    last: tuple[Finding, ...]  # its pieces as they were last sized, or else as an anomaly
    seen: Occasion  # of `last`
    reference: tuple[Finding, ...]  # from when it was new or last grew
    reference_at: datetime
    play: Array

    def moved(self, mounting: Mounting) -> "_Known":
        last, reference = (tuple(map(mounting.move, pieces)) for pieces in (self.last, self.reference))
        return replace(self, last=last, reference=reference)


def pieces_of(change: Change, result: Result) -> tuple[Finding, ...]:
    """The findings of `result` that are this defect."""
    indices = () if change.finding is None else (change.finding, *change.others)
    return tuple(sightings(result)[index] for index in indices)


def last_sized(change: Change, result: Result) -> tuple[Finding, ...]:
    """This defect's pieces as they were last sized, by `result` or before it. An anomaly never was."""
    found = pieces_of(change, result)
    return change.last or tuple(sized(found)) or found or tuple(filter(None, [change.earlier]))


def follow(previous: Result | None, result: Result) -> tuple[Change, ...]:
    """What has become of each defect of `previous`, and then what is new."""
    result = alone(result)
    changes = [] if previous is None else _continued(previous, result)
    claimed = {index for change in changes for index in (change.finding, *change.others)}
    unclaimed = [index for index in range(len(result.diagnosis.findings)) if index not in claimed]
    labels = _fresh_labels(change.label for change in changes)
    play = as_triple(play_of(result))
    return (*changes, *(Change(label, "new", index, None, None, play=play) for index, label in zip(unclaimed, labels)))


def conclude(result: Result, previous: Result | None, changes: Sequence[Change], doubts: Sequence[str] = ()) -> Result:
    """The result in the light of the part's past: a known defect that it did not clear rules out `intact`.

    So does any of `doubts`. What an earlier call added is taken out first, so the past may change.
    """
    result = alone(result)
    own = result.diagnosis
    uncleared = defaultdict(list)
    for change in changes:
        if change.status == "not inspected" and own.verdict == "intact":
            uncleared[change.doubt].append(change.label)
    doubts = [*doubts] + [
        f"Nothing was found, but this test does not clear the part's known damage ({', '.join(labels)}): {doubt}."
        for doubt, labels in uncleared.items()
    ]
    remarks = _remarks(previous, result) if previous and own.verified else ()
    verdict = "inconclusive" if doubts and own.verdict == "intact" else own.verdict
    reasons = (*doubts, *own.reasons, *(remark for remark in remarks if remark not in own.reasons))
    return replace(
        result,
        diagnosis=replace(own, verdict=verdict, reasons=reasons),
        changes=tuple(changes) if own.verified else (),
        unaided=None if reasons == own.reasons else (own.verdict, own.reasons),
    )


def agree(one: Result, other: Result) -> bool:
    """Whether `conclude` has said the same of both."""
    said = [(result.changes, result.diagnosis.verdict, result.diagnosis.reasons) for result in (one, other)]
    return bool(plain(said[0]) == plain(said[1]))


def known_defects(previous: Result, accepted: Collection[str]) -> tuple[Defect, ...]:
    """The accepted defects as last sized, but for those that have since been looked for and not found."""
    present = [change for change in previous.changes if change.label in accepted and change.status != "not found"]
    return tuple(piece.defect for piece in sized(p for change in present for p in last_sized(change, previous)))


def difference(first: Result, second: Result) -> tuple[Change, ...]:
    """What has become of the findings of `first` in `second`, whatever was seen between them."""
    if not (first.diagnosis.verified and second.diagnosis.verified):
        raise ShmError("an inspection run with --no-verify has no sizing uncertainty, so it cannot be compared")
    seen = [change for change in first.changes if change.finding is not None] or follow(None, first)
    start = replace(first, changes=tuple(replace(change, status="new", last=(), last_seen=None) for change in seen))
    return retrace(start, [second])[0]


def retrace(previous: Result | None, results: Iterable[Result]) -> list[tuple[Change, ...]]:
    """Follow the defects afresh through `results`, keeping the labels that their `changes` now give wherever it can."""
    names = {change.label: change.label for change in previous.changes} if previous else {}
    traced, old_labels = [], []
    for result in results:
        changes = follow(previous, result)
        old_labels += [
            (change.label, old.label)
            for change in reversed(changes)
            for old in reversed(result.changes)
            if change.finding is not None and old.finding == change.finding
        ]
        traced.append(changes)
        previous = replace(result, changes=changes)
    for label, old_label in reversed(old_labels):  # the latest inspection's labels are the ones that people know
        if label not in names and old_label not in names.values():
            names[label] = old_label
    unnamed = [change.label for change in (traced[-1] if traced else ()) if change.label not in names]
    names.update(zip(unnamed, _fresh_labels([*names.values(), *(old_label for _, old_label in old_labels)])))
    return [tuple(replace(change, label=names[change.label]) for change in changes) for changes in traced]


def _fresh_labels(taken: Iterable[str]) -> Iterable[str]:
    highest = max((int(label.removeprefix("D")) for label in taken), default=0)
    return (f"D{number}" for number in count(highest + 1))


def _known(result: Result, change: Change) -> _Known:
    last = last_sized(change, result)
    seen = change.last_seen or result.occasion
    reference, reference_at = last, seen.measured_at
    starts_afresh = change.status in ("new", "grown") or (change.status == "seen again" and not change.last)
    if change.earlier and change.earlier_at and not starts_afresh:
        reference, reference_at = (change.earlier, *change.earlier_others), change.earlier_at
    return _Known(
        change.label, change.status == "not found", last, seen, reference, reference_at, np.array(change.play)
    )


def _pieces_to_match(defect: _Known) -> tuple[Finding, ...]:
    """An anomaly that a later test cleared was never real, so what appears in its place is new."""
    return () if defect.gone and defect.last[0].kind == ANOMALY else defect.last


def _remounting(previous: Result, result: Result) -> Mounting:
    known = [_known(previous, change) for change in previous.changes]
    may_shift = sum((defect.play for defect in known), play_of(previous) + play_of(result)) > 0
    earlier = [piece for defect in known for piece in _pieces_to_match(defect)[:1]]
    return find_mounting(earlier, sightings(result), may_shift, result.part)


def _continued(previous: Result, result: Result) -> list[Change]:
    mounting = _remounting(previous, result)
    findings = sightings(result)
    play = play_of(result)
    known = [_known(previous, change).moved(mounting) for change in previous.changes]
    matches = match([_pieces_to_match(defect) for defect in known], findings)
    # A sized defect that is found again fixes the place of those that were last seen beside it.
    anchored = [
        defect.seen
        for defect, own in zip(known, matches)
        if sized(defect.last) and sized(findings[index] for index in own.findings)
    ]
    changes = []
    for defect, own in zip(known, matches):
        if own.findings:
            change = _found(defect, own, [known[k] for k in own.group], [matches[k] for k in own.group], findings)
            changes.append(replace(change, play=as_triple(play + defect.play if change.last else play)))
        elif defect.seen in anchored and np.isfinite(play).all():  # a patch may also have turned about that one
            changes.append(replace(_missed(defect, np.zeros(3), result), play=as_triple(play)))
        else:
            own_play = defect.play + np.abs(mounting.shift)
            changes.append(replace(_missed(defect, own_play + play, result), play=as_triple(own_play)))
    return changes


def _found(
    defect: _Known, own: Match, group: Sequence[_Known], matches: Sequence[Match], findings: Sequence[Finding]
) -> Change:
    now = [findings[index] for each in matches for index in each.findings]
    group = [member for member in group if not member.gone] or group
    status = compare([piece for member in group for piece in member.last], now)
    earlier, earlier_at = defect.last, defect.seen.measured_at
    if status != "grown":
        earlier, earlier_at = defect.reference, defect.reference_at
        if compare([piece for member in group for piece in member.reference], now) == "grown":
            status = "grown"
    change = Change(defect.label, status, own.findings[0], earlier[0], earlier_at, own.findings[1:], earlier[1:])
    if sized(defect.last) and not sized(now):
        return replace(change, last=defect.last, last_seen=defect.seen)
    return change


def _missed(defect: _Known, play: Array, result: Result) -> Change:
    doubt = "" if defect.gone else clearing.doubt(defect.last, defect.seen, play, result)
    return Change(
        defect.label,
        "not inspected" if doubt else "not found",
        None,
        defect.reference[0],
        defect.reference_at,
        earlier_others=defect.reference[1:],
        last=defect.last,
        last_seen=defect.seen,
        doubt=doubt,
    )


def _remarks(previous: Result, result: Result) -> list[str]:
    """What qualifies the comparison of these two inspections."""
    mounting = _remounting(previous, result)
    cycles = (previous.occasion.cycles, result.occasion.cycles)
    notes = []
    if mounting.turned:
        notes.append("The part seems to be mounted half a turn from last time, and its defects were matched that way.")
    if shift := float(np.linalg.norm(mounting.shift)):
        notes.append(f"Positions are only relative, so the earlier defects were moved {shift:.1f} mm to match these.")
    if any(previous.twin.get(key) != result.twin.get(key) for key in AS_BUILT) and previous.changes:
        notes.append("The twin differs from that of the last inspection, which alone can change a defect's size.")
    if cycles[0] is not None and cycles[1] is not None and cycles[1] < cycles[0]:
        notes.append("This is dated after an inspection with more load cycles. Check `measured_at` and `cycles`.")
    return notes
