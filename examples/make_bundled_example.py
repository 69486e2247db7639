"""Write the simulated inspection that `shm run --sensor dic` uses when it is given none."""

import sys
from pathlib import Path

import numpy as np

from shm_core.records import Defect
from shm_core.twin import Load, Twin, TwinSpec
from shm_dic.synthetic import write_inspection

SPEC = {
    "geometry": {
        "shape": "dogbone",
        "length": 140,
        "width": 12.5,
        "thickness": 3,
        "gauge_length": 55,
        "fillet_radius": 15,
        "grip_length": 30,
        "grip_width": 20,
    },
    "material": {"youngs_modulus": 70_000, "poissons_ratio": 0.33, "yield_strength": 276},
}
POCKET = Defect("rectangle", place=(1.5, 8.0, 0.0), size=(5.0, 10.0), depth=(1.6, 3.0))

if __name__ == "__main__":
    twin = Twin(TwinSpec.model_validate(SPEC), Load(force=3500))
    rng = np.random.default_rng(0)
    print(write_inspection(Path(sys.argv[1]), twin, [POCKET], rng, condition="glare", frames=(3, 3), step=0.7))
