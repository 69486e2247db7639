import os
import site as python_site
import subprocess
import sys
import sysconfig
import textwrap
import venv
from pathlib import Path

import pytest
from typer.testing import CliRunner

from shm_core import cli, registry

HEADER = "from shm_core.hookspecs import Plugin, hookimpl\n"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder on the path of this process and of its children, where distributions can be laid out by hand."""
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    yield folder
    for name, module in list(sys.modules.items()):
        if name.startswith(("shm_", "lab_", "a_rival")) and str(module.__file__).startswith(str(tmp_path)):
            del sys.modules[name]
    registry.catalogue.cache_clear()
    registry.warn.cache_clear()


@pytest.fixture
def announce(site, monkeypatch):
    """Make a package that is already in `site` look installed."""

    def announce(distribution, module):
        info = site / f"{module}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[shm]\nplugin = {module}\n")
        monkeypatch.syspath_prepend(site)  # forgets what was in the folder before
        registry.catalogue.cache_clear()

    return announce


@pytest.fixture
def distribution(site, announce):
    """Lay out a one-file distribution. With `offers=(kind, name)`, its class `It` is offered."""

    def write(name, source="", offers=None):
        module = name.replace("-", "_")
        source = HEADER + textwrap.dedent(source)
        if offers:
            hook = f"register_{offers[0].replace('-', '_')}s"
            source += f"\n@hookimpl\ndef {hook}(): return [Plugin({offers[1]!r}, 'A line.', '{module}:It')]\n"
        (site / f"{module}.py").write_text(source)
        announce(name, module)

    return write


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run `shm` in this process, which spares importing torch again, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        result = CliRunner().invoke(cli.app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run


class Environment:
    """A virtual environment that sees the running one's packages but cannot change them, and has no package index."""

    def __init__(self, folder):
        venv.create(folder / "env", symlinks=os.name == "posix")
        paths = sysconfig.get_paths("venv", {"base": folder / "env", "platbase": folder / "env"})
        self.folder, self.python, self.packages = folder, Path(paths["scripts"], "python"), Path(paths["purelib"])
        lines = [f"import site; site.addsitedir({path!r})\n" for path in python_site.getsitepackages()]
        (self.packages / "base.pth").write_text("".join(lines))
        # pip reads the first as "build_isolation = false".
        self.variables = {"PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_INDEX": "1", "PIP_NO_CACHE_DIR": "1"}
        self.variables |= {"UV_NO_BUILD_ISOLATION": "1", "UV_OFFLINE": "1", "UV_NO_CACHE": "1"}

    def module(self, *arguments):
        command = [self.python, "-P", "-m", *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, env=os.environ | self.variables, capture_output=True, text=True)

    def shm(self, *arguments, status=0):
        run = self.module("shm_core.cli", *arguments)
        assert run.returncode == status and "Traceback" not in run.stderr, run.stdout + run.stderr
        return run.stdout + run.stderr

    def contents(self):
        return sorted(self.packages.rglob("*"))


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)
