"""Where values are kept by fingerprint: in memory, or in a folder that several runs can share."""

import contextlib
import os
import re
import threading
import time
import warnings
from collections import OrderedDict
from functools import cache
from pathlib import Path
from typing import Any

from graphvision.errors import InputError
from graphvision.files.atomic import PARTIAL, atomic
from graphvision.files.tensor_file import UnsavableError, read_tensor, write_tensor
from graphvision.runtime.options import RunOptions, Store
from graphvision.tensors.base import Raster
from graphvision.tensors.lazy import loaded
from graphvision.tensors.table import Table

_ENTRY = re.compile(rf"[0-9a-f]{{64}}\.npz|\.[0-9a-f]{{40}}\.[0-9a-f]{{12}}{PARTIAL}")
_ABANDONED_SECONDS = 3600
_SLACK = 0.05  # the share of the cap that a process may write between two scans of the folder
_SMALLEST_ENTRY = 1 << 12  # bytes charged for a value, besides its arrays


class MemoryStore:
    """A cache in this process: `RunOptions(cache=MemoryStore())`. Threads can share it.

    It keeps the values themselves, not copies, so do not write to a run's results.

    Args:
        max_bytes: Its capacity. The least recently used values are dropped first.
    """

    def __init__(self, max_bytes: int = 1 << 30) -> None:
        self.max_bytes = max_bytes
        self._entries: OrderedDict[str, tuple[Any, int]] = OrderedDict()  # oldest use first
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, fingerprint: str) -> Any:
        """Return the value that has this fingerprint, or raise `KeyError`."""
        with self._lock:
            self._entries.move_to_end(fingerprint)
            return self._entries[fingerprint][0]

    def put(self, fingerprint: str, value: Any) -> None:
        """Keep a value. The newest one is kept even if it alone exceeds the capacity."""
        size = _size_in_memory(value := loaded(value))
        with self._lock:
            self._bytes += size - self._entries.pop(fingerprint, (None, 0))[1]
            self._entries[fingerprint] = value, size
            while self._bytes > self.max_bytes and len(self._entries) > 1:
                self._bytes -= self._entries.popitem(last=False)[1][1]


def _size_in_memory(value: object) -> int:
    if isinstance(value, Raster):
        return _SMALLEST_ENTRY + sum(array.nbytes for array in value.pixel_arrays())
    columns = value.columns.values() if isinstance(value, Table) else ()
    return _SMALLEST_ENTRY + sum(column.nbytes for column in columns)


class FolderStore:
    """A cache in a folder. Entries are written atomically with checksums, so readers need no lock.

    Windows refuses to replace or delete a file that another run is reading. The entry is then left
    alone, which is safe because a fingerprint always stands for the same value.
    """

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.folder, self.max_bytes = folder, max_bytes
        self._unchecked = float("inf")  # bytes written since the last look at the folder
        self._lock = threading.Lock()

    def get(self, fingerprint: str) -> Any:
        """A damaged entry counts as absent."""
        path = self.folder / f"{fingerprint}.npz"
        with contextlib.suppress(OSError):
            os.utime(path)
        try:
            return read_tensor(path)
        except InputError:
            raise KeyError(fingerprint) from None

    def put(self, fingerprint: str, value: Any) -> None:
        """Keep a value, unless it has no saved form. A folder that cannot be written only warns."""
        path, size = self.folder / f"{fingerprint}.npz", 0
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(UnsavableError), atomic(path) as partial:
                write_tensor(value, partial)
                size = partial.stat().st_size
        except OSError as error:
            if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises without permission)
                message = f"the cache {self.folder} cannot be written: {error.strerror}"
                warnings.warn(message, stacklevel=1)
            return
        with self._lock:
            self._unchecked += size
            if self._unchecked > _SLACK * self.max_bytes:
                self._unchecked = 0
                self._trim()

    def _trim(self) -> None:
        """Delete the least recently used entries. Files that are not entries are left alone."""
        entries = []
        for path in self.folder.iterdir():
            with contextlib.suppress(OSError):
                if _ENTRY.fullmatch(path.name):
                    about = path.stat()
                    if path.suffix != PARTIAL:
                        entries.append((about.st_mtime_ns, about.st_size, path))
                    elif time.time() - about.st_mtime > _ABANDONED_SECONDS:
                        path.unlink()
        room = (1 - 2 * _SLACK) * self.max_bytes
        for _, size, path in sorted(entries, reverse=True):
            if (room := room - size) < 0:
                with contextlib.suppress(OSError):
                    path.unlink()


_folder_store = cache(FolderStore)


def store_of(options: RunOptions) -> Store:
    """The store that `options.cache` names; a new one in memory if it names none."""
    if isinstance(options.cache, str | os.PathLike):
        return _folder_store(Path(options.cache).absolute(), options.cache_bytes)
    return options.cache or MemoryStore()
