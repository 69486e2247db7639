"""Choose where work is done: in this process, or on Dask's workers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from shm_core.errors import ShmError
from shm_core.parallel.pool import Pool

MAX_WORKERS = 256


@contextmanager
def pool_of(workers: int | None, scheduler: str | None, most: int) -> Iterator[Pool]:
    """The scheduler's cluster; or else up to `most` local `workers`, by default as many as cores and memory allow."""
    if scheduler and workers not in (None, 1):
        raise ShmError("give either --workers or --scheduler: a cluster has its own workers")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise ShmError(f"the number of workers must be from 1 to {MAX_WORKERS}")
    if not scheduler and min(workers or os.cpu_count() or 1, most) <= 1:
        try:
            yield Pool()
        finally:
            Pool.release()
        return
    from shm_core.parallel import dask_pool  # Dask takes half a second to import

    if scheduler:
        connection = dask_pool.remote(scheduler)
    else:
        connection = dask_pool.local(min(workers or dask_pool.capacity(), most))
    with connection as client:
        yield dask_pool.DaskPool(client)
