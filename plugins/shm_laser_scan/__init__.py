"""Registration by markers whose place on the part a laser scan gives."""

from shm_core.hookspecs import Plugin, hookimpl


@hookimpl
def register_registrations() -> list[Plugin]:
    summary = "From markers that both the sensor and a laser scan of the part saw."
    return [Plugin("laser-scan", summary, "shm_laser_scan.registration:LaserScan")]


@hookimpl
def register_commands() -> list[Plugin]:
    return [Plugin("markers", "Give a scan's markers from each corner of the part.", "shm_laser_scan.command:markers")]
