"""Rows as a table, JSON or CSV. In all three, what a user typed stays text."""

import csv
import json
import sys
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import typer

from shm_core.errors import ShmError
from shm_core.report.wording import number, printable
from shm_sql_store.queries import Rows


def show(rows: Rows, headings: Mapping[str, str], as_json: bool, as_csv: bool, empty: str) -> None:
    """JSON and CSV hold every column. The table holds those in `headings` that some row fills."""
    if as_json and as_csv:
        raise ShmError("choose --json or --csv, not both")
    if as_json:
        typer.echo("[" + ",\n ".join(map(json.JSONEncoder(default=datetime.isoformat).encode, rows)) + "]")
    elif as_csv:
        columns = dict.fromkeys(name for row in rows or [dict(headings)] for name in row)
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_field(row.get(name)) for name in columns] for row in rows)
    elif rows:
        names = [name for name in headings if any(row[name] not in (None, []) for row in rows)]
        lines = [[headings[name] for name in names], *([_cell(name, row[name]) for name in names] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines)]
        typer.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
    else:
        typer.echo(empty)


def further_measures(row: Mapping[str, Any]) -> list[str]:
    """Of a row of the trend: all but its leading measure, and the K at a crack's tips."""
    texts = [f"{m['name']} {number(m['value'])} {m['unit']}" for m in row["measures"][1:] if m["value"] is not None]
    if intensities := [number(tip["k"]) for tip in row["tips"] or () if tip["k"] is not None]:
        texts.append(f"K {' and '.join(intensities)} MPa√m")
    return texts


def _field(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, list):
        value = "; ".join(value) if all(isinstance(item, str) for item in value) else json.dumps(value)
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _cell(name: str, value: Any) -> str:
    if value is None:
        return "–"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, float):
        return f"{value:.2%}" if name == "stiffness_loss" else number(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return printable(", ".join(value) if isinstance(value, list) else str(value))
