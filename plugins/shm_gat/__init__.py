"""A graph attention network, with weights for infrared data on sandwich panels."""

from shm_core.hookspecs import Plugin, hookimpl


@hookimpl
def register_models() -> list[Plugin]:
    return [
        Plugin("gat", "Graph attention: names the ply that holds an insert.", "shm_gat.model:GatModel"),
        Plugin("gat-published", "Published baseline: attention on the raw field.", "shm_gat.published:PublishedGat"),
    ]
