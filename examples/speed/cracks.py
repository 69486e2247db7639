"""A growing through crack, from each stage's files to its tips and K: shm with no hint, and CrackPy from a given start.

Run as a script, in CrackPy's environment, it is the peer's half.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any
from unittest.mock import Mock

import numpy as np
from peers import python_with
from timing import Cost, timed

PEER = "crackpy==1.2.3"
PEER_NEEDS = "matplotlib opencv-python-headless pandas pyvista rich scikit-image scikit-learn scipy"
LENGTHS = 12.0 * 1.02 ** np.arange(7)  # mm; the first stage is not timed
START_ERROR = 0.7  # mm, of the tip that CrackPy is given
# It is set up for speed. By default its grid has a hundred times the points, and it takes up to a hundred steps.
TICK, STEPS = 0.1, 8


def _write(place: Path) -> None:
    import make_crack_example as example
    import tomli_w

    from shm_core.twin import Twin, TwinSpec
    from shm_dic.synthetic import Camera, write_frames

    view = Twin(TwinSpec.model_validate(example.VIEW))
    camera = Camera(view, np.random.default_rng(0), "baseline", share=1.0, step=0.5, roughness=0.0)
    for stage, length in enumerate(LENGTHS):
        write_frames(place / str(stage), camera, example.blurred(camera, length), frames=(2, 2))
    frames = {name: f"{{stage}}/{name}/*.csv" for name in ("loaded", "unloaded")}
    inspection = {"asset": "sheet", "twin": "twin.toml", "sensor": {"dic": frames | {"subset": camera.subset}}}
    (place / "inspection.toml").write_text(tomli_w.dumps(inspection))
    (place / "twin.toml").write_text(tomli_w.dumps(example.VIEW))
    truth = {"material": example.VIEW["material"], "k": [example.intensity(length) for length in LENGTHS]}
    (place / "truth.json").write_text(json.dumps(truth))


def _figures(source: Path, tips: list[list[tuple[float, float, float]]], cost: Cost) -> dict[str, Any]:
    """`tips` are the x, y and K of each tip at each timed stage."""
    x, y, k = np.moveaxis(tips, -1, 0)
    true_k = np.array(json.loads((source / "truth.json").read_text())["k"])[1:, None]
    return {
        "cost": cost | {clock: cost[clock] / len(tips) for clock in ("wall", "processor")},  # type: ignore[literal-required]
        "tip_error": float(np.median(np.hypot(abs(x) - LENGTHS[1:, None] / 2, y))),
        "k_error": float(np.median(abs(k / true_k - 1))),
    }


def _own(source: Path, out: Path) -> dict[str, Any]:
    from shm_core.series import Series

    shutil.rmtree(out, ignore_errors=True)
    stages = Series(source, out=out, store=None).catch_up()
    next(stages)
    later, cost = timed(lambda: [next(stages) for _ in LENGTHS[1:]])
    cracks = [json.loads((stage.folder / "result.json").read_text())["findings"][0] for stage in later]
    return _figures(source, [[(*tip["place"][:2], tip["k"]) for tip in crack["tips"]] for crack in cracks], cost)


def _peers_tips(source: Path, stage: int) -> list[tuple[float, float, float]]:
    from crackpy.crack_detection.correction import CrackTipCorrection, run_williams_optimization
    from crackpy.fracture_analysis.data_processing import InputData
    from crackpy.fracture_analysis.optimization import OptimizationProperties
    from crackpy.structure_elements.material import Material

    elastic = json.loads((source / "truth.json").read_text())["material"]
    material = Material(E=elastic["youngs_modulus"], nu_xy=elastic["poissons_ratio"])
    options = OptimizationProperties(angle_gap=20, min_radius=2, max_radius=6, tick_size=TICK, terms=[-1, 0, 1, 2, 3])
    loaded, unloaded = (
        np.array([np.loadtxt(path, delimiter=",", skiprows=1) for path in source.glob(f"{stage}/{name}/*.csv")])
        for name in ("loaded", "unloaded")
    )
    valid = (np.vstack([loaded, unloaded])[..., 6] >= 0).all(axis=0)
    places, moved = unloaded[0, valid, :2], (loaded.mean(axis=0) - unloaded.mean(axis=0))[valid, 3:5]
    tips = []
    for side, angle in ((1, 0.0), (-1, 180.0)):
        data, start = InputData(), np.array([side * (LENGTHS[stage] / 2 + START_ERROR), 0.0])
        data.set_data_manually(*places.T, *moved.T, *np.zeros((3, len(places))))
        correction = CrackTipCorrection(data, list(start), angle, material)
        tip = start + correction.correct_crack_tip(options, STEPS, step_tol=0.005, method="symbolic_regression")
        data.transform_data(*tip, angle)
        opening = run_williams_optimization(data, material, options)[0][1]
        tips.append((*tip, np.sqrt(2 * np.pi / 1000) * opening))
    return tips


def measure(folder: Path) -> dict[str, Any]:
    from inputs import kept
    from timing import command

    sys.path.append(str(Path(__file__).parents[1]))
    source, python = kept(folder / "stages-crack", _write), python_with(folder / "crackpy", PEER, PEER_NEEDS)
    peer = json.loads(command(python, __file__, source, cwd=folder)[0].splitlines()[-1])
    return {"peer": peer, "own": _own(source, folder / "crack-out")}


if __name__ == "__main__":
    # Only its trained detector needs torchvision, which is built for one torch alone.
    sys.modules |= dict.fromkeys(("torchvision", "torchvision.transforms", "torchvision.transforms.functional"), Mock())
    import crackpy  # noqa: F401  (so that the import is not timed)

    source = Path(sys.argv[1])
    tips, cost = timed(lambda: [_peers_tips(source, stage) for stage in range(1, len(LENGTHS))])
    print(json.dumps(_figures(source, tips, cost)))
