"""MeshGraphNet, with weights for DIC and infrared on metals."""

from shm_core.hookspecs import Plugin, hookimpl


@hookimpl
def register_models() -> list[Plugin]:
    return [Plugin("meshgraphnet", "Message passing on edges and nodes.", "shm_meshgraphnet.model:MeshGraphNetModel")]
