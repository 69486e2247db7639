"""Validate a twin: set a measurement of a sound part beside it, and say how and where they differ."""

from shm_core.validation.agreement import Agreement, Field, Validation, validate_twin
from shm_core.validation.outputs import figures, summary, write_validation

__all__ = ["Agreement", "Field", "Validation", "figures", "summary", "validate_twin", "write_validation"]
