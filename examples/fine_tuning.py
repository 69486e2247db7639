"""Fine-tune the shipped weights to a lay-up that they never saw, and train as long from nothing.

    python examples/fine_tuning.py FOLDER

It prints the F1 of the damaged class on simulated cases that neither was trained on.
"""

import sys
from pathlib import Path

import numpy as np

from shm_core.learning import dataset, training
from shm_core.learning.evaluation import mean_f1
from shm_core.learning.locator import Locator
from shm_core.learning.recipe import Recipe
from shm_core.simulation import panels
from shm_core.simulation.bench import Bench
from shm_core.twin import Load, Twin

ANGLES = (45, -45, 0, 90, 0, -45, 45)  # the shipped weights know ten plies, from 0° outside
TRAINED, TESTED, MINUTES = 12, 4, 0.5  # parts of 14 cases; and processor time


class OtherLayup(Recipe):
    def bench(self, index: int) -> Bench:
        spec = panels.sandwich({"shape": "curved-panel", "radius": 2500.0, "width": 400.0, "length": 350.0})
        skin = spec.layers[0].model_copy(update={"angles": ANGLES, "thickness": 0.4})
        twin = Twin(spec.model_copy(update={"layers": (skin, spec.layers[1], skin)}), Load(displacement=1.0))
        return Bench.simulated(twin, "ir", np.random.default_rng([self.seed, index]))


def main(folder: Path) -> None:
    cases, tests, recipe = folder / "cases", folder / "tests", OtherLayup("ir", 7)
    if not tests.exists():
        dataset.simulate(cases, recipe, TRAINED * dataset.CASES_PER_PART)
        tests.mkdir()
        for index in range(TRAINED, TRAINED + TESTED):
            dataset.save_part(tests, dataset.simulate_part(recipe, index))
    for start in ("shipped", None):
        options = training.Options("gat", start=start, epochs=100, minutes=MINUTES, patience=100)
        weights = training.train(cases, folder / f"{start}.safetensors", options)
        print(f"From {start or 'nothing'}: F1 {mean_f1(Locator(weights), dataset.read_parts(tests), 0):.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
