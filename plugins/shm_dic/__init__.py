"""Digital image correlation: displacements of a speckled face."""

from shm_core.hookspecs import Plugin, hookimpl


@hookimpl
def register_sensors() -> list[Plugin]:
    return [Plugin("dic", "Displacement fields from digital image correlation.", "shm_dic.sensor:DicSensor")]
