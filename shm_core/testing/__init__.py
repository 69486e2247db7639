"""The conformance kit: what a plugin of each kind must do, tried on small simulated parts. It needs no pytest."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

from shm_core import registry
from shm_core.errors import ShmError
from shm_core.testing import damage_kinds, graph_builders, metrics, models, registrations, sensors, stores
from shm_core.testing.trials import Outcome, Trial, attempt, expect

__all__ = ["Outcome", "assert_conforms", "check"]

_KITS = {
    "sensor": sensors.CHECKS,
    "registration": registrations.CHECKS,
    "graph-builder": graph_builders.CHECKS,
    "model": models.CHECKS,
    "damage-kind": damage_kinds.CHECKS,
    "metric": metrics.CHECKS,
    "store": stores.CHECKS,
}
_HEAVY = ("numpy", "scipy", "torch", "pandas", "sklearn", "matplotlib", "pyvista", "vtkmodules", "sqlalchemy")


def check(kind: str, name: str, inspection: Path | str | None = None) -> list[Outcome]:
    """Try an installed plugin. An `inspection` that uses it supplies real files to a sensor or a registration."""
    offer = registry.find(kind, name)
    given = Path(inspection).resolve() if inspection else None
    with _sandbox() as folder:
        try:
            trial = Trial(offer, registry.load(kind, name), folder, given)
        except ShmError as error:
            return [Outcome("it loads", "failed", str(error))]
        return [attempt(one, trial) for one in (_is_quick_to_list, *_KITS[kind])]


def assert_conforms(kind: str, name: str, inspection: Path | str | None = None) -> None:
    """For a plugin's own tests: raise AssertionError with every check that fails."""
    if failed := [outcome for outcome in check(kind, name, inspection) if outcome.status == "failed"]:
        raise AssertionError("\n".join(map(str, failed)))


def _is_quick_to_list(trial: Trial) -> None:
    """listing it imports nothing heavy"""
    script = "import importlib, sys; importlib.import_module(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-P", "-c", script, trial.offer.module], capture_output=True, text=True)
    expect(run.returncode == 0, f"a new interpreter cannot import {trial.offer.module}")
    heavy = sorted(set(run.stdout.split()) & set(_HEAVY))
    expect(
        not heavy, f"{trial.offer.module} imports {', '.join(heavy)}; leave that to the module that its target names"
    )


@contextmanager
def _sandbox() -> Iterator[Path]:
    """An empty working folder and history, so that the user's own are left alone."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        chdir(folder),
        mock.patch.dict(os.environ, SHM_DATABASE_URL=f"sqlite:///{Path(folder, 'history.db')}"),
    ):
        yield Path(folder)
