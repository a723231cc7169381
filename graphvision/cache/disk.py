"""A folder of values by fingerprint, which several runs can use at once."""

import contextlib
import os
import re
import threading
import time
from functools import cache
from pathlib import Path
from typing import Any

from graphvision.errors import InputError
from graphvision.files.atomic import PARTIAL, atomic
from graphvision.files.tensor_file import UnsavableError, read_tensor, write_tensor

MISSING = object()

_ENTRY = re.compile(rf"[0-9a-f]{{64}}\.npz|\.[0-9a-f]{{40}}\.[0-9a-f]{{12}}{PARTIAL}")
_ABANDONED_SECONDS = 3600
_SLACK = 0.05  # of the cap: what a process may write between two looks at the folder


class DiskCache:
    """Entries appear whole and carry checksums, so readers need no lock."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.folder, self.max_bytes = folder, max_bytes
        self._unchecked = float("inf")
        self._lock = threading.Lock()

    def get(self, fingerprint: str) -> Any:
        """The value, or `MISSING` if it is absent or damaged."""
        path = self.folder / f"{fingerprint}.npz"
        try:
            os.utime(path)
            return read_tensor(path)
        except (OSError, InputError):
            return MISSING

    def put(self, fingerprint: str, value: Any) -> None:
        """Keep a value, unless it has no saved form."""
        self.folder.mkdir(parents=True, exist_ok=True)
        path, size = self.folder / f"{fingerprint}.npz", 0
        with contextlib.suppress(UnsavableError), atomic(path) as partial:
            write_tensor(value, partial)
            size = partial.stat().st_size
        with self._lock:
            self._unchecked += size
            if self._unchecked > _SLACK * self.max_bytes:
                self._unchecked = 0
                self._trim()

    def _trim(self) -> None:
        """Delete the entries unused for longest, and no file of anyone else's."""
        entries = []
        for path in self.folder.iterdir():
            with contextlib.suppress(FileNotFoundError):
                if _ENTRY.fullmatch(path.name):
                    about = path.stat()
                    if path.suffix != PARTIAL:
                        entries.append((about.st_mtime_ns, about.st_size, path))
                    elif time.time() - about.st_mtime > _ABANDONED_SECONDS:
                        path.unlink()
        room = (1 - 2 * _SLACK) * self.max_bytes
        for _, size, path in sorted(entries, reverse=True):
            if (room := room - size) < 0:
                path.unlink(missing_ok=True)


open_cache = cache(DiskCache)
