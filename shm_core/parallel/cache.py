"""What the inspections of a batch need make only once, such as the twin."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Made = TypeVar("Made")
Cache = dict[str, tuple[object, Any]]  # for each kind of thing, the latest one and what it was made from

_current: ContextVar[Cache] = ContextVar("cache")


@contextmanager
def sharing(cache: Cache) -> Iterator[None]:
    token = _current.set(cache)
    try:
        yield
    finally:
        _current.reset(token)


def shared(kind: str, source: object, make: Callable[[], Made]) -> Made:
    """What `make` gives. Within `sharing`, the last thing of this kind is used again if its `source` was equal."""
    cache = _current.get({})
    if kind not in cache or cache[kind][0] != source:
        cache.pop(kind, None)  # so that two twins are never in memory at once
        cache[kind] = (source, make())
    return cache[kind][1]
