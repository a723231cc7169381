"""Keeping small matrix products on the thread that asks for them."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

_LOCK, _LIMIT = threading.Lock(), ExitStack()
_users = 0


@lru_cache(1)
def _libraries(_modules: int) -> Any:
    """Those that are loaded. An import can bring another, as SciPy and OpenCV do."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads spin between products, and compete with those of the scheduler.

    The limit holds for the whole process, so the last user to leave lifts it.
    """
    global _users
    with _LOCK:
        if not _users:
            _LIMIT.enter_context(_libraries(len(sys.modules)).limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _LOCK:
            _users -= 1
            if not _users:
                _LIMIT.close()
