"""Independent pieces of work, done one at a time in this process. `DaskPool` does them elsewhere."""

import gc
import threading
import uuid
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import lru_cache, partial
from importlib.metadata import version
from typing import Any

from threadpoolctl import threadpool_limits

from shm_core.blame import describe
from shm_core.errors import ShmError
from shm_core.io.extras import CORE
from shm_core.io.progress import silenced
from shm_core.parallel.cache import Cache, sharing
from shm_core.twin.fem.solver import SparseFactor

Work = Callable[[], Any]

_one_at_a_time = threading.Lock()  # the shared twin and the limit on threads belong to the whole process


class Pool:
    """Submit work while there is room, and collect each piece's value or its `ShmError`. This one works in place."""

    def __init__(self) -> None:
        self.pending: dict[Hashable, Work] = {}
        self._session = (uuid.uuid4().hex, version(CORE))

    @property
    def has_room(self) -> bool:
        return not self.pending

    def submit(self, name: Hashable, work: Work) -> None:
        self.pending[name] = partial(_attempt, work, *self._session)

    def collect(self) -> tuple[Any, Any]:
        """Wait for one piece, and return its name and what came of it."""
        name, work = self.pending.popitem()
        return name, work()

    @staticmethod
    def release() -> None:
        """Free what this process's work has shared."""
        _cache.cache_clear()

    def each(self, function: Callable[[Any], Any], names: Iterable[Hashable]) -> Iterator[Any]:
        """The function's value for each name, as they come. After a failure, only what has begun is finished."""
        waiting, failure = deque(names), None
        while waiting or self.pending:
            while waiting and self.has_room:
                self.submit(name := waiting.popleft(), partial(function, name))
            outcome = self.collect()[1]
            if isinstance(outcome, ShmError):
                waiting, failure = deque(), failure or outcome
            else:
                yield outcome
        if failure:
            raise failure


@lru_cache(maxsize=1)
def _cache(session: str) -> Cache:
    return {}


def _attempt(work: Work, session: str, wanted: str) -> Any:
    if version(CORE) != wanted:
        return ShmError(f"a worker has shm {version(CORE)} and this machine {wanted}; install the same on both")
    # With one thread each, the numbers do not depend on how many workers there are.
    with _one_at_a_time, threadpool_limits(1), SparseFactor.threads(1), sharing(_cache(session)), silenced():
        outcome = or_error(work)
        gc.collect(1)  # large arrays that are caught in cycles
    return outcome


def or_error(work: Work) -> Any:
    """The work's value, or whatever stopped it as a `ShmError`."""
    try:
        return work()
    except ShmError as error:
        return error
    except Exception as error:
        failure = ShmError(f"unexpected {describe(error)}")
        failure.__cause__ = error
        return failure
