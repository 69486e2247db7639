import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("shm plu", ["plugins"]),
        ("shm plugins un", ["uninstall"]),
        ("shm plugins new m", ["model", "metric"]),
        ("shm plugins check id", ["identity"]),
        ("shm init --sh", ["--shape"]),
        ("shm init --sensor d", ["dic"]),
    ],
)
def test_bash_completes(typed, expected):
    script = f"""
        eval "$(_SHM_COMPLETE=source_bash shm)"
        COMP_WORDS=({typed}); COMP_CWORD={len(typed.split()) - 1}
        _shm_completion shm
        echo "${{COMPREPLY[@]}}"
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = subprocess.run(["bash", "-c", script], env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert run.stdout.split() == expected, run.stderr
