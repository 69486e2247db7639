"""Find plugins through entry points, and load them by kind and name."""

import pkgutil
from functools import cache
from typing import Any

import pluggy

from shm_core import hookspecs
from shm_core.errors import ShmError
from shm_core.hookspecs import Plugin


@cache
def offers(kind: str) -> dict[str, Plugin]:
    """Everything of one kind that is installed, by name."""
    manager = pluggy.PluginManager("shm")
    manager.add_hookspecs(hookspecs)
    manager.load_setuptools_entrypoints("shm")
    hook = getattr(manager.hook, f"register_{kind.replace('-', '_')}s")
    return {plugin.name: plugin for offered in hook() for plugin in offered}


def load(kind: str, name: str) -> Any:
    """An instance of the named plugin."""
    if name not in offers(kind):
        raise ShmError(f"no {kind} plugin is named '{name}'; installed: {', '.join(sorted(offers(kind)))}")
    return pkgutil.resolve_name(offers(kind)[name].target)()
