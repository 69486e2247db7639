"""Everything that turns a Result into something to read."""

from shm_core.report.document import as_json
from shm_core.report.outputs import write_outputs
from shm_core.report.summary import terminal_summary

__all__ = ["as_json", "terminal_summary", "write_outputs"]
