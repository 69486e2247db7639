"""What names a file's content, wherever it is kept."""

import hashlib
from pathlib import Path

from shm_core.errors import InputError


def checksum(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(path, error.strerror or "cannot be read") from error
