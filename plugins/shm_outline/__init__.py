"""Registration by the measured area's own shape."""

from shm_core.hookspecs import Plugin, hookimpl


@hookimpl
def register_registrations() -> list[Plugin]:
    summary = "From the measured area's shape, its holes and the direction of loading; needs no scan."
    return [Plugin("outline", summary, "shm_outline.registration:OutlineRegistration")]
