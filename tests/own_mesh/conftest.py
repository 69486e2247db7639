import os
import runpy
import shutil
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def example():
    """The names in examples/own_mesh.py."""
    if not (shutil.which("ccx") and find_spec("gmsh")) and not os.environ.get("CI"):
        pytest.skip("CalculiX (ccx) or Gmsh is not installed")
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "examples/own_mesh.py")))
