"""Infrared thermography under cyclic load: the thermoelastic signal of a face."""

from shm_core.hookspecs import Plugin, hookimpl


@hookimpl
def register_sensors() -> list[Plugin]:
    return [Plugin("ir", "Thermoelastic stress from an infrared film or a ready map.", "shm_ir.sensor:IrSensor")]
