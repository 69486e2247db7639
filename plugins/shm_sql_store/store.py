"""The history's Python API. `shm history` asks nothing that is not here."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, select

from shm_core import tracking
from shm_core.errors import ShmError
from shm_core.history import Past
from shm_core.history.names import tidy
from shm_core.life import Life, Service, forecast
from shm_core.records import Occasion, Result
from shm_sql_store import acceptance, naming, queries, recording, rows, trend
from shm_sql_store.database import Database
from shm_sql_store.queries import Filter, Rows
from shm_sql_store.schema import assets, inspections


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
            return rows.load(connection, _find(connection, identifier).number)

    def list(self, limit: int | None = None, **conditions: Any) -> Rows:
        """Summaries, newest first. `conditions` are the fields of `Filter`."""
        with self.database.reading() as connection:
            if conditions.get("asset") is not None:
                conditions["asset"] = naming.spelling(connection, conditions["asset"])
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
        """Each defect's measures at each inspection."""
        with self.database.reading() as connection:
            return trend.trend(connection, naming.existing(connection, asset))

    def forecast(
        self, asset: str, service: Service = (), future: Service = (), least_wall: float | None = None
    ) -> Sequence[Life]:
        """What `life` and `growth_rates` give as rows. A load is a text such as "12 kN R=0.1", or several in a list."""
        with self.database.reading() as connection:
            results = recording.tracked_results(connection, naming.existing(connection, asset))
        if not results:
            raise ShmError(f"'{asset}' has no verified inspection")
        return forecast(results, service, future, least_wall)

    def life(self, asset: str, service: Service = (), future: Service = (), least_wall: float | None = None) -> Rows:
        """The remaining life by each crack and each thinning wall, or the safe interval of an intact part."""
        return [life.as_row() for life in self.forecast(asset, service, future, least_wall)]

    def growth_rates(self, asset: str, service: Service = ()) -> Rows:
        """da/dN against ΔK, for each crack."""
        return [row for life in self.forecast(asset, service) for row in life.rate_rows()]

    def diff(self, one: str, other: str) -> Rows:
        """Each defect in the earlier and in the later of two inspections of one asset."""
        first, second = sorted(map(self.open, (one, other)), key=lambda result: result.occasion.measured_at)
        if first.asset != second.asset:
            raise ShmError(f"these are inspections of different assets, '{first.asset}' and '{second.asset}'")
        return trend.side_by_side(tracking.difference(first, second), second)

    def accepted(self, asset: str) -> frozenset[str]:
        """The labels of the defects that are part of the asset's twin."""
        with self.database.reading() as connection:
            return acceptance.labels(connection, naming.spelling(connection, asset))

    def accept(self, asset: str, labels: Collection[str] = (), *, undo: bool = False) -> frozenset[str]:
        """Put these defects, or all, into the asset's twin, or take them out. Returns those that are in it."""
        with self.database.writing() as connection:
            asset = naming.existing(connection, asset)
            present = acceptance.labels(connection, asset, False)
            chosen = {label.upper() for label in labels}
            if not present:
                raise ShmError(f"'{asset}' has no verified finding of a named kind")
            if unknown := chosen - present:
                raise ShmError(f"'{asset}' has no sized defect {min(unknown)}, only {', '.join(sorted(present))}")
            acceptance.mark(connection, asset, chosen or present, not undo)
            return acceptance.labels(connection, asset)

    def rename(self, asset: str, name: str, *, merge: bool = False) -> str:
        """Give an asset another name, or with `merge` join its history to that asset's. Returns its name."""
        with self.database.writing() as connection:
            asset, name = naming.existing(connection, asset), tidy(name)
            if merge:
                name = naming.existing(connection, name)
            elif not name or not name.isprintable():
                raise ShmError("a name is one line of text, not empty")
            elif taken := [other for other in naming.namesakes(connection, name) if other != asset]:
                raise ShmError(f"the history has an asset '{taken[0]}'; if it is the same part, add --merge")
            recording.rename(connection, asset, name)
            return name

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
    found = connection.execute(query.limit(2)).all() if prefix else []
    if not found:
        raise ShmError(f"no inspection has the id '{identifier}'; `shm history` lists them")
    if len(found) > 1:
        raise ShmError(f"several inspections have an id that starts with '{identifier}'; give more of it")
    return found[0]
