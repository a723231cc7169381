"""One run at a time in a folder of results."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from graphvision.errors import InputError

_log = logging.getLogger("graphvision")


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Make the folder and lock it, waiting for any other run. The lock ends with its process."""
    from filelock import FileLock, Timeout

    lock = FileLock(out / ".lock")
    try:
        out.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            _log.warning("waiting for another run that is writing to %s", out)
            lock.acquire()
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror or error}") from None
    try:
        yield
    finally:
        if sys.platform != "win32":  # where filelock deletes it
            with suppress(OSError):
                Path(lock.lock_file).unlink()  # a run that was about to lock it tries again
        lock.release()
