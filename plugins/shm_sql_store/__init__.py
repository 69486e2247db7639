"""The parts' histories in SQLite or PostgreSQL."""

from shm_core.hookspecs import Plugin, hookimpl


@hookimpl
def register_stores() -> list[Plugin]:
    return [Plugin("sql", "Each part's history, in SQLite or PostgreSQL.", "shm_sql_store.store:SqlStore")]


@hookimpl
def register_commands() -> list[Plugin]:
    return [Plugin("history", "Query past inspections: what is new and what has grown.", "shm_sql_store.cli:app")]
