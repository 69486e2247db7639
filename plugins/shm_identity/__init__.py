"""Registration for data that are already in the twin's frame."""

from shm_core.hookspecs import Plugin, hookimpl


@hookimpl
def register_registrations() -> list[Plugin]:
    return [Plugin("identity", "The data are already in the twin's frame.", "shm_identity.registration:Identity")]
