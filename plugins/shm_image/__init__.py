"""Registration of a camera image to the twin."""

from shm_core.hookspecs import Plugin, hookimpl


@hookimpl
def register_registrations() -> list[Plugin]:
    summary = "A camera's image, placed from marked points or from the part's outline."
    return [Plugin("image", summary, "shm_image.registration:ImageRegistration")]
