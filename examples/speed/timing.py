"""Time and peak memory of a function or a command, on Linux.

Run as a script, it is the small parent of a command: a child's peak counts the memory of whatever started it.
"""

import ctypes
import gc
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict


class Cost(TypedDict):
    wall: float
    processor: float  # with that of child processes
    megabytes: float  # of a command's largest process; for a function, what it adds to this one


def _status(name: str) -> float:
    return int(re.findall(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _clocks() -> tuple[float, float]:
    times = os.times()
    return time.perf_counter(), time.process_time() + times.children_user + times.children_system


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[Any, Cost]:
    """The work's value, its best time and its peak."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    before, spans = _status("VmRSS"), []
    for _ in range(repeats):
        value, start = None, _clocks()
        value = work()
        spans.append([end - begin for begin, end in zip(start, _clocks())])
    wall, processor = map(min, zip(*spans))
    return value, Cost(wall=wall, processor=processor, megabytes=_status("VmHWM") - before)


def command(*arguments: object, cwd: Path, repeats: int = 1) -> tuple[str, Cost]:
    """What a command prints, its best time and its peak."""
    costs = []
    for _ in range(repeats):
        done = subprocess.run(
            [sys.executable, "-S", __file__, *map(str, arguments)], cwd=cwd, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{' '.join(map(str, arguments))} failed:\n{done.stderr or done.stdout[-2000:]}")
        printed, _, cost = done.stdout.rpartition("\n")
        costs.append(json.loads(cost))
    wall, processor = (min(cost[clock] for cost in costs) for clock in ("wall", "processor"))
    return printed, Cost(wall=wall, processor=processor, megabytes=max(cost["megabytes"] for cost in costs))


def shm(*arguments: object, cwd: Path, repeats: int = 1) -> tuple[str, Cost]:
    return command(Path(sys.executable).with_name("shm"), *arguments, cwd=cwd, repeats=repeats)


if __name__ == "__main__":
    started = time.perf_counter()
    _, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    seconds = {"wall": time.perf_counter() - started, "processor": used.ru_utime + used.ru_stime}
    print("\n" + json.dumps(seconds | {"megabytes": used.ru_maxrss / 1024}), end="")
    sys.exit(bool(status))
