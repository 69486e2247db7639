"""Add and remove inspections, and keep each part's defects tracked as its inspections change."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, delete, exists, select, tuple_, update

from shm_core import life, tracking
from shm_core.errors import InputError
from shm_core.history import Past, readings_of
from shm_core.history.names import loose, tidy
from shm_core.io.checksums import inspection_id
from shm_core.io.progress import track
from shm_core.records import Change, Occasion, Result
from shm_sql_store import acceptance, naming, rows
from shm_sql_store.naming import of_asset
from shm_sql_store.schema import CHRONOLOGY, NEWEST_FIRST, TRACKED, assets, changes, inspections, twins

ALWAYS = datetime(1, 1, 2, tzinfo=UTC)
# The fleet's lives are foreseen from a part's latest inspections and a sample of the rest, so that adding one is quick.
LATEST, SAMPLED = 10, 20

log = logging.getLogger(__name__)


def recall(connection: Connection, name: str, readings: str, occasion: Occasion, dated: bool) -> Past:
    asset = naming.spelling(connection, name)
    same = _standing(analyses_of(connection, asset, readings, simulated=False))
    if same and not dated:
        occasion = replace(occasion, measured_at=same.measured_at, dated=bool(same.dated))
    moment = (occasion.measured_at, same.recorded_at if same else datetime.now(UTC))
    before = tuple_(inspections.c.measured_at, inspections.c.recorded_at) <= moment
    query = select(inspections.c.number).where(of_asset(asset), TRACKED, before, inspections.c.readings != readings)
    number = connection.scalar(query.order_by(*NEWEST_FIRST).limit(1))
    doubts = [
        f"This may be a part with known damage: {naming.question([asset, other])}."
        for other in naming.namesakes(connection, asset)
        if other != asset and _has_damage(connection, other)
    ]
    previous = None if number is None else rows.load(connection, number)
    return Past(occasion, previous, acceptance.labels(connection, asset), tuple(doubts))


def _has_damage(connection: Connection, asset: str) -> bool:
    last = select(inspections.c.number).where(of_asset(asset), TRACKED).order_by(*NEWEST_FIRST).limit(1)
    present = exists().where(changes.c.inspection == last.scalar_subquery(), changes.c.status != "not found")
    return bool(connection.scalar(select(present)))


def record(connection: Connection, result: Result) -> str:
    """Add an inspection. Of several analyses of the same readings the latest stands, in whatever order they come."""
    identifier = inspection_id(result)
    copy = connection.execute(
        select(inspections.c.number, assets.c.name).join_from(inspections, assets).where(inspections.c.id == identifier)
    ).first()
    if copy and not _is_later(result, rows.load(connection, copy.number)):
        return identifier
    asset = copy.name if copy else naming.spelling(connection, result.asset)
    analyses = analyses_of(connection, asset, readings_of(result), result.simulated)
    same = _standing(analyses)
    accepted = acceptance.accepted_in(connection, analyses)
    if analyses and result.diagnosis.verified:
        result = replace(result, changes=_borrowed_labels(connection, analyses, result))
    connection.execute(delete(inspections).where(inspections.c.id == identifier))
    recorded_at = same.recorded_at if same else datetime.now(UTC)
    number = rows.add(connection, replace(result, asset=asset), identifier, recorded_at)
    acceptance.pass_on(connection, accepted, number)
    keep_later_ones_last(connection, asset, result, [row for row in analyses if row.id != identifier])
    settle(connection, asset, min(result.occasion.measured_at, (same or result.occasion).measured_at))
    acceptance.mark(connection, asset, acceptance.labels(connection, asset), True)
    return identifier


def _is_later(result: Result, other: Result) -> bool:
    """One that has never been stored has just been made."""
    return result.analysed is None or other.analysed is None or result.analysed > other.analysed


def keep_later_ones_last(connection: Connection, asset: str, added: Result, analyses: Sequence[Row[Any]]) -> None:
    """The analyses of one set of readings are numbered in their order, so those after an `added` one move behind it."""
    behind = False
    for row in analyses if added.analysed else ():
        behind = behind or _is_later(rows.load(connection, row.number), added)
        if behind:
            rows.refile(connection, row.number, asset, last=True)


def _borrowed_labels(connection: Connection, analyses: Sequence[Row[Any]], result: Result) -> tuple[Change, ...]:
    """Changes that give its findings the labels that they had in other analyses, which is all that `settle` reads."""
    best_first = sorted(analyses, key=lambda row: (row.verdict == "damaged", row.number), reverse=True)
    followed = [
        change
        for row in best_first
        if row.verified
        for change in tracking.follow(rows.load(connection, row.number), result)
    ]
    return tuple(sorted(followed, key=lambda change: change.status == "new")) or result.changes


def analyses_of(connection: Connection, asset: str, readings: str, simulated: bool) -> Sequence[Row[Any]]:
    query = select(inspections).where(of_asset(asset)).filter_by(readings=readings, simulated=simulated)
    return connection.execute(query.order_by(inspections.c.number)).all()


def _standing(analyses: Sequence[Row[Any]]) -> Row[Any] | None:
    return next((row for row in analyses if row.standing != "superseded"), None)


def remove(connection: Connection, doomed: Iterable[Row[Any]]) -> None:
    """Delete inspections, each given with its asset's `name`, and whatever only they needed."""
    earliest: dict[str, datetime] = {}
    for row in doomed:
        connection.execute(delete(inspections).where(inspections.c.number == row.number))
        earliest[row.name] = min(row.measured_at, earliest.get(row.name, row.measured_at))
    for asset, moment in earliest.items():
        settle(connection, asset, moment)
    _sweep(connection)


def rename(connection: Connection, asset: str, target: str) -> None:
    _move(connection, asset, target)
    _sweep(connection)


def _move(connection: Connection, asset: str, target: str) -> None:
    """File all of an asset's inspections anew under `target`, which may be the same, or have others."""
    query = select(inspections.c.number).where(of_asset(asset)).order_by(inspections.c.number)
    for number in connection.scalars(query).all():
        rows.refile(connection, number, target)
    settle(connection, target, ALWAYS)
    acceptance.mark(connection, target, acceptance.labels(connection, target), True)


def rebuild(connection: Connection) -> None:
    """After a migration: derive all the rows from the archives, and merge the assets whose names look the same."""
    names = connection.scalars(select(assets.c.name).order_by(assets.c.number)).all()
    for name in track(names, "Upgrading the history"):
        try:
            with connection.begin_nested():
                _move(connection, name, tidy(name))
        except InputError as error:  # one damaged archive must not lock people out of all the rest
            log.warning("The history of '%s' was left as it was: %s", name, error)
    _sweep(connection)
    warn_of_namesakes(connection)


def warn_of_namesakes(connection: Connection) -> None:
    first: dict[str, str] = {}
    for name in connection.scalars(select(assets.c.name).order_by(assets.c.number)):
        if first.setdefault(loose(name), name) != name:
            log.warning("Two names may be of one part: %s.", naming.question([first[loose(name)], name]))


def _sweep(connection: Connection) -> None:
    connection.execute(delete(twins).where(~exists().where(inspections.c.twin == twins.c.number)))
    connection.execute(delete(assets).where(~exists().where(inspections.c.asset == assets.c.number)))


def settle(connection: Connection, asset: str, since: datetime) -> None:
    """Choose the analysis that stands for each set of readings, and follow the defects afresh from `since` on."""
    every = connection.execute(select(inspections).where(of_asset(asset)).order_by(*CHRONOLOGY)).all()
    # The last one wins, but an unverified analysis never displaces a verified one.
    ranked = sorted(every, key=lambda row: (row.verified, row.number))
    current = {row.number for row in {(row.readings, row.simulated): row for row in ranked}.values()}
    tracked = []
    for row in every:
        standing = "simulated" if row.simulated else "tracked" if row.verified else "unverified"
        standing = standing if row.number in current else "superseded"
        if standing != row.standing:
            connection.execute(update(inspections).where(inspections.c.number == row.number).values(standing=standing))
            connection.execute(delete(changes).where(changes.c.inspection == row.number))
            since = min(since, row.measured_at) if "tracked" in (standing, row.standing) else since
        if standing == "tracked":
            tracked.append(row)
    kept = [row.number for row in tracked if row.measured_at < since]
    if later := [row.number for row in tracked[len(kept) :]]:
        _retrack(connection, rows.load(connection, kept[-1]) if kept else None, later)
    _foresee(connection, asset, [row.number for row in tracked])


def _foresee(connection: Connection, asset: str, numbers: list[int]) -> None:
    """Keep the life of the part's worst crack, so that the fleet opens no archive."""
    left: tuple[float | None, float | None] = None, None
    earlier = numbers[:-LATEST]
    numbers = earlier[:: len(earlier) // SAMPLED + 1] + numbers[-LATEST:]
    latest = [rows.load(connection, number) for number in numbers[-1:]]
    if latest and life.has_cracks(latest[0]):
        worst = life.forecast([*(rows.load(connection, number) for number in numbers[:-1]), *latest])[0]
        if worst.remaining_cycles_interval:
            left = worst.remaining_cycles, worst.remaining_cycles_interval[0]
    connection.execute(
        update(assets).filter_by(name=asset).values(remaining_cycles=left[0], least_remaining_cycles=left[1])
    )


def tracked_results(connection: Connection, asset: str) -> list[Result]:
    query = select(inspections.c.number).where(of_asset(asset), TRACKED).order_by(*CHRONOLOGY)
    return [rows.load(connection, number) for number in connection.scalars(query).all()]


def _retrack(connection: Connection, previous: Result | None, numbers: list[int]) -> None:
    for number, traced in zip(numbers, tracking.retrace(previous, (rows.load(connection, n) for n in numbers))):
        stored = rows.load(connection, number)
        previous = tracking.conclude(stored, previous, traced)
        rows.rewrite(connection, number, stored, previous)
