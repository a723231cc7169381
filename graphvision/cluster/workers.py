"""Handing items to the workers of a dask.distributed cluster, a bounded number at a time."""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any, TypeVar

from graphvision.cluster.parcels import Parcel
from graphvision.errors import InputError
from graphvision.runtime.options import RunOptions
from graphvision.runtime.threads import using_threads

Key = TypeVar("Key")

_CONNECT_SECONDS = 10
_QUEUED_PER_THREAD = 3


def connect(address: str) -> Any:
    import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no dask scheduler answers at {address}: {error}") from None
    if not client.nthreads():
        logging.getLogger("graphvision").info("waiting for workers to join %s", address)
    return client


def for_one_task(options: RunOptions) -> RunOptions:
    """dask runs tasks side by side, so each takes one thread."""
    return replace(options, threads=1, client=None, progress=None, observe=None, allocate=None)


def map_on_workers(
    function: Callable[..., Any],
    shared: Any,
    items: Iterable[tuple[Key, Any]],
    modules: Sequence[ModuleType],
    options: RunOptions,
) -> Iterator[tuple[Key, Any]]:
    """Each key with `function(shared, item, options)`, or with the exception, as they finish.

    Everything travels inside tasks, so the scheduler can redo whatever a lost worker held.
    """
    from distributed import as_completed

    client, items, keys = options.client, iter(items), dict[Any, Key]()
    common = Parcel((function, shared, for_one_task(options)), modules)
    held, running = client.submit(_identity, common, pure=False), as_completed(loop=client.loop)
    most = _QUEUED_PER_THREAD * max(sum(client.nthreads().values()), 2)
    try:
        while True:
            for key, item in itertools.islice(items, most - len(keys)):
                future = client.submit(_task, held, Parcel(item, modules), pure=False)
                keys[future] = key
                running.add(future)
            if not keys:
                return
            future = next(running)
            try:
                result, calls = future.result()
            except Exception as error:
                result, calls = error, []
            for call in calls if options.observe else ():
                options.observe(*call)  # type: ignore[misc]
            yield keys.pop(future), result
    finally:
        client.cancel([*keys, held])


def _identity(parcel: Parcel) -> Parcel:
    return parcel


def _task(common: Parcel, item: Parcel) -> tuple[Any, list[Any]]:
    function, shared, options = common.value
    calls: list[Any] = []
    with using_threads(1):
        observed = replace(options, observe=lambda *call: calls.append(call))
        return function(shared, item.value, observed), calls
