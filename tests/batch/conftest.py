import numpy as np
import pytest

from parts import POCKET, twin_of
from shm_core.learning.dataset import CASES_PER_PART, Recipe, simulate
from shm_dic.synthetic import write_inspection


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """Two inspections of a small strip, `sound` and `pocket`, and five parts' `cases` made from the first."""
    folder, twin = tmp_path_factory.mktemp("lab"), twin_of(load={"force": 5000}, element_size=2.5)
    for name, defects in (("sound", ()), ("pocket", [POCKET])):
        write_inspection(folder / name, twin, defects, np.random.default_rng(0), asset=name, frames=(3, 3), step=1.1)
    simulate(folder / "cases", Recipe("dic", 0, str(folder / "sound/inspection.toml")), 5 * CASES_PER_PART)
    return folder
