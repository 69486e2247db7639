"""Train weights like the shipped ones for metals: one network for every kind of damage, and one that draws voids.

    python examples/shipped_weights.py FOLDER [--cases 7500] [--minutes 32]

Run it again to resume. The result is FOLDER/dic.safetensors. The weights for infrared are a single network:

    shm simulate cases --sensor ir --parts metals --cases 4900 --seed 11
    shm train cases --model meshgraphnet --out ir.safetensors --minutes 40 --epochs 100 --patience 100

So are those for laminates. For infrared, add `--sensor ir` to the first line and `--model gat` to the second:

    shm simulate cases --parts laminates --cases 4100 --seed 21
    shm train cases --out first.safetensors --minutes 26 --epochs 100 --patience 100
    shm train cases --start first.safetensors --out dic.laminates.safetensors --minutes 21 --epochs 100 --patience 100
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from shm_core.learning.naming import outputs_for
from shm_core.learning.neural import EXPERT
from shm_core.learning.weights import Weights

EXPERTS_SHARE = 0.3  # of the first network's cases and minutes


def trained(folder: Path, parts: str, cases: float, minutes: float) -> Weights:
    shm, data, out = Path(sys.executable).with_name("shm"), folder / parts, folder / f"{parts}.safetensors"
    if not out.exists():
        subprocess.run([shm, "simulate", data, "--parts", parts, "--cases", f"{cases:.0f}", "--seed", "11"], check=True)
        budget = ["--minutes", str(minutes), "--epochs", "100", "--patience", "100"]
        subprocess.run([shm, "train", data, "--start", "shipped", "--out", out, *budget], check=True)
    return Weights.load(out)


def joined(naming: Weights, voids: Weights) -> Weights:
    recipe = naming.manifest.recipe | {"expert": voids.manifest.recipe}
    outputs = voids.arrays["sizes"][2]
    bins = outputs - outputs_for(voids.manifest.families)  # the expert names and sizes nothing
    layers = {name: array for name, array in voids.arrays.items() if name != "sizes"}
    arrays = {EXPERT + name: array[:bins] if len(array) == outputs else array for name, array in layers.items()}
    return Weights(replace(naming.manifest, recipe=recipe), {**naming.arrays, **arrays})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=7500)
    parser.add_argument("--minutes", type=float, default=32)
    options = parser.parse_args()
    naming = trained(options.folder, "metals", options.cases, options.minutes)
    voids = trained(options.folder, "coupons", EXPERTS_SHARE * options.cases, EXPERTS_SHARE * options.minutes)
    joined(naming, voids).save(options.folder / "dic.safetensors")
