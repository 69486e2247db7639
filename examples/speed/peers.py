"""An environment of its own for a peer whose needs would disturb ours."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path


def python_with(folder: Path, peer: str, needs: str) -> Path:
    """Its interpreter. It has our build of torch, and of all that the peer asks for only the `needs`."""
    python, ready, version = folder / "bin/python", folder / "ready", metadata.version("torch")
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        pip, build = [str(python), "-m", "pip", "install", "--quiet"], f"torch=={version}"
        if subprocess.run([*pip, build], capture_output=True).returncode:
            index = f"https://download.pytorch.org/whl/{version.partition('+')[2] or 'cpu'}"
            subprocess.run([*pip, build, "--index-url", index], check=True)
        subprocess.run([*pip, build, *needs.split()], check=True)
        subprocess.run([*pip, "--no-deps", peer], check=True)
        ready.touch()
    return python
