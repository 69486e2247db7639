"""A random forest, as a baseline."""

from shm_core.hookspecs import Plugin, hookimpl


@hookimpl
def register_models() -> list[Plugin]:
    return [Plugin("random-forest", "Published baseline: judges each site alone.", "shm_random_forest.model:Forest")]
