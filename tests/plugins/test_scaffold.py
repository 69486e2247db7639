import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shm_core.errors import ShmError
from shm_core.hookspecs import KINDS
from shm_core.scaffold import write_plugin


@pytest.fixture
def generated(tmp_path, site, announce, command):
    """One plugin of each kind, named my-KIND, as if installed."""
    folders = []
    for kind in KINDS:
        command("plugins", "new", kind, f"my-{kind}")
        folders.append(tmp_path / f"shm-my-{kind}")
        project = tomllib.loads((folders[-1] / "pyproject.toml").read_text())["project"]
        [module] = project["entry-points"]["shm"].values()
        (folders[-1] / module).rename(site / module)
        announce(project["name"], module)
    return folders


def test_their_own_tests_pass(generated, tmp_path):
    command = [sys.executable, "-m", "pytest", "--import-mode=importlib", "-q", *generated]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0 and f"{2 * len(KINDS)} passed" in run.stdout, run.stdout


def test_real_commands_use_them_all(generated, site, command):
    example = site / "shm_my_sensor" / "example"
    inspection = example / "inspection.toml"
    inspection.write_text(inspection.read_text() + "[registration.my-registration]\n")
    (example / "twin.toml").write_text((example / "twin.toml").read_text() + "[analysis]\nelement_size = 3\n")

    command("simulate", "cases", "--sensor", "my-sensor", "--inspection", inspection, "--cases", 28, "--workers", 1)
    command("train", "cases", "--model", "my-model", "--graph", "my-graph-builder", "--epochs", 1)
    command("evaluate", "cases", "--weights", "weights.safetensors", "--metric", "my-metric")
    assert "brier" in Path("shm-out/evaluation.json").read_text()
    command("run", inspection, "--model", "my-model", "--weights", "weights.safetensors", "--store", "my-store")
    [stored] = Path("my-store-history").iterdir()
    assert json.loads(stored.read_text())["verdict"] == "intact"
    assert all(name in stored.read_text() for name in ("my-registration", "my-graph-builder", "my-model"))


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("camera", "x", "the kinds are sensor, registration"),
        ("sensor", "My Sensor", "lower-case letters"),
        ("sensor", "../x", "lower-case letters"),
        ("sensor", "dic", "taken by sensor 'dic' of shm"),
        ("metric", "core", "shm_core is already installed"),
        ("metric", "mine", "already exists"),
    ],
)
def test_a_bad_request_writes_nothing(tmp_path, kind, name, cause):
    (tmp_path / "shm-mine").mkdir()
    with pytest.raises(ShmError, match=cause):
        write_plugin(kind, name, tmp_path)
    assert [path.name for path in tmp_path.rglob("*")] == ["shm-mine"]


@given(st.sampled_from(KINDS), st.from_regex(r"x[a-z0-9]{0,4}(-[a-z0-9]{1,4}){0,2}", fullmatch=True))
def test_any_allowed_name_gives_valid_files(tmp_path_factory, kind, name):
    folder = write_plugin(kind, name, tmp_path_factory.mktemp("new"))
    assert name in tomllib.loads((folder / "pyproject.toml").read_text())["project"]["entry-points"]["shm"]
    for path in folder.rglob("*.py"):
        compile(path.read_text(), path, "exec")
