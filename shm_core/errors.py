"""Failures that are the user's to fix, and so are shown as one message with no traceback."""

from pathlib import Path


class ShmError(Exception):
    """Something that the user can put right; the message says what."""


class InputError(ShmError):
    """A file that cannot be used, and why."""

    def __init__(self, path: Path | str, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
