"""`shm run` as a user starts it: on the coupon, on the panel, and on batches."""

import json
from pathlib import Path
from typing import Any

from inputs import POCKET, coupon, panel
from timing import Cost, shm

BATCHES = (2, 8)  # the cost of each further inspection is the slope between these


def inspected(folder: Path, repeats: int = 1) -> Cost:
    """A quick wrong answer does not count."""
    cost = shm("run", cwd=folder, repeats=repeats)[1]
    findings = json.loads((folder / "shm-out/result.json").read_text())["findings"]
    if folder.name == "panel":
        assert [finding["ply"] for finding in findings] == [15], findings
    else:
        assert len(findings) == 1 and abs(findings[0]["center"][1] - POCKET.place[1]) < 1, findings
    return cost


def measure_coupon(folder: Path) -> dict[str, Any]:
    return {"cost": inspected(coupon(folder), 2)}


def measure_panel(folder: Path) -> dict[str, Any]:
    return {"cost": inspected(panel(folder), 2)}


def measure_batch(folder: Path) -> dict[str, Any]:
    coupons, figures = [coupon(folder, seed=seed) for seed in range(BATCHES[1])], {}
    for workers in (1, 2):
        few, many = (shm("run", *coupons[:count], "--workers", workers, cwd=folder)[1] for count in BATCHES)
        further = {clock: (many[clock] - few[clock]) / (BATCHES[1] - BATCHES[0]) for clock in ("wall", "processor")}  # type: ignore[literal-required]
        figures[str(workers)] = many | further
    return figures
