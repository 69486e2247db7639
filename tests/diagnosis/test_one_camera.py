from pathlib import Path

import numpy as np

from parts import POCKET, overlap, twin_of
from shm_core import pipeline
from shm_core.inspection import read_inspection
from shm_dic.synthetic import write_inspection


def test_one_camera_finds_a_pocket_with_the_model_s_help(tmp_path):
    rig = {"frames": (4, 4), "condition": "glare", "share": 0.95}
    path = write_inspection(tmp_path, twin_of(element_size=1.3), [POCKET], np.random.default_rng(0), **rig)
    for frame in tmp_path.glob("*/*.csv"):
        rows = np.loadtxt(frame, delimiter=",", skiprows=1)[:, [0, 1, 3, 4, 6]]
        np.savetxt(frame, rows, "%.5f", ",", header="x_c,y_c,u_c,v_c,sigma", comments="")
    result = pipeline.inspect(read_inspection(path))
    diagnosis = result.diagnosis
    assert diagnosis.verdict == "damaged" and result.damage_map.probability.max() > 0.5
    assert overlap([finding.defect for finding in diagnosis.findings], [POCKET]) > 0.7
    stereo_only = Path(__file__).parents[1] / "learning" / "formats" / "1" / "dic.safetensors"
    alone = pipeline.inspect(read_inspection(path), weights=stereo_only, verify=False).diagnosis
    assert alone.verdict == "inconclusive" and "u and v alone" in " ".join(alone.reasons)
