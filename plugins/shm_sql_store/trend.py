"""Each defect's measures from one inspection to the next, with all its pieces together."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from shm_core import tracking
from shm_core.history.sizing import Measures, measures_of, together
from shm_core.io.atomic import plain
from shm_core.records import ANOMALY, Change, Finding, Measure, Result
from shm_sql_store import rows
from shm_sql_store.naming import of_asset
from shm_sql_store.queries import Rows, as_rows
from shm_sql_store.schema import CHRONOLOGY, SIGHTING, changes, findings, inspections, measures


def trend(connection: Connection, asset: str) -> Rows:
    """Each defect at each tracked inspection, oldest first, with its rate of growth where it has grown."""
    query = select(
        changes.c.label,
        *inspections.c["id", "measured_at", "dated", "cycles", "verdict"],
        *changes.c["status", "inspection", "finding"],
        *(column for column in findings.c if not column.primary_key and column.name != "piece_of"),
    ).select_from(changes.join(inspections).outerjoin(findings, SIGHTING))
    order = (func.length(changes.c.label), changes.c.label, *CHRONOLOGY)
    table = as_rows(connection, query.where(of_asset(asset)).order_by(*order))
    measured = _measured(connection, asset)
    names = dict.fromkeys(measure.name for own in measured.values() for measure in own)
    references: dict[str, dict[str, Any]] = {}
    for row in table:
        own = measured.get((row.pop("inspection"), row.pop("finding")), ())
        row |= {key: None for name in names for key in (name, f"{name}_error") if key not in row}
        row |= columns_of(own)
        start = references.get(row["label"]) if row["status"] == "grown" else None
        row |= _rates(start, row)
        if row["status"] in ("new", "grown") or (row["status"] == "seen again" and row["kind"] != ANOMALY):
            references[row["label"]] = row
    return table


def _measured(connection: Connection, asset: str) -> dict[tuple[int, int], Measures]:
    """By inspection and leading finding."""
    own = (measures.c.inspection == findings.c.inspection) & (measures.c.finding == findings.c.number)
    query = select(measures, *findings.c["piece_of", "kind"]).select_from(
        findings.join(inspections).join(measures, own)
    )
    leading_first = (findings.c.piece_of.is_not(None), measures.c.finding, measures.c.number)
    pieces: dict[tuple[int, int], dict[int, list[Measure]]] = defaultdict(lambda: defaultdict(list))
    for row in connection.execute(query.where(of_asset(asset)).order_by(*leading_first)):
        if row.piece_of is None or row.kind != ANOMALY:
            value = math.nan if row.value is None else row.value
            lead = row.finding if row.piece_of is None else row.piece_of
            measure = Measure(row.name, value, row.unit, row.error, row.worsens, row.bound)
            pieces[row.inspection, lead][row.finding].append(measure)
    return {key: together(list(group.values())) for key, group in pieces.items()}


def columns_of(own: Measures) -> dict[str, Any]:
    """The leading measure, each one under its own name, and the whole list."""
    lead = plain(own[0]) if own else {}
    columns = {"measure": lead.get("name"), **{key: lead.get(key) for key in ("value", "error", "bound", "unit")}}
    for measure in own:
        columns |= {measure.name: rows.figure(measure.value), f"{measure.name}_error": rows.figure(measure.error)}
    return columns | {"measures": plain(own)}


def _rates(start: dict[str, Any] | None, row: dict[str, Any]) -> dict[str, float | None]:
    """Of the leading measure, and of the volume where there is one, since the defect was new or last grew."""
    spans = {"day": 0.0, "1000_cycles": 0.0}
    rises: dict[str, float | None] = {"rate": None, "rate_error": None, "volume": None}
    if start:
        if row["dated"] and start["dated"]:  # the time of a file says nothing
            spans["day"] = (row["measured_at"] - start["measured_at"]).total_seconds() / 86400
        if None not in (row["cycles"], start["cycles"]):
            spans["1000_cycles"] = (row["cycles"] - start["cycles"]) / 1000
        if None not in (row["volume"], start["volume"]):
            rises["volume"] = row["volume"] - start["volume"]
        if row["measure"] == start["measure"] and None not in (row["value"], start["value"]):
            rises["rate"] = row["value"] - start["value"]
            rises["rate_error"] = math.hypot(row["error"] or 0, start["error"] or 0)
    return {
        f"{name}_per_{unit}": rise / span if rise is not None and span > 0 else None
        for name, rise in rises.items()
        for unit, span in spans.items()
    }


def side_by_side(changed: Sequence[Change], result: Result) -> Rows:
    """Each defect as it was before `result`, and in it."""
    pairs = [
        (_figures([c.earlier, *c.earlier_others] if c.earlier else []), _figures(tracking.pieces_of(c, result)))
        for c in changed
    ]
    own_names = (measure["name"] for pair in pairs for side in pair for measure in side.get("measures", ()))
    names = dict.fromkeys(
        ["measure", "value", "error", "width", "length", "height", "volume", "volume_error", *own_names]
    )
    return [
        {"label": change.label, "status": change.status}
        | {name: (after or before)[name] for name in ("kind", "x", "y", "z", "unit")}
        | {f"{name}_{when}": side.get(name) for name in names for when, side in (("before", before), ("after", after))}
        for change, (before, after) in zip(changed, pairs)
    ]


def _figures(pieces: Sequence[Finding]) -> dict[str, Any]:
    return rows.describe(pieces[0]) | columns_of(measures_of(pieces)) if pieces else {}
