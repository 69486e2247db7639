"""The hooks through which every plugin, built in or not, announces what it offers."""

from collections.abc import Iterable
from dataclasses import dataclass

import pluggy

hookspec = pluggy.HookspecMarker("shm")
hookimpl = pluggy.HookimplMarker("shm")


@dataclass(frozen=True)
class Plugin:
    """One thing on offer. `target` is "module:attribute", imported only when it is used."""

    name: str
    summary: str
    target: str


@hookspec
def register_sensors() -> Iterable[Plugin]:
    """Offer classes that follow `shm_core.interfaces.Sensor`."""
    return ()


@hookspec
def register_registrations() -> Iterable[Plugin]:
    """Offer classes that follow `shm_core.interfaces.Registration`."""
    return ()


@hookspec
def register_graph_builders() -> Iterable[Plugin]:
    """Offer classes that follow `shm_core.interfaces.GraphBuilder`."""
    return ()


@hookspec
def register_models() -> Iterable[Plugin]:
    """Offer classes that follow `shm_core.interfaces.Model`."""
    return ()


@hookspec
def register_metrics() -> Iterable[Plugin]:
    """Offer classes that follow `shm_core.interfaces.Metric`."""
    return ()


@hookspec
def register_stores() -> Iterable[Plugin]:
    """Offer classes that follow `shm_core.interfaces.Store`."""
    return ()


@hookspec
def register_commands() -> Iterable[Plugin]:
    """Offer `shm` subcommands: Typer command functions or Typer apps."""
    return ()
