"""The history's Python API. `shm history` asks nothing that is not here."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, select

from shm_core import tracking
from shm_core.errors import ShmError
from shm_core.history import Past
from shm_core.records import Change, Occasion, Result
from shm_sql_store import queries, recording
from shm_sql_store.database import Database
from shm_sql_store.queries import Filter, Rows
from shm_sql_store.schema import assets, changes, inspections


class SqlStore:
    """The history at `url`, else at SHM_DATABASE_URL, else in the user's data directory.

    Wherever an id is asked for, its first few characters are enough.
    """

    def __init__(self, url: str | None = None) -> None:
        self.database = Database(url)

    def save(self, result: Result) -> str:
        with self.database.writing() as connection:
            return recording.record(connection, result)

    def recall(self, asset: str, readings: str, occasion: Occasion, dated: bool) -> Past:
        with self.database.reading() as connection:
            return recording.recall(connection, asset, readings, occasion, dated)

    def open(self, identifier: str) -> Result:
        with self.database.reading() as connection:
            return recording.load(connection, _find(connection, identifier).number)

    def list(self, limit: int | None = None, **conditions: Any) -> Rows:
        """Summaries, newest first. `conditions` are the fields of `Filter`."""
        with self.database.reading() as connection:
            return queries.listing(connection, Filter(**conditions).conditions(), limit)

    def summary(self, identifier: str) -> dict[str, Any]:
        """One row of `list`."""
        with self.database.reading() as connection:
            return queries.listing(connection, [inspections.c.number == _find(connection, identifier).number])[0]

    def fleet(self) -> Rows:
        """One summary for each asset, worst first."""
        with self.database.reading() as connection:
            return queries.fleet(connection)

    def trend(self, asset: str) -> Rows:
        """Each defect's size at each inspection."""
        with self.database.reading() as connection:
            _check_asset(connection, asset)
            return queries.trend(connection, asset)

    def diff(self, one: str, other: str) -> Rows:
        """Each defect in the earlier and in the later of two inspections of one asset."""
        first, second = sorted(map(self.open, (one, other)), key=lambda result: result.occasion.measured_at)
        if first.asset != second.asset:
            raise ShmError(f"these are inspections of different assets, '{first.asset}' and '{second.asset}'")
        return [_side_by_side(change, second) for change in tracking.difference(first, second)]

    def accepted(self, asset: str) -> frozenset[str]:
        """The labels of the defects that are part of the asset's twin."""
        with self.database.reading() as connection:
            return recording.accepted_labels(connection, asset)

    def accept(self, asset: str, labels: Collection[str] = (), *, undo: bool = False) -> frozenset[str]:
        """Put these defects, or all, into the asset's twin, or take them out. Returns those that are in it."""
        with self.database.writing() as connection:
            _check_asset(connection, asset)
            query = select(changes.c.label).join_from(changes, inspections).where(recording.of_asset(asset))
            present, chosen = set(connection.scalars(query)), {label.upper() for label in labels}
            if not present:
                raise ShmError(f"'{asset}' has no verified finding")
            if unknown := chosen - present:
                raise ShmError(f"'{asset}' has no defect {min(unknown)}, only {', '.join(sorted(present))}")
            recording.mark_accepted(connection, asset, chosen or present, not undo)
            return recording.accepted_labels(connection, asset)

    def delete(self, *identifiers: str) -> None:
        """All of these inspections, or none."""
        with self.database.writing() as connection:
            recording.remove(connection, [_find(connection, identifier) for identifier in identifiers])

    def export(self, path: Path | str) -> int:
        """Write the whole history to a new file, and return the number of inspections."""
        from shm_sql_store import transfer  # pydantic would slow every query's start

        with self.database.reading() as connection:
            return transfer.export(connection, Path(path))

    def import_from(self, path: Path | str) -> int:
        """Add all of an exported history or none of it, and return the number of inspections that were new."""
        from shm_sql_store import transfer

        with self.database.writing() as connection:
            return transfer.import_from(connection, Path(path))


def _find(connection: Connection, identifier: str) -> Row[Any]:
    prefix = identifier.strip().lower()
    query = (
        select(inspections, assets.c.name)
        .join_from(inspections, assets)
        .where(inspections.c.id.startswith(prefix, autoescape=True))
    )
    rows = connection.execute(query.limit(2)).all() if prefix else []
    if not rows:
        raise ShmError(f"no inspection has the id '{identifier}'; `shm history` lists them")
    if len(rows) > 1:
        raise ShmError(f"several inspections have an id that starts with '{identifier}'; give more of it")
    return rows[0]


def _check_asset(connection: Connection, asset: str) -> None:
    if connection.scalar(select(assets.c.number).filter_by(name=asset)) is None:
        similar = get_close_matches(asset, connection.scalars(select(assets.c.name)).all(), 1)
        raise ShmError(f"the history has no asset '{asset}'" + "".join(f"; did you mean '{n}'?" for n in similar))


def _side_by_side(change: Change, result: Result) -> dict[str, Any]:
    later = None if change.finding is None else result.diagnosis.findings[change.finding]
    before, after = (recording.describe(finding) if finding else {} for finding in (change.earlier, later))
    row = {"label": change.label, "status": change.status} | {n: (after or before)[n] for n in ("kind", "x", "y", "z")}
    for name in ("width", "length", "height", "volume", "volume_error"):
        row |= {f"{name}_before": before.get(name), f"{name}_after": after.get(name)}
    return row
