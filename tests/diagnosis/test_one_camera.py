import numpy as np

from parts import POCKET, overlap, twin_of
from shm_core import pipeline
from shm_core.inspection import read_inspection
from shm_dic.synthetic import write_inspection


def test_the_scan_stands_in_for_a_model_that_needs_w(tmp_path):
    rig = {"frames": (4, 4), "condition": "glare", "share": 0.95}
    path = write_inspection(tmp_path, twin_of(element_size=1.3), [POCKET], np.random.default_rng(0), **rig)
    for frame in tmp_path.glob("*/*.csv"):
        rows = np.loadtxt(frame, delimiter=",", skiprows=1)[:, [0, 1, 3, 4, 6]]
        np.savetxt(frame, rows, "%.5f", ",", header="x_c,y_c,u_c,v_c,sigma", comments="")
    diagnosis = pipeline.inspect(read_inspection(path)).diagnosis
    assert diagnosis.verdict == "damaged" and "u and v alone" in diagnosis.reasons[-1]
    assert overlap([finding.defect for finding in diagnosis.findings], [POCKET]) > 0.7
