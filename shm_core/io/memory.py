"""How much memory this process can still have."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from shm_core.errors import ShmError

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class TooLarge(ShmError):
    """Work that would not fit in the memory."""


@contextmanager
def refused_if_short() -> Iterator[None]:
    """For what no estimate foresaw."""
    try:
        yield
    except MemoryError as error:
        raise TooLarge(
            "the memory ran out. Raise [analysis] element_size, give a coarser mesh or fewer frames, or use a machine "
            "with more memory"
        ) from error


def free() -> float:
    """In bytes: the least that the machine, a container and `ulimit -v` leave."""
    used = psutil.Process().memory_info()
    room = [float(psutil.virtual_memory().available + psutil.swap_memory().free)]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            room.append(int(Path(path).read_text()) - used.rss)
    if sys.platform == "linux":
        limit = psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
        room.append(math.inf if limit == psutil.RLIM_INFINITY else limit - used.vms)
    return max(min(room), 0.0)
