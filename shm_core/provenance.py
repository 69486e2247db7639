"""All that is needed to repeat a run."""

import hashlib
import os
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from shm_core import registry
from shm_core.inspection import Inspection
from shm_core.learning.weights import Manifest

LIBRARIES = ("shm", "numpy", "scipy", "torch")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def provenance(
    inspection: Inspection, settings: Mapping[str, Any], weights: Path, manifest: Manifest
) -> dict[str, Any]:
    used = [("model", manifest.model), ("graph-builder", manifest.graph_builder)]
    for source in inspection.sources:
        used += [("sensor", source.sensor), ("registration", source.registration)]
    plugins = {f"{kind} {name}": registry.find(kind, name) for kind, name in used}
    folder = inspection.path.parent
    return {
        "inputs": {Path(os.path.relpath(path, folder)).as_posix(): _checksum(path) for path in inspection.files},
        "settings": {"sensors": [source.sensor for source in inspection.sources], **settings},
        "weights": {"name": weights.name, "sha256": _checksum(weights)},
        "versions": {name: version(name) for name in LIBRARIES}
        | {name: f"{plugin.distribution} {plugin.version}" for name, plugin in plugins.items()},
    }
