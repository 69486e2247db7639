"""Strain gauges and optical fibres: strain at sparse points, along one direction each."""

from shm_core.hookspecs import Plugin, hookimpl

SHM_API_VERSION = 1


@hookimpl
def register_sensors() -> list[Plugin]:
    summary = "Strain from bonded gauges or along an optical fibre, in a logger's CSV."
    return [Plugin("strain-gauge", summary, "shm_strain_gauge.sensor:StrainGaugeSensor")]
