"""A second process that imports a slow library while this one works, and then does the little that needs it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

Value = TypeVar("Value")

_pipe: ContextVar[Connection | None] = ContextVar("pipe", default=None)


def _can_fork() -> bool:
    """A fork starts with this process's imports. It is safe only on Linux with one thread, and needs a spare core."""
    alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    return sys.platform == "linux" and alone and len(os.sched_getaffinity(0)) > 1


@contextmanager
def helper(prepare: Callable[[], object]) -> Iterator[None]:
    """Within this, `aside` calls a process that began with `prepare`, if there can be one."""
    if not _can_fork():
        yield
        return
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(prepare, theirs, ours), daemon=True)
    with suppress(OSError):
        process.start()
    theirs.close()
    token = _pipe.set(ours)
    try:
        yield
    finally:
        _pipe.reset(token)
        ours.close()
        if process.pid:
            process.kill()
            process.join()


def aside(function: Callable[..., Value], *arguments: Any) -> Value:
    """The function's value. If the helper fails in any way, it is worked out here, where an error can be reported."""
    if pipe := _pipe.get():
        with suppress(EOFError, OSError):
            pipe.send(partial(function, *arguments))
            return pipe.recv()
    return function(*arguments)


def _serve(prepare: Callable[[], object], pipe: Connection, other_end: Connection) -> None:
    other_end.close()  # so that it ends when its parent is killed
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(BaseException):
        prepare()
        while True:
            pipe.send(pipe.recv()())
