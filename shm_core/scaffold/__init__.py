"""Files to start from: a new plugin's package, and an inspection with its twin."""

from shm_core.scaffold.inspection import SHAPES, write_inspection
from shm_core.scaffold.plugin import write_plugin

__all__ = ["SHAPES", "write_inspection", "write_plugin"]
