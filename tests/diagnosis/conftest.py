import numpy as np
import pytest

from parts import twin_of
from shm_core import pipeline
from shm_core.inspection import read_inspection
from shm_dic.synthetic import write_inspection


@pytest.fixture
def inspect(tmp_path):
    """Write a simulated test's files, and inspect them. The true part has a finer mesh than the twin."""

    def run(defects=(), twin=None, actual=None, seed=0, verify=True, **rig):
        twin, actual = twin or twin_of(), actual or twin_of(element_size=0.8)
        rig = {"frames": (4, 4), "condition": "glare", "share": 0.95} | rig
        path = write_inspection(tmp_path, twin, defects, np.random.default_rng(seed), actual=actual, **rig)
        return pipeline.inspect(read_inspection(path), verify=verify).diagnosis

    return run
