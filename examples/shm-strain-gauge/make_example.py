"""Write the example's logs: a fibre on a plate with a hidden pocket, simulated on a finer mesh than the twin's."""

from pathlib import Path

import numpy as np

from shm_core.records import Defect
from shm_core.twin import Load, Twin, read_twin
from shm_core.twin.spec import Analysis
from shm_strain_gauge.observing import strain_operator
from shm_strain_gauge.placing import along_route

FOLDER = Path(__file__).parent / "shm_strain_gauge" / "example"
POCKET = Defect("rectangle", (0.0, 8.0, 0.0), (12.0, 12.0), (1.0, 3.0))
ROUTE, START, PITCH = np.array([[0.0, -32.0], [0.0, 32.0]]), 1200.0, 1.3
SCANS, NOISE, WARMING = 6, 8.0, 6.0  # the last two in µε


def main() -> None:
    rng = np.random.default_rng(0)
    spec = read_twin(FOLDER / "twin.toml").model_copy(update={"analysis": Analysis(element_size=0.7)})
    twin, distances = Twin(spec, Load(force=4050)), np.arange(-5, 70, PITCH)
    places = along_route(ROUTE, distances, PITCH)
    bonded = np.isfinite(places.positions).all(axis=1)
    operator = strain_operator(twin.surface, places.positions[bonded], places.directions[bonded], PITCH)
    strain = np.full(len(distances), WARMING)
    strain[bonded] += operator @ twin.respond([POCKET]).displacement.ravel() * rng.normal(1, 0.005, bonded.sum())
    bonding = rng.normal(0, 40, len(distances))
    header = ",".join(["distance [m]", *(f"scan {number + 1}" for number in range(SCANS))])
    for name, mean in (("unloaded", bonding), ("loaded", bonding + strain)):
        table = np.column_stack([(START + distances) / 1000, rng.normal(mean, NOISE, (SCANS, len(mean))).T])
        np.savetxt(FOLDER / f"{name}.csv", table, ["%.4f"] + ["%.1f"] * SCANS, ",", header=header, comments="")


if __name__ == "__main__":
    main()
