"""The threads of a run."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Value = TypeVar("Value")

_allowed: ContextVar[int] = ContextVar("threads", default=1)
_device: ContextVar[str] = ContextVar("device", default="cpu")


@cache
def _pool() -> ThreadPoolExecutor:
    # Freeing one large block makes glibc keep smaller ones for reuse. Otherwise it maps fresh pages
    # for each array of each tile, and the page faults cost more than the kernels.
    np.empty(31 << 20, np.uint8)
    return ThreadPoolExecutor(256, "graphvision")  # threads start only as they are needed


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    token = _allowed.set(count)
    try:
        yield
    finally:
        _allowed.reset(token)


@contextmanager
def using_device(device: str) -> Iterator[None]:
    token = _device.set(device)
    try:
        yield
    finally:
        _device.reset(token)


def current_device() -> str:
    """The `device` of the run that calls a node, such as "cuda". Outside a run it is "cpu"."""
    return _device.get()


def parallel_map(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """Apply `function` on the current run's threads; outside a run, or nested, on this one."""
    queue = list(enumerate(items))[::-1]
    results: dict[int, Value] = {}
    lock = threading.Lock()

    def work() -> None:
        try:
            while True:
                with lock:
                    if not queue:
                        return
                    index, item = queue.pop()
                results[index] = function(item)
        finally:
            with lock:
                queue.clear()  # after a failure or Ctrl-C, the others stop at their next item

    pool, spare = _pool(), min(_allowed.get(), len(queue)) - 1
    with using_threads(1 if spare > 0 else _allowed.get()):
        helpers = [pool.submit(copy_context().run, work) for _ in range(spare)]
        try:
            work()
        finally:
            failures = [helper.exception() for helper in helpers if not helper.cancel()]
    for failure in filter(None, failures):
        raise failure
    return [results[index] for index in range(len(results))]
