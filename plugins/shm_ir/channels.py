"""What an infrared measurement may hold: the signed change that the inspection's load brings."""

from shm_core.records import Channel

STRESS = Channel("stress sum", "MPa")
TEMPERATURE = Channel("temperature change", "K")
