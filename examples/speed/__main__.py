"""Time shm and its peers on this machine, and print the figures behind docs/speed.md.

Inputs, the peers' environments and each row's figures are kept in the folder, so a stopped run goes on from there.
"""

import argparse
import json
import multiprocessing
import os
import pkgutil
import shutil
import sys
import time
from pathlib import Path

from tabulating import markdown

ROWS = {
    "calculix": "calculix:measure",
    "scikit-fem": "scikit_fem:measure",
    "networks": "networks:measure",
    "coupon": "runs:measure_coupon",
    "panel": "runs:measure_panel",
    "batch": "runs:measure_batch",
    "watch": "watching:measure",
    "cracks": "cracks:measure",
    "limits": "limits:measure",
    "lock-in": "lock_in:measure",
    "stages": "growth:measure_stages",
    "commands": "growth:measure_commands",
}


def measure(row: str, folder: Path) -> None:
    figures = pkgutil.resolve_name(ROWS[row])(folder)
    (folder / f"{row}.json").write_text(json.dumps(figures, indent=1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="it grows to about 4 GB")
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=ROWS, help="by default all")
    parser.add_argument("--again", action="store_true", help="measure rows that already have figures")
    parser.add_argument("--clock", choices=("wall", "processor"), default="wall", help="the one to print")
    options = parser.parse_args()
    (folder := options.folder.resolve()).mkdir(parents=True, exist_ok=True)
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    os.environ |= {"SHM_DATABASE_URL": f"sqlite:///{folder}/history.db", "SHM_CACHE_DIR": str(folder / "cache")}
    failed = 0
    for row in options.rows:
        if options.again or not (folder / f"{row}.json").exists():
            for stale in (f"{row}.json", "history.db"):
                (folder / stale).unlink(missing_ok=True)
            shutil.rmtree(folder / "cache", ignore_errors=True)
            started = time.perf_counter()
            process = multiprocessing.get_context("fork").Process(target=measure, args=(row, folder))
            process.start()  # so that no row inherits another's memory or imports
            process.join()
            failed |= bool(process.exitcode)
            print(f"{row}: {time.perf_counter() - started:.0f} s", file=sys.stderr)
    kept = {row: json.loads(path.read_text()) for row in ROWS if (path := folder / f"{row}.json").exists()}
    print(markdown(kept, options.clock))
    return failed


if __name__ == "__main__":
    sys.exit(main())
