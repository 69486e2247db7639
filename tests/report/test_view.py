import sys

import numpy as np
import pytest
import pyvista as pv
from PIL import Image

from shm_core.cli.view import view
from shm_core.errors import InputError, ShmError
from shm_core.report import write_outputs


@pytest.mark.parametrize("verified", [True, False])
def test_a_screenshot_shows_the_damage(shm, make_result, tmp_path, verified):
    write_outputs(make_result(verified=verified), tmp_path / "shm-out")
    done = shm("view", "--screenshot", "view.png", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    red, _, blue = np.array(Image.open(tmp_path / "view.png").convert("RGB"), int).reshape(-1, 3).T
    assert 100 < (red > blue + 30).sum() < 0.05 * len(red)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_it_says_what_to_do(result, tmp_path, monkeypatch):
    write_outputs(result, tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(ShmError, match="no display.*--screenshot"):
        view(tmp_path)


def test_other_files_are_refused_in_one_message(tmp_path, capfd):
    with pytest.raises(InputError, match="damage.vtu: there is no such file"):
        view(tmp_path)
    pv.Cube().cast_to_unstructured_grid().save(tmp_path / "cube.vtu")
    for name in ("broken.vtu", "report.html"):
        (tmp_path / name).write_text("<VTKFile")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="is not a damage.vtu"):
            view(path)
    assert capfd.readouterr().err == ""
